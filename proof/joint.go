package proof

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
)

// A plane is constant + Σ weights·ξ, where each ξ lies in [−1, 1] and places the h of a variable in its range.
type plane struct {
	constant float64
	weights  []float64
}

// joint carries out a Joint step. The h of a ReLU is 0 or z. So for some choice of phases, the form is the sum of its
// variables' terms and of weight·z for each ReLU that is on. A pass puts a plane under each of those, and the least
// that any such sum of planes can be is a bound on the form.
func (c *checker) joint(s *sheet, step *certificate.Step) error {
	last := len(s.net.layers) - 1
	outside := func(t certificate.Term) bool { return !within(t.Index, s.net.layers[last].start) }
	if step.Other > min(len(step.Terms), certificate.MaxJoint) || len(step.Terms) > s.net.size ||
		slices.ContainsFunc(step.Terms, outside) {
		return errMisfit
	}
	s.allowed.measure(s.net, s.bounds, last)
	variables, relus := step.Terms[:len(step.Terms)-step.Other], step.Terms[len(step.Terms)-step.Other:]
	ranges, always := make([]shape, len(variables)), plane{weights: make([]float64, len(variables))}
	for v, t := range variables {
		ranges[v] = shapeOf(s.passes(&s.net.layers[s.net.layerOf(t.Index)], t.Index))
		always.weights[v] = t.Value
	}
	magnitude := always.place(ranges)
	ifOn := make([]plane, len(relus))
	for i, t := range relus {
		if !s.net.layers[s.net.layerOf(t.Index)].relu {
			return errMisfit
		}
		ifOn[i] = c.passOn(s, 0).under(t, variables)
		magnitude += ifOn[i].place(ranges)
	}
	least := tally{sum: leastSum(always, ifOn), magnitude: 2 * magnitude, terms: len(step.Terms) + 4}
	c.learn(s.scope, step.ID, fact{
		subject: certificate.Subject{Side: certificate.Form, Index: unnamed},
		form:    slices.Clone(step.Terms),
		value:   least.floor(tiny),
	})
	return nil
}

// unnamed is the number of a form that no Define has filed.
const unnamed = -1

// under returns a constant and weights on the h of some variables, whose sum is at most the weight of t times the z of
// its neuron. It is a pass that stops at the variables, and keeps their coefficients.
func (p *pass) under(t certificate.Term, variables []certificate.Term) plane {
	top, weights := p.layerOf(t.Index), make([]float64, len(variables))
	p.rule = certificate.Lines
	p.seed(objective{top: top, rows: []int{t.Index - p.layers[top].start}, weights: []float64{t.Value}})
	for k := top - 1; k >= 0; k-- {
		p.substitute(&p.layers[k+1])
		for v, variable := range variables {
			if j := variable.Index; within(j-p.layers[k].start, p.layers[k].size) {
				weights[v], p.a[j] = p.a[j], 0
			}
		}
		p.relaxLayer(k)
	}
	return plane{p.floor(p.allowed.underflow), weights}
}

// place turns weights on the h of the variables into weights on ξ, and returns the magnitude of all terms.
func (f *plane) place(ranges []shape) (magnitude float64) {
	magnitude = math.Abs(f.constant)
	for v, w := range f.weights {
		f.constant += w * ranges[v].centre
		f.weights[v] = w * ranges[v].err
		magnitude += math.Abs(w) * ranges[v].size()
	}
	return magnitude
}

// leastSum returns the least of one plane plus any subset of some others, short of rounding. It pairs each subset of
// the first half with each of the second.
func leastSum(always plane, optional []plane) float64 {
	half, least := len(optional)/2, math.Inf(1)
	seconds := subsetSums(plane{weights: make([]float64, len(always.weights))}, optional[half:])
	for _, f := range subsetSums(always, optional[:half]) {
		for _, g := range seconds {
			least = min(least, f.constant+g.constant-normOfSum(f.weights, g.weights))
		}
	}
	return least
}

// subsetSums returns first plus each subset of some planes.
func subsetSums(first plane, planes []plane) []plane {
	sums := []plane{first}
	for _, f := range planes {
		for _, without := range sums {
			with := plane{without.constant + f.constant, slices.Clone(without.weights)}
			addMultiple(with.weights, 1, f.weights)
			sums = append(sums, with)
		}
	}
	return sums
}

// normOfSum returns Σ |x + y|.
func normOfSum(x, y []float64) (norm float64) {
	y = y[:len(x)]
	for i := range x {
		norm += math.Abs(x[i] + y[i])
	}
	return norm
}
