package build

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Node is one operator of a file, being translated. It keeps its first error. After that its methods
// return stand-ins, so a caller checks [Node.Failed] before it indexes or divides by their results.
type Node struct {
	*Graph
	Op    string // the operator, for messages
	Label string // the file's name for the node, which its layers carry
	Err   error
}

// Node starts the translation of one operator.
func (g *Graph) Node(op, label string) *Node { return &Node{Graph: g, Op: op, Label: label} }

// Unsupported is the error of a node that is valid, but beyond Lodestar. It names the feature.
type Unsupported string

// Error implements the error interface.
func (u Unsupported) Error() string { return "not supported: " + string(u) }

// Failed reports whether the node has an error.
func (n *Node) Failed() bool { return n.Err != nil }

// Check records err if it is the first.
func (n *Node) Check(err error) {
	if n.Err == nil {
		n.Err = err
	}
}

// Fail records that the node is invalid, and returns a stand-in.
func (n *Node) Fail(format string, args ...any) *Tensor {
	n.Check(fmt.Errorf(format, args...))
	return Unknown(false)
}

// Require fails unless ok.
func (n *Node) Require(ok bool, format string, args ...any) {
	if !ok && !n.Failed() {
		n.Fail(format, args...)
	}
}

// Refuse records that the node is [Unsupported], and returns a stand-in.
func (n *Node) Refuse(format string, args ...any) *Tensor {
	n.Check(Unsupported(fmt.Sprintf(format, args...)))
	return Unknown(false)
}

// SameType fails unless a and b have one type.
func (n *Node) SameType(a, b *Tensor) {
	n.Require(a.Type == b.Type, "its inputs mix %v and %v", a.Type, b.Type)
}

// Spend takes entries from the budget.
func (n *Node) Spend(entries int) {
	if !n.Failed() {
		n.Err = n.Budget.Spend(entries)
	}
}

// Reserve pays for a constant or an index map of the given shape, and reports whether it may be allocated.
func (n *Node) Reserve(shape network.Shape) bool {
	n.withinLimit(shape, n.dialect.MaxConstant)
	n.Spend(shape.Size())
	return !n.Failed()
}

// ReserveFrom is [Node.Reserve] for an index map that reads the sources. If one of them depends on the
// input, it only checks the size, because the layer will pay.
func (n *Node) ReserveFrom(shape network.Shape, sources ...*Tensor) bool {
	if allConstant(sources) {
		return n.Reserve(shape)
	}
	n.withinLimit(shape, n.dialect.MaxVariable)
	return !n.Failed()
}

func (n *Node) withinLimit(shape network.Shape, limit int) {
	n.Check(shape.Check())
	n.Require(shape.Size() <= limit, "a tensor of shape %v exceeds the limit of %d entries", shape, limit)
}

// Apply folds op if its arguments are all constant, and otherwise adds a layer. They must have one type.
func (n *Node) Apply(op network.Op, args ...*Tensor) *Tensor {
	for _, a := range args {
		n.SameType(args[0], a)
	}
	switch {
	case n.Failed():
		return Unknown(false)
	case allConstant(args):
		return n.fold(op, args)
	}
	return n.addLayer(op, args)
}

func (n *Node) addLayer(op network.Op, args []*Tensor) *Tensor {
	if softmax, ok := op.(network.Softmax); ok && !softmax.Log && args[0].mask != nil {
		return n.maskedSoftmax(softmax, args[0])
	}
	if m := n.maskOf(op, args); m != nil {
		return n.withMask(m, op, args)
	}
	y := n.plainLayer(op, args)
	y.levels = levelledAfter(op, args)
	return y
}

func (n *Node) plainLayer(op network.Op, args []*Tensor) *Tensor {
	layers := make([]network.Value, len(args))
	for i := 0; i < len(args) && !n.Failed(); i++ {
		layers[i], n.Err = n.LayerOf(args[i])
	}
	if n.Failed() {
		return Unknown(false)
	}
	v, err := n.Layers.Try(op, layers...)
	if err != nil {
		return n.Fail("%w", err)
	}
	n.Layers.Name(v, "", n.Label)
	return n.resultOf(v)
}

// resultOf pays for a new layer, and returns its tensor.
func (n *Node) resultOf(v network.Value) *Tensor {
	if n.Failed() {
		return Unknown(false)
	}
	layer := n.Layers.Layer(v)
	n.withinLimit(layer.Shape, n.dialect.MaxVariable)
	n.Spend(n.dialect.Cost(&layer))
	return n.admit(&Tensor{Type: TypeOf(layer.Type), Shape: layer.Shape, Layer: v})
}

func (n *Node) admit(t *Tensor) *Tensor {
	if n.dialect.Admit != nil {
		n.Check(n.dialect.Admit(t))
	}
	if n.Failed() {
		return Unknown(t.IsConstant)
	}
	return t
}
