package forward

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Boxes bounds a trunk on many small boxes at once, with boxes in the SIMD lanes. On each, a neuron
// is an affine form in the inputs that move there, to within an error. It is for one goroutine.
type Boxes struct {
	net                 *layered.Net
	output              int                          // where the trunk's output starts
	weights, magnitudes [][]linear.Operator[float64] // by layer and term
	relative            float64                      // error of a weighted sum, the weights' own included

	terms  int       // of a form: the centre, then a weight for each moving input
	forms  []float64 // [neuron][box][term]
	errs   []float64 // [neuron][box]: how far a reader errs, for a weight of 1, by using the form
	failed []bool    // of each box: some value is too large, or perhaps undefined
}

// BatchSize is the most boxes that [Boxes.Bound] takes.
const BatchSize = 32

// NewBoxes returns a bounder for the trunk.
func NewBoxes(t *layered.Trunk) *Boxes {
	n, output := t.Net()
	b := &Boxes{net: n, output: output, failed: make([]bool, BatchSize)}
	for _, l := range n.Layers {
		weights := make([]linear.Operator[float64], len(l.Terms))
		magnitudes := make([]linear.Operator[float64], len(l.Terms))
		for i, t := range l.Terms {
			weights[i].Load(t.Matrix)
			magnitudes[i].LoadAbs(t.Matrix)
		}
		b.weights, b.magnitudes = append(b.weights, weights), append(b.magnitudes, magnitudes)
		b.relative = max(b.relative, n.Rounding+l.Radius)
	}
	return b
}

// Bound computes the forms on the given boxes, in each of which at most so many inputs move.
func (b *Boxes) Bound(lo, hi [][]float64, moving int) {
	n := b.net
	b.terms = 1 + moving
	width := BatchSize * b.terms
	b.forms, b.errs = kernel.Zeros(b.forms, n.Size()*width), kernel.Zeros(b.errs, n.Size()*BatchSize)
	clear(b.failed)
	for box := range lo {
		term := 0
		for j := range lo[box] {
			form, err := b.at(j, box)
			if form[0], *err = roundoff.Ball(lo[box][j], hi[box][j]); !layered.Pinned(lo[box][j], hi[box][j]) {
				term++
				form[term], *err = *err, 0
			}
		}
	}
	for i := range n.Layers {
		l := &n.Layers[i]
		for t, term := range l.Terms {
			b.weights[i][t].Apply(b.forms[l.Start*width:], b.forms[term.From*width:], width)
			b.magnitudes[i][t].Apply(b.errs[l.Start*BatchSize:], b.errs[term.From*BatchSize:], BatchSize)
		}
		for j := l.Start; j < l.End(); j++ {
			f := l.Func
			if j >= l.Start+l.Free {
				f = nil
			}
			for box := range lo {
				b.pass(f, j, box)
			}
		}
	}
}

func (b *Boxes) at(j, box int) (form []float64, err *float64) {
	return b.forms[(j*BatchSize+box)*b.terms:][:b.terms], &b.errs[j*BatchSize+box]
}

// Largest is the value below which roundoff.Underflow covers a neuron's sums.
const Largest = 0x1p45

// pass completes a neuron's z on a box, and sends it through f unless that is nil.
func (b *Boxes) pass(f relax.Func, j, box int) {
	form, cell := b.at(j, box)
	form[0] += b.net.Bias[j]
	err, spread := (*cell+b.net.Slack[j]+b.relative*math.Abs(b.net.Bias[j])+roundoff.Underflow)*(1+b.relative), spreadOf(form)
	size := math.Abs(form[0]) + spread + err
	reach := spread + err + b.relative*size
	lo, hi := form[0]-reach, form[0]+reach
	switch _, isReLU := f.(relax.ReLU); {
	case f == nil, isReLU && lo >= 0:
	case isReLU && hi <= 0:
		clear(form)
		err, size = 0, 0
	case spread == 0 && f == relax.Square{}: // most factors are constant, and lines for them are dear
		form[0], err = roundoff.Ball(f.Range(lo, hi))
		size = math.Abs(form[0]) + err
	default:
		slope, under, over := relax.Parallel(f, lo, hi)
		offset, gap := roundoff.Ball(under, over)
		for i := range form {
			form[i] *= slope
		}
		form[0] += offset
		err = math.Abs(slope)*err + gap
		size = math.Abs(slope)*size + math.Abs(offset) + gap
	}
	if *cell = err + 2*b.relative*size; !(size < Largest) {
		b.failed[box] = true
	}
}

func spreadOf(form []float64) (spread float64) {
	for _, w := range form[1:] {
		spread += math.Abs(w)
	}
	return spread
}

// Least returns, for a box of the last Bound, a lower bound on each entry of head, which is as for
// [Trunk.With]. It returns nil if some function may be undefined on the box.
func (b *Boxes) Least(box int, head *graph.Node) []float64 {
	if b.failed[box] {
		return nil
	}
	forms, errs := make([]float64, head.Size*b.terms), make([]float64, head.Size)
	for _, t := range head.Terms {
		start := min(t.From, 1) * b.output
		for r := range linear.Rows(t.Matrix) {
			row := int(r.Index)
			for c, w := range r.Weights {
				form, err := b.at(start+int(r.Cols[c]), box)
				for term, v := range form {
					forms[row*b.terms+term] += w * v
				}
				errs[row] += math.Abs(w) * (*err + head.Radius*(math.Abs(form[0])+spreadOf(form)))
			}
		}
	}
	for row, radius := range head.BiasRadius {
		errs[row] += radius
	}
	for row, err := range errs {
		form := forms[row*b.terms:][:b.terms]
		errs[row] = form[0] + head.Bias[row] - (spreadOf(form)+err+b.relative*math.Abs(head.Bias[row])+roundoff.Underflow)*(1+b.relative+head.Radius)
	}
	return errs
}
