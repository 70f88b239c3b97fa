package domain

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
)

// scatter returns n random boxes.
func scatter(s sample.Source, g *graph.Graph, n int) (boxes []*stars.Star) {
	for range n {
		boxes = append(boxes, stars.Box(s.Box(g.Inputs())))
	}
	return boxes
}

// checkHolds holds finite bounds to the graph at some points of each box.
func checkHolds(t *testing.T, s sample.Source, g *graph.Graph, boxes []*stars.Star, h Hull) {
	t.Helper()
	for _, box := range boxes {
		for range 8 {
			for i, y := range g.Eval(s.Point(box.Lower, box.Upper)) {
				if !(h.Lo[i] <= y && y <= h.Hi[i] && h.Hi[i]-h.Lo[i] < math.MaxFloat64) {
					t.Fatalf("output %d is %v, and bounded by [%v, %v]", i, y, h.Lo[i], h.Hi[i])
				}
			}
		}
	}
}

func TestUnionsGetTheHullOfTheirParts(t *testing.T) {
	for seed := range 40 {
		s, c := sample.New(seed), Config{Kind: Interval + Kind(seed%5), Threads: 1 + seed%3}
		g := s.Graph(seed%2 == 0 || c.Kind == Star)
		boxes, want := scatter(s, g, 12), NewHull(3)
		for i := range boxes {
			part := fixture.Must(c.Bound(t.Context(), g, boxes[i:i+1]))
			want.Add(part.Lo, part.Hi)
		}
		got := fixture.Must(c.Bound(t.Context(), g, boxes))
		checkHolds(t, s, g, boxes, got)
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-6*(1+math.Abs(a)) }
		if !slices.EqualFunc(slices.Concat(got.Lo, got.Hi), slices.Concat(want.Lo, want.Hi), near) {
			t.Errorf("seed %d: got %v, and part by part %v", seed, got, want)
		}
	}
}

// An alarm is a function that ends a context once it has been bounded so often.
type alarm struct {
	relax.Tanh
	cancel context.CancelFunc
	left   int
}

func (a *alarm) Range(l, u float64) (lo, hi float64) {
	if a.left--; a.left < 0 {
		a.cancel()
	}
	return a.Tanh.Range(l, u)
}

func TestBoundsHoldWheneverTimeRunsOut(t *testing.T) {
	f := new(alarm)
	g := fixture.Must(graph.Lower(graph.Source{Network: fixture.Fresh("6,tanh,6,tanh,2", 3)}))
	for i := range g.Nodes {
		if g.Nodes[i].Kind == graph.Function {
			g.Nodes[i].Func = f
		}
	}
	for kind := Interval; kind <= Star; kind++ {
		s, widths := sample.New(int(kind)), map[float64]bool{}
		boxes := scatter(s, g, 6)
		for left := 0; f.left <= 0; left += 1 + left/8 {
			var ctx context.Context
			ctx, f.cancel = context.WithCancel(t.Context())
			f.left = left
			h := fixture.Must(Config{Kind: kind}.Bound(ctx, g, boxes))
			f.cancel()
			checkHolds(t, s, g, boxes, h)
			widths[h.Hi[0]-h.Lo[0]] = true
		}
		if f.left = 0; len(widths) < min(1+int(kind), 3) {
			t.Errorf("domain %d gives only the widths %v", kind, widths)
		}
	}
}

func TestNoBoundsPassOverAnUndefinedInput(t *testing.T) {
	net := fixture.Chain(network.Float64, network.Shape{1, 1}, network.Log, network.Tanh)
	g := fixture.Must(graph.Lower(graph.Source{Network: net}))
	box := func(lo, hi float64) *stars.Star { return stars.Box([]float64{lo}, []float64{hi}) }
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for kind := Interval; kind <= Star; kind++ {
		for _, bad := range []*stars.Star{box(-1, 1), box(-2, -1)} {
			boxes := []*stars.Star{box(1e-9, 1e9), bad, box(1, 2)}
			if _, err := (Config{Kind: kind}).Bound(t.Context(), g, boxes); err == nil || !strings.Contains(err.Error(), "may be undefined") {
				t.Errorf("domain %d gives %v", kind, err)
			}
			if _, err := (Config{Kind: kind}).Bound(ended, g, boxes); err != context.Canceled {
				t.Errorf("domain %d, out of time, gives %v", kind, err)
			}
		}
	}
}

func TestGroupsOfInputsLoseNone(t *testing.T) {
	const outputs, inputs = 1 << 12, 1<<10 + 1
	weights := slices.Repeat([][]float64{{1, 0}}, outputs)
	g := fixture.Must(graph.Lower(graph.Source{Network: fixture.Chain(network.Float64, network.Shape{1, 1}, fixture.Dense(network.Float64, weights))}))
	var boxes []*stars.Star
	for i := range inputs {
		boxes = append(boxes, stars.Box([]float64{float64(i)}, []float64{float64(i + 1)}))
	}
	c := Config{Kind: Interval, Threads: 2}
	h := fixture.Must(c.Bound(t.Context(), g, boxes))
	if groups := len(c.newSurvey(g, boxes).groups); groups*outputs > mostBounds || h.Lo[0] > 0 || h.Hi[0] < inputs || h.Hi[0]-h.Lo[0] > inputs+1e-3 {
		t.Errorf("%d groups give [%v, %v]", groups, h.Lo[0], h.Hi[0])
	}
}
