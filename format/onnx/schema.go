package onnx

import (
	"cmp"
	"fmt"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
)

// The numbers of the fields in use, from onnx.proto.
const (
	modelIRVersion, modelProducer, modelGraph, modelOpset, modelMetadata = 1, 2, 7, 8, 14
	modelFunctions                                                       = 25
	opsetDomain, opsetVersion                                            = 1, 2

	graphNode, graphName, graphInitializer, graphInput, graphOutput, graphSparse = 1, 2, 5, 11, 12, 15

	nodeInput, nodeOutput, nodeName, nodeOp, nodeAttribute, nodeDomain, nodeOverload = 1, 2, 3, 4, 5, 7, 8

	functionName, functionInput, functionOutput, functionNode = 1, 4, 5, 7
	functionDomain, functionDefault, functionOverload         = 10, 11, 13

	attrName, attrFloat, attrInt, attrString, attrTensor = 1, 2, 3, 4, 5
	attrGraph, attrFloats, attrInts, attrType            = 6, 7, 8, 20
	attrStrings, attrReference                           = 9, 21

	infoName, infoType, typeTensor, typeElement, typeShape, shapeDim, dimValue = 1, 2, 1, 1, 2, 1, 1

	tensorDims, tensorType, tensorSegment, tensorFloats, tensorInt32s, tensorInt64s = 1, 2, 3, 4, 5, 7
	tensorName, tensorRaw, tensorDoubles, tensorUint64s, tensorExternal             = 8, 9, 10, 11, 13
	tensorLocation, entryKey, entryValue                                            = 14, 1, 2
)

// The values of AttributeProto.type.
const kindFloat, kindInt, kindString, kindTensor, kindGraph, kindFloats, kindInts, kindStrings = 1, 2, 3, 4, 5, 6, 7, 8

// maxParts limits the nodes, initializers, inputs and outputs of a model together.
const maxParts = 1 << 20

// A graphProto is what is used of a graph. Byte slices point into the file.
type graphProto struct {
	nodes           []nodeProto
	initializers    []*tensorProto
	inputs, outputs []valueInfo
	sparse          bool // has sparse initializers
}

type nodeProto struct {
	name, op, domain string
	overload         string // of a local function
	inputs, outputs  []string
	attributes       []attribute
}

type attribute struct {
	name      string
	kind      int64
	ints      []int64
	floats    []byte // little-endian float32
	data      []byte // a string, a tensor or a graph
	strings   []string
	reference string // to an attribute of the call, within a function
}

type tensorProto struct {
	name      string
	dims      []int64
	typ       build.Type
	raw       []byte  // little-endian entries, from whichever field held them
	ints      []int64 // entries held as varints
	segmented bool
	external  bool
	place     map[string]string // of external data
}

type valueInfo struct {
	name     string
	typ      build.Type
	hasShape bool
	dims     []int64 // not positive where dynamic
}

// model returns a model's graph, and its version of the standard operators or 0.
func (d *decoder) model(data []byte) (g graphProto, opset int) {
	graphs := 0
	for f := range d.fields(data) {
		switch f.number {
		case modelGraph:
			g, graphs = d.graph(f.bytes()), graphs+1
		case modelMetadata:
			d.metadata(f)
		case modelFunctions:
			d.function(f)
		case modelOpset:
			domain, version := "", int64(0)
			for f := range f.fields() {
				switch f.number {
				case opsetDomain:
					domain = f.string()
				case opsetVersion:
					version = f.int()
				}
			}
			if standard(domain) {
				opset = int(version)
			}
			d.usesML = d.usesML || domain == mlDomain
		}
	}
	if opset == 0 && d.usesML { // it has no standard operator
		opset = MaxOpset
	}
	if graphs != 1 || opset == 0 {
		d.err = cmp.Or(d.err, errMalformed)
	}
	return g, opset
}

func standard(domain string) bool { return domain == "" || domain == "ai.onnx" }

func (d *decoder) graph(data []byte) (g graphProto) {
	for f := range d.fields(data) {
		switch f.number {
		case graphNode:
			g.nodes = append(g.nodes, d.node(f.bytes()))
		case graphInitializer:
			g.initializers = append(g.initializers, d.tensor(f.bytes()))
		case graphInput:
			g.inputs = append(g.inputs, d.valueInfo(f.bytes()))
		case graphOutput:
			g.outputs = append(g.outputs, d.valueInfo(f.bytes()))
		case graphSparse:
			g.sparse = true
		default:
			continue
		}
		d.countPart()
	}
	return g
}

func (d *decoder) countPart() {
	d.parts++
	if d.parts > maxParts {
		d.err = fmt.Errorf("the model exceeds the limit of %d nodes and tensors", maxParts)
	}
}

