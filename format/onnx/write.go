package onnx

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/network"
)

// WriteFile saves a network as an ONNX model, replacing the file atomically.
func WriteFile(path string, net *network.Network) error {
	data, err := Encode(net)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return fileio.WriteFile(path, data)
}

// Encode returns a network as an ONNX model with fixed shapes, keeping the names of its tensors.
// The opset is 17, or 22 where an operator needs that.
func Encode(net *network.Network) ([]byte, error) {
	w := writer{net: net, opset: 17, names: make([]string, len(net.Layers)), taken: map[string]bool{}}
	irVersion := 8
	if slices.ContainsFunc(net.Layers, needsOpset22) {
		w.opset, irVersion = 22, 10
	}
	w.nameTensors()
	w.graph = w.graph.string(graphName, "lodestar")
	for i, needed := range net.Needed(net.Out...) {
		w.layer, w.output = &net.Layers[i], w.names[i]
		if needed {
			if err := w.writeLayer(); err != nil {
				return nil, fmt.Errorf("layer %q: %w", w.layer.Label(), err)
			}
		}
	}
	for _, v := range net.In {
		w.declare(graphInput, w.names[v], v)
	}
	for i, v := range net.Out {
		w.layer, w.output = &net.Layers[v], w.names[v]
		if _, stored := w.layer.Op.(network.Constant); stored || slices.Contains(net.In, v) ||
			slices.Contains(net.Out[:i], v) {
			w.output = w.fresh("output")
			w.last("Identity", nil, w.names[v])
		}
		w.declare(graphOutput, w.output, v)
	}
	if len(w.graph) > math.MaxInt32-1<<10 {
		return nil, fmt.Errorf("the model takes %d bytes, but an ONNX file holds at most 2 GiB", len(w.graph))
	}
	model := message{}.int(modelIRVersion, irVersion).string(modelProducer, "lodestar")
	return model.bytes(modelGraph, w.graph).bytes(modelOpset,
		message{}.int(opsetVersion, w.opset)).withMetadata(net), nil
}

// needsOpset22 reports whether earlier opsets lack an operator or attribute that the layer needs, or misjudge
// its partial windows.
func needsOpset22(l network.Layer) bool {
	switch op := l.Op.(type) {
	case network.AveragePool:
		return op.Ceil || slices.Max(op.Dilations) > 1
	case network.MaxPool:
		return op.Ceil
	case network.Activation:
		return op == network.Gelu || op == network.GeluTanh
	}
	return false
}

// A writer encodes one network.
type writer struct {
	net    *network.Network
	opset  int
	names  []string // of each layer's tensor
	taken  map[string]bool
	graph  message
	layer  *network.Layer // being written
	output string         // its tensor's name
}

// nameTensors gives each layer its own name if it is the first to have it, and otherwise a new one.
func (w *writer) nameTensors() {
	for i, l := range w.net.Layers {
		if l.Name != "" && !w.taken[l.Name] {
			w.names[i], w.taken[l.Name] = l.Name, true
		}
	}
	for i, l := range w.net.Layers {
		switch {
		case w.names[i] != "":
		case slices.Contains(w.net.In, network.Value(i)):
			w.names[i] = w.fresh("input")
		case slices.Contains(w.net.Out, network.Value(i)):
			w.names[i] = w.fresh("output")
		default:
			w.names[i] = w.fresh(fmt.Sprintf("%v_%d", l.Op, i))
		}
	}
}

// fresh returns an unused name that starts with base.
func (w *writer) fresh(base string) string {
	name := base
	for i := 1; w.taken[name]; i++ {
		name = fmt.Sprintf("%s_%d", base, i)
	}
	w.taken[name] = true
	return name
}

func (w *writer) declare(field protowire.Number, name string, v network.Value) {
	l := &w.net.Layers[v]
	var shape message
	for _, d := range l.Shape {
		shape = shape.bytes(shapeDim, message{}.int(dimValue, d))
	}
	tensor := message{}.int(typeElement, int(build.TypeOf(l.Type))).bytes(typeShape, shape)
	w.graph = w.graph.bytes(field,
		message{}.string(infoName, name).bytes(infoType, message{}.bytes(typeTensor, tensor)))
}

