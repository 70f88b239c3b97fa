package campaign

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// An instance is a query that a known point meets with no margin to spare, and few other points do.
type instance struct {
	name       string
	net        *nn.Network
	arithmetic problem.Arithmetic // in which the point meets the query
	byDefault  bool               // the verifier is to choose its own arithmetic
	lo, hi     []*big.Float
	point      []ball
	outputs    []ball
	values     [][]ball // of the nodes of the real graph at the point
	sides      []property.Relation
	seed       uint64  // of the query's decorations
	short      bool    // its weights have few digits
	unit       float64 // the typical size of an output
}

// A trap ends a network so that the point is nearly the only one at which each output is on the given
// sides of its value there. It may move the point.
type trap struct {
	name  string
	build func(m *maker, s *site) (y nn.Value, sides []property.Relation)
}

// A site is a network's input and last features, a box, and a point in it.
type site struct {
	input, features nn.Value
	lo, hi, point   []float64
	width           float64
}

func traps() []trap {
	above, below := []property.Relation{property.AtLeast}, []property.Relation{property.AtMost}
	return []trap{
		{"level", func(m *maker, s *site) (nn.Value, []property.Relation) {
			return m.dense(s.features, len(s.point), m.scale()), append(above, below...)
		}},
		{"well", func(m *maker, s *site) (nn.Value, []property.Relation) {
			y := m.dense(s.features, len(s.point), m.scale())
			if centre := m.at(y, s.point); centre != nil {
				y = m.distance(y, centre, 1)
			}
			return y, below
		}},
		{"spike", func(m *maker, s *site) (nn.Value, []property.Relation) {
			y := m.dense(s.features, 1, m.scale())
			peak := m.Add(nn.ReLU, m.affine(m.distance(s.input, s.point, 4*m.power(0.4)/s.width), []float64{1}, -1))
			return m.Add(nn.Add, y, m.affine(peak, []float64{0}, 16*m.unit)), above
		}},
		{"pinned", func(m *maker, s *site) (nn.Value, []property.Relation) {
			s.lo, s.hi = s.point, s.point
			return m.flat(s.features), append(above, below...)
		}},
		{"corner", func(m *maker, s *site) (nn.Value, []property.Relation) {
			y := m.dense(s.features, 1, m.scale())
			for range 2 {
				s.climb(m, y)
			}
			return y, above
		}},
	}
}

// highest is the trap for a site whose point is already where its one feature is highest.
var highest = trap{"highest", func(_ *maker, s *site) (nn.Value, []property.Relation) {
	return s.features, []property.Relation{property.AtLeast}
}}

// trapOf draws one of the named traps.
func (m *maker) trapOf(names ...string) trap {
	name, all := pick(m, names...), traps()
	return all[slices.IndexFunc(all, func(t trap) bool { return t.name == name })]
}

// climb moves each coordinate of the point to the end of its interval at which y is higher.
func (s *site) climb(m *maker, y nn.Value) {
	net, err := m.Network(y)
	for i := 0; i < len(s.point) && err == nil; i++ {
		s.point[i] = s.lo[i]
		low := net.Eval(s.point)[0]
		s.point[i] = s.hi[i]
		if net.Eval(s.point)[0] < low {
			s.point[i] = s.lo[i]
		}
	}
}

// site starts the network, with a box that may be narrow and may pin some inputs.
func (m *maker) site(inputs int) *site {
	m.Builder = nn.NewBuilder(m.typ)
	m.unit = 1
	m.unit = m.scale()
	s, shift := &site{input: m.Input("x", nn.Shape{1, inputs}), width: m.unit}, 0.0
	if m.chance(3) {
		s.width /= m.power(0.6)
	}
	s.features = s.input
	if m.regime == offset {
		shift = m.power(0.6)
		s.features = m.Add(nn.Sub, s.input, m.Add(nn.Constant{Value: m.values(shift)}))
	}
	for i := range inputs {
		x := m.typ.Round(shift + m.number(m.unit))
		lo, hi := m.typ.Round(x-math.Abs(m.number(s.width))), m.typ.Round(x+math.Abs(m.number(s.width)))
		if i > 0 && m.chance(8) {
			lo, hi = x, x
		}
		s.lo, s.hi, s.point = append(s.lo, lo), append(s.hi, hi), append(s.point, pick(m, x, x, x, lo, hi))
	}
	return s
}

