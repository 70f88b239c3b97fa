package linear

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// An Index is a map, with the tables that lead from a few of its rows or columns to their blocks.
type Index struct {
	Map
	// FanOut is at least the number of entries in any column.
	FanOut int

	rounded []float32 // the stored weights
	blockOf []int32   // of each row, counted from 1 so that zero is none

	// Columns that the same blocks read are one site. The blocks of site s are readers[starts[s]:starts[s+1]].
	conv            *Conv // the map, if it is one; otherwise a site is a column
	starts, readers []int32
}

// NewIndex returns the index of a map with so many rows, for [Patcher.Backward].
func NewIndex(m Map, rows int) *Index {
	x := &Index{Map: m, blockOf: memory.Make[int32](rows)}
	x.conv, _ = m.(*Conv)
	p := newCursor(m)
	for block := int32(1); p.nextBlock(); block++ {
		for _, row := range p.rows {
			x.blockOf[p.rowBase+int(row)] = block
		}
	}
	x.FanOut = fanOut(m)
	return x
}

func fanOut(m Map) (most int) {
	if c, ok := m.(*Conv); ok {
		return c.outputs * len(c.slots)
	}
	if m.Len() == 0 {
		return 0
	}
	first, last := ColumnRange(m)
	counts := memory.Make[int32](last + 1 - first)
	p := newCursor(m)
	for p.next() {
		for _, col := range p.cols {
			counts[p.colBase+int(col)-first] += int32(len(p.rows))
		}
	}
	return int(slices.Max(counts))
}

// Round readies x for products in float32.
func (x *Index) Round() {
	if x.rounded == nil {
		x.rounded = kernel.Convert[float32](nil, x.stored())
	}
}

func weightsOf[T kernel.Float](x *Index) []T {
	if rounded, ok := any(x.rounded).([]T); ok {
		return rounded
	}
	return any(x.stored()).([]T)
}

// FindReaders readies x for [Patcher.Forward] as well.
func (x *Index) FindReaders() {
	if x.starts != nil {
		return
	}
	x.starts = []int32{0, 0}
	x.sites(func(_, site int32) {
		for int(site)+2 >= len(x.starts) {
			x.starts = memory.Append(x.starts, 0)
		}
		x.starts[site+2]++
	})
	for s := 1; s < len(x.starts); s++ {
		x.starts[s] += x.starts[s-1]
	}
	x.readers = memory.Make[int32](int(x.starts[len(x.starts)-1]))
	x.sites(func(block, site int32) {
		x.readers[x.starts[site+1]] = block
		x.starts[site+1]++
	})
}

// sites visits each site that each block reads.
func (x *Index) sites(visit func(block, site int32)) {
	if c := x.conv; c != nil {
		for i := range c.Len() {
			at, group, _ := c.locate(i)
			for _, offset := range c.patterns[at.pattern].offsets {
				visit(int32(i), int32(group*c.inArea)+at.in+offset)
			}
		}
		return
	}
	p := newCursor(x.Map)
	for block := int32(0); p.next(); block = int32(p.i) {
		for _, col := range p.cols {
			visit(block, int32(p.colBase)+col)
		}
	}
}

// site returns that of a column.
func (x *Index) site(col uint32) int {
	c := x.conv
	switch {
	case c == nil:
		return int(col)
	case c.groups > 1:
		return int(col/uint32(c.inputs*c.inArea))*c.inArea + int(col%uint32(c.inArea))
	case col >= uint32(c.inputs*c.inArea):
		return len(x.starts)
	}
	return int(col % uint32(c.inArea))
}

// A Link is the part of a map from one layer to another. Neurons are numbered through the whole net.
type Link struct {
	*Index
	Row, Col   int // the neurons of its row 0 and of its column 0
	Start, End int // the neurons of the layer that it reads; columns outside it are left out
}

// walk returns a cursor over some blocks of x.
func (x *Index) walk(blocks []int32) cursor {
	c := cursor{m: x.Map, picked: blocks, blocks: len(blocks)}
	c.sparse, _ = x.Map.(*Sparse)
	return c
}
