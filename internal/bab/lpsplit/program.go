// Package lpsplit is branch and bound on the ReLUs, with a linear program for each node: plainly, as [Simplex],
// or learning from conflicts, as [Learner]. Its [Program] also settles the leaves of the other branchers.
//
// Learning suits problems whose bound stays at zero until many ReLUs are fixed. A nogood is a set of phases that no
// counterexample has. The learner propagates its nogoods, solves the triangle relaxation from the last basis, and
// tries the optimum on the network. If the program is refuted, it keeps only the phases that the proof needs, learns
// a nogood at the first unique implication point, and jumps back. Otherwise it fixes a ReLU, chosen by the price of
// its chord and its part in recent conflicts. While the bound is flat it goes by the nogoods that are nearest to
// being met, and restarts often. Threads share their nogoods: see [Team].
package lpsplit

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Program is the linear program of a folded region. Its variables are the inputs, what each free
// neuron passes on, and a level t that the outputs of one case must not exceed; it minimises t.
// A ReLU lies in its triangle: h ≥ 0, h ≥ z, and h below the chord. Fixing a phase or choosing a
// case changes only bounds, so the dual simplex carries on from its last basis.
type Program struct {
	lp.Solver
	lean     bool // leave out the chords that cannot hold the optimum up
	region   *layered.Region
	cases    [][]int
	floor    []int         // each slot's row for h ≥ z; the chord's is the next
	triangle []bool        // whether each slot is a ReLU
	argument map[int32]int // the row for z of any other slot, added when it is first split
	chorded  []bool        // whether it has one
	relus    []int         // the slots of the unstable ReLUs
	level    map[int]int   // each output's row for output ≤ t, added when first needed
	fixed    *branch.Path
	current  int     // case
	reach    float64 // the largest magnitude of an output
	work     float64 // of all solves so far; see [branch.Meter]
	planes   int     // that stand for a ball
	row      []float64
	fact     record.Fact // behind the last refutation by Settle, decideExactly or note, if there is a log
}

var infinity = math.Inf(1)

const (
	leastLevel = 0x1p-900 // the least range of t, which must not be empty
	onGraph    = 1e-7     // the strain below which the optimum counts as lying on a ReLU's graph
	leastPrice = 1e-9     // of a chord that is not tight, so that the strain still ranks it
)

// Build makes t the program of a region.
func (t *Program) Build(r *layered.Folded, cases [][]int) {
	t.Reset()
	t.region, t.cases = r.Region, cases
	t.floor = t.floor[:0]
	t.level = map[int]int{}
	t.fixed = nil
	t.current = -1
	t.planes = 0
	t.chorded, t.relus = t.chorded[:0], t.relus[:0]
	t.triangle, t.argument = t.triangle[:0], map[int32]int{}
	out, size := r.Output(), leastLevel
	for k := range r.Layers[:len(r.Layers)-1] {
		l := &r.Layers[k]
		for j := l.Start; j < l.End(); j++ {
			t.AddVariable(r.Range(l, j))
		}
	}
	for j := out.Start; j < out.End(); j++ {
		size = max(size, -r.Lo[j], r.Hi[j])
	}
	t.reach = size
	t.AddVariable(-size, size)
	t.row = append(t.row[:0], make([]float64, out.Start+1)...)
	t.row[out.Start] = 1
	t.SetObjective(t.row)
	for k := range r.Layers {
		l := &r.Layers[k]
		for j := l.Start; j < l.Start+l.Free; j++ {
			t.enclose(l, j)
		}
	}
	for inputs, full := range r.InputSet().Groups {
		t.addGroup(inputs, full)
	}
}

// addGroup adds the row of a one-hot group.
func (t *Program) addGroup(inputs []int, full bool) {
	clear(t.row)
	for _, i := range inputs {
		t.row[i] = 1
	}
	least := -infinity
	if full {
		least = 1
	}
	t.AddRow(t.row[:t.region.Inputs()], least, 1)
}

// enclose adds the rows that hold free neuron j between its lines.
func (t *Program) enclose(l *layered.Layer, j int) {
	r := t.region
	lines := l.Func.Relax(r.Lo[j], r.Hi[j])
	lower, upper := identity, lines.Upper.At(0)
	triangle := l.IsReLU()
	t.triangle = append(t.triangle, triangle)
	if !triangle {
		lower = lines.Lower.At(0)
	} else if r.State(l, j) == layered.Unstable {
		t.relus = append(t.relus, len(t.floor))
	}
	t.floor = append(t.floor, t.AddRow(t.difference(l, j, j, lower.Slope), t.edge(j, lower, -1), infinity))
	chorded := !t.lean || !triangle || t.profits(j)
	t.chorded = append(t.chorded, chorded)
	if chorded {
		t.AddRow(t.difference(l, j, j, upper.Slope), -infinity, t.edge(j, upper, 1))
	}
}

