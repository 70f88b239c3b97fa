package enumerate

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A batch runs a net on many points, and bounds how far each neuron is from that of any network which the net
// allows. One bound serves all lanes. It holds at every point whose true values are within the region's bounds,
// as those of a counterexample are.
//
// A value is an affine form with no variables, so [forward.Rounding] has the argument. A ReLU never increases an
// error, so up to the first layer with another function the bounds are the same for every batch.
type batch struct {
	layered.Lanes[float64]
	region     *layered.Region
	rounding   forward.Rounding
	multiplier linear.Multiplier

	errs   []float64 // of each neuron's z
	leaks  []float64 // of what each neuron passes on
	steady int       // the layers before this one have their errs for good
	unsure []bool    // the lanes that come too near to a jump for the bounds to hold
}

// load readies the batch for at least so many points of r, whose inputs are known to within some radii.
func (b *batch) load(r *layered.Region, radii []float64, lanes int) {
	r.MustBeSealed(len(r.Layers) - 1)
	b.region = r
	b.Reload(r.Net)
	b.SetLanes(lanes)
	b.rounding = forward.Rounding{Relative: r.Rounding, Underflow: max(r.Underflow, roundoff.Underflow)}
	b.errs, b.leaks = kernel.Resize(b.errs, r.Size()), kernel.Resize(b.leaks, r.Size())
	b.unsure = append(b.unsure[:0], make([]bool, b.Width)...)
	for i, radius := range radii {
		b.pass(&r.Layers[0], i, radius)
	}
	for b.steady = 1; b.steady < len(r.Layers) && keepsErrors(&r.Layers[b.steady]); b.steady++ {
		b.bound(&r.Layers[b.steady])
	}
}

func keepsErrors(l *layered.Layer) bool { return l.Free == 0 || l.IsReLU() }

// pass notes the error of what neuron j of layer l passes on.
func (b *batch) pass(l *layered.Layer, j int, err float64) {
	lo, hi := b.region.Range(l, j)
	b.leaks[j] = b.rounding.Leak(forward.Fit{Err: err, Size: max(-lo, hi)})
}

// bound finds the errors of a layer's z, and passes them on as they are.
func (b *batch) bound(l *layered.Layer) {
	errs := b.errs[l.Start:l.End()]
	clear(errs)
	for _, t := range l.Terms {
		b.multiplier.AddAbs(errs, t.Matrix, b.leaks[t.From:])
	}
	for j := l.Start; j < l.End(); j++ {
		b.errs[j] = b.rounding.Sum(b.errs[j], b.Bias[j], b.Slack[j])
		b.pass(l, j, b.errs[j])
	}
}

// run evaluates the net on the inputs in Values.
func (b *batch) run() {
	clear(b.unsure)
	for k := 1; k < len(b.Layers); k++ {
		l := &b.Layers[k]
		b.Affine(k)
		if k >= b.steady {
			b.bound(l)
		}
		if keepsErrors(l) {
			b.Kernels.Rectify(b.Rows(b.Values, l.Start, l.Free), b.Width)
			continue
		}
		for j := l.Start; j < l.Start+l.Free; j++ {
			b.pass(l, j, b.apply(l.Func, j))
		}
	}
}

// jumpSlope is the steepest that a piecewise function may seem to be in a lane that is not at one of its jumps.
const jumpSlope = 1024

// apply sends neuron j through a function in every lane, and returns the largest error of a lane that stays sure.
func (b *batch) apply(f relax.Func, j int) (err float64) {
	_, mayJump := f.(relax.Piecewise)
	least, most := b.region.Lo[j], b.region.Hi[j]
	reach := b.rounding.Margin(forward.Fit{Err: b.errs[j], Size: max(-least, most) + b.errs[j]})
	last, centre, radius := math.NaN(), 0.0, 0.0 // neighbouring points often agree
	values := b.Rows(b.Values, j, 1)
	for lane, z := range values {
		if z != last {
			last = z
			centre, radius = roundoff.Ball(f.Range(min(max(z-reach, least), most), max(min(z+reach, most), least)))
		}
		values[lane] = centre
		if !(radius <= math.MaxFloat64) || mayJump && radius > jumpSlope*reach {
			b.unsure[lane] = true
		} else if radius > err && !b.unsure[lane] {
			err = radius
		}
	}
	return err
}

// misses reports whether one of some outputs is surely positive in a lane.
func (b *batch) misses(lane int, rows []int) bool {
	start := b.Output().Start
	for _, row := range rows {
		j := start + row
		if value := b.Values[j*b.Width+lane]; value > b.errs[j] && value <= math.MaxFloat64 {
			return !b.unsure[lane]
		}
	}
	return false
}
