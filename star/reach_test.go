package star_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/star"
)

// region returns a box, perhaps with a pinned input, or a polytope.
func region(rng *rand.Rand, n int) *star.Star {
	lo, hi := slices.Repeat([]float64{-1}, n), slices.Repeat([]float64{0.8}, n)
	switch rng.IntN(3) {
	case 0:
		lo[0] = hi[0]
	case 1:
		return fixture.Must(fixture.Must(star.Box(lo, hi)).Intersect([][]float64{fixture.Normal(rng, network.Float64, 1, n).Float64s()}, []float64{0.1}))
	}
	return fixture.Must(star.Box(lo, hi))
}

func image(t *testing.T, net *network.Network, input *star.Star, r star.Refinement) star.Union {
	t.Helper()
	stars, err := star.Image(t.Context(), net, star.Union{input}, star.Options{Refinement: r, Threads: 3})
	if err != nil {
		t.Fatal(err)
	}
	return stars
}

// maps reports whether some star has y as a point whose first variables are x.
func maps(stars star.Union, x, y []float64, tolerance float64) bool {
	return slices.ContainsFunc(stars, func(s *star.Star) bool {
		pinned := *s
		pinned.Lower, pinned.Upper = slices.Concat(x, s.Lower[len(x):]), slices.Concat(x, s.Upper[len(x):])
		return pinned.Contains(y, tolerance)
	})
}

func TestEveryOutputLiesInSomeStar(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 1))
		net := piecewiseLinear(rng)
		if smooth := []network.Op{network.Sigmoid, network.Tanh, network.Softmax{Axis: 1}}; seed%2 == 0 {
			net = perceptron(rng, smooth[seed/2%3], 2, 2, 2, 2)
			if seed%12 == 4 {
				net = perceptron(rng, smooth[2], 2, 3, 2)
			}
		}
		input := region(rng, net.Inputs())
		for _, r := range []star.Refinement{star.Overapprox(), star.Mixed(1), star.Mixed(2), {}, star.Complete()} {
			stars := image(t, net, input, r)
			for _, x := range input.Sample(rng, 20) {
				if !maps(stars, x, net.Eval(x), 0) {
					t.Fatalf("seed %d, %+v: no star takes %v to %v", seed, r, x, net.Eval(x))
				}
			}
		}
	}
}

func TestCompleteAnalysisIsExact(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 2))
		net := piecewiseLinear(rng)
		input := region(rng, net.Inputs())
		for _, s := range image(t, net, input, star.Complete()) {
			points := s.SampleVariables(rng, 5)
			if len(points) == 0 || s.Variables() != net.Inputs() {
				t.Fatalf("seed %d: a star has %d variables and %d samples", seed, s.Variables(), len(points))
			}
			for _, x := range points {
				if got, want := s.At(x), net.Eval(x); !near(got, want, 1e-9) || !input.Contains(x, 1e-9) {
					t.Fatalf("seed %d: a star takes %v to %v, the network to %v", seed, x, got, want)
				}
			}
		}
	}
}

func near(x, y []float64, tolerance float64) bool {
	return slices.EqualFunc(x, y, func(a, b float64) bool { return math.Abs(a-b) <= tolerance })
}

func TestRaisingALevelNeverEnlargesTheSet(t *testing.T) {
	shrunk := 0
	for seed := range uint64(25) {
		rng := rand.New(rand.NewPCG(seed, 3))
		net, input := perceptron(rng, network.ReLU, 2, 4, 4, 2), region(rng, 2)
		r := star.Refinement{Levels: [][]int{make([]int, 4), make([]int, 4)}}
		coarse := image(t, net, input, r)
		for _, k := range rng.Perm(8) {
			r.Levels[k/4][k%4]++
			fine := image(t, net, input, r)
			points := fine.Sample(rng, 10)
			for _, polygon := range fine.Polygons(0, 1) {
				for _, v := range polygon {
					points = append(points, v[:])
				}
			}
			for _, y := range points {
				if !coarse.Contains(y, 1e-7) {
					t.Fatalf("seed %d: levels %v add the point %v", seed, r.Levels, y)
				}
			}
			if slices.ContainsFunc(coarse.Sample(rng, 10), func(y []float64) bool { return !fine.Contains(y, 1e-7) }) {
				shrunk++
			}
			coarse = fine
		}
	}
	if shrunk < 25 {
		t.Errorf("only %d raised levels made the set smaller", shrunk)
	}
}

