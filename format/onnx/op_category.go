package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// A network holds only numbers. So an input of text stands as its position among the categories of the encoder that
// reads it, and a label of text as its position among the classes. Nothing else may look at such a tensor.

// textMovers are the operators that pass text on.
var textMovers = []string{
	"ArrayFeatureExtractor", "Concat", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze",
}

// A column is one entry of an input of text. The zero value is text of any other origin.
type column struct {
	input network.Value
	entry int // from 1
}

// columnsOf returns the origin of each entry of a tensor of text, given those of the tensors that it is made of.
func (r *reader) columnsOf(v network.Value) []column {
	if columns, known := r.columns[v]; known {
		return columns
	}
	layer := r.graph.Layers.Layer(v)
	var parts [][]column
	for _, a := range layer.Args {
		parts = append(parts, r.columnsOf(a))
	}
	columns := make([]column, layer.Shape.Size())
	switch op := layer.Op.(type) {
	case network.Input:
		for i := range columns {
			columns[i] = column{v, i + 1}
		}
	case network.Reshape:
		columns = parts[0]
	case network.Select:
		columns = index.Pick(op.Index, parts...)
	}
	r.columns[v] = columns
	return columns
}

// followText refuses a node that computes on text, and reports whether its result is text.
func (n *node) followText() bool {
	if !slices.ContainsFunc(n.in, func(v *value) bool { return n.r.texts[v] }) {
		return false
	}
	moves := slices.Contains(textMovers, n.op)
	if !moves && n.op != "OneHotEncoder" && n.op != "LabelEncoder" && n.op != "Shape" {
		n.Refuse("%s of text", n.op)
	}
	return moves
}

// positions returns the integers that stand for so many texts.
func positions(shape network.Shape) *value {
	numbers := make([]float64, shape.Size())
	for i := range numbers {
		numbers[i] = float64(i)
	}
	return build.ConstantOf(build.Int64, shape, numbers...)
}

// matches returns, along a new last axis, 1 for each category that the input equals and 0 for the rest.
func (n *node) matches(texts []string, numbers *value, typ build.Type) *value {
	x := n.in[0]
	switch {
	case n.r.texts[x] != (texts != nil) || texts == nil && numbers == nil:
		return n.Fail("it has no categories of its input's type")
	case texts != nil:
		n.claim(x, texts)
		numbers = positions(network.Shape{len(texts)})
	default:
		x = n.Cast(x, numbers.Type)
	}
	if n.Failed() {
		return build.Unknown(false)
	}
	if sorted := slices.Sorted(slices.Values(numbers.Value.Float64s())); len(slices.Compact(sorted)) < len(sorted) {
		return n.Fail("it lists a category twice")
	}
	return n.Cast(n.Compare(network.Equal, n.Unsqueeze(x, x.Rank()), numbers), typ)
}

// claim records the categories that give meaning to the entries of x.
func (n *node) claim(x *value, texts []string) {
	if x.IsConstant {
		n.Refuse("%s of constant text", n.op)
		return
	}
	for _, c := range n.r.columnsOf(x.Layer) {
		if earlier, claimed := n.r.categories[c]; c.entry == 0 || claimed && !slices.Equal(earlier, texts) {
			n.Refuse("%s of text that is no input, or that another encoder reads with other categories", n.op)
		}
		n.r.categories[c] = texts
	}
}

func oneHotEncoder(n *node) *value {
	hot := n.matches(n.strings("cats_strings"), n.wholes("cats_int64s"), build.Float32)
	if n.flag("zeros", true) || n.Failed() {
		return hot
	}
	// An unknown category is an error, so the result is undefined there.
	count := n.Apply(network.Reduce{Axes: []int{hot.Rank() - 1}, KeepDims: true}, hot)
	return n.Apply(network.Add, hot, n.ZerosWherePositive(n.WithScalar(network.Sub, count, 0.5)))
}

const labelEncoderAttributes = "default_float default_int64 keys_floats keys_int64s keys_strings values_floats " +
	"values_int64s"

func labelEncoder(n *node) *value {
	keys, values := n.wholes("keys_int64s"), n.wholes("values_int64s")
	usual := build.Scalar(build.Int64, float64(n.int("default_int64", -1)))
	if keys == nil {
		keys = n.vector("keys_floats")
	}
	if values == nil {
		values, usual = n.vector("values_floats"), build.Scalar(build.Float32, n.float("default_float", 0))
	}
	if values == nil {
		return n.Fail("it has no values")
	}
	hot := n.matches(n.strings("keys_strings"), keys, values.Type)
	if n.Failed() {
		return nil
	}
	none := n.Apply(network.Sub, build.Scalar(values.Type, 1), n.Apply(network.Reduce{Axes: []int{hot.Rank() - 1}}, hot))
	return n.Apply(network.Add, n.MatMul(hot, values), n.Apply(network.Mul, none, usual))
}
