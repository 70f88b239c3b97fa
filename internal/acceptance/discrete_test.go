package acceptance

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
	"github.com/lodestar-verifier/lodestar/property"
)

// sawtooth returns the net with the output Σ distance(x_i, nearest integer) + slope·Σ x_j, over so many inputs of
// each kind. The first have teeth from 0 to 2.
func sawtooth(teeth, plain int, slope float64) *network.Network {
	n := teeth + plain
	var weights, biases, mix []float64
	add := func(input int, bias, gain float64) {
		row := make([]float64, n)
		row[input] = 1
		weights = append(weights, row...)
		biases, mix = append(biases, bias), append(mix, gain)
	}
	for i := range teeth {
		for k, gain := range []float64{1, -2, 2, -2} {
			add(i, -0.5*float64(k), gain)
		}
	}
	for i := teeth; i < n; i++ {
		add(i, 0, slope)
	}
	return fixture.Chain(network.Float32, network.Shape{1, n}, network.Dense{
		Weight: network.NewTensor(network.Float32, network.Shape{len(mix), n}, weights),
		Bias:   network.NewTensor(network.Float32, network.Shape{len(mix)}, biases),
	}, network.ReLU, fixture.Dense(network.Float32, [][]float64{append(mix, 0)}))
}

// declaring reads a property with one output, whose inputs have some sorts and range from 0 to 2.
func declaring(sorts []string, asserts string) *property.Query {
	var text strings.Builder
	for i, sort := range sorts {
		fmt.Fprintf(&text, "(declare-const X_%[1]d %s) (assert (<= 0 X_%[1]d 2))", i, sort)
	}
	return fixture.Must(vnnlib.Read(strings.NewReader(text.String() + "(declare-const Y_0 Real)" + asserts)))
}

func TestEveryMethodKeepsToTheLattice(t *testing.T) {
	for _, reals := range []int{0, 2, 40} {
		sorts := slices.Concat(slices.Repeat([]string{"Int"}, 3), slices.Repeat([]string{"Real"}, reals))
		net, most := sawtooth(3, reals, 1.0/64), float64(reals)/32
		for _, search := range []lodestar.Search{
			{}, {NoAttack: true}, {Method: lodestar.MethodInputs}, {Method: lodestar.MethodStar},
			{Bound: lodestar.BoundLP}, {Bound: lodestar.BoundDual}, {Branch: lodestar.BranchFixed},
		} {
			for threshold, want := range map[float64]lodestar.Verdict{most + 0.25: lodestar.Unsat, most - 0.01: lodestar.Sat} {
				q := declaring(sorts, fmt.Sprintf("(assert (>= Y_0 %v))", threshold))
				r := fixture.Must(lodestar.Verify(t.Context(), net, q, lodestar.Options{Search: search, Threads: 1}))
				if r.Verdict != want || want == lodestar.Sat && !q.Holds(q.Root(), r.Counterexample.Values) {
					t.Errorf("%d real inputs, %+v, threshold %v: %+v, want %v", reals, search, threshold, r, want)
				}
			}
		}
	}
}

func TestDiscreteRegions(t *testing.T) {
	integers, reals := []string{"Int", "Int"}, []string{"Real", "Real"}
	const tenths = "(assert (or (= X_0 0.1) (= X_0 0.3) (= X_0 0.9))) (assert (or (= X_1 0) (= X_1 2)))"
	for _, c := range []struct {
		sorts   []string
		asserts string
		want    lodestar.Verdict
		empty   bool
	}{
		{integers, "(assert (> Y_0 0))", lodestar.Unsat, false}, // a tie at every point
		{integers, "(assert (>= Y_0 0))", lodestar.Sat, false},
		{integers, "(assert (< 0 X_0 1))", lodestar.Unsat, true},
		{integers, "(assert (= (+ X_0 X_1) 2.5))", lodestar.Unsat, true},
		{integers, "(assert (= (+ X_0 (* 3 X_1)) 5))", lodestar.Sat, false},
		{integers, "(assert (= (* X_0 X_1) 3))", lodestar.Unsat, true},
		{integers, "(assert (distinct X_0 1)) (assert (< 0 X_0 2))", lodestar.Unsat, true},
		{reals, tenths + "(assert (>= Y_0 0.29))", lodestar.Sat, false},
		{reals, tenths + "(assert (>= Y_0 0.31))", lodestar.Unsat, false},
		{reals, tenths + "(assert (< Y_0 0.1)) (assert (< X_0 0.5)) (assert (< X_1 1))", lodestar.Unsat, false},
		{reals, tenths + "(assert (<= 0.4 X_0 0.8))", lodestar.Unsat, true},
		{[]string{"Bool", "Bool"}, "(assert (or X_0 X_1)) (assert (not X_0)) (assert (< X_1 1))", lodestar.Unsat, true},
	} {
		o := lodestar.Options{Arithmetic: lodestar.ArithmeticReal}
		r := fixture.Must(lodestar.Verify(t.Context(), sawtooth(2, 0, 0), declaring(c.sorts, c.asserts), o))
		if r.Verdict != c.want || c.empty != (r.Empty != "") {
			t.Errorf("%s: %+v, want %v, and empty: %v", c.asserts, r, c.want, c.empty)
		}
	}
}

