package network

import (
	"fmt"
	"math"
	"slices"
)

// typeOf returns the type that op yields for some arguments. A constant takes the type of the other arguments.
func (b *Builder) typeOf(op Op, args []Value) (Type, error) {
	if _, chooses := op.(Where); chooses && len(args) > 0 {
		if t := b.net.Layers[args[0]].Type; t != Bool {
			return 0, fmt.Errorf("its condition is %v, not bool", t)
		}
		args = args[1:]
	}
	from, err := b.net.common(args)
	if err != nil {
		return 0, err
	}
	if !takes(op, from) {
		return 0, wrongType(op, from)
	}
	if !from.IsFloat() && !b.keepsWhole(op, args, from) {
		return 0, fmt.Errorf("it computes in %v, but has a constant that is not of that type", from)
	}
	switch op := op.(type) {
	case Constant:
		return op.typeIn(from), nil
	case Cast:
		return op.To, nil
	case Relation, OneHot:
		return Bool, nil
	case ArgMax:
		return Int64, nil
	}
	return from, nil
}

// wrongType returns the error for arguments of a type that op does not take.
func wrongType(op Op, t Type) error {
	remedy := "cast its input to a floating-point type first"
	if takes(op, Bool) && !takes(op, Float32) {
		remedy = "give it booleans"
	}
	if _, hot := op.(OneHot); hot {
		remedy = "give it integers"
	}
	return fmt.Errorf("in Lodestar %v does not take %v; %s", op, t, remedy)
}

// keepsWhole reports whether all the constants of a layer of integers or booleans are such, so that its result is.
func (b *Builder) keepsWhole(op Op, args []Value, t Type) bool {
	tensors := (&Layer{Op: op}).Tensors()
	for _, a := range args {
		if k, ok := b.net.Layers[a].Op.(Constant); ok {
			tensors = append(tensors, k.Value)
		}
	}
	strays := func(x float64) bool { return x != math.Trunc(x) || t == Bool && !t.holds(x) }
	switch op := op.(type) {
	case Clip:
		return !strays(op.Min) && !strays(op.Max)
	case Resample:
		return !slices.ContainsFunc(slices.Concat(op.Taps...), func(tap Tap) bool { return strays(tap.Weight) })
	}
	return !slices.ContainsFunc(tensors, func(k Tensor) bool { return slices.ContainsFunc(k.Float64s(), strays) })
}

// ArgumentType returns the type in which a layer reads its arguments, but for the condition of [Where].
func (n *Network) ArgumentType(l *Layer) Type {
	if _, chooses := l.Op.(Where); chooses {
		return l.Type
	}
	t, _ := n.common(l.Args) // the builder has checked them
	return t
}

// common returns the one type of some arguments, or the network's if there are none.
func (n *Network) common(args []Value) (Type, error) {
	t, typed := n.Type, false
	for _, a := range args {
		arg := &n.Layers[a]
		if _, constant := arg.Op.(Constant); !constant || !typed {
			if typed && t != arg.Type {
				return 0, fmt.Errorf("its arguments mix %v and %v", t, arg.Type)
			}
			t, typed = arg.Type, !constant
		}
	}
	return t, nil
}

// takes reports whether op is defined on arguments of a type.
func takes(op Op, t Type) bool {
	switch op := op.(type) {
	case Input, Constant, Reshape, Select, Dropout, Cast, Where, ArgMax:
		return true
	case Relation:
		return t == Bool || !op.IsLogical()
	case OneHot:
		return !t.IsFloat()
	case Reduce:
		return t.IsFloat() || op.With == Min || op.With == Max || t != Bool && !op.Mean
	case Activation:
		return t.IsFloat() || t != Bool && slices.Contains([]Activation{ReLU, Abs, Neg, Sign}, op)
	case Binary:
		return t != Bool || op == Min || op == Max
	case Dense, Conv, MaxPool, Clip, Resample:
		return t != Bool
	}
	return t.IsFloat()
}
