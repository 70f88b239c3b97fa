package network

import (
	"errors"
	"fmt"
	"slices"
)

// MaxNeurons limits the entries of all of a network's layers together, constants and reshapes aside.
const MaxNeurons = 1 << 27

// A Builder assembles a [Network] and checks each layer. After the first error its methods do
// nothing, so it is enough to check the error of [Builder.Network]. It keeps the slices given to it.
type Builder struct {
	net     Network
	neurons int
	err     error
}

// Invalid is the value that a [Builder] returns once it has failed.
const Invalid Value = -1

// NewBuilder returns a builder for a network whose inputs have the given floating-point type, unless they are
// added with [Builder.InputOf].
func NewBuilder(t Type) *Builder {
	b := &Builder{net: Network{Type: t}}
	if !t.IsFloat() {
		b.err = fmt.Errorf("a network's own type cannot be %v; give its inputs that type with InputOf", t)
	}
	return b
}

// Input adds the next input tensor.
func (b *Builder) Input(name string, shape Shape) Value {
	v := b.Add(Input{shape})
	b.Name(v, name, "")
	return v
}

// InputOf adds the next input tensor, with a type of its own.
func (b *Builder) InputOf(t Type, name string, shape Shape) Value {
	v := b.Input(name, shape)
	if v != Invalid {
		b.net.Layers[v].Type = t
	}
	return v
}

// Add adds a layer that applies op to args, and returns its tensor.
func (b *Builder) Add(op Op, args ...Value) Value {
	if b.err != nil {
		return Invalid
	}
	v, err := b.Try(op, args...)
	if err != nil {
		b.err = fmt.Errorf("%v: %w", op, err)
	}
	return v
}

// Try is like [Builder.Add], but hands back its error and leaves the builder usable.
func (b *Builder) Try(op Op, args ...Value) (Value, error) {
	l := Layer{Args: slices.Clone(args)}
	shapes := make([]Shape, len(args))
	for i, a := range args {
		if a < 0 || int(a) >= len(b.net.Layers) {
			return Invalid, errors.New("an argument is not a tensor of this network")
		}
		shapes[i] = b.net.Layers[a].Shape
	}
	var err error
	if l.Type, err = b.typeOf(op, args); err != nil {
		return Invalid, err
	}
	if err := l.resolve(op, shapes); err != nil {
		return Invalid, err
	}
	if err := b.count(&l); err != nil {
		return Invalid, err
	}
	b.net.Layers = append(b.net.Layers, l)
	v := Value(len(b.net.Layers) - 1)
	if _, ok := op.(Input); ok {
		b.net.In = append(b.net.In, v)
	}
	return v, nil
}

// resolve sets the layer's operator and shape, and the type of a cast.
func (l *Layer) resolve(op Op, args []Shape) (err error) {
	l.Op = op
	for _, t := range l.Tensors() {
		if err := t.Shape.Check(); err != nil {
			return err
		}
		if absent := t.Shape == nil && t.Len() == 0; !absent && t.Len() != t.Shape.Size() {
			return fmt.Errorf("a constant of shape %v has %d entries", t.Shape, t.Len())
		}
		if t.Radius != nil && len(t.Radius) != t.Len() {
			return fmt.Errorf("a constant of %d entries has %d radii", t.Len(), len(t.Radius))
		}
		if err := t.CheckFinite(); err != nil {
			return fmt.Errorf("a constant %w", err)
		}
	}
	if l.Op, l.Shape, err = op.resolve(args); err != nil {
		return err
	}
	if cast, ok := op.(Cast); ok {
		l.Type = cast.To
	}
	return l.Shape.Check()
}

func (b *Builder) count(l *Layer) error {
	switch l.Op.(type) {
	case Constant, Reshape:
		return nil
	}
	if b.neurons+l.Shape.Size() > MaxNeurons {
		return fmt.Errorf("with a tensor of shape %v the network exceeds the limit of %d neurons", l.Shape, MaxNeurons)
	}
	b.neurons += l.Shape.Size()
	return nil
}

// Name sets [Layer.Name] and [Layer.Node] of the layer that yields v.
func (b *Builder) Name(v Value, tensor, node string) {
	if v != Invalid {
		b.net.Layers[v].Name, b.net.Layers[v].Node = tensor, node
	}
}

// Layer returns the layer that yields v, or the zero Layer for [Invalid].
func (b *Builder) Layer(v Value) Layer {
	if v == Invalid {
		return Layer{}
	}
	return b.net.Layers[v]
}

// Shape returns the shape of v, or nil for [Invalid].
func (b *Builder) Shape(v Value) Shape { return b.Layer(v).Shape }

// Err returns the first error so far.
func (b *Builder) Err() error { return b.err }

// Network returns the network with the given outputs, or the first error.
func (b *Builder) Network(outputs ...Value) (*Network, error) {
	if b.err != nil {
		return nil, b.err
	}
	n := b.net
	n.Layers, n.Out = slices.Clone(n.Layers), slices.Clone(outputs)
	if slices.Contains(outputs, Invalid) || n.Inputs() == 0 || n.Outputs() == 0 {
		return nil, errors.New("a network needs at least one input and one output")
	}
	return &n, nil
}

// arity checks the number of arguments.
func arity(args []Shape, want int) error {
	if len(args) != want {
		return fmt.Errorf("it takes %d arguments, not %d", want, len(args))
	}
	return nil
}

// sameShape resolves an operator that keeps the shape of its one argument.
func sameShape(op Op, args []Shape) (Op, Shape, error) {
	if err := arity(args, 1); err != nil {
		return nil, nil, err
	}
	return op, args[0], nil
}

// checkAxis checks that there is one argument, and that it has the axis.
func checkAxis(args []Shape, axis int) error {
	if err := arity(args, 1); err != nil {
		return err
	}
	if axis < 0 || axis >= len(args[0]) {
		return fmt.Errorf("a tensor of shape %v has no axis %d", args[0], axis)
	}
	return nil
}
