package onnx

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

func (n *node) activation(op network.Op) *value { return n.apply(op, n.in[0]) }

// chain combines all of the inputs from left to right.
func (n *node) chain(op network.Binary) *value {
	x := n.in[0]
	for _, y := range n.in[1:] {
		x = n.apply(op, x, y)
	}
	return x
}

func mean(n *node) *value {
	return n.apply(network.Div, n.chain(network.Add), scalar(n.in[0].typ, float64(len(n.in))))
}

func clip(n *node) *value {
	x, low, high := n.in[0], n.in[1], n.in[2]
	if (low == nil || low.isExact()) && (high == nil || high.isExact()) {
		inf := float32(math.Inf(1))
		return n.activation(network.Clip{Min: n.number("min", 1, -inf), Max: n.number("max", 2, inf)})
	}
	n.require(len(n.attributes) == 0, "it has limits both as attributes and as inputs")
	for i, op := range []network.Binary{network.Max, network.Min} {
		if limit := n.in[i+1]; limit != nil {
			x = n.apply(op, x, n.reshape(limit, nil))
		}
	}
	return x
}

func softmax(n *node) *value {
	x, log := n.in[0], n.op == "LogSoftmax"
	if n.r.opset >= 13 {
		return n.activation(network.Softmax{Axis: n.axis(n.int("axis", -1), x.rank()), Log: log})
	}
	// Earlier versions normalise over all the axes from the given one on.
	axis := n.axis(n.int("axis", 1), x.rank())
	if axis == x.rank()-1 {
		return n.activation(network.Softmax{Axis: axis, Log: log})
	}
	return n.reshape(n.apply(network.Softmax{Axis: 1, Log: log}, n.flatten(axis)), x.shape)
}

func dropout(n *node) *value {
	if n.number("training_mode", 2, 0) != 0 {
		return n.refuse("Dropout in training mode (call model.eval() before exporting)")
	}
	return n.activation(network.Dropout{Ratio: n.number("ratio", 1, 0.5)})
}

func (n *node) cast(to dataType) *value {
	x := n.in[0]
	switch {
	case to == x.typ:
		return x
	case to.width() == 0 || !to.isFloat() && !x.isConstant:
		return n.refuse("%s to %v", n.op, to)
	case !x.isConstant:
		return n.activation(network.Cast{To: to.element()})
	case to.isFloat() && n.room(x.shape):
		t, err := network.Apply(network.Cast{To: to.element()}, x.typ.element(), x.tensor)
		n.check(err)
		return constant(to, t)
	case to == boolType:
		return n.mapAs(to, x, func(v float64) float64 { return truth(v != 0) })
	}
	return n.mapAs(to, x, math.Trunc)
}

// reducedAxes returns the axes of a reduction, and none if it is to do nothing.
func (n *node) reducedAxes(x *value) []int {
	axes := n.list("axes", 1)
	if noop := n.flag("noop_with_empty_axes", false); len(axes) == 0 {
		if axes = nil; noop {
			return nil
		}
	}
	return n.axesOrAll(axes, x.rank())
}

func (n *node) reduce(op network.Reduce, x *value) *value {
	if op.Axes, op.KeepDims = n.reducedAxes(x), n.flag("keepdims", true); len(op.Axes) == 0 {
		return x
	}
	if !n.failed() && x.shape.Size() == 0 && !op.Mean && (op.With == network.Add || op.With == network.Mul) {
		// An empty sum is 0 and an empty product is 1, as in the size of a scalar.
		shape := slices.Clone(x.shape)
		for _, a := range op.Axes {
			shape[a] = 1
		}
		x = n.expand(scalar(x.typ, truth(op.With == network.Mul)), shape)
	}
	return n.apply(op, x)
}

func sumSquare(n *node) *value {
	return n.reduce(network.Reduce{}, n.apply(network.Mul, n.in[0], n.in[0]))
}

func cumSum(n *node) *value {
	x := n.in[0]
	axis := n.axis(clampInt(n.number("axis", 1, 0)), x.rank())
	exclusive, reverse := n.flag("exclusive", false), n.flag("reverse", false)
	if n.failed() || x.shape.Size() == 0 || !n.room(network.Shape{x.shape[axis], x.shape.Size()}) {
		return x
	}
	size := x.shape[axis]
	all, taps := make([]network.Tap, size), make([][]network.Tap, size)
	for i := range all {
		all[i] = network.Tap{From: i, Weight: 1}
		if skip := int(truth(exclusive)); reverse {
			taps[i] = all[i+skip:]
		} else {
			taps[i] = all[:i+1-skip]
		}
	}
	return n.activation(network.Resample{Kind: n.op, Axis: axis, Taps: taps})
}
