package linear

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// ScaleRows returns diag(scale)·m, with each weight rounded once. Blocks that shared their weights still
// do if their rows scale alike, so a convolution followed by a batch norm is a convolution.
// It uses up to so many goroutines.
func ScaleRows(m Map, scale []float64, threads int) Map {
	if c, ok := m.(*Conv); ok && c.byChannel(scale) {
		return c.scaled(scale, threads)
	}
	if d, ok := m.(*Dense); ok && d.copies == 1 {
		weights := make([]float64, len(d.weights))
		parallel.ForWork(threads, len(weights), d.rows, func(r int) { scaleInto(weights[r*d.cols:], d.Row(r), scale[r]) })
		return NewDense(d.rows, d.cols, weights)
	}
	type scaledBlock struct {
		rows   []int32
		offset int32
	}
	out, latest := &Sparse{}, map[Key]scaledBlock{}
	out.Grow(m.Len(), 2*m.Len(), len(m.stored()))
	alike := func(a, b int32) bool { return scale[a] == scale[b] }
	for b := range Blocks(m) {
		if twin, ok := latest[b.Key()]; ok && slices.EqualFunc(b.Rows, twin.rows, alike) {
			out.AddShared(b.Rows, b.Cols, twin.offset)
			continue
		}
		weights := out.AddBlank(b.Rows, b.Cols)
		for r, row := range b.Rows {
			scaleInto(weights[r*len(b.Cols):], b.Row(r), scale[row])
		}
		added := out.blocks[out.Len()-1]
		latest[b.Key()] = scaledBlock{out.indices(added.rows), added.offset}
	}
	return out
}

func scaleInto(dst, src []float64, factor float64) {
	dst = dst[:len(src)]
	for i, w := range src {
		dst[i] = w * factor
	}
}