// function records a local function.
func (d *decoder) function(proto field) {
	key, fn := functionKey{}, new(function)
	for f := range proto.fields() {
		switch f.number {
		case functionName:
			key.name = f.string()
		case functionDomain:
			key.domain = f.string()
		case functionOverload:
			key.overload = f.string()
		case functionInput:
			fn.body.inputs = append(fn.body.inputs, valueInfo{name: f.string()})
		case functionOutput:
			fn.body.outputs = append(fn.body.outputs, valueInfo{name: f.string()})
		case functionNode:
			fn.body.nodes = append(fn.body.nodes, d.node(f.bytes()))
		case functionDefault:
			fn.defaults = append(fn.defaults, d.attribute(f.bytes()))
			f.require(len(fn.defaults) <= maxAttributes)
		}
		d.countPart()
	}
	if d.functions == nil {
		d.functions = map[functionKey]*function{}
	}
	proto.require(d.functions[key] == nil)
	d.functions[key] = fn
}

func (d *decoder) node(data []byte) (n nodeProto) {
	for f := range d.fields(data) {
		switch f.number {
		case nodeInput:
			n.inputs = append(n.inputs, f.string())
		case nodeOutput:
			n.outputs = append(n.outputs, f.string())
		case nodeName:
			n.name = f.string()
		case nodeOp:
			n.op = f.string()
		case nodeAttribute:
			n.attributes = append(n.attributes, d.attribute(f.bytes()))
			f.require(len(n.attributes) <= maxAttributes)
		case nodeDomain:
			n.domain = f.string()
		case nodeOverload:
			n.overload = f.string()
		}
	}
	return n
}

// maxAttributes is far more than any operator has.
const maxAttributes = 256

func (d *decoder) attribute(data []byte) (a attribute) {
	for f := range d.fields(data) {
		switch f.number {
		case attrName:
			a.name = f.string()
		case attrType:
			a.kind = f.int()
		case attrFloat, attrFloats:
			a.floats = f.appendFixed(a.floats, 4)
		case attrInt, attrInts:
			a.ints = f.appendInts(a.ints)
		case attrString, attrTensor, attrGraph:
			a.data = f.bytes()
		case attrStrings:
			a.strings = append(a.strings, f.string())
		case attrReference:
			a.reference = f.string()
		}
	}
	// Some writers leave out a value of zero.
	if a.kind == kindInt && a.ints == nil {
		a.ints = []int64{0}
	}
	if a.kind == kindFloat && a.floats == nil {
		a.floats = make([]byte, 4)
	}
	if a.kind == kindInt && len(a.ints) != 1 || a.kind == kindFloat && len(a.floats) != 4 {
		d.err = errMalformed
	}
	return a
}

func (d *decoder) tensor(data []byte) *tensorProto {
	t := new(tensorProto)
	for f := range d.fields(data) {
		switch f.number {
		case tensorDims:
			t.dims = f.appendInts(t.dims)
		case tensorType:
			t.typ = build.Type(f.int())
		case tensorSegment:
			t.segmented = true
		case tensorName:
			t.name = f.string()
		case tensorRaw:
			t.raw = f.appendFixed(t.raw, 1)
		case tensorFloats:
			t.raw = f.appendFixed(t.raw, 4)
		case tensorDoubles:
			t.raw = f.appendFixed(t.raw, 8)
		case tensorInt32s, tensorInt64s, tensorUint64s:
			t.ints = f.appendInts(t.ints)
		case tensorLocation:
			t.external = f.int() != 0
		case tensorExternal:
			t.addPlace(f)
		}
	}
	return t
}

func (t *tensorProto) addPlace(entry field) {
	var key, value string
	for f := range entry.fields() {
		switch f.number {
		case entryKey:
			key = f.string()
		case entryValue:
			value = f.string()
		}
	}
	if t.place == nil {
		t.place = map[string]string{}
	}
	t.place[key] = value
}

func (d *decoder) valueInfo(data []byte) (v valueInfo) {
	for f := range d.fields(data) {
		switch f.number {
		case infoName:
			v.name = f.string()
		case infoType:
			for f := range f.fields() {
				if f.number == typeTensor {
					v.tensorType(f)
				}
			}
		}
	}
	return v
}

func (v *valueInfo) tensorType(tensor field) {
	for f := range tensor.fields() {
		switch f.number {
		case typeElement:
			v.typ = build.Type(f.int())
		case typeShape:
			v.hasShape = true
			for dim := range f.fields() {
				if dim.number == shapeDim {
					v.dims = append(v.dims, dimension(dim))
				}
			}
		}
	}
}

func dimension(dim field) (size int64) {
	for f := range dim.fields() {
		if f.number == dimValue {
			size = f.int()
		}
	}
	return size
}