func TestReLUTriangle(t *testing.T) {
	line := fixture.Must(fixture.Must(star.Box([]float64{-1}, []float64{2})).Affine([][]float64{{1}, {1}}, []float64{1, 0}))
	stars := fixture.Must(star.Union{line}.ReLU(t.Context(), star.Overapprox()))
	if len(stars) != 1 {
		t.Fatalf("%d stars", len(stars))
	}
	expectPolygon(t, stars[0].Polygon(0, 1), [][2]float64{{3, 2}, {0, 0}, {1, 0}})
}

func TestSigmoidLevels(t *testing.T) {
	input := star.Union{fixture.Must(star.Box([]float64{-4}, []float64{2}))}
	for level, want := range map[int][]float64{star.Whole: {-4, 2}, 0: {-4, 0, 0, 2}, 1: {-4, -2, -2, 0, 0, 1, 1, 2}} {
		var ends []float64
		for _, s := range fixture.Must(input.Sigmoid(t.Context(), star.Refinement{Level: level})) {
			s.Basis, s.Center = [][]float64{{1, 0}}, []float64{0}
			lo, hi, _ := s.Bounds()
			ends = append(ends, lo[0], hi[0])
		}
		if !near(ends, want, 1e-9) {
			t.Errorf("level %d has the pieces %v, want %v", level, ends, want)
		}
	}
	if stars := fixture.Must(input.Tanh(t.Context(), star.Refinement{Level: 3})); len(stars) != 16 {
		t.Errorf("level 3 gives %d stars", len(stars))
	}
}

func TestSigmoidTriangle(t *testing.T) {
	s := fixture.Must(star.Union{fixture.Must(star.Box([]float64{1}, []float64{3}))}.Sigmoid(t.Context(), star.Refinement{}))[0]
	s.Basis, s.Center = [][]float64{{1, 0}, s.Basis[0]}, []float64{0, s.Center[0]}
	if got := area(s.Polygon(0, 1)); math.Abs(got-0.07436) > 1e-5 {
		t.Errorf("the area is %v", got)
	}
	wide := fixture.Must(star.Union{fixture.Must(star.Box([]float64{-800}, []float64{-400}))}.Sigmoid(t.Context(), star.Complete()))
	if lo, hi, _ := wide.Bounds(); lo[0] > 0 || hi[0] < math.Exp(-400) || hi[0] > 1e-100 {
		t.Errorf("far from zero the bounds are [%v, %v]", lo, hi)
	}
}

func TestTouchingZeroDoesNotSplit(t *testing.T) {
	stars := star.Union{fixture.Must(star.Box([]float64{-1, -1}, []float64{1, 1}))}
	for range 4 {
		stars = fixture.Must(stars.ReLU(t.Context(), star.Complete()))
	}
	if len(stars) != 4 {
		t.Errorf("%d stars", len(stars))
	}
}

func TestThreadsGiveTheSameSet(t *testing.T) {
	net := perceptron(rand.New(rand.NewPCG(1, 4)), network.ReLU, 3, 20, 30, 30, 2)
	input := star.Union{fixture.Must(star.Box([]float64{-0.5, -0.5, 0}, []float64{0.5, 0.5, 0.5}))}
	for _, r := range []star.Refinement{star.Overapprox(), star.Mixed(1), star.Complete()} {
		one := fixture.Must(star.Image(t.Context(), net, input, star.Options{Refinement: r, Threads: 1}))
		many := fixture.Must(star.Image(t.Context(), net, input, star.Options{Refinement: r, Threads: 4}))
		lo1, hi1, _ := one.Bounds()
		lo4, hi4, _ := many.Bounds()
		if len(one) != len(many) || !near(lo1, lo4, 1e-6) || !near(hi1, hi4, 1e-6) {
			t.Errorf("%+v: %d stars in [%v, %v], or %d in [%v, %v]", r, len(one), lo1, hi1, len(many), lo4, hi4)
		}
	}
}

