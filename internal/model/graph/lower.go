package graph

import (
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Source is a network, and the tensors of it that the graph is to yield.
type Source struct {
	Network *network.Network
	// Values is nil for the network's outputs.
	Values []network.Value
	// Logits tells that the last value is [network.Network.Logits], in place of a final Softmax. In an
	// execution those stand only for which class is on top.
	Logits bool
	// Matrices, unless it is nil, is used and added to.
	Matrices Matrices
	// Threads is the most goroutines that may lower it; zero stands for one.
	Threads int
	// Stop, if set, is asked before each layer, and ends the lowering with its error.
	Stop func() error
}

// maxEntries limits the indices and weights of all of a graph's matrices together.
const maxEntries = 1 << 29

// Lower returns the faithful graph of one or more networks. Its input is the networks' inputs and
// its output their Values, both flattened and joined in order. The numbering of nodes depends on
// the networks' layers and shapes, but not on their weights.
func Lower(sources ...Source) (*Graph, error) { return lowerAll(sources, nil) }

func lowerAll(sources []Source, run *execution) (*Graph, error) {
	inputs, layers := 0, 0
	for _, s := range sources {
		inputs, layers = inputs+s.Network.Inputs(), layers+len(s.Network.Layers)
	}
	l := lowering{run: run, nodes: append(make([]Node, 0, layers+1), Node{Kind: Input, Name: "input", Size: inputs})}
	var outputs []vector
	for _, s := range sources {
		values, err := l.source(s)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, values...)
	}
	l.name = "output"
	if len(outputs) != 1 || outputs[0].node != len(l.nodes)-1 || len(l.nodes) == 1 {
		l.pick(ascending(0, totalSize(outputs)), outputs...)
	}
	if l.err != nil {
		return nil, l.err
	}
	if run != nil {
		l.yields()
		run.charge(l.nodes)
	}
	return &Graph{l.nodes}, nil
}

// A lowering is a graph under construction. After an error its nodes may be incomplete.
type lowering struct {
	nodes    []Node
	name     string // of the layer being lowered
	inputs   int    // entries of node 0 that belong to earlier tensors
	entries  int    // counted against maxEntries
	threads  int    // of the source being lowered
	scratch  []int32
	matrices Matrices   // of that source
	run      *execution // nil in real arithmetic
	err      error

	from      network.Type    // of the arguments of the layer being lowered
	grains    map[int]float64 // of the nodes that were asked about
	rankings  map[int]ranking // by node
	softmaxes map[int]softmax // by node
}

// A vector is a flattened tensor: a node, or constants.
type vector struct {
	node   int // -1 for constants
	size   int
	data   []float64
	radius []float64 // of data; nil if that is exact
}

func constant(data []float64) vector { return vector{node: -1, size: len(data), data: data} }

func (v vector) isConstant() bool { return v.node < 0 }

func totalSize(vectors []vector) int {
	n := 0
	for _, v := range vectors {
		n += v.size
	}
	return n
}

func (l *lowering) source(s Source) ([]vector, error) {
	net, values := s.Network, s.Values
	l.threads, l.matrices = s.Threads, s.Matrices
	if values == nil {
		values = net.Out
	}
	vectors := make([]vector, len(net.Layers))
	for _, v := range net.In {
		l.name, vectors[v] = net.Layers[v].Label(), vector{size: l.nodes[0].Size}
		if size := net.Size(v); size != vectors[v].size {
			vectors[v] = l.pick(ascending(l.inputs, size), vectors[v])
		}
		l.inputs += vectors[v].size
		if t := net.Layers[v].Type; !t.IsFloat() {
			l.setGrain(vectors[v].node, 1)
		} else if l.run != nil && t != l.run.typ { // a cast of the input would round unseen
			return nil, fmt.Errorf("the model takes its input in %v, not in %v; ask for real arithmetic", t, l.run.typ)
		}
	}
	var args []vector
	var shapes []network.Shape
	needed, lowerLayer := net.Needed(values...), l.layer
	if l.run != nil {
		if err := checkNormalisations(net, needed); err != nil {
			return nil, err
		}
		lowerLayer = l.executed
	}
	for i := range net.Layers {
		layer := &net.Layers[i]
		if _, input := layer.Op.(network.Input); input || !needed[i] {
			continue
		}
		if s.Stop != nil {
			if err := s.Stop(); err != nil {
				return nil, err
			}
		}
		args, shapes = args[:0], shapes[:0]
		for _, a := range layer.Args {
			args, shapes = append(args, vectors[a]), append(shapes, net.Layers[a].Shape)
		}
		l.name, l.from = layer.Label(), net.ArgumentType(layer)
		first := len(l.nodes)
		if op, ok := layer.Op.(network.LpNorm); ok {
			vectors[i] = l.lpNorm(op, layer, args[0], lowerLayer)
		} else {
			vectors[i] = lowerLayer(layer, args, shapes)
		}
		if l.err != nil {
			return nil, fmt.Errorf("layer %q (%v): %w", l.name, layer.Op, l.err)
		}
		if vectors[i].node >= first {
			l.nodes[vectors[i].node].Storage = storageOf(layer.Op)
			l.nodes[vectors[i].node].Known = l.known(net, layer, args, vectors[i])
			l.noteResult(vectors[i], layer, args)
		}
	}
	yielded := make([]vector, len(values))
	for i, v := range values {
		yielded[i] = vectors[v]
	}
	if s.Logits && l.run != nil {
		yielded[len(values)-1] = l.ranked(yielded[len(values)-1], yielded[len(values)-1].size)
	}
	return yielded, l.err
}

