package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/star"
)

// A Reachable gathers the shadows of stars on the plane of two outputs.
type Reachable struct {
	query *property.Query
	plane [2]int // outputs; the first is -1 for input 0
	vars  [2]property.Var
	cover cover

	Start time.Time // of the analysis
}

// NewReachable prepares to draw two outputs of a model, or with none given the first two that the query
// compares. A single output is drawn against the first input.
func NewReachable(q *property.Query, outputs int, chosen []int) (*Reachable, error) {
	var all []property.Var
	input := property.Var{
		Tensor: int32(slices.IndexFunc(q.Tensors, func(t property.Tensor) bool { return t.Role == property.Input })),
	}
	for i, t := range q.Tensors {
		for k := 0; t.Role == property.Output && k < t.Size(); k++ {
			all = append(all, property.Var{Tensor: int32(i), Index: int32(k)})
		}
	}
	for k := len(all); q.Flat && k < outputs; k++ { // a property of the inputs alone need declare none
		all = append(all, property.Y(k))
	}
	r := &Reachable{query: q, Start: time.Now()}
	switch {
	case len(all) != outputs:
		return nil, fmt.Errorf("the property declares %d outputs, but the model has %d", len(all), outputs)
	case chosen == nil && outputs == 1:
		r.plane, r.vars = [2]int{-1, 0}, [2]property.Var{input, all[0]}
		return r, nil
	case chosen == nil:
		chosen = compared(q, all)
	case len(chosen) != 2 || chosen[0] == chosen[1] || slices.Min(chosen) < 0 || slices.Max(chosen) >= outputs:
		return nil, fmt.Errorf("--plot takes two different outputs from 0 to %d, such as 0,1", outputs-1)
	}
	r.plane, r.vars = [2]int(chosen), [2]property.Var{all[chosen[0]], all[chosen[1]]}
	return r, nil
}

// compared returns the first two outputs that q names, made up with others if it names fewer.
func compared(q *property.Query, outputs []property.Var) (list []int) {
	add := func(k int) {
		if k >= 0 && len(list) < 2 && !slices.Contains(list, k) {
			list = append(list, k)
		}
	}
	var visit func(f property.Formula)
	visit = func(f property.Formula) {
		if f.IsAtom() && !q.OnInputs(f) {
			for _, t := range q.Atom(f).Terms {
				add(slices.Index(outputs, t.Var))
			}
		}
		for i := 0; !f.IsAtom() && i < len(q.Parts(f)) && len(list) < 2; i++ {
			visit(q.Parts(f)[i])
		}
	}
	visit(q.Root())
	add(0)
	add(1)
	slices.Sort(list)
	return list
}

// detail is the share of a star's size below which its corners are not drawn: less than a pixel.
const detail = 1e-3

// Add takes in a star of the model's outputs.
func (r *Reachable) Add(s *star.Star) {
	if r.plane[0] >= 0 {
		r.cover.add(s.CoarsePolygon(r.plane[0], r.plane[1], detail))
		return
	}
	graph, input := *s, make([]float64, s.Variables())
	input[0] = 1 // a star's first variables are the inputs
	graph.Center = []float64{0, s.Center[0]}
	graph.Basis = [][]float64{input, s.Basis[0]}
	graph.Radius = []float64{0, s.Radius[0]}
	r.cover.add(graph.CoarsePolygon(0, 1, detail))
}

// Page returns the page for the stars that were added.
func (r *Reachable) Page(j *run.Job) []byte {
	c := &chart{x: axis{label: r.query.Name(r.vars[0])}, y: axis{label: r.query.Name(r.vars[1])}, wide: true}
	for _, outline := range r.cover.polygons {
		c.include(outline...)
	}
	h := heading{
		subject: subject(j), title: "What the model can output",
		meaning: "Every output of the model on the region lies in a union of stars, which are convex pieces. " +
			"It is exact after a complete analysis of a ReLU network, and may otherwise be larger than the truth.",
		facts: []string{"Stars", words.Whole(r.cover.added), "Time", duration(time.Since(r.Start).Seconds())},
	}
	for _, a := range []*axis{&c.x, &c.y} {
		if a.used {
			h.facts = append(h.facts, "Range of "+a.label, fmt.Sprintf("%.3g to %.3g", a.lo, a.hi))
		}
		a.pad(0.15)
	}
	r.showBoundary(c)
	caption := "If the stars miss all that is shaded, the property holds. An overlap is no counterexample until " +
		"verify finds one."
	if r.query.OnInputs(r.query.Root()) {
		caption = "The property says nothing of the outputs, so no case is unwanted."
	}
	if n := 1 << r.cover.doublings; n > 1 {
		caption += fmt.Sprintf(" Each outline encloses up to %s stars.", words.Whole(n))
	}
	return build(h, func(p *page) {
		p.section("The reachable set", func() {
			p.grid(func() {
				p.figure("reach", c.y.label+" against "+c.x.label, caption, func() { r.draw(p, c) })
				p.add("<div>")
				p.question(r.query, "Where can the outputs go on this region?")
				p.add("</div>")
			})
		})
	})
}

func frame(c *chart) []polygon {
	return []polygon{{{c.x.lo, c.y.lo}, {c.x.hi, c.y.lo}, {c.x.hi, c.y.hi}, {c.x.lo, c.y.hi}}}
}

// showBoundary widens the view a few times over, if that brings the unwanted case into it.
func (r *Reachable) showBoundary(c *chart) {
	wider := *c
	for range 5 {
		if len(r.unwanted(frame(&wider), false)) > 0 {
			*c = wider
			return
		}
		wider.x.pad(0.25)
		wider.y.pad(0.25)
	}
}

func (r *Reachable) draw(p *page, c *chart) {
	swatches := []swatch{{"c0", "reachable"}}
	p.draw(c, func() {
		for _, outline := range r.cover.polygons {
			if len(outline) > 2 {
				p.add(`<path class="piece" d="%sZ"/>`, c.path(outline...))
			} else if len(outline) > 0 {
				p.add(`<path class="piece thin" d="%sZ"/>`, c.path(outline...))
			}
		}
		possibly, surely := r.unwanted(frame(c), false), r.unwanted(frame(c), true)
		shade := func(s swatch, polygons []polygon) {
			p.add(`<g class="%s">`, s.class)
			for _, outline := range polygons {
				p.add(`<path d="%sZ"/>`, c.path(outline...))
			}
			p.add("</g>")
			if len(polygons) > 0 {
				swatches = append(swatches, s)
			}
		}
		if !slices.EqualFunc(possibly, surely, slices.Equal) {
			shade(swatch{"maybe", "unwanted for some values of the variables not drawn"}, possibly)
		}
		shade(swatch{"unsafe", "unwanted"}, surely)
	})
	p.legend(swatches...)
	if len(swatches) == 1 && !r.query.OnInputs(r.query.Root()) {
		p.note("The unwanted case lies outside this view.")
	}
}
