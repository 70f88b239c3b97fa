// Package graph lowers a network to the faithful graph: three kinds of node over flat vectors.
//
// The faithful graph does not depend on the region and merges nothing, so a neuron's
// (node, index) pair is stable. Saved trees and certificates speak only of it.
//
// A constant that rounds, such as a pool's 1/9, carries a radius that holds its true value. Layers lower as follows:
//
//   - Max, Min and Clip are b + relu(a − b), and MaxPool and ReduceMax are balanced trees of that.
//   - LeakyRelu, PRelu and Abs are s·x + (1 − s)·relu(x).
//   - Softmax is a sigmoid for two classes, 1 / (1 + Σ exp(z_j − z_i)) for up to 100, and otherwise exp(z − mean)
//     over its sum. LogSoftmax takes the logarithms of those forms. A mask is kept apart from the scores, so that
//     nothing overflows.
//   - A normalisation is the deviations from the mean times a power of their mean square.
//   - Sign, comparisons and casts to bool are jumps. Floor, Ceil, Round and quantisation are stairs.
//   - And, Or and Xor are sums with relu(a + b − 1), and Where is b + c·(a − b).
//   - ArgMax has a jump for each pair of entries. OneHot and indexing test each position for equality.
package graph

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Graph is an immutable list of nodes, each reading only earlier ones. Node 0 is the input: all
// of the models' inputs, flattened and joined. The last node is the output.
type Graph struct {
	Nodes []Node
}

// Kind tells what a node computes.
type Kind uint8

// The kinds of node.
const (
	Input    Kind = iota
	Linear        // the sum of Terms and Bias
	Function      // Func of each entry of node Args[0]
	Product       // the entrywise product of nodes Args[0] and Args[1]
)

// A Node is a vector of Size neurons.
type Node struct {
	Kind Kind
	Name string // the model's name for the layer that it came from, for messages
	Size int

	Terms []Term
	Bias  []float64 // nil for zero
	// Constants such as 1/9 are rounded. Each true weight lies within Radius·|w| of its stored
	// value w, and each true bias within BiasRadius (nil for zero) of its own.
	Radius     float64
	BiasRadius []float64

	Func relax.Func
	Args [2]int

	Storage Storage
	Known   *Known // nil for nothing
	// Type is that of the layer whose result the node is, if that is not floating-point.
	Type network.Type
	// Grain, unless it is zero, is a power of two of which every entry is a multiple.
	Grain float64
	// Flushes tells that the node only lets a subnormal argument of a step be read as zero.
	Flushes bool
	// Clamp, unless it is zero, is at least the magnitude of each entry in any execution, since the layer clips it.
	Clamp float64
	// Contest tells that the node is a round of a maximum or a minimum. Its first term picks an entry. Its second adds
	// or subtracts a ReLU which, where it is on, takes that entry off again and leaves a rival in its place.
	Contest bool
}

// A Term is a linear map of node From: Matrix if that is set, else the diagonal Scale, else the identity.
type Term struct {
	From   int
	Matrix linear.Map
	Scale  []float64
}

// A Neuron names one entry of a node.
type Neuron struct{ Node, Index int32 }

// Inputs returns the size of the input.
func (g *Graph) Inputs() int { return g.Nodes[0].Size }

// Size returns the number of neurons in all nodes.
func (g *Graph) Size() (size int) {
	for i := range g.Nodes {
		size += g.Nodes[i].Size
	}
	return size
}

// From returns the graph whose input is node k of g. No later node that the output depends on may read an earlier one.
func (g *Graph) From(k int) *Graph {
	nodes := slices.Clone(g.Nodes[k:])
	nodes[0] = Node{Kind: Input, Name: nodes[0].Name, Size: nodes[0].Size}
	for i := range nodes[1:] {
		n := &nodes[1+i]
		n.Args = [2]int{n.Args[0] - k, n.Args[1] - k}
		n.Terms = slices.Clone(n.Terms)
		for t := range n.Terms {
			n.Terms[t].From -= k
		}
	}
	return &Graph{nodes}
}

// Output returns the last node.
func (g *Graph) Output() *Node { return &g.Nodes[len(g.Nodes)-1] }

// Reads returns the nodes that n reads, with repeats.
func (n *Node) Reads() []int {
	switch n.Kind {
	case Function:
		return n.Args[:1]
	case Product:
		return n.Args[:]
	}
	from := make([]int, len(n.Terms))
	for i, t := range n.Terms {
		from[i] = t.From
	}
	return from
}
