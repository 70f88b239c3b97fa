package linear

// A Dense is a full matrix, or several copies of one along the diagonal.
type Dense struct {
	rows, cols, copies int
	weights            []float64
	indices            []int32 // 0, 1, 2, ...
	gap, gapEnd        int     // the columns from one to the other are known to be zero
}

// NewDense returns the matrix with the given weights, row by row. It keeps the slice.
func NewDense(rows, cols int, weights []float64) *Dense { return NewBatched(1, rows, cols, weights) }

// NewBatched returns the map that applies [NewDense] to each of so many vectors, which lie end to end.
func NewBatched(copies, rows, cols int, weights []float64) *Dense {
	if rows == 0 || cols == 0 {
		copies = 0
	}
	indices := ascending(max(1, copies) * max(rows, cols))
	return &Dense{rows: rows, cols: cols, copies: copies, weights: weights[:rows*cols], indices: indices}
}

// leastGap is the fewest columns of zeros that pay for cutting a product in two.
const leastGap = 4

// FindGap looks for the longest run of columns that are zero, which products then leave out. The weights must not
// change afterwards.
func (d *Dense) FindGap() {
	start := 0
	for c := range d.cols {
		if !d.isZero(c) {
			start = c + 1
		} else if length := c + 1 - start; length >= leastGap && length > d.gapEnd-d.gap {
			d.gap, d.gapEnd = start, c+1
		}
	}
}

func (d *Dense) isZero(column int) bool {
	for at := column; at < len(d.weights); at += d.cols {
		if d.weights[at] != 0 {
			return false
		}
	}
	return true
}

// Row returns the weights of a row of the matrix.
func (d *Dense) Row(r int) []float64 { return d.weights[r*d.cols:][:d.cols] }

// Len implements [Map].
func (d *Dense) Len() int { return d.copies }

// Entries implements [Map].
func (d *Dense) Entries() int { return d.copies * len(d.weights) }

func (d *Dense) stored() []float64 { return d.weights }

func (d *Dense) piece(i, _ int) (piece, bool) {
	return piece{rows: d.indices[i*d.rows:][:d.rows], cols: d.indices[i*d.cols:][:d.cols], stride: d.cols}, true
}

func (d *Dense) block(i int, scratch []int32) (Block, []int32) {
	return Block{d.indices[i*d.rows:][:d.rows], d.indices[i*d.cols:][:d.cols], d.weights}, scratch
}
