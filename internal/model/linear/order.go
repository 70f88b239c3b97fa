package linear

import (
	"cmp"
	"math"
	"slices"
)

// sortByZ puts the positions of c in Z-order (Morton, 1966), in which any run of them covers a few compact
// windows. Row by row, a run would be a strip, whose receptive field is far larger.
func (c *Conv) sortByZ() {
	axes := c.out[2:]
	if len(axes) < 2 {
		return
	}
	keys := make([]uint64, c.outArea)
	for at := range keys {
		rest := at
		for a := range axes {
			size := axes[len(axes)-1-a]
			for bit, x := a, rest%size; x > 0 && bit < 64; bit, x = bit+len(axes), x/2 {
				keys[at] |= uint64(x%2) << bit
			}
			rest /= size
		}
	}
	slices.SortFunc(c.positions, func(p, q position) int { return cmp.Compare(keys[p.out], keys[q.out]) })
}

// Rank sets the rank of each row of m to the place of its block or, if it is alone in that, to the rank of the
// first column that it reads.
func Rank(m Map, rows, cols []int32) {
	_, ordered := m.(*Conv)
	p := newCursor(m)
	for block := int32(0); p.nextBlock(); block++ {
		rank := block
		if len(p.rows) == 1 && !ordered && cols[p.colBase+int(p.cols[0])] != math.MaxInt32 {
			rank = cols[p.colBase+int(p.cols[0])]
		}
		for _, row := range p.rows {
			rows[p.rowBase+int(row)] = rank
		}
	}
}

// RankColumns lowers the rank of each of the first columns of m to the place of the first block that reads it.
func RankColumns(m Map, cols []int32) {
	p := newCursor(m)
	for block := int32(0); p.next(); block = int32(p.i) {
		for _, col := range p.cols {
			if at := p.colBase + int(col); at < len(cols) {
				cols[at] = min(cols[at], block)
			}
		}
	}
}

// ColumnRange returns a first and a last column between which m reads. It has a block.
func ColumnRange(m Map) (first, last int) {
	if c, ok := m.(*Conv); ok {
		return 0, c.in.Size() - 1
	}
	first = math.MaxInt
	p := newCursor(m)
	for p.next() {
		first = min(first, p.colBase+int(slices.Min(p.cols)))
		last = max(last, p.colBase+int(slices.Max(p.cols)))
	}
	return first, last
}
