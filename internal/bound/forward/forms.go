package forward

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// Forms holds an affine form for each neuron of a net, and carries them through its layers. A form is a
// row of lanes: the constant, then a weight for each variable, then zeros. The zero value is ready for Reset.
//
// For each layer in turn, call Multiply. Then leave in each neuron's row the form of what it passes on,
// and give its fit to Pass.
type Forms struct {
	// Rounding is set by Reset. The caller raises Underflow to suit the magnitudes of its variables.
	Rounding

	table
	net   *layered.Net
	batch int       // of boxes; lane t·batch + b is lane t of box b's form
	leaks []float64 // [neuron][box]

	multiplier linear.Multiplier
	magnitudes map[linear.Map]*linear.Operator[float64] // for the leaks of a batch
}

// Reset makes room for forms of n with so many lanes, and leaves them undefined. sparse promises that
// the inputs get their forms from [Forms.Set] alone, so that they need no rows.
func (f *Forms) Reset(n *layered.Net, lanes int, sparse bool) {
	units := 0
	if sparse && lanes >= manyLanes {
		units = n.Inputs()
	}
	f.reset(n.Size(), units, lanes)
	f.load(n, 1)
}

// manyLanes is the number from which adding the first layer's weights one by one beats a product.
const manyLanes = 64

// load readies all but the table.
func (f *Forms) load(n *layered.Net, batch int) {
	f.net, f.batch = n, batch
	f.Rounding = roundingOf(n)
	f.leaks = kernel.Resize(f.leaks, n.Size()*batch)
}

// CopyFrom makes f a copy of the first n neurons of g.
func (f *Forms) CopyFrom(g *Forms, n int) {
	f.copyFrom(&g.table, n)
	f.net, f.batch = g.net, g.batch
	f.Rounding = g.Rounding
	f.leaks = kernel.Resize(f.leaks, len(g.leaks))
	copy(f.leaks, g.leaks[:n*g.batch])
}

// Pass records the fit of the form of what neuron j passes on.
func (f *Forms) Pass(j int, fit Fit) { f.leaks[j] = f.Leak(fit) }

// Multiply sets the form of each neuron of l to that of its z, and errs to their errors. No earlier form
// may reach past so many lanes.
func (f *Forms) Multiply(l *layered.Layer, lanes int, errs []float64) {
	f.multiply(l, f.net.Bias[l.Start:l.End()], f.net.Slack[l.Start:l.End()], lanes, errs)
}

// multiply is Multiply with the given biases and slacks. errs is laid out [neuron][box].
func (f *Forms) multiply(l *layered.Layer, biases, slacks []float64, lanes int, errs []float64) {
	f.product(l, biases, f.batch, lanes)
	f.errors(l, biases, slacks, errs)
}

// errors sets errs to those of the forms of l.
func (f *Forms) errors(l *layered.Layer, biases, slacks, errs []float64) {
	clear(errs[:l.Size*f.batch])
	for _, t := range l.Terms {
		if f.batch == 1 {
			f.multiplier.AddAbs(errs, t.Matrix, f.leaks[t.From:])
		} else {
			f.magnitudesOf(t.Matrix).Apply(errs, f.leaks[t.From*f.batch:], f.batch)
		}
	}
	for i, bias := range biases {
		own := errs[i*f.batch:][:f.batch]
		for box, leaks := range own {
			own[box] = f.Sum(leaks, bias, slacks[i])
		}
	}
}

func (f *Forms) magnitudesOf(m linear.Map) *linear.Operator[float64] {
	if f.magnitudes[m] == nil {
		f.magnitudes[m] = new(linear.Operator[float64])
		f.magnitudes[m].LoadAbs(m)
	}
	return f.magnitudes[m]
}
