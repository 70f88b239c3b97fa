package campaign

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/inputsplit"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
)

// heaviside is 1 above zero and 0 elsewhere. It is all that a function with a jump needs to be searched.
type heaviside struct{ above bool } // within an interval that leaves zero out

func (heaviside) Name() string { return "heaviside" }

func (f heaviside) Eval(z float64) (value, slope float64) {
	if z > 0 || f.above {
		return 1, 0
	}
	return 0, 0
}

func (f heaviside) Range(l, u float64) (lo, hi float64) {
	lo, _ = f.Eval(l)
	hi, _ = f.Eval(u)
	return lo, hi
}

func (f heaviside) Relax(l, u float64) relax.Relaxation {
	lo, hi := f.Range(l, u)
	return relax.Relaxation{Lower: relax.Pencil{Intercept: lo}, Upper: relax.Pencil{Intercept: hi}}
}

func (f heaviside) Breakpoint(in relax.Interval) (relax.Break, bool) {
	lo, hi := f.Within(in).Range(in.Lo, in.Hi)
	return relax.Break{Strict: relax.StrictAbove}, lo < hi
}

func (f heaviside) Within(in relax.Interval) relax.Func {
	return heaviside{f.above || in.Lo == 0 && in.OpenLo}
}

// A summand is weight·f(slope·x + bias), for the one input x.
type summand struct{ weight, slope, bias float64 }

// sumOf returns the region, on [−half, half], whose output is an offset plus the sum of some summands.
func sumOf(t *testing.T, f relax.Func, shape inputset.Shape, half, offset float64, parts ...summand) *layered.Region {
	g := &graph.Graph{Nodes: []graph.Node{{Kind: graph.Input, Size: 1}}}
	sum := graph.Node{Kind: graph.Linear, Size: 1, Bias: []float64{offset}}
	for _, u := range parts {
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

func byInputs(g *branch.Goal) bab.Brancher { return inputsplit.New(g) }

func byNeurons(g *branch.Goal) bab.Brancher {
	return dual.New(g, dual.Scored{Trials: 4}, dual.NewLeaves(g), nil)
}

// closesTree reports whether a search shows the output of r to be positive.
func closesTree(t *testing.T, r *layered.Region, build func(*branch.Goal) bab.Brancher) bool {
	g := &branch.Goal{Region: r, Cases: [][]int{{0}}, Open: []int{0}, Referee: absent{}}
	return bab.New(bab.Diving(), []bab.Brancher{build(g)}, 1<<26).Run(t.Context(), 2000) == bab.Closed
}

// expect holds a search to the truth, in both directions.
func expect(t *testing.T, seed int, proved, safe bool) {
	t.Helper()
	if proved && !safe {
		t.Errorf("false proof: instance %d", seed)
	} else if safe && !proved {
		t.Errorf("instance %d is safe, but is not proved", seed)
	}
}

// H(x − a) − H(x − b) is never negative if a < b, and is −1 on a sliver if a > b.
func TestPlantedJumps(t *testing.T) {
	for seed := range seeds(t, 60) {
		random := rand.New(rand.NewPCG(uint64(seed), 18))
		a := random.Float64() - 0.5
		b := a + math.Copysign(math.Ldexp(0.4, -random.IntN(24)), random.NormFloat64())
		r := sumOf(t, heaviside{}, nil, 1, -2.5, summand{1, 1, -a}, summand{-1, 1, -b}, summand{3, 1, 2})
		if r.Free() != 2 {
			t.Errorf("instance %d has %d free neurons, though its third step is always 1", seed, r.Free())
		}
		expect(t, seed, closesTree(t, r, byNeurons), a < b)
	}
}

// A notch of depth 1 and half-width 1/4 is harmless to integers unless it holds one.
func TestPlantedLattices(t *testing.T) {
	for seed := range seeds(t, 66) {
		centre := float64(seed%33)/2 - 8
		r := sumOf(t, relax.ReLU{}, sample.Integers{}, 8, 0.5,
			summand{-4, 1, 0.25 - centre}, summand{8, 1, -centre}, summand{-4, 1, -0.25 - centre})
		expect(t, seed, closesTree(t, r, byInputs), centre != math.Round(centre))
	}
}

// 1 − |x − shift| is positive in a ball just if the radius and the shift are below 1 together, however large the box.
func TestPlantedBalls(t *testing.T) {
	for seed := range seeds(t, 60) {
		random := rand.New(rand.NewPCG(uint64(seed), 23))
		shift := random.Float64() - 0.5
		excess := math.Copysign(math.Ldexp(0.25, -random.IntN(8)), random.NormFloat64())
		ball := sample.Ball{Radius: 1 - math.Abs(shift) + excess}
		r := sumOf(t, relax.ReLU{}, ball, 5, 1, summand{-1, 1, -shift}, summand{-1, -1, shift})
		expect(t, seed, closesTree(t, r, byInputs), excess < 0)
		expect(t, seed, closesTree(t, r, byNeurons), excess < 0)
	}
}

func init() {
	mutate("lattice splits", TestPlantedLattices, 6, replace("return below, next", "return below, next + spacing"))
	mutate("lattice clipping", TestPlantedLattices, 0,
		replace("return -floorTo(-lo, spacing),", "return floorTo(lo, spacing) + spacing,"))
	mutate("clipping in a shape", TestPlantedBalls, 3, replace("b = a.Set.OverBox(a.Bounds)[lane]", ""))
	mutate("support function", TestPlantedBalls, 3, replace("T(before + least -", "T(before + 0.9*least -"))
	mutate("strict splits", TestPlantedJumps, 1, replace("in.Hi, in.OpenHi = b.At,", "in.Hi, in.OpenHi = b.At-0.01,"))
	mutate("confined neurons", TestPlantedJumps, 1, replace("Intercept: -in.Hi}", "Intercept: 0.01 - in.Hi}"))
}
