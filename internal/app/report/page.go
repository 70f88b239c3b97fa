// Package report draws results as HTML pages that stand alone: they have no script, load nothing, and
// stay under 5 MB by summarising.
package report

import (
	_ "embed"
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

//go:embed style.css
var style string

// A page is HTML under construction. It does the work of html/template, whose linking alone would
// slow the start of every run.
type page struct{ text []byte }

// markup is text that add does not escape.
type markup string

// add appends to the page. The format must be the program's own; every argument but a number or
// markup is escaped, and may stand in text or in a quoted attribute.
func (p *page) add(format markup, args ...any) {
	for i, arg := range args {
		switch arg.(type) {
		case int, int64, float64, markup:
		default:
			args[i] = html.EscapeString(shorten(fmt.Sprint(arg), 2000))
		}
	}
	p.text = fmt.Appendf(p.text, string(format), args...)
}

// shorten drops the middle of a text that is longer than limit bytes.
func shorten(s string, limit int) string {
	if len(s) > limit {
		s = s[:limit/2] + "…" + s[len(s)-limit/2:]
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// footer ends every page, and so tells Lodestar's from others.
const footer = "<footer>Made by Lodestar</footer>"

// A heading opens a page.
type heading struct {
	subject, title, meaning string
	tone                    string   // a class, for its colour
	facts                   []string // names and values in turn
}

// build returns a whole page.
func build(h heading, body func(p *page)) []byte {
	p := new(page)
	p.add(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>%s: %s</title><style>%s</style>
<main><header class="%s"><div class="note">%[1]s</div><h1>%[2]s</h1><p>%[5]s</p><dl>`, h.subject, h.title,
		markup(style), h.tone, h.meaning)
	for fact := range slices.Chunk(h.facts, 2) {
		p.add("<div><dt>%s</dt><dd>%s</dd></div>", fact[0], fact[1])
	}
	p.add("</dl></header>\n")
	body(p)
	p.add(footer + "</main></html>\n")
	return p.text
}

func (p *page) section(title string, body func()) {
	p.add("<section><h2>%s</h2>", title)
	body()
	p.add("</section>\n")
}

// grid sets what body adds side by side, where there is room.
func (p *page) grid(body func()) {
	p.add(`<div class="grid">`)
	body()
	p.add("</div>")
}

// figure adds a drawing, with an id that names its kind.
func (p *page) figure(kind, title, caption string, body func()) {
	p.add(`<figure data-kind="%s"><h3>%s</h3>`, kind, title)
	body()
	p.add("<figcaption>%s</figcaption></figure>\n", caption)
}

func (p *page) note(text string) { p.add(`<p class="note">%s</p>`, text) }

// lines adds preformatted text.
func (p *page) lines(title string, lines []string) {
	p.add("<div><h3>%s</h3><pre>", title)
	for _, line := range lines[:min(len(lines), 100)] {
		p.add("%s\n", line)
	}
	p.add("</pre></div>")
}

// maxCells is the most cells in a table.
const maxCells = 3000

// table adds as many rows as fit under the first, which is the heading.
func (p *page) table(rows [][]string) {
	shown := min(len(rows), maxCells/len(rows[0]))
	p.add(`<div class="scroll"><table>`)
	for i, row := range rows[:shown] {
		p.add("<tr>")
		for _, cell := range row {
			switch cell = shorten(cell, 160); {
			case i == 0:
				p.add("<th>%s</th>", cell)
			case slices.Contains([]string{
				"unsat", "sat", "unknown", "timeout", "error", "certified", "attacked", "undecided",
			}, cell):
				p.add(`<td class="%s">%[1]s</td>`, cell)
			default:
				p.add("<td>%s</td>", cell)
			}
		}
		p.add("</tr>\n")
	}
	p.add("</table></div>")
	if shown < len(rows) {
		p.note(fmt.Sprintf("These are the first %s of %s rows.", words.Whole(shown-1), words.Whole(len(rows)-1)))
	}
}

// A swatch is an entry of a legend.
type swatch struct{ class, name string }

func (p *page) legend(swatches ...swatch) {
	p.add(`<div class="legend">`)
	for _, s := range swatches {
		p.add(`<span><i class="%s"></i>%s</span>`, s.class, shorten(s.name, 160))
	}
	p.add("</div>")
}

// stack adds a bar that is divided among classes, each in its colour.
func (p *page) stack(classes []string, count func(word string) int) {
	var swatches []swatch
	p.add(`<figure data-kind="shares"><div class="stack">`)
	for _, word := range classes {
		if n := count(word); n > 0 {
			p.add(`<i class="%s" style="flex:%d"></i>`, word, n)
			swatches = append(swatches, swatch{word, words.Whole(n) + " " + word})
		}
	}
	p.add("</div>")
	p.legend(swatches...)
	p.add("</figure>")
}

func number(x float64) string { return strconv.FormatFloat(x, 'g', 5, 64) }

// percent spells a share to two decimals, and never rounds up to all.
func percent(share float64) string {
	if share < 1-1e-9 {
		share = min(share, 0.9999)
	}
	return strconv.FormatFloat(math.Round(1e4*share)/100, 'f', -1, 64) + "%"
}

// duration spells seconds to three digits.
func duration(seconds float64) string {
	switch {
	case seconds >= 100:
		return time.Duration(math.Round(min(seconds, 9e9)) * 1e9).String()
	case seconds >= 0.9995 || seconds == 0:
		return fmt.Sprintf("%.3g s", seconds)
	}
	return fmt.Sprintf("%.3g ms", 1e3*seconds)
}
