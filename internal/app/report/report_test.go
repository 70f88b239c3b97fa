package report

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/batch"
	"github.com/lodestar-verifier/lodestar/internal/app/compare"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/train"
)

func area(polygons []polygon) (sum float64) {
	for _, outline := range polygons {
		for i := 2; i < len(outline); i++ {
			sum += math.Abs(turn(outline[0], outline[i-1], outline[i])) / 2
		}
	}
	return sum
}

func TestUnwantedCaseOnThePlane(t *testing.T) {
	square := []polygon{{{0, 0}, {4, 0}, {4, 4}, {0, 4}}}
	for condition, want := range map[string][2]float64{
		"(>= Y_0 Y_1)":                    {8, 8},
		"(and (>= Y_0 3) (<= Y_1 2))":     {2, 2},
		"(or (<= Y_0 1) (>= Y_0 3))":      {8, 8},
		"(and (>= Y_0 3) (<= Y_1 Y_2))":   {0, 4},
		"(or (>= Y_0 3) (<= Y_1 Y_2))":    {4, 20}, // the pieces overlap
		"(and (>= Y_0 5) (<= X_0 0.125))": {0, 0},
	} {
		q, err := vnnlib.Read(strings.NewReader(`(declare-const X_0 Real) (declare-const Y_0 Real) (declare-const Y_1 Real)
			(declare-const Y_2 Real) (assert (>= X_0 0)) (assert (<= X_0 1)) (assert ` + condition + ")"))
		if err != nil {
			t.Fatal(err)
		}
		r, _ := NewReachable(q, 3, []int{0, 1})
		if got := [2]float64{area(r.unwanted(square, true)), area(r.unwanted(square, false))}; got != want {
			t.Errorf("%s: the sure and the possible areas are %v, want %v", condition, got, want)
		}
	}
}

func TestCoverLosesNoPoint(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var c cover
	var points []point
	for range 5 * maxPolygons {
		points = append(points, point{float64(rng.IntN(50)), float64(rng.IntN(50))})
		c.add(polygon{points[len(points)-1]})
	}
	if len(c.polygons) > maxPolygons || c.doublings != 3 {
		t.Fatalf("%d polygons after %d doublings", len(c.polygons), c.doublings)
	}
	for i, v := range points {
		outline := c.polygons[i>>c.doublings]
		for k := range outline {
			if turn(outline[k], outline[(k+1)%len(outline)], v) < 0 {
				t.Fatalf("%v lies outside %v", v, outline)
			}
		}
	}
}

func TestCentreUndoesClipping(t *testing.T) {
	original := []float64{0, 0.0625, 0.5, 0.9375, 1, 0.25}
	var lo, hi []float64
	for _, x := range original {
		lo, hi = append(lo, max(x-0.125, 0)), append(hi, min(x+0.125, 1))
	}
	if got := (layout{channels: 1, height: 2, width: 3}).centre(lo, hi); !slices.Equal(got, original) {
		t.Errorf("got %v, want %v", got, original)
	}
}

func TestAnyValuesGiveAFiniteChart(t *testing.T) {
	odd := []float64{0, 1, 1 + 1e-15, -1e-320, 1e-320, 1e-99, 1e99, -1e99, 1e299, math.MaxFloat64, math.Inf(1), math.NaN()}
	for _, a := range odd {
		for _, b := range odd {
			p, c := new(page), &chart{y: axis{log: true}}
			c.line("c0", "", []point{{a, b}, {b, a}})
			if p.draw(c, nil); strings.Contains(string(p.text), "NaN") || strings.Contains(string(p.text), "Inf") || len(p.text) > 5000 {
				t.Errorf("%v and %v give %.500s", a, b, p.text)
			}
		}
	}
}

func TestLargeRunsStayUnderFiveMegabytes(t *testing.T) {
	rng, name := rand.New(rand.NewPCG(1, 1)), strings.Repeat("&", 5000)
	tool := &compare.Tool{Name: name}
	c := &compare.Comparison{Tools: slices.Repeat([]*compare.Tool{tool}, compare.MaxFiles)}
	training := Training{Result: &train.Result{Loss: train.CrossEntropy, Best: 1}}
	for i := range 30_000 {
		tool.Results = append(tool.Results, batch.Result{Model: name, Property: name, Word: "sat", Seconds: rng.ExpFloat64()})
		c.Disagreements = append(c.Disagreements, compare.Disagreement{Model: name, Property: name, Words: []string{"sat", "unsat"}})
		training.Epochs = append(training.Epochs, train.Epoch{Number: i + 1, Training: train.Score{Samples: 1, Loss: rng.Float64()}})
	}
	j, out := largePhoto(t, rng)
	reach, _ := NewReachable(out.Query, 3, nil)
	for range 50_000 {
		reach.cover.add(hull([]point{{rng.Float64(), rng.Float64()}, {rng.Float64(), rng.Float64()}, {rng.Float64(), rng.Float64()}}))
	}
	for kind, page := range map[string][]byte{
		"batch": Batch(name, tool, batch.Totals{}), "compare": Comparison(c), "train": training.Page(), "verify": Verification(j, out), "reach": reach.Page(j),
	} {
		if len(page) > 5e6 || !strings.Contains(string(page), "<figure") {
			t.Errorf("the page of %s has %d bytes", kind, len(page))
		}
	}
}

// largePhoto returns a counterexample of noise, with the largest trace.
func largePhoto(t *testing.T, rng *rand.Rand) (*run.Job, *run.Outcome) {
	b, shape := network.NewBuilder(network.Float32), network.Shape{1, 3, 256, 256}
	input := b.Input("photo", shape)
	corner := network.Take("corner", shape, network.Shape{1, 3, 1, 1}, func(_, i int) int { return i })
	net, err := b.Network(b.Add(corner, input))
	if err != nil {
		t.Fatal(err)
	}
	x := make([]float64, shape.Size())
	for i := range x {
		x[i] = rng.Float64()
	}
	q, err := property.Robustness{Center: x, Radius: 0.1, Classes: 3}.Query()
	if err != nil {
		t.Fatal(err)
	}
	out := &run.Outcome{Query: q, Networks: []*network.Network{net}}
	out.Verdict, out.Counterexample = lodestar.Sat, &lodestar.Counterexample{Values: property.Point{x, {0, 1, 2}}}
	out.Trace = &lodestar.Trace{Samples: make([]lodestar.Progress, 2000)}
	for i := range 3000 {
		out.Trace.Tree = append(out.Trace.Tree, lodestar.TraceNode{Parent: (i+1)/2 - 1, Size: 9, Bound: -rng.Float64()})
	}
	return &run.Job{Property: "photo"}, out
}

func TestNearlyAllIsNotAll(t *testing.T) {
	if nearly, all := percent(59999.0/60000), percent(1); nearly != "99.99%" || all != "100%" {
		t.Errorf("got %s and %s", nearly, all)
	}
}
