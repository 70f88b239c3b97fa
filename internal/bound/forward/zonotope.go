package forward

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Zonotope bounds every neuron in one forward pass, far more tightly than [Intervals] does. Its forms are
// in symbols that range over [−1, 1]: one for each moving input, and one for each error that matters.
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
	var intervals Intervals
	var pass *zonotopePass
	plan := planStorage(r.Net, readOnce(r.Net))
	fits := func(lanes int) bool { return 8*int64(plan.rows)*int64(lanes) <= z.Memory }
	if fits(r.Inputs()) {
		pass = newZonotopePass(z, r, plan)
		defer pass.table.release()
		defer pass.inliner.release()
		defer pass.notes.end()
	}
	for k := 1; k < len(r.Layers); k++ {
		if !intervals.Enclose(r, k) {
			return layered.Empty
		}
		if pass != nil && (ctx.Err() != nil || plan.stored[k] && !fits(pass.lanes+r.Layers[k].Size)) {
			pass = nil
		}
		if pass != nil && !pass.layer(k) {
			return layered.Empty
		}
	}
	if ctx.Err() != nil {
		return layered.Stopped
	}
	return layered.Open
}

// A zonotopePass has forms for the layers that its plan stores, and expressions in those for the rest.
type zonotopePass struct {
	Zonotope
	r       *layered.Region
	plan    storagePlan
	table   *tiled
	forms   Forms // only for the errors
	inliner *inliner
	notes   *notes    // nil unless the region has a log
	lanes   int       // in use: the constant, and the symbols so far
	spreads []float64 // of each stored neuron: the most that the symbols can add to its form
	errs    []float64 // of the current layer, if it is stored

	// These are for a region with a ball.
	set     inputset.Lanes[float64]
	symbols []inputSymbol // in the order of their lanes
	slopes  []float64
}

// neuronsPerSymbol is how many neurons a typical net has for each symbol that it adds.
const neuronsPerSymbol = 8

// newZonotopePass returns a pass that has the forms of the inputs.
func newZonotopePass(z Zonotope, r *layered.Region, plan storagePlan) *zonotopePass {
	p := &zonotopePass{Zonotope: z, r: r, plan: plan, lanes: 1, spreads: make([]float64, r.Size())}
	p.inliner = newInliner(r)
	p.notes = p.inliner.notes
	expected := 1 + r.Inputs() + r.Size()/neuronsPerSymbol
	p.table = newTiled(plan.rowOf, plan.rows, expected, max(z.Threads, 1))
	p.forms.load(r.Net, 1)
	p.forms.Radius = 0 // each layer is sealed before the pass comes to it
	for j := range r.Inputs() {
		centre, radius := roundoff.Ball(r.Lo[j], r.Hi[j])
		*p.table.cell(j, 0) = centre
		p.settle(j, Fit{radius, math.Abs(centre)})
		if r.InputSet().IsRound() && r.Log == nil && p.spreads[j] > 0 { // a certificate's zonotope has only the box
			p.symbols = append(p.symbols, inputSymbol{j, centre, radius})
		}
	}
	if len(p.symbols) > 0 {
		p.set.Load(r.InputSet())
	}
	p.notes.clear()
	return p
}

// layer narrows layer k and passes it on. It reports false if the region is empty.
func (p *zonotopePass) layer(k int) bool {
	l, stored := &p.r.Layers[k], p.plan.stored[k]
	p.forms.Underflow = max(p.forms.Underflow, p.r.Underflow)
	p.inliner.Rounding = p.forms.Rounding
	enclose := p.encloseInlined
	if stored {
		enclose = p.encloseStored
	}
	inhabited := enclose(k)
	p.notes.enclosed(stored, inhabited)
	if !inhabited || p.Tighten != nil && !p.Tighten(k) {
		return false
	}
	defer p.notes.passed(stored)
	if !stored {
		p.inliner.pass(l)
		return true
	}
	for i, err := range p.errs {
		j := l.Start + i
		fit := Fit{err, p.size(j)}
		if i < l.Free {
			fit = p.relax(l.Func, j, fit)
		}
		p.settle(j, fit)
	}
	return true
}

