package forward

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// An affine bounds every neuron in one forward pass, by affine arithmetic: each row is a linear form in
// symbols that range over [−1, 1], one for each moving input and for each error that matters.
type affine struct {
	substitution
	forms   tiled
	tighten func(k int) bool
}

// negligible is the share of a form's spread up to which its error gets no symbol.
const negligible = 0.003

// A Zonotope bounds every neuron in one forward pass, far more tightly than [Intervals] does.
type Zonotope struct {
	Threads int
	// Memory is the most bytes for the forms. Past it, the remaining layers get intervals.
	Memory int64
	// Tighten, if set, may narrow layer k further before later ones build on it. It reports false if
	// the region is empty.
	Tighten func(k int) bool
}

// Enclose narrows and seals every layer of r, unless r is empty. When ctx ends it does so by intervals.
func (z Zonotope) Enclose(ctx context.Context, r *layered.Region) layered.Outcome {
	plan := planStorage(r.Net)
	a := &affine{newSubstitution(r, plan, max(plan.rows, 1)), newTiled(plan.rows, r.Inputs()+r.Size()/8, z.Threads), z.Tighten}
	var intervals Intervals
	precise := true
	for k := range r.Layers {
		if k > 0 && !intervals.Enclose(r, k) {
			return layered.Empty
		}
		if precise = precise && ctx.Err() == nil; precise && plan.stored[k] {
			precise = 8*int64(plan.rows)*int64(a.forms.symbols+r.Layers[k].Size) <= z.Memory
		}
		if precise && !a.layer(k) {
			return layered.Empty
		}
	}
	if ctx.Err() != nil {
		return layered.Stopped
	}
	return layered.Open
}

func (a *affine) layer(k int) bool {
	r, l := a.r, &a.r.Layers[k]
	values, spreads := a.values[l.Start:l.End()], a.express(k)
	for i, e := range values {
		spreads[i] *= 1 + r.Rounding
		reach := spreads[i] + e.err
		if reach += r.Rounding * (reach + math.Abs(e.centre)); !r.Narrow(l.Start+i, e.centre-reach, e.centre+reach) {
			return false
		}
	}
	if a.tighten != nil && !a.tighten(k) {
		return false
	}
	for i, spread := range spreads {
		e, slope := &values[i], 1.0
		if i < l.Free {
			slope = a.linearise(l.Func, l.Start+i, math.Abs(e.centre)+spread+e.err)
		}
		if a.plan.stored[k] {
			a.settle(e, slope, spread)
		} else {
			e.scale(slope)
		}
	}
	return true
}

// express computes each z of layer k, and returns their spreads.
func (a *affine) express(k int) []float64 {
	l := &a.r.Layers[k]
	values, own := a.values[l.Start:l.End()], a.plan.rowOf[l.Start:l.End()]
	if !a.plan.stored[k] {
		a.compose(l)
		spreads := a.forms.norms(values[:l.Free])
		for i := l.Free; i < l.Size; i++ {
			spreads = append(spreads, a.spread(&values[i]))
		}
		return spreads
	}
	a.forms.multiply(own, a.matrices(l, func(row int32) int32 { return own[row] }))
	for i := range values {
		if values[i].rows[0], values[i].weights[0] = own[i], 1; k == 0 {
			values[i].centre, values[i].err = roundoff.Ball(a.r.Lo[i], a.r.Hi[i])
		}
	}
	return a.forms.norms(values)
}

// settle scales the stored form of e, and turns its error into a symbol unless that is negligible.
func (a *affine) settle(e *expression, slope, spread float64) {
	row := e.rows[0]
	if a.norms[row] = math.Abs(slope) * spread * (1 + a.r.Rounding); slope != 1 {
		a.forms.scale(row, slope)
	}
	if e.err > negligible*a.norms[row]+1024*a.r.Rounding*math.Abs(e.centre)+1e-100 {
		a.forms.addSymbol(row, e.err)
		a.norms[row], e.err = (a.norms[row]+e.err)*(1+roundoff.Ops2), 0
	}
}
