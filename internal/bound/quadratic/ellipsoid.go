package quadratic

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/sdp"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Where the mix is at most zero, the terms that the proof of a negative bound leaves out add up to at most its
// magnitude. The squares among them confine the variables to an ellipsoid, which bounds every neuron.

// An ellipsoid has a column for each input's variable and each slot's δ.
type ellipsoid struct {
	forms, axes      sdp.Matrix
	centres, lengths []float64
}

// Narrow leaves to r, which has the net and the bounds of the last call of Bound, only the points at which the mix may
// be at most zero. It reports false if there are none.
func (b *Bounder) Narrow(r *layered.Region) bool {
	e, n, last := &b.ellipsoid, r.Inputs(), b.offsets.Cols-1
	e.forms.Reset(n+r.Free(), last+1)
	for i := range n {
		e.forms.Row(i)[i] = 1
	}
	for slot := range r.Free() {
		copy(e.forms.Row(n+slot), b.offsets.Row(slot))
	}
	b.measure()
	k := kernel.Active[float64]()
	// The solve and the sums in measure err by at most the second term, for each unit of length.
	radius := math.Sqrt(-b.bound)*(1+b.rounding) + b.rounding*math.Sqrt(k.Dot(b.sums, b.sums))
	for j, centre := range e.centres {
		reach := (radius*math.Sqrt(e.lengths[j]+underflow) + b.rounding*math.Abs(centre)) * (1 + b.rounding)
		lo, hi := centre-reach, centre+reach
		var origin, unit float64
		if j < n {
			lo, hi = b.avoidMiddle(j, lo, hi)
			origin, unit = b.forms.Row(j)[last], b.forms.Row(j)[j]
		} else {
			lo, hi = lo-b.offsetErrs[j-n], hi+b.offsetErrs[j-n]
			origin, unit = b.expansions[j-n].At, b.expansions[j-n].Reach
		}
		err := b.rounding*(math.Abs(origin)+unit*max(-lo, hi)) + underflow
		if !r.Narrow(j, origin+unit*lo-err, origin+unit*hi+err) {
			return false
		}
	}
	return true
}

// measure writes each form as its value at the ellipsoid's centre, plus a vector times the leading entries of U·v. It
// keeps the square of that vector's length.
func (b *Bounder) measure() {
	e, last := &b.ellipsoid, b.offsets.Cols-1
	e.axes.Transpose(&e.forms)
	b.factor.Forward(&e.axes, last)
	e.centres = append(e.centres[:0], e.axes.Row(last)...)
	e.lengths = kernel.Zeros(e.lengths, len(e.centres))
	for i := range last {
		shift := b.factor.Row(i)[last]
		for j, p := range e.axes.Row(i) {
			e.centres[j] -= p * shift
			e.lengths[j] += p * p
		}
	}
}

// avoidMiddle narrows the range of an input's variable v further. Since y·(1 − v²) is at most the bound's magnitude, v
// stays near −1 or 1 if its multiplier y is large.
func (b *Bounder) avoidMiddle(i int, lo, hi float64) (_, _ float64) {
	nearest := math.Sqrt(1+b.bound/b.solver.Multipliers[i]-b.rounding) - b.rounding
	if lo > -nearest && nearest > 0 {
		lo = max(lo, nearest)
	}
	if hi < nearest && nearest > 0 {
		hi = min(hi, -nearest)
	}
	return lo, hi
}
