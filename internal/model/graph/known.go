package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Known is what an operator's definition tells of every entry of its result, wherever that is defined, and what
// bounding its steps one by one would lose.
type Known struct {
	Lo, Hi float64
	Abs    bool // the node is the absolute value of the one that its first term reads
}

// known returns what is known of a layer whose result is the new node y, or nil. Only Abs is exact as a model runs.
func (l *lowering) known(net *network.Network, layer *network.Layer, args []vector, y vector) *Known {
	if op, ok := layer.Op.(network.Activation); ok && op == network.Abs {
		terms := l.nodes[y.node].Terms
		exact := l.run == nil && len(terms) > 0 && terms[0].From == args[0].node // in a run, its argument may round
		return &Known{Lo: 0, Hi: math.Inf(1), Abs: exact}
	}
	if l.run != nil || !layer.Type.IsFloat() {
		return nil
	}
	switch op := layer.Op.(type) {
	case network.Softmax:
		if op.Log {
			return &Known{Lo: math.Inf(-1), Hi: 0}
		}
		if l.nodes[y.node].Kind == Product { // the pairwise form shows it already
			return &Known{Lo: 0, Hi: 1}
		}
	case network.LpNorm:
		return &Known{Lo: -1, Hi: 1}
	case network.Binary:
		if square := normalisedSquare(net, layer); square > 0 {
			reach := math.Sqrt(square) * (1 + roundoff.Ops4)
			return &Known{Lo: -reach, Hi: reach}
		}
	}
	return nil
}

// normalisedSquare returns a bound on the square of a layer that is x/√(mean(x²) + ε), or 0 for any other layer.
// That is n for a mean of n entries, and n − 1 if their own mean was taken off them.
func normalisedSquare(net *network.Network, layer *network.Layer) float64 {
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		x, factor := layer.Args[order[0]], layer.Args[order[1]]
		power := 1.0
		if layer.Op == network.Op(network.Div) && order[0] == 0 {
			power = -1
		} else if layer.Op != network.Op(network.Mul) {
			continue
		}
		variance, exponent := powerOf(net, factor)
		mean, squares, isMean := meanOf(net, withoutEpsilon(net, variance))
		if !isMean || power*exponent != -0.5 || !squaresOf(net, squares, x) {
			continue
		}
		shape := net.Layers[x].Shape
		if !slices.Equal(layer.Shape, shape) || len(net.Layers[factor].Shape) != len(shape) {
			continue
		}
		_, n := mean.Groups(shape)
		if n > 1 && isCentred(net, x, mean) {
			n--
		}
		return float64(n)
	}
	return 0
}

// powerOf writes v as a power of another value, looking through roots and reciprocals.
func powerOf(net *network.Network, v network.Value) (base network.Value, exponent float64) {
	layer := &net.Layers[v]
	switch op := layer.Op.(type) {
	case network.Power:
		if math.Abs(op.Exponent) == 0.5 {
			return layer.Args[0], op.Exponent
		}
	case network.Activation:
		if op == network.Sqrt {
			return layer.Args[0], 0.5
		}
		if op == network.Reciprocal {
			base, exponent = powerOf(net, layer.Args[0])
			return base, -exponent
		}
	}
	return v, 1
}

// withoutEpsilon returns the value to which v adds a number that is not negative, or else v.
func withoutEpsilon(net *network.Network, v network.Value) network.Value {
	layer := &net.Layers[v]
	if op, ok := layer.Op.(network.Binary); !ok || op != network.Add {
		return v
	}
	for i, arg := range layer.Args {
		c, isConstant := net.Layers[arg].Op.(network.Constant)
		if isConstant && c.Value.Len() == 1 && c.Value.At(0) >= largest(c.Value.Radius) {
			return layer.Args[1-i]
		}
	}
	return v
}

// meanOf returns the mean that yields v and its argument, if there is one that keeps its axes.
func meanOf(net *network.Network, v network.Value) (mean network.Reduce, of network.Value, ok bool) {
	layer := &net.Layers[v]
	mean, ok = layer.Op.(network.Reduce)
	if !ok || !mean.Mean || !mean.KeepDims || !layer.Type.IsFloat() {
		return mean, v, false
	}
	return mean, layer.Args[0], true
}

// squaresOf reports whether v is x².
func squaresOf(net *network.Network, v, x network.Value) bool {
	switch layer := &net.Layers[v]; op := layer.Op.(type) {
	case network.Power:
		return op.Exponent == 2 && layer.Args[0] == x
	case network.Binary:
		return op == network.Mul && layer.Args[0] == x && layer.Args[1] == x
	}
	return false
}

// isCentred reports whether x is some value less its mean over the same axes.
func isCentred(net *network.Network, x network.Value, over network.Reduce) bool {
	layer := &net.Layers[x]
	if op, ok := layer.Op.(network.Binary); !ok || op != network.Sub {
		return false
	}
	mean, of, isMean := meanOf(net, layer.Args[1])
	return isMean && of == layer.Args[0] && slices.Equal(mean.Axes, over.Axes)
}

// knownLo returns the known lower bound of entry i. The radius of its bias may stand for a later step's rounding.
func (n *Node) knownLo(i int) float64 {
	if n.BiasRadius == nil || n.BiasRadius[i] == 0 {
		return n.Known.Lo
	}
	return math.Nextafter(n.Known.Lo-n.BiasRadius[i], math.Inf(-1))
}

// Ranges bounds the nodes of a graph on a box by interval arithmetic, and by what is [Known] of them.
type Ranges struct{ box boxSpans }

// Ranges returns nil if nothing is known of any node, since the bounds of a layered net are then as tight.
func (g *Graph) Ranges(lo, hi []float64) *Ranges {
	for i := range g.Nodes {
		if g.Nodes[i].Known != nil {
			return &Ranges{boxSpans{g: g, lo: lo, hi: hi, spans: make([][]span, len(g.Nodes)), certain: true}}
		}
	}
	return nil
}

// Of returns the bounds of a neuron, which hold wherever it is defined. NaN tells nothing.
func (r *Ranges) Of(n Neuron) (lo, hi float64) {
	s := r.box.of(int(n.Node))[n.Index]
	return s.lo, s.hi
}

// confine allows for underflow in the spans of a node, and narrows them by what is known of it.
func (b *boxSpans) confine(n *Node, own []span) {
	for i := range own {
		s := &own[i]
		if n.Kind != Function || s.lo != 0 {
			s.lo -= roundoff.Underflow
		}
		s.hi += roundoff.Underflow
		if n.Known == nil {
			continue
		}
		lo, hi := n.knownLo(i), n.Known.Hi
		if n.Known.Abs {
			x := b.of(n.Terms[0].From)[i]
			lo, hi = max(x.lo, -x.hi, 0), max(-x.lo, x.hi)
		}
		if !(s.lo >= lo) {
			s.lo = lo
		}
		if !(s.hi <= hi) {
			s.hi = hi
		}
	}
}
