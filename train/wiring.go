package train

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// A wiring turns a model's layers into rules, one for each node. It builds the layers that have parameters, or
// that train in a way of their own, from their operators. The verifier's lowering gives the nodes of the rest.
type wiring[T kernel.Float] struct {
	*machine[T]
	builder   *graph.Builder
	rules     []rule[T] // the first, for the input, is empty
	readers   []int     // how many rules read each node
	postponed []bool    // the ReLU layers that are applied after the max pool that reads them
}

// wire returns the rules of the network up to a tensor, and the node that holds that.
func (m *machine[T]) wire(output network.Value) (rules []rule[T], last int, err error) {
	w := &wiring[T]{machine: m, builder: graph.NewBuilder(m.net), postponed: pooledReLUs(m.net, output)}
	w.addRule(rule[T]{})
	for v, needed := range m.net.Needed(output) {
		if _, input := m.net.Layers[v].Op.(network.Input); input || !needed || w.postponed[v] {
			continue
		}
		if err := w.layer(network.Value(v)); err != nil {
			return nil, 0, err
		}
	}
	last = w.node(output)
	return w.rules, last, nil
}

// layer adds the rules of one layer.
func (w *wiring[T]) layer(v network.Value) error {
	l, spans := &w.net.Layers[v], w.spans[v]
	size := l.Shape.Size()
	if size == 0 || len(l.Args) == 0 {
		return w.lower(v)
	}
	x := l.Args[0]
	in := w.net.Layers[x].Shape
	switch op := l.Op.(type) {
	case network.Dense:
		t := term{from: w.node(x), matrix: denseMatrix(op, spans[weight], in.Size())}
		w.take(v, affine[T]{size: size, terms: []term{t}, biases: spread(spans[bias], size, 1)}.rule())
	case network.Conv:
		m, err := convMatrix(op, spans[weight], in, l.Shape)
		if err != nil {
			return fmt.Errorf("layer %q: %w", l.Label(), err)
		}
		biases := spread(spans[bias], size, l.Shape[2:].Size())
		w.take(v, affine[T]{size: size, terms: []term{{from: w.node(x), matrix: m}}, biases: biases}.rule())
	case network.BatchNorm:
		w.take(v, w.batchNorm(w.node(x), size, spans, op.Epsilon))
	case network.Dropout:
		w.take(v, w.dropout(w.node(x), op.Ratio))
	case network.MaxPool:
		if size*network.Shape(op.Kernel).Size() > maxIndices {
			return fmt.Errorf("layer %q: the pool exceeds the limit of %d indices", l.Label(), maxIndices)
		}
		w.maxPool(v, op)
	default:
		side := slices.IndexFunc(l.Args, w.isBias)
		if side < 0 {
			return w.lower(v)
		}
		w.addBias(v, l.Args[1-side], l.Args[side])
	}
	return nil
}

func (w *wiring[T]) maxPool(v network.Value, op network.MaxPool) {
	l := &w.net.Layers[v]
	x := l.Args[0]
	windows := poolWindows(op.Window, w.net.Layers[x].Shape, l.Shape)
	if !w.postponed[x] {
		w.take(v, maxPoolRule[T](w.node(x), windows))
		return
	}
	w.take(v, maxPoolRule[T](w.node(w.net.Layers[x].Args[0]), windows))
	w.take(v, w.relu(w.node(v)))
}

// addBias adds the rule of layer v, which is the sum of x and a constant that is trained.
func (w *wiring[T]) addBias(v, x, constant network.Value) {
	layers := w.net.Layers
	shape, own := layers[v].Shape, w.spans[constant][0]
	t := term{from: w.node(x)}
	if layers[x].Shape.Size() != shape.Size() {
		t.matrix = gatherMatrix(index.Expand(layers[x].Shape, shape))
	}
	biases := index.Stretch(ascending(own.start, own.len()), layers[constant].Shape, shape)
	w.take(v, affine[T]{size: shape.Size(), terms: []term{t}, biases: biases}.rule())
}

