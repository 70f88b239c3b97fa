package stars

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
)

// starsOf returns the output stars of a job.
func starsOf(t *testing.T, job Job) (stars []*Star) {
	t.Helper()
	var turn sync.Mutex
	job.Visit = func(leaf *Leaf) error {
		turn.Lock()
		defer turn.Unlock()
		stars = append(stars, leaf.Star())
		return nil
	}
	if count, err := job.Walk(t.Context()); err != nil || count != int64(len(stars)) {
		t.Fatalf("counted %d of %d stars, with the error %v", count, len(stars), err)
	}
	return stars
}

// maps reports whether s comes within a tolerance of y where its first variables are x.
func maps(s *Star, x, y []float64, tolerance float64) bool {
	solver := s.solver()
	for j, v := range x {
		solver.SetBounds(j, v, v)
	}
	for i, row := range s.Basis {
		room := s.Radius[i] + tolerance*(1+math.Abs(y[i]))
		solver.AddRow(row, y[i]-s.Center[i]-room, y[i]-s.Center[i]+room)
	}
	return solver.Minimize(context.Background()).Status == lp.Optimal
}

// checkImage holds the stars to the graph at some points of a box, and exact ones to nothing but the graph.
func checkImage(t *testing.T, s sample.Source, g *graph.Graph, lo, hi []float64, stars []*Star, exact bool) {
	t.Helper()
	for range 4 {
		x := s.Point(lo, hi)
		y := g.Eval(x)
		if !slices.ContainsFunc(stars, func(s *Star) bool { return maps(s, x, y, 1e-7) }) {
			t.Errorf("none of %d stars maps %v to %v", len(stars), x, y)
		}
		if y[0] += 1e-3 * (1 + math.Abs(y[0])); exact && slices.ContainsFunc(stars, func(s *Star) bool { return maps(s, x, y, 1e-7) }) {
			t.Errorf("an exact star maps %v to %v, which is off", x, y)
		}
	}
}

// shrunk returns a box with the same lower corner and at most the given width.
func shrunk(lo, hi []float64, width float64) (_, _ []float64) {
	for i := range hi {
		hi[i] = min(hi[i], lo[i]+width)
	}
	return lo, hi
}

func TestStarsHoldTheGraph(t *testing.T) {
	for seed := range 60 {
		s := sample.New(seed)
		plan := []Refinement{{Level: Whole}, {Level: Whole, Best: 1}, {Level: 1}}[seed%3]
		g := s.Graph(plan.Level == 1 || seed%2 == 0)
		lo, hi := s.Box(g.Inputs())
		if plan.Level == 1 || len(lo) > 32 {
			lo, hi = shrunk(lo, hi, 0.02)
		}
		stars := starsOf(t, Job{Graph: g, Input: Box(lo, hi), Refinement: plan, Threads: 1 + seed%4})
		checkImage(t, s, g, lo, hi, stars, plan.Level == 1)
	}
}

// convolutional returns a graph with many inputs, and a box on which few of its neurons are unstable.
func convolutional(s sample.Source, side int) (g *graph.Graph, lo, hi []float64) {
	g = fixture.Must(graph.Lower(graph.Source{Network: fixture.Fresh("conv:4:3,relu,conv:4:3:2,relu,8,relu,3", 1, side, side)}))
	for range g.Inputs() {
		lo, hi = append(lo, s.Float64()), append(hi, 0)
	}
	for width := 1e-5; ; width *= 1.3 {
		for i := range hi {
			hi[i] = lo[i] + float64(i%5)*width
		}
		if fixture.Must((&Job{Graph: g, Lo: lo, Hi: hi}).specialise(context.Background())).Free() >= 5 {
			return g, lo, hi
		}
	}
}

func TestLargeInputsHoldTheGraph(t *testing.T) {
	for side, condensed := range map[int]bool{10: false, 20: true} {
		s := sample.New(side)
		g, lo, hi := convolutional(s, side)
		general := *Box(lo, hi)
		general.Basis = slices.Clone(general.Basis)
		general.Basis[1] = slices.Clone(general.Basis[1])
		if r := fixture.Must((&Job{Graph: g, Lo: lo, Hi: hi}).specialise(t.Context())); (r.Size() == r.Inputs()+r.Free()+3) != condensed {
			t.Errorf("side %d leaves %d neurons", side, r.Size())
		}
		for _, input := range []*Star{Box(lo, hi), &general} {
			for _, level := range []int{Whole, 1} {
				stars := starsOf(t, Job{Graph: g, Input: input, Refinement: Refinement{Level: level}, Threads: 2})
				if (len(stars) > 1) != (level == 1) {
					t.Errorf("side %d, level %d: %d stars", side, level, len(stars))
				}
				checkImage(t, s, g, lo, hi, stars, level == 1)
			}
		}
	}
}

func TestMemoryIsSpentOnlyOnUnstableNeurons(t *testing.T) {
	g, lo, hi := convolutional(sample.New(1), 48) // whose neurons' forms would take over 100 MB
	job := Job{Graph: g, Lo: lo, Hi: hi, Refinement: Refinement{Level: Whole}, Memory: 16 << 20}
	if stars := starsOf(t, job); len(stars) != 1 {
		t.Errorf("%d stars", len(stars))
	}
	job.Memory = 1 << 16
	if _, err := job.Walk(t.Context()); !errors.Is(err, ErrMemory) {
		t.Errorf("too little memory gives %v", err)
	}
}

func TestWalkEndsWithItsCause(t *testing.T) {
	g, lo, hi := convolutional(sample.New(20), 20)
	job, enough := Job{Graph: g, Lo: lo, Hi: hi, Refinement: Refinement{Level: 1}, Threads: 3}, errors.New("enough")
	job.Visit = func(*Leaf) error { return enough }
	if _, err := job.Walk(t.Context()); err != enough {
		t.Errorf("a visit's error gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if stars, err := job.Walk(ctx); stars != 0 || err != context.Canceled {
		t.Errorf("an ended context gives %d stars and %v", stars, err)
	}
	job.Visit = func(*Leaf) error { panic(enough) }
	defer func() {
		if r := recover(); !strings.HasPrefix(fmt.Sprint(r), "enough") {
			t.Errorf("a visit's panic gives %v", r)
		}
	}()
	job.Walk(t.Context())
}

func TestMeetFindsTheLeastOfTheGreatestOutput(t *testing.T) {
	// On [0, 1]², max(relu(x − y) + shift, 1 − x + shift) is least at x = y = 1, where it is shift.
	for _, shift := range []float64{-0.25, 0.25} {
		first, second := [][]float64{{1, -1, 0}, {-1, 0, 1}}, [][]float64{{1, 0, shift}, {0, 1, shift}}
		net := fixture.Chain(network.Float64, network.Shape{1, 2}, fixture.Dense(network.Float64, first), network.ReLU, fixture.Dense(network.Float64, second))
		job := Job{Graph: fixture.Must(graph.Lower(graph.Source{Network: net})), Lo: []float64{0, 0}, Hi: []float64{1, 1}, Refinement: Refinement{Level: Whole}}
		job.Visit = func(leaf *Leaf) error {
			x, least := leaf.Meet([]int{0, 1})
			if leaf.Exact() || least > shift || least < shift-1e-9 || (x == nil) != (shift > 0) || x != nil && x[0]+x[1] < 2-1e-9 {
				t.Errorf("shift %v: got %v at %v", shift, least, x)
			}
			return nil
		}
		if stars, err := job.Walk(t.Context()); stars != 1 || err != nil {
			t.Errorf("%d stars, %v", stars, err)
		}
	}
}
