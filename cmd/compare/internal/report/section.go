package report

import (
	"math"
	"strconv"
)

// Section says how a scenario is presented.
type Section struct {
	Name, Title, Summary string
	Goals                []Goal
	// Bars names a metric to draw for each subject. Series are always drawn.
	Bars string
	// Baselines maps figures to those that the table shows them as multiples of, so that a baseline
	// which another section gives is not given again.
	Baselines map[Key]Key
}

// Goal is a bound on a figure, or on the ratio of two.
type Goal struct {
	Text   string
	Figure Key
	// Over, if set, is the figure to divide by.
	Over Key
	// One of AtLeast and AtMost is set.
	AtLeast, AtMost float64
}

// judge returns a goal's cells: the bound, what was measured, and the verdict.
func (g Goal) judge(o *Outcome) []string {
	unit := ""
	if g.Over != (Key{}) {
		unit = "×"
	}
	bound := "≥ " + strconv.FormatFloat(g.AtLeast, 'f', -1, 64) + unit
	if g.AtMost > 0 {
		bound = "≤ " + strconv.FormatFloat(g.AtMost, 'f', -1, 64) + unit
	}
	value, measured := g.value(o)
	switch {
	case !measured:
		return []string{bound, "", "not measured"}
	case value >= g.AtLeast && (g.AtMost == 0 || value <= g.AtMost):
		return []string{bound, number(value) + unit, "met"}
	default:
		return []string{bound, number(value) + unit, "**missed**"}
	}
}

func (g Goal) value(o *Outcome) (float64, bool) {
	if o == nil || o.figure(g.Figure) == nil {
		return 0, false
	}
	value := o.figure(g.Figure).Median()
	if g.Over == (Key{}) {
		return value, true
	}
	over := o.figure(g.Over)
	if over == nil {
		return 0, false
	}
	return value / over.Median(), true
}

// number shows three significant digits, which is more than the runs agree on.
func number(value float64) string {
	if value == 0 || math.IsInf(value, 0) || math.IsNaN(value) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	text := strconv.FormatFloat(value, 'f', -1, 64)
	for i := len(text) - 3; i > 0 && value >= 1000; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
