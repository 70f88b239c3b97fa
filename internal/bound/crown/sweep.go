package crown

import (
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/progress"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// An Effort tells how hard a sweep works. The zero value back-substitutes from every neuron that stays unstable.
type Effort struct {
	// Quick leaves hidden neurons to the zonotope, if that runs.
	Quick bool
	// Hopeless, unless it is zero, is the share of unstable neurons in a layer from which the zonotope only gets looser.
	// The later layers then get intervals.
	Hopeless float64
	// Rough asks for back-substitution in float32, which is otherwise left to the size and the depth of the net.
	Rough bool
	// Sparing ends the sweep if it would be far cheaper but for the net's allowance for the model's rounding.
	Sparing bool
	// Slopes are then optimised for the neurons that stay unstable, if it has steps.
	Slopes Schedule
	// Few takes the place of Slopes, if it has steps, in a layer so narrow that it is a small part of the work.
	Few Schedule
	// Backward does without the zonotope, which adds little to bounds that back-substitution has found already.
	Backward bool
}

// A Report tells how a sweep went.
type Report struct {
	Skipped bool    // more effort would have done more
	Dear    bool    // it ended because it was sparing
	Forward bool    // the zonotope ran
	Work    float64 // in multiply-adds
}

// A sweeper bounds a sparse region layer by layer, in patches. Going backward costs two passes for each neuron that
// intervals leave unstable, which in a deep net is most of them. Going forward costs one for each moving input and
// each neuron that is truly unstable, and bounds them all. So a sweep starts backward, where receptive fields are
// still small, and brings in the zonotope once the counted work shows that to be cheaper. From then on it goes
// back only from the neurons that the zonotope leaves unstable.
type sweeper struct {
	Effort
	Report
	r        *layered.Region
	wiring   *layered.Wiring
	threads  int
	centring centring
	exact    patchPass[float64]
	rough    patchPass[float32]
	zonotope forward.Patches
	heading  heading
	large    bool    // enough for float32
	perBound float64 // multiply-adds for each neuron, in the last layer that was bounded backward
	neurons  []int
}

// A heading tells which passes a sweep makes.
type heading uint8

const (
	backwardSoFar heading = iota
	forwardFirst
	backwardOnly
	intervalsOnly
)

const (
	// patchShare is about the share of a net's weights that a pass in patches meets: half of the rows and half of
	// the columns are dead, and a window holds half of the rest.
	patchShare = 1.0 / 8
	// tightSlacks is the width, in units of its slack, within which a neuron has nothing to gain from a pass.
	tightSlacks = 2
	// roughNet is the number of entries from which a net is passed through in float32.
	roughNet = 1 << 20
	// fewShare is the number of free neurons before a layer, for each of its own, from which it is narrow.
	fewShare = 32
	// dearWork is the multiply-adds, for going backward, from which a sparing sweep would rather go forward.
	dearWork = 1 << 33
)

// Sweeps reports whether r is fit for [Tightener.Sweep], which Tighten then uses unless it has slopes to optimise.
func (t *Tightener) Sweeps(r *layered.Region) bool {
	convex := r.Shape == nil || r.InputSet().IsRound()
	return !r.Dense() && convex && !t.Pure && t.Refine == nil && r.Size() <= linear.MostCells/(2*chunk)
}

// Swept returns the report of the last sweep.
func (t *Tightener) Swept() Report { return t.sweeper.Report }

// Sweep narrows the bounds of the outputs of r, and of the neurons that they need. It seals every layer unless r
// is empty or the sweep is dear, even when ctx ends early.
func (t *Tightener) Sweep(ctx context.Context, r *layered.Region, effort Effort) layered.Outcome {
	s := &t.sweeper
	s.reset(t, r, effort)
	before := s.backwardWork() + s.zonotope.Work()
	for k := 1; k < len(r.Layers); k++ {
		progress.Report(ctx, "bounding layers", k-1, len(r.Layers)-1)
		if !t.intervals.EncloseFirst(r, k) || !s.layer(ctx, t, k) {
			return layered.Empty
		}
		if s.Dear {
			return layered.Stopped
		}
	}
	s.Work = float64(s.backwardWork() + s.zonotope.Work() - before)
	if ctx.Err() != nil {
		return layered.Stopped
	}
	return layered.Open
}

// Release gives up the storage of sweeps, which would otherwise serve the next.
func (t *Tightener) Release() { t.sweeper = sweeper{} }

// OptimiseOutputs narrows some outputs, by α-CROWN, of the region that the last sweep left open. It reports false
// if the region is empty.
func (t *Tightener) OptimiseOutputs(ctx context.Context, rows []int, schedule Schedule) bool {
	s := &t.sweeper
	s.Slopes, s.neurons = schedule, s.neurons[:0]
	for _, row := range rows {
		s.neurons = append(s.neurons, s.r.Output().Start+row)
	}
	slices.Sort(s.neurons)
	return s.narrow(ctx, len(s.r.Layers)-1, slices.Compact(s.neurons))
}

func (s *sweeper) reset(t *Tightener, r *layered.Region, effort Effort) {
	s.threads = max(t.Threads, 1)
	t.intervals.SetThreads(s.threads)
	if s.wiring == nil || s.wiring.Net != r.Net || len(s.wiring.Links) != len(r.Layers) {
		s.wiring = layered.NewWiring(r.Net, s.threads)
	}
	s.Effort, s.Report = effort, Report{}
	s.r, s.perBound = r, 0
	s.exact.reset(r, s.wiring, &s.centring, t.Parallel)
	s.rough.reset(r, s.wiring, &s.centring, t.Parallel)
	s.exact.shares, s.rough.shares = t.Shares, t.Shares
	s.large = r.Entries() >= roughNet
	// The weights of products change as they are enclosed, and the zonotope knows only the box of a ball.
	s.heading = backwardOnly
	if t.Memory > 0 && r.Shape == nil && !effort.Backward && r.Log.Carries() && !r.HasProducts() {
		s.heading = backwardSoFar
		s.zonotope.Reset(r, s.wiring, s.threads, t.Memory)
		s.zonotope.Shares = t.Shares
	}
}

// layer narrows layer k, which has been enclosed. It reports false if the region is empty.
func (s *sweeper) layer(ctx context.Context, t *Tightener, k int) bool {
	r, l := s.r, &s.r.Layers[k]
	s.centring.take(r, l, &t.intervals)
	targets := s.targets(k, t.All)
	s.steer(k, len(targets))
	if s.heading == intervalsOnly || s.Dear || ctx.Err() != nil {
		return true
	}
	if s.heading == forwardFirst {
		switch s.zonotope.Narrow(ctx, k) {
		case layered.Empty:
			return false
		case layered.Stopped:
			s.turn(backwardOnly)
		default:
			targets = s.targets(k, false)
		}
	}
	if s.heading == forwardFirst && s.Quick && l != r.Output() {
		s.Skipped = s.Skipped || len(targets) > 0
		targets = nil
	}
	// Over a box intervals are exact on the first layer.
	if len(targets) > 0 && (k > 1 || t.Shares != nil || r.Shape != nil) {
		before := s.backwardWork()
		if !s.narrow(ctx, k, targets) {
			return false
		}
		s.perBound = float64(s.backwardWork()-before) / float64(len(targets))
	}
	switch {
	case s.heading != forwardFirst:
		r.NoteUnstable(k)
	case s.hopeless(k):
		s.Skipped = true
		s.turn(intervalsOnly)
	default:
		s.zonotope.Pass()
	}
	return true
}

// hopeless reports whether too much of layer k is unstable for the later ReLUs to be worth bounding. A dense layer
// tells nothing, since it may hold only what a reduction has left unstable.
func (s *sweeper) hopeless(k int) bool {
	l := &s.r.Layers[k]
	if s.Hopeless == 0 || l.Free == 0 || !l.IsReLU() || l.Dense() || l.Slot+l.Free == s.r.Free() {
		return false
	}
	return float64(len(s.targets(k, false))) > s.Hopeless*float64(l.Free)
}

// narrow bounds some neurons of layer k by back-substitution. Where a zonotope is wanted and cannot be had, the net
// is deep and the ranges of its stable neurons are wide, and the allowance for float32 would grow with them.
func (s *sweeper) narrow(ctx context.Context, k int, neurons []int) bool {
	slopes := s.Slopes
	if s.Few.Steps > 0 && fewShare*len(neurons) <= s.r.Layers[k].Slot {
		slopes = s.Few
	}
	if s.Rough || s.large && s.heading != backwardOnly {
		return s.rough.narrow(ctx, k, neurons, slopes, s.threads)
	}
	return s.exact.narrow(ctx, k, neurons, slopes, s.threads)
}

func (s *sweeper) backwardWork() int64 { return s.exact.work() + s.rough.work() }

// targets returns, until its next call, the neurons of layer k that are worth a backward pass: the outputs, and the
// free neurons that they need if those are unstable or all are asked for.
func (s *sweeper) targets(k int, all bool) []int {
	r, l := s.r, &s.r.Layers[k]
	end := l.Start + l.Free
	if l == r.Output() {
		end, all = l.End(), true
	}
	s.neurons = s.neurons[:0]
	for j := l.Start; j < end; j++ {
		if !s.wiring.Needed[j] || r.Hi[j]-r.Lo[j] <= tightSlacks*r.Slack[j] {
			continue
		}
		if all || r.State(l, j) == layered.Unstable {
			s.neurons = append(s.neurons, j)
		}
	}
	return s.neurons
}

// steer chooses the heading for layer k, in which intervals have left so many neurons to bound.
func (s *sweeper) steer(k, targets int) {
	r, l := s.r, &s.r.Layers[k]
	switch {
	case s.heading == backwardSoFar && l.Free > 0:
		perBound := max(s.perBound, 2*s.wiring.Entries[k]/float64(l.Size))
		backward := perBound * float64(targets) / float64(l.Free) * float64(r.Free()-l.Slot)
		if s.forwardCost(r.Moving(), 1) >= backward {
			return
		}
		// The allowance for each neuron's rounding would soon need a symbol of its own.
		s.Dear = s.Sparing && s.backwardCost(k) > dearWork
		s.heading, s.Forward = forwardFirst, true
	case s.heading == forwardFirst && s.forwardCost(s.zonotope.Symbols(), k) > s.backwardCost(k) && l.Free > 0:
		s.turn(backwardOnly)
	}
}

// turn does without the zonotope from now on.
func (s *sweeper) turn(to heading) {
	s.heading = to
	s.zonotope.Release()
}

// forwardCost estimates the multiply-adds for carrying so many symbols into layer k and all after it.
func (s *sweeper) forwardCost(symbols, k int) (cost float64) {
	for _, entries := range s.wiring.Entries[k:] {
		cost += patchShare * float64(symbols) * entries
	}
	return cost
}

// backwardCost estimates those for bounding every free neuron from layer k on.
func (s *sweeper) backwardCost(k int) (cost float64) {
	below := 0.0
	for i, entries := range s.wiring.Entries {
		below += entries
		if i >= k {
			cost += patchShare * 2 * float64(s.r.Layers[i].Free) * below
		}
	}
	return cost
}