// body puts layers after the input, and names them.
func (m *maker) body(s *site, ops []operator) (name string) {
	switch draw := m.IntN(400); {
	case m.bare:
		op := pick(m, ops...)
		s.features = op.build(m, s.features)
		return "only " + op.name
	case draw == 0:
		s.features = wideConvolution(m, s.features)
		return "wide convolution"
	case draw == 1:
		s.features, m.unit = m.Add(nn.Softmax{Axis: 1}, m.dense(s.features, 101, 1)), 0.01
		return "wide softmax"
	case draw == 2:
		for range 101 {
			branch := m.rectified(s.features, m.size(s.features))
			s.features = m.Add(nn.Add, s.features, m.Add(nn.Mul, branch, m.Add(nn.Constant{Value: m.values(0x1p-6)})))
		}
		return "slender"
	case draw < 160:
		for range 2 + m.IntN(2) {
			s.features = m.rectified(s.features, 3+m.IntN(5))
		}
		return "ReLU layers"
	}
	for range 1 + m.IntN(2) {
		op := pick(m, ops...)
		s.features, name = m.apply(op, s.features), name+op.name+" "
	}
	return name[:len(name)-1]
}

// plant draws an instance of the main family.
func plant(random *rand.Rand, ops []operator) (*instance, *problem.Set) {
	return plantBy(random, func(m *maker, in *instance) (*site, trap) {
		if m.chance(3) {
			m.typ, in.arithmetic = nn.Float32, pick(m, problem.Real, problem.Float32)
		}
		return m.layers(in, ops)
	})
}

// layers draws a trap, and a network of some operators for it to end.
func (m *maker) layers(in *instance, ops []operator) (*site, trap) {
	inputs, trap := pick(m, 1, 1, 2, 2, 2, 3, 4), pick(m, traps()...)
	m.bare = trap.name == "pinned" && m.chance(2)
	if m.bare {
		inputs = 4
	}
	s := m.site(inputs)
	in.name = m.body(s, ops)
	return s, trap
}

// A recipe starts a network with [maker.site], names the instance and picks a trap. Before that it may change the
// element type from float64, and the arithmetic from real.
type recipe func(m *maker, in *instance) (*site, trap)

// plantBy draws instances until one is within the range of its numbers and the limits of its arithmetic.
func plantBy(random *rand.Rand, draw recipe) (*instance, *problem.Set) {
	for {
		m := &maker{Rand: random, typ: nn.Float64, regime: regime(random.IntN(int(regimes)))}
		in := &instance{arithmetic: problem.Real, seed: m.Uint64(), short: m.regime == dyadic}
		s, trap := draw(m, in)
		in.name = fmt.Sprintf("%s, %v, %s, %v in %s", in.name, m.regime, trap.name, m.typ, in.arithmetic)
		var y nn.Value
		y, in.sides = trap.build(m, s)
		in.net, _ = m.Network(y)
		if in.net == nil || !roundoff.Finite(slices.Concat(s.lo, s.hi)...) || !in.locate(m, s) {
			continue
		}
		if set, err := in.problems(0); err == nil {
			return in, set
		}
	}
}

// locate fixes the point and the box, and finds the values there.
func (in *instance) locate(m *maker, s *site) bool {
	in.unit = m.unit
	for i, x := range s.point {
		lo, hi, at := exact(s.lo[i]), exact(s.hi[i]), exact(x)
		if m.regime != dyadic && m.chance(4) { // the point is at an end that is not a float
			hair := exact(x * 0x1p-54 * (2*m.Float64() - 1))
			if in.arithmetic == problem.Float32 { // or is what such an end rounds to
				hair.Mul(hair, exact(0x1p28))
			}
			end := exact(0).Add(at, hair)
			if x == s.lo[i] {
				lo = end
			}
			if x == s.hi[i] {
				hi = end
			}
			if in.arithmetic == problem.Real && (lo == end || hi == end) {
				at = end
			}
		}
		in.lo, in.hi, in.point = append(in.lo, lo), append(in.hi, hi), append(in.point, ball{centre: at})
	}
	if in.arithmetic != problem.Real {
		y := execute(in.net, s.point, m.Rand)
		for i := 0; i < len(y) && roundoff.Finite(y...); i++ {
			in.outputs = append(in.outputs, ball{centre: exact(y[i])})
		}
	} else if g, err := graph.Lower(graph.Source{Network: in.net}); err == nil {
		if in.values = evaluate(g, in.point); in.values != nil {
			in.outputs = in.values[len(in.values)-1]
		}
	}
	huge := func(y ball) bool { return math.Abs(y.float()) > 1e300 }
	return in.outputs != nil && in.unit < 1e300 && !slices.ContainsFunc(in.outputs, huge)
}
