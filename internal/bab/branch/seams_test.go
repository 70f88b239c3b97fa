package branch_test

import (
	"context"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/inputsplit"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
)

// step is 1 above zero and 0 elsewhere. It is all that a function with a jump needs to be searched.
type step struct{ above bool } // within an interval that leaves zero out

func (step) Name() string { return "step" }

func (f step) Eval(z float64) (value, slope float64) {
	if z > 0 || f.above {
		return 1, 0
	}
	return 0, 0
}

func (f step) Range(l, u float64) (lo, hi float64) {
	lo, _ = f.Eval(l)
	hi, _ = f.Eval(u)
	return lo, hi
}

func (f step) Relax(l, u float64) relax.Relaxation {
	lo, hi := f.Range(l, u)
	return relax.Relaxation{Lower: relax.Pencil{Intercept: lo}, Upper: relax.Pencil{Intercept: hi}}
}

func (f step) Breakpoint(in relax.Interval) (relax.Break, bool) {
	lo, hi := f.Within(in).Range(in.Lo, in.Hi)
	return relax.Break{Strict: relax.StrictAbove}, lo < hi
}

func (f step) Within(in relax.Interval) relax.Func { return step{f.above || in.Lo == 0 && in.OpenLo} }

// A unit is weight·f(slope·x + bias), for each input x.
type unit struct{ weight, slope, bias float64 }

// sumOf returns the region, on a cube, whose outputs are an offset plus the sum of some units.
func sumOf(t *testing.T, f relax.Func, shape inputset.Shape, half, offset float64, units ...unit) *layered.Region {
	g := &graph.Graph{Nodes: []graph.Node{{Kind: graph.Input, Size: 1}}}
	sum := graph.Node{Kind: graph.Linear, Size: 1, Bias: []float64{offset}}
	for _, u := range units {
		at := len(g.Nodes)
		z := graph.Node{Kind: graph.Linear, Size: 1, Bias: []float64{u.bias}}
		z.Terms = []graph.Term{{Scale: []float64{u.slope}}}
		g.Nodes = append(g.Nodes, z, graph.Node{Kind: graph.Function, Size: 1, Func: f, Args: [2]int{at}})
		sum.Terms = append(sum.Terms, graph.Term{From: at + 1, Scale: []float64{u.weight}})
	}
	g.Nodes = append(g.Nodes, sum)
	r := layered.Compile(g).Over([]float64{-half}, []float64{half}).Region
	r.Shape = shape
	new(crown.Tightener).Tighten(t.Context(), r, crown.Schedule{})
	return new(reduce.Pruner).Prune(r).Region
}

// idleReferee neither believes a point nor refutes a case, so only bounds can close a tree.
type idleReferee struct{}

func (idleReferee) Offer(*layered.Region, attack.Point) {}

func (idleReferee) Refute(context.Context, *layered.Region, int, map[graph.Neuron]bool) (record.Fact, bool) {
	return 0, false
}

func byInputs(g *branch.Goal) bab.Brancher { return inputsplit.New(g) }

func byNeurons(g *branch.Goal) bab.Brancher {
	return dual.New(g, dual.Scored{Trials: 4}, dual.NewLeaves(g), nil)
}

// proves reports whether a search shows the output of r to be positive.
func proves(t *testing.T, r *layered.Region, build func(*branch.Goal) bab.Brancher) bool {
	g := &branch.Goal{Region: r, Cases: [][]int{{0}}, Open: []int{0}, Referee: idleReferee{}}
	return bab.New(bab.Diving(), []bab.Brancher{build(g)}, 1<<26).Run(t.Context(), 2000) == bab.Closed
}

// step(x + gap) − step(x) is never negative if gap is positive, and is −1 on a sliver if it is not.
func TestAJumpIsSplitStrictly(t *testing.T) {
	for _, gap := range []float64{0.3, 1e-6, -1e-6, -0.3} {
		r := sumOf(t, step{}, nil, 1, 0.5, unit{1, 1, gap}, unit{-1, 1, 0})
		if got := proves(t, r, byNeurons); got != (gap > 0) {
			t.Errorf("with a gap of %v, proved is %v", gap, got)
		}
	}
}

// A notch of depth 1 and half-width 0.25 is harmless to integers unless it holds one.
func TestInputSplitsFollowTheLattice(t *testing.T) {
	for _, c := range []struct {
		shape  inputset.Shape
		centre float64
		safe   bool
	}{{nil, 2.5, false}, {sample.Integers{}, 2.5, true}, {sample.Integers{}, 3, false}, {sample.Integers{}, -8, false}} {
		at := -c.centre
		r := sumOf(t, relax.ReLU{}, c.shape, 8, 0.5, unit{-4, 1, at + 0.25}, unit{8, 1, at}, unit{-4, 1, at - 0.25})
		if got := proves(t, r, byInputs); got != c.safe {
			t.Errorf("%T with a notch at %v: proved is %v", c.shape, c.centre, got)
		}
	}
}

// 1 − |x| is positive in a ball of radius below 1, however large the box.
func TestBranchersAskTheShape(t *testing.T) {
	for name, build := range map[string]func(*branch.Goal) bab.Brancher{"inputs": byInputs, "neurons": byNeurons} {
		for _, radius := range []float64{0.99, 1.01} {
			r := sumOf(t, relax.ReLU{}, sample.Ball{Radius: radius}, 5, 1, unit{-1, 1, 0}, unit{-1, -1, 0})
			if got := proves(t, r, build); got != (radius < 1) {
				t.Errorf("splitting %s in a ball of radius %v: proved is %v", name, radius, got)
			}
		}
	}
}
