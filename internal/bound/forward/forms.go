package forward

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// Forms holds an affine form for each neuron of a net, and pushes them through its layers. Folding and
// star sets both work on it. A form has a constant in lane 0, then a weight for each variable, then zeros.
// The zero value is ready for Reset.
type Forms struct {
	// Leak bounds how far a reader of each neuron errs, for a weight of 1, by using its form. The
	// caller sets it, and must allow there for the rounding of the reader's sum.
	Leak []float64

	net    *layered.Net
	stride int
	cells  []float64 // a row for each neuron after those of units
	units  []unit    // the inputs' forms if they are sparse, and otherwise empty

	multiplier linear.Multiplier
	rows       []int32
}

// A unit is a form that is zero outside one lane.
type unit struct {
	lane   int
	weight float64
}

// ManyInputs is the number from which adding the first layer's weights one by one beats a product.
const ManyInputs = 64

// Reset makes room for forms of n with so many lanes, and leaves them undefined. sparse promises that
// the inputs get their forms from [Forms.Set] alone, so that they need no rows.
func (f *Forms) Reset(n *layered.Net, lanes int, sparse bool) {
	f.net, f.stride, f.units = n, kernel.Width[float64](lanes), f.units[:0]
	if sparse && lanes >= ManyInputs && !n.Folded { // a folded block mixes inputs with other neurons
		f.units = append(f.units, make([]unit, n.Inputs())...)
	}
	f.cells, f.Leak = kernel.Resize(f.cells, f.Rows()*f.stride), kernel.Resize(f.Leak, n.Size())
}

// Rows returns the number of forms that are stored in full.
func (f *Forms) Rows() int { return f.net.Size() - len(f.units) }

// Lanes returns the length of each form.
func (f *Forms) Lanes() int { return f.stride }

// Row returns the form of neuron j, which is not a sparse input.
func (f *Forms) Row(j int) []float64 { return f.cells[(j-len(f.units))*f.stride:][:f.stride] }

// Set gives neuron j the form that has a weight in one lane.
func (f *Forms) Set(j, lane int, weight float64) {
	if j < len(f.units) {
		f.units[j] = unit{lane, weight}
		return
	}
	row := f.Row(j)
	clear(row)
	row[lane] = weight
}

// Widen makes the forms longer, and keeps those of the first n neurons.
func (f *Forms) Widen(lanes, n int) {
	lanes = kernel.Width[float64](lanes)
	f.cells, f.stride = Restride(f.cells, f.cells, f.Rows(), n-len(f.units), lanes, f.stride), lanes
}

// CopyFrom makes f a copy of the first n neurons of g.
func (f *Forms) CopyFrom(g *Forms, n int) {
	f.net, f.stride, f.units = g.net, g.stride, append(f.units[:0], g.units...)
	f.cells = Restride(f.cells, g.cells, f.Rows(), n-len(f.units), f.stride, f.stride)
	f.Leak = kernel.Resize(f.Leak, len(g.Leak))
	copy(f.Leak, g.Leak[:n])
}

// Restride returns a table with so many rows of the given stride, in dst if that has room. It starts with
// the first n rows of src, whose stride is from and no greater. src and dst may be the same.
func Restride(dst, src []float64, rows, n, stride, from int) []float64 {
	dst = kernel.Resize(dst, rows*stride)
	for j := n - 1; j >= 0; j-- {
		row := dst[j*stride:][:stride]
		clear(row[copy(row, src[j*from:][:from]):])
	}
	return dst
}

// Multiply sets the form of each neuron of l to that of its z, where no earlier form reaches past so many
// lanes. It sets errs to how far each is from the true value, short of underflow and of errs' own rounding.
func (f *Forms) Multiply(l *layered.Layer, lanes int, errs []float64) {
	n := f.net
	own := f.cells[(l.Start-len(f.units))*f.stride:][:l.Size*f.stride]
	clear(own)
	for i, bias := range n.Bias[l.Start:l.End()] {
		own[i*f.stride], errs[i] = bias, n.Slack[l.Start+i]+n.Rounding*math.Abs(bias)
	}
	lanes = kernel.Width[float64](lanes)
	for _, t := range l.Terms {
		f.multiplier.AddAbs(errs, t.Matrix, f.Leak[t.From:])
		if len(f.units) == 0 {
			var term linear.Operator[float64]
			term.Load(t.Matrix)
			term.ApplyLanes(own, f.cells[t.From*f.stride:], f.stride, lanes)
			continue
		}
		for b := range linear.Blocks(t.Matrix) {
			f.addSparse(own, b, t.From, lanes)
		}
	}
}

// addSparse adds to some rows of own the product of a block, whose columns count from a neuron and
// may be sparse inputs.
func (f *Forms) addSparse(own []float64, b linear.Block, from, lanes int) {
	k, readsInputs := kernel.Active[float64](), false
	f.rows = f.rows[:0]
	for _, col := range b.Cols {
		row := col + int32(from-len(f.units))
		f.rows, readsInputs = append(f.rows, row), readsInputs || row < 0
	}
	if !readsInputs {
		k.Mul(own, f.cells, b.Weights, b.Rows, f.rows, len(b.Cols), 1, f.stride, f.stride, lanes)
		return
	}
	for i, row := range b.Rows {
		form := own[int(row)*f.stride:][:lanes]
		for c, weight := range b.Row(i) {
			if j := from + int(b.Cols[c]); j < len(f.units) {
				form[f.units[j].lane] += weight * f.units[j].weight
			} else {
				k.Axpy(form, f.Row(j), weight)
			}
		}
	}
}
