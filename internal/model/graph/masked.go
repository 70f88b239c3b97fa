package graph

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// The pairwise form of a softmax takes exp(z_j − z_i), which overflows where entry i is masked. No form in this
// file subtracts a score that has been lowered.

// deepestMask is the depth that stands for any greater one in a mask that depends on the input. A greater one would
// only magnify the rounding of the mask.
const deepestMask = 1 << 12

func (l *lowering) maskedSoftmax(op network.MaskedSoftmax, z, hidden vector, shape network.Shape) vector {
	positions, classes := network.Reduce{Axes: []int{op.Axis}}.Groups(shape)
	lines := runs(positions, classes, 1)
	z = l.variable(z)
	switch {
	case op.Depth == 0 && !hidden.isConstant():
		return l.fail(z.size, "its scores are lowered already, so its mask must be constant")
	case op.Depth == 0:
		return l.loweredSoftmax(z, hidden.data, lines)
	}
	var p, shown vector
	if hidden.isConstant() {
		shown = constant(make([]float64, z.size))
		for i, h := range hidden.data {
			shown.data[i] = 1 - h
		}
		p = l.shares(z, z, lines, hidden.data, hidden.data)
	} else {
		op.Depth = min(op.Depth, deepestMask)
		shown = l.combine(1, constant(filled(z.size, 1)), -1, hidden)
		none := make([]float64, z.size)
		lowered := l.combine(1, z, 1, l.scaled(hidden, filled(z.size, -op.Depth), 0))
		p = l.product(shown, l.shares(lowered, z, lines, none, none))
	}
	var needs []vector // each must not be negative
	if !op.Safe && !(shown.isConstant() && showsEach(lines, hidden.data)) {
		needs = append(needs, l.sums(l.variable(shown), lines, filled(len(lines), -0.5)))
	}
	if math.IsInf(op.Depth, 1) {
		return l.provided(p, 0, needs)
	}
	limit := constant(filled(z.size, min(op.Limit(), 1/library)))
	needs = append(needs, l.combine(1, limit, 1, z), l.combine(1, limit, -1, z))
	return l.provided(p, 2*float64(classes)*math.Exp(-network.MaskGap), needs)
}

func showsEach(lines []group, hidden []float64) bool {
	return !slices.ContainsFunc(lines, func(line group) bool { return firstShown(line, hidden) < 0 })
}

// firstShown returns the first entry of a line that is not hidden, or −1.
func firstShown(line group, hidden []float64) int32 {
	for _, at := range line.members {
		if hidden[at] == 0 {
			return at
		}
	}
	return -1
}

// provided emits p, give or take a radius. It is undefined wherever an entry of one of the needs is negative.
func (l *lowering) provided(p vector, radius float64, needs []vector) vector {
	n := Node{Kind: Linear, Size: p.size, Terms: []Term{{From: p.node}}}
	if radius > 0 {
		n.BiasRadius = filled(p.size, radius)
	}
	for _, need := range needs {
		unread := newRows(1, 1, 0)
		addRow(unread, 0, 0, 0)
		n.Terms = append(n.Terms, Term{From: l.function(relax.Power{Exponent: 0.5}, need).node, Matrix: unread})
	}
	return l.emit(n)
}

// loweredSoftmax is the exact softmax of scores of which the hidden ones are far below the rest. Such an entry i
// is exp(z_i − z_r)·p_r, for an entry r that is shown.
func (l *lowering) loweredSoftmax(z vector, hidden []float64, lines []group) vector {
	hidden = slices.Clone(hidden)
	gaps, references := newRows(0, 0, 1, -1), []int32(nil)
	sources := ascending(0, z.size)
	for _, line := range lines {
		r := firstShown(line, hidden)
		for _, i := range line.members {
			if r < 0 {
				hidden[i] = 0
			} else if hidden[i] != 0 {
				sources[i] = int32(z.size + len(references))
				addRow(gaps, len(references), 0, i, r)
				references = append(references, r)
			}
		}
	}
	p := l.shares(z, z, lines, hidden, make([]float64, z.size))
	if references == nil {
		return p
	}
	ratios := l.function(relax.Exp{}, l.mapped(len(references), gaps, z, nil, 0))
	return l.pick(sources, p, l.product(ratios, l.pick(references, p)))
}

// shares emits 1 / (1 + Σ exp(rivals_j − z_i)) for each entry i, over the other entries j of its line. It is zero
// where skip is set, and leaves out the terms where drop is.
func (l *lowering) shares(rivals, z vector, lines []group, skip, drop []float64) vector {
	if classes := len(lines[0].members); classes > maxPairwiseClasses || classes > 2 && z.size*classes > maxPairs {
		return l.wideShares(rivals, z, lines, skip, drop)
	}
	both := z
	if rivals.node != z.node {
		both = l.pick(ascending(0, 2*z.size), z, rivals)
	}
	if !l.reserve(4 * z.size * len(lines[0].members)) {
		return z
	}
	const one, zero = -2, -1
	gaps, sources := newRows(0, 0, 1, -1), slices.Repeat([]int32{zero}, z.size)
	var totals []group
	for _, line := range lines {
		for _, i := range line.members {
			first := gaps.Len()
			for _, j := range line.members {
				if j != i && skip[i] == 0 && drop[j] == 0 {
					addRow(gaps, gaps.Len(), 0, int32(both.size-z.size)+j, i)
				}
			}
			if gaps.Len() > first {
				sources[i] = int32(len(totals))
				totals = append(totals, group{len(totals), ascending(first, gaps.Len()-first), 1})
			} else if skip[i] == 0 {
				sources[i] = one
			}
		}
	}
	ones := make([]float64, z.size)
	for i, at := range sources {
		if at == one {
			ones[i] = 1
		}
	}
	p := l.ignoring(z, 0) // which keeps the scores defined
	if totals != nil {
		terms := l.function(relax.Exp{}, l.mapped(gaps.Len(), gaps, both, nil, 0))
		p = l.pick(sources, l.function(relax.Reciprocal{}, l.sums(terms, totals, filled(len(totals), 1))))
	}
	return l.combine(1, p, 1, constant(ones))
}

// wideShares is shares for long lines: exp(z − mean) over the sum of such terms for the rivals. The two agree at
// each entry that is its own rival, and the caller uses no other.
func (l *lowering) wideShares(rivals, z vector, lines []group, skip, drop []float64) vector {
	lineOf, kept := make([]int32, z.size), ascending(0, z.size)
	var means, totals []group
	for _, line := range lines {
		shown := slices.DeleteFunc(slices.Clone(line.members), func(i int32) bool { return skip[i] != 0 })
		terms := slices.DeleteFunc(slices.Clone(line.members), func(i int32) bool { return drop[i] != 0 })
		if len(shown) == 0 {
			shown, terms = line.members, line.members
		}
		for _, i := range line.members {
			lineOf[i] = int32(line.row)
			if skip[i] != 0 {
				kept[i] = -1
			}
		}
		means, totals = append(means, group{line.row, shown, len(shown)}), append(totals, group{line.row, terms, 1})
	}
	e := l.function(relax.Exp{}, l.combine(1, rivals, -1, l.pick(lineOf, l.sums(z, means, nil))))
	return l.pick(kept, l.product(e, l.pick(lineOf, l.function(relax.Reciprocal{}, l.sums(e, totals, nil)))))
}
