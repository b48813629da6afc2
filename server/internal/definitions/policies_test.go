package definitions

import (
	"fmt"
	"strings"
	"testing"

	"github.com/warrenmq/warren/storage/model"
)

func policyEntry(name, pattern, applyTo string, priority int, definition string) string {
	return fmt.Sprintf(`{"name":%q,"pattern":%q,"apply-to":%q,"priority":%d,"definition":%s}`, name, pattern, applyTo, priority, definition)
}

func TestPoliciesFollowRabbitMQsPrecedence(t *testing.T) {
	all := func(priority int, definition string) string {
		return policyEntry(fmt.Sprint("p", priority), ".*", "all", priority, definition)
	}
	const isQuorum = `"x-queue-type":"quorum"`
	for _, c := range []struct {
		name, arguments string
		policies        []string
		operator        string
		settings        string
		warning         string
	}{
		{name: "the lower number wins", arguments: `"x-max-length":5,"x-message-ttl":900`,
			policies: []string{all(0, `{"max-length":7,"message-ttl":100,"expires":3}`)},
			settings: `{"max_length":5,"message_ttl_ms":100,"expires_ms":3,"overflow":"drop-head"}`, warning: "will not apply to later ones"},
		{name: "dead-lettering merges by key", arguments: `"x-dead-letter-exchange":""`,
			policies: []string{all(0, `{"dead-letter-exchange":"p","dead-letter-routing-key":"k"}`)},
			settings: `{"dead_letter_exchange":"amq.default","dead_letter_routing_key":"k"}`},
		{name: "a classic queue's overflow", arguments: `"x-overflow":"drop-head"`,
			policies: []string{all(0, `{"overflow":"reject-publish"}`)}, settings: `{"overflow":"drop-head"}`},
		{name: "a quorum queue's overflow", arguments: isQuorum + `,"x-overflow":"drop-head"`,
			policies: []string{all(0, `{"overflow":"reject-publish"}`)}, settings: `{"overflow":"reject-publish"}`},
		{name: "an unlimited argument loses", arguments: isQuorum + `,"x-delivery-limit":-1`,
			policies: []string{all(0, `{"delivery-limit":3}`)}, settings: `{"max_deliveries":4}`},
		{name: "an unlimited policy loses", arguments: isQuorum + `,"x-delivery-limit":4`,
			policies: []string{all(0, `{"delivery-limit":-1}`)}, settings: `{"max_deliveries":5}`},
		{name: "only the highest applies",
			policies: []string{all(1, `{"max-length":1}`), all(9, `{"message-ttl":9}`), all(-1, `{"expires":1}`)}, settings: `{"message_ttl_ms":9}`},
		{name: "mirroring overrules too",
			policies: []string{all(0, `{"max-length":1}`), all(1, `{"ha-mode":"all"}`)}, settings: `{}`, warning: `"ha-mode" means nothing`},
		{name: "a tie", policies: []string{all(0, `{"max-length":1}`), all(0, `{"max-length":2}`)},
			settings: `{"max_length":2,"overflow":"drop-head"}`, warning: "same priority"},
		{name: "unanchored", policies: []string{policyEntry("a", "ord", "queues", 0, `{"max-length":1}`), policyEntry("b", "^ord", "queues", 1, `{"max-length":2}`)},
			settings: `{"max_length":1,"overflow":"drop-head"}`},
		{name: "apply-to", policies: []string{
			policyEntry("a", "", "classic_queues", 0, `{"max-length":1}`), policyEntry("b", "", "quorum_queues", 1, `{"max-length":2}`),
			policyEntry("c", "", "exchanges", 2, `{"max-length":3}`), policyEntry("d", "", "streams", 3, `{"max-length":4}`)},
			settings: `{"max_length":1,"overflow":"drop-head"}`},
		{name: "a key that classic queues lack", policies: []string{all(0, `{"max-length":3}`), all(5, `{"delivery-limit":3,"max-length":9}`)},
			settings: `{"max_length":3,"overflow":"drop-head"}`, warning: "a classic queue has no delivery-limit"},
		{name: "a key that quorum queues lack", arguments: isQuorum, policies: []string{all(0, `{"ha-mode":"all","max-length":9}`)},
			settings: `{}`, warning: "a quorum queue has no ha-mode"},
		{name: "an operator policy", policies: []string{all(9, `{"max-length":9,"message-ttl":1,"overflow":"drop-head"}`)},
			operator: `{"max-length":7,"message-ttl":2,"overflow":"reject-publish"}`,
			settings: `{"max_length":7,"message_ttl_ms":1,"overflow":"reject-publish"}`, warning: `operator policy "op"`},
		{name: "a lookahead that decides nothing",
			policies: []string{policyEntry("ha", `^(?!amq\.)`, "all", 0, `{"ha-mode":"all"}`), all(1, `{"max-length":1}`)},
			settings: `{"max_length":1,"overflow":"drop-head"}`, warning: `policy "ha"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var parameter string
			if c.operator != "" {
				parameter = `{"component":"operator_policy","name":"op","value":{"pattern":"","definition":` + c.operator + `}}`
			}
			f := mustRead(t, fmt.Sprintf(`{"queues":[{"name":"my-orders","arguments":{%s}}],"policies":[%s],"parameters":[%s]}`,
				c.arguments, strings.Join(c.policies, ","), parameter), Options{})
			wantSettings(t, f.vhosts["default"].queues["my-orders"], c.settings)
			wantLines(t, []string{strings.Join(f.warnings.summary(), "\n")}, c.warning)
		})
	}
}

func TestALookaheadThatOverrulesAPolicyIsUnsupported(t *testing.T) {
	content := `{"policies":[` + policyEntry("ha", `^(?!amq\.)`, "all", 1, `{"ha-mode":"all"}`) + "," + policyEntry("ttl", "", "all", 0, `{"message-ttl":1}`) + `]}`
	wantLines(t, refusal(t, content, Options{}, model.Unsupported).Unsupported, `policy "ha"`)
}

func TestPoliciesKeepToTheirVhostAndItsQueueType(t *testing.T) {
	f := mustRead(t, `{
		"vhosts":[{"name":"a","metadata":{"default_queue_type":"quorum"}}],
		"policies":[{"vhost":"a","name":"p","pattern":"","definition":{"delivery-limit":1}}],
		"queues":[{"vhost":"a","name":"q"},{"vhost":"a","name":"classic","auto_delete":true},{"vhost":"b","name":"q","type":"quorum"}]}`, Options{})
	wantSettings(t, f.vhosts["a"].queues["q"], `{"max_deliveries":2}`)
	wantSettings(t, f.vhosts["a"].queues["classic"], `{"auto_delete":true}`)
	wantSettings(t, f.vhosts["b"].queues["q"], `{}`)
}

func TestAnExchangesArgumentWinsOverItsPolicy(t *testing.T) {
	f := mustRead(t, `{"policies":[`+policyEntry("p", "", "exchanges", 0, `{"alternate-exchange":"policy"}`)+`],"exchanges":[
		{"name":"plain"},{"name":"own","arguments":{"alternate-exchange":"argument"}},{"name":"none","arguments":{"alternate-exchange":""}}]}`, Options{})
	for name, want := range map[string]string{"plain": "policy", "own": "argument", "none": ""} {
		if got := f.vhosts["default"].exchanges[name]; got.Name != name || got.Alternate != want {
			t.Errorf("got %+v, want %s with the alternate %q", got, name, want)
		}
	}
}
