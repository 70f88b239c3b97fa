package network

import "slices"

// Variables returns the arguments of l that are not constants, without repeats.
func (n *Network) Variables(l *Layer) (values []Value) {
	for _, a := range l.Args {
		if _, constant := n.Layers[a].Op.(Constant); !constant && !slices.Contains(values, a) {
			values = append(values, a)
		}
	}
	return values
}

// IsNonlinear reports whether l is anything but an affine function of its [Network.Variables].
func (n *Network) IsNonlinear(l *Layer) bool {
	if n.Jumps(l) {
		return true
	}
	switch op := l.Op.(type) {
	case Input, Constant, Dense, Conv, BatchNorm, AveragePool, Dropout, Reshape, Select, Resample, Cast:
		return false
	case Activation:
		return op != Neg
	case Reduce:
		return op.With != Add
	case Binary:
		variables := n.Variables(l)
		first, second := slices.Contains(variables, l.Args[0]), slices.Contains(variables, l.Args[1])
		return op != Add && op != Sub && (op != Mul || first && second) && (op != Div || second)
	}
	return true
}
