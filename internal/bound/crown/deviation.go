package crown

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A centring has what intervals found on each layer. It rewrites the net in deviations: each neuron passes on
// h − m, where m is the middle of its range, and so has z = Σ w·(h − m) + mid ± slack.
type centring struct {
	passed linear.Balls // by neuron: m, and the most that |h − m| can be
	mid    []float64    // by neuron: Σ w·m + bias
	reach  []float64    // and the most that Σ |w|·|h − m| can be
}

// take notes layer l, from the intervals that have just enclosed it.
func (c *centring) take(r *layered.Region, l *layered.Layer, intervals *forward.Intervals) {
	sums := intervals.Sums()
	c.passed = intervals.Passed()
	c.mid, c.reach = kernel.Resize(c.mid, r.Size()), kernel.Resize(c.reach, r.Size())
	copy(c.reach[l.Start:l.End()], sums.Radius)
	for i, centre := range sums.Centre {
		c.mid[l.Start+i] = centre + r.Bias[l.Start+i]
	}
}

// deviations is a net in deviations, for backward passes in precision T that are proofs.
//
// The rounding of a pass moves each coefficient by a share of the magnitudes in its sum. That moves the bound by
// as much times what the coefficient multiplies, which is now a deviation. So the allowance for it scales with the
// widths of the neurons and not with their values, and even that of float32 is small.
type deviations[T kernel.Float] struct {
	*centring
	r        *layered.Region
	wiring   *layered.Wiring
	parallel bool // see [Pass]

	unit     float64 // of T
	rounding float64 // of the lines, and of a sum over summedRows rows
	tiny     float64 // what a whole pass can lose to underflow

	relaxed        int     // layers that have the rest
	roles          []int32 // by neuron: one of those below, or the number of its lines
	wanted         []bool  // by neuron: it may deviate
	offsets        []T     // by neuron: what its z has beside its terms, as a deviation
	slacks         []T     // and within how much
	lines, pencils []T     // as the kernels take them
	notes          lineNotes
}

// The roles of neurons that have no lines.
const (
	passesZ = -1 - iota
	ranges  // an input or a constant, which is replaced by its range
)

// summedRows is how many rows add to a bound in precision T, before that is added to one in float64.
const summedRows = 128

// Underflow in float32, as a share of the largest deviation: 2⁵⁰ operations that each lose half the least number.
const roughUnderflow = 0x1p-100

func (d *deviations[T]) reset(r *layered.Region, w *layered.Wiring, c *centring, parallel bool) {
	d.r, d.wiring = r, w
	d.centring, d.parallel = c, parallel
	d.unit, d.tiny = roundoff.Unit, 0
	if isRough[T]() {
		d.unit, d.tiny = 0x1p-24, roughUnderflow
	}
	d.rounding = 4*summedRows*d.unit + r.Rounding // a row adds up to three terms
	d.relaxed = 0
	d.lines, d.pencils = d.lines[:0], d.pencils[:0]
}

func isRough[T kernel.Float]() bool {
	_, rough := any(T(0)).(float32)
	return rough
}

// relaxBelow rewrites the layers before k.
func (d *deviations[T]) relaxBelow(k int) {
	r := d.r
	if d.relaxed == 0 {
		d.offsets, d.slacks = kernel.Resize(d.offsets, r.Size()), kernel.Resize(d.slacks, r.Size())
		if len(d.roles) < r.Size() {
			d.roles, d.wanted = memory.Make[int32](r.Size()), memory.Make[bool](r.Size())
		}
	}
	for ; d.relaxed < k; d.relaxed++ {
		l := &r.Layers[d.relaxed]
		relative := d.relative(d.relaxed)
		for j := l.Start; j < l.End(); j++ {
			d.wanted[j] = false
			if d.wiring.Needed[j] {
				d.relax(l, j, relative)
			}
		}
		d.notes.flush(r)
		for _, link := range d.wiring.Links[d.relaxed+1] {
			if isRough[T]() {
				link.Round()
			}
		}
	}
}

// relative returns γ of the longest sum that a product with a weight of layer k joins, that weight's own rounding
// included.
func (d *deviations[T]) relative(k int) float64 {
	return math.Expm1(float64(d.wiring.FanOut(k)+2)*d.unit) * (1 + d.r.Rounding)
}

// slack returns that of neuron j in deviations, with the given offset.
func (d *deviations[T]) slack(j int, offset, relative float64) T {
	return T((d.r.Slack[j] + relative*d.reach[j] + d.rounding*math.Abs(offset) + d.tiny) * (1 + d.rounding))
}

// relax rewrites neuron j of l.
func (d *deviations[T]) relax(l *layered.Layer, j int, relative float64) {
	r := d.r
	middle, radius := d.passed.Centre[j], d.passed.Radius[j]
	d.allowFor(radius)
	state := r.State(l, j)
	if state == layered.Constant || l.Start == 0 {
		d.roles[j], d.wanted[j] = ranges, radius != 0
		d.offsets[j], d.slacks[j] = 0, T((radius+d.tiny)*(1+d.rounding))
		return
	}
	d.roles[j], d.wanted[j] = passesZ, true
	centre := middle
	if state == layered.Unstable {
		centre = d.addLines(l.Func, j, middle)
	}
	offset := d.mid[j] - centre
	d.offsets[j], d.slacks[j] = T(offset), d.slack(j, offset, relative)
}

// allowFor raises the allowance for underflow to cover a deviation.
func (d *deviations[T]) allowFor(radius float64) {
	if isRough[T]() && roughUnderflow*radius > d.tiny {
		d.tiny = roughUnderflow * radius
	}
}

// addLines gives neuron j lines from z − centre to f(z) − middle, and returns that centre.
func (d *deviations[T]) addLines(f relax.Func, j int, middle float64) float64 {
	lo, hi := d.r.Lo[j], d.r.Hi[j]
	centre, radius := roundoff.Ball(lo, hi)
	d.allowFor(radius)
	lines := startingLines(f, lo, hi, d.parallel)
	d.notes.add(d.r, f, j, &lines)
	d.shift(&lines.Lower, centre, middle, -1)
	d.shift(&lines.Upper, centre, middle, 1)
	var line [kernel.LineSize]T
	var pencil [kernel.PencilSize]T
	record(line[:], pencil[:], &lines.Lower, radius, -d.rounding)
	record(line[kernel.LineSize/2:], pencil[upper:], &lines.Upper, radius, d.rounding)
	d.roles[j] = int32(len(d.lines) / kernel.LineSize)
	d.lines, d.pencils = append(d.lines, line[:]...), append(d.pencils, pencil[:]...)
	return centre
}

// shift moves the origin of a pencil to a point, and the pencil to one side by what that can lose.
func (d *deviations[T]) shift(p *relax.Pencil, x, y, side float64) {
	slopes := math.Abs(p.Slope) + math.Abs(p.DSlope)
	size := slopes*math.Abs(x) + math.Abs(y) + math.Abs(p.Intercept) + math.Abs(p.DIntercept)
	p.Intercept += p.Slope*x - y + side*(roundoff.Ops16*size+d.tiny+roundoff.Tiny)
	p.DIntercept += p.DSlope * x
}
