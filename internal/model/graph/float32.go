package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/network"
)

// This file gives each layer the errors of its float32 execution. docs/soundness.md states the model.

const (
	// unit bounds the relative error of one rounding to float32.
	unit = 0x1p-24
	// ceiling is the largest magnitude that [Graph.CheckOverflow] accepts in a value, a weight or a sum.
	ceiling = 0x1p80
	// flush is the most that a number loses when it is flushed to zero.
	flush = 0x1p-126
	// underflow bounds what one multiply-add loses when its operands and its result are flushed.
	underflow = 4 * flush * ceiling
	// library bounds the error of a runtime's approximation to a smooth function.
	library = 0x1p-20
)

// LowerFloat32 is [Lower] with radii so wide that the graph allows every float32 execution of the
// networks, as well as their real arithmetic, on any box that passes [Graph.CheckOverflow].
func LowerFloat32(sources ...Source) (*Graph, error) {
	return lowerAll(sources, &execution{typ: network.Float32, scale: 1, sums: map[int]rounded{}})
}

// LowerFloat64 is [LowerFloat32] for float64. Each allowance is 2⁻²⁰ of that for float32, where 2⁻²⁹ would do
// for the sums.
func LowerFloat64(sources ...Source) (*Graph, error) {
	return lowerAll(sources, &execution{typ: network.Float64, scale: 0x1p-20, sums: map[int]rounded{}})
}

// gamma bounds the relative error of n roundings.
func gamma(n int) float64 {
	return math.Expm1(float64(n)*unit) * generously
}

// An allowance is how far a computed f(x) may be from the true one: relative·|f(x)| + absolute + steep·|x|.
// One that is steep must be relative too.
type allowance struct{ relative, absolute, steep float64 }

// executed lowers a layer as it runs in float32. It refuses any operator that it does not list.
func (l *lowering) executed(layer *network.Layer, args []vector, shapes []network.Shape) vector {
	if !layer.Type.IsFloat() { // integers and comparisons are exact
		return l.layer(layer, args, shapes)
	}
	if _, constant := layer.Op.(network.Constant); !constant && layer.Type != l.run.typ {
		return l.fail(0, "it computes in %v, not in %v; ask for real arithmetic", layer.Type, l.run.typ)
	}
	if isSensitive(layer.Op) && args[0].size > 0 {
		args[0] = l.blurred(l.variable(args[0]), args[0], allowance{relative: library, absolute: 2 * flush})
	}
	first := len(l.nodes)
	y := l.layer(layer, args, shapes)
	if _, converts := layer.Op.(network.Cast); converts && !l.from.IsFloat() {
		return l.executedCast(y)
	}
	if l.err != nil || y.node < first { // a constant, or an argument unchanged
		return y
	}
	switch op := layer.Op.(type) {
	case network.Dense, network.Conv, network.AveragePool:
		l.rounds(y, linear.LongestSum(l.nodes[y.node].Terms[0].Matrix)+3)
	case network.BatchNorm:
		l.normalises(y, op, shapes[0])
	case network.Binary:
		y = l.executedBinary(op, y, args, first)
	case network.Reduce:
		if op.With == network.Add {
			l.rounds(y, linear.LongestSum(l.nodes[y.node].Terms[0].Matrix)+3)
		} else if op.With == network.Mul {
			return l.unmodelled()
		}
	case network.Select:
		y = l.chooses(y, args...)
		l.moves(y)
	case network.Clip:
		y = l.chooses(y, constant([]float64{op.Min, op.Max}))
	case network.Where:
		y = l.chooses(y, args[1:]...)
	case network.MaxPool, network.Quantize:
	case network.MaskedSoftmax:
		y = l.blurred(y, y, softmaxAllowance(shapes[0][op.Axis]))
	case network.Softmax:
		if op.Log {
			return l.unmodelled()
		}
		y = l.blurred(y, y, softmaxAllowance(shapes[0][op.Axis]))
	default:
		a, known := allowanceOf(op)
		if !known {
			return l.unmodelled()
		}
		y = l.blurred(y, args[0], a)
	}
	return y
}

func (l *lowering) unmodelled() vector {
	return l.fail(0, "runtimes differ too much in how they compute it for a proof about %v; ask for real arithmetic",
		l.run.typ)
}

func softmaxAllowance(classes int) allowance {
	return allowance{relative: 2*library + gamma(2*classes+4), absolute: library}
}

