package reach

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/kernel"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/roundoff"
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
	b.centre, b.radius, b.size, b.variables, b.underflow = b.centre[:0], b.radius[:0], b.size[:0], -1, 0
	b.add(1, 1)
}

// add adds a variable.
func (b *box) add(lo, hi float64) {
	if b.variables++; b.variables == b.lanes() {
		line := make([]float64, 8)
		b.centre, b.radius, b.size = append(b.centre, line...), append(b.radius, line...), append(b.size, line...)
	}
	b.set(b.variables, lo, hi)
}

func (b *box) set(lane int, lo, hi float64) {
	b.centre[lane], b.radius[lane] = layered.Ball(lo, hi)
	b.size[lane] = math.Abs(b.centre[lane]) + b.radius[lane]
	b.underflow = max(b.underflow, roundoff.Underflow*b.size[lane])
}

func (b *box) copyFrom(c *box) {
	b.centre, b.radius = append(b.centre[:0], c.centre...), append(b.radius[:0], c.radius...)
	b.size, b.variables, b.underflow = append(b.size[:0], c.size...), c.variables, c.underflow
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

// forms holds the forms of a region's neurons, before and after their functions.
type forms struct {
	r         *layered.Region
	stride    int
	pre, post []float64
	err, size []float64 // of each form in pre
	leak      []float64 // how far a reader of each form in post errs, for a weight of 1
	gathered  []float64
}

// z returns neuron j's value before its function.
func (f *forms) z(j int, b *box) quantity {
	return quantity{f.pre[j*f.stride:][:b.lanes()], f.err[j], f.size[j]}
}

// widen makes room for forms of the given length, and keeps those of the first n neurons.
func (f *forms) widen(lanes, n int) {
	if lanes <= f.stride {
		return
	}
	wider := forms{r: f.r}
	wider.allocate(kernel.Width[float64](lanes + min(f.stride/2, f.r.Free())))
	wider.copyFrom(f, n)
	*f = wider
}

func (f *forms) allocate(stride int) {
	n := f.r.Size()
	f.stride, f.pre, f.post = stride, kernel.Resize(f.pre, n*stride), kernel.Resize(f.post, n*stride)
	f.err, f.size, f.leak = kernel.Resize(f.err, n), kernel.Resize(f.size, n), kernel.Resize(f.leak, n)
}

// copyFrom copies the first n neurons of g.
func (f *forms) copyFrom(g *forms, n int) {
	if f.stride < g.stride {
		f.allocate(g.stride)
	}
	for j := range n {
		fill(f.pre[j*f.stride:][:f.stride], g.pre[j*g.stride:][:g.stride])
		fill(f.post[j*f.stride:][:f.stride], g.post[j*g.stride:][:g.stride])
		f.err[j], f.size[j], f.leak[j] = g.err[j], g.size[j], g.leak[j]
	}
}

// fill copies src to dst and zeroes the rest.
func fill(dst, src []float64) { clear(dst[copy(dst, src):]) }

// multiply computes the forms of a layer's z from what the earlier layers pass on.
func (f *forms) multiply(l *layered.Layer, b *box) {
	r, k := f.r, kernel.Active[float64]()
	pre, errs := f.pre[l.Start*f.stride:l.End()*f.stride], f.err[l.Start:l.End()]
	clear(pre)
	for i, bias := range r.Bias[l.Start:l.End()] {
		pre[i*f.stride], errs[i] = bias, r.Slack[l.Start+i]+r.Rounding*math.Abs(bias)
	}
	for _, t := range l.Terms {
		for _, block := range t.Blocks {
			rows, cols, w := t.Block(block)
			k.Mul(pre, f.post[t.From*f.stride:], w, rows, cols, len(cols), 1, f.stride, f.stride, b.lanes())
			f.gathered = f.gathered[:0]
			for _, col := range cols {
				f.gathered = append(f.gathered, f.leak[t.From+int(col)])
			}
			for i, row := range rows {
				errs[row] += k.DotAbs(w[i*len(cols):][:len(cols)], f.gathered)
			}
		}
	}
	for i := range errs {
		errs[i] = (errs[i] + b.underflow*float64(r.Size())) * (1 + r.Rounding)
		f.size[l.Start+i] = k.DotAbs(pre[i*f.stride:][:b.lanes()], b.size)
	}
}

// pass records q as what neuron j passes on, and returns its stored form.
func (f *forms) pass(j int, q quantity) []float64 {
	form := f.post[j*f.stride:][:f.stride]
	fill(form, q.form)
	f.leak[j] = q.err + f.r.Rounding*(q.size+q.err)
	return form
}
