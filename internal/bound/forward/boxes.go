package forward

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Boxes bounds a trunk on many small boxes at once, side by side in the SIMD lanes. On each, a neuron
// is a form in a symbol for each input that moves there. It is for one goroutine.
type Boxes struct {
	forms  Forms
	output int             // where the trunk's output starts
	errs   []float64       // [neuron][box], of the current layer
	failed [BatchSize]bool // some value is too large, or perhaps undefined
}

// BatchSize is the most boxes that [Boxes.Bound] takes.
const BatchSize = 32

// NewBoxes returns a bounder for the trunk.
func NewBoxes(t *layered.Trunk) *Boxes {
	n, output := t.Net()
	b := &Boxes{output: output}
	b.forms.magnitudes = map[linear.Map]*linear.Operator[float64]{}
	b.forms.load(n, BatchSize)
	return b
}

// Bound computes the forms on the given boxes, in each of which at most so many inputs move. It reports false,
// and the forms mean nothing, if ctx ends first.
func (b *Boxes) Bound(ctx context.Context, lo, hi [][]float64, moving int) bool {
	f, n := &b.forms, b.forms.net
	f.reset(n.Size(), 0, (1+moving)*BatchSize)
	clear(b.failed[:])
	for j := range n.Inputs() {
		clear(f.Row(j))
	}
	for box := range lo {
		b.enter(box, lo[box], hi[box])
	}
	for k := 1; k < len(n.Layers); k++ {
		if ctx.Err() != nil {
			return false
		}
		l := &n.Layers[k]
		b.errs = kernel.Resize(b.errs, l.Size*BatchSize)
		f.Multiply(l, f.Lanes(), b.errs)
		for i := range l.Size {
			var fn relax.Func
			if i < l.Free {
				fn = l.Func
			}
			for box := range lo {
				b.pass(l.Start+i, box, b.activate(fn, b.form(l.Start+i, box), b.errs[i*BatchSize+box]))
			}
		}
	}
	return true
}

// A strided form has its lanes BatchSize apart.
type strided []float64

func (b *Boxes) form(j, box int) strided { return b.forms.Row(j)[box:] }

// spread returns the most that the symbols can add to the form.
func (s strided) spread() (sum float64) {
	for at := BatchSize; at < len(s); at += BatchSize {
		sum += math.Abs(s[at])
	}
	return sum
}

// transform makes the form slope·s + offset.
func (s strided) transform(slope, offset float64) {
	for at := 0; at < len(s); at += BatchSize {
		s[at] *= slope
	}
	s[0] += offset
}

// enter sets the forms of the inputs on one box.
func (b *Boxes) enter(box int, lo, hi []float64) {
	symbols := 0
	for j := range lo {
		form := b.form(j, box)
		centre, radius := roundoff.Ball(lo[j], hi[j])
		form[0] = centre
		if layered.Pinned(lo[j], hi[j]) {
			b.pass(j, box, Fit{radius, math.Abs(centre)})
			continue
		}
		symbols++
		form[symbols*BatchSize] = radius
		b.pass(j, box, Fit{Size: math.Abs(centre) + radius})
	}
}

// activate sends the form of a z, which has the given error, through fn unless that is nil.
func (b *Boxes) activate(fn relax.Func, form strided, err float64) Fit {
	spread := form.spread()
	fit := Fit{err, math.Abs(form[0]) + spread}
	reach := spread + b.forms.Margin(fit)
	lo, hi := form[0]-reach, form[0]+reach
	switch _, isReLU := fn.(relax.ReLU); {
	case fn == nil, isReLU && lo >= 0:
		return fit
	case isReLU && hi <= 0:
		form.transform(0, 0)
		return Fit{}
	case spread == 0 && fn == relax.Square{}: // most factors are constant, and lines for them are dear
		centre, radius := roundoff.Ball(fn.Range(lo, hi))
		form[0] = centre
		return Fit{radius, math.Abs(centre)}
	}
	slope, offset, fit := b.forms.Relax(fn, lo, hi, fit)
	form.transform(slope, offset)
	return fit
}

// pass is [Forms.Pass] on one box.
func (b *Boxes) pass(j, box int, fit Fit) {
	b.forms.leaks[j*BatchSize+box] = b.forms.Leak(fit)
	if !(fit.Size+fit.Err < Largest) {
		b.failed[box] = true
	}
}

// Least returns, for a box of the last Bound, a lower bound on each entry of head, which is as for
// [layered.Trunk.With]. It returns nil if some function may be undefined on the box.
func (b *Boxes) Least(box int, head *graph.Node) []float64 {
	if b.failed[box] {
		return nil
	}
	lanes := b.forms.Lanes() / BatchSize
	sums, leaks := make([]float64, head.Size*lanes), make([]float64, head.Size)
	for _, t := range head.Terms {
		start := min(t.From, 1) * b.output
		for row := range linear.Rows(t.Matrix) {
			sum := sums[int(row.Index)*lanes:][:lanes]
			for c, w := range row.Weights {
				j := start + int(row.Cols[c])
				form, leak := b.form(j, box), b.forms.leaks[j*BatchSize+box]
				for lane := range sum {
					sum[lane] += w * form[lane*BatchSize]
				}
				leaks[row.Index] += math.Abs(w) * (leak + head.Radius*(math.Abs(form[0])+form.spread()+leak))
			}
		}
	}
	least := make([]float64, head.Size)
	for i, bias := range head.Bias {
		var spread, slack float64
		for _, w := range sums[i*lanes+1 : (i+1)*lanes] {
			spread += math.Abs(w)
		}
		if head.BiasRadius != nil {
			slack = head.BiasRadius[i]
		}
		centre := sums[i*lanes] + bias
		least[i] = centre - spread - b.forms.Margin(Fit{b.forms.Sum(leaks[i], bias, slack), math.Abs(centre) + spread})
	}
	return least
}
