package graph

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Builder lowers a network with one input a layer at a time, for a caller that computes some of the layers in
// its own way, as training does. Its nodes are not those of the faithful graph.
type Builder struct {
	lowering lowering
	net      *network.Network
	vectors  []vector // of each layer so far
}

// NewBuilder returns a builder whose only node is the input.
func NewBuilder(net *network.Network) *Builder {
	b := &Builder{net: net, vectors: make([]vector, len(net.Layers))}
	b.vectors[net.In[0]] = b.lowering.emit(Node{Kind: Input, Size: net.Inputs()})
	return b
}

// Nodes returns the nodes so far.
func (b *Builder) Nodes() []Node { return b.lowering.nodes }

// Lower appends the nodes of a layer, whose arguments must have been lowered or taken. A layer that is constant,
// or that only reshapes, has none.
func (b *Builder) Lower(v network.Value) error {
	l, layer := &b.lowering, &b.net.Layers[v]
	var args []vector
	var shapes []network.Shape
	for _, a := range layer.Args {
		args = append(args, b.vectors[a])
		shapes = append(shapes, b.net.Layers[a].Shape)
	}
	l.name, l.from = layer.Label(), b.net.ArgumentType(layer)
	b.vectors[v] = l.layer(layer, args, shapes)
	if l.err != nil {
		return fmt.Errorf("layer %q (%v): %w", l.name, layer.Op, l.err)
	}
	return nil
}

// Take appends an input node that stands for a layer, which is then the caller's to compute.
func (b *Builder) Take(v network.Value) {
	b.vectors[v] = b.lowering.emit(Node{Kind: Input, Size: b.net.Size(v)})
}

// Node returns the node that holds a tensor. It appends one if the tensor is constant.
func (b *Builder) Node(v network.Value) int { return b.lowering.variable(b.vectors[v]).node }