// The threshold lies just above or just below the greatest value on 3⁴·5³ points.
func TestFiniteRegionsAgainstBruteForce(t *testing.T) {
	const integers, groups, categories = 4, 3, 5
	const n = integers + groups*categories
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 21))
		dense := func(rows, columns int) network.Dense {
			return network.Dense{Weight: fixture.Normal(random, network.Float32, 0.3, rows, columns)}
		}
		net := fixture.Chain(network.Float32, network.Shape{1, n}, dense(12, n), network.ReLU, dense(12, 12),
			[]network.Op{network.ReLU, network.Tanh}[seed%2], dense(1, 12))
		greatest := math.Inf(-1)
		for number := range 81 * 125 {
			x := make([]float64, n)
			for i := range integers {
				x[i], number = float64(number%3), number/3
			}
			for g := range groups {
				x[integers+g*categories+number%categories], number = 1, number/categories
			}
			greatest = max(greatest, net.Eval(x)[0])
		}
		for shift, want := range map[float64]lodestar.Verdict{1e-3: lodestar.Unsat, -1e-5: lodestar.Sat} {
			var b property.Builder
			var vars []property.Var
			for i := range n {
				vars = append(vars, property.X(i))
			}
			b.Integers(vars[:integers]...)
			conditions := []property.Formula{
				b.Box(make([]float64, n), slices.Repeat([]float64{2}, n)),
				b.Bound(property.Y(0), property.AtLeast, property.Float(greatest+shift)),
			}
			for group := range slices.Chunk(vars[integers:], categories) {
				conditions = append(conditions, b.OneHot(group...))
			}
			q := fixture.Must(b.Build(property.Flat(n, 1), conditions...))
			r := fixture.Must(lodestar.Verify(t.Context(), net, q, lodestar.Options{}))
			if r.Verdict != want || want == lodestar.Unsat && r.Arithmetic != lodestar.ArithmeticFloat32 {
				t.Errorf("seed %d, shift %v: %+v, want %v", seed, shift, r, want)
			}
		}
	}
}

func TestIntegerTypesOfTheModel(t *testing.T) {
	b := network.NewBuilder(network.Float32)
	level := b.Add(network.Cast{To: network.Float32}, b.InputOf(network.Uint8, "level", network.Shape{1}))
	on := b.Add(network.Cast{To: network.Float32}, b.InputOf(network.Bool, "on", network.Shape{1}))
	y := b.Add(network.Mul, b.Add(network.Mul, level, level), on)
	net := fixture.Must(b.Network(b.Add(network.Cast{To: network.Int32}, y)))
	for _, declarations := range []string{
		"(declare-input L uint8 []) (declare-input B bool []) (declare-output Y int32 [])",
		"(declare-input L real []) (declare-input B int []) (declare-output Y int [])",
	} {
		for asserts, want := range map[string]lodestar.Verdict{
			"(assert (= Y 144))":     lodestar.Sat,
			"(assert (< 144 Y 169))": lodestar.Unsat,
			"(assert (> Y 65025))":   lodestar.Unsat,
		} {
			q := fixture.Must(vnnlib.Read(strings.NewReader("(declare-network f " + declarations + ")" + asserts)))
			r := fixture.Must(lodestar.Verify(t.Context(), net, q, lodestar.Options{}))
			if r.Verdict != want || want == lodestar.Sat && !slices.Equal(r.Counterexample.Inputs, []float64{12, 1}) {
				t.Errorf("%s %s: %+v, want %v", declarations, asserts, r, want)
			}
		}
	}
}

func TestCertificatesOfDiscreteRegions(t *testing.T) {
	net, above := sawtooth(2, 0, 0), "(assert (>= Y_0 0.25))"
	for name, q := range map[string]*property.Query{
		"integers": declaring([]string{"Int", "Int"}, above),
		"finite choices": declaring([]string{"Real", "Real"},
			above+"(assert (or (= X_0 0) (= X_0 1))) (assert (or (= X_1 0.1) (= X_1 2)))"),
	} {
		var certificate bytes.Buffer
		if r := fixture.Must(lodestar.Verify(t.Context(), net, q, lodestar.Options{Proof: &certificate})); r.Verdict != lodestar.Unsat {
			t.Fatalf("%s: %+v", name, r)
		}
		check := func(q *property.Query) error {
			_, err := proof.Check(t.Context(), []*network.Network{net}, q, proof.Header{}, bytes.NewReader(certificate.Bytes()))
			return err
		}
		if err := check(q); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if check(declaring([]string{"Int", "Real"}, above)) == nil {
			t.Errorf("%s: accepted for a real input too", name)
		}
	}
}

func TestBoundsOnALattice(t *testing.T) {
	for _, teeth := range []int{2, 8} { // few enough points to list, and too many
		model, q := lodestar.Compile(sawtooth(teeth, 0, 0)), declaring(slices.Repeat([]string{"Int"}, teeth), "")
		y := fixture.Must(model.Bounds(t.Context(), q, lodestar.BoundsOptions{Domain: lodestar.DomainExact, Gap: 0.01}))[0]
		if !(-0.01 <= y.Lower[0] && y.Lower[0] <= 0 && 0 <= y.Upper[0] && y.Upper[0] <= 0.01) || y.Greatest[0] != 0 {
			t.Errorf("%d integers: %+v, want about zero", teeth, y)
		}
	}
	model := lodestar.Compile(sawtooth(2, 0, 0))
	if stars := fixture.Must(model.Region(t.Context(), declaring([]string{"Int", "Int"}, ""))); len(stars) != 9 {
		t.Errorf("the region has %d stars, want one for each of 9 points", len(stars))
	}
}
