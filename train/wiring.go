package train

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/network"
)

// wiring returns the verifier's graph of the network up to a tensor, and the layer that each node
// came from, or -1. Each weight or bias in it is one more than its index in the model. A layer that
// trains in a way of its own yields one linear node, which shows what it reads.
func (m *model[T]) wiring(output network.Value) (g *graph.Graph, layers []int, err error) {
	net := m.rebuild(func(i int) float64 { return float64(i + 1) }, true)
	readers, number := countReaders(net), map[string]int{}
	for i := range net.Layers {
		l := &net.Layers[i]
		l.Node = fmt.Sprintf("%s #%d", l.Label(), i)
		number[l.Node] = i + 1
		switch op := l.Op.(type) {
		case network.BatchNorm, network.Dropout:
			l.Op = network.Neg
		case network.MaxPool:
			l.Op = network.AveragePool{Window: op.Window, Ceil: op.Ceil}
			// A ReLU commutes with a maximum, and has less to do after it.
			if before := &net.Layers[l.Args[0]]; before.Op == network.ReLU && readers[l.Args[0]] == 1 {
				before.Op, l.Op, before.Node, l.Node, before.Shape = l.Op, before.Op, l.Node, before.Node, l.Shape
			}
		}
	}
	if g, err = graph.Lower(graph.Source{Network: net, Values: []network.Value{output}}); err != nil {
		return nil, nil, err
	}
	for _, n := range g.Nodes {
		layers = append(layers, number[n.Name]-1)
	}
	return g, layers, nil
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
