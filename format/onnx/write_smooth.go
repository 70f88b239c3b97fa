package onnx

import (
	"math"

	"github.com/lodestar-verifier/lodestar/network"
)

// writeSmooth writes the current layer if it is a smooth function that takes parameters or that has
// no operator of its own name, and reports whether it is.
func (w *writer) writeSmooth(in []string) bool {
	var none message
	switch op := w.layer.Op.(type) {
	case network.Elu:
		w.last("Elu", none.withFloat("alpha", op.Alpha), in...)
	case network.HardSigmoid:
		if w.layer.Type == network.Float64 { // attributes would round
			line := w.step("Add", nil, w.step("Mul", nil, in[0], w.scalar("alpha", op.Alpha)),
				w.scalar("beta", op.Beta))
			w.last("Clip", nil, line, w.scalar("min", 0), w.scalar("max", 1))
		} else {
			w.last("HardSigmoid", none.withFloat("alpha", op.Alpha).withFloat("beta", op.Beta), in...)
		}
	case network.MaskedSoftmax:
		w.maskedSoftmax(op, in[0], in[1])
	case network.Power:
		w.last("Pow", nil, in[0], w.scalar("exponent", op.Exponent))
	case network.Activation:
		if op == network.GeluTanh {
			w.last("Gelu", none.attribute("approximate", kindString, none.string(attrString, "tanh")), in...)
		}
		return op == network.GeluTanh
	default:
		return false
	}
	return true
}

func (w *writer) maskedSoftmax(op network.MaskedSoftmax, scores, hidden string) {
	axis := message{}.withInt("axis", op.Axis)
	if op.Depth != 0 {
		isHidden := w.step("Greater", nil, hidden, w.scalar("half", 0.5))
		scores = w.step("Where", nil, isHidden, w.scalar("mask", math.Inf(-1)), scores)
	}
	if !op.Safe {
		w.last("Softmax", axis, scores)
		return
	}
	p := w.step("Softmax", axis, scores)
	w.last("Where", nil, w.step("IsNaN", nil, p), w.scalar("zero", 0), p)
}
