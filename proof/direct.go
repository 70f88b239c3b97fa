package proof

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// An evaluation runs a net on a box in interval arithmetic, and rounds outward only where a result is not a float64.
// So it tells a tie from a near miss, and keeps a sum of squares from going below zero. It also takes what the
// lowering knows of a node, such as that a softmax lies in [0, 1].
type evaluation struct {
	*sheet
	entries []entry // by neuron
	done    []bool  // by layer
	outside bool    // some value misses the bounds of the sheet
}

// An entry has the z and the h of a neuron.
type entry struct{ z, h stretch }

func newEvaluation(s *sheet) *evaluation {
	e := &evaluation{sheet: s, entries: make([]entry, s.net.size), done: make([]bool, len(s.net.layers))}
	for i := range s.Lo {
		e.setInput(i, s.bounds[i])
	}
	e.done[0] = true
	return e
}

func (e *evaluation) setInput(i int, b interval) {
	x := stretch{interval: b}
	if b.lo == b.hi {
		x.grain = grainOf(b.lo)
	} else if e.isWhole(i) {
		x.grain = 1
	}
	e.entries[i] = entry{x, x}
}

// The grains that are followed. A finer one might underflow.
const finestGrain, coarsestGrain = 0x1p-60, 0x1p20

// grainOf returns the greatest power of two, within the limits, that divides x.
func grainOf(x float64) float64 {
	const fraction = 52
	if x == 0 {
		return coarsestGrain
	}
	code := math.Float64bits(x)
	exponent := int(code>>fraction&0x7ff) - fraction + bits.TrailingZeros64(code|1<<fraction)
	return limitGrain(math.Float64frombits(uint64(max(exponent, 0)) << fraction))
}

func limitGrain(grain float64) float64 {
	if grain < finestGrain {
		return 0
	}
	return min(grain, coarsestGrain)
}

// of returns the entries of layer k.
func (e *evaluation) of(k int) []entry {
	l := &e.net.layers[k]
	own := e.entries[l.start:][:l.size]
	if e.done[k] {
		return own
	}
	e.done[k] = true
	for i := range own {
		z := e.argumentOf(l, i)
		if common := z.common(e.bounds[l.start+i]); common.lo <= common.hi {
			z.interval = common
		} else {
			e.outside = true
		}
		h := z
		if l.function != nil {
			h = stretch{interval: l.function.span(z)}
		}
		switch l.function.(type) {
		case hinge, position:
			h.grain = z.grain
		case *stepped:
			h.grain = 1
		}
		if l.factors == nil {
			h.interval, h.grain = h.common(e.known(l, i)), max(h.grain, l.node.Grain)
		}
		if l.function == nil {
			z = h
		}
		own[i] = entry{z, h}
	}
	return own
}

// argumentOf returns the z of row i of a layer.
func (e *evaluation) argumentOf(l *layer, i int) stretch {
	if l.node.Kind == graph.Product && l.factors == nil {
		x, y := e.of(e.net.last[l.node.Args[0]])[i].h, e.of(e.net.last[l.node.Args[1]])[i].h
		return stretch{interval: x.times(y.interval), grain: limitGrain(x.grain * y.grain)}
	}
	if l.node.Flushes && l.biasRadius != nil { // it is its argument, or zero if that is next to nothing
		x := e.of(l.terms[0].From)[i].h
		if x.lo <= l.biasRadius[i] && x.hi >= -l.biasRadius[i] {
			x.interval = interval{min(x.lo, 0), max(x.hi, 0)}
		}
		return x
	}
	z := stretch{grain: coarsestGrain}
	if l.bias != nil {
		z = stretch{interval: interval{l.bias[i], l.bias[i]}, grain: grainOf(l.bias[i])}
	}
	if l.biasRadius != nil && l.biasRadius[i] != 0 {
		z = stretch{interval: z.plus(interval{-l.biasRadius[i], l.biasRadius[i]})}
	}
	blur := interval{1, 1}.plus(interval{-l.radius, l.radius})
	for _, t := range l.terms {
		from := e.of(t.From)
		cols, weights := t.row(i)
		for c, w := range weights {
			x := &from[cols[c]].h
			switch {
			case w == 0 || x.interval == interval{}:
			case l.radius != 0:
				z = stretch{interval: z.plus(x.scaled(w).times(blur))}
			case z.grain == 0:
				z.interval = z.plus(x.scaled(w))
			default:
				z = stretch{interval: z.plus(x.scaled(w)), grain: limitGrain(min(z.grain, x.grain*grainOf(w)))}
			}
		}
	}
	return z
}

// known returns what the definition of its operator tells of row i of a layer.
func (e *evaluation) known(l *layer, i int) interval {
	k := l.node.Known
	switch {
	case k == nil:
		return everything
	case k.Abs:
		x := e.of(l.terms[0].From)[i].h
		return interval{max(x.lo, -x.hi, 0), x.reach()}
	case l.biasRadius != nil:
		return interval{addDown(k.Lo, -l.biasRadius[i]), k.Hi}
	}
	return interval{k.Lo, k.Hi}
}