// profits reports whether raising what neuron j passes on might lower an output.
func (t *Program) profits(j int) bool {
	for k := range t.region.Layers {
		l := &t.region.Layers[k]
		for i := 0; i < l.Size && j < l.Start; i++ {
			if w := l.FoldedRow(i)[j]; w < 0 || w > 0 && l.Free > 0 {
				return true
			}
		}
	}
	return false
}

// difference returns the row of a variable minus slope times the linear part of neuron j.
func (t *Program) difference(l *layered.Layer, j, variable int, slope float64) []float64 {
	clear(t.row)
	for c, w := range l.FoldedRow(j - l.Start) {
		t.row[c] = -slope * w
	}
	t.row[variable] = 1
	return t.row[:variable+1]
}

// edge returns the side of such a row that puts the variable on a line of z, rounded up for sign 1
// and down for −1. The neuron's slack covers the rounding of the row.
func (t *Program) edge(j int, line relax.Line, sign float64) float64 {
	r := t.region
	side := line.Slope*r.Bias[j] + line.Intercept
	if math.IsInf(side, 0) { // an overflow to the wrong side would make the program infeasible
		return sign * infinity
	}
	slack := math.Abs(line.Slope) * r.Slack[j] * (1 + roundoff.Ops4)
	return side + sign*(slack+math.Abs(line.Intercept)*roundoff.Ops4+r.Underflow)
}

// fix imposes the splits of a path in place of the last ones. It reports false if they leave some neuron no value.
func (t *Program) fix(path *branch.Path) (possible bool) {
	for s := range t.fixed.All {
		if t.triangle[s.Slot] {
			t.release(int(s.Slot), s.Above)
		} else {
			t.confine(s.Slot, nil)
		}
	}
	t.fixed, possible = path, true
	for s := range path.All {
		if t.triangle[s.Slot] {
			t.impose(int(s.Slot), s.Above)
		} else {
			possible = t.confine(s.Slot, path) && possible
		}
	}
	return possible
}

// confine holds a neuron that has no triangle to what a path leaves of its range, and what it passes on to its
// function's range there. It reports false if nothing is left.
func (t *Program) confine(slot int32, path *branch.Path) bool {
	l, j := branch.Neuron(t.region.Net, slot)
	in := path.Narrow(slot, branch.Interval(t.region, j))
	if in.Empty() {
		return false
	}
	if _, ok := t.argument[slot]; !ok {
		t.argument[slot] = t.AddRow(t.difference(l, j, j, 1)[:j], -infinity, infinity)
	}
	// z − Hi ≤ 0 ≤ z − Lo
	belowHi, aboveLo := relax.Line{Slope: 1, Intercept: -in.Hi}, relax.Line{Slope: 1, Intercept: -in.Lo}
	t.SetRowBounds(t.argument[slot], t.edge(j, belowHi, -1), t.edge(j, aboveLo, 1))
	lo, hi := relax.Within(l.Func, in).Range(in.Lo, in.Hi)
	t.SetBounds(j, lo, hi)
	return true
}

var identity = relax.Line{Slope: 1}

// impose fixes a phase: on is h ≤ z, and off is h ≤ 0.
func (t *Program) impose(slot int, on bool) {
	if j := t.region.Inputs() + slot; on {
		t.SetRowBounds(t.floor[slot], t.edge(j, identity, -1), t.edge(j, identity, 1))
	} else {
		t.SetBounds(j, 0, 0)
	}
}

func (t *Program) release(slot int, on bool) {
	if j := t.region.Inputs() + slot; on {
		t.SetRowBounds(t.floor[slot], t.edge(j, identity, -1), infinity)
	} else {
		t.SetBounds(j, max(t.region.Lo[j], 0), max(t.region.Hi[j], 0))
	}
}

// loss bounds what the last proof would lose without a phase. All that is then known is that h − z
// is at most −Lo, and h at most Hi.
func (t *Program) loss(slot int, on bool) float64 {
	r := t.region
	j := r.Inputs() + slot
	if on {
		highest := relax.Line{Slope: 1, Intercept: max(-r.Lo[j], 0)}
		return t.RowLoss(t.floor[slot], t.edge(j, identity, -1), t.edge(j, highest, 1))
	}
	return t.Loss(j, 0, max(r.Hi[j], 0))
}

// strain tells how far the optimum is from each phase of a ReLU, as fractions of the farthest that it
// could be.
func (t *Program) strain(slot int) (off, on float64) {
	r, j := t.region, t.region.Inputs()+slot
	return t.Value(j) / r.Hi[j], (r.Bias[j] - t.Activity(t.floor[slot])) / r.Lo[j]
}

