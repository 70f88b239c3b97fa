package torch

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// A tensor is a constant, or a value of the network.
type tensor = build.Tensor

// A graph is a network under construction, in which all floating-point tensors have one type.
type graph struct{ *build.Graph }

// newGraph returns a graph that computes in float64 if t is that, and otherwise in float32.
func newGraph(t build.Type, b *build.Budget) *graph {
	if t != build.Float64 {
		t = build.Float32
	}
	return &graph{build.NewGraph(t, b, build.Dialect{
		Terse: true, MaxVariable: maxEntries, MaxConstant: network.MaxSize, Admit: admit,
		Cost: func(l *network.Layer) int { return l.Parameters() / build.Cheap }, // weights may be used many times
	})}
}

func admit(t *tensor) error {
	if t.Shape.Size() == 0 {
		return fmt.Errorf("a tensor of shape %v is empty", t.Shape)
	}
	return checkFiniteOrMask(t.Value)
}

// checkFiniteOrMask is [network.Tensor.CheckFinite], but lets −Inf pass, which no layer will take as a weight.
func checkFiniteOrMask(t network.Tensor) error {
	if t.CheckFinite() == nil {
		return nil
	}
	for i := range t.Len() {
		if v := t.At(i); !(v <= math.MaxFloat64) {
			return &network.NonFiniteError{Index: i, Value: v}
		}
	}
	return nil
}

// constant converts a stored tensor to the graph's type.
func (g *graph) constant(t network.Tensor) *tensor {
	if (t.F64 != nil) != (g.Type == build.Float64) {
		t, _ = network.Apply(network.Cast{To: g.Type.Element()}, g.Type.Element(), t) // it takes any shape
	}
	return build.Constant(g.Type, t)
}

// stored converts a stored tensor of a type. Integers and booleans keep theirs.
func (g *graph) stored(t network.Tensor, typ build.Type) *tensor {
	if isFloat(typ) {
		return g.constant(t)
	}
	return build.Constant(typ, network.Tensor{Shape: t.Shape, F64: t.Float64s(), Radius: t.Radius})
}

func (g *graph) network(outputs []*tensor, names []string) (*network.Network, error) {
	values := make([]network.Value, len(outputs))
	for i, t := range outputs {
		if t.IsConstant {
			return nil, fmt.Errorf("the output %q does not depend on the input", names[i])
		}
		values[i] = t.Layer
		g.name(t, names[i])
	}
	return g.Layers.Network(values...)
}

// name gives t's layer a name by which properties can refer to it, unless it has one.
func (g *graph) name(t *tensor, name string) {
	if l := g.Layers.Layer(t.Layer); !t.IsConstant && l.Name == "" {
		g.Layers.Name(t.Layer, name, l.Node)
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
