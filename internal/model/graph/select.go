package graph

import (
	"sort"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/network"
)

// newRows returns a map with room for so many rows and their columns in all, and with weights for them to share.
func newRows(rows, cols int, weights ...float64) *linear.Sparse {
	m := new(linear.Sparse)
	m.Grow(rows, rows+cols, len(weights))
	m.AddWeights(weights...)
	return m
}

// addRow appends a block of one row, whose weights start at an offset among the shared ones.
func addRow(m *linear.Sparse, row int, offset int32, cols ...int32) {
	m.AddShared([]int32{int32(row)}, cols, offset)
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
	n := Node{Kind: Linear, Size: len(index)}
	matrices := map[int]*linear.Sparse{} // by the node that they read
	var m *linear.Sparse                 // of part p, unless that is constant
	p := -1
	for i, at := range index {
		if at < 0 {
			continue
		}
		if p < 0 || int(at) < starts[p] || int(at) >= starts[p+1] {
			p = sort.SearchInts(starts, int(at)+1) - 1
			m = matrices[parts[p].node]
			if m == nil && !parts[p].isConstant() {
				room := min(len(index), parts[p].size)
				m = newRows(room, room, 1)
				matrices[parts[p].node] = m
				n.Terms = append(n.Terms, Term{From: parts[p].node, Matrix: m})
			}
		}
		at -= int32(starts[p])
		if m != nil {
			addRow(m, i, 0, at)
			continue
		}
		n.Bias = setSparse(n.Bias, n.Size, i, parts[p].data[at])
		if parts[p].radius != nil {
			n.BiasRadius = setSparse(n.BiasRadius, n.Size, i, parts[p].radius[at])
		}
	}
	if n.Terms == nil {
		n.Terms = []Term{{Matrix: new(linear.Sparse)}}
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
	m := new(linear.Sparse)
	var cols []int32
	for i, taps := range op.Taps {
		if !l.reserve(outer * inner * (len(taps) + 1)) {
			break
		}
		weights := make([]float64, len(taps))
		for k, t := range taps {
			weights[k] = t.Weight
		}
		offset := m.AddWeights(weights...)
		for line := range outer * inner {
			o, j := line/inner, line%inner
			cols = cols[:0]
			for _, t := range taps {
				cols = append(cols, int32((o*along+t.From)*inner+j))
			}
			addRow(m, (o*len(op.Taps)+i)*inner+j, offset, cols...)
		}
	}
	return l.mapped(out.Size(), m, x, nil, radiusUnless(!op.Rounded))
}
