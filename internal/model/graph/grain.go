package graph

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// After a step, or from an integer input, values are multiples of a power of two: their grain. Sums and products
// keep one, in real arithmetic and in an execution alike, since rounding a multiple only drops its lowest bits.
// A step that knows the grain of its argument decides a tie exactly.

// The range of grains. A finer one might underflow, and would tell nothing anyway.
const (
	finestGrain   = 0x1p-60
	coarsestGrain = 0x1p20
)

// grainOf returns the grain of all entries of a node, or zero if it has none.
func (l *lowering) grainOf(node int) float64 {
	grain, known := l.grains[node]
	if !known {
		grain = min(l.findGrain(&l.nodes[node]), coarsestGrain)
		if grain < finestGrain {
			grain = 0
		}
		l.setGrain(node, grain)
	}
	return grain
}

// setGrain records what the operator behind a node tells of its grain.
func (l *lowering) setGrain(node int, grain float64) {
	if l.grains == nil {
		l.grains = map[int]float64{}
	}
	l.grains[node], l.nodes[node].Grain = grain, grain
}

func (l *lowering) findGrain(n *Node) float64 {
	switch n.Kind {
	case Linear:
		return l.linearGrain(n)
	case Product:
		return l.grainOf(n.Args[0]) * l.grainOf(n.Args[1])
	}
	switch n.Func.(type) {
	case relax.Stepped, relax.Position:
		return 1
	case relax.ReLU:
		return l.grainOf(n.Args[0])
	case relax.Square:
		return l.grainOf(n.Args[0]) * l.grainOf(n.Args[0])
	}
	return 0
}

func (l *lowering) linearGrain(n *Node) float64 {
	if n.Radius != 0 || largest(n.BiasRadius) != 0 {
		return 0
	}
	grain := coarsestGrain
	for _, t := range n.Terms {
		if t.Matrix != nil && t.Matrix.Len() == 0 {
			continue
		}
		from := l.grainOf(t.From)
		if from == 0 {
			return 0
		}
		grain = min(grain, from*t.grain())
	}
	return min(grain, commonGrain(n.Bias))
}

func (t Term) grain() float64 {
	switch {
	case t.Scale != nil:
		return commonGrain(t.Scale)
	case t.Matrix == nil:
		return 1
	}
	grain, seen := coarsestGrain, map[linear.Key]bool{}
	for b := range linear.Blocks(t.Matrix) {
		if len(b.Weights) > 0 && !seen[b.Key()] {
			grain, seen[b.Key()] = min(grain, commonGrain(b.Weights)), true
		}
	}
	return grain
}

// commonGrain returns the greatest power of two, up to coarsestGrain, that divides all the values.
func commonGrain(values []float64) float64 {
	const fractionBits = 52
	lowest := math.Ilogb(coarsestGrain)
	for _, v := range values {
		if v != 0 {
			lowest = min(lowest, math.Ilogb(v)-fractionBits+bits.TrailingZeros64(math.Float64bits(v)|1<<fractionBits))
		}
	}
	return math.Ldexp(1, lowest)
}

// WithoutGrains returns a graph that agrees with g wherever g's integer inputs are whole, and whose steps keep their
// jumps in between. With a grain, a step passes for constant on any interval that holds only one multiple.
func (g *Graph) WithoutGrains() *Graph {
	nodes := slices.Clone(g.Nodes)
	for i := range nodes {
		n := &nodes[i]
		n.Grain = 0
		switch f := n.Func.(type) {
		case relax.Jump:
			f.Grain = 0
			n.Func = f
		case relax.Stairs:
			f.Grain = 0
			n.Func = f
		}
	}
	return &Graph{nodes}
}
