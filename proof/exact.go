package proof

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/big"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

// An exactPass is a pass in rationals by the rule Ranges, for margins that rounding would swamp. It
// keeps the property's exact numbers and strictness. Of the neurons' bounds it knows only those that its
// step claims, and it cannot go through a constant that was rounded.
type exactPass struct {
	*sheet
	ctx   context.Context
	known map[int]stretch // by neuron; the rest are unbounded
	void  bool            // some neuron has no value left
	twins map[int]int     // the earlier output that some are equal to
	a     map[int]*big.Rat

	sum    big.Rat
	strict bool // the objective is above sum, and not just at least that
	failed bool
}

var errInexact = errors.New("it does not hold in exact arithmetic")

// exact checks an Exact step: that no counterexample of its case has all of its phases.
func (s *sheet) exact(ctx context.Context, step *certificate.Step) error {
	outside := func(j int) bool { return !within(j, s.net.layers[len(s.net.layers)-1].start) }
	if step.Subject.Side != certificate.Case || !within(step.Subject.Index, len(s.Cases)) ||
		slices.ContainsFunc(step.Phases, func(f certificate.Phase) bool { return !within(f.Neuron, s.net.size) }) ||
		step.Other > len(step.Phases) || len(step.Mix) != len(s.Cases[step.Subject.Index]) ||
		slices.ContainsFunc(step.Mix, func(w *big.Rat) bool { return w.Sign() < 0 }) ||
		slices.ContainsFunc(step.Claims, func(c certificate.Claim) bool {
			return outside(c.Index) || c.Side != certificate.Lower && c.Side != certificate.Upper
		}) {
		return errMisfit
	}
	if s.faithful != nil {
		whole := *s.task
		whole.net = s.faithful
		s = &sheet{scope: &scope{task: &whole}, bounds: s.bounds}
	}
	p := &exactPass{sheet: s, ctx: ctx, known: map[int]stretch{}}
	for i := range s.Lo {
		if lower, upper := p.ends(i); lower.Excludes(upper) {
			return nil
		}
	}
	if step.Rule == certificate.Reruns && s.Arithmetic == problem.Real {
		p.twins = s.twinOutputs()
	}
	if err := s.requireDefined(); err != nil && (p.twins == nil || !s.IsTotal()) {
		return err
	}
	p.assume(step.Phases[:step.Other])
	for _, c := range step.Claims {
		if p.void {
			return nil
		}
		if !p.claim(c) {
			return cmp.Or(context.Cause(ctx), errInexact)
		}
	}
	p.assume(step.Phases[step.Other:])
	if !p.void && !p.refutes(step) {
		return cmp.Or(context.Cause(ctx), errInexact)
	}
	return nil
}

// twinOutputs pairs the outputs of each network with those of an earlier one that is the same, on the same inputs.
func (t *task) twinOutputs() map[int]int {
	twins := map[int]int{}
	for _, rerun := range t.Reruns() {
		if !slices.Equal(rerun.Inputs[0], rerun.Inputs[1]) {
			continue
		}
		for i, second := range rerun.Outputs[1] {
			twins[int(second)] = int(rerun.Outputs[0][i])
		}
	}
	return twins
}

