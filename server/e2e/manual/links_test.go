package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link         = regexp.MustCompile(`\]\(([^)#\s]*)#?([^)\s]*)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors names a page's headings as GitHub does.
func (p page) anchors() (names []string) {
	for _, match := range heading.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhereAndTheIndexListsEveryPage(t *testing.T) {
	pages := readManual(t)
	const index = "docs/README.md"
	listed := map[string]bool{index: true}
	for _, from := range pages {
		for _, match := range link.FindAllStringSubmatch(from.prose, -1) {
			target, anchor := from.path, match[2]
			if strings.Contains(match[1], "://") {
				continue
			}
			if match[1] != "" {
				target = path.Join(path.Dir(from.path), match[1])
			}
			if from.path == index {
				listed[target] = true
			}
			if _, err := fs.Stat(os.DirFS(root), target); err != nil {
				t.Errorf("%s links to %s, which does not exist", from.path, target)
			} else if anchor != "" && !slices.Contains(pages[target].anchors(), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", from.path, anchor, target)
			}
		}
	}
	for name := range pages {
		if !listed[name] {
			t.Errorf("%s does not link to %s", index, name)
		}
	}
}
