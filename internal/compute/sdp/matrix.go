package sdp

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

// MaxSize is the most rows and columns of a matrix.
const MaxSize = 512

// counting lists the rows of any matrix, for the kernels.
var counting = func() (list [MaxSize]int32) {
	for i := range list {
		list[i] = int32(i)
	}
	return list
}()

// A Matrix is small and dense, with its rows padded by zeros for the kernels. The zero value is empty.
type Matrix struct {
	Rows, Cols int
	stride     int
	cells      []float64
}

// Reset makes m a matrix of zeros.
func (m *Matrix) Reset(rows, cols int) {
	m.Rows, m.Cols = rows, cols
	m.stride = kernel.Width[float64](cols)
	m.cells = kernel.Zeros(m.cells, rows*m.stride)
}

// Row returns row i.
func (m *Matrix) Row(i int) []float64 { return m.cells[i*m.stride:][:m.Cols] }

// Copy makes m the first rows of a.
func (m *Matrix) Copy(a *Matrix, rows int) {
	m.Rows, m.Cols = rows, a.Cols
	m.stride = a.stride
	m.cells = kernel.Resize(m.cells, rows*m.stride)
	copy(m.cells, a.cells)
}

// Transpose makes m the transpose of a.
func (m *Matrix) Transpose(a *Matrix) {
	m.Reset(a.Cols, a.Rows)
	for i := range a.Rows {
		for j, v := range a.Row(i) {
			m.cells[j*m.stride+i] = v
		}
	}
}

// Add adds a multiple of a to m.
func (m *Matrix) Add(factor float64, a *Matrix) {
	kernel.Active[float64]().Axpy(m.cells, a.cells, factor)
}

// Dot returns the sum of the products of the entries of m and a.
func (m *Matrix) Dot(a *Matrix) float64 { return kernel.Active[float64]().Dot(m.cells, a.cells) }

// AddRows adds to row i of m the first rows of a, each times its weight.
func (m *Matrix) AddRows(i int, weights []float64, a *Matrix) {
	kernel.Active[float64]().Mul(m.cells, a.cells, weights, counting[i:i+1], counting[:len(weights)],
		0, 1, m.stride, a.stride, m.stride)
}

// ScaleRow multiplies row i by a factor.
func (m *Matrix) ScaleRow(i int, factor float64) {
	row := m.Row(i)
	for j := range row {
		row[j] *= factor
	}
}

// Product makes m the product of a and b.
func (m *Matrix) Product(a, b *Matrix) {
	m.Reset(a.Rows, b.Cols)
	if len(m.cells) > 0 {
		kernel.Active[float64]().Mul(m.cells, b.cells, a.cells, counting[:m.Rows], counting[:a.Cols],
			a.stride, 1, m.stride, b.stride, m.stride)
	}
}

// addGram adds aᵀb to m.
func (m *Matrix) addGram(a, b *Matrix) {
	kernel.Active[float64]().Mul(m.cells, b.cells, a.cells, counting[:m.Rows], counting[:a.Rows],
		1, a.stride, m.stride, b.stride, m.stride)
}

// AddSquares adds to m the outer square of each of the first rows of a, times its weight.
func (m *Matrix) AddSquares(weights []float64, a, scratch *Matrix) {
	scratch.Reset(len(weights), a.Cols)
	for i := range weights {
		kernel.Active[float64]().Axpy(scratch.cells[i*a.stride:][:a.stride], a.cells[i*a.stride:], weights[i])
	}
	m.addGram(scratch, a)
}

// A Factor is the upper triangle U of Cholesky's UᵀU.
type Factor struct {
	Matrix
	weights []float64
}

// Of factors a symmetric matrix, of which it reads the upper half. It reports false unless that is positive
// definite. As computed, UᵀU then differs from it by at most (size + 4) roundings of |U|ᵀ|U|, and by underflow.
func (u *Factor) Of(a *Matrix) bool {
	u.Copy(a, a.Rows)
	k, block := kernel.Active[float64](), kernel.Width[float64](1)
	for i := range u.Rows {
		from := i / block * block
		k.Mul(u.cells[from:], u.cells[from:], u.column(i), counting[i:i+1], counting[:i],
			0, 1, u.stride, u.stride, u.stride-from)
		row := u.Row(i)
		if !(row[i] > 0 && row[i] <= math.MaxFloat64) {
			return false
		}
		clear(row[:i])
		factor := 1 / math.Sqrt(row[i])
		for j := i; j < len(row); j++ {
			row[j] *= factor
		}
	}
	return true
}

// column returns the entries above the diagonal in column i, negated.
func (u *Factor) column(i int) []float64 {
	u.weights = kernel.Resize(u.weights, u.Rows)
	weights := u.weights[:i]
	for k := range weights {
		weights[k] = -u.cells[k*u.stride+i]
	}
	return weights
}

// Forward replaces the first rows of b by the solution p of Uᵀp = b in those rows. As computed, Uᵀp differs from b by
// at most (size + 4) roundings of |U|ᵀ|p|, and by underflow.
func (u *Factor) Forward(b *Matrix, rows int) {
	for i := range rows {
		b.AddRows(i, u.column(i), b)
		b.ScaleRow(i, 1/u.Row(i)[i])
	}
}

// invert makes inverse that of UᵀU.
func (u *Factor) invert(inverse, scratch *Matrix) {
	k, n := kernel.Active[float64](), u.Rows
	scratch.Reset(n, n)
	for i := range n { // as Forward does, but the solution is a lower triangle
		row := scratch.Row(i)[:i+1]
		row[i] = 1
		k.Mul(scratch.cells, scratch.cells, u.column(i), counting[i:i+1], counting[:i],
			0, 1, u.stride, u.stride, kernel.Width[float64](i))
		factor := 1 / u.Row(i)[i]
		for j := range row {
			row[j] *= factor
		}
	}
	inverse.Reset(n, n)
	inverse.addGram(scratch, scratch)
}

// solve replaces b by the solution x of UᵀUx = b.
func (u *Factor) solve(b []float64) {
	k := kernel.Active[float64]()
	for i := range b {
		b[i] /= u.Row(i)[i]
		k.Axpy(b[i+1:], u.Row(i)[i+1:], -b[i])
	}
	for i := len(b) - 1; i >= 0; i-- {
		b[i] = (b[i] - k.Dot(b[i+1:], u.Row(i)[i+1:])) / u.Row(i)[i]
	}
}
