package onnx

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// writeLayer writes the nodes and initializers of the current layer.
func (w *writer) writeLayer() error {
	in := make([]string, len(w.layer.Args))
	for i, a := range w.layer.Args {
		in[i] = w.argument(i, a)
	}
	if w.writeSmooth(in) || w.writeStep(in) {
		return nil
	}
	var none message
	switch op := w.layer.Op.(type) {
	case network.Input:
	case network.Constant:
		w.store(w.output, op.Value)
	case network.Dense:
		w.dense(op, in[0])
	case network.Conv:
		if !w.layer.Type.IsFloat() {
			return w.inFloats(in[0], op)
		}
		w.conv(op, in[0])
	case network.BatchNorm:
		w.batchNorm(op, in[0])
	case network.MaxPool:
		w.last("MaxPool", none.withWindow(op.Window).withFlag("ceil_mode", op.Ceil), in[0])
	case network.AveragePool:
		w.last("AveragePool", none.withWindow(op.Window).withFlag("ceil_mode", op.Ceil).withFlag("count_include_pad",
			op.CountPads), in[0])
	case network.Dropout:
		w.last("Dropout", nil, in[0], w.scalar("ratio", op.Ratio))
	case network.Activation, network.Binary:
		if op == network.PReLU {
			w.prelu(in[0], in[1])
		} else {
			w.last(strings.Replace(op.String(), "ReLU", "Relu", 1), nil, in...)
		}
	case network.LeakyReLU:
		w.leakyReLU(op, in[0])
	case network.Clip:
		w.last("Clip", nil, in[0], w.limit("min", op.Min), w.limit("max", op.Max))
	case network.Softmax:
		w.last(op.String(), none.withInt("axis", op.Axis), in[0])
	case network.LpNorm:
		w.last(op.String(), none.withInt("axis", op.Axis).withInt("p", op.P), in[0])
	case network.Reduce:
		w.reduce(op, in[0])
	case network.Reshape:
		w.reshape(w.output, in[0], op.Shape)
	case network.Select:
		w.selection(op, in)
	case network.Resample:
		return w.resample(op, in[0])
	case network.Cast:
		w.cast(w.output, in[0], op.To)
	default:
		return fmt.Errorf("%v cannot be written as ONNX", op)
	}
	return nil
}

// argument returns the name of argument i, which is cast first if it is a constant of another type.
func (w *writer) argument(i int, a network.Value) string {
	_, isCast := w.layer.Op.(network.Cast)
	_, isChoice := w.layer.Op.(network.Where)
	want := w.net.ArgumentType(w.layer)
	if isCast || isChoice && i == 0 || w.net.Layers[a].Type == want {
		return w.names[a]
	}
	return w.cast(w.fresh(w.output+".Cast"), w.names[a], want)
}

func (w *writer) cast(output, x string, to network.Type) string {
	return w.node("Cast", output, message{}.withInt("to", int(build.TypeOf(to))), []string{x})
}

func (w *writer) argumentShape(i int) network.Shape { return w.net.Layers[w.layer.Args[i]].Shape }

func (w *writer) reshape(output, x string, shape network.Shape) string {
	var attributes message
	if shape.Size() == 0 {
		attributes = attributes.withFlag("allowzero", true)
	}
	return w.node("Reshape", output, attributes, []string{x, w.list("shape", shape...)})
}

func (w *writer) dense(op network.Dense, x string) {
	weight, hasBias := w.weight("weight", op.Weight), op.Bias.Len() > 0
	if len(w.layer.Shape) == 2 && w.layer.Type.IsFloat() && (hasBias || !op.InputMajor) {
		w.last("Gemm", message{}.withFlag("transB", !op.InputMajor), w.withBias(op.Bias, x, weight)...)
		return
	}
	if !op.InputMajor {
		weight = w.step("Transpose", message{}.withInts("perm", []int{1, 0}), weight)
	}
	if hasBias {
		w.last("Add", nil, w.withBias(op.Bias, w.step("MatMul", nil, x, weight))...)
	} else {
		w.last("MatMul", nil, x, weight)
	}
}

// withBias returns the inputs, followed by the bias if there is one.
func (w *writer) withBias(bias network.Tensor, inputs ...string) []string {
	if bias.Len() > 0 {
		return append(inputs, w.vector("bias", bias))
	}
	return inputs
}

func (m message) withWindow(w network.Window) message {
	m = m.withInts("kernel_shape", w.Kernel).withInts("strides", w.Strides).withInts("pads", w.Pads)
	if slices.Max(w.Dilations) > 1 {
		m = m.withInts("dilations", w.Dilations)
	}
	return m
}

