package auth

import (
	"regexp"
	"testing"
)

func TestANewPatternMustSayWhereEachBranchIsAnchored(t *testing.T) {
	for _, accepted := range []string{
		``, `.*`, `^$`, `^orders`, `orders$`, `.*orders`, `orders.*`, `^a|b$`, `^ab|^ac`, `ab$|ac$`, `^(a|b)`, `(a|b)$`, `(^a|^b)`,
		`(^a|b$)`, `(?i)^orders`, `\Aorders`, `orders\z`, `(?s).*`, `^[|]`, `^a\|b`, `(^a|^b)c`, `^(amq\.gen.*|amq\.default)$`,
	} {
		if err := checkNewPattern(accepted); err != nil {
			t.Errorf("%s: %v", accepted, err)
		}
	}
	offer := regexp.MustCompile(`Write (\S+) for whole names`)
	for refused, want := range map[string]string{
		`orders`: `^orders$`, `a|b`: `^a$|^b$`, `^a|b`: `^a|^b$`, `^a|`: `^a|^$`, `ab$|ac`: `ab$|^ac$`, `(^a|b)c`: `^(^a|b)c$`,
		`a\|b|[|]|^c`: `^a\|b$|^[|]$|^c`, `[]|(]|[[:alpha:]|]|\(`: `^[]|(]$|^[[:alpha:]|]$|^\($`,
		`orders\.*`: `^orders\.*$`, `cost\$`: `^cost\$$`, `[^a]`: `^[^a]$`, `.+`: `^.+$`, `(^)?a`: `^(^)?a$`, `a.*b`: `^a.*b$`,
	} {
		err := checkNewPattern(refused)
		if err == nil {
			t.Errorf("%s is accepted", refused)
		} else if got := offer.FindStringSubmatch(err.Error()); got == nil || got[1] != want || checkNewPattern(want) != nil {
			t.Errorf("%s: got %q, want an offer of %s that is accepted", refused, err, want)
		}
	}
}
