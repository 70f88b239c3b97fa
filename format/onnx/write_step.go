package onnx

import (
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// writeStep writes the current layer if it is one of the operators that jump and take more than a name, and reports
// whether it is.
func (w *writer) writeStep(in []string) bool {
	var none message
	switch op := w.layer.Op.(type) {
	case network.Relation, network.Where:
		if op == network.Precedes { // ONNX has no comparison that tells the zeros apart
			op = network.Less
		}
		w.last(op.String(), nil, in...)
	case network.Quantize:
		w.last("Clip", nil, w.step("Round", nil, in[0]), w.limit("min", op.Min), w.limit("max", op.Max))
	case network.ArgMax:
		attributes := none.withInt("axis", op.Axis).withFlag("keepdims", op.KeepDims)
		w.last(op.String(), attributes.withFlag("select_last_index", op.Last), in[0])
	case network.OneHot:
		w.oneHot(op, in[0])
	default:
		return false
	}
	return true
}

// oneHot compares the positions with each that there is, from either end.
func (w *writer) oneHot(op network.OneHot, x string) {
	x = w.cast(w.fresh(w.output+".Cast"), x, network.Int64)
	x = w.reshape(w.fresh(w.output+".column"), x, append(slices.Clone(w.argumentShape(0)), 1))
	all := w.list("positions", build.UpTo(op.Depth)...)
	if op.Strict { // a runtime refuses a position outside the axis here
		w.last("Equal", nil, w.step("Gather", nil, all, x), all)
		return
	}
	fromEnd := w.step("Add", nil, x, w.list("depth", op.Depth))
	w.last("Or", nil, w.step("Equal", nil, x, all), w.step("Equal", nil, fromEnd, all))
}

// inFloats writes a convolution of integers in float32, since runtimes have no kernel for it. Every sum must be
// exact there.
func (w *writer) inFloats(x string, op network.Conv) error {
	sums := make([]float64, op.Weight.Shape[0])
	for i, weight := range op.Weight.Float64s() {
		sums[i*len(sums)/op.Weight.Len()] += math.Abs(weight) * w.magnitude(w.layer.Args[0])
	}
	for i, bias := range op.Bias.Float64s() {
		sums[i%len(sums)] += math.Abs(bias)
	}
	if op.Transposed || slices.Max(sums) > 1<<24 {
		return errors.New("a convolution of integers whose sums may exceed 2^24 cannot be written as ONNX")
	}
	whole, output := w.layer, w.output
	floats := *whole
	floats.Type = network.Float32
	w.layer, w.output = &floats, w.fresh(output+".sums")
	w.conv(op, w.cast(w.fresh(output+".Cast"), x, network.Float32))
	w.cast(output, w.output, whole.Type)
	return nil
}

// magnitude bounds the entries of a tensor of integers.
func (w *writer) magnitude(v network.Value) float64 {
	l := &w.net.Layers[v]
	least, greatest := l.Type.Range()
	size := max(-least, greatest)
	switch op := l.Op.(type) {
	case network.Constant:
		entries := append([]float64{0}, op.Value.Float64s()...)
		return max(-slices.Min(entries), slices.Max(entries))
	case network.Cast:
		return min(size, w.magnitude(l.Args[0]))
	case network.Binary:
		if op == network.Sub {
			return min(size, w.magnitude(l.Args[0])+w.magnitude(l.Args[1]))
		}
	}
	return size
}
