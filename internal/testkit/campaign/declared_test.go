package campaign

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A scribe writes random VNN-LIB expressions, and evaluates them in float32 at a point of a ReLU.
// That network rounds nothing, so only the allowances for the property itself keep the point.
type scribe struct {
	*rand.Rand
	point   []float32
	outputs bool // may be read
}

func (s *scribe) number() float32 { return float32(math.Ldexp(s.NormFloat64(), s.IntN(24)-12)) }

// decimal spells x with the fewest digits, which are seldom its exact value.
func decimal(x float32) string { return strconv.FormatFloat(float64(x), 'f', -1, 32) }

func (s *scribe) variable() (string, float32) {
	i := s.IntN(len(s.point))
	if s.outputs && s.IntN(2) == 0 {
		return fmt.Sprintf("Y[%d]", i), max(s.point[i], 0)
	}
	return fmt.Sprintf("X[%d]", i), s.point[i]
}

func (s *scribe) expression(depth int) (string, float32) {
	if depth == 0 {
		return s.variable()
	}
	a, x := s.expression(depth - 1)
	b, y := s.expression(s.IntN(depth))
	k := s.number()
	switch s.IntN(8) {
	case 0:
		return fmt.Sprintf("(* %s %s)", a, b), x * y
	case 1:
		return fmt.Sprintf("(* %s %s)", decimal(k), a), k * x
	case 2:
		return fmt.Sprintf("(/ %s %s)", a, decimal(k)), x / k
	case 3:
		return fmt.Sprintf("(- %s %s %s)", a, decimal(k), b), x - (k + y)
	case 4:
		return fmt.Sprintf("(+ %s %s (- %s))", decimal(k), a, b), k + x - y
	}
	return fmt.Sprintf("(+ %s %s)", a, b), x + y
}

// query returns one that the point meets with no margin, and the same with the point well out of reach.
func (s *scribe) query() (planted, control string) {
	var text strings.Builder
	fmt.Fprintf(&text, "(declare-network f (declare-input X float32 [%[1]d]) (declare-output Y float32 [%[1]d]))",
		len(s.point))
	for i, x := range s.point {
		lo, hi := x, x
		if s.IntN(2) == 0 {
			hi += float32(math.Abs(float64(x))) / 4096
		}
		fmt.Fprintf(&text, "(assert (<= %s X[%d] %s))", decimal(lo), i, decimal(hi))
	}
	e, value := s.expression(s.IntN(4))
	return fmt.Sprintf("%s(assert (== %s %s))", &text, e, decimal(value)),
		fmt.Sprintf("%s(assert (>= %s %v))", &text, e, 1e6+2*math.Abs(float64(value)))
}

func TestPlantedFloat32Properties(t *testing.T) {
	all, proofs := methods(), 0
	for i := range seeds(t, 400) {
		random, m := rand.New(rand.NewPCG(uint64(i), 2)), all[i%len(all)]
		s := scribe{Rand: random, outputs: random.IntN(2) == 0}
		in := &instance{net: fixture.Chain(nn.Float32, nn.Shape{2}, nn.ReLU), arithmetic: problem.Float32, unit: 1}
		for range 2 {
			x := s.number()
			s.point = append(s.point, x)
			in.lo = append(in.lo, exact(float64(x)))
			in.point = append(in.point, ball{centre: exact(float64(x))})
			in.outputs = append(in.outputs, ball{centre: exact(float64(max(x, 0)))})
		}
		in.hi = in.lo // the methods that recall a tree grow it on this instance
		outcome := func(q *property.Query) string {
			set := fixture.Must(problem.New(t.Context(), []*nn.Network{in.net}, q))
			if set.Len() == 0 || len(set.At(0).Cases) == 0 { // the constraints on the inputs rule it out
				return proved
			}
			if len(set.At(0).Cases[0]) == 0 {
				return "only bounds on the inputs"
			}
			return attempt(m, set, turn{Rand: random, instance: in}, false)
		}
		planted, control := s.query()
		q := fixture.Must(vnnlib.Read(strings.NewReader(planted)))
		if outcome(q) == proved {
			t.Errorf("false proof: property %d by %s: %s", i, m.name, planted)
		}
		x := []float64{float64(s.point[0]), float64(s.point[1])}
		if reading := q.InFloat32(); !reading.Holds(reading.Root(), property.Point{x, in.net.Eval(x)}) {
			t.Errorf("property %d does not hold at %v: %s", i, x, planted)
		}
		if outcome(fixture.Must(vnnlib.Read(strings.NewReader(control)))) == proved {
			proofs++
		}
	}
	if proofs < *instances/10 && full(t) {
		t.Errorf("only %d properties were proved with the point out of reach", proofs)
	}
}

func init() {
	family := TestPlantedFloat32Properties
	mutate("rounded sums", family, 0, replace("graph.Float32Error(roundings)", "0"))
	mutate("rounded constants", family, 0, replace("q = q.InFloat32()", ""))
	mutate("implied rows", family, 0, replace("-err * (1 + 0x1p-30)", "0 * err"))
}
