package crown

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
)

// specialisers are the ways from a fresh region to a bounded one.
var specialisers = map[string]func(t *testing.T, r *layered.Fresh) *layered.Region{
	"plain": func(t *testing.T, r *layered.Fresh) *layered.Region {
		return tightened(t, r.Region, &Tightener{Threads: 2, All: true}, Schedule{})
	},
	"zonotope": func(t *testing.T, r *layered.Fresh) *layered.Region {
		return tightened(t, r.Region, &Tightener{Parallel: true}, Schedule{})
	},
	"optimised": func(t *testing.T, r *layered.Fresh) *layered.Region {
		once := tightened(t, r.Region, &Tightener{}, Schedule{})
		return tightened(t, once, &Tightener{All: true}, Schedule{Steps: 10, Rate: 0.3, Decay: 0.9})
	},
	"affine": func(t *testing.T, r *layered.Fresh) *layered.Region {
		if (forward.Zonotope{Memory: 1 << 30}).Enclose(t.Context(), r.Region) != layered.Open {
			t.Fatal("a box was called empty")
		}
		return new(reduce.Pruner).Prune(r.Region).Region
	},
	"folded twice": func(t *testing.T, r *layered.Fresh) *layered.Region {
		folder := reduce.Folder{Tighten: new(Narrower).NarrowLast}
		once, outcome := folder.FoldFresh(t.Context(), r)
		if outcome != layered.Open {
			t.Fatal("a box was called empty")
		}
		return folder.Fold(t.Context(), once.Region).Region
	},
}

func tightened(t *testing.T, r *layered.Region, by *Tightener, s Schedule) *layered.Region {
	if !by.Tighten(t.Context(), r, s) {
		t.Fatal("a box was called empty")
	}
	return new(reduce.Pruner).Prune(r).Region
}

// checkPoint holds r to the faithful graph at x: the same outputs, and every value within its bounds.
func checkPoint(t *testing.T, g *graph.Graph, r *layered.Region, x []float64) {
	t.Helper()
	values := g.EvalNodes(x)
	within := func(j int, z float64) {
		if !(r.Lo[j] <= z && z <= r.Hi[j]) {
			t.Fatalf("neuron %d is %v, outside [%v, %v]", j, z, r.Lo[j], r.Hi[j])
		}
	}
	for _, j := range r.Slots {
		if node := g.Nodes[r.Origin[j].Node]; node.Kind == graph.Function {
			within(j, values[node.Args[0]][r.Origin[j].Index])
		}
	}
	var net layered.Lanes[float64]
	net.Load(r.Net)
	net.SetLanes(1)
	for i, input := range r.Origin[:r.Inputs()] {
		net.Values[i*net.Width] = x[input.Index]
	}
	net.Evaluate()
	for i, y := range values[len(values)-1] {
		within(r.Output().Start+i, y)
		if got, _ := net.Worst(0, []int{i}); math.Abs(got-y) > 1e-9*(1+math.Abs(y)) {
			t.Fatalf("output %d is %v, want %v", i, got, y)
		}
	}
}

func TestSampledValuesLieWithinBounds(t *testing.T) {
	defer kernel.Use(kernel.Variants()[0].Name)
	for _, variant := range kernel.Variants() {
		if err := kernel.Use(variant.Name); err != nil {
			t.Fatal(err)
		}
		for name, specialise := range specialisers {
			t.Run(variant.Name+"/"+name, func(t *testing.T) {
				for seed := range 40 {
					s := sample.New(seed)
					g := s.Graph(seed%2 == 0)
					lo, hi := s.Box(g.Inputs())
					r := specialise(t, layered.Compile(g).Over(lo, hi))
					for range 20 {
						checkPoint(t, g, r, s.Point(lo, hi))
					}
				}
			})
		}
	}
}

func TestOptimisedSlopesTighten(t *testing.T) {
	width := func(name string, seed int) (sum float64) {
		s := sample.New(seed)
		g := s.Graph(true)
		r := specialisers[name](t, layered.Compile(g).Over(s.Box(g.Inputs())))
		for j := r.Output().Start; j < r.Size(); j++ {
			sum += r.Hi[j] - r.Lo[j]
		}
		return sum
	}
	var plain, optimised float64
	for seed := range 30 {
		plain, optimised = plain+width("plain", seed), optimised+width("optimised", seed)
	}
	if optimised > 0.9*plain {
		t.Errorf("the outputs span %v with optimised slopes and %v without", optimised, plain)
	}
}

func TestPinnedInputsCostNothing(t *testing.T) {
	s := sample.New(1)
	g := s.Graph(true)
	x, _ := s.Box(g.Inputs())
	for name, specialise := range specialisers {
		if r := specialise(t, layered.Compile(g).Over(x, x)); r.Entries() != 0 || r.Inputs() != 0 {
			t.Errorf("%s: %d inputs and %d multiply-adds are left of a single point", name, r.Inputs(), r.Entries())
		}
	}
}
