package onnx

import (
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

func rangeNode(n *node) *value {
	typ := n.in[0].typ
	start, limit, delta := n.number("start", 0, 0), n.number("limit", 1, 0), n.number("delta", 2, 1)
	count := math.Ceil((limit - start) / delta)
	if !n.require(count-count == 0, "it cannot go from %v to %v in steps of %v", start, limit, delta) {
		return nil
	}
	shape := network.Shape{clampInt(max(count, 0))}
	if !n.room(shape) {
		return nil
	}
	data := make([]float64, shape[0])
	for i := range data {
		data[i], start = start, typ.element().Round(start+delta) // runtimes add up the steps
	}
	return n.computed(typ, shape, data)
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

func (n *node) mapAs(typ dataType, x *value, f func(float64) float64) *value {
	if !n.room(x.shape) {
		return nil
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

func (n *node) compare(f func(x, y float64) bool) *value {
	n.sameType(n.in[0], n.in[1])
	return n.pairs(boolType, func(x, y float64) float64 { return truth(f(x, y)) })
}

func mod(n *node) *value {
	signOfDividend := n.flag("fmod", false)
	n.sameType(n.in[0], n.in[1])
	return n.pairs(n.in[0].typ, func(x, y float64) float64 {
		r := math.Mod(x, y)
		if !signOfDividend && r != 0 && r < 0 != (y < 0) {
			r += y
		}
		return r
	})
}
