package torch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/ops"
	"github.com/lodestar-verifier/lodestar/network"
)

// A graph is a network under construction, in which operators on constants are folded.
type graph struct {
	builder *network.Builder
	typ     network.Type
	budget  *budget
}

// A tensor is a constant, or a value of the network.
type tensor struct {
	shape    network.Shape
	value    network.Value // Invalid for a constant until a layer needs it as an argument
	constant *network.Tensor
}

func newGraph(t network.Type, b *budget) *graph { return &graph{network.NewBuilder(t), t, b} }

func (g *graph) input(name string, shape network.Shape) (*tensor, error) {
	if err := checkEntries(shape); err != nil {
		return nil, fmt.Errorf("input %q: %w", name, err)
	}
	return &tensor{shape: shape, value: g.builder.Input(name, shape)}, g.builder.Err()
}

func checkEntries(shape network.Shape) error {
	switch err := shape.Check(); {
	case err != nil:
		return err
	case shape.Size() == 0:
		return fmt.Errorf("a tensor of shape %v is empty", shape)
	case shape.Size() > maxEntries:
		return fmt.Errorf("a tensor of shape %v exceeds the limit of %d entries", shape, maxEntries)
	}
	return nil
}

func (g *graph) constant(t network.Tensor) *tensor {
	if (t.F64 != nil) != (g.typ == network.Float64) {
		t, _ = network.Apply(network.Cast{To: g.typ}, g.typ, t) // it takes any shape
	}
	return &tensor{shape: t.Shape, value: network.Invalid, constant: &t}
}

func (g *graph) scalar(x float64) *tensor {
	return g.constant(network.NewTensor(g.typ, network.Shape{}, []float64{x}))
}

// apply adds a layer, or computes its result if every argument is a constant.
func (g *graph) apply(node string, op network.Op, args []*tensor) (*tensor, error) {
	if !slices.ContainsFunc(args, func(t *tensor) bool { return t.constant == nil }) {
		return g.fold(op, args)
	}
	if err := g.budget.spend((&network.Layer{Op: op}).Parameters() / cheap); err != nil { // weights may be used many times
		return nil, err
	}
	values := make([]network.Value, len(args))
	for i, t := range args {
		if t.value == network.Invalid {
			var err error
			if t.value, err = g.builder.Try(network.Constant{Value: *t.constant}); err != nil {
				return nil, err
			}
		}
		values[i] = t.value
	}
	v, err := g.builder.Try(op, values...)
	if err != nil {
		return nil, err
	}
	g.builder.Name(v, "", node)
	return &tensor{shape: g.builder.Shape(v), value: v}, checkEntries(g.builder.Shape(v))
}

func (g *graph) fold(op network.Op, args []*tensor) (*tensor, error) {
	constants, shapes := make([]network.Tensor, len(args)), make([]network.Shape, len(args))
	entries := 0
	for i, t := range args {
		constants[i], shapes[i], entries = *t.constant, t.shape, entries+t.shape.Size()
	}
	shape, err := network.ShapeOf(op, shapes...)
	if err != nil {
		return nil, err
	}
	if shape.Size() == 0 {
		return nil, checkEntries(shape)
	}
	if err := g.budget.spend(entries + shape.Size() + ops.MultiplyAdds(op, shape)/cheap); err != nil {
		return nil, err
	}
	t, err := network.Apply(op, g.typ, constants...)
	if err == nil {
		err = t.CheckFinite()
	}
	return g.constant(t), err
}

func (g *graph) network(outputs []*tensor, names []string) (*network.Network, error) {
	values := make([]network.Value, len(outputs))
	for i, t := range outputs {
		if t.constant != nil {
			return nil, fmt.Errorf("the output %q does not depend on the input", names[i])
		}
		values[i] = t.value
		g.name(t, names[i])
	}
	return g.builder.Network(values...)
}

// name gives t's layer a name by which properties can refer to it, unless it has one.
func (g *graph) name(t *tensor, name string) {
	if l := g.builder.Layer(t.value); t.constant == nil && l.Name == "" {
		g.builder.Name(t.value, name, l.Node)
	}
}

// unsupported collects the operators that cannot be read, each with the first place where it occurs.
type unsupported struct {
	seen  map[string]bool
	lines []string
}

func (u *unsupported) add(operator, place string) {
	if u.seen[operator] {
		return
	}
	if u.seen == nil {
		u.seen = map[string]bool{}
	}
	u.seen[operator] = true
	u.lines = append(u.lines, fmt.Sprintf("%s (at %q)", operator, place))
}

func (u *unsupported) err(remedy string) error {
	if u.lines == nil {
		return nil
	}
	return errors.New("not supported: " + strings.Join(u.lines, "; ") + "; " + remedy)
}