// worth estimates what splitting a ReLU gains: the price of the chord that holds the optimum up, times
// the chord's height, times how far the optimum is from both phases. It is zero only if the optimum
// gains nothing from leaving the ReLU's graph.
func (t *Program) worth(slot int) float64 {
	r, j := t.region, t.region.Inputs()+slot
	off, on := t.strain(slot)
	if !t.chorded[slot] || !(min(off, on) > onGraph) {
		return 0
	}
	price := math.Abs(t.Dual(t.floor[slot] + 1))
	return (price*r.Hi[j]*r.Lo[j]/(r.Lo[j]-r.Hi[j]) + leastPrice) * math.Sqrt(off*on)
}

// choose makes t the level of case c.
func (t *Program) choose(c int) {
	if c == t.current {
		return
	}
	if t.current >= 0 {
		for _, output := range t.cases[t.current] {
			t.SetRowBounds(t.level[output], -infinity, infinity)
		}
	}
	out := t.region.Output()
	for _, output := range t.cases[c] {
		j := out.Start + output
		if _, ok := t.level[output]; !ok {
			t.level[output] = t.AddRow(t.difference(out, j, out.Start, 1), -infinity, infinity)
		}
		t.SetRowBounds(t.level[output], t.edge(j, identity, -1), infinity)
	}
	t.current = c
}

// solve minimises the level of case c, and reports whether that refutes it.
func (t *Program) solve(ctx context.Context, c int) (result lp.Result, refuted bool) {
	t.choose(c)
	for planes := 0; ; planes++ {
		result = t.Decide(ctx, -infinity, 0)
		t.work += branch.ProgramWork(t.Rows(), t.Variables(), result.Pivots)
		refuted = result.Status == lp.Infeasible || crown.Proves(result.Bound)
		if refuted || result.Status != lp.Optimal || planes == planesPerSolve || !t.cutOffOptimum() {
			return result, refuted
		}
	}
}

// Settle decides case c at a leaf, where the program is as tight as it can get: it refutes the case,
// or offers the optimum as a counterexample, or asks for exact arithmetic. It reports a refutation.
func (t *Program) Settle(ctx context.Context, referee branch.Referee, c int, phases *branch.Path) bool {
	possible := t.fix(phases)
	if !possible {
		t.noteImpossible(c, phases)
		return true
	}
	result, refuted := t.solve(ctx, c)
	if refuted {
		t.note(phases)
	}
	return refuted || t.decideExactly(ctx, referee, c, phases, result.Value)
}

// exhaust is Settle for all phases of the ReLUs in some slots. It logs each leaf that it closes.
func (t *Program) exhaust(ctx context.Context, referee branch.Referee, c int, phases *branch.Path, slots []int) bool {
	t.fix(phases)
	switch result, refuted := t.solve(ctx, c); {
	case refuted:
		t.note(phases)
	case len(slots) > 0:
		off := t.exhaust(ctx, referee, c, phases.Then(branch.Phase(int32(slots[0])), false), slots[1:])
		return t.exhaust(ctx, referee, c, phases.Then(branch.Phase(int32(slots[0])), true), slots[1:]) && off
	case !t.decideExactly(ctx, referee, c, phases, result.Value):
		return false
	}
	branch.NoteClosed(t.region, c, phases, t.fact)
	return true
}

// decideExactly offers the optimum, and then asks for exact arithmetic. It reports a refutation.
func (t *Program) decideExactly(
	ctx context.Context, referee branch.Referee, c int, phases *branch.Path, level float64,
) (refuted bool) {
	referee.Offer(t.region, attack.Point{X: t.Point(nil)[:t.region.Inputs()], Case: c, Margin: level})
	t.fact, refuted = referee.Refute(ctx, t.region, c, phases.Ranges(t.region.Net))
	return refuted
}

// The forms that lead to a program, and its tableau, may take 512 MiB each.
const (
	maxEntries = 1 << 26
	maxRows    = 1 << 12 // and a quarter of the inputs, which have columns only
)

// ProgramLimit returns how many variables the linear program of n may have.
func ProgramLimit(n *layered.Net) int { return max(min(maxEntries/n.Size(), maxRows+n.Inputs()/4), 1) }

// Exhaust decides case c in the whole region, trying every phase of its ReLUs if there are at most the given
// number. It reports a refutation.
func (t *Program) Exhaust(ctx context.Context, referee branch.Referee, c, relus int) bool {
	if len(t.relus) > relus {
		return t.exhaust(ctx, referee, c, nil, nil)
	}
	return t.exhaust(ctx, referee, c, nil, t.relus)
}

// Fact returns what the last refutation logged.
func (t *Program) Fact() record.Fact { return t.fact }

// Built reports whether Build has been called.
func (t *Program) Built() bool { return t.region != nil }

// Work implements [branch.Meter].
func (t *Program) Work() float64 { return t.work }
