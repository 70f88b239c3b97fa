package lp

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
)

func dot(x, y []float64) float64 { return kernel.Active[float64]().Dot(x, y) }

// axpy adds a·x to the start of y.
func axpy(a float64, x, y []float64) { kernel.Active[float64]().Axpy(y[:len(x)], x, a) }

// first is the list of rows of a matrix that has one.
var first = []int32{0}

// A selection is some rows of the tableau, with a factor for each.
type selection struct {
	rows    []int32
	factors []float64
}

func (p *selection) reset() { p.rows, p.factors = p.rows[:0], p.factors[:0] }

func (p *selection) add(row int32, factor float64) {
	p.rows, p.factors = append(p.rows, row), append(p.factors, factor)
}

// dust is the size up to which an entry of the tableau counts as zero. Cancellation leaves such entries, and they would
// make a sparse tableau dense.
const dust = 1e-14

// nonzeros selects the entries of column that are more than dust.
func (p *selection) nonzeros(column []float64) {
	rows := resize(p.rows, len(column))
	factors := resize(p.factors, len(column))
	n := 0
	for r, c := range column {
		rows[n], factors[n] = int32(r), c
		if math.Abs(c) > dust {
			n++
		}
	}
	p.rows, p.factors = rows[:n], factors[:n]
}

// sumInto adds the selected rows of entries to row, which has their full length.
func (p *selection) sumInto(row, entries []float64) {
	kernel.Active[float64]().Mul(row, entries, p.factors, first, p.rows, 0, 1, 0, len(row), len(row))
}

// longRow is the length from which rows are updated one by one, which streams through memory as tiles do not.
const longRow = 192

// spread adds a multiple of row to each selected row of entries.
func (p *selection) spread(entries, row []float64) {
	if len(row) >= longRow {
		for i, at := range p.rows {
			axpy(p.factors[i], row, entries[int(at)*len(row):])
		}
	} else if len(p.rows) > 0 {
		kernel.Active[float64]().Mul(entries, row, p.factors, p.rows, first, 1, 0, len(row), 0, len(row))
	}
}
