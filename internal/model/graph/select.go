package graph

import (
	"sort"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/network"
)

// withWeights returns a matrix with no blocks, whose pool of weights starts with w.
func withWeights(w ...float64) *linear.Matrix { return &linear.Matrix{Weights: w} }

// withRoom returns m with room for so many blocks of one row, and their columns in all.
func withRoom(m *linear.Matrix, rows, cols int) *linear.Matrix {
	m.Blocks, m.Index = make([]linear.Block, 0, rows), make([]int32, 0, rows+cols)
	return m
}

// addRow appends a block of one row, whose weights start at the given offset of the pool.
func addRow(m *linear.Matrix, row int, weights int32, cols ...int32) {
	if len(cols) > 0 {
		m.Blocks = append(m.Blocks, linear.Block{Rows: m.AddIndices(int32(row)), Cols: m.AddIndices(cols...), Weights: weights})
	}
}

// pick emits the vector whose entry i is entry index[i] of the parts joined, or zero if that is negative.
func (l *lowering) pick(index []int32, parts ...vector) vector {
	if !l.reserve(2 * len(index)) {
		return vector{size: len(index)}
	}
	starts := make([]int, len(parts)+1)
	for p, part := range parts {
		starts[p+1] = starts[p] + part.size
	}
	n, matrices := Node{Kind: Linear, Size: len(index)}, map[int]*linear.Matrix{}
	p, m := -1, (*linear.Matrix)(nil)
	for i, at := range index {
		if at < 0 {
			continue
		}
		if p < 0 || int(at) < starts[p] || int(at) >= starts[p+1] {
			p = sort.SearchInts(starts, int(at)+1) - 1
			if m = matrices[parts[p].node]; m == nil && !parts[p].isConstant() {
				room := min(len(index), parts[p].size)
				m = withRoom(withWeights(1), room, room)
				matrices[parts[p].node], n.Terms = m, append(n.Terms, Term{From: parts[p].node, Matrix: m})
			}
		}
		if at -= int32(starts[p]); m != nil {
			addRow(m, i, 0, at)
		} else if n.Bias = setSparse(n.Bias, n.Size, i, parts[p].data[at]); parts[p].radius != nil {
			n.BiasRadius = setSparse(n.BiasRadius, n.Size, i, parts[p].radius[at])
		}
	}
	if n.Terms == nil {
		n.Terms = []Term{{Matrix: withWeights()}}
	}
	return l.emit(n)
}

// setSparse sets entry i of a list of the given size, for which nil stands while it is all zeros.
func setSparse(list []float64, size, i int, x float64) []float64 {
	if x != 0 {
		if list == nil {
			list = make([]float64, size)
		}
		list[i] = x
	}
	return list
}

// stretch broadcasts x.
func (l *lowering) stretch(x vector, from, to network.Shape) vector {
	switch {
	case x.size == to.Size():
		return x
	case x.isConstant():
		y := constant(index.Stretch(x.data, from, to))
		if x.radius != nil {
			y.radius = index.Stretch(x.radius, from, to)
		}
		return y
	}
	return l.pick(index.Expand(from, to), x)
}

func (l *lowering) resample(op network.Resample, x vector, in, out network.Shape) vector {
	outer, along, inner := in.Around(op.Axis)
	m := withWeights()
	var cols []int32
	for i, taps := range op.Taps {
		if !l.reserve(outer * inner * (len(taps) + 1)) {
			break
		}
		weights := int32(len(m.Weights))
		for _, t := range taps {
			m.AddWeights(t.Weight)
		}
		for line := range outer * inner {
			o, j := line/inner, line%inner
			cols = cols[:0]
			for _, t := range taps {
				cols = append(cols, int32((o*along+t.From)*inner+j))
			}
			addRow(m, (o*len(op.Taps)+i)*inner+j, weights, cols...)
		}
	}
	return l.mapped(out.Size(), m, x, nil, radiusUnless(!op.Rounded))
}
