package network

import (
	"fmt"
	"slices"
)

// Graft adds all the layers of net, with a tensor of the builder's, of the same size, in place of each of its
// inputs. It returns net's outputs.
func (b *Builder) Graft(net *Network, inputs ...Value) (outputs []Value) {
	if len(inputs) != len(net.In) && b.err == nil {
		b.err = fmt.Errorf("a network with %d input tensors is given %d", len(net.In), len(inputs))
	}
	moved := make([]Value, len(net.Layers))
	for i, l := range net.Layers {
		op, args := l.Op, make([]Value, len(l.Args))
		for k, a := range l.Args {
			args[k] = moved[a]
		}
		if _, isInput := op.(Input); isInput && b.err == nil {
			op, args = Reshape{Shape: l.Shape}, []Value{inputs[slices.Index(net.In, Value(i))]}
		}
		moved[i] = b.Add(op, args...)
		b.Name(moved[i], l.Name, l.Node)
	}
	for _, v := range net.Out {
		outputs = append(outputs, moved[v])
	}
	return outputs
}
