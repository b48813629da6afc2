package report

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var (
	ours, theirs = Key{"Warren", "Rate"}, Key{"A <b> & c", "Rate"}
	sections     = []Section{
		{Name: "first", Title: "First", Bars: "Rate", Goals: []Goal{
			{Text: "Twice", Figure: ours, Over: theirs, AtLeast: 2},
			{Text: "Thrice", Figure: ours, Over: theirs, AtLeast: 3},
			{Text: "Small", Figure: theirs, AtMost: 999},
			{Text: "Unknown", Figure: ours, Over: Key{"Nobody", "Rate"}, AtLeast: 1},
		}},
		{Name: "second", Title: "Second", Baselines: map[Key]Key{ours: theirs, theirs: theirs}},
	}
)

func outcome(samples ...float64) *Outcome {
	o := &Outcome{Command: "compare it", Hardware: "An abacus"}
	for _, sample := range samples {
		o.Add(ours.Subject, ours.Metric, sample)
	}
	o.Add(theirs.Subject, theirs.Metric, 1000)
	o.Trace(Series{Key: ours, StepSeconds: 1, Points: samples})
	return o
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	check(t, err)
	return string(text)
}

func TestPageFollowsMergedResults(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, pageFile), []byte("Above\n"+beginMark+"stale\n"+endMark+"Below\n"), 0o600))
	file := filepath.Join(dir, ResultsFile)
	check(t, Merge(file, "first", outcome(777)))
	check(t, Merge(file, "second", outcome(10, 20)))
	check(t, Merge(file, "first", outcome(9000, 1500, 2004)))
	check(t, Write(dir, sections))

	page := read(t, dir, pageFile)
	for _, want := range []string{
		"Above\n" + beginMark, endMark + "Below\n", "`compare it`", "1. An abacus\n",
		"| Warren | 2,000 (1,500–9,000) | 3 |", "| Warren | 0.015× (0.01–0.02) | 2 |", "| A <b> & c | 1× | 1 |",
		"| Twice | ≥ 2× | 2× | met |", "| Thrice | ≥ 3× | 2× | **missed** |",
		"| Small | ≤ 999 | 1,000 | **missed** |", "| Unknown | ≥ 1× |  | not measured |",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	if strings.Contains(page, "stale") || strings.Contains(page, "777") {
		t.Errorf("the page keeps old figures:\n%s", page)
	}
	check(t, Write(dir, sections))
	if again := read(t, dir, pageFile); again != page {
		t.Errorf("writing again changed the page:\n%s", again)
	}

	var drawing struct {
		Texts []string `xml:"text"`
		Boxes []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	check(t, xml.Unmarshal([]byte(read(t, dir, chartFile)), &drawing))
	if drawing.Texts[3] != theirs.Subject || drawing.Boxes[1].Width != "450.0" || drawing.Boxes[2].Width != "224.6" {
		t.Errorf("the chart has %+v", drawing)
	}
}

func TestDamagedFilesAreLeftAlone(t *testing.T) {
	for _, name := range []string{pageFile, ResultsFile} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("notes"), 0o600))
		if err := Write(dir, sections); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
		if got := read(t, dir, name); got != "notes" {
			t.Errorf("%s became %q", name, got)
		}
	}
}

func TestNumber(t *testing.T) {
	for value, want := range map[float64]string{0: "0", 0.012345: "0.0123", 1.5: "1.5", 123.4: "123", 999.6: "1,000", 4_567_890: "4,570,000"} {
		if got := number(value); got != want {
			t.Errorf("%g: got %s, want %s", value, got, want)
		}
	}
}
