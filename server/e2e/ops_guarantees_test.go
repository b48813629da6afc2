package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryGuaranteeNamesATestThatExists(t *testing.T) {
	t.Parallel()
	repository := os.DirFS("../..")
	declaration, mention := regexp.MustCompile(`(?m)^func (Test\w+)\(`), regexp.MustCompile("`(Test\\w+)`")
	declared := map[string]bool{}
	for _, dir := range []string{"server", "storage", "cmd"} {
		err := fs.WalkDir(repository, dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(repository, path)
			for _, match := range declaration.FindAllSubmatch(source, -1) {
				declared[string(match[1])] = true
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	page, err := fs.ReadFile(repository, "docs/production/guarantees.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range mention.FindAllSubmatch(page, -1) {
		if !declared[string(match[1])] {
			t.Errorf("there is no test %s", match[1])
		}
	}
	tables := regexp.MustCompile(`(?m)^\| Guarantee \| Shown by \|\n.*\n((?:\|.*\n)+)`).FindAllSubmatch(page, -1)
	if len(tables) == 0 {
		t.Fatal("the page has no table of guarantees")
	}
	for _, table := range tables {
		for row := range strings.Lines(string(table[1])) {
			if !mention.MatchString(row) {
				t.Errorf("this guarantee names no test: %s", row)
			}
		}
	}
}