// spread returns the parameter of each of some rows, where each serves a run of them in turn, or nil if there
// are no parameters.
func spread(parameters span, rows, run int) (index []int32) {
	for row := 0; row < rows && parameters.len() > 0; row++ {
		index = append(index, int32(parameters.start+row/run%parameters.len()))
	}
	return index
}

// lower adds the rules of a layer that has no parameters.
func (w *wiring[T]) lower(v network.Value) error {
	l := &w.net.Layers[v]
	untrainable := func() error {
		return fmt.Errorf("layer %q (%v) cannot be trained: Lodestar trains linear maps, batch norm, pooling, "+
			"dropout and the usual activations, and a softmax only as a classifier's last layer", l.Label(), l.Op)
	}
	if _, ok := l.Op.(network.LpNorm); ok {
		return untrainable()
	}
	if err := w.builder.Lower(v); err != nil {
		return err
	}
	for _, n := range w.builder.Nodes()[len(w.rules):] {
		switch n.Func.(type) {
		case relax.ReLU:
			w.addRule(w.relu(w.read(n.Args[0])))
		case relax.Sigmoid, relax.Tanh, relax.Exp:
			w.addRule(smoothRule[T](w.read(n.Args[0]), n.Func))
		default:
			if n.Kind != graph.Linear {
				return untrainable()
			}
			w.addFixed(n)
		}
	}
	return nil
}

// addFixed adds the rule of a linear node of the graph.
func (w *wiring[T]) addFixed(n graph.Node) {
	a := affine[T]{size: n.Size, fixedBias: n.Bias}
	for _, t := range n.Terms {
		a.terms = append(a.terms, term{from: w.read(t.From), matrix: fixedBlocks(t), scale: t.Scale})
	}
	w.addRule(a.rule())
}

// node returns the node that holds a tensor, for a rule that is to read it.
func (w *wiring[T]) node(v network.Value) int {
	k := w.builder.Node(v)
	if k == len(w.rules) { // a constant has become a node
		w.addFixed(w.builder.Nodes()[k])
	}
	return w.read(k)
}

// read counts a reader of a node, and returns the node.
func (w *wiring[T]) read(node int) int {
	w.readers[node]++
	return node
}

// take adds a node that holds layer v, and its rule.
func (w *wiring[T]) take(v network.Value, r rule[T]) {
	w.builder.Take(v)
	w.addRule(r)
}

func (w *wiring[T]) addRule(r rule[T]) {
	w.rules = append(w.rules, r)
	w.readers = append(w.readers, 0)
}

// isBias reports whether a tensor is a constant that is trained.
func (m *model[T]) isBias(v network.Value) bool {
	_, constant := m.net.Layers[v].Op.(network.Constant)
	return constant && m.spans[v] != nil
}

// pooledReLUs marks each ReLU, other than the output, that only a max pool reads. The two commute, and the ReLU
// has less to do after the pool.
func pooledReLUs(net *network.Network, output network.Value) []bool {
	pooled, readers := make([]bool, len(net.Layers)), countReaders(net)
	for _, l := range net.Layers {
		if _, ok := l.Op.(network.MaxPool); ok && l.Shape.Size() > 0 {
			x := l.Args[0]
			pooled[x] = net.Layers[x].Op == network.ReLU && readers[x] == 1 && x != output
		}
	}
	return pooled
}

// countReaders returns how often each tensor is an argument or an output.
func countReaders(net *network.Network) []int {
	readers := make([]int, len(net.Layers))
	for _, l := range net.Layers {
		for _, a := range l.Args {
			readers[a]++
		}
	}
	for _, v := range net.Out {
		readers[v]++
	}
	return readers
}

// looseBiases marks each tensor that serves only to be added to a dense layer without a bias, which
// is how many exporters write one.
func looseBiases(net *network.Network) []bool {
	biases, readers := make([]bool, len(net.Layers)), countReaders(net)
	for _, l := range net.Layers {
		for i := 0; l.Op == network.Add && i < 2; i++ {
			dense, ok := net.Layers[l.Args[1-i]].Op.(network.Dense)
			biases[l.Args[i]] = ok && dense.Bias.Len() == 0 && readers[l.Args[i]] == 1
		}
	}
	return biases
}