// ranked allows for the softmax that was dropped after some logits. The top class has a probability of at
// least 1/n, so another can be computed as its equal only if their logits are this close.
func (l *lowering) ranked(logits vector, classes int) vector {
	a := softmaxAllowance(classes)
	share := a.relative + a.absolute*float64(classes)
	if share > 0.1 {
		return l.unmodelled()
	}
	logits = l.variable(logits)
	return l.blurred(logits, logits, allowance{absolute: 2 * share})
}

func (l *lowering) executedBinary(op network.Binary, y vector, args []vector, first int) vector {
	if op == network.Min || op == network.Max {
		return l.chooses(y, args...)
	}
	for i := first; i < len(l.nodes); i++ {
		l.nodes[i].Storage = Stored // a reciprocal too must stay in range
	}
	const roundings = 3 // of a constant, of its reciprocal and of the result
	if op == network.PReLU || l.nodes[y.node].Kind != Linear {
		return l.blurred(y, y, allowance{gamma(roundings), underflow, 0})
	}
	l.rounds(y, roundings)
	return y
}

// isSensitive reports whether rounding or flushing the argument of op can matter more than its allowance.
func isSensitive(op network.Op) bool {
	if p, ok := op.(network.Power); ok {
		return p.Exponent < 0.5
	}
	a, ok := op.(network.Activation)
	sensitive := []network.Activation{network.Exp, network.Log, network.Sin, network.Cos, network.Tan}
	return ok && slices.Contains(sensitive, a)
}

// allowanceOf returns that of an elementwise operator.
func allowanceOf(op network.Op) (_ allowance, known bool) {
	switch op := op.(type) {
	case network.LeakyReLU:
		return allowance{gamma(2), underflow, 0}, true
	case network.Elu:
		return allowance{library, library * (1 + math.Abs(op.Alpha)), 0}, true
	case network.HardSigmoid:
		return allowance{0, library * (1 + math.Abs(op.Beta)), 0}, true
	case network.Power:
		if op.Exponent == 2 {
			return allowance{gamma(1), underflow, 0}, true
		}
		return allowance{16 * library, underflow, 0}, true // as exp(p·log x), or with p rounded
	case network.Activation:
		switch op {
		case network.ReLU, network.Abs, network.Neg, network.Sign, network.Floor, network.Ceil, network.Round:
			return allowance{}, true
		case network.Exp, network.Sqrt, network.Reciprocal:
			return allowance{library, underflow, 0}, true
		case network.Sigmoid, network.Tanh, network.Erf, network.Log, network.Sin, network.Cos, network.Softplus,
			network.Tan, network.Atan, network.Asin, network.Asinh:
			return allowance{library, library, 0}, true
		case network.Gelu, network.GeluTanh, network.HardSwish:
			return allowance{library, underflow, library}, true
		}
	}
	return allowance{}, false
}

// blurred emits a copy of y, which is a function of x, that may be off by the allowance.
func (l *lowering) blurred(y, x vector, a allowance) vector {
	if a == (allowance{}) {
		return y
	}
	a = allowance{a.relative * l.run.scale, a.absolute * l.run.scale, a.steep * l.run.scale}
	n := Node{Kind: Linear, Size: y.size, Terms: []Term{{From: y.node}},
		Radius: a.relative, BiasRadius: filled(y.size, a.absolute)}
	if a.steep > 0 && !x.isConstant() { // x − x, in which each term has the radius
		half := a.steep / n.Radius / 2
		n.Terms = append(n.Terms,
			Term{From: x.node, Scale: filled(x.size, half)}, Term{From: x.node, Scale: filled(x.size, -half)})
	} else if a.steep > 0 {
		for i, c := range x.data {
			n.BiasRadius[i] += 2 * a.steep * math.Abs(c)
		}
	}
	return l.emit(n)
}

// chooses allows for an operator that only picks among its arguments, where those hold constants that
// float32 must round. Rounding commutes with picking.
func (l *lowering) chooses(y vector, args ...vector) vector {
	for _, a := range args {
		if slices.ContainsFunc(a.data, func(c float64) bool { return float64(float32(c)) != c }) {
			y = l.variable(y)
			return l.blurred(y, y, allowance{gamma(1), 2 * flush, 0})
		}
	}
	return y
}

// yields allows for flushing in an output that is picked, not computed. Flushing commutes with
// picking, so the ReLU of a computed value needs nothing more, and stays visibly not negative.
func (l *lowering) yields() {
	last := len(l.nodes) - 1
	if l.grainOf(last) > 0 { // no value is subnormal
		return
	}
	source := last
	if l.nodes[last].Kind == Function {
		source = l.nodes[last].Args[0]
	}
	if l.run.sums[source].roundings == 0 {
		y := vector{node: last, size: l.nodes[last].Size}
		l.blurred(y, y, allowance{absolute: 2 * flush})
	}
}