func (b interval) plus(c interval) interval {
	return interval{addDown(b.lo, c.lo), -addDown(-b.hi, -c.hi)}
}

func (b interval) scaled(w float64) interval {
	if w < 0 {
		b.lo, b.hi = b.hi, b.lo
	}
	return interval{mulDown(w, b.lo), -mulDown(-w, b.hi)}
}

func (b interval) times(c interval) interval {
	x, y := b.scaled(c.lo), b.scaled(c.hi)
	return interval{min(x.lo, y.lo), max(x.hi, y.hi)}
}

// addDown returns x + y rounded down. Subtracting the larger operand from their sum never rounds.
func addDown(x, y float64) float64 {
	sum := x + y
	switch {
	case math.IsNaN(sum):
		return math.Inf(-1)
	case sum-x > y || sum-y > x:
		return math.Nextafter(sum, math.Inf(-1))
	}
	return min(sum, math.MaxFloat64)
}

// mulDown returns at most x·y, and just that if it is a float64 of ordinary size. It keeps the sign.
func mulDown(x, y float64) float64 {
	const small = 0x1p-900 // above which the error of a product does not underflow
	product := float64(x * y)
	switch {
	case x == 0 || y == 0:
		return 0
	case math.Abs(product) < small && (x > 0) == (y > 0):
		return max(product-tiny, 0) * (1 - 2*unit)
	case math.Abs(product) < small:
		return (product - tiny) * (1 + 2*unit)
	case math.FMA(x, y, -product) < 0:
		return math.Nextafter(product, math.Inf(-1))
	}
	return min(product, math.MaxFloat64)
}

// direct returns the bound that an evaluation of the box gives a side of a neuron, and notes the grain that it finds.
func (c *checker) direct(s *sheet, subject certificate.Subject) float64 {
	if c.evaluation == nil || c.evaluation.sheet != s || c.evaluated != s.scope {
		c.evaluation, c.evaluated = newEvaluation(s), s.scope
	}
	k := s.net.layerOf(subject.Index)
	l := &s.net.layers[k]
	z := c.evaluation.of(k)[subject.Index-l.start].z
	if _, steps := l.function.(*stepped); steps {
		s.outlines.own()
		o := s.outlines.of(l, subject.Index)
		o.grain = max(o.grain, z.grain)
	}
	if subject.Side == certificate.Upper {
		return -z.hi
	}
	return z.lo
}

// maxPoints is the most that a Points step may have.
const maxPoints = 1 << 40

// points carries out a Points step: it evaluates each combination of the values of some whole inputs.
func (c *checker) points(ctx context.Context, s *sheet, step *certificate.Step) error {
	count, listed := 1.0, map[int]bool{}
	for _, t := range step.Terms {
		if !within(t.Index, len(s.Lo)) || !s.isWhole(t.Index) || listed[t.Index] {
			return errMisfit
		}
		b := s.bounds[t.Index]
		count *= b.hi - b.lo + 1
		listed[t.Index] = true
		if !(count <= maxPoints && b.reach() < highestStair) {
			return errors.New("it has more points than can be counted")
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	const fewest = 64 // points that are worth a thread
	threads := min(len(c.passes), 1+int(max(count, 0)/fewest))
	var next atomic.Int64
	parallel.For(threads, threads, func(_, _ int) {
		e := newEvaluation(s)
		for number := next.Add(1) - 1; number < int64(count) && ctx.Err() == nil; number = next.Add(1) - 1 {
			if err := e.clears(step.Terms, number); err != nil {
				stop(err)
			}
		}
	})
	if err := context.Cause(ctx); err != nil {
		return err
	}
	c.close(s.scope)
	return nil
}

// clears fails unless the point with the given number is no counterexample.
func (e *evaluation) clears(inputs []certificate.Term, number int64) error {
	rest := number
	for _, t := range inputs {
		b := e.bounds[t.Index]
		values := int64(b.hi-b.lo) + 1
		x := b.lo + float64(rest%values)
		e.setInput(t.Index, interval{x, x})
		rest /= values
	}
	clear(e.done[1:])
	e.outside = false
	margins := e.of(len(e.net.layers) - 1)
	for k := range e.net.layers {
		l := &e.net.layers[k]
		undefined := func(x entry) bool { return !l.function.defined(x.z.interval) }
		if !e.defined && l.read && l.function != nil && l.factors == nil && slices.ContainsFunc(e.of(k), undefined) {
			return undefinedIn(l)
		}
	}
	for _, index := range e.open {
		if !e.outside && !slices.ContainsFunc(e.Cases[index], func(row int) bool { return margins[row].z.lo > 0 }) {
			return fmt.Errorf("point %d may meet case %d", number, index)
		}
	}
	return nil
}
