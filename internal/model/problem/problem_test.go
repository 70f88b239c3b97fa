package problem

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

func load(t testing.TB, text string, nets ...*network.Network) (*Set, error) {
	t.Helper()
	q, err := vnnlib.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return New(t.Context(), nets, q)
}

func flat(n int, conditions string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "(declare-const X_%d Real)(declare-const Y_%[1]d Real)", i)
	}
	return text.String() + "(assert (and " + conditions + "))"
}

// pose applies conditions to the ReLUs of n inputs.
func pose(t testing.TB, n int, conditions string) *Set {
	t.Helper()
	s, err := load(t, flat(n, conditions), fixture.Chain(network.Float32, network.Shape{n}, network.ReLU))
	if err != nil {
		t.Fatalf("%s: %v", conditions, err)
	}
	return s
}

func TestBranchesThatShareABoxAreMerged(t *testing.T) {
	s := pose(t, 2, `(<= 0 X_1 1) (or (>= Y_0 Y_1) (< Y_0 0.1))
		(or (<= 0 X_0 0.1) (<= 2 X_0 3) (and (<= X_0 1e-1) (>= X_0 -1) (>= X_0 0.0))
			(<= 0.3 X_0 0.29999999999999999999) (< 5 X_0 5))`)
	if s.Len() != 2 {
		t.Fatalf("%d problems, want 2", s.Len())
	}
	a, b := s.At(0), s.At(1)
	if a.Graph != b.Graph || len(a.Rows) != 2 || len(b.Cases) != 2 {
		t.Errorf("rows %v and cases %v; graphs shared: %v", a.Rows, b.Cases, a.Graph == b.Graph)
	}
	if !slices.Equal(a.Hi, []float64{0.1, 1}) || a.InnerHi[0] != float64(math.Nextafter32(0.1, 0)) {
		t.Errorf("upper ends %v, inner %v", a.Hi, a.InnerHi)
	}
	margins := a.Graph.Output()
	for row := range a.Rows {
		if inexact := margins.BiasRadius[row] > 0; inexact != a.Strict[row] || margins.Radius != 0 {
			t.Errorf("row %d has the radii %v and %v", row, margins.Radius, margins.BiasRadius[row])
		}
	}
}

func TestBoundsAreDerived(t *testing.T) {
	for conditions, want := range map[string][]float64{
		"(>= X_0 0) (>= X_1 0) (<= (+ X_0 (* 0.1 X_1)) 1)":                       {0, 0, 1, 10},
		"(<= -1 (+ X_0 X_1) 1) (<= -1 (- X_0 X_1) 1)":                            {-1, -1, 1, 1},
		"(<= 0.7 (* 0.1 (+ X_0 X_1)) 0.9) (<= -13 (- X_0 X_1) -11)":              {-3, 9, -1, 11},
		"(>= X_0 0) (<= (* 2 X_0) (+ X_1 2)) (<= X_1 (+ X_0 1))":                 {0, -2, 3, 4},
		"(<= X_0 X_1) (>= X_0 -2) (<= X_1 3)":                                    {-2, -2, 3, 3},
		"(<= 0 X_0 1) (or (= X_1 (+ X_0 2)) (= X_1 (- X_0)) (< X_0 X_1 -5 X_0))": {0, -1, 1, 3},
	} {
		p := pose(t, 2, conditions).At(0)
		for i, got := range slices.Concat(p.Lo, p.Hi) {
			if outward := (got - want[i]) * float64(i/2*2-1); outward < 0 || outward > 1e-12 {
				t.Errorf("%s: the box is %v to %v", conditions, p.Lo, p.Hi)
			}
		}
	}
	sorted := "(<= 0"
	for i := range 500 {
		sorted += fmt.Sprintf(" X_%d", i)
	}
	if p := pose(t, 500, sorted+" 1)").At(0); p.Hi[0] > 1.001 || p.Lo[499] < -0.001 {
		t.Errorf("a chain gives the bounds %v and %v", p.Lo[499], p.Hi[0])
	}
	if s := pose(t, 3, "(>= X_0 1) (>= X_1 1) (<= (+ X_0 X_1) 1)"); s.Len() != 0 {
		t.Errorf("an empty region gave %d problems", s.Len())
	}
}

