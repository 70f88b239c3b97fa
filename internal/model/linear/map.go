// Package linear holds the linear maps of a network, and multiplies by them.
//
// A [Map] is a [Dense] matrix, a [Conv], a [Sparse] list of dense blocks, or a [View] of part of another
// map. Other packages use any of them alike: an [Operator] applies it to many vectors at once, a
// [Multiplier] applies it or its magnitudes to single vectors, and [Blocks] and [Rows] read its entries.
// Maps are immutable once built, and share their weights with the maps that are made from them.
package linear

import (
	"iter"
	"math"
	"sync/atomic"
)

// A Map is a matrix whose entries outside its blocks are zero. A row lies in at most one block, and the
// columns of a block are distinct. Blocks that are near in their order are near in the image, if there is one.
type Map interface {
	// Len returns the number of blocks.
	Len() int
	// Entries returns the number of multiply-adds in one product with a vector.
	Entries() int

	// stored returns the weights that pieces refer to.
	stored() []float64
	// piece returns piece j of block i, and whether it is the last. Every block has at least one.
	piece(i, j int) (p piece, last bool)
	// block returns block i. It may keep the indices in scratch, which it returns for the next call.
	block(i int, scratch []int32) (Block, []int32)
}

// A Block is a dense part of a map. Its slices must not be changed.
type Block struct {
	Rows, Cols []int32
	Weights    []float64 // row by row
}

// Row returns the weights of row Rows[r].
func (b Block) Row(r int) []float64 { return b.Weights[r*len(b.Cols):][:len(b.Cols)] }

// A Key is equal for two blocks if they share their weights, as the positions of a convolution do.
type Key struct {
	first      *float64
	rows, cols int
}

// Key returns the key of a block that is not empty.
func (b Block) Key() Key { return Key{&b.Weights[0], len(b.Rows), len(b.Cols)} }

// A piece is some columns of a block, as they lie among the stored weights. Multiplying by pieces
// copies neither weights nor indices.
type piece struct {
	rows, cols       []int32
	rowBase, colBase int // are added to those
	offset, stride   int // of the first row's weights, and from each row's to the next
}

// A cursor walks the pieces of a map. It reads a Sparse directly, since a block of a few weights cannot
// pay for a call through Map.
type cursor struct {
	piece // the current one

	m      Map
	sparse *Sparse // m, if it is one
	picked []int32 // the blocks of m to walk, or nil for all
	blocks int     // their number
	i, j   int     // of the next piece
}

func newCursor(m Map) cursor {
	c := cursor{m: m, blocks: m.Len()}
	if v, ok := m.(*View); ok {
		c.m, c.picked = v.of, v.blocks
	}
	c.sparse, _ = c.m.(*Sparse)
	return c
}

// next moves to the next piece, and reports whether there is one.
func (c *cursor) next() bool {
	block := c.i
	if block == c.blocks {
		return false
	}
	if c.picked != nil {
		block = int(c.picked[block])
	}
	if c.sparse != nil {
		b := &c.sparse.blocks[block]
		c.rows, c.cols = c.sparse.indices(b.rows), c.sparse.indices(b.cols)
		c.offset, c.stride = int(b.offset), int(b.cols.len)
		c.i++
		return true
	}
	var last bool
	c.piece, last = c.m.piece(block, c.j)
	c.j++
	if last {
		c.i, c.j = c.i+1, 0
	}
	return true
}

// nextBlock is next for the first piece of each block.
func (c *cursor) nextBlock() bool {
	if c.j > 0 {
		c.i, c.j = c.i+1, 0
	}
	return c.next()
}

// Blocks yields the blocks of m in order. The Rows and Cols of each are valid only until the next.
func Blocks(m Map) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		sparse, _ := m.(*Sparse) // read directly, as by a cursor
		var b Block
		var scratch []int32
		for i := range m.Len() {
			if sparse != nil {
				b.Rows, b.Cols, b.Weights = sparse.Parts(i)
			} else {
				b, scratch = m.block(i, scratch)
			}
			if !yield(b) {
				return
			}
		}
	}
}

// A Row is the entries of one row of a map.
type Row struct {
	Index   int32
	Cols    []int32
	Weights []float64
}

// Rows yields the rows of m that lie in a block, block by block. The Cols of each are valid only until the next.
func Rows(m Map) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for b := range Blocks(m) {
			for r, index := range b.Rows {
				if !yield(Row{index, b.Cols, b.Row(r)}) {
					return
				}
			}
		}
	}
}

// RowIndices yields the Index of each of [Rows], and reads nothing else.
func RowIndices(m Map) iter.Seq[int] {
	return func(yield func(int) bool) {
		p := newCursor(m)
		for p.nextBlock() {
			for _, row := range p.rows {
				if !yield(p.rowBase + int(row)) {
					return
				}
			}
		}
	}
}

// A Finder finds the rows of a map in any order.
type Finder struct {
	m      Map
	places []place // of each row
}

// A place is a block, counted from 1 so that zero is none, and a row of it.
type place struct{ block, row int32 }

// NewFinder returns a finder for a map with so many rows.
func NewFinder(m Map, rows int) *Finder {
	f := &Finder{m, make([]place, rows)}
	for i := range m.Len() {
		p, _ := m.piece(i, 0)
		for r, row := range p.rows {
			f.places[p.rowBase+int(row)] = place{int32(i + 1), int32(r)}
		}
	}
	return f
}

// Row returns row i, which stays valid.
func (f *Finder) Row(i int) Row {
	at := f.places[i]
	if at.block == 0 {
		return Row{Index: int32(i)}
	}
	b, _ := f.m.block(int(at.block-1), nil)
	return Row{int32(i), b.Cols, b.Row(int(at.row))}
}

// LongestSum returns the most entries that a row of m has.
func LongestSum(m Map) (longest int) {
	for i := range m.Len() {
		longest = max(longest, width(m, i))
	}
	return longest
}

// width returns the number of columns in block i.
func width(m Map, i int) (cols int) {
	for j := 0; ; j++ {
		p, last := m.piece(i, j)
		cols += len(p.cols)
		if last {
			return cols
		}
	}
}

// Norm returns the largest sum of the magnitudes in a row of m, to within the rounding of that sum.
func Norm(m Map) (norm float64) {
	if c, ok := m.(*Conv); ok {
		return c.norm()
	}
	const worthRemembering = 16 // weights in a block
	seen := map[Key]bool{}
	for b := range Blocks(m) {
		if len(b.Weights) > worthRemembering {
			if seen[b.Key()] {
				continue
			}
			seen[b.Key()] = true
		}
		for r := range b.Rows {
			norm = max(norm, sumAbs(b.Row(r)))
		}
	}
	return norm
}

func sumAbs(weights []float64) (sum float64) {
	for _, w := range weights {
		sum += math.Abs(w)
	}
	return sum
}

// counting holds 0, 1, 2, ..., which all maps share.
var counting atomic.Pointer[[]int32]

// ascending returns the integers below n, which must not be changed.
func ascending(n int) []int32 {
	if known := counting.Load(); known != nil && n <= len(*known) {
		return (*known)[:n:n]
	}
	longer := make([]int32, 2*n)
	for i := range longer {
		longer[i] = int32(i)
	}
	counting.Store(&longer)
	return longer[:n:n]
}

// shifted appends base plus each index.
func shifted(dst []int32, base int, indices []int32) []int32 {
	start := len(dst)
	dst = append(dst, indices...)
	added := dst[start:]
	for i := range added {
		added[i] += int32(base)
	}
	return dst
}
