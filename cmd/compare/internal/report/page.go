package report

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The files of a report, which share a folder.
const (
	ResultsFile = "performance.json"
	pageFile    = "performance.md"
	chartFile   = "performance.svg"
)

const (
	beginMark = "<!-- Written by cmd/compare from performance.json: begin -->\n"
	endMark   = "<!-- Written by cmd/compare from performance.json: end -->\n"
)

// Write makes the chart and the marked block of the page match the folder's results.
func Write(dir string, sections []Section) error {
	results, err := Load(filepath.Join(dir, ResultsFile))
	if err != nil {
		return err
	}
	file := filepath.Join(dir, pageFile)
	page, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		page, err = []byte(beginMark+endMark), nil
	}
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), beginMark)
	_, after, marked := strings.Cut(rest, endMark)
	if !marked {
		return fmt.Errorf("%s must have these lines, for the figures to go between:\n%s%s", file, beginMark, endMark)
	}
	var block strings.Builder
	if drawing := chart(sections, results); drawing != "" {
		if err := replaceFile(filepath.Join(dir, chartFile), []byte(drawing)); err != nil {
			return err
		}
		fmt.Fprintf(&block, "\n![Charts of the figures in the tables below](%s)\n", chartFile)
	}
	if len(results) > 0 {
		writeFigures(&block, sections, results)
	}
	return replaceFile(file, []byte(before+beginMark+block.String()+endMark+after))
}

func writeFigures(out *strings.Builder, sections []Section, results Results) {
	out.WriteString("\n### Goals\n\n" + goalTable(sections, results))
	var setups, runs []string
	for _, section := range sections {
		if outcome := results[section.Name]; outcome != nil {
			fmt.Fprintf(out, "\n### %s\n\n%s\n\n%s", section.Title, section.Summary, figureTable(section, outcome))
			if !slices.Contains(setups, outcome.Hardware) {
				setups = append(setups, outcome.Hardware)
			}
			runs = append(runs, row("`"+outcome.Command+"`", outcome.Date, fmt.Sprint(outcome.Seconds), fmt.Sprint(outcome.StolenPercent, "%"),
				fmt.Sprint(slices.Index(setups, outcome.Hardware)+1), versions(outcome)))
		}
	}
	out.WriteString("\n### Commands and hardware\n\n" + header("Command", "Date", "Seconds", "CPU stolen by the host", "Machine", "Versions") + strings.Join(runs, "") + "\n")
	for i, setup := range setups {
		fmt.Fprintf(out, "%d. %s\n", i+1, setup)
	}
	out.WriteString("\n")
}

// Summary returns one outcome's figures and goals, as Markdown.
func Summary(section Section, outcome *Outcome) string {
	return figureTable(section, outcome) + "\n" + goalTable([]Section{section}, Results{section.Name: outcome})
}

func goalTable(sections []Section, results Results) string {
	table := header("Goal", "Bound", "Measured", "Verdict")
	for _, section := range sections {
		for _, goal := range section.Goals {
			table += row(append([]string{goal.Text}, goal.judge(results[section.Name])...)...)
		}
	}
	return table
}

// figureTable has a row for each subject and a column for each metric, in the order first measured.
func figureTable(section Section, o *Outcome) string {
	var subjects, metrics []string
	rounds := map[string]int{}
	for _, figure := range o.Figures {
		if !slices.Contains(subjects, figure.Subject) {
			subjects = append(subjects, figure.Subject)
		}
		if !slices.Contains(metrics, figure.Metric) {
			metrics = append(metrics, figure.Metric)
		}
		rounds[figure.Subject] = max(rounds[figure.Subject], len(figure.Samples))
	}
	table := header(slices.Concat([]string{""}, metrics, []string{"Runs"})...)
	for _, subject := range subjects {
		cells := []string{subject}
		for _, metric := range metrics {
			key := Key{subject, metric}
			cells = append(cells, cell(o.figure(key), o.figure(section.Baselines[key])))
		}
		table += row(append(cells, fmt.Sprint(rounds[subject]))...)
	}
	return table
}

// cell shows a figure, as a multiple of the baseline's median if there is a baseline.
func cell(f, baseline *Figure) string {
	if f == nil {
		return ""
	}
	scale, unit := 1.0, ""
	if baseline != nil {
		scale, unit = baseline.Median(), "×"
	}
	least, most := number(slices.Min(f.Samples)/scale), number(slices.Max(f.Samples)/scale)
	if least == most {
		return least + unit
	}
	return fmt.Sprintf("%s%s (%s–%s)", number(f.Median()/scale), unit, least, most)
}

func versions(o *Outcome) string {
	var list []string
	for _, program := range slices.Sorted(maps.Keys(o.Versions)) {
		list = append(list, program+" "+o.Versions[program])
	}
	return strings.Join(list, ", ")
}

func header(cells ...string) string {
	return row(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
