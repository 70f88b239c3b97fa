package onnx

import (
	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

func constantNode(n *node) *value {
	n.Require(len(n.attributes) == 1, "it must have exactly one value")
	if n.Failed() {
		return nil
	}
	name := n.attributes[0].name
	if name == "value" {
		return n.tensorAttribute(name)
	}
	kind := map[string]int64{"value_float": kindFloat, "value_floats": kindFloats, "value_int": kindInt,
		"value_ints": kindInts}[name]
	a := n.attribute(name, kind)
	if a == nil {
		return nil
	}
	t := &tensorProto{typ: build.Int64, ints: a.ints, dims: []int64{int64(len(a.ints))}}
	if kind == kindFloat || kind == kindFloats {
		t = &tensorProto{typ: build.Float32, raw: a.floats, dims: []int64{int64(len(a.floats) / 4)}}
	}
	if kind == kindFloat || kind == kindInt {
		t.dims = nil
	}
	return n.decode(t)
}

func (n *node) tensorAttribute(name string) *value {
	a := n.attribute(name, kindTensor)
	if a == nil {
		return build.Unknown(true)
	}
	t := n.r.decoder.tensor(a.data)
	if t.name == "" {
		t.name = n.outputs[0]
	}
	n.Check(n.r.decoder.err)
	return n.decode(t)
}

func (n *node) decode(t *tensorProto) *value {
	v, err := n.r.decode(t)
	n.Check(err)
	if n.Failed() {
		return build.Unknown(true)
	}
	return v
}

func constantOfShape(n *node) *value {
	fill := build.Scalar(build.Float32, 0)
	if n.has("value") {
		fill = n.Reshape(n.tensorAttribute("value"), nil)
	}
	return n.Expand(fill, n.inputInts(0))
}

func shapeNode(n *node) *value {
	shape := n.in[0].Shape
	start, count := build.Slice(len(shape), n.int("start", 0), n.int("end", len(shape)), 1)
	dims := make([]float64, count)
	for i := range dims {
		dims[i] = float64(shape[start+i])
	}
	return build.ConstantOf(build.Int64, network.Shape{count}, dims...)
}
