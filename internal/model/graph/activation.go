package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

func (l *lowering) activation(op network.Activation, x vector) vector {
	switch op {
	case network.Reciprocal:
		return l.reciprocal(x)
	case network.Abs:
		return l.leaky(x, filled(x.size, -1))
	case network.Sign, network.Floor, network.Ceil, network.Round:
		return l.stepActivation(op, x)
	case network.Neg:
		return l.scaled(x, filled(x.size, -1), 0)
	}
	return l.function(funcOf(op), x)
}

// leaky emits slope·x + (1 - slope)·relu(x).
func (l *lowering) leaky(x vector, slope []float64) vector { return l.blend(x, x, slope) }

// blend emits slope·y + (1 - slope)·relu(x).
func (l *lowering) blend(y, x vector, slope []float64) vector {
	rest, exact := make([]float64, x.size), true
	for i, s := range slope {
		r, ok := sum(1, -s)
		rest[i], exact = r, exact && ok
	}
	terms := []Term{{From: y.node, Scale: slope}, {From: l.function(relax.ReLU{}, x).node, Scale: rest}}
	return l.emit(Node{Kind: Linear, Size: x.size, Terms: terms, Radius: radiusUnless(exact)})
}

func (l *lowering) clip(op network.Clip, x vector) vector {
	if op.Min == 0 {
		x = l.function(relax.ReLU{}, x)
	} else if !math.IsInf(op.Min, 0) {
		x = l.extreme(network.Max, x, constant(filled(x.size, op.Min)))
	}
	if !math.IsInf(op.Max, 0) {
		x = l.extreme(network.Min, x, constant(filled(x.size, op.Max)))
	}
	return x
}

// Softmax takes its pairwise form, which is tighter but quadratic, up to these sizes.
const (
	maxPairwiseClasses = 100
	maxPairs           = 1 << 22
)

// softmax emits p_i = 1 / (1 + Σ exp(z_j - z_i)) over j ≠ i, in which z_i's two roles cannot be
// bounded apart. For two classes that is a sigmoid. Its logarithm is minus that of the divisor.
func (l *lowering) softmax(op network.Softmax, z vector, shape network.Shape) vector {
	positions, classes := network.Reduce{Axes: []int{op.Axis}}.Groups(shape)
	lines, lineOf := runs(positions, classes, 1), make([]int32, z.size)
	for i, at := range positions {
		lineOf[at] = int32(i / classes)
	}
	pairs := z.size * (classes - 1)
	switch {
	case classes == 1 && op.Log:
		return l.ignoring(z, 0)
	case classes == 1:
		return l.ignoring(z, 1)
	case classes > maxPairwiseClasses || classes > 2 && pairs > maxPairs:
		return l.wideSoftmax(z, lines, lineOf, op.Log)
	case !l.reserve(4 * pairs):
		return z
	}
	gaps := newRows(0, 0, 1, -1)
	if classes == 2 && !op.Log {
		gaps = newRows(0, 0, -1, 1)
	}
	for i, line := range lineOf {
		for _, j := range lines[line].members {
			if int(j) != i {
				addRow(gaps, gaps.Len(), 0, j, int32(i))
			}
		}
	}
	gap := l.mapped(pairs, gaps, z, nil, 0)
	if classes == 2 && op.Log {
		return l.activation(network.Neg, l.function(relax.Softplus{}, gap))
	} else if classes == 2 {
		return l.function(relax.Sigmoid{}, gap)
	}
	total := l.sums(l.function(relax.Exp{}, gap), runs(ascending(0, pairs), classes-1, 1), filled(z.size, 1))
	if op.Log {
		return l.activation(network.Neg, l.function(relax.Log{}, total))
	}
	return l.function(relax.Reciprocal{}, total)
}

// wideSoftmax emits exp(z - mean) over its sum. Taking off the mean keeps exp from overflowing on a
// common offset, and the sum from vanishing.
func (l *lowering) wideSoftmax(z vector, lines []group, lineOf []int32, log bool) vector {
	means := slices.Clone(lines)
	for i := range means {
		means[i].divisor = len(means[i].members)
	}
	z = l.combine(1, z, -1, l.pick(lineOf, l.sums(z, means, nil)))
	e := l.function(relax.Exp{}, z)
	total := l.sums(e, lines, nil)
	if l.run == nil && l.err == nil { // some entry is at least the mean
		l.nodes[total.node].Known = &Known{Lo: 1, Hi: math.Inf(1)}
	}
	if log {
		return l.combine(1, z, -1, l.pick(lineOf, l.function(relax.Log{}, total)))
	}
	return l.product(e, l.pick(lineOf, l.function(relax.Reciprocal{}, total)))
}
