package graph

import (
	"math"

	"github.com/lodestar-verifier/lodestar/network"
)

// Runtimes fuse a linear map with the additions, scalings and batch norms that follow it: they fold
// factors into its weights, and add everything up in one sum. So a chain of such layers counts as one
// sum, in which each term may meet all of the chain's roundings (Higham, "Accuracy and Stability of
// Numerical Algorithms", section 3.1).

// An execution is a run of the networks in an element type.
type execution struct {
	typ   network.Type
	scale float64         // of its errors, beside those of float32
	sums  map[int]rounded // the Linear nodes that it computes, and may fuse
}

// A rounded describes such a node.
type rounded struct {
	roundings int       // the most that one of its terms meets; none if it only moves entries
	parts     []float64 // the magnitudes of the parts of each bias, summed; nil if it has one part
}

func (l *lowering) rounds(y vector, roundings int) {
	l.run.sums[y.node] = rounded{roundings: roundings}
}

// moves lets a chain pass through y, which only moves entries, as a runtime may move the entries first.
func (l *lowering) moves(y vector) {
	if n := &l.nodes[y.node]; len(n.Terms) == 1 && n.Bias == nil {
		if _, chained := l.run.sums[n.Terms[0].From]; chained {
			l.rounds(y, 0)
		}
	}
}

// normalises records a batch norm, whose mean may be taken off before the scaling or after it.
func (l *lowering) normalises(y vector, op network.BatchNorm, shape network.Shape) {
	const roundings = 16 // a dozen for the factor, which may come from an approximate inverse root
	outer, channels, inner := shape.Around(1)
	parts := make([]float64, channels)
	for c := range parts {
		variance := op.Variance.At(c) + op.Epsilon
		scale := math.Abs(op.Scale.At(c))
		mean := math.Abs(op.Mean.At(c))
		root := math.Sqrt(variance)
		if min(op.Variance.At(c), op.Epsilon) < 0 || max(variance, 1/variance, scale, mean, mean*scale/root) > ceiling {
			l.fail(0, "the statistics of channel %d are too extreme for a proof about %v; ask for real arithmetic", c, l.run.typ)
		}
		// The last part stands for what is flushed before the division by the root.
		parts[c] = mean*scale/root + math.Abs(op.Bias.At(c)) + underflow/unit/root
	}
	l.run.sums[y.node] = rounded{roundings, spread(parts, outer, inner)}
}

// charge widens the radii of the nodes by the roundings of the chains that they belong to.
func (e *execution) charge(nodes []Node) {
	readers := make([]int, len(nodes))
	for i := range nodes {
		for _, from := range nodes[i].Reads() {
			readers[from]++
		}
	}
	fused := func(i int, t Term) bool {
		_, chained := e.sums[t.From]
		return chained && readers[t.From] == 1 && (t.Matrix == nil || e.sums[i].roundings == 0)
	}
	totals := make([]int, len(nodes))
	for i := range nodes {
		if own, chained := e.sums[i]; chained {
			totals[i] = own.roundings
			for _, t := range nodes[i].Terms {
				if fused(i, t) {
					totals[i] += totals[t.From]
				}
			}
		}
	}
	for i := len(nodes) - 1; i > 0; i-- {
		if totals[i] == 0 {
			continue
		}
		relative := 0.0 // a fused term was charged where it entered the chain
		for _, t := range nodes[i].Terms {
			if fused(i, t) {
				totals[t.From] = totals[i]
			} else {
				relative = gamma(totals[i])
			}
		}
		if own := e.sums[i]; own.roundings > 0 || relative > 0 {
			e.widen(&nodes[i], relative, totals[i], own.parts)
		}
	}
}

// widen lets the weights of n be off by the given fraction more, and its bias by so many roundings.
func (e *execution) widen(n *Node, relative float64, roundings int, parts []float64) {
	relative *= e.scale
	n.Radius = (n.Radius + relative + n.Radius*relative) * generously
	radii, share := filled(n.Size, float64(roundings)*underflow*e.scale), gamma(roundings)*e.scale
	for i := range radii {
		switch {
		case parts != nil:
			radii[i] += share * parts[i]
		case n.Bias != nil:
			radii[i] += share * math.Abs(n.Bias[i])
		}
		if n.BiasRadius != nil {
			radii[i] += n.BiasRadius[i]
		}
		radii[i] *= generously
	}
	n.BiasRadius = radii
}
