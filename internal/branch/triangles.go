package branch

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bound"
	"github.com/lodestar-verifier/lodestar/internal/graph"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/lp"
	"github.com/lodestar-verifier/lodestar/internal/relax"
)

// triangles is the linear program of a folded region. Its variables are the inputs, what each free
// neuron passes on, and a level t that the outputs of one case must not exceed; it minimises t.
// A ReLU lies in its triangle: h ≥ 0, h ≥ z, and h below the chord. Fixing a phase or choosing a
// case changes only bounds, so the dual simplex carries on from its last basis.
type triangles struct {
	lp.Solver
	region  *layered.Region
	cases   [][]int
	origins []graph.Neuron
	floor   []int       // each slot's row for h ≥ z; the chord's is the next
	level   map[int]int // each output's row for output ≤ t, added when first needed
	fixed   *split
	current int // case
	row     []float64
}

var infinity = math.Inf(1)

func (t *triangles) build(r *layered.Region, cases [][]int) {
	t.Reset()
	t.region, t.cases, t.origins = r, cases, slotOrigins(r.Net)
	t.floor, t.level, t.fixed, t.current = t.floor[:0], map[int]int{}, nil, -1
	out, size := r.Output(), 0x1p-900
	for k := range r.Layers[:len(r.Layers)-1] {
		l := &r.Layers[k]
		for j := l.Start; j < l.End(); j++ {
			t.AddVariable(r.Range(l, j))
		}
	}
	for j := out.Start; j < out.End(); j++ {
		size = max(size, -r.Lo[j], r.Hi[j])
	}
	t.AddVariable(-size, size)
	t.row = append(t.row[:0], make([]float64, out.Start+1)...)
	t.row[out.Start] = 1
	t.SetObjective(t.row)
	for k := range r.Layers {
		l := &r.Layers[k]
		for j := l.Start; j < l.Start+l.Free; j++ {
			lines := l.Func.Relax(r.Lo[j], r.Hi[j])
			lower := relax.Line{Slope: 1}
			if !l.IsReLU() {
				lower = lines.Lower.At(0)
			}
			t.floor = append(t.floor, t.AddRow(t.difference(l, j, j, lower.Slope), t.edge(j, lower, -1), infinity))
			upper := lines.Upper.At(0)
			t.AddRow(t.difference(l, j, j, upper.Slope), -infinity, t.edge(j, upper, 1))
		}
	}
}

// difference returns the row of a variable minus slope times the linear part of neuron j.
func (t *triangles) difference(l *layered.Layer, j, variable int, slope float64) []float64 {
	clear(t.row)
	for c, w := range l.Terms[0].Weights[(j-l.Start)*l.Start:][:l.Start] {
		t.row[c] = -slope * w
	}
	t.row[variable] = 1
	return t.row[:variable+1]
}

// edge returns the side of such a row that puts the variable on a line of z, rounded up for sign 1
// and down for −1. The neuron's slack covers the rounding of the row.
func (t *triangles) edge(j int, line relax.Line, sign float64) float64 {
	r := t.region
	side := line.Slope*r.Bias[j] + line.Intercept
	return side + sign*(math.Abs(line.Slope)*r.Slack[j]*(1+0x1p-50)+math.Abs(line.Intercept)*0x1p-50+r.Underflow)
}

// fix imposes the given phases in place of the last ones.
func (t *triangles) fix(phases *split) {
	r, identity := t.region, relax.Line{Slope: 1}
	for s := range t.fixed.all {
		j := r.Inputs() + int(s.slot)
		t.SetBounds(j, max(r.Lo[j], 0), max(r.Hi[j], 0))
		t.SetRowBounds(t.floor[s.slot], t.edge(j, identity, -1), infinity)
	}
	for s := range phases.all {
		if j := r.Inputs() + int(s.slot); s.on {
			t.SetRowBounds(t.floor[s.slot], t.edge(j, identity, -1), t.edge(j, identity, 1))
		} else {
			t.SetBounds(j, 0, 0)
		}
	}
	t.fixed = phases
}

// choose makes t the level of case c.
func (t *triangles) choose(c int) {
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
		t.SetRowBounds(t.level[output], t.edge(j, relax.Line{Slope: 1}, -1), infinity)
	}
	t.current = c
}

// solve minimises the level of case c, and reports whether that refutes it.
func (t *triangles) solve(ctx context.Context, c int) (result lp.Result, refuted bool) {
	t.choose(c)
	result = t.Decide(ctx, -infinity, 0)
	return result, result.Status == lp.Infeasible || bound.Proves(result.Bound)
}

// settle decides case c at a leaf, where the program is as tight as it can get: it refutes the case,
// or offers the optimum as a counterexample, or asks for exact arithmetic. It reports a refutation.
func (t *triangles) settle(ctx context.Context, referee Referee, c int, phases *split) bool {
	t.fix(phases)
	result, refuted := t.solve(ctx, c)
	if refuted {
		return true
	}
	referee.Offer(t.region, attack.Point{X: t.Point(nil)[:t.region.Inputs()], Case: c, Margin: result.Value})
	return referee.Refute(ctx, t.region, c, phases.phases(t.origins))
}