// reaches reports whether x is unsafe in p, refining as a solver would.
func reaches(t *testing.T, p *Problem, x []float64) bool {
	for i := range x {
		lower, upper := p.Bounds(i)
		if x[i] < p.Lo[i] || x[i] > p.Hi[i] ||
			lower != nil && !lower.Admits(x[i]) || upper != nil && !upper.Admits(x[i]) {
			return false
		}
	}
	margins := p.Graph.Eval(x)
	for c, rows := range p.Cases {
		if slices.ContainsFunc(rows, func(r int) bool { return margins[r] > 0 || margins[r] == 0 && p.Strict[r] }) {
			continue
		}
		if len(p.Pending[c]) == 0 {
			return true
		}
		children, err := p.Refine(t.Context(), c, x)
		if err != nil {
			t.Fatal(err)
		}
		if slices.ContainsFunc(children, func(child *Problem) bool { return reaches(t, child, x) }) {
			return true
		}
	}
	return false
}

func randomCondition(rng *rand.Rand, depth int, op string) string {
	if depth == 0 || rng.IntN(6) == 0 {
		operand := func() string { return fmt.Sprintf("%c_%d", "XXY"[rng.IntN(3)], rng.IntN(2)) }
		left := operand()
		if rng.IntN(3) == 0 {
			left = fmt.Sprintf("(+ %s (* %d %s))", left, rng.IntN(5)-2, operand())
		}
		relation := []string{"<", "<=", ">", ">=", "!=", "="}[rng.IntN(6)]
		return fmt.Sprintf("(%s %s %v)", relation, left, float64(rng.IntN(5)-2)/2)
	}
	text := "(" + op
	for range 2 + rng.IntN(2) {
		text += " " + randomCondition(rng, depth-1, map[string]string{"and": "or", "or": "and"}[op])
	}
	return text + ")"
}

// On a grid where floats are exact, the problems and their refinements hold just where the query does.
func TestProblemsCoverTheQueryExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	unsafe, pending := 0, 0
	for range 150 {
		conditions := "(<= -1 X_0 1) (<= -1 X_1 1)"
		for range 1 + rng.IntN(4) {
			conditions += randomCondition(rng, 1+rng.IntN(3), "or")
		}
		s := pose(t, 2, conditions)
		if len(s.types) < 2 {
			continue
		}
		var problems []*Problem
		for i := range s.Len() {
			problems = append(problems, s.At(i))
			pending += len(slices.Concat(problems[i].Pending...))
		}
		for range 12 {
			x := []float64{float64(rng.IntN(6)-2) / 2, float64(rng.IntN(6)-3) / 2}
			want := s.Query.Holds(s.Query.Root(), property.Point{x, s.Networks[0].Eval(x)})
			if got := slices.ContainsFunc(problems, func(p *Problem) bool { return reaches(t, p, x) }); got != want {
				t.Fatalf("%s at %v: %v, want %v", conditions, x, got, want)
			} else if got {
				unsafe++
			}
		}
	}
	if unsafe < 100 || pending < 100 {
		t.Errorf("only %d unsafe points and %d pending clauses were tried", unsafe, pending)
	}
}

func TestManyClausesStayPending(t *testing.T) {
	const n = 40
	conditions := "(or (>= Y_0 0.9) (>= Y_1 0.9))"
	for i := range n {
		conditions += fmt.Sprintf("(or (<= 0 X_%d 0.25) (<= 0.75 X_%[1]d 1))", i)
	}
	s := pose(t, n, conditions)
	p := s.At(0)
	if s.Len() != 1 || len(p.Cases) != 2 || len(p.Pending[0]) != n || p.Lo[7] != 0 || p.Hi[7] != 1 {
		t.Fatalf("%d problems; cases %v; box %v to %v", s.Len(), p.Cases, p.Lo, p.Hi)
	}
	x := slices.Repeat([]float64{1}, n)
	x[7] = 0.6
	children, err := p.Refine(t.Context(), 0, x)
	if err != nil || len(children) != 2 || children[0].Lo[7] != 0.75 || children[1].Hi[7] != 0.25 ||
		len(children[0].Pending[0]) != n-1 {
		t.Errorf("wrong split into %d problems, or the error %v", len(children), err)
	}
}

func TestSoftmaxIsDroppedOnlyForOrder(t *testing.T) {
	net := fixture.Chain(network.Float32, network.Shape{3}, network.Softmax{})
	for condition, dropped := range map[string]bool{
		"(or (< Y_0 Y_1) (= (* 2 Y_2) (* 2 Y_1)))": true,
		"(< Y_0 (+ Y_1 0.1))":                      false,
		"(< Y_0 (* 2 Y_1))":                        false,
		"(< Y_0 X_1)":                              false,
		"(< Y_0 Y_1) (> Y_2 0)":                    false,
	} {
		s, err := load(t, flat(3, "(<= 0 X_0 1) (<= 0 X_1 1) (<= 0 X_2 1)"+condition), net)
		if err != nil {
			t.Fatal(err)
		}
		smooth := slices.ContainsFunc(s.Base.Nodes, func(n graph.Node) bool { return n.Kind == graph.Function })
		if smooth == dropped {
			t.Errorf("%s: dropped is %v", condition, !smooth)
		}
	}
}

