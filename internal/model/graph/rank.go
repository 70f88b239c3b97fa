package graph

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// This file lowers ArgMax and OneHot.

// A ranking is what is known of the node that holds the result of an ArgMax.
type ranking struct {
	hot     vector // for each entry, a one at the position that it names and zeros at the others
	classes int
}

// A softmax is what is known of the node that holds the result of one.
type softmax struct {
	logits  vector
	lines   []int32 // their positions, in runs of classes
	classes int
}

// argMax emits a jump for each pair in a line, which tells whether the later entry displaces the earlier. The winner
// is the entry that loses none of its matches.
func (l *lowering) argMax(op network.ArgMax, x vector, in network.Shape) vector {
	positions, n := op.Lines(in)
	lines := len(positions) / n
	if n == 1 {
		return l.ignoring(l.pick(positions, x), 0)
	}
	pairs := len(positions) * (n - 1) / 2
	if !l.reserve(6 * pairs) {
		return vector{size: lines}
	}
	x, positions = l.beforeSoftmax(op, x, positions, n)
	leads, matches := newRows(pairs, 2*pairs, 1, -1), make([][]int32, len(positions))
	for k, at := range positions {
		for later := k + 1; later%n != 0; later++ {
			match := int32(leads.Len())
			matches[k], matches[later] = append(matches[k], match), append(matches[later], match)
			if positions[later] != at { // an entry ties with itself
				addRow(leads, int(match), 0, positions[later], at)
			} else {
				leads.AddBlock([]int32{match}, []int32{at}, []float64{0})
			}
		}
	}
	displaces := l.jump(jumpOf(op.Displaces()), l.flushed(l.mapped(pairs, leads, x, nil, 0)))

	// Entry i of a line wins its first i matches if they are 1, and the rest if they are 0.
	tally := newRows(len(positions), 2*pairs, slices.Concat(filled(n-1, 1), filled(n-1, -1))...)
	bias := make([]float64, len(positions))
	for k := range positions {
		addRow(tally, k, int32(n-1-k%n), matches[k]...)
		bias[k] = float64(1 - k%n)
	}
	hot := l.mapped(len(positions), tally, displaces, bias, 0) // 1 less the matches lost
	y := displaces
	if n > 2 {
		hot = l.function(relax.ReLU{}, hot)
		numbers := newRows(lines, len(positions))
		for k := range n {
			numbers.AddWeights(float64(k))
		}
		for line := range lines {
			addRow(numbers, line, 0, ascending(line*n, n)...)
		}
		y = l.mapped(lines, numbers, hot, nil, 0)
	}
	if l.rankings == nil {
		l.rankings = map[int]ranking{}
	}
	l.rankings[y.node] = ranking{hot, n}
	return y
}

// noteSoftmax records that y is the softmax of some logits.
func (l *lowering) noteSoftmax(y, logits vector, op network.Softmax, shape network.Shape) {
	if l.softmaxes == nil {
		l.softmaxes = map[int]softmax{}
	}
	lines, classes := network.Reduce{Axes: []int{op.Axis}}.Groups(shape)
	l.softmaxes[y.node] = softmax{logits, lines, classes}
}

// beforeSoftmax returns the logits and the positions among them to rank, if each run of n positions in x is a whole
// line of a softmax. Otherwise it returns its arguments.
func (l *lowering) beforeSoftmax(op network.ArgMax, x vector, positions []int32, n int) (vector, []int32) {
	node, sources := x.node, positions
	for l.softmaxes[node].lines == nil {
		from, copied := l.nodes[node].Copied()
		if copied == nil {
			return x, positions
		}
		node, sources = from, index.Pick(sources, copied)
	}
	s := l.softmaxes[node]
	if s.classes != n || s.logits.isConstant() || op.Min && l.run != nil { // small probabilities may round to a tie
		return x, positions
	}
	lineFrom := map[int32][]int32{} // by its first position
	for line := range slices.Chunk(s.lines, n) {
		lineFrom[line[0]] = line
	}
	for run := range slices.Chunk(sources, n) {
		if sorted := slices.Sorted(slices.Values(run)); !slices.Equal(sorted, lineFrom[sorted[0]]) {
			return x, positions
		}
	}
	if l.run != nil {
		return l.ranked(s.logits, n), sources
	}
	return s.logits, sources
}

// Copied returns, if each entry of n is an entry of one other node, that node and those entries.
func (n *Node) Copied() (from int, entries []int32) {
	if n.Kind != Linear || len(n.Terms) != 1 || n.Terms[0].Matrix == nil || n.Terms[0].Matrix.Len() != n.Size ||
		n.Bias != nil || n.BiasRadius != nil || n.Radius != 0 {
		return 0, nil
	}
	entries = make([]int32, n.Size)
	for b := range linear.Blocks(n.Terms[0].Matrix) {
		if len(b.Weights) != 1 || b.Weights[0] != 1 {
			return 0, nil
		}
		entries[b.Rows[0]] = b.Cols[0]
	}
	return n.Terms[0].From, entries
}

// oneHot emits a test of equality for each position along the axis. Those of an ArgMax are known already.
func (l *lowering) oneHot(op network.OneHot, x vector) vector {
	size := x.size * op.Depth
	if !l.reserve(size) {
		return vector{size: size}
	}
	sources, numbers := make([]int32, size), make([]float64, size)
	if r, ranked := l.rankings[x.node]; ranked && r.classes <= op.Depth {
		for i := range sources {
			sources[i] = -1
			if k := i % op.Depth; k < r.classes {
				sources[i] = int32(i/op.Depth*r.classes + k)
			}
		}
		return l.pick(sources, r.hot)
	}
	for i := range sources {
		sources[i], numbers[i] = int32(i/op.Depth), float64(i%op.Depth)
	}
	if op.Strict {
		x = l.function(relax.Position{Size: op.Depth}, x)
	}
	fromStart := l.combine(1, x, float64(op.Depth), l.jump(jumpOf(network.Less), x))
	return l.jump(jumpOf(network.Equal), l.combine(1, l.pick(sources, fromStart), -1, constant(numbers)))
}
