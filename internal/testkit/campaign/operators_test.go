package campaign

import (
	"math"

	nn "github.com/lodestar-verifier/lodestar/network"
)

// An operator is a row of the campaign: a way to put one layer, or a few, after features of shape [1, 4].
type operator struct {
	name  string
	kind  kind
	build func(m *maker, x nn.Value) nn.Value
}

// A kind tells at what scales an operator is tried.
type kind uint8

const (
	anyScale  kind = iota // it is piecewise linear, and its constants are in the features' units
	unitScale             // it is tried on features of size 1 to 30
)

func unary(op nn.Op, k kind) operator {
	return operator{op.String(), k, func(m *maker, x nn.Value) nn.Value { return m.Add(op, x) }}
}

// partial is unary for a function of positive numbers.
func partial(op nn.Op) operator {
	return operator{op.String(), unitScale, func(m *maker, x nn.Value) nn.Value { return m.Add(op, m.positive(x)) }}
}

// onImage is unary for an operator on a picture of two channels and 2 by 2 pixels.
func onImage(name string, op func(m *maker) nn.Op) operator {
	return operator{name, anyScale, func(m *maker, x nn.Value) nn.Value {
		return m.Add(nn.ReLU, m.Add(op(m), m.Add(nn.Reshape{Shape: nn.Shape{1, 2, 2, 2}}, m.dense(x, 8, m.unit))))
	}}
}

// binary applies op to the features and either a constant or other features.
func binary(op nn.Binary, k kind) operator {
	return operator{op.String(), k, func(m *maker, x nn.Value) nn.Value {
		if m.chance(2) {
			return m.Add(op, x, m.Add(nn.Constant{Value: m.tensor(m.unit, 4)}))
		}
		y := m.Add(nn.ReLU, m.dense(x, 4, m.unit))
		if op == nn.Div {
			y = m.positive(y)
		}
		return m.Add(op, x, y)
	}}
}

func reduction(with nn.Binary, mean bool, k kind) operator {
	return operator{nn.Reduce{With: with, Mean: mean}.String(), k, func(m *maker, x nn.Value) nn.Value {
		return m.Add(nn.Reduce{With: with, Mean: mean, Axes: []int{1}},
			m.Add(nn.Reshape{Shape: nn.Shape{2, 3}}, m.dense(x, 6, m.unit)))
	}}
}

func operators() []operator {
	window := nn.Window{Kernel: []int{2, 2}, Pads: []int{1, 0, 0, 0}}
	return []operator{
		unary(nn.ReLU, anyScale), unary(nn.Abs, anyScale), unary(nn.Neg, anyScale),
		unary(nn.LeakyReLU{Alpha: 0.1}, anyScale),
		unary(nn.Dropout{Ratio: 0.5}, anyScale), unary(nn.Sigmoid, unitScale), unary(nn.Tanh, unitScale),
		unary(nn.Exp, unitScale),
		unary(nn.Sin, unitScale), unary(nn.Cos, unitScale), unary(nn.Erf, unitScale), unary(nn.Gelu, unitScale),
		unary(nn.GeluTanh, unitScale), unary(nn.Softplus, unitScale), unary(nn.HardSwish, unitScale),
		unary(nn.Elu{Alpha: 1.3}, unitScale),
		unary(nn.HardSigmoid{Alpha: 0.2, Beta: 0.5}, unitScale), unary(nn.Softmax{Axis: 1}, unitScale),
		unary(nn.Power{Exponent: 2}, unitScale), unary(nn.Power{Exponent: 3}, unitScale),
		partial(nn.Reciprocal), partial(nn.Log), partial(nn.Sqrt), partial(nn.Power{Exponent: -1.5}),
		partial(nn.LpNorm{Axis: 1, P: 1}), partial(nn.LpNorm{Axis: 1, P: 2}),
		binary(nn.Add, anyScale), binary(nn.Sub, anyScale), binary(nn.Min, anyScale), binary(nn.Max, anyScale),
		binary(nn.Mul, unitScale), binary(nn.Div, unitScale), binary(nn.PReLU, unitScale),
		reduction(nn.Add, false, anyScale), reduction(nn.Add, true, anyScale), reduction(nn.Min, false, anyScale),
		reduction(nn.Max, false, anyScale), reduction(nn.Mul, false, unitScale),
		onImage("Conv", func(m *maker) nn.Op {
			return nn.Conv{Weight: m.tensor(0.5, 2, 2, 2, 2), Bias: m.tensor(m.unit/4, 2), Window: window}
		}),
		onImage("ConvTranspose", func(m *maker) nn.Op {
			return nn.Conv{Weight: m.tensor(0.5, 2, 1, 1, 2), Transposed: true}
		}),
		onImage("MaxPool", func(*maker) nn.Op { return nn.MaxPool{Window: window} }),
		onImage("AveragePool", func(*maker) nn.Op {
			return nn.AveragePool{Window: nn.Window{Kernel: []int{3, 2}, Pads: []int{1, 0, 1, 0}}, CountPads: true}
		}),
		onImage("BatchNorm", func(m *maker) nn.Op {
			return nn.BatchNorm{Scale: m.tensor(1, 2), Bias: m.tensor(m.unit, 2), Mean: m.tensor(m.unit, 2),
				Variance: m.values(0.3, 2), Epsilon: 1e-5}
		}),
		onImage("Resample", func(*maker) nn.Op {
			return nn.Resample{Kind: "Resize", Axis: 3, Rounded: true,
				Taps: [][]nn.Tap{{{From: 0, Weight: 1.0 / 3}, {From: 1, Weight: 2.0 / 3}}}}
		}),
		onImage("Select", func(*maker) nn.Op {
			return nn.Select{Kind: "Gather", Shape: nn.Shape{1, 5}, Index: []int32{7, 0, -1, 3, 0}}
		}),
		{"Clip", anyScale, func(m *maker, x nn.Value) nn.Value {
			return m.Add(nn.Clip{Min: -m.unit / 4, Max: pick(m, m.unit/2, math.Inf(1))}, x)
		}},
		{"Cast", anyScale, func(m *maker, x nn.Value) nn.Value { return m.Add(nn.Cast{To: m.typ}, x) }},
		{"SiLU", unitScale, func(m *maker, x nn.Value) nn.Value { return m.Add(nn.Mul, x, m.Add(nn.Sigmoid, x)) }},
		{"Overflow", unitScale, func(m *maker, x nn.Value) nn.Value { // of float32, which Tanh then hides
			for _, gain := range []float64{0x1p70, 0x1p70, 0x1p-70, 0x1p-70} {
				x = m.Add(nn.Mul, x, m.Add(nn.Constant{Value: m.values(gain)}))
			}
			return m.Add(nn.Tanh, x)
		}},
		{"Residual", anyScale, func(m *maker, x nn.Value) nn.Value {
			h := m.Add(nn.ReLU, x)
			return m.Add(nn.Add, h, m.dense(m.Add(nn.ReLU, m.dense(h, 4, m.unit)), 4, m.unit))
		}},
	}
}

// wideConvolution is so large that the solver bounds it cone by cone.
func wideConvolution(m *maker, x nn.Value) nn.Value {
	x = m.Add(nn.Reshape{Shape: nn.Shape{1, 1, 10, 10}}, m.dense(x, 100, m.unit))
	for _, channels := range []int{1, 4} {
		x = m.Add(nn.ReLU, m.Add(nn.Conv{Weight: m.tensor(0.4, 4, channels, 2, 2), Bias: m.tensor(m.unit, 4)}, x))
	}
	return x
}