const twoNetworks = `(declare-network f (declare-input A real [2]) (declare-hidden H real [2] "t0")
		(declare-output B real [1,2]))
	(declare-network g (equal-to f) (declare-input C real [2]) (declare-output D real [2]))
	(assert (and (<= -1 A[0] 1) (<= -2 A[1] C[1] 2) (== C[0] A[0])))`

func TestSeveralNetworks(t *testing.T) {
	net := fixture.Chain(network.Float32, network.Shape{1, 2}, network.Neg, network.ReLU)
	s, err := load(t, twoNetworks+"(assert (< (+ B[0,0] H[1]) (* 10 D[1])))", net)
	if err != nil {
		t.Fatal(err)
	}
	x := []float64{-0.5, -2, -1} // A[0] and C[0], A[1], C[1]
	if got := s.At(0).Graph.Eval(x); !slices.Equal(got, []float64{-1, -7.5}) {
		t.Errorf("margins %v", got)
	}
	if written, _ := s.Run(x); fmt.Sprint(written) != "[[-0.5 -2] [0.5 2] [0.5 2] [-0.5 -1] [0.5 1]]" {
		t.Errorf("tensors %v", written)
	}
}

func TestMisfitsAreRefused(t *testing.T) {
	net := fixture.Chain(network.Float32, network.Shape{2}, network.ReLU)
	edit := func(old, new string) string { return strings.Replace(twoNetworks, old, new, 1) }
	for text, want := range map[string]string{
		flat(3, "true"): "declares 3 inputs and the model has 2",
		flat(2, "(<= -1 (- X_0 X_1) 1) (>= (+ X_0 X_1) 0)"):       "X_0 has no lower or upper bound",
		flat(2, "(<= 0 X_0 1) (>= X_1 0)"):                        "X_1 has no upper bound",
		flat(2, "(<= 0 X_0 1) (or (<= 0 X_1 1) (<= X_1 X_0))"):    "X_1 has no lower bound",
		flat(2, "(<= 0 X_0 1) (<= 0 X_1 1e400)"):                  "X_1 has a number above 1e300",
		flat(2, "(<= Y_0 (* 1e-320 Y_1))"):                        "factor below 1e-300",
		edit("C[1] 2)", "2) (<= C[1] 2)"):                         "C[1] has no lower bound",
		edit("(equal-to f)", ""):                                  "needs 2 models",
		edit(`"t0"`, `"t9"`):                                      `no tensor named "t9"`,
		edit("D real [2]", "D real [3]"):                          "declares D with shape [3]",
		edit("D real [2]", "D real [2])(declare-input E real []"): "declares 2 input tensors",
		strings.ReplaceAll(twoNetworks, "real", "float64"):        "the model's input is float32",
	} {
		if _, err := load(t, text, net); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", text, err, want)
		}
	}
	channelsLast := "(declare-network f (declare-input A real [4,4,3]) (declare-output B real [48]))"
	channelsFirst := fixture.Chain(network.Float32, network.Shape{1, 3, 4, 4}, network.ReLU)
	if _, err := load(t, channelsLast, channelsFirst); err == nil || !strings.Contains(err.Error(), "[1,3,4,4]") {
		t.Errorf("a transposed shape gave the error %v", err)
	}
}

// BenchmarkNew has one box of 3,072 inputs, and 60,000 boxes of one input with thresholds of their own.
func BenchmarkNew(b *testing.B) {
	var image, boxes strings.Builder
	for i := range 3072 {
		fmt.Fprintf(&image, "(<= 0.%d1 X_%[1]d 1.%[1]d1)", i)
	}
	for i := range 60000 {
		fmt.Fprintf(&boxes, "(and (<= %d.1 X_0 %[1]d.2) (<= Y_0 %[1]d.3)) (and (<= %[1]d.1 X_0 %[1]d.2) (>= Y_0 "+
			"%[1]d.4))", i)
	}
	for name, s := range map[string]*Set{
		"image": pose(b, 3072, image.String()+"(<= Y_0 Y_1)"),
		"boxes": pose(b, 1, "(or "+boxes.String()+")"),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				again, _ := New(b.Context(), s.Networks, s.Query)
				for i := range again.Len() {
					again.At(i)
				}
			}
		})
	}
}
