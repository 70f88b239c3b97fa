package reach

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/kernel"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/relax"
)

// A zonotope is a star without constraints: each relaxed neuron is its band's slope times z, plus a
// variable that spans the band.
type zonotope struct {
	forms
	box
	memory int64
}

// Zonotope narrows the bounds of r, which is fresh from [layered.Net.Over], by DeepZ (Singh et al., 2018)
// and by intervals. It may use about memory bytes, or any number if that is zero.
func Zonotope(ctx context.Context, r *layered.Region, memory int64) error {
	z := zonotope{forms: forms{r: r, inPlace: true}, memory: memory}
	z.reset()
	var encloser layered.Encloser
	for k := range r.Layers {
		l := &r.Layers[k]
		if k > 0 {
			encloser.Enclose(r, k)
			z.multiply(l, &z.box)
		}
		if err := z.apply(l, z.bands(l)); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// A band says that a neuron passes on slope·z plus something in the interval.
type band struct {
	slope float64
	interval
}

// bands bounds the neurons of l, and returns the band of each.
func (z *zonotope) bands(l *layered.Layer) []band {
	bands := make([]band, l.Size)
	for i := range bands {
		j, b := l.Start+i, &bands[i]
		if l.Start == 0 {
			b.interval = interval{z.r.Lo[j], z.r.Hi[j]}
			continue
		}
		lo, hi := z.enclose(z.z(j, &z.box))
		if z.r.Narrow(j, lo, hi); !l.IsReLU() || !(hi-lo <= math.MaxFloat64) {
			lo, hi = z.r.Lo[j], z.r.Hi[j] // which may keep a function within its domain
		}
		if b.slope = 1; i < l.Free {
			b.slope, b.lo, b.hi = relax.Band(l.Func, lo, hi)
		}
	}
	return bands
}

func (z *zonotope) apply(l *layered.Layer, bands []band) error {
	variables := z.variables
	for _, b := range bands {
		if !layered.Pinned(b.lo, b.hi) {
			variables++
		}
	}
	if z.memory > 0 && 8*3*int64(variables)*int64(z.r.Size()) > z.memory { // widening holds two copies
		return ErrMemory
	}
	z.widen(kernel.Width[float64](1+variables), l.End())
	for i, b := range bands {
		q, steep := z.z(l.Start+i, &z.box), math.Abs(b.slope)
		for lane := range q.form {
			q.form[lane] *= b.slope
		}
		q.err, q.size = steep*q.err, steep*q.size+max(-b.lo, b.hi)
		if layered.Pinned(b.lo, b.hi) {
			q.form[0], q.err = q.form[0]+b.lo, q.err+(b.hi-b.lo)
			z.pass(l.Start+i, q)
			continue
		}
		z.add(b.lo, b.hi)
		z.pass(l.Start+i, q)[z.variables] = 1
	}
	return nil
}
