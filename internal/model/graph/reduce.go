package graph

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/network"
)

// A group lists the entries of a vector that are combined into entry row of the result.
type group struct {
	row     int
	members []int32
	divisor int // of a sum
}

func members(groups []group) (n int) {
	for _, g := range groups {
		n += len(g.members)
	}
	return n
}

// windows returns the groups of a pool, with those of one window position adjacent.
func (l *lowering) windows(w network.Window, in, out network.Shape, divisor func(network.Patch) int) []group {
	total := out.Size() * network.Shape(w.Kernel).Size()
	if !l.reserve(total + out.Size()) {
		return nil
	}
	groups, pool := memory.Make[group](out.Size())[:0], memory.Make[int32](total)[:0]
	inArea, outArea := in[2:].Size(), out[2:].Size()
	for p := range w.Patches(in, out) {
		d := divisor(p)
		for c := range in[0] * in[1] {
			start := len(pool)
			for _, at := range p.Input {
				pool = append(pool, int32(c*inArea)+at)
			}
			groups = append(groups, group{c*outArea + p.Position, pool[start:], d})
		}
	}
	return groups
}

func (l *lowering) maxPool(op network.MaxPool, x vector, in, out network.Shape) vector {
	return l.tournament(network.Max, x, l.windows(op.Window, in, out, func(network.Patch) int { return 1 }))
}

func (l *lowering) averagePool(op network.AveragePool, x vector, in, out network.Shape) vector {
	return l.sums(x, l.windows(op.Window, in, out, func(p network.Patch) int { return op.Divisor(p, in, out) }), nil)
}

func (l *lowering) reduce(op network.Reduce, x vector, in network.Shape) vector {
	positions, n := op.Groups(in)
	divisor := 1
	if op.Mean {
		divisor = n
	}
	groups := runs(positions, n, divisor)
	if !l.reserve(len(positions) + len(groups)) {
		return vector{size: len(groups)}
	}
	if op.With == network.Add {
		return l.sums(x, groups, nil)
	}
	return l.tournament(op.With, x, groups)
}

// runs makes a group of each run of n positions.
func runs(positions []int32, n, divisor int) []group {
	groups := make([]group, len(positions)/n)
	for i := range groups {
		groups[i] = group{i, positions[i*n:][:n], divisor}
	}
	return groups
}

// sums emits each group's sum over its divisor, plus bias.
func (l *lowering) sums(x vector, groups []group, bias []float64) vector {
	m, exact := newRows(len(groups), members(groups)), true
	offsets := map[[2]int]int32{}
	for _, g := range groups {
		key := [2]int{g.divisor, len(g.members)}
		offset, seen := offsets[key]
		if !seen {
			w, ok := quotient(1, float64(g.divisor))
			offset, exact = m.AddWeights(filled(len(g.members), w)...), exact && ok
			offsets[key] = offset
		}
		addRow(m, g.row, offset, g.members...)
	}
	return l.mapped(len(groups), m, x, bias, radiusUnless(exact))
}

// tournament combines each group's members in a balanced tree of maxima, minima or products.
func (l *lowering) tournament(op network.Binary, x vector, groups []group) vector {
	for l.err == nil {
		final := !slices.ContainsFunc(groups, func(g group) bool { return len(g.members) > 2 })
		r := pairUp(groups, final)
		x = l.play(op, x, r)
		if final {
			break
		}
	}
	return x
}

// A round is one level of a tournament. Entry i of its result starts from entry keep[i], and meets
// entry rival[k] if target[k] is i.
type round struct{ keep, rival, target []int32 }

// pairUp plans a round, and points the groups at its result. The final round yields the groups' rows.
func pairUp(groups []group, final bool) round {
	total := members(groups)
	r := round{make([]int32, 0, (total+len(groups))/2), make([]int32, 0, total/2), make([]int32, 0, total/2)}
	if final {
		r.keep = r.keep[:len(groups)]
	}
	for i, g := range groups {
		for k := 0; k < len(g.members); k += 2 {
			slot := int32(g.row)
			if !final {
				slot, r.keep = int32(len(r.keep)), append(r.keep, 0)
			}
			r.keep[slot] = g.members[k]
			if k+1 < len(g.members) {
				r.rival, r.target = append(r.rival, g.members[k+1]), append(r.target, slot)
			}
			g.members[k/2] = slot
		}
		groups[i].members = g.members[:(len(g.members)+1)/2]
	}
	return r
}

// play emits a round: max(a, b) = a + relu(b - a) and min(a, b) = a - relu(a - b).
func (l *lowering) play(op network.Binary, x vector, r round) vector {
	if len(r.rival) == 0 {
		return l.pick(r.keep, x)
	}
	if !l.reserve(5 * len(r.rival)) {
		return x
	}
	if op == network.Mul {
		factors := slices.Repeat([]int32{int32(x.size)}, len(r.keep)) // the constant 1, for a bye
		for k, slot := range r.target {
			factors[slot] = r.rival[k]
		}
		return l.product(l.pick(r.keep, x), l.pick(factors, x, constant([]float64{1})))
	}
	sign, n := direction(op), len(r.rival)
	lead, gain := newRows(n, 2*n, -sign, sign), newRows(n, n, sign)
	for k, slot := range r.target {
		addRow(lead, k, 0, r.keep[slot], r.rival[k])
		addRow(gain, int(slot), 0, int32(k))
	}
	excess := l.function(relax.ReLU{}, l.mapped(n, lead, x, nil, 0))
	y := l.pick(r.keep, x)
	l.nodes[y.node].Terms = append(l.nodes[y.node].Terms, Term{From: excess.node, Matrix: gain})
	l.nodes[y.node].Contest = true
	return y
}
