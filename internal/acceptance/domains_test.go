package acceptance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/star"
)

// twoByTwo returns a random network with two inputs, two outputs and two hidden layers.
func twoByTwo(seed uint64, activation network.Op) *network.Network {
	rng := rand.New(rand.NewPCG(seed, 1))
	draw := func(shape ...int) network.Tensor { return fixture.Normal(rng, network.Float64, 0.7, shape...) }
	return chainOf(
		network.Dense{Weight: draw(6, 2), Bias: draw(6)}, activation,
		network.Dense{Weight: draw(5, 6), Bias: draw(5)}, activation,
		network.Dense{Weight: draw(2, 5)},
	)
}

// onSquare returns the query that the inputs lie in [-1, 1]² and that more assertions hold.
func onSquare(t testing.TB, more string) *property.Query {
	q, err := vnnlib.Read(strings.NewReader(`(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real) (declare-const Y_1 Real)
		(assert (and (>= X_0 -1) (<= X_0 1) (>= X_1 -1) (<= X_1 1)))` + more))
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func rangesOf(t *testing.T, net *network.Network, q *property.Query, o lodestar.BoundsOptions) []lodestar.Range {
	t.Helper()
	ranges, err := lodestar.Bounds(t.Context(), net, q, o)
	if err != nil {
		t.Fatal(err)
	}
	return ranges
}

// excess returns the least and the most by which the bounds of outer pass those of inner.
func excess(outer, inner []lodestar.Range) (least, most float64) {
	least, most = math.Inf(1), math.Inf(-1)
	for k, r := range inner {
		for i := range r.Lower {
			below, above := r.Lower[i]-outer[k].Lower[i], outer[k].Upper[i]-r.Upper[i]
			least, most = min(least, below, above), max(most, below, above)
		}
	}
	return least, most
}

var looseDomains = []lodestar.Domain{
	lodestar.DomainInterval, lodestar.DomainZonotope, lodestar.DomainDeepPoly, lodestar.DomainOptimised, lodestar.DomainStar,
}

func TestDomainsHoldTheExactRange(t *testing.T) {
	regions := []string{
		"", "(assert (<= Y_0 -1000))", "(assert (<= (+ X_0 (* 0.3 X_1)) 0.1))", "(assert (or (<= X_0 -0.5) (>= X_1 0.7)))",
		"(assert (and (<= X_0 X_1) (>= X_0 X_1)))",
	}
	total := make([]float64, len(looseDomains))
	for seed := range uint64(20) {
		net, q := twoByTwo(seed, network.ReLU), onSquare(t, regions[seed%5])
		neurons := seed < 5
		exact := rangesOf(t, net, q, lodestar.BoundsOptions{Domain: lodestar.DomainStar, Refinement: new(star.Complete()), Neurons: neurons})
		if neurons && len(exact) != 3 {
			t.Fatalf("%d ranges", len(exact))
		}
		for i, d := range looseDomains {
			least, most := excess(rangesOf(t, net, q, lodestar.BoundsOptions{Domain: d, Neurons: neurons}), exact)
			if total[i] += most; least < -1e-8 {
				t.Errorf("seed %d: %s cuts %v off the exact range", seed, d, -least)
			}
		}
		closed := rangesOf(t, net, q, lodestar.BoundsOptions{Domain: lodestar.DomainExact, Gap: 1e-4, Neurons: neurons})
		if least, most := excess(closed, exact); least < -1e-8 || most > 1e-4 || closed[0].Gap() > 1e-4 {
			t.Errorf("seed %d: exact passes the range by %v to %v, and claims %v", seed, least, most, closed[0].Gap())
		}
	}
	if !(total[0] > max(total[1], total[2]) && min(total[1], total[2]) > total[3] && total[3] > total[4]) {
		t.Errorf("the domains %v are loose by %v", looseDomains, total)
	}
}

func TestDomainsHoldSampledOutputsOfSmoothNetworks(t *testing.T) {
	for seed := range uint64(12) {
		net, q := twoByTwo(seed, []network.Op{network.Sigmoid, network.Tanh, network.Softmax{Axis: 1}}[seed%3]), onSquare(t, "")
		seen := lodestar.Range{Lower: net.Eval([]float64{0, 0}), Upper: net.Eval([]float64{0, 0})}
		for k := range 41 * 41 {
			for i, y := range net.Eval([]float64{float64(k%41)/20 - 1, float64(k/41)/20 - 1}) {
				seen.Lower[i], seen.Upper[i] = min(seen.Lower[i], y), max(seen.Upper[i], y)
			}
		}
		for _, d := range append(slices.Clone(looseDomains), lodestar.DomainExact) {
			least, most := excess(rangesOf(t, net, q, lodestar.BoundsOptions{Domain: d}), []lodestar.Range{seen})
			if least < 0 || most > 100 || d == lodestar.DomainExact && most > 0.01 {
				t.Errorf("seed %d: %s passes the sampled range by %v to %v", seed, d, least, most)
			}
		}
	}
}

func TestDomainVerdicts(t *testing.T) {
	for seed := range uint64(24) {
		net := twoByTwo(seed, []network.Op{network.ReLU, network.ReLU, network.Tanh}[seed%3])
		expect := func(o lodestar.Options, limit float64, want ...lodestar.Verdict) {
			t.Helper()
			q := onSquare(t, "(assert (or (>= Y_1 1000) (<= Y_0 "+property.Float(limit).String()+")))")
			got, err := lodestar.Verify(t.Context(), net, q, o)
			if err != nil || !slices.Contains(want, got.Verdict) || got.Verdict == lodestar.Sat && net.Eval(got.Counterexample.Inputs)[0] > limit {
				t.Errorf("seed %d, %+v at %v: got %+v, %v; want %v", seed, o, limit, got, err, want)
			}
		}
		exact := rangesOf(t, net, onSquare(t, ""), lodestar.BoundsOptions{Domain: lodestar.DomainExact})[0]
		deciding := []*star.Refinement{nil}
		if seed%3 < 2 {
			deciding = append(deciding, new(star.Complete()))
		}
		for _, r := range deciding {
			expect(lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodStar, Refinement: r}}, exact.Lower[0]-1e-3, lodestar.Unsat)
			expect(lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodStar, Refinement: r}}, exact.Least[0]+1e-3, lodestar.Sat)
		}
		for _, d := range []lodestar.Domain{lodestar.DomainInterval, lodestar.DomainZonotope, lodestar.DomainDeepPoly} {
			bound := rangesOf(t, net, onSquare(t, ""), lodestar.BoundsOptions{Domain: d})[0].Lower[0]
			expect(lodestar.Options{Search: lodestar.Search{Method: lodestar.Method(d)}}, bound-1e-6, lodestar.Unsat)
			expect(lodestar.Options{Search: lodestar.Search{Method: lodestar.Method(d)}}, exact.Least[0], lodestar.Unknown)
		}
	}
}

