package auth

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// checkNewPattern also refuses a pattern that looks like a name and would match any name that contains it.
func checkNewPattern(expression string) error {
	if err := CheckPattern(expression); err != nil || expression == "" {
		return err
	}
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil || !hasLooseBranch(tree) {
		return err
	}
	return fmt.Errorf("the pattern also matches longer names that contain it. Write %s for whole names, or %s to match anywhere",
		wrapLooseBranches(expression, "^", "$"), wrapLooseBranches(expression, ".*", ".*"))
}

// wrapLooseBranches respells a valid pattern, and leaves alone the branches that are anchored already.
func wrapLooseBranches(expression, before, after string) string {
	branches := splitBranches(expression)
	for i, branch := range branches {
		if tree, err := syntax.Parse(branch, syntax.Perl); err == nil && hasLooseBranch(tree) {
			branches[i] = before + branch + after
		}
	}
	return strings.Join(branches, "|")
}

// punctuation finds bars and parentheses. It also finds quotations, escapes and classes, to pass over those within them.
var punctuation = regexp.MustCompile(`(?s)[|()]|\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]`)

// splitBranches cuts a valid pattern at its outermost bars.
func splitBranches(expression string) (branches []string) {
	depth, begin := 0, 0
	for _, at := range punctuation.FindAllStringIndex(expression, -1) {
		switch mark := expression[at[0]:at[1]]; {
		case mark == "(":
			depth++
		case mark == ")":
			depth--
		case mark == "|" && depth == 0:
			branches, begin = append(branches, expression[begin:at[0]]), at[1]
		}
	}
	return append(branches, expression[begin:])
}

// hasLooseBranch tells whether some way through a pattern neither begins with ^ or .* nor ends with $ or .*.
func hasLooseBranch(re *syntax.Regexp) bool {
	if re.Op == syntax.OpCapture || re.Op == syntax.OpAlternate {
		return slices.ContainsFunc(re.Sub, hasLooseBranch)
	}
	return isLoose(re, start) && isLoose(re, end)
}

// side is one end of a pattern.
type side struct {
	anchors []syntax.Op
	outer   func(parts []*syntax.Regexp) *syntax.Regexp
}

var (
	start = side{[]syntax.Op{syntax.OpBeginText, syntax.OpBeginLine}, func(parts []*syntax.Regexp) *syntax.Regexp { return parts[0] }}
	end   = side{[]syntax.Op{syntax.OpEndText, syntax.OpEndLine}, func(parts []*syntax.Regexp) *syntax.Regexp { return parts[len(parts)-1] }}
)

// isLoose tells whether some way through a pattern has neither an anchor nor .* on that side.
func isLoose(re *syntax.Regexp, at side) bool {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return isLoose(at.outer(re.Sub), at)
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, func(branch *syntax.Regexp) bool { return isLoose(branch, at) })
	case syntax.OpStar:
		return re.Sub[0].Op != syntax.OpAnyCharNotNL && re.Sub[0].Op != syntax.OpAnyChar
	}
	return !slices.Contains(at.anchors, re.Op)
}
