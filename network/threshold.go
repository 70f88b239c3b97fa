package network

import "slices"

// Threshold takes a network with one output for a binary classifier, and returns the value above which that means
// class 1: a half after a Sigmoid, and zero for a logit. It reports false for any other network, for an output that
// is never negative, and for one that Lodestar trained to match numbers.
func (n *Network) Threshold() (threshold float64, ok bool) {
	if n.Outputs() != 1 {
		return 0, false
	}
	isLogit := n.Names.Pixels == ""
	switch op := n.Layers[n.Computing(n.Out[0])].Op.(type) {
	case Activation:
		if op == Sigmoid {
			return 0.5, true
		}
		return 0, isLogit && (op == Tanh || op == Neg)
	case Dense, Conv, BatchNorm, AveragePool, Binary, Reduce:
		return 0, isLogit && !n.mixesProbabilities(n.Out[0])
	}
	return 0, false
}

// mixesProbabilities reports whether v is made of probabilities and constants alone, with no weighted layer after
// them. The mean of an ensemble is, and 1 − p, and a sigmoid that is spelt out; p − q and p − 0.5 are not.
func (n *Network) mixesProbabilities(v Value) bool {
	mixes := make([]bool, v+1)
	isConstant := func(a Value) bool {
		_, ok := n.Layers[a].Op.(Constant)
		return ok
	}
	isOther := func(a Value) bool { return !mixes[a] && !isConstant(a) }
	for i, l := range n.Layers[:v+1] {
		switch op := l.Op.(type) {
		case Activation:
			mixes[i] = op == Sigmoid || op == Exp || op == Reciprocal && mixes[l.Args[0]]
		case Softmax:
			mixes[i] = !op.Log
		case HardSigmoid:
			mixes[i] = true
		case Binary:
			mixes[i] = !slices.ContainsFunc(l.Args, isOther) && (op != Sub || isConstant(l.Args[0]))
		case AveragePool, MaxPool, Reduce, Reshape, Dropout, Select, Cast:
			mixes[i] = !slices.ContainsFunc(l.Args, isOther)
		}
	}
	return mixes[v]
}

// Computing returns the layer whose entries v holds, looking through those that only pass entries on.
func (n *Network) Computing(v Value) Value {
	for {
		l := &n.Layers[v]
		switch l.Op.(type) {
		case Reshape, Dropout, Select, Cast:
			if len(l.Args) == 1 && n.Size(l.Args[0]) == l.Shape.Size() && l.Type.IsFloat() {
				v = l.Args[0]
				continue
			}
		}
		return v
	}
}