// node writes a node with encoded attributes.
func (w *writer) node(op, output string, attributes message, inputs []string) string {
	n := message{}.string(nodeInput, inputs...).string(nodeOutput, output).string(nodeName, output).string(nodeOp, op)
	w.graph = w.graph.bytes(graphNode, append(n, attributes...))
	return output
}

// step writes a node that yields an intermediate tensor, and returns its name.
func (w *writer) step(op string, attributes message, inputs ...string) string {
	return w.node(op, w.fresh(w.output+"."+op), attributes, inputs)
}

// last writes the node that yields the layer's tensor.
func (w *writer) last(op string, attributes message, inputs ...string) {
	w.node(op, w.output, attributes, inputs)
}

func rawTensor(name string, typ build.Type, shape network.Shape, raw []byte) message {
	return message{}.int(tensorDims, shape...).int(tensorType, int(typ)).string(tensorName, name).bytes(tensorRaw, raw)
}

func (w *writer) initializer(name string, typ build.Type, shape network.Shape, raw []byte) string {
	w.graph = w.graph.bytes(graphInitializer, rawTensor(name, typ, shape, raw))
	return name
}

// store writes a tensor of the layer's type under the given name.
func (w *writer) store(name string, t network.Tensor) string {
	w.graph = w.graph.bytes(graphInitializer, EncodeTensor(name, w.layer.Type, t))
	return name
}

// EncodeTensor returns a tensor as a TensorProto of the given name and element type.
func EncodeTensor(name string, elem network.Type, t network.Tensor) []byte {
	typ := build.TypeOf(elem)
	raw := memory.Make[byte](t.Len() * typ.Width())[:0]
	for i := range t.Len() {
		switch x := t.At(i); typ {
		case build.Float16:
			raw = binary.LittleEndian.AppendUint16(raw, float16.Fromfloat32(float32(x)).Bits())
		case build.Float32:
			raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(x)))
		case build.Float64:
			raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(x))
		default:
			raw = binary.LittleEndian.AppendUint64(raw, uint64(int64(x)))[:len(raw)+typ.Width()]
		}
	}
	return rawTensor(name, typ, t.Shape, raw)
}

// weight stores one of the layer's tensors, and returns its name.
func (w *writer) weight(role string, t network.Tensor) string {
	return w.store(w.fresh(w.output+"."+role), t)
}

// vector stores a tensor as one of a single axis.
func (w *writer) vector(role string, t network.Tensor) string {
	t.Shape = network.Shape{t.Len()}
	return w.weight(role, t)
}

func (w *writer) scalar(role string, x float64) string {
	return w.weight(role, network.Tensor{F64: []float64{x}})
}

// integers stores an int64 tensor, and returns its name.
func (w *writer) integers(role string, shape network.Shape, values []int) string {
	raw := make([]byte, 0, 8*len(values))
	for _, v := range values {
		raw = binary.LittleEndian.AppendUint64(raw, uint64(v))
	}
	return w.initializer(w.fresh(w.output+"."+role), build.Int64, shape, raw)
}

func (w *writer) list(role string, values ...int) string {
	return w.integers(role, network.Shape{len(values)}, values)
}

// The following methods append an attribute to those of a node.

func (m message) attribute(name string, kind int, value message) message {
	return m.bytes(nodeAttribute, append(message{}.string(attrName, name), value.int(attrType, kind)...))
}

func (m message) withInt(name string, v int) message {
	return m.attribute(name, kindInt, message{}.int(attrInt, v))
}

func (m message) withFlag(name string, v bool) message { return m.withInt(name, int(build.Truth(v))) }

func (m message) withInts(name string, v []int) message {
	return m.attribute(name, kindInts, message{}.int(attrInts, v...))
}

func (m message) withFloat(name string, v float64) message {
	return m.attribute(name, kindFloat, message{}.float(attrFloat, float32(v)))
}
