package onnx

import (
	"math"
	"slices"
	"strconv"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// mlDomain holds the operators that skl2onnx writes for scikit-learn.
const mlDomain = "ai.onnx.ml"

// mlOperators is sorted by name.
var mlOperators = [...]operator{
	{"ArrayFeatureExtractor", "XX", "", featureExtractor},
	{"Binarizer", "X", "threshold", binarizer},
	{"FeatureVectorizer", "X+", "inputdimensions", featureVectorizer},
	{"Imputer", "X", "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64", imputer},
	{"LabelEncoder", "X", labelEncoderAttributes, labelEncoder},
	{"LinearClassifier", "X", "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform",
		linearClassifier},
	{"LinearRegressor", "X", "coefficients intercepts post_transform targets", linearRegressor},
	{"Normalizer", "X", "norm", normalizer},
	{"OneHotEncoder", "X", "cats_int64s cats_strings zeros", oneHotEncoder},
	{"Scaler", "X", "offset scale", scaler},
	{"ZipMap", "X", "classlabels_int64s classlabels_strings", zipMap},
}

// vector returns an attribute as a constant vector, or nil if it is absent.
func (n *node) vector(name string) *value {
	a := n.attribute(name, kindFloats)
	if a == nil || len(a.floats) == 0 {
		return nil
	}
	entries := floatsOf[float32](a.floats)
	return build.Constant(build.Float32, network.Tensor{Shape: network.Shape{len(entries)}, F32: entries})
}

// wholes is like vector, for a list of integers.
func (n *node) wholes(name string) *value {
	a := n.attribute(name, kindInts)
	if a == nil || len(a.ints) == 0 {
		return nil
	}
	return n.decode(&tensorProto{typ: build.Int64, ints: a.ints, dims: []int64{int64(len(a.ints))}})
}

// rows returns input i as a matrix of float32, with a row for each sample.
func (n *node) rows(i int) *value {
	x := n.Cast(n.in[i], build.Float32)
	if x.Rank() == 1 {
		x = n.Unsqueeze(x, 0)
	}
	n.Require(x.Rank() == 2, "its input of shape %v is not a matrix", x.Shape)
	return x
}

func scaler(n *node) *value {
	x := n.in[0]
	offset := n.vector("offset")
	scale := n.vector("scale")
	if offset == nil || scale == nil {
		return n.Fail("it needs both an offset and a scale")
	}
	if !x.Type.IsFloat() {
		x = n.Cast(x, build.Float32)
	}
	y := n.Affine(n.Apply(network.Sub, x, n.Cast(offset, x.Type)), n.Cast(scale, x.Type), nil)
	return n.Cast(y, build.Float32)
}

func normalizer(n *node) *value {
	x, norm := n.rows(0), n.choice("norm", "MAX", "L1", "L2")
	var y *value
	switch {
	case n.Failed():
		return nil
	case norm == "L1" && n.isSoftmax(x): // skl2onnx normalises probabilities again
		y = x // the softmax's allowance for rounding covers that
	case norm == "MAX":
		y = n.Apply(network.Div, x, n.Apply(network.Reduce{With: network.Max, Axes: []int{1}, KeepDims: true}, x))
	default:
		y = n.Apply(network.LpNorm{Axis: 1, P: int(norm[1] - '0')}, x)
	}
	if n.in[0].Rank() == 1 {
		return n.Reshape(y, n.in[0].Shape)
	}
	return y
}

// isSoftmax reports whether each row of the matrix x is the result of a softmax.
func (n *node) isSoftmax(x *value) bool {
	op, ok := n.Layers.Layer(x.Layer).Op.(network.Softmax)
	return ok && op == network.Softmax{Axis: 1}
}

func imputer(n *node) *value {
	x := n.in[0]
	if x.Type.IsFloat() && math.IsNaN(n.float("replaced_value_float", 0)) { // a region holds only numbers
		return x
	}
	missing, fill := build.Scalar(x.Type, n.float("replaced_value_float", 0)), n.vector("imputed_value_floats")
	if !x.Type.IsFloat() {
		missing, fill = build.Scalar(x.Type, float64(n.int("replaced_value_int64", 0))), n.wholes("imputed_value_int64s")
	}
	if fill == nil {
		return n.Fail("it has no imputed values")
	}
	return n.Where(n.Compare(network.Equal, x, missing), n.Cast(fill, x.Type), x)
}

func binarizer(n *node) *value {
	x := n.in[0]
	limit := build.Scalar(build.Float32, n.float("threshold", 0))
	return n.Cast(n.Compare(network.Greater, n.Cast(x, build.Float32), limit), x.Type)
}

func featureExtractor(n *node) *value {
	x := n.in[0]
	if x.Rank() == 1 {
		x = n.Unsqueeze(x, 0)
	}
	return n.Gather(x, n.Axis(-1, x.Rank()), n.Reshape(n.integer(1), network.Shape{-1}))
}

func featureVectorizer(n *node) *value {
	widths, parts := n.ints("inputdimensions"), make([]*value, len(n.in))
	n.Require(len(widths) == len(parts), "it has %d widths for %d inputs", len(widths), len(parts))
	for i := 0; i < len(parts) && !n.Failed(); i++ {
		parts[i] = n.rows(i)
		if !n.Failed() && parts[i].Shape[1] != widths[i] {
			n.Refuse("FeatureVectorizer that pads or cuts an input")
		}
	}
	if n.Failed() {
		return nil
	}
	return n.Concat(1, parts...)
}

// linearModel returns so many weighted sums of each row of the input.
func (n *node) linearModel(sums int) *value {
	x, weights := n.rows(0), n.vector("coefficients")
	if weights == nil || sums < 1 {
		return n.Fail("it has no coefficients")
	}
	op := network.Dense{Weight: n.Reshape(weights, network.Shape{sums, -1}).Value}
	if intercepts := n.vector("intercepts"); intercepts != nil {
		op.Bias = intercepts.Value
	}
	return n.Apply(op, x)
}

func linearRegressor(n *node) *value {
	n.choice("post_transform", "NONE")
	return n.linearModel(n.int("targets", 1))
}

func linearClassifier(n *node) *value {
	labels, names := n.classes("classlabels_ints")
	intercepts := n.vector("intercepts")
	if intercepts == nil || intercepts.Shape[0] != len(names) || len(names) < 2 {
		return n.Refuse("LinearClassifier without one score for each of several classes")
	}
	raw := n.linearModel(len(names))
	scores := raw
	switch n.choice("post_transform", "NONE", "SOFTMAX", "LOGISTIC") {
	case "SOFTMAX":
		scores = n.Apply(network.Softmax{Axis: 1}, raw)
	case "LOGISTIC":
		scores = n.Apply(network.Sigmoid, raw)
	}
	n.r.noteClasses(scores, names)
	n.more = []*value{scores}
	return n.topLabel(raw, labels)
}

// topLabel returns the label of the greatest score in each row.
func (n *node) topLabel(scores, labels *value) *value {
	return n.Gather(labels, 0, n.ArgMax(network.ArgMax{Axis: 1}, scores))
}

// zipMap leaves the scores as a tensor, in the order of their classes.
func zipMap(n *node) *value {
	x := n.in[0]
	_, names := n.classes("classlabels_int64s")
	n.Require(x.Rank() > 0 && x.Shape[x.Rank()-1] == len(names), "it has %d labels for scores of shape %v",
		len(names), x.Shape)
	n.r.noteClasses(x, names)
	return x
}

// classes returns a classifier's labels, and their names. A label that is text stands as its position.
func (n *node) classes(numbered string) (labels *value, names []string) {
	var numbers []float64
	for i, name := range n.strings("classlabels_strings") {
		numbers, names = append(numbers, float64(i)), append(names, name)
	}
	if a := n.attribute(numbered, kindInts); a != nil && names == nil {
		for _, label := range a.ints {
			numbers, names = append(numbers, float64(label)), append(names, strconv.FormatInt(label, 10))
		}
	}
	return build.ConstantOf(build.Int64, network.Shape{len(numbers)}, numbers...), names
}

// noteClasses records the names of the entries of a tensor.
func (r *reader) noteClasses(scores *value, names []string) {
	if scores.IsVariable() && scores.Shape.Size() == len(names) {
		r.classes[scores.Layer] = names
	}
}

// nameEntries gives a pipeline's outputs the names of their classes, and its inputs those of their columns.
func (r *reader) nameEntries(net *network.Network) {
	if !r.decoder.usesML {
		return
	}
	for v := net.Out[0]; len(net.Out) == 1 && net.Names.Classes == nil; v = net.Layers[v].Args[0] {
		net.Names.Classes = r.classes[v]
		if _, same := net.Layers[v].Op.(network.Reshape); !same {
			break
		}
	}
	categories := map[string][]string{}
	isWide := func(v network.Value) bool { return net.Size(v) != 1 }
	if net.Names.Columns == nil && len(net.In) > 1 && !slices.ContainsFunc(net.In, isWide) {
		for _, v := range net.In {
			name := net.Layers[v].Name
			net.Names.Columns = append(net.Names.Columns, name)
			if texts := r.categories[column{v, 1}]; texts != nil {
				categories[name] = texts
			}
		}
	}
	if len(categories) > 0 {
		net.Names.Categories = categories
		net.Names.Features = withCategories(net)
	}
}

// withCategories returns the network's table, in which each input of text keeps to its categories. No distance
// between two of them means anything, so it does not move near a sample.
func withCategories(net *network.Network) *feature.Table {
	table := net.Features()
	if table == nil {
		return nil
	}
	table.Observed = false
	for i := range table.Inputs {
		if in := &table.Inputs[i]; net.Names.Categories[in.Name] != nil {
			in.Min, in.Max = 0, float64(len(net.Names.Categories[in.Name])-1)
			in.Integer, in.Epsilon = true, new(float64)
		}
	}
	return table
}