func TestBoundsRefusesWhatItCannotHonour(t *testing.T) {
	net := twoByTwo(0, network.ReLU)
	for _, region := range []string{"(assert (>= X_0 2))", "(assert (and (>= (+ X_0 X_1) 0.1) (<= (+ X_0 X_1) 0)))"} {
		if _, err := lodestar.Bounds(t.Context(), net, onSquare(t, region), lodestar.BoundsOptions{}); !errors.Is(err, lodestar.ErrEmptyRegion) {
			t.Errorf("%s: got %v", region, err)
		}
	}
	if _, err := lodestar.Region(t.Context(), net, onSquare(t, "(assert (<= (* X_0 X_1) 0.5))")); err == nil || !strings.Contains(err.Error(), "not linear") {
		t.Errorf("a curved region gives %v", err)
	}
	rangesOf(t, net, onSquare(t, "(assert (<= (* X_0 Y_1) 0.5))"), lodestar.BoundsOptions{}) // it speaks of outputs
	for _, o := range []lodestar.BoundsOptions{
		{Domain: "octagon"}, {Gap: 1}, {Domain: lodestar.DomainExact, Gap: -1}, {Refinement: new(star.Complete())},
		{Domain: lodestar.DomainStar, Refinement: &star.Refinement{Levels: [][]int{nil}}},
	} {
		if _, err := lodestar.Bounds(t.Context(), net, onSquare(t, ""), o); err == nil {
			t.Errorf("%+v is accepted", o)
		}
	}
}

