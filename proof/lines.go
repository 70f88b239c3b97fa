package proof

import (
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// An outline is what a sheet knows of the h of a neuron that has a function, in a net that is not plain. It stays
// true whatever becomes of the bounds, since the scope of a sheet only ever shrinks.
type outline struct {
	span         interval
	below, above line // unless they are level, and span is all that is known
	slanted      bool
	grain        float64 // of z
}

// A line allows for the rounding of any multiple of its slope too.
type line struct{ slope, intercept float64 }

// outlines are those of one sheet.
type outlines struct {
	bySlot  []outline
	inlined []bool // of each layer: every rule takes its lines, as Lines does
	shared  bool   // with another sheet
}

func newOutlines(n *net) (o outlines) {
	if n.plain {
		return o
	}
	o.inlined = make([]bool, len(n.layers))
	for _, l := range n.layers {
		if l.function != nil {
			blank := outline{span: l.function.span(stretch{interval: everything})}
			o.bySlot = append(o.bySlot, slices.Repeat([]outline{blank}, l.size)...)
		}
	}
	return o
}

// share returns the outlines of a copy of the sheet.
func (o *outlines) share() outlines {
	o.shared = true
	return *o
}

// own readies o to be changed.
func (o *outlines) own() {
	if o.shared {
		*o = outlines{bySlot: slices.Clone(o.bySlot), inlined: slices.Clone(o.inlined)}
	}
}

// of returns the outline of neuron j of layer l.
func (o *outlines) of(l *layer, j int) *outline { return &o.bySlot[l.slot+j-l.start] }

// argument returns what s knows of the z of neuron j of layer l, which has a function.
func (s *sheet) argument(l *layer, j int) stretch {
	if s.net.plain {
		return stretch{interval: s.bounds[j]}
	}
	return stretch{interval: s.bounds[j], grain: s.outlines.of(l, j).grain}
}

// passes encloses the h of neuron j of layer l.
func (s *sheet) passes(l *layer, j int) interval {
	switch {
	case l.function == nil:
		return s.bounds[j]
	case l.relu:
		return hinge{}.span(stretch{interval: s.bounds[j]})
	}
	return s.outlines.of(l, j).span
}

// follow brings the outline of neuron j of layer l, if it has one, up to date with its bounds.
func (s *sheet) follow(l *layer, j int) {
	if s.net.plain || l.function == nil {
		return
	}
	s.outlines.own()
	o := s.outlines.of(l, j)
	o.span = o.span.common(l.function.span(s.argument(l, j)))
}

// lines returns those of the given slopes that lie below and above the function of neuron j of layer l.
func (s *sheet) lines(l *layer, j int, lower, upper float64) (below, above line) {
	z := s.argument(l, j)
	under := func(sign, slope float64) float64 {
		rounding := least(-unit*(math.Abs(slope)+tiny), interval{0, z.reach()})
		return sumFloor(l.function.least(sign, sign*slope, z), rounding)
	}
	return line{lower, under(1, lower)}, line{upper, -under(-1, upper)}
}

// relax carries out a Relax step.
func (c *checker) relax(s *sheet, step *certificate.Step) error {
	role := certificate.Role(step.Other)
	switch {
	case slices.ContainsFunc(step.Terms, func(t certificate.Term) bool { return !within(t.Index, s.net.size) }):
		return errMisfit
	case role == certificate.Bands || role == certificate.Symbols:
		return s.relaxForms(role, step.Terms)
	case role == certificate.Links:
		return s.line(step)
	case s.net.plain || role > certificate.Inline || role == certificate.Sides && len(step.Values) != len(step.Terms):
		return errMisfit
	}
	s.outlines.own()
	for i, t := range step.Terms {
		k, upper := s.net.layerOf(t.Index), t.Value
		if role == certificate.Inline {
			s.outlines.inlined[k] = k > 0
		} else {
			upper = step.Values[i]
		}
		if l := &s.net.layers[k]; l.function != nil {
			o := s.outlines.of(l, t.Index)
			o.below, o.above = s.lines(l, t.Index, t.Value, upper)
			o.slanted = true
		}
	}
	return nil
}

// curved reports whether the neurons of layer k take their lines from their outlines.
func (p *pass) curved(k int) bool {
	l := &p.layers[k]
	return l.function != nil && (!l.relu || p.inlined(k))
}

func (p *pass) inlined(k int) bool { return !p.plain && p.outlines.inlined[k] }

// relaxCurved is relax for such a layer. A multiplier or a phase makes it bound a·h − λ·z afresh.
func (p *pass) relaxCurved(k int) {
	l, reach := &p.layers[k], 0.0
	takesLines := p.rule.TakesLines() || p.inlined(k)
	for _, i := range p.visits(k) {
		j := l.start + int(i)
		a, c, o := p.a[j], p.choices[j], p.outlines.of(l, j)
		if a == 0 && c.use < certificate.Shift {
			continue
		}
		p.a[j], p.choices[j].use = 0, 0 // a second visit does nothing
		side := o.below
		switch {
		case !takesLines || !o.slanted || o.span.lo == o.span.hi || p.allowed.stops(j, p.bounds[j]):
			side = line{0, o.span.lo}
			if a < 0 {
				side.intercept = o.span.hi
			}
		case a < 0:
			side = o.above
		}
		lambda := c.override(a, a*side.slope)
		if c.use == 0 && c.confined == 0 {
			p.add(a * side.intercept)
			if lambda != 0 || side.slope != 0 { // a product that underflows is not covered by the line
				reach += p.bounds[j].reach()
			}
		} else {
			z := stretch{interval: p.bounds[j], grain: o.grain}
			if c.confined > 0 {
				z = z.within(p.confined[c.confined-1])
			}
			p.add(l.function.least(a, lambda, z))
		}
		if lambda != 0 {
			p.lambda[j], p.live = lambda, append(p.live, i)
		}
	}
	p.slack += tiny * reach
}

// override returns the λ of a curved neuron, given that of its line.
func (c choice) override(a, lambda float64) float64 {
	switch c.use {
	case certificate.Slope:
		return a * c.value
	case certificate.Shift:
		return lambda + c.value
	case certificate.Fixed:
		return c.value
	}
	return lambda
}

// sideOf returns the values of z that a phase admits.
func sideOf(f certificate.Phase) stretch {
	if f.On {
		return stretch{interval: interval{f.At, math.Inf(1)}, openLo: f.Strict == certificate.StrictOn}
	}
	return stretch{interval: interval{math.Inf(-1), f.At}, openHi: f.Strict == certificate.StrictOff}
}

// requireDefined fails unless every function that the margins read is defined in all of the scope of s. It must
// precede each step that reasons from a case: until then the bounds hold at every point, and afterwards they would
// only hold at the counterexamples.
func (s *sheet) requireDefined() error {
	if s.defined || s.net.plain {
		return nil
	}
	for k := range s.net.layers {
		l := &s.net.layers[k]
		for j := l.start; j < l.start+l.size && l.read && l.function != nil; j++ {
			if !l.function.defined(s.bounds[j]) {
				return undefinedIn(l)
			}
		}
	}
	s.defined = true
	return nil
}

func undefinedIn(l *layer) error {
	return fmt.Errorf("layer %q is not yet known to be defined in the region", l.node.Name)
}
