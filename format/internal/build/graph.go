// Package build turns the operators of a model file into the layers of package network. It is the one
// tensor builder under every reader, so a reader only translates its format's names and attributes.
//
// A reader makes a [Graph], and a [Node] for each operator in the file. A node's methods take and return
// a [Tensor]. They all end in [Node.Apply], which computes the result if every argument is a constant,
// and otherwise adds a layer.
//
// Certificates and trees name the nodes of the lowered network. So the layers that an operator yields, and
// their order, must not change once a release has read it.
package build

import (
	"context"
	"fmt"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Graph is a network under construction.
type Graph struct {
	Layers  *network.Builder
	Type    Type // of the floating-point inputs
	Budget  *Budget
	dialect Dialect
}

// A Dialect holds the few ways in which the readers of two formats differ.
type Dialect struct {
	// Terse leaves out a reshape that changes nothing, and reshapes in place of any index map that keeps
	// the order. It suits a format that needs no layer to carry each operator's name.
	Terse bool
	// StackedWeights reads a product with a stack of constant matrices as a dense layer for each.
	StackedWeights bool
	// MaxVariable and MaxConstant limit the entries of a computed tensor.
	MaxVariable, MaxConstant int
	// Cost is what a layer takes from the budget.
	Cost func(*network.Layer) int
	// Admit, if set, may reject the result of a layer or of arithmetic on constants.
	Admit func(*Tensor) error
}

// NewGraph returns an empty graph whose floating-point inputs have the given type. Any other stands for float32.
func NewGraph(t Type, budget *Budget, dialect Dialect) *Graph {
	if !t.IsFloat() {
		t = Float32
	}
	return &Graph{Layers: network.NewBuilder(t.Element()), Type: t, Budget: budget, dialect: dialect}
}

// Input adds the next input, of a computable type.
func (g *Graph) Input(name string, t Type, shape network.Shape) (*Tensor, error) {
	n := g.Node("Input", "")
	n.withinLimit(shape, g.dialect.MaxVariable)
	var x *Tensor
	if !n.Failed() {
		v := g.Layers.InputOf(t.OfLayer(), name, shape)
		n.Check(g.Layers.Err())
		x = n.resultOf(v)
	}
	if n.Failed() {
		return nil, fmt.Errorf("input %q: %w", name, n.Err)
	}
	return x, nil
}

// LayerOf returns the layer that yields x, adding one for a constant.
func (g *Graph) LayerOf(x *Tensor) (network.Value, error) {
	if x.Layer != network.Invalid {
		return x.Layer, nil
	}
	if x.mask != nil {
		return network.Invalid, errInfinite
	}
	v, err := g.Layers.Try(network.Constant{Value: x.Value})
	if err == nil && g.Layers.Layer(v).Type != x.Type.OfLayer() {
		v, err = g.Layers.Try(network.Cast{To: x.Type.OfLayer()}, v)
	}
	x.Layer = v
	return v, err
}

// A Budget is the number of entries that a file may still unfold into, and the time for that.
type Budget struct {
	Context  context.Context
	Left     int
	Exceeded error // what Spend returns once nothing is left
}

// Cheap is how many steps of work that keep no memory count as one entry.
const Cheap = 16

// Spend takes entries from the budget. It fails if too few are left, or if the context has ended.
func (b *Budget) Spend(entries int) error {
	b.Left -= entries
	if b.Left < 0 {
		return b.Exceeded
	}
	return context.Cause(b.Context)
}
