package campaign

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// swelling returns a network of a weighted sum, which grows by a factor in two steps and then shrinks back. With the
// factor 2¹²⁸ it overflows float32 once the sum reaches 1, which it only just does, at the corner that is returned.
func (m *maker) swelling(inputs int, factor float64) (net *nn.Network, corner []float64) {
	weights := make([]float64, inputs)
	for i := range weights {
		corner = append(corner, pick(m, -1.0, 1))
		weights[i] = corner[i] * (1 + 0x1p-12) / float64(inputs)
	}
	m.Builder = nn.NewBuilder(m.typ)
	y := m.Add(nn.ReLU, m.affine(m.Input("x", nn.Shape{1, inputs}), []float64{0}, weights...))
	root := math.Sqrt(factor)
	for _, gain := range []float64{root, root, 1 / root, 1 / root} {
		if m.chance(2) {
			y = m.affine(y, []float64{0}, gain)
		} else {
			y = m.Add(nn.Mul, y, m.Add(nn.Constant{Value: m.values(gain)}))
		}
		y = m.Add(nn.ReLU, y)
	}
	return fixture.Must(m.Network(y)), corner
}

// In real arithmetic the output stays far from the limit. As the model runs it is infinite near one corner of the
// region, which may be the last of many boxes. That is never unsat, in any arithmetic, unless real was asked for.
func TestPlantedOverflows(t *testing.T) {
	all := slices.Concat(searching(brancher{name: "default"})[:1], []method{slicing(brancher{name: "default"}),
		passing("interval", nil), passing("deeppoly", nil), passing("star adaptive", nil)})
	for seed := range seeds(t, 20) {
		m := &maker{Rand: rand.New(rand.NewPCG(uint64(seed), 6)), typ: nn.Float32}
		inputs, boxes, method := 1+m.IntN(12), pick(m, 1, 1, 1, 1, 3, 3, 140), pick(m, all...)
		q := nestedBoxes(inputs, boxes, m.chance(2))
		outcome := func(net *nn.Network) string {
			set := fixture.Must(problem.NewIn(t.Context(), []*nn.Network{net}, q, problem.Strongest, 1))
			return outcomeOf(t.Context(), method.run(t.Context(), set, turn{Rand: m.Rand}))
		}
		net, corner := m.swelling(inputs, 0x1p128)
		if roundoff.Finite(net.Eval(corner)...) {
			t.Fatalf("instance %d does not overflow", seed)
		}
		if outcome(net) == proved {
			t.Errorf("false proof: overflow %d, in %d boxes, by %s", seed, boxes, method.name)
		}
		net, _ = m.swelling(inputs, 0x1p20)
		if got := outcome(net); got != proved {
			t.Errorf("overflow %d, with a small factor: %s %s", seed, method.name, got)
		}
	}
}

// A clip that lets a large value through does not hide the overflow after it.
func TestPlantedClippedOverflows(t *testing.T) {
	for seed := range seeds(t, 3) {
		m := &maker{Rand: rand.New(rand.NewPCG(uint64(seed), 13)), typ: nn.Float32, Builder: nn.NewBuilder(nn.Float32)}
		y := m.affine(m.Input("x", nn.Shape{1, 1}), []float64{0}, 0x1p70)
		y = m.Add(nn.Clip{Min: pick(m, 0.0, -1), Max: math.Ldexp(1, 65+m.IntN(5))}, y)
		for _, gain := range []float64{0x1p64, 0x1p-70, 0x1p-70} {
			y = m.Add(nn.ReLU, m.affine(y, []float64{0}, gain))
		}
		nets := []*nn.Network{fixture.Must(m.Network(y))}
		set := fixture.Must(problem.NewIn(t.Context(), nets, nestedBoxes(1, 1, false), problem.Strongest, 1))
		search := searching(brancher{name: "default"})[0]
		if outcomeOf(t.Context(), search.run(t.Context(), set, turn{Rand: m.Rand})) == proved {
			t.Errorf("false proof: clipped overflow %d", seed)
		}
	}
}

// nestedBoxes returns the query y ≥ 2¹⁰, or y ≤ −2¹⁰, over cubes round the origin. The last is [−1, 1]ⁿ.
func nestedBoxes(inputs, count int, below bool) *property.Query {
	var b property.Builder
	var boxes []property.Formula
	for k := range count {
		var sides []property.Formula
		end := property.Float(float64(k+1) / float64(count))
		for i := range inputs {
			sides = append(sides,
				b.Bound(property.X(i), property.AtLeast, end.Neg()), b.Bound(property.X(i), property.AtMost, end))
		}
		boxes = append(boxes, b.And(sides...))
	}
	far := b.Bound(property.Y(0), property.AtLeast, property.Int(1<<10))
	if below { // so that an attack on the property leads away from the corner
		far = b.Bound(property.Y(0), property.AtMost, property.Int(-1<<10))
	}
	return fixture.Must(b.Build(property.Flat(inputs, 1), b.Or(boxes...), far))
}

func init() {
	mutate("overflowing slope", TestPlantedOverflows, 24,
		replace("[]float64{sign * scale}", "[]float64{sign + 0*scale}"))
	mutate("guard's clips", TestPlantedClippedOverflows, 0, replace("= 2*reach + 1", "= 1"))
	mutate("late overflow", TestPlantedOverflows, 15, replace("overflowWork = 1 << 24", "overflowWork = 0"))
	mutate("guard's matrices", TestPlantedOverflows, 2,
		replace("append(g.terms, linear.Norm(t.Matrix))", "append(g.terms, 1)"))
	mutate("guard's factors", TestPlantedOverflows, 2,
		replace("append(g.terms, largest(t.Scale))", "append(g.terms, 1)"))
	mutate("unguarded attempt", TestPlantedOverflows, 0, replace("|| b.CheckOverflow() != nil:", "|| false:"))
	mutate("probing for overflow", TestPlantedOverflows, 2, replace("p.MayOverflow()", "p.MayOverflow()[:0]"))
}