// noteResult records what later steps may need to know of y, which is the new node of a layer.
func (l *lowering) noteResult(y vector, layer *network.Layer, args []vector) {
	if !layer.Type.IsFloat() {
		l.nodes[y.node].Type = layer.Type
		l.setGrain(y.node, 1)
	}
	switch op := layer.Op.(type) {
	case network.Softmax:
		l.noteSoftmax(y, args[0], op, layer.Shape)
	case network.Clip:
		if reach := max(math.Abs(op.Min), math.Abs(op.Max)); reach < math.MaxFloat32 {
			l.nodes[y.node].Clamp = 2*reach + 1 // however the limits are rounded
		}
	case network.BatchNorm: // a runtime may take an approximate root
		l.setGrain(y.node, 0)
	}
}

func (l *lowering) layer(layer *network.Layer, args []vector, shapes []network.Shape) vector {
	out := layer.Shape
	if out.Size() == 0 || !l.checkFolded(layer) {
		return constant(nil)
	}
	switch op := layer.Op.(type) {
	case network.Constant:
		return folded(op.Value)
	case network.Reshape, network.Dropout:
		return args[0]
	case network.Cast:
		return l.cast(op.To, args[0])
	case network.Relation:
		return l.relation(op, l.stretch(args[0], shapes[0], out), l.stretch(args[1], shapes[1], out))
	case network.Where:
		for i := range args {
			args[i] = l.stretch(args[i], shapes[i], out)
		}
		return l.where(args[0], args[1], args[2])
	case network.Select:
		if len(args) == 1 && op.KeepsOrder(args[0].size) {
			return args[0]
		}
		return l.pick(op.Index, args...)
	case network.MaskedSoftmax:
		return l.maskedSoftmax(op, args[0], args[1], out)
	case network.Binary:
		if op == network.Div && !layer.Type.IsFloat() {
			return l.wholeQuotient(l.stretch(args[0], shapes[0], out), l.stretch(args[1], shapes[1], out))
		}
		if op == network.Div && !args[1].isConstant() { // invert before broadcasting
			op, args[1] = network.Mul, l.reciprocal(args[1])
		}
		return l.binary(op, l.stretch(args[0], shapes[0], out), l.stretch(args[1], shapes[1], out))
	}
	x, in := l.variable(args[0]), shapes[0]
	switch op := layer.Op.(type) {
	case network.Dense:
		return l.biased(l.weighted(op.Weight, func(w network.Tensor) vector {
			op.Weight = w
			return l.dense(op, x)
		}), op.Bias, out[:len(out)-1].Size(), 1)
	case network.Conv:
		return l.biased(l.weighted(op.Weight, func(w network.Tensor) vector {
			op.Weight = w
			return l.conv(op, x, in, out)
		}), op.Bias, in[0], out[2:].Size())
	case network.BatchNorm:
		return l.batchNorm(op, x, in)
	case network.MaxPool:
		return l.maxPool(op, x, in, out)
	case network.AveragePool:
		return l.averagePool(op, x, in, out)
	case network.Reduce:
		return l.reduce(op, x, in)
	case network.Resample:
		return l.resample(op, x, in, out)
	case network.Activation:
		return l.activation(op, x)
	case network.LeakyReLU:
		return l.leaky(x, filled(x.size, op.Alpha))
	case network.Elu:
		return l.elu(op, x)
	case network.HardSigmoid:
		return l.hardSigmoid(op, x)
	case network.Power:
		return l.power(op.Exponent, x)
	case network.Clip:
		return l.clip(op, x)
	case network.Softmax:
		return l.softmax(op, x, in)
	case network.Quantize:
		return l.stairs(relax.Stairs{Min: op.Min, Max: op.Max}, x)
	case network.ArgMax:
		return l.argMax(op, x, in)
	case network.OneHot:
		return l.oneHot(op, x)
	}
	return l.fail(x.size, "this kind of layer cannot be verified")
}

// fail records the first error, and returns a stand-in vector.
func (l *lowering) fail(size int, format string, args ...any) vector {
	if l.err == nil {
		l.err = fmt.Errorf(format, args...)
	}
	return vector{size: size}
}

// reserve counts entries that are about to be allocated, and reports whether all is well.
func (l *lowering) reserve(entries int) bool {
	l.entries += entries
	if l.entries > maxEntries {
		l.fail(0, "the network's linear maps exceed the limit of %d indices and weights", maxEntries)
	}
	return l.err == nil
}

func (l *lowering) emit(n Node) vector {
	n.Name = l.name
	l.nodes = append(l.nodes, n)
	return vector{node: len(l.nodes) - 1, size: n.Size}
}

// mapped emits m·x + bias, whose weights have the given relative radius.
func (l *lowering) mapped(size int, m linear.Map, x vector, bias []float64, radius float64) vector {
	return l.emit(Node{Kind: Linear, Size: size, Terms: []Term{{From: x.node, Matrix: m}}, Bias: bias, Radius: radius})
}

// variable returns x as a node, even if it is constant.
func (l *lowering) variable(x vector) vector {
	if x.isConstant() {
		return l.biased(l.mapped(x.size, new(linear.Sparse), vector{}, nil, 0), x.tensor(), 1, 1)
	}
	return x
}

func (l *lowering) function(f relax.Func, x vector) vector {
	return l.emit(Node{Kind: Function, Size: x.size, Func: f, Args: [2]int{x.node}})
}

func (l *lowering) product(x, y vector) vector {
	return l.emit(Node{Kind: Product, Size: x.size, Args: [2]int{x.node, y.node}})
}

// ascending returns the n integers from start.
func ascending(start, n int) []int32 {
	s := make([]int32, n)
	for i := range s {
		s[i] = int32(start + i)
	}
	return s
}

// filled returns n copies of x.
func filled(n int, x float64) []float64 { return memory.Filled(n, x) }