func TestReachStops(t *testing.T) {
	net := perceptron(rand.New(rand.NewPCG(1, 5)), network.ReLU, 8, 60, 60, 2)
	input := star.Union{fixture.Must(star.Box(slices.Repeat([]float64{-1}, 8), slices.Repeat([]float64{1}, 8)))}
	opts, enough, calls := star.Options{Refinement: star.Complete()}, errors.New("enough"), 0
	if err := star.Reach(t.Context(), net, input, opts, func(*star.Star) error { calls++; return enough }); err != enough || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := star.Reach(ctx, net, input, opts, func(*star.Star) error { cancel(); return nil }); err != context.Canceled {
		t.Errorf("got %v", err)
	}
	opts.Memory = 1000
	if _, err := star.Image(t.Context(), net, input, opts); err == nil || !strings.Contains(err.Error(), "memory") {
		t.Errorf("got %v", err)
	}
}

func TestBadLevelsAreRefused(t *testing.T) {
	input := star.Union{fixture.Must(star.Box([]float64{-1, -1}, []float64{1, 1}))}
	for want, levels := range map[string][][]int{"2 layers": {nil, nil}, "3 levels": {{0, 0, 0}}, "level -2": {{0, -2}}} {
		if _, err := input.ReLU(t.Context(), star.Refinement{Levels: levels}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", levels, err)
		}
	}
}

// TestRoundingIsCovered has a first layer whose terms cancel, so that float64 loses the answer.
func TestRoundingIsCovered(t *testing.T) {
	stars := star.Union{fixture.Must(star.Box([]float64{-1}, []float64{1}))}
	stars = fixture.Must(stars.Affine([][]float64{{1e17}, {1}, {1e17}}, make([]float64, 3)))
	stars = fixture.Must(stars.Affine([][]float64{{1, 1, -1}}, []float64{0}))
	for _, r := range []star.Refinement{star.Overapprox(), star.Complete()} {
		if image := fixture.Must(stars.ReLU(t.Context(), r)); !maps(image, []float64{0.75}, []float64{0.75}, 0) || !maps(image, []float64{-1}, []float64{0}, 0) {
			t.Errorf("%+v loses a true output", r)
		}
	}
}

func TestOverflowIsAnError(t *testing.T) {
	net := perceptron(rand.New(rand.NewPCG(1, 6)), network.Exp, 1, 3, 3, 3, 1)
	input := star.Union{fixture.Must(star.Box([]float64{-1000}, []float64{1000}))}
	if _, err := star.Image(t.Context(), net, input, star.Options{Refinement: star.Complete()}); err == nil {
		t.Error("a set with no finite bounds is returned")
	}
}

func TestWideInputIsRefusedBeforeItsBasisIsRead(t *testing.T) {
	const n = 1 << 15
	b := network.NewBuilder(network.Float32)
	net, _ := b.Network(b.Add(network.ReLU, b.Input("x", network.Shape{n})))
	input, _ := star.Box(make([]float64, n), make([]float64, n))
	input.Basis[n-1] = nil // to read that far would give another error
	if _, err := star.Image(t.Context(), net, star.Union{input}, star.Options{Memory: 4 << 30}); err == nil || !strings.Contains(err.Error(), "memory") {
		t.Errorf("got %v", err)
	}
}

func TestAPanicOnAnyThreadReachesTheCaller(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 9))
	net, input := perceptron(rng, network.ReLU, 2, 12, 12, 2), fixture.Must(star.Box([]float64{-2, -2}, []float64{2, 2}))
	for fatal := 1; fatal <= 12; fatal++ {
		func() {
			defer func() {
				if text, _ := recover().(string); !strings.HasPrefix(text, "planted") {
					t.Errorf("star %d: recovered %q", fatal, text)
				}
			}()
			seen := 0
			_ = star.Reach(t.Context(), net, star.Union{input}, star.Options{Refinement: star.Complete(), Threads: 4}, func(*star.Star) error {
				if seen++; seen == fatal {
					panic("planted")
				}
				return nil
			})
		}()
	}
}
