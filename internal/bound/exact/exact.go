// Package exact settles in rational arithmetic what rounding leaves open: whether a case has a point, and whether
// a query's constraints on the inputs clash.
package exact

import (
	"cmp"
	"context"
	"maps"
	"math/big"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/property"
)

// An Answer is the outcome of [Decide].
type Answer uint8

// The answers.
const (
	GaveUp    Answer = iota // on the budget, the context, rounded constants or smooth functions
	Empty                   // proved, in exact arithmetic
	Inhabited               // some real point meets the case's margins; it may have no witness near it
)

const (
	// workBudget is counted in multiply-adds of short numbers, and is some tens of milliseconds.
	workBudget = 400_000
	// shallowViews is how many of the last nonlinear nodes are tried alone, before the whole graph.
	shallowViews = 3
)

// Splits confines the arguments of some neurons. That of a ReLU is on one side of zero.
type Splits = map[graph.Neuron]relax.Interval

// Decide tells whether any real input within [lo, hi] meets a case of p, with the property's exact
// numbers and strictness, its input bounds included. It is the last resort for a margin that is within
// rounding error of zero. Splits restrict the ReLUs and the steps, and may be nil.
// Pending clauses are left out. If the answer is Inhabited, x is the nearest float64
// to such an input: a candidate witness. If it is Empty, the proof goes to the log, unless that is nil.
//
// It first looks only at the end of the graph, knowing of earlier neurons just their functions'
// ranges, and then at all of it. Each time it enumerates the unstable ReLUs and the plateaus of the steps
// with a rational simplex.
func Decide(
	ctx context.Context, p *problem.Problem, caseIndex int, lo, hi []float64, splits Splits,
	log *record.Log,
) (answer Answer, x []float64, proved record.Fact) {
	box := make([]interval, len(lo))
	for i := range box {
		box[i] = exactInterval(p, i, lo[i], hi[i])
		if box[i].isEmpty() {
			if log != nil {
				proved = noteEmpty(log, caseIndex, len(p.Cases[caseIndex]))
			}
			return Empty, nil, proved
		}
	}
	for _, horizon := range horizons(p.Base) {
		if ctx.Err() != nil {
			break
		}
		b := &budget{ctx: ctx, left: workBudget}
		if horizon > 0 {
			b.left /= 2 * shallowViews
		}
		v := newView(p.Base, horizon, box, splits, b)
		s := v.system(p, caseIndex)
		if s == nil {
			continue
		}
		s.explains = log != nil
		switch answer := s.enumerate(v.hinges); {
		case answer == Empty:
			if log != nil {
				proved = v.note(log, caseIndex, s.why)
			}
			return Empty, nil, proved
		case answer == Inhabited && !v.relaxed:
			return Inhabited, v.point(s, lo, hi), 0
		}
	}
	return GaveUp, nil, 0
}

// horizons lists the last few nonlinear nodes, from the end, and then node 0.
func horizons(g *graph.Graph) (nodes []int) {
	for i, n := range slices.Backward(g.Nodes) {
		if n.Kind == graph.Input || n.Kind != graph.Linear && len(nodes) < shallowViews {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// A budget limits work by counting it, so that runs repeat.
type budget struct {
	ctx  context.Context
	left int
}

// spend reports whether the work could be afforded.
func (b *budget) spend(work int) bool {
	b.left -= work
	if b.left>>12 != (b.left+work)>>12 && b.ctx.Err() != nil {
		b.left = -1
	}
	return b.left >= 0
}

// An interval has a lower and an upper end, each nil if it is unbounded.
type interval struct{ lower, upper *property.Bound }

func closed(lo, hi float64) interval {
	return interval{end(lo, false, false), end(hi, true, false)}
}

func end(x float64, upper, strict bool) *property.Bound {
	if !roundoff.Finite(x) {
		return nil
	}
	return &property.Bound{Value: property.Float(x), Upper: upper, Strict: strict}
}

// exactInterval intersects [lo, hi] with the property's bounds on input i.
func exactInterval(p *problem.Problem, i int, lo, hi float64) interval {
	tighter := func(a, b *property.Bound) *property.Bound {
		if a == nil || b != nil && b.Implies(a) {
			return b
		}
		return a
	}
	given := closed(lo, hi)
	lower, upper := p.Confines(i)
	return interval{tighter(given.lower, lower), tighter(given.upper, upper)}
}

func (v interval) isEmpty() bool {
	return v.lower != nil && v.upper != nil && v.lower.Excludes(v.upper)
}

// system returns the linear constraints of a case in the view, or nil if that is too much work.
func (v *view) system(p *problem.Problem, caseIndex int) *simplex {
	atoms := make([]property.Atom, len(p.Cases[caseIndex]))
	for i, row := range p.Cases[caseIndex] {
		atoms[i] = p.Flat.Atom(p.Rows[row])
		for _, t := range atoms[i].Terms {
			v.formOf(t.Var)
		}
	}
	for _, n := range slices.SortedFunc(maps.Keys(v.splits), func(a, b graph.Neuron) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Index, b.Index))
	}) {
		v.form(n)
	}
	if !v.spend((len(v.constraints) + len(atoms)) * len(v.variables)) {
		return nil
	}
	s := newSimplex(v.variables, v.budget)
	s.steps = v.steps
	for _, c := range v.constraints {
		row := make([]big.Rat, len(v.variables))
		if !v.addRational(row, big.NewRat(1, 1), c) {
			return nil
		}
		s.addRow(row, interval{lower: &property.Bound{}})
	}
	for _, a := range atoms {
		row := make([]big.Rat, len(v.variables))
		for _, t := range a.Terms {
			if !v.addRational(row, t.Coefficient.Rat(), v.formOf(t.Var)) {
				return nil
			}
		}
		s.addRow(row, interval{upper: &property.Bound{Value: a.Limit, Upper: true, Strict: a.Strict}})
	}
	return s
}

// addRational adds factor·f to a row, and reports whether the budget allowed it.
func (v *view) addRational(row []big.Rat, factor *big.Rat, f form) bool {
	for variable, c := range f {
		r, _ := c.Rat(nil)
		v.addProduct(&row[variable], factor, r)
	}
	return v.spend(0)
}

// enumerate searches the phases of the hinges for a solution of s at which each is a true ReLU.
func (s *simplex) enumerate(hinges []hinge) Answer {
	if answer := s.solve(); answer != Inhabited {
		return answer
	}
	for _, h := range hinges {
		sides := [2]int{h.output, s.slack(h.constraint)} // relu(z) and relu(z) - z: one must be zero
		if s.value[sides[0]].isZero() || s.value[sides[1]].isZero() {
			continue
		}
		why := &refutation{hinge: h.neuron}
		for i, side := range sides {
			old := s.upper[side]
			s.upper[side] = new(near)
			if answer := s.enumerate(hinges); answer != Empty {
				return answer
			}
			s.upper[side], why.sides[i] = old, s.why
		}
		s.why = why
		return Empty
	}
	return s.enumerateSteps(hinges)
}

// point returns the inputs of a solution. Those that play no part are at their centres.
func (v *view) point(s *simplex, lo, hi []float64) []float64 {
	values := s.solution()
	x := make([]float64, len(lo))
	for i := range x {
		x[i] = lo[i]/2 + hi[i]/2
		if variable, ok := v.inputs[i]; ok {
			x[i], _ = values[variable].Float64()
		}
	}
	return x
}