// size returns that of the form of a stored neuron.
func (p *zonotopePass) size(j int) float64 { return math.Abs(p.table.centre(j)) + p.spreads[j] }

// narrow bounds neuron j by a form of it.
func (p *zonotopePass) narrow(j int, centre, spread float64, fit Fit) bool {
	reach := spread + p.forms.Margin(fit)
	if p.notes != nil {
		p.notes.bound(j, centre-reach, centre+reach)
	}
	return p.r.Narrow(j, centre-reach, centre+reach)
}

// encloseStored computes the form of each z of layer k, and bounds it.
func (p *zonotopePass) encloseStored(k int) bool {
	l := &p.r.Layers[k]
	p.errs = kernel.Resize(p.errs, l.Size)
	sum := *l
	biases, slacks := p.r.Bias[l.Start:l.End()], p.r.Slack[l.Start:l.End()]
	if p.plan.readsInlined[k] {
		sum, biases, slacks = p.inliner.rewrite(l)
	}
	copy(p.spreads[l.Start:], p.table.product(&sum, biases))
	p.forms.errors(&sum, biases, slacks, p.errs)
	for i, err := range p.errs {
		j := l.Start + i
		if !p.narrow(j, p.table.centre(j), p.spreads[j], Fit{err, p.size(j)}) {
			return false
		}
	}
	return len(p.symbols) == 0 || p.narrowInBall(k)
}

// cancellingSums is how many sums of a form's size round in finding its spread by what cancels in it.
const cancellingSums = 3

// encloseInlined bounds each z of a layer that has no forms, by the sum of the two that express it.
// Only for a free neuron is it worth finding what cancels in that sum.
func (p *zonotopePass) encloseInlined(k int) bool {
	l := &p.r.Layers[k]
	p.inliner.compose(l)
	own := p.inliner.values[l.Start:l.End()]
	cancelled := p.table.cancellations(own[:l.Free])
	for i := range own {
		e := &own[i]
		centre, size := e.constant, math.Abs(e.constant)
		var spread, leaks float64
		for s, w := range e.weights {
			if j := int(e.variables[s]); w != 0 {
				centre += w * p.table.centre(j)
				size += math.Abs(w) * p.size(j)
				spread += math.Abs(w) * p.spreads[j]
				leaks += math.Abs(w) * p.forms.leaks[j]
			}
		}
		if i < l.Free {
			spread -= cancelled[i]
			size *= cancellingSums
		}
		if !p.narrow(l.Start+i, centre, spread, Fit{p.forms.Sum(leaks, e.constant, e.err), size}) {
			return false
		}
	}
	return true
}

// relax sends the form of neuron j through parallel lines round fn.
func (p *zonotopePass) relax(fn relax.Func, j int, z Fit) Fit {
	slope, offset, fit := p.forms.Relax(fn, p.r.Lo[j], p.r.Hi[j], z)
	p.notes.slope(j, slope)
	if slope != 1 {
		p.table.scale(j, slope)
	}
	*p.table.cell(j, 0) += offset
	p.spreads[j] *= math.Abs(slope)
	return fit
}

// An error gets a symbol once it is more than the sum of these: a share of the form's spread, a multiple
// of the rounding of its centre, and a floor that keeps underflow out.
const (
	negligibleShare     = 0.001
	negligibleRoundings = 1024
	negligibleError     = 1e-100
)

// settle passes on the form of neuron j, with its error as a new symbol unless that is negligible.
func (p *zonotopePass) settle(j int, fit Fit) {
	centre := p.table.centre(j)
	if fit.Err > negligibleShare*p.spreads[j]+negligibleRoundings*p.forms.Relative*math.Abs(centre)+negligibleError {
		*p.table.cell(j, p.lanes) = fit.Err
		p.lanes++
		p.notes.symbol(j)
		p.spreads[j] += fit.Err
		fit = Fit{Size: fit.Size + fit.Err}
	}
	p.forms.Pass(j, fit)
	if p.spreads[j] == 0 {
		p.inliner.values[j] = expression{constant: centre, err: p.forms.Leak(fit)}
	} else {
		p.inliner.declare(j, j, fit.Size+fit.Err)
	}
}