func rat(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

// ends returns the tighter of the sheet's and the property's bounds on each side of an input.
func (p *exactPass) ends(i int) (lower, upper *property.Bound) {
	lower = &property.Bound{Value: property.Float(p.bounds[i].lo)}
	upper = &property.Bound{Value: property.Float(p.bounds[i].hi), Upper: true}
	below, above := p.Confines(i)
	if below != nil && below.Implies(lower) {
		lower = below
	}
	if above != nil && above.Implies(upper) {
		upper = above
	}
	return lower, upper
}

func (p *exactPass) of(j int) stretch {
	if b, ok := p.known[j]; ok {
		return b
	}
	return stretch{interval: everything}
}

// confine narrows what is known of the z of neuron j.
func (p *exactPass) confine(j int, to stretch) {
	z := p.of(j).within(to)
	p.known[j] = z
	if f, steps := p.net.layers[p.net.layerOf(j)].function.(*stepped); steps {
		z.grain = f.grain
	}
	p.void = p.void || z.onGrain().empty()
}

func (p *exactPass) assume(phases []certificate.Phase) {
	for _, f := range phases {
		p.confine(f.Neuron, sideOf(f))
	}
}

// claim takes a bound that the sheet has already, or that a pass proves.
func (p *exactPass) claim(c certificate.Claim) bool {
	if b := p.bounds[c.Index]; b.narrowed(c.Side, c.Side.Sign()*c.Value) != b {
		k := p.net.layerOf(c.Index)
		p.reset()
		p.substitute(k, c.Index, rat(c.Side.Sign()))
		p.descend(k, nil)
		if k == 0 || p.failed || p.sum.Cmp(rat(c.Side.Sign()*c.Value)) < 0 {
			return false
		}
	}
	p.confine(c.Index, stretch{interval: everything.narrowed(c.Side, c.Side.Sign()*c.Value)})
	return true
}

// refutes reports whether the step's mix of the case's atoms exceeds the same mix of their limits.
func (p *exactPass) refutes(step *certificate.Step) bool {
	p.reset()
	top := len(p.net.layers) - 1
	for i, row := range p.Cases[step.Subject.Index] {
		atom, weight := p.Flat.Atom(p.Rows[row]), step.Mix[i]
		for _, t := range atom.Terms {
			j := int(t.Var.Index)
			if !p.Flat.IsInput(t.Var) {
				if twin, repeats := p.twins[j]; repeats {
					j = twin
				}
				j += p.net.layers[top-1].start
			}
			p.pull(j, weight, t.Coefficient.Rat())
		}
		addProduct(&p.sum, weight, atom.Limit.Neg().Rat())
		p.strict = p.strict || atom.Strict && weight.Sign() > 0
	}
	p.descend(top, step.Ratios)
	return !p.failed && (p.sum.Sign() > 0 || p.sum.Sign() == 0 && p.strict)
}

func (p *exactPass) reset() {
	*p = exactPass{sheet: p.sheet, ctx: p.ctx, known: p.known, void: p.void, twins: p.twins, a: map[int]*big.Rat{}}
}

func addProduct(sum, x, y *big.Rat) { sum.Add(sum, new(big.Rat).Mul(x, y)) }

// pull adds x·y to the coefficient of the h of neuron j.
func (p *exactPass) pull(j int, x, y *big.Rat) {
	if p.a[j] == nil {
		p.a[j] = new(big.Rat)
	}
	addProduct(p.a[j], x, y)
}

// descend goes through the layers before the top one.
func (p *exactPass) descend(top int, ratios []certificate.Ratio) {
	given := map[int]certificate.Ratio{}
	for _, r := range ratios {
		given[r.Neuron] = r
		p.pull(r.Neuron, new(big.Rat), r.Value)
	}
	for j := p.net.layers[top].start - 1; j >= len(p.Lo); j-- {
		if a := p.a[j]; a != nil {
			p.failed = p.failed || p.ctx.Err() != nil
			if p.failed { // long rationals make one pass slow
				return
			}
			k := p.net.layerOf(j)
			p.substitute(k, j, p.relax(&p.net.layers[k], a, p.of(j), given[j]))
		}
	}
	for i := range p.Lo {
		if a := p.a[i]; a != nil && a.Sign() != 0 {
			end, upper := p.ends(i)
			if a.Sign() < 0 {
				end = upper
			}
			addProduct(&p.sum, a, end.Value.Rat())
			p.strict = p.strict || end.Strict
		}
	}
}

// relax chooses λ for a neuron, and adds the least of a·h − λ·z.
func (p *exactPass) relax(l *layer, a *big.Rat, b stretch, given certificate.Ratio) (lambda *big.Rat) {
	if _, passes := l.function.(position); passes || l.function == nil {
		return a
	} else if !l.relu {
		return p.relaxApart(l.function, a, b, given)
	}
	lambda = new(big.Rat)
	if b.lo >= 0 && b.hi > 0 && given.Use != certificate.Fixed {
		lambda.Set(a)
	}
	if given.Value != nil {
		lambda.Add(lambda, given.Value)
	}
	left, right := new(big.Rat).Neg(lambda), new(big.Rat).Sub(a, lambda)
	least := new(big.Rat) // at z = 0; admitting that where the bounds do not only weakens the result
	for _, end := range []struct {
		slope *big.Rat
		z     float64
	}{{left, min(b.lo, 0)}, {right, max(b.hi, 0)}} {
		switch {
		case float64(end.slope.Sign())*math.Copysign(1, end.z) >= 0 || end.z == 0:
		case math.IsInf(end.z, 0):
			p.failed = true
		default:
			if value := new(big.Rat).Mul(end.slope, rat(end.z)); value.Cmp(least) < 0 {
				least = value
			}
		}
	}
	p.sum.Add(&p.sum, least)
	return lambda
}

// relaxApart is relax for any other function. It bounds a·h and λ·z each by itself.
func (p *exactPass) relaxApart(f function, a *big.Rat, z stretch, given certificate.Ratio) (lambda *big.Rat) {
	h := stretch{interval: f.span(z)}
	if c, smooth := f.(*curve); smooth {
		h = h.within(stretch{interval: c.values, openLo: c.open, openHi: c.open})
	}
	lambda = cmp.Or(given.Value, new(big.Rat))
	p.addLeast(a, h)
	p.addLeast(new(big.Rat).Neg(lambda), z)
	return lambda
}

// addLeast adds the least of c·x for x in a stretch.
func (p *exactPass) addLeast(c *big.Rat, x stretch) {
	end, open := x.lo, x.openLo
	if c.Sign() < 0 {
		end, open = x.hi, x.openHi
	}
	switch {
	case c.Sign() == 0:
	case end-end != 0:
		p.failed = true
	default:
		addProduct(&p.sum, c, rat(end))
		p.strict = p.strict || open
	}
}

// substituteProduct is substitute for row i of a layer of products. One of its factors must be a constant.
func (p *exactPass) substituteProduct(l *layer, i int, lambda *big.Rat) {
	for which, node := range l.node.Args {
		own, other := &p.net.layers[p.net.last[node]], &p.net.layers[p.net.last[l.node.Args[1-which]]]
		z := p.of(own.start + i)
		h := z.interval
		if own.function != nil {
			h = own.function.span(z)
		}
		if h.lo == h.hi && h.lo-h.lo == 0 {
			p.pull(other.start+i, lambda, rat(h.lo))
			return
		}
	}
	p.failed = true
}

// substitute replaces λ·z, for neuron j of layer k, by its definition.
func (p *exactPass) substitute(k, j int, lambda *big.Rat) {
	l := &p.net.layers[k]
	i := j - l.start
	if lambda.Sign() == 0 {
		return
	}
	if l.node.Kind == graph.Product && l.factors == nil {
		p.substituteProduct(l, i, lambda)
		return
	}
	if l.radius != 0 || l.biasRadius != nil && l.biasRadius[i] != 0 {
		p.failed = true
		return
	}
	if l.bias != nil {
		addProduct(&p.sum, lambda, rat(l.bias[i]))
	}
	for _, t := range l.terms {
		from := p.net.layers[t.From].start
		cols, weights := t.row(i)
		for c, col := range cols {
			p.pull(from+int(col), lambda, rat(weights[c]))
		}
	}
}
