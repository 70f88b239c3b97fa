package onnx

import (
	"iter"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

func constantNode(n *node) *value {
	if !n.require(len(n.attributes) == 1, "it must have exactly one value") {
		return nil
	}
	name := n.attributes[0].name
	if name == "value" {
		return n.tensorAttribute(name)
	}
	kind := map[string]int64{"value_float": kindFloat, "value_floats": kindFloats, "value_int": kindInt, "value_ints": kindInts}[name]
	a := n.attribute(name, kind)
	if a == nil {
		return nil
	}
	t := &tensorProto{typ: int64Type, ints: a.ints, dims: []int64{int64(len(a.ints))}}
	if kind == kindFloat || kind == kindFloats {
		t = &tensorProto{typ: float32Type, raw: a.floats, dims: []int64{int64(len(a.floats) / 4)}}
	}
	if kind == kindFloat || kind == kindInt {
		t.dims = nil
	}
	return n.decode(t)
}

func (n *node) tensorAttribute(name string) *value {
	a := n.attribute(name, kindTensor)
	if a == nil {
		return unknown(true)
	}
	t := n.r.decoder.tensor(a.data)
	if t.name == "" {
		t.name = n.outputs[0]
	}
	n.check(n.r.decoder.err)
	return n.decode(t)
}

func (n *node) decode(t *tensorProto) *value {
	v, err := n.r.decode(t)
	if !n.check(err) {
		return unknown(true)
	}
	return v
}

func constantOfShape(n *node) *value {
	fill := scalar(float32Type, 0)
	if n.has("value") {
		fill = n.reshape(n.tensorAttribute("value"), nil)
	}
	return n.expand(fill, n.inputInts(0))
}

func shapeNode(n *node) *value {
	shape := n.in[0].shape
	start, count := ops.Slice(len(shape), n.int("start", 0), n.int("end", len(shape)), 1)
	dims := make([]float64, count)
	for i := range dims {
		dims[i] = float64(shape[start+i])
	}
	return constantOf(int64Type, network.Shape{count}, dims...)
}

// computed returns data as a constant, rounded or truncated to the type.
func (n *node) computed(typ dataType, shape network.Shape, data []float64) *value {
	if !typ.isFloat() {
		n.truncate(typ, data)
	}
	return constantOf(typ, shape, data...)
}

// each maps the first input, which is constant.
func (n *node) each(f func(float64) float64) *value { return n.mapAs(n.in[0].typ, n.in[0], f) }

// mapAs applies a step function to a constant.
func (n *node) mapAs(typ dataType, x *value, f func(float64) float64) *value {
	if !n.room(x.shape) {
		return nil
	}
	if !x.isExact() && slices.ContainsFunc(x.spans(), func(s span) bool { return !isLevel(f, s) }) {
		return n.refuseStep()
	}
	data := slices.Clone(x.tensor.Float64s())
	for i, v := range data {
		data[i] = f(v)
	}
	return n.computed(typ, x.shape, data)
}

// pairs combines the two inputs, which are constant, with broadcasting.
func (n *node) pairs(typ dataType, f func(x, y float64) float64) *value {
	a, b := n.in[0], n.in[1]
	shape, err := ops.Broadcast(a.shape, b.shape)
	if !n.check(err) || !n.room(shape) {
		return nil
	}
	for _, v := range n.in {
		if !v.typ.isFloat() {
			n.checkIntegers(v.typ, v.tensor.F64)
		}
	}
	data := slices.Clone(index.Stretch(a.tensor.Float64s(), a.shape, shape))
	for i, y := range index.Stretch(b.tensor.Float64s(), b.shape, shape) {
		data[i] = f(data[i], y)
	}
	return n.computed(typ, shape, data)
}

// steps is pairs for a step function.
func (n *node) steps(typ dataType, f func(x, y float64) float64) *value {
	y := n.pairs(typ, f)
	if n.failed() || n.in[0] == n.in[1] && typ == boolType { // a constant compares with itself however it rounds
		return y
	}
	for _, operands := range n.inexactPairs(y.shape) {
		if !isLevelOnBoth(f, operands[0], operands[1]) {
			return n.refuseStep()
		}
	}
	return y
}

// inexactPairs yields the spans of the two inputs at each position of the shape where one is more than a point.
func (n *node) inexactPairs(shape network.Shape) iter.Seq2[int, [2]span] {
	return func(yield func(int, [2]span) bool) {
		a, b := n.in[0], n.in[1]
		if a.isExact() && b.isExact() {
			return
		}
		left := index.Pick(index.Expand(a.shape, shape), a.spans())
		for i, right := range index.Pick(index.Expand(b.shape, shape), b.spans()) {
			if (left[i].lo != left[i].hi || right.lo != right.hi) && !yield(i, [2]span{left[i], right}) {
				return
			}
		}
	}
}

func (n *node) compare(f func(x, y float64) bool) *value {
	n.sameType(n.in[0], n.in[1])
	return n.steps(boolType, func(x, y float64) float64 { return truth(f(x, y)) })
}

func mod(n *node) *value {
	signOfDividend := n.flag("fmod", false)
	n.sameType(n.in[0], n.in[1])
	rest := n.pairs(n.in[0].typ, func(x, y float64) float64 {
		r := math.Mod(x, y)
		if !signOfDividend && r != 0 && r < 0 != (y < 0) {
			r += y
		}
		return r
	})
	if n.failed() {
		return rest
	}
	for i, operands := range n.inexactPairs(rest.shape) {
		// The rest is x − k·y, and k stays the same while that keeps between 0 and y.
		x, y, r := operands[0], operands[1], math.Abs(rest.tensor.At(i))
		divisor := max(y.lo, -y.hi)
		k := math.Ceil(max(-x.lo, x.hi) / divisor)
		radius := 2 * (x.hi - x.lo + k*(y.hi-y.lo))
		if !(divisor > 0 && radius < r && r+radius < divisor) {
			return n.refuseStep()
		}
		if rest.tensor.Radius == nil {
			rest.tensor.Radius = make([]float64, rest.tensor.Len())
		}
		rest.tensor.Radius[i] = radius + r*epsilon(rest.typ)
	}
	return rest
}
