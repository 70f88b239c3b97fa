package witness

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// pose returns the first problem of some conditions on a weighted sum.
func pose(t *testing.T, elem network.Type, weights []float64, conditions string) *problem.Problem {
	net := fixture.Chain(elem, network.Shape{len(weights)}, fixture.Dense(elem, [][]float64{append(weights, 0)}))
	text := "(declare-const Y_0 Real)"
	for i := range weights {
		text += fmt.Sprintf("(declare-const X_%d Real)", i)
	}
	q := fixture.Must(vnnlib.Read(strings.NewReader(text + "(assert (and " + conditions + "))")))
	return fixture.Must(problem.New(t.Context(), []*network.Network{net}, q)).At(0)
}

func TestReplayRoundsInward(t *testing.T) {
	below := float64(math.Nextafter32(0.1, 0)) // the nearest float32 is above 0.1
	for _, c := range []struct {
		elem       network.Type
		conditions string
		x          float64
		want       []float64 // nil if the candidate fails
	}{
		{network.Float32, "(<= 0 X_0 0.1)", 0.1, []float64{below}},
		{network.Float32, "(<= 0 X_0 0.1)", math.Inf(1), []float64{below}},
		{network.Float32, "(<= 0 X_0 0.1)", math.NaN(), nil},
		{network.Float32, "(<= 0 X_0 0.1) (>= Y_0 0.1)", 0.1, nil},
		{network.Float32, "(< 0 X_0 1)", 1, []float64{1 - 0x1p-24}},
		{network.Float32, "(< 0 X_0 1)", -5, []float64{0x1p-149}},
		{network.Float32, "(= X_0 0.1)", 7, []float64{float64(float32(0.1))}},
		{network.Float32, "(= X_0 0.1) (<= X_0 0.1000000001)", 7, []float64{float64(float32(0.1))}},
		{network.Float32, "(< 0.1 X_0 0.1000000001)", 0.1, nil},
		{network.Float32, "(= X_0 0.1) (or (> X_0 0.1) (< Y_0 0))", 0.1, nil},
		{network.Float32, "(<= 0 X_0 1) (< Y_0 0.5)", 0.5, nil},
		{network.Float32, "(<= 0 X_0 1) (<= Y_0 0.5)", 0.5, []float64{0.5}},
		{network.Float32, "(<= 1e39 X_0 1e40)", 1e39, nil},
		{network.Float64, "(<= 0 X_0 0.1)", 1, []float64{math.Nextafter(0.1, 0)}},
		{network.Float64, "(= X_0 0.3)", 1, []float64{0.3}},
		{network.Float16, "(<= 0.1 X_0 1)", 0, []float64{0x667p-14}},
		{network.Float16, "(<= -1e9 X_0 1)", -1e9, []float64{-65504}},
	} {
		p := pose(t, c.elem, []float64{1}, c.conditions)
		var got []float64
		if r := Replay(p, []float64{c.x}); r.Status == Holds {
			if got = r.Witness.Inputs; !slices.Equal(r.Witness.Outputs, got) {
				t.Errorf("%s: outputs %v of the identity at %v", c.conditions, r.Witness.Outputs, got)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v %s at %v: witness %v, want %v", c.elem, c.conditions, c.x, got, c.want)
		}
	}
}

func TestReplayRefusesOverflow(t *testing.T) {
	p := pose(t, network.Float32, []float64{1e30}, "(<= 0 X_0 1e30) (>= Y_0 1)")
	if r := Replay(p, []float64{1e30}); r.Status != Fails {
		t.Errorf("an infinite output was accepted: %+v", r.Witness)
	}
}

// 1 + 2⁻¹¹ is 1 in float16, so its ceiling is 1 there, and 2 in a runtime that computes in float32.
func TestReplayDisputesAStepThatHalfPrecisionDecides(t *testing.T) {
	sum := fixture.Dense(network.Float16, [][]float64{{1, 1}})
	net := fixture.Chain(network.Float16, network.Shape{1}, sum, network.Ceil)
	for _, c := range []struct {
		x        float64
		unsafe   string
		want     Status
		disputed bool
	}{
		{0x1p-11, "(<= Y_0 1)", Fails, true},
		{0x1p-11, "(>= Y_0 2)", Fails, true},
		{0.5, "(>= Y_0 2)", Holds, false},
		{0.5, "(<= Y_0 1)", Fails, false},
	} {
		text := "(declare-const X_0 Real)(declare-const Y_0 Real)(assert (<= 0 X_0 1))(assert " + c.unsafe + ")"
		q := fixture.Must(vnnlib.Read(strings.NewReader(text)))
		p := fixture.Must(problem.New(t.Context(), []*network.Network{net}, q)).At(0)
		if r := Replay(p, []float64{c.x}); r.Status != c.want || r.Disputed != c.disputed {
			t.Errorf("%s at %v: %+v", c.unsafe, c.x, r)
		}
	}
}

func TestReplayRepairsNearMisses(t *testing.T) {
	for conditions, onEdge := range map[string]func(a, b float64) []float64{
		"(= X_1 X_2)":                            func(a, b float64) []float64 { return []float64{a, b} },
		"(= (+ X_0 X_1 X_2) 1)":                  func(a, b float64) []float64 { return []float64{a, b, 1 - a - b} },
		"(= X_0 (* 3 X_1))":                      func(a, b float64) []float64 { return []float64{3 * a, a, b} },
		"(< (+ X_0 X_1) 0.3) (> X_2 X_0)":        func(a, b float64) []float64 { return []float64{a, 0.3 - a, a} },
		"(or (= X_0 X_1) (>= (+ X_0 X_1) 1.99))": func(a, b float64) []float64 { return []float64{a, a + 1e-7, b} },
	} {
		p := pose(t, network.Float32, []float64{1, 1, 1}, "(<= -1 X_0 1) (<= -1 X_1 1) (<= -1 X_2 1)"+conditions)
		var wg sync.WaitGroup
		for seed := range uint64(100) {
			wg.Go(func() {
				rng := rand.New(rand.NewPCG(seed, 0))
				x := onEdge(rng.Float64()/3, rng.Float64()/3)
				r := Replay(p, x)
				if r.Status != Holds || !p.Query.Holds(p.Query.Root(), r.Witness.Values) {
					t.Errorf("%s: no witness near %v", conditions, x)
				} else if !slices.EqualFunc(r.X, x, func(a, b float64) bool { return math.Abs(a-b) < 1e-3 }) {
					t.Errorf("%s: %v moved to %v", conditions, x, r.X)
				}
			})
		}
		wg.Wait()
	}
}

func TestReplayReportsPendingClauses(t *testing.T) {
	const n = 12
	conditions := "(>= Y_0 3)"
	for i := range n {
		conditions += fmt.Sprintf("(<= 0 X_%d 1) (or (<= X_%[1]d 0.25) (>= X_%[1]d 0.75))", i)
	}
	p := pose(t, network.Float32, slices.Repeat([]float64{1}, n), conditions)
	for x, want := range map[float64]Status{0: Fails, 0.25: Holds, 0.5: Pending, 1: Holds} {
		if got := Replay(p, slices.Repeat([]float64{x}, n)).Status; got != want {
			t.Errorf("status %d at %v, want %d", got, x, want)
		}
	}
}
