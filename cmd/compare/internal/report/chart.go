package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's geometry, in pixels. Panels are stacked, and share a left margin for their labels.
const (
	chartWidth = 800
	margin     = 16
	plotLeft   = 270
	plotWidth  = 450
	rowHeight  = 22
	lineHeight = 130

	warrenColour  = "#b4500f"
	releaseColour = "#d9a679"
	peerColour    = "#6b7785"
)

// canvas is an SVG that grows downwards.
type canvas struct {
	strings.Builder
	y float64
}

// chart returns an SVG, or "" if there is nothing to draw.
func chart(sections []Section, results Results) string {
	var c canvas
	for _, section := range sections {
		outcome := results[section.Name]
		if outcome == nil {
			continue
		}
		if bars := slices.DeleteFunc(slices.Clone(outcome.Figures), func(f Figure) bool { return f.Metric != section.Bars }); len(bars) > 0 {
			c.title(section.Title, section.Bars)
			c.bars(bars)
		}
		if lines := slices.DeleteFunc(slices.Clone(outcome.Series), func(s Series) bool { return len(s.Points) < 2 }); len(lines) > 0 {
			c.title(section.Title, lines[0].Metric)
			c.lines(lines)
		}
	}
	if c.Len() == 0 {
		return ""
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]g" viewBox="0 0 %[1]d %[2]g" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
%[3]s</svg>
`, chartWidth, c.y+margin, c.String())
}

func (c *canvas) title(title, metric string) {
	c.y += rowHeight + 8
	c.text(margin, c.y, `font-weight="bold"`, title+": "+strings.ToLower(metric[:1])+metric[1:])
	c.y += 10
}

func (c *canvas) bars(figures []Figure) {
	longest := 1e-9
	for _, figure := range figures {
		longest = max(longest, figure.Median())
	}
	for _, figure := range figures {
		width := figure.Median() / longest * plotWidth
		c.text(plotLeft-8, c.y+14, `text-anchor="end"`, figure.Subject)
		fmt.Fprintf(c, `<rect x="%d" y="%g" width="%.1f" height="16" fill="%s"/>`+"\n", plotLeft, c.y+2, width, colour(figure.Subject))
		c.text(plotLeft+width+6, c.y+14, "", number(figure.Median()))
		c.y += rowHeight
	}
}

func (c *canvas) lines(all []Series) {
	highest, seconds := 1e-9, 0.0
	for _, series := range all {
		highest = max(highest, slices.Max(series.Points))
		seconds = max(seconds, series.StepSeconds*float64(len(series.Points)))
	}
	bottom := c.y + lineHeight
	fmt.Fprintf(c, `<path d="M%d %gV%gh%d" fill="none" stroke="black"/>`+"\n", plotLeft, c.y, bottom, plotWidth)
	c.text(plotLeft-8, c.y+10, `text-anchor="end"`, number(highest))
	c.text(plotLeft-8, bottom, `text-anchor="end"`, "0")
	c.text(plotLeft+plotWidth, bottom+16, `text-anchor="end"`, number(seconds)+" s")
	for i, series := range all {
		c.text(plotLeft-8, c.y+float64(i+2)*rowHeight, fmt.Sprintf(`text-anchor="end" fill="%s"`, colour(series.Subject)), series.Subject)
		c.WriteString(`<polyline points="`)
		for step, point := range series.Points {
			fmt.Fprintf(c, "%.1f,%.1f ", plotLeft+float64(step+1)*series.StepSeconds/seconds*plotWidth, bottom-point/highest*lineHeight)
		}
		fmt.Fprintf(c, `" fill="none" stroke="%s" stroke-width="2"/>`+"\n", colour(series.Subject))
	}
	c.y = bottom + 16
}

func (c *canvas) text(x, y float64, attributes, text string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%g" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(text))
}

func colour(subject string) string {
	switch {
	case strings.HasPrefix(subject, "Warren, last release"):
		return releaseColour
	case strings.HasPrefix(subject, "Warren"):
		return warrenColour
	default:
		return peerColour
	}
}