func TestStarsSplitClausesTooManyToExpand(t *testing.T) {
	net := twoByTwo(1, network.ReLU)
	r := rangesOf(t, net, onSquare(t, ""), lodestar.BoundsOptions{Domain: lodestar.DomainExact})[0]
	for share, want := range map[float64]lodestar.Verdict{0.5: lodestar.Sat, 1: lodestar.Unsat} {
		var clauses strings.Builder // keep Y_0 out of overlapping intervals that cover that share of its range
		width := share * (r.Upper[0] - r.Lower[0]) / 24
		for i := range 24 {
			at := r.Lower[0] + width*float64(i)
			fmt.Fprintf(&clauses, "(assert (or (<= Y_0 %.6f) (>= Y_0 %.6f) (>= Y_1 %d)))", at-width/4, at+width*5/4, 1000+i)
		}
		got, err := lodestar.Verify(t.Context(), net, onSquare(t, clauses.String()), lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodStar}})
		if err != nil || got.Verdict != want {
			t.Errorf("got %+v, %v; want %v", got, err, want)
		}
	}
}

// chainOf returns the network that applies the operators in turn to two inputs.
func chainOf(ops ...network.Op) *network.Network {
	return fixture.Chain(network.Float64, network.Shape{1, 2}, ops...)
}

func TestDomainsProveNothingWhereAFunctionIsUndefined(t *testing.T) {
	q := onSquare(t, "(assert (>= Y_0 2))")
	for _, d := range []lodestar.Domain{"interval", "zonotope", "deeppoly", "star"} {
		for _, partial := range []network.Op{network.Log, network.Sqrt, network.Reciprocal} {
			net := chainOf(partial, network.Tanh)
			r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Search: lodestar.Search{Method: lodestar.Method(d)}})
			if err != nil || r.Verdict != lodestar.Unknown || !strings.Contains(r.Reason, "may be undefined") {
				t.Errorf("%s on %v gives %v: %s (%v)", d, partial, r.Verdict, r.Reason, err)
			}
			if _, err := lodestar.Bounds(t.Context(), net, q, lodestar.BoundsOptions{Domain: d}); err == nil {
				t.Errorf("%s bounds %v", d, partial)
			}
		}
		net := chainOf(network.Power{Exponent: 2}, network.Sqrt) // defined, if rounding does not blur the sign
		if r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Search: lodestar.Search{Method: lodestar.Method(d)}}); r.Verdict != lodestar.Unsat {
			t.Errorf("%s on a norm gives %v: %s (%v)", d, r.Verdict, r.Reason, err)
		}
	}
}

func TestBoundsCoverEveryNonlinearLayer(t *testing.T) {
	net := chainOf(network.Elu{Alpha: 1}, network.Neg, network.Power{Exponent: 2}, network.HardSigmoid{Alpha: 1})
	ranges := rangesOf(t, net, onSquare(t, ""), lodestar.BoundsOptions{Domain: lodestar.DomainInterval, Neurons: true})
	want := [][2]float64{{-1, 1}, {-1, 1 - 1/math.E}, {0, 1}, {0, 1}}
	if len(ranges) != len(want) {
		t.Fatalf("got %d ranges, want %d", len(ranges), len(want))
	}
	for k, r := range ranges {
		if len(r.Lower) != 2 || math.Abs(r.Lower[1]-want[k][0])+math.Abs(r.Upper[1]-want[k][1]) > 1e-9 {
			t.Errorf("range %d is from %v to %v, want %v", k, r.Lower, r.Upper, want[k])
		}
	}
}

func TestStarsKeepStrictness(t *testing.T) {
	net := chainOf(network.ReLU)
	for condition, want := range map[string]lodestar.Verdict{"(assert (< Y_0 0))": lodestar.Unsat, "(assert (<= Y_0 0))": lodestar.Sat} {
		for _, refinement := range []*star.Refinement{nil, new(star.Complete()), new(star.Overapprox())} {
			r, err := lodestar.Verify(t.Context(), net, onSquare(t, condition), lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodStar, Refinement: refinement}})
			if err != nil || r.Verdict != want {
				t.Errorf("%s with %+v gives %v (%v)", condition, refinement, r.Verdict, err)
			}
		}
	}
}

