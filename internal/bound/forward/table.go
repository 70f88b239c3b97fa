package forward

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// A table stores a form for each neuron in order, as rows of lanes.
type table struct {
	cells  []float64 // [row][stride]
	rows   int
	stride int
	units  []unit // the inputs' forms, if they have no rows
}

// A unit is a form that is zero outside one lane.
type unit struct {
	lane   int
	weight float64
}

// reset makes t a table for so many neurons, of which the first are units.
func (t *table) reset(neurons, units, lanes int) {
	t.rows, t.stride = neurons-units, kernel.Width[float64](lanes)
	t.units = append(t.units[:0], make([]unit, units)...)
	t.cells = kernel.Resize(t.cells, t.rows*t.stride)
}

// copyFrom makes t a copy of the first n neurons of another.
func (t *table) copyFrom(from *table, n int) {
	t.reset(from.rows+len(from.units), len(from.units), from.stride)
	copy(t.units, from.units)
	copy(t.cells, from.cells[:(n-len(t.units))*t.stride])
}

// Rows returns the number of forms that are stored in full.
func (t *table) Rows() int { return t.rows }

// Lanes returns the length of each Row.
func (t *table) Lanes() int { return t.stride }

// Row returns the form of neuron j, which is not a sparse input.
func (t *table) Row(j int) []float64 { return t.cells[t.row(j)*t.stride:][:t.stride] }

// row returns that of neuron j, which is negative for a unit.
func (t *table) row(j int) int { return j - len(t.units) }

// Set gives neuron j the form that has a weight in one lane.
func (t *table) Set(j, lane int, weight float64) {
	if j < len(t.units) {
		t.units[j] = unit{lane, weight}
		return
	}
	row := t.Row(j)
	clear(row)
	row[lane] = weight
}

// Widen makes each Row longer, and keeps those of the first n neurons.
func (t *table) Widen(lanes, n int) {
	lanes = kernel.Width[float64](lanes)
	t.cells = Restride(t.cells, t.cells, t.rows, n-len(t.units), lanes, t.stride)
	t.stride = lanes
}

// Restride returns a table with so many rows of the given stride, in dst if that has room. It starts with
// the first n rows of src, whose stride is from and no greater. src and dst may be the same.
func Restride(dst, src []float64, rows, n, stride, from int) []float64 {
	dst = kernel.Resize(dst, rows*stride)
	for j := n - 1; j >= 0; j-- {
		row := dst[j*stride:][:stride]
		copy(row, src[j*from:][:from])
		clear(row[from:])
	}
	return dst
}

// product sets the rows of l to the sum of its terms, plus its bias in so many constant lanes.
func (t *table) product(l *layered.Layer, biases []float64, constants, lanes int) {
	lanes = min(t.stride, kernel.Width[float64](lanes))
	for i, bias := range biases {
		row := t.Row(l.Start + i)
		clear(row)
		for lane := range constants {
			row[lane] = bias
		}
	}
	cells := t.cells
	var operator linear.Operator[float64]
	var rows, cols []int32
	for _, term := range l.Terms {
		if term.From >= len(t.units) {
			operator.Load(term.Matrix)
			operator.ApplyLanes(cells[t.row(l.Start)*t.stride:], cells[t.row(term.From)*t.stride:], t.stride, lanes)
			continue
		}
		for b := range linear.Blocks(term.Matrix) {
			rows = t.rowsOf(rows[:0], l.Start, b.Rows)
			cols = t.rowsOf(cols[:0], term.From, b.Cols)
			t.addBlock(cells, rows, cols, b.Weights, lanes)
		}
	}
}

// rowsOf appends the rows of some neurons, which count from a first one.
func (t *table) rowsOf(rows []int32, first int, neurons []int32) []int32 {
	for _, j := range neurons {
		rows = append(rows, int32(t.row(first+int(j))))
	}
	return rows
}

// addBlock adds to some rows the product of a block, by runs of columns that are units or not.
func (t *table) addBlock(cells []float64, rows, cols []int32, weights []float64, lanes int) {
	for first, end := 0, 0; first < len(cols); first = end {
		areUnits := cols[first] < 0
		for end < len(cols) && (cols[end] < 0) == areUnits {
			end++
		}
		run := cols[first:end]
		if !areUnits {
			kernel.Active[float64]().Mul(cells, cells, weights[first:], rows, run, len(cols), 1, t.stride, t.stride, lanes)
			continue
		}
		for i, row := range rows {
			form, own := cells[int(row)*t.stride:][:lanes], weights[i*len(cols)+first:]
			for c, col := range run {
				u := t.units[int(col)+len(t.units)]
				form[u.lane] += own[c] * u.weight
			}
		}
	}
}

func scale(lanes []float64, by float64) {
	if by == 0 {
		clear(lanes)
		return
	}
	for i := range lanes {
		lanes[i] *= by
	}
}
