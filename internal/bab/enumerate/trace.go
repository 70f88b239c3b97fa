package enumerate

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// Errors that are carried forward grow with the magnitudes of the weights of every layer, since nothing cancels. True
// errors grow only with the gradient. Write d for a true value less the computed one. Then in each lane
//
//	d(z) = Σ w·d(h) + δ, where δ is the rounding and the slack of that sum alone, and
//	d(h) = s·d(z) + ρ for a ReLU, where s is its computed slope, and |ρ| ≤ max(err(z) − |z|, 0).
//
// Substituting these backward weighs each δ and ρ by the gradient. That takes a pass for each neuron, so it is done
// only for funnels, which are narrow layers of long sums, and only in a batch that has left a point open.

const (
	widestFunnel   = 32
	shortestFunnel = 16      // terms in its longest sum
	funnelRatio    = 4       // the longest sum of a funnel has at least so many terms for each of its neurons
	traceDepth     = 0x1p-24 // a pass goes back to where the errors are this share of those of the funnel
)

// A trace is the storage of the backward passes. Its slices are by neuron, or laid out like Values.
type trace struct {
	gradients, arguments []float64
	own                  []float64 // bounds each δ
	totals               []float64 // of each lane
}

func (b *batch) isFunnel(k int) bool {
	size := b.Layers[k].Size
	return 0 < size && size <= widestFunnel && b.longest[k] >= max(funnelRatio*size, shortestFunnel)
}

// sharpen repeats the end of the last run with tighter errors, and reports whether it could.
func (b *batch) sharpen() bool {
	for k := 1; k < len(b.Layers) && b.fresh; k++ {
		if b.isFunnel(k) {
			b.runFrom(k, true)
			return true
		}
	}
	return false
}

// traceErrors lowers the errors of the z of layer k, where a backward pass does better.
func (b *batch) traceErrors(k int) {
	l, t := &b.Layers[k], &b.trace
	first := b.firstErring(k, traceDepth*slices.Max(b.errs[l.Start:l.End()]))
	t.gradients, t.arguments = kernel.Resize(t.gradients, len(b.Values)), kernel.Resize(t.arguments, len(b.Values))
	t.own = kernel.Resize(t.own, b.Size())
	lowest := b.Layers[first].Start
	for i := first; i <= k; i++ {
		b.sumErrors(t.own, i, b.ownLeak)
		for _, term := range b.Layers[i].Terms {
			lowest = min(lowest, term.From)
		}
		if past := &b.Layers[i]; i < k && past.IsReLU() {
			b.Affine(i)
			copy(b.Rows(t.arguments, past.Start, past.Free), b.Rows(b.Values, past.Start, past.Free))
			b.Kernels.Rectify(b.Rows(b.Values, past.Start, past.Free), b.Width)
		}
	}
	for j := l.Start; j < l.End(); j++ {
		if err := b.traceError(j, k, first, lowest); err < b.errs[j] {
			b.errs[j] = err
		}
	}
}

// firstErring returns the first layer with an error above a limit, or k if none comes before it.
func (b *batch) firstErring(k int, limit float64) int {
	above := func(err float64) bool { return err > limit }
	for i := 1; i < k; i++ {
		if l := &b.Layers[i]; slices.ContainsFunc(b.errs[l.Start:l.End()], above) {
			return i
		}
	}
	return k
}

// ownLeak is what a unit of weight adds to δ. It also covers the rounding of the gradient that it passes back.
func (b *batch) ownLeak(r forward.Rounding, f forward.Fit) float64 {
	return (r.Relative+r.Radius)*(f.Size+f.Err) + b.Rounding*f.Err
}

// traceError bounds the error of neuron j of layer k in the lanes that are sure, by a pass back to the first layer.
// That reads no neuron before the lowest.
func (b *batch) traceError(j, k, first, lowest int) (err float64) {
	t := &b.trace
	t.totals = kernel.Zeros(t.totals, b.Width)
	clear(b.Rows(t.gradients, lowest, b.Layers[k].End()-lowest))
	b.Kernels.Fill(b.Rows(t.gradients, j, 1), []float64{1}, b.Width)
	for i := k; i >= first; i-- {
		l := &b.Layers[i]
		if i < k {
			b.traceFunction(l)
		}
		for n := l.Start; n < l.End(); n++ {
			b.charge(n, t.own[n])
		}
		b.Substitute(t.gradients, i)
	}
	for n := lowest; n < b.Layers[first].Start; n++ {
		b.charge(n, b.passed[n].Err)
	}
	for lane, total := range t.totals {
		if !b.unsure(lane) {
			err = max(err, total)
		}
	}
	return err*(1+totalRounding) + leastError
}

// totalRounding covers a sum of up to 2³² terms, none of them negative.
const totalRounding = 0x1p-20

// traceFunction turns the gradients by what the free neurons of l pass on into those by their z. The pass ends at
// any function but ReLU.
func (b *batch) traceFunction(l *layered.Layer) {
	t, isReLU := &b.trace, l.IsReLU()
	for j := l.Start; j < l.Start+l.Free; j++ {
		gradients := b.Rows(t.gradients, j, 1)
		if !isReLU {
			b.charge(j, b.passed[j].Err)
			clear(gradients)
			continue
		}
		for lane, z := range b.Rows(t.arguments, j, 1) {
			if kink := b.errs[j] - math.Abs(z); !(kink <= 0) {
				t.totals[lane] += math.Abs(gradients[lane]) * kink
			}
			if z <= 0 {
				gradients[lane] = 0
			}
		}
	}
}

// charge adds an error of neuron j to the total of each lane, weighed by the gradient there.
func (b *batch) charge(j int, err float64) {
	totals := b.trace.totals
	for lane, g := range b.Rows(b.trace.gradients, j, 1) {
		totals[lane] += math.Abs(g) * err
	}
}
