package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warrenmq/warren/cmd/compare/internal/report"
	"github.com/warrenmq/warren/cmd/compare/internal/scenario"
)

func compare(t *testing.T, args ...string) {
	t.Helper()
	c, err := parse(args)
	if err == nil {
		err = c.run(t.Context(), t.Output())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// The peers have tests of their own; these are the scenarios with Warren and its last release alone.
func TestScenariosMeasureTheirGoals(t *testing.T) {
	out := t.TempDir()
	names := strings.Fields("backlog beside history queues copies nodes distant client routing fanout transient auth polls idle soak")
	flags := strings.Fields("--rounds 1 --shrink 200 --warmup 0 --duration 200ms --idle 100ms --soak 600ms --rest 50ms --out")
	compare(t, append(append(flags, out), names...)...)
	results, err := report.Load(filepath.Join(out, report.ResultsFile))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenario.All {
		if slices.Contains(names, s.Name) && strings.Contains(report.Summary(s.Section, results[s.Name]), "not measured") {
			t.Errorf("%s did not measure all of its goals", s.Name)
		}
	}
}

func TestDocsMatchTheResults(t *testing.T) {
	out := t.TempDir()
	files, _ := filepath.Glob("../../docs/production/performance.*") // the pattern is well formed
	if len(files) == 0 {
		t.Fatal("there is no docs/production/performance.md")
	}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(out, filepath.Base(file)), []byte(read(t, file)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	compare(t, "--out", out, "report")
	for _, file := range files {
		if read(t, out, filepath.Base(file)) != read(t, file) {
			t.Errorf("%s is stale: run go run -C cmd/compare . report", file)
		}
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"":                   "name some scenarios",
		"btach":              `no scenario "btach"`,
		"--rounds 0 batch":   "--rounds",
		"--duration 0 batch": "--duration",
	} {
		if _, err := parse(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