func (w *writer) conv(op network.Conv, x string) {
	attributes := message{}.withWindow(op.Window).withInt("group", op.Groups)
	if op.Transposed {
		// onnxruntime needs less output padding than a stride. A whole stride is a further input of zeros.
		rank := len(w.layer.Shape)
		pads, rest := make([]int, 2*rank), make([]int, rank-2)
		for a, p := range op.OutputPadding {
			pads[rank+2+a], rest[a] = p/op.Strides[a], p%op.Strides[a]
		}
		if slices.Max(pads) > 0 {
			x = w.step("Pad", nil, x, w.list("pads", pads...))
		}
		attributes = attributes.withInts("output_padding", rest)
	}
	w.last(op.String(), attributes, w.withBias(op.Bias, x, w.weight("weight", op.Weight))...)
}

func (w *writer) batchNorm(op network.BatchNorm, x string) {
	// The attribute is a float32, so a float64 variance takes up the difference.
	epsilon := float64(float32(op.Epsilon))
	if w.layer.Type == network.Float64 && epsilon != op.Epsilon {
		op.Variance = network.NewTensor(network.Float64, nil, op.Variance.Float64s())
		for i := range op.Variance.F64 {
			op.Variance.F64[i] += op.Epsilon - epsilon
		}
	}
	w.last("BatchNormalization", message{}.withFloat("epsilon", epsilon), x,
		w.vector("scale", op.Scale), w.vector("bias", op.Bias), w.vector("mean", op.Mean), w.vector("variance",
			op.Variance))
}

func (w *writer) leakyReLU(op network.LeakyReLU, x string) {
	if w.layer.Type == network.Float64 { // an attribute would round the slope
		w.prelu(x, w.scalar("slope", op.Alpha))
	} else {
		w.last("LeakyRelu", message{}.withFloat("alpha", op.Alpha), x)
	}
}

func (w *writer) prelu(x, slope string) {
	if w.layer.Type != network.Float64 || w.opset <= 18 {
		w.last("PRelu", nil, x, slope)
		return
	}
	zero := w.scalar("zero", 0) // onnxruntime has no float64 PRelu in later opsets
	w.last("Add", nil, w.step("Max", nil, x, zero), w.step("Mul", nil, w.step("Min", nil, x, zero), slope))
}

// limit stores a limit of Clip. An open side is an input with no name.
func (w *writer) limit(role string, x float64) string {
	if math.IsInf(x, 0) {
		return ""
	}
	return w.scalar(role, x)
}

func (w *writer) reduce(op network.Reduce, x string) {
	if len(op.Axes) == 0 {
		w.last("Identity", nil, x)
		return
	}
	attributes := message{}.withFlag("keepdims", op.KeepDims)
	in := []string{x}
	if w.opset >= 18 || op.String() == "ReduceSum" {
		in = append(in, w.list("axes", op.Axes...))
	} else {
		attributes = attributes.withInts("axes", op.Axes)
	}
	if w.layer.Type != network.Bool {
		w.last(op.String(), attributes, in...)
		return
	}
	in[0] = w.cast(w.fresh(w.output+".Cast"), x, network.Int32) // ONNX reduces booleans only from opset 20
	w.cast(w.output, w.step(op.String(), attributes, in...), network.Bool)
}

// selection writes an index map as the Transpose or Concat that it came from, or else as a Gather.
func (w *writer) selection(op network.Select, in []string) {
	switch {
	case op.Kind == "Transpose" && len(op.Axes) > 0:
		w.last("Transpose", message{}.withInts("perm", op.Axes), in...)
		return
	case op.Kind == "Concat" && len(op.Axes) == 1:
		w.last("Concat", message{}.withInt("axis", op.Axes[0]), in...)
		return
	}
	total := 0
	for i, x := range in {
		size := w.argumentShape(i).Size()
		in[i], total = w.reshape(w.fresh(w.output+".flat"), x, network.Shape{size}), total+size
	}
	index := make([]int, len(op.Index))
	for i, at := range op.Index {
		index[i] = int(at)
		if at < 0 {
			index[i] = total
		}
	}
	if slices.Contains(index, total) {
		in = append(in, w.vector("zero", network.Tensor{F32: []float32{0}}))
	}
	if len(in) > 1 {
		in[0] = w.step("Concat", message{}.withInt("axis", 0), in...)
	}
	w.last("Gather", nil, in[0], w.integers("index", op.Shape, index))
}

// resample writes the taps as a matrix that multiplies the axis from the left.
func (w *writer) resample(op network.Resample, x string) error {
	outer, along, inner := w.argumentShape(0).Around(op.Axis)
	shape := network.Shape{len(op.Taps), along}
	if err := shape.Check(); err != nil {
		return err
	}
	matrix := network.Tensor{Shape: shape, F64: make([]float64, shape.Size())}
	for i, taps := range op.Taps {
		for _, t := range taps {
			matrix.F64[i*along+t.From] = t.Weight
		}
	}
	x = w.reshape(w.fresh(w.output+".lines"), x, network.Shape{outer, along, inner})
	w.reshape(w.output, w.step("MatMul", nil, w.weight("taps", matrix), x), w.layer.Shape)
	return nil
}
