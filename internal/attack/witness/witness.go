// Package witness replays candidate counterexamples on the networks as loaded. It does not trust the search:
// nothing else makes a [Witness].
package witness

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Witness is a counterexample that has been replayed.
type Witness struct {
	Inputs, Outputs []float64      // of all networks, flattened and joined
	Values          property.Point // of every declared tensor, hidden ones too
}

// A Status is how a candidate fared.
type Status uint8

// The statuses, from worst to best.
const (
	Fails   Status = iota
	Pending        // it meets a case's margins, but not its pending clauses: see [problem.Problem.Refine]
	Holds
)

// A Replayed is the outcome of [Replay]. Unless the candidate fails, it tells which case was met
// and at what point.
type Replayed struct {
	Status  Status
	Case    int
	X       []float64 // the candidate after rounding and repair
	Witness *Witness  // if it holds
	// Overflow has the networks' inputs if it fails by an output that is not finite, at a point of the region.
	Overflow []float64
	// Disputed tells that it fails because it meets the query only if float16 layers are computed in that type, or
	// only if they are computed in float32.
	Disputed bool
}

// maxRepairs limits the cases that one candidate is repaired for, since each costs an evaluation.
const maxRepairs = 4

// Replay rounds the candidate x, an input of p.Graph, to its lattice, into its ball and inward to the model's element
// type, runs the networks as loaded, and checks the property as written: exactly, or in float32 if it is read so. A
// candidate that misses a linear constraint on the inputs is also tried after a repair. Replay is safe for concurrent
// use.
func Replay(p *problem.Problem, x []float64) Replayed {
	p, x = p.Near(x)
	rounded := make([]float64, len(x))
	for i, v := range x {
		rounded[i] = nearestInside(p, i, v)
	}
	if !roundoff.Finite(rounded...) {
		return Replayed{}
	}
	rounded = p.IntoBall(rounded)
	if rounded == nil {
		return Replayed{}
	}
	best := run(p, rounded)
	if best.Status == Holds {
		return best
	}
	for _, rows := range missedInputRows(p, rounded) {
		if repaired := repair(p, rows, rounded); repaired != nil {
			if r := run(p, repaired); r.Status > best.Status || r.Disputed && best.Status == Fails {
				best = r
			}
		}
		if best.Status == Holds {
			break
		}
	}
	return best
}

func nearestInside(p *problem.Problem, i int, v float64) float64 {
	return min(max(p.Round(i, v), p.InnerLo[i]), p.InnerHi[i])
}

// run checks a point of the inner box.
func run(p *problem.Problem, x []float64) Replayed {
	written, flat := p.Run(x)
	r := judge(p, x, written, flat)
	written, flat, differs := p.RunWidened(x)
	if differs && (judge(p, x, written, flat).Status == Holds) != (r.Status == Holds) {
		return Replayed{Overflow: r.Overflow, Disputed: true}
	}
	return r
}

// judge checks the values of a run on x.
func judge(p *problem.Problem, x []float64, written, flat property.Point) (r Replayed) {
	if !roundoff.Finite(flat[1]...) {
		if inRegion(p, written) {
			r.Overflow = newWitness(p.Query, written).Inputs
		}
		return r
	}
	met := make([]bool, len(p.Rows))
	for row, f := range p.Rows {
		met[row] = p.Flat.Holds(f, flat)
	}
	for c, rows := range p.Cases {
		if slices.ContainsFunc(rows, func(row int) bool { return !met[row] }) {
			continue
		}
		if slices.ContainsFunc(p.Pending[c], func(f property.Formula) bool { return !holds(p, p.Flat, f, flat) }) {
			if r.Status == Fails {
				r = Replayed{Status: Pending, Case: c, X: x}
			}
			continue
		}
		if len(p.Query.Fractional(written)) > 0 || !holds(p, p.Query, p.Query.Root(), written) {
			break
		}
		return Replayed{Status: Holds, Case: c, X: x, Witness: newWitness(p.Query, written)}
	}
	return r
}

// inRegion reports whether a point of the box meets the query for some values of the outputs.
func inRegion(p *problem.Problem, written property.Point) bool {
	region, _ := p.Query.Region()
	return holds(p, region, region.Root(), written)
}

// holds evaluates a formula of q, which is p.Flat or as written, with one allowance. Where the region's
// interval for an input has no value of the model's type, the nearest stands in for the interval, and
// meets the closed bounds that the whole interval meets.
func holds(p *problem.Problem, q *property.Query, f property.Formula, at property.Point) bool {
	return q.Eval(f, func(f property.Formula) bool {
		met := q.Holds(f, at)
		if f.Kind() != property.Bounding || !q.OnInputs(f) {
			return met
		}
		b := q.Bound(f)
		v, x := b.Var, at.At(b.Var)
		if q != p.Flat {
			v = p.FlatVar(v)
		}
		own, opposite := p.Bounds(int(v.Index))
		if own == nil || opposite == nil || own.Admits(x) && opposite.Admits(x) {
			return met
		}
		if b.Upper {
			own = opposite
		}
		return own.Implies(b) && (met || !b.Strict)
	})
}

func newWitness(q *property.Query, values property.Point) *Witness {
	w := &Witness{Values: values}
	for i, t := range q.Tensors {
		switch t.Role {
		case property.Input:
			w.Inputs = append(w.Inputs, values[i]...)
		case property.Output:
			w.Outputs = append(w.Outputs, values[i]...)
		}
	}
	return w
}