func TestFinalLogSoftmax(t *testing.T) {
	net := chainOf(network.Softmax{Axis: 1, Log: true})
	for condition, want := range map[string]lodestar.Verdict{
		"(assert (>= Y_0 -0.12))": lodestar.Unsat, "(assert (>= Y_0 -0.13))": lodestar.Sat, // the greatest is −log(1 + e⁻²) = −0.127
		"(assert (>= Y_0 Y_1)) (assert (< X_0 X_1))": lodestar.Unsat,
	} {
		o := lodestar.Options{Arithmetic: lodestar.ArithmeticReal} // an execution can round the two to a tie
		if r, err := lodestar.Verify(t.Context(), net, onSquare(t, condition), o); err != nil || r.Verdict != want {
			t.Errorf("%s gives %v (%v)", condition, r.Verdict, err)
		}
	}
}

func TestRegionListsABoxOnceWhateverIsSaidOfOutputs(t *testing.T) {
	for _, more := range []string{
		"(assert (or (>= Y_0 1) (>= Y_1 1) (and (<= Y_0 0) (<= Y_1 0))))",
		"(assert (or (and (<= X_0 1) (>= Y_0 1)) (and (<= X_0 1) (>= Y_1 1))))",
		"(assert (or (>= Y_0 1) (>= X_0 X_1)))",
	} {
		if region, err := lodestar.Region(t.Context(), twoByTwo(1, network.ReLU), onSquare(t, more)); err != nil || len(region) != 1 || len(region[0].Limits) > 0 {
			t.Errorf("%s: %d stars, %v; want the square alone", more, len(region), err)
		}
	}
}

// tiles asserts that the inputs lie in one of n small squares, scattered over [-1, 1]².
func tiles(n int) string {
	rng, text := rand.New(rand.NewPCG(1, 2)), []byte("(assert (or")
	for range n {
		x, y := 1.9*rng.Float64()-1, 1.9*rng.Float64()-1
		text = fmt.Appendf(text, " (and (>= X_0 %.5f) (<= X_0 %.5f) (>= X_1 %.5f) (<= X_1 %.5f))", x, x+0.1, y, y+0.1)
	}
	return string(text) + "))"
}

func TestBoundsOutlastTheirDeadline(t *testing.T) {
	net := fixture.Fresh("200,relu,200,relu,200,relu,200,relu,2", 2) // whose exact stars take far longer
	q := onSquare(t, "(assert (or (<= X_0 -0.1) (>= X_0 0.1)))")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	ranges, err := lodestar.Bounds(ctx, net, q, lodestar.BoundsOptions{Domain: lodestar.DomainStar, Refinement: new(star.Complete())})
	if err != nil {
		t.Fatal(err)
	}
	for _, x := range [][]float64{{-1, -1}, {-0.1, 0.3}, {0.1, -0.7}, {1, 1}} {
		for i, y := range net.Eval(x) {
			if lo, hi := ranges[0].Lower[i], ranges[0].Upper[i]; !(lo <= y && y <= hi && hi-lo < 1e6) {
				t.Errorf("output %d is %v at %v, and bounded by [%v, %v]", i, y, x, lo, hi)
			}
		}
	}
}

func TestCompleteStarsNameTheSmoothFunction(t *testing.T) {
	for name, activation := range map[string]network.Op{"sigmoid": network.Sigmoid, "tanh": network.Tanh} {
		twins, difference := [][]float64{{4, 0, 1e-9}, {4, 0, 0}}, [][]float64{{1, -1, 0}, {1, 0, 0}}
		net := chainOf(fixture.Dense(network.Float64, twins), activation, fixture.Dense(network.Float64, difference))
		q := onSquare(t, "(assert (<= Y_0 -0.002))")
		r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodStar, Refinement: new(star.Complete())}})
		if err != nil || r.Verdict != lodestar.Unknown || !strings.Contains(r.Reason, "the "+name+" of node") {
			t.Errorf("%s: got %v, %q, %v", name, r.Verdict, r.Reason, err)
		}
		if r, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{Search: lodestar.Search{Method: lodestar.MethodStar}}); r.Verdict != lodestar.Unsat {
			t.Errorf("%s: the remedy gives %v, %q, %v", name, r.Verdict, r.Reason, err)
		}
	}
}
