package stars

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A form is a constant and then a weight for each variable, padded with zeros to a whole number of
// cache lines. A point is 1 and then the variables, padded alike, so that a form's value is a dot product.

// A box bounds a point.
type box struct {
	centre, radius, size []float64
	variables            int
	underflow            float64 // the most that one form's value can lose to numbers too small to represent
}

func (b *box) lanes() int { return len(b.centre) }

func (b *box) reset() {
	b.centre = b.centre[:0]
	b.radius = b.radius[:0]
	b.size = b.size[:0]
	b.variables = -1
	b.underflow = 0
	b.add(1, 1)
}

// add adds a variable.
func (b *box) add(lo, hi float64) {
	b.variables++
	if b.variables == b.lanes() {
		line := make([]float64, 8)
		b.centre = append(b.centre, line...)
		b.radius = append(b.radius, line...)
		b.size = append(b.size, line...)
	}
	b.set(b.variables, lo, hi)
}

func (b *box) set(lane int, lo, hi float64) {
	b.centre[lane], b.radius[lane] = roundoff.Ball(lo, hi)
	b.size[lane] = math.Abs(b.centre[lane]) + b.radius[lane]
	b.underflow = max(b.underflow, roundoff.Underflow*b.size[lane])
}

func (b *box) copyFrom(c *box) {
	b.centre, b.radius = append(b.centre[:0], c.centre...), append(b.radius[:0], c.radius...)
	b.size = append(b.size[:0], c.size...)
	b.variables = c.variables
	b.underflow = c.underflow
}

// rounding bounds the relative error of a dot product with a point, and of a few operations more.
func (b *box) rounding() float64 { return float64(b.lanes()+8) * roundoff.Ops1 }

// A quantity is a form within err of a true value. size bounds the sum of its terms' magnitudes.
type quantity struct {
	form      []float64
	err, size float64
}

func (b *box) quantity(form []float64, err float64) quantity {
	return quantity{form, err, kernel.Active[float64]().DotAbs(form, b.size)}
}

// enclose bounds q over the box.
func (b *box) enclose(q quantity) (lo, hi float64) {
	k := kernel.Active[float64]()
	mid, spread := k.Dot(q.form, b.centre), k.DotAbs(q.form, b.radius)+b.margin(q)
	return mid - spread, mid + spread
}

// margin is what to allow on either side of a computed value of q.
func (b *box) margin(q quantity) float64 {
	return q.err + b.rounding()*(q.size+q.err) + b.underflow
}
