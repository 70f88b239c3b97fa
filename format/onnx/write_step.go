package onnx

import (
	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// writeStep writes the current layer if it is one of the operators that jump and take more than a name, and reports
// whether it is.
func (w *writer) writeStep(in []string) bool {
	var none message
	switch op := w.layer.Op.(type) {
	case network.Relation, network.Where:
		w.last(op.String(), nil, in...)
	case network.Quantize:
		w.last("Clip", nil, w.step("Round", nil, in[0]), w.limit("min", op.Min), w.limit("max", op.Max))
	case network.ArgMax:
		attributes := none.withInt("axis", op.Axis).withFlag("keepdims", op.KeepDims)
		w.last(op.String(), attributes.withFlag("select_last_index", op.Last), in[0])
	case network.OneHot:
		positions := w.step("Cast", none.withInt("to", int(build.Int64)), in[0])
		if op.Strict { // a runtime refuses a position outside the axis here
			positions = w.step("Gather", nil, w.list("positions", build.UpTo(op.Depth)...), positions)
		}
		w.cast(w.output, w.step("OneHot", nil, positions, w.list("depth", op.Depth), w.list("values", 0, 1)), network.Bool)
	default:
		return false
	}
	return true
}
