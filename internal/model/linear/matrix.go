// Package linear holds the one representation of a linear map that every method uses.
//
// A Matrix is a list of dense blocks, each over its own lists of rows and columns. A dense layer
// is one block. A convolution is a block for each output position, all pointing at the same
// weights, so it is never expanded. Pooling, slicing and sparse layers are blocks of one row.
package linear

// A Block is a dense piece of a Matrix, given as offsets into the matrix's pools.
type Block struct {
	Rows, Cols Span  // in Matrix.Index
	Weights    int32 // start of Rows.Len × Cols.Len weights in Matrix.Weights, row-major
}

// A Span is a run of entries of Matrix.Index.
type Span struct{ Start, Len int32 }

// A Matrix is a linear map whose entries outside its blocks are zero. A row lies in at most one
// block, and the columns of a block are distinct. Blocks may share indices and weights.
// A Matrix is immutable once built.
type Matrix struct {
	Blocks  []Block
	Index   []int32
	Weights []float64
}

// Block returns the rows, the columns and the row-major weights of b.
func (m *Matrix) Block(b Block) (rows, cols []int32, w []float64) {
	return m.Indices(b.Rows), m.Indices(b.Cols), m.Weights[b.Weights:][:b.Rows.Len*b.Cols.Len]
}

// Indices returns the entries of s.
func (m *Matrix) Indices(s Span) []int32 { return m.Index[s.Start:][:s.Len] }

// Entries returns the number of multiply-adds in one product with a vector.
func (m *Matrix) Entries() int {
	n := 0
	for _, b := range m.Blocks {
		n += int(b.Rows.Len) * int(b.Cols.Len)
	}
	return n
}

// AddIndices copies indices into the pool.
func (m *Matrix) AddIndices(indices ...int32) Span {
	m.Index = append(m.Index, indices...)
	return Span{int32(len(m.Index) - len(indices)), int32(len(indices))}
}

// AddWeights copies w into the pool and returns its offset, which several blocks may use.
func (m *Matrix) AddWeights(w ...float64) int32 {
	m.Weights = append(m.Weights, w...)
	return int32(len(m.Weights) - len(w))
}

// AddBlock appends a block with indices and weights of its own. An empty block is left out.
func (m *Matrix) AddBlock(rows, cols []int32, w []float64) {
	if len(rows) > 0 && len(cols) > 0 {
		m.Blocks = append(m.Blocks, Block{m.AddIndices(rows...), m.AddIndices(cols...), m.AddWeights(w...)})
	}
}
