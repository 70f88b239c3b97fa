package linear

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A Sparse is a list of dense blocks, each over its own lists of rows and columns. Pooling, slicing and
// sparse layers are blocks of one row. The zero value is the zero map, to which blocks can be added.
type Sparse struct {
	blocks  []placed
	index   []int32
	weights []float64
}

// A placed block is given as offsets into the pools of a Sparse.
type placed struct {
	rows, cols span
	offset     int32
}

// A span is a run of the pool of indices.
type span struct{ start, len int32 }

// indices returns the entries of s.
func (m *Sparse) indices(s span) []int32 { return m.index[s.start:][:s.len] }

// addIndices copies indices into the pool.
func (m *Sparse) addIndices(indices ...int32) span {
	m.index = memory.Append(m.index, indices...)
	return span{int32(len(m.index) - len(indices)), int32(len(indices))}
}

// Len implements [Map].
func (m *Sparse) Len() int { return len(m.blocks) }

// Entries implements [Map].
func (m *Sparse) Entries() (count int) {
	for _, b := range m.blocks {
		count += int(b.rows.len) * int(b.cols.len)
	}
	return count
}

func (m *Sparse) stored() []float64 { return m.weights }

func (m *Sparse) piece(i, _ int) (piece, bool) {
	b := &m.blocks[i]
	return piece{rows: m.indices(b.rows), cols: m.indices(b.cols), offset: int(b.offset), stride: int(b.cols.len)}, true
}

func (m *Sparse) block(i int, scratch []int32) (Block, []int32) { return m.At(i), scratch }

// At returns block i, which stays valid.
func (m *Sparse) At(i int) (b Block) {
	b.Rows, b.Cols, b.Weights = m.Parts(i)
	return b
}

// Parts is At for inner loops, since its results fit in registers.
func (m *Sparse) Parts(i int) (rows, cols []int32, weights []float64) {
	b := &m.blocks[i]
	return m.indices(b.rows), m.indices(b.cols), m.weights[b.offset:][:b.rows.len*b.cols.len]
}

// Weights returns all the weights that m stores.
func (m *Sparse) Weights() []float64 { return m.weights }

// Offset returns where the weights of block i start among [Sparse.Weights].
func (m *Sparse) Offset(i int) int { return int(m.blocks[i].offset) }

// Reset makes m the zero map, and keeps its storage for new blocks.
func (m *Sparse) Reset() {
	m.blocks = m.blocks[:0]
	m.index = m.index[:0]
	m.weights = m.weights[:0]
}

// Grow makes room for so many more blocks, and for their rows and columns and their weights in all.
func (m *Sparse) Grow(blocks, indices, weights int) {
	m.blocks = memory.Grow(m.blocks, blocks)
	m.index = memory.Grow(m.index, indices)
	m.weights = memory.Grow(m.weights, weights)
}

// GrowFor makes room for blocks of the shapes that another map has, and for a start on their weights.
func (m *Sparse) GrowFor(other Map) {
	indices := 0
	p := newCursor(other)
	for p.next() {
		indices += len(p.rows) + len(p.cols)
	}
	m.Grow(other.Len(), indices, min(indices, len(other.stored())))
}

// AddWeights stores a copy of w and returns its offset, for [Sparse.AddShared].
func (m *Sparse) AddWeights(w ...float64) int32 {
	m.weights = memory.Append(m.weights, w...)
	return int32(len(m.weights) - len(w))
}

// AddShared appends a block whose weights are stored at an offset. Here and below, indices are copied,
// and an empty block is left out.
func (m *Sparse) AddShared(rows, cols []int32, offset int32) {
	if len(rows) > 0 && len(cols) > 0 {
		m.blocks = memory.Append(m.blocks, placed{m.addIndices(rows...), m.addIndices(cols...), offset})
	}
}

// AddBlock appends a block with a copy of the weights w.
func (m *Sparse) AddBlock(rows, cols []int32, w []float64) { copy(m.AddBlank(rows, cols), w) }

// AddRow appends a block of one row.
func (m *Sparse) AddRow(row int, cols []int32, w []float64) { m.AddBlock([]int32{int32(row)}, cols, w) }

// AddBlank appends a block and returns its weights, all of which the caller must set before it adds more.
func (m *Sparse) AddBlank(rows, cols []int32) []float64 {
	start, size := len(m.weights), len(rows)*len(cols)
	if start+size > cap(m.weights) {
		m.weights = memory.Grow(m.weights, max(size, start)) // doubling copies far less than append's policy
	}
	m.weights = m.weights[:start+size]
	m.AddShared(rows, cols, int32(start))
	return m.weights[start:]
}

// AddEntry appends one weight. The entries of a row must be added one after another, and by no other method.
func (m *Sparse) AddEntry(row, col int, w float64) {
	last := len(m.blocks) - 1
	if last < 0 || m.index[m.blocks[last].rows.start] != int32(row) {
		m.AddRow(row, []int32{int32(col)}, []float64{w})
		return
	}
	m.addIndices(int32(col))
	m.AddWeights(w)
	m.blocks[last].cols.len++
}

// Fork returns a copy of m with weights of its own. Until it is shared, they may be set through [Sparse.At].
func (m *Sparse) Fork() *Sparse {
	return &Sparse{slices.Clip(m.blocks), slices.Clip(m.index), slices.Clone(m.weights)}
}

// A Diagonal is a run of one weight that starts at a row and a column.
type Diagonal struct {
	Row, Col int
	Weight   float64
}

// Identity returns the identity on n entries.
func Identity(n int) *Sparse { return Diagonals(n, Diagonal{Weight: 1}) }

// Diagonals returns the map with the given runs of length n, which share no row.
func Diagonals(n int, runs ...Diagonal) *Sparse {
	m, size := &Sparse{blocks: memory.Make[placed](n * len(runs))[:0]}, 0
	for _, d := range runs {
		size = max(size, d.Row+n, d.Col+n)
		offset := m.AddWeights(d.Weight)
		for i := range n {
			m.blocks = memory.Append(m.blocks, placed{span{int32(d.Row + i), 1}, span{int32(d.Col + i), 1}, offset})
		}
	}
	m.index = ascending(size)
	return m
}

// WriteOut returns m as a list of blocks, which is m itself if it is one. Blocks still share their
// weights, but each has its own indices: for a convolution, one for each position, tap and channel.
func WriteOut(m Map) *Sparse {
	switch m := m.(type) {
	case *Sparse:
		return m
	case *Dense:
		out := &Sparse{index: m.indices, weights: slices.Clip(m.weights)}
		rows, cols := int32(m.rows), int32(m.cols)
		for i := range int32(m.copies) {
			out.blocks = append(out.blocks, placed{rows: span{i * rows, rows}, cols: span{i * cols, cols}})
		}
		return out
	}
	out, offsets := &Sparse{}, map[Key]int32{}
	out.GrowFor(m)
	for b := range Blocks(m) {
		offset, known := offsets[b.Key()]
		if !known {
			offset = out.AddWeights(b.Weights...)
			offsets[b.Key()] = offset
		}
		out.AddShared(b.Rows, b.Cols, offset)
	}
	return out
}
