package report

import (
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/inspect"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
)

// Verification returns the page for a job that ended without an error.
func Verification(j *run.Job, out *run.Outcome) []byte {
	h := heading{
		subject: subject(j), tone: out.Verdict.String(), title: "No verdict: the property may or may not hold",
		meaning: out.Sentence(),
		facts: []string{
			"Verdict", out.Verdict.String(), "Time", duration(out.Elapsed.Seconds()),
			"Subproblems", words.Whole(out.Nodes),
		},
	}
	switch {
	case out.Empty != "":
		h.title, h.tone = "The input region is empty", "unknown"
	case out.Verdict == lodestar.Unsat:
		h.title = "Safe: the property is proved"
		h.meaning = "No input in the region reaches the unwanted case. " +
			"This is a proof over the whole region, not a test of samples."
		switch {
		case out.Arithmetic == lodestar.ArithmeticReal:
			h.title = "Proved in real arithmetic only"
			h.meaning += " " + run.RealCaveat
		case out.OnlyFloat32():
			h.meaning += " It is about float32, in the model and in the property."
		default:
			h.meaning += " It covers rounding in " + string(out.Arithmetic) + " too."
		}
		if meaning := inspect.Describe("", out.Query).Meaning; meaning != "" {
			h.meaning += " So " + meaning + " there."
		}
	case out.Verdict == lodestar.Sat:
		h.title = "Unsafe: there is a counterexample"
		h.meaning = "The input below lies in the region and reaches " +
			"the unwanted case, as confirmed by running the model on it."
	}
	if out.Bounded {
		h.meaning += " " + run.BoundedBy(out.Networks[0].Names.Features)
	}
	return build(h, func(p *page) {
		if out.Query != nil {
			p.section("The question", func() {
				p.question(out.Query, "Can an input in this region drive the model into the unwanted case?")
			})
		}
		if out.Counterexample != nil {
			p.section("The counterexample", func() { p.counterexample(out) })
		}
		if t := out.Trace; t != nil && out.Stars == 0 && (len(t.Tree) > 0 || out.Verdict == lodestar.TimedOut) {
			p.section("The search", func() { p.search(t, out.Verdict) })
		} else if t != nil && out.Stars == 0 {
			p.section("The search", func() {
				p.note("There is no tree to draw: the run ended without splitting a subproblem.")
			})
		}
	})
}

func subject(j *run.Job) string {
	return j.Property + " on " + strings.Join(j.Files()[1:], " and ")
}

func (p *page) question(q *property.Query, lead string) {
	d := inspect.Describe("", q)
	p.add("<p>%s</p>", lead)
	p.grid(func() {
		if len(d.Region) > 0 {
			p.lines("The region", d.Region)
		}
		if !q.OnInputs(q.Root()) {
			p.lines("The unwanted case", d.Unwanted)
		}
		if len(d.Tensors) > 0 {
			p.lines("The tensors", d.Tensors)
		}
	})
}

func (p *page) search(t *lodestar.Trace, verdict lodestar.Verdict) {
	var margins, shares []point
	var restarts []float64
	for i, s := range t.Samples {
		at := s.Elapsed.Seconds()
		if i > 0 { // each holds until the next
			before := t.Samples[i-1]
			margins = append(margins, point{at, min(before.Margin, 0)})
			shares = append(shares, point{at, before.Proved})
			if before.Searching && !s.Searching && s.Trees < t.Samples[len(t.Samples)-1].Trees {
				restarts = append(restarts, at)
			}
		}
		margins, shares = append(margins, point{at, min(s.Margin, 0)}), append(shares, point{at, s.Proved})
	}
	plot := func(y axis, limit float64, points []point) {
		c := &chart{x: axis{label: "time spent solving", format: duration}, y: y}
		c.include(point{}, point{points[len(points)-1][0], limit})
		c.line("c0", "", points)
		p.draw(c, func() {
			p.level(c, "mark", limit)
			for _, at := range restarts {
				p.upright(c, "mark", at)
			}
		})
	}
	caption := "The share of the region that is ruled out, counting each split as a half."
	if restarts != nil {
		caption += " At each upright dash a tree was dropped, to start again from tighter bounds."
	}
	p.grid(func() {
		p.figure("bound", "The bound", "The margin of the weakest open subproblem. A proof takes it to zero.", func() {
			plot(axis{label: "least margin"}, 0, margins)
		})
		p.figure("proved", "The share proved", caption, func() {
			plot(axis{label: "proved", format: percent}, 1, shares)
		})
	})
	if len(t.Tree) > 0 {
		p.tree(t.Tree, verdict == lodestar.Sat)
	}
}
