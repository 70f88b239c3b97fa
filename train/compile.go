package train

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// A form is what a tensor stands for. A linear map takes a radius through its absolute value, and
// leaves out its bias.
type form uint8

const (
	point form = iota
	radius
)

// A rule adds the ops of one node to a program, given the tensor that stands for each earlier node.
// Only a linear node is asked for a radius; every other one must be increasing.
type rule[T kernel.Float] struct {
	linear bool
	emit   func(p *program[T], arg func(node int) *tensor[T], f form) *tensor[T]
}

// newMachine compiles a network up to a tensor, and for boxes as well if asked.
func newMachine[T kernel.Float](net *network.Network, output network.Value, team *parallel.Team, boxes bool) (*machine[T], error) {
	m := &machine[T]{model: newModel[T](net), kernels: kernel.Active[T](), team: team}
	g, layers, err := m.wiring(output)
	if err != nil {
		return nil, err
	}
	c := compiler[T]{machine: m, graph: g, layers: layers, readers: make([]int, len(g.Nodes))}
	for _, n := range g.Nodes {
		for _, from := range n.Reads() {
			c.readers[from]++
		}
	}
	points, rules := make([]*tensor[T], len(g.Nodes)), make([]rule[T], len(g.Nodes))
	points[0] = m.points.tensor(g.Inputs())
	for k := 1; k < len(g.Nodes); k++ {
		if rules[k], err = c.rule(k); err != nil {
			return nil, err
		}
		points[k] = rules[k].emit(&m.points, func(node int) *tensor[T] { return points[node] }, point)
	}
	m.input, m.output = points[0], points[len(points)-1]
	if boxes {
		m.compileBoxes(rules)
	}
	return m, nil
}

// tensor adds a tensor, which is learned if one of those it comes from is.
func (p *program[T]) tensor(rows int, from ...*tensor[T]) *tensor[T] {
	t := &tensor[T]{rows: rows, learned: slices.ContainsFunc(from, func(t *tensor[T]) bool { return t.learned })}
	p.tensors = append(p.tensors, t)
	return t
}

func (p *program[T]) add(o op[T]) { p.ops = append(p.ops, o) }

type compiler[T kernel.Float] struct {
	*machine[T]
	graph   *graph.Graph
	layers  []int // of each node
	readers []int // the number that each node has
}

func (c *compiler[T]) rule(k int) (rule[T], error) {
	n, layer := &c.graph.Nodes[k], c.layers[k]
	var source network.Op
	// A layer that reads a constant starts with a node for it.
	if layer >= 0 && len(n.Reads()) > 0 && (k+1 == len(c.layers) || c.layers[k+1] != layer) {
		source = c.net.Layers[layer].Op
	}
	switch op := source.(type) {
	case network.Dense:
		inputs, _ := op.Sizes()
		return c.linear(n, inputs), nil
	case network.Conv:
		inputs, _ := op.GroupChannels()
		return c.linear(n, inputs), nil
	case network.Binary:
		if slices.ContainsFunc(c.net.Layers[layer].Args, c.isBias) {
			return c.linear(n, 1), nil
		}
	case network.BatchNorm:
		return c.batchNorm(n, layer, op.Epsilon), nil
	case network.Dropout:
		return c.dropout(n, op.Ratio), nil
	case network.MaxPool:
		return maxPoolRule[T](n), nil
	}
	if n.Kind == graph.Linear {
		return c.linear(n, 0), nil
	}
	switch n.Func.(type) {
	case relax.ReLU:
		return c.relu(n), nil
	case relax.Sigmoid, relax.Tanh, relax.Exp:
		return smoothRule[T](n), nil
	}
	l := &c.net.Layers[layer]
	return rule[T]{}, fmt.Errorf("layer %q (%v) cannot be trained: Lodestar trains linear maps, batch norm, pooling, "+
		"dropout and the usual activations, and a softmax only as a classifier's last layer", l.Label(), l.Op)
}

// isBias reports whether a tensor is a constant that is trained.
func (m *model[T]) isBias(v network.Value) bool {
	_, constant := m.net.Layers[v].Op.(network.Constant)
	return constant && m.spans[v] != nil
}
