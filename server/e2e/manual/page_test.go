// Package manual_test holds the manual to the product: it runs the examples, and follows the links.
// docs/development/contributing.md says how to write an example.
package manual_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/warrenmq/warren/storage/storagetest"
)

const root = "../../.."

func TestMain(m *testing.M) { os.Exit(storagetest.Main(m)) }

// page is a Markdown file, split into its prose and its fenced blocks.
type page struct {
	path   string // from the repository's root
	prose  string
	blocks []block
}

// block is fenced code, opened by "```language mode".
type block struct {
	line           int
	language, mode string
	text           string
}

var fence = regexp.MustCompile("(?ms)^ *```(\\w*) ?(\\w*)[^\n]*\n(.*?)^ *```$")

func parsePage(path, text string) page {
	parsed := page{path: path, prose: fence.ReplaceAllString(text, "")}
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		parsed.blocks = append(parsed.blocks, block{
			line:     1 + strings.Count(text[:at[0]], "\n"),
			language: text[at[2]:at[3]],
			mode:     text[at[4]:at[5]],
			text:     text[at[6]:at[7]],
		})
	}
	return parsed
}

// readManual returns the README and every page under docs, by path.
func readManual(t *testing.T) map[string]page {
	t.Helper()
	files, pages := os.DirFS(root), map[string]page{}
	read := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "node_modules":
			return fs.SkipDir
		case filepath.Ext(path) != ".md":
			return nil
		}
		text, err := fs.ReadFile(files, path)
		pages[path] = parsePage(path, string(text))
		return err
	}
	for _, start := range []string{"README.md", "docs"} {
		if err := fs.WalkDir(files, start, read); err != nil {
			t.Fatal(err)
		}
	}
	return pages
}
