package stars

import (
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// forms holds the forms of a region's neurons: what each passes on, and for a free neuron also its z.
type forms struct {
	r         *layered.Region
	post      forward.Forms
	pre       []float64 // by slot, as long as the forms of post
	err, size []float64 // of each neuron's z
}

// reset makes room for forms with so many lanes; sparse is as for [forward.Forms.Reset].
func (f *forms) reset(lanes int, sparse bool) {
	f.post.Reset(f.r.Net, lanes, sparse)
	f.pre = kernel.Resize(f.pre, f.r.Free()*f.post.Lanes())
	f.err, f.size = kernel.Resize(f.err, f.r.Size()), kernel.Resize(f.size, f.r.Size())
}

// widen makes room for forms of the given length, and keeps those up to layer l.
func (f *forms) widen(lanes int, l *layered.Layer) {
	if old := f.post.Lanes(); lanes > old {
		f.post.Widen(lanes+min(old/2, f.r.Free()), l.End())
		f.pre = forward.Restride(f.pre, f.pre, f.r.Free(), l.Slot+l.Free, f.post.Lanes(), old)
	}
}

// copyFrom copies the forms of g up to layer l.
func (f *forms) copyFrom(g *forms, l *layered.Layer) {
	f.post.CopyFrom(&g.post, l.End())
	f.pre = forward.Restride(f.pre, g.pre, f.r.Free(), l.Slot+l.Free, g.post.Lanes(), g.post.Lanes())
	f.err, f.size = append(f.err[:0], g.err...), append(f.size[:0], g.size...)
}

// z returns the value, before its function, of neuron i of a layer after the input.
func (f *forms) z(l *layered.Layer, i int, b *box) quantity {
	j, form := l.Start+i, f.pre
	if i < l.Free {
		form = form[(l.Slot+i)*f.post.Lanes():]
	} else {
		form = f.post.Row(j)
	}
	return quantity{form[:b.lanes()], f.err[j], f.size[j]}
}

// multiply computes each z of a layer from what the earlier ones pass on. The neurons that are not free pass it on.
func (f *forms) multiply(l *layered.Layer, b *box) {
	r, k := f.r, kernel.Active[float64]()
	f.post.Underflow = b.underflow * float64(r.Size())
	f.post.Multiply(l, b.lanes(), f.err[l.Start:l.End()])
	for i := range l.Size {
		j := l.Start + i
		form := f.post.Row(j)
		f.size[j] = k.DotAbs(form[:b.lanes()], b.size)
		if i < l.Free {
			copy(f.pre[(l.Slot+i)*len(form):], form)
		} else {
			f.charge(j, f.err[j], f.size[j])
		}
	}
}

// pass records q as what neuron j passes on.
func (f *forms) pass(j int, q quantity) {
	fill(f.post.Row(j), q.form)
	f.charge(j, q.err, q.size)
}

// passVariable records that neuron j passes on the variable in a lane of the box.
func (f *forms) passVariable(j, lane int, b *box) {
	f.post.Set(j, lane, 1)
	f.charge(j, 0, b.size[lane])
}

// charge records the error and the size of what neuron j passes on.
func (f *forms) charge(j int, err, size float64) { f.post.Pass(j, forward.Fit{Err: err, Size: size}) }

// fill copies src to dst and zeroes the rest.
func fill(dst, src []float64) { clear(dst[copy(dst, src):]) }
