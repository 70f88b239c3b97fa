package dual

import (
	"context"
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
)

func randomRegion(t *testing.T, seed int) *layered.Region {
	s := sample.New(seed)
	g := s.Graph(true)
	r := layered.Compile(g).Over(s.Box(g.Inputs())).Region
	new(crown.Tightener).Tighten(t.Context(), r, crown.Schedule{})
	return new(reduce.Pruner).Prune(r).Region
}

// attackBounds pushes each free neuron of layer k against both of its bounds.
func attackBounds(t *testing.T, r *layered.Region, k int) {
	t.Helper()
	l := &r.Layers[k]
	for j := l.Start; j < l.Start+l.Free; j += 1 + l.Free/8 {
		cone := new(reduce.Pruner).Cone(r, k, []int{j})
		cone.Mirror()
		for side, limit := range []float64{r.Lo[j], -r.Hi[j]} {
			plan := attack.Plan{Lanes: 16, Steps: 15, First: 0.5, Last: 0.02}
			for lane := range plan.Lanes {
				plan.From = append(plan.From, attack.Point{Case: side, X: sample.New(lane).Point(cone.Lo[:cone.Inputs()], cone.Hi)})
			}
			if got := attack.New(1, 1).Run(t.Context(), cone.Region, [][]int{{0}, {1}}, nil, plan); got.Margin < limit-1e-4*(1+math.Abs(limit)) {
				t.Fatalf("side %d of neuron %d reaches %v, past its bound %v", side, j, got.Margin, limit)
			}
		}
	}
}

func TestRefinedBoundsHoldAndTighten(t *testing.T) {
	var before, after float64
	for seed := range 30 {
		r := randomRegion(t, seed)
		for _, j := range r.Slots {
			before += r.Hi[j] - r.Lo[j]
		}
		for k := range r.Layers {
			if !NewRefiner(make([]crown.Device, 2), 1<<30).Refine(t.Context(), r, k, 16) {
				t.Fatal("a box was called empty")
			}
			attackBounds(t, r, k)
		}
		for _, j := range r.Slots {
			after += r.Hi[j] - r.Lo[j]
		}
	}
	if after > 0.97*before {
		t.Errorf("the neurons span %v after refining, and %v before", after, before)
	}
}

func TestCutsHoldAndTighten(t *testing.T) {
	least := func(g *branch.Goal) (sum float64) {
		for _, c := range New(g, Scored{Trials: 1}, nil, nil).roots(t.Context(), math.Inf(-1)) {
			sum += c.bound
		}
		return sum
	}
	var before, after float64
	for seed := range 60 {
		g := &branch.Goal{Region: randomRegion(t, seed), Cases: [][]int{{0}}, Open: []int{0}}
		if r := Separate(t.Context(), g, 2); r != nil {
			attackBounds(t, r, len(r.Layers)-2)
			before += least(g)
			g.Region = r
			after += least(g)
		}
	}
	if !(after > 0.97*before) {
		t.Errorf("the bounds sum to %v with cuts, and %v without", after, before)
	}
}

func TestRootsKeepTheCasesThatTimeRanOutFor(t *testing.T) {
	g := everyOutput(randomRegion(t, 1), nil)
	for range 3 * hostLanes {
		g.Open, g.Cases = append(g.Open, len(g.Cases)), append(g.Cases, g.Cases[0])
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	open, late := New(g, Scored{Trials: 1}, nil, nil).roots(ctx, math.Inf(-1)), g.Open[hostLanes:]
	for i, c := range open[len(open)-len(late):] {
		if c.index != late[i] || !math.IsInf(c.bound, -1) {
			t.Fatalf("case %d became case %d with the bound %v", late[i], c.index, c.bound)
		}
	}
}
