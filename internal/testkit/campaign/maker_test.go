package campaign

import (
	"math"
	"math/rand/v2"
	"slices"

	nn "github.com/lodestar-verifier/lodestar/network"
)

// A regime is a way for weights to be awkward.
type regime uint8

const (
	plain      regime = iota
	dyadic            // short binary fractions, so that margins tie exactly
	cancelling        // each layer is a small difference of large sums
	offset            // the box is far from the origin
	scaled            // layers are huge and tiny by turns
	extreme           // values are at the ends of the element type's range
	regimes
)

func (r regime) String() string {
	return [...]string{"plain", "dyadic", "cancelling", "offset", "scaled", "extreme"}[r]
}

// A maker draws one network.
type maker struct {
	*rand.Rand
	*nn.Builder
	typ    nn.Type
	regime regime
	bare   bool    // the network is one operator, whose errors no other layer's allowance hides
	unit   float64 // the typical size of the latest features
}

func (m *maker) chance(oneIn int) bool { return m.IntN(oneIn) == 0 }

func pick[T any](m *maker, choices ...T) T { return choices[m.IntN(len(choices))] }

// power returns 2 to a power of up to the given share of the type's digits.
func (m *maker) power(share float64) float64 {
	digits := 53.0
	if m.typ == nn.Float32 {
		digits = 24
	}
	return math.Exp2(math.Round(m.Float64() * share * digits))
}

// scale returns a size for the next features.
func (m *maker) scale() float64 {
	top := 1000
	if m.typ == nn.Float32 {
		top = 120
	}
	switch m.regime {
	case scaled:
		return math.Ldexp(1, m.IntN(top/2)-top/4)
	case extreme: // no farther from the last than a weight can go
		size := math.Ldexp(1, pick(m, -top-m.IntN(top/15), 0, top+m.IntN(top/40)))
		return min(max(size, math.Ldexp(m.unit, -top)), math.Ldexp(m.unit, top))
	}
	return 1
}

// number draws a number of about the given size that the element type holds.
func (m *maker) number(size float64) float64 {
	x := 2*m.Float64() - 1
	if m.regime == dyadic {
		x, size = math.Round(4*x)/4, math.Exp2(math.Round(math.Log2(size)))
	}
	return m.typ.Round(x * size)
}

func (m *maker) tensor(size float64, shape ...int) nn.Tensor {
	data := make([]float64, nn.Shape(shape).Size())
	for i := range data {
		data[i] = m.number(size)
	}
	return nn.NewTensor(m.typ, shape, data)
}

func (m *maker) values(data ...float64) nn.Tensor {
	return nn.NewTensor(m.typ, nn.Shape{len(data)}, data)
}

func (m *maker) size(x nn.Value) int { return m.Shape(x).Size() }

func (m *maker) flat(x nn.Value) nn.Value { return m.Add(nn.Reshape{Shape: nn.Shape{1, m.size(x)}}, x) }

// affine adds the layer with the given row-major weights.
func (m *maker) affine(x nn.Value, bias []float64, weights ...float64) nn.Value {
	shape := nn.Shape{len(bias), len(weights) / len(bias)}
	return m.Add(nn.Dense{Weight: nn.NewTensor(m.typ, shape, weights), Bias: m.values(bias...)}, m.flat(x))
}

// dense mixes x into n features of the given size.
func (m *maker) dense(x nn.Value, n int, unit float64) nn.Value {
	inputs := max(m.size(x), 1)
	w := m.tensor(2*(unit/m.unit)/math.Sqrt(float64(inputs)), n, inputs).Float64s()
	bias := m.tensor(unit/4, n).Float64s()
	gain := unit / m.unit * m.power(0.7)
	m.unit = unit
	if m.regime != cancelling || m.chance(2) {
		return m.affine(x, bias, w...)
	}
	// One more feature is large, and each of the others has it added. The next layer takes it off.
	large, undo := m.tensor(gain, inputs).Float64s(), make([]float64, n*(n+1))
	for i := range w {
		w[i] += large[i%inputs]
	}
	for i := range n {
		undo[i*(n+1)+i], undo[i*(n+1)+n] = 1, -1
	}
	return m.affine(m.affine(x, append(bias, 0), slices.Concat(w, large)...), make([]float64, n), undo...)
}

func (m *maker) positive(x nn.Value) nn.Value {
	return m.Add(nn.Add, m.Add(nn.Abs, x), m.Add(nn.Constant{Value: m.values(pick(m, 1, 0x1p-6))}))
}

// apply puts an operator after x.
func (m *maker) apply(op operator, x nn.Value) nn.Value {
	if op.kind == anyScale {
		return op.build(m, m.dense(x, 4, m.scale()))
	}
	y := op.build(m, m.dense(x, 4, pick(m, 1.0, 1, 4, 30)))
	m.unit = 1
	return y
}

// rectified puts a layer of ReLUs after x.
func (m *maker) rectified(x nn.Value, n int) nn.Value {
	return m.Add(nn.ReLU, m.dense(x, n, m.scale()))
}

// at returns the value of x at a point, roughly, or nil if the network has failed.
func (m *maker) at(x nn.Value, point []float64) []float64 {
	if net, err := m.Network(x); err == nil {
		return net.Eval(point)
	}
	return nil
}

// distance returns the sum of gain·|x − centre|.
func (m *maker) distance(x nn.Value, centre []float64, gain float64) nn.Value {
	away := m.Add(nn.Abs, m.Add(nn.Sub, m.flat(x), m.Add(nn.Constant{Value: m.values(centre...)})))
	return m.affine(away, []float64{0}, slices.Repeat([]float64{gain}, len(centre))...)
}
