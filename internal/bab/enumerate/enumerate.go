// Package enumerate decides a finite region by running its net on every point, one in each SIMD lane. A point
// counts as safe only if its margin exceeds a bound on the error of that run. The referee judges the others.
package enumerate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// An Enumerator goes through the points of one region after another. Its zero value is ready, for one goroutine.
type Enumerator struct {
	region   *layered.Region
	points   inputset.Points
	batch    batch
	loaded   bool // the batch has the region
	failed   bool // on some point of it
	suspects []suspect
}

// A suspect is a point of a batch that may meet a case.
type suspect struct {
	lane, caseIndex int
	margin          float64
}

// The lanes of a batch: as many as keep its values in the cache, within limits.
const (
	cachedValues = 1 << 15
	fewestLanes  = 32
	mostLanes    = 256
)

// Load turns to a region that is fresh, or whose neurons are all bounded. It returns how many points that has, or +Inf.
func (e *Enumerator) Load(r *layered.Region) float64 {
	e.region = r
	e.loaded, e.failed = false, false
	if _, ok := r.Shape.(*inputset.Lattice); !ok {
		return math.Inf(1)
	}
	e.points.Load(r.InputSet())
	if e.points.Real > 0 {
		return math.Inf(1)
	}
	return e.points.Count
}

// Refute reports whether none of the points from first up to end meets any of some cases of g. A counterexample
// ends the search. In a bounded region it gives up at any other point that it cannot settle. In a fresh one it goes
// on to look for a counterexample among the rest.
func (e *Enumerator) Refute(ctx context.Context, g *branch.Goal, open []int, first, end int64) bool {
	b, refuted := e.ready(), true
	for ; first < end; first += int64(b.Width) {
		if ctx.Err() != nil {
			return false
		}
		e.points.Fill(b.Values, b.Width, first)
		b.run()
		lanes := int(min(end-first, int64(b.Width)))
		e.suspect(g.Cases, open, lanes)
		if len(e.suspects) > 0 && !e.failed && b.sharpen() {
			e.suspect(g.Cases, open, lanes)
		}
		for _, s := range e.suspects {
			worthTrying := !e.failed || s.margin <= 0
			if !worthTrying || !e.settle(ctx, g, s) {
				refuted, e.failed = false, true
			}
			if !refuted && !b.fresh || ctx.Err() != nil {
				return false
			}
		}
	}
	return refuted
}

// Note logs that all points of r have been refuted, if it has a log.
func Note(r *layered.Region) {
	if r.Log == nil {
		return
	}
	var inputs []graph.Neuron
	for i, input := range r.Origin[:r.Inputs()] {
		if r.Shape.Spacing(input) > 0 && r.Lo[i] < r.Hi[i] {
			inputs = append(inputs, input)
		}
	}
	r.Log.Points(inputs)
}

// Defined reports whether every function of a fresh region is defined at the points from first up to end.
func (e *Enumerator) Defined(ctx context.Context, first, end int64) bool {
	b := e.ready()
	for ; first < end && ctx.Err() == nil; first += int64(b.Width) {
		e.points.Fill(b.Values, b.Width, first)
		b.run()
		doubts := b.doubts[:min(end-first, int64(b.Width))]
		if slices.Max(doubts) > 0 {
			b.sharpen()
		}
		if slices.Max(doubts) > 0 {
			return false
		}
	}
	return first >= end
}

// ready returns the batch, loaded with the region.
func (e *Enumerator) ready() *batch {
	if !e.loaded {
		lanes := min(max(cachedValues/e.region.Size()/fewestLanes*fewestLanes, fewestLanes), mostLanes)
		e.batch.load(e.region, e.points.Radius, int(min(float64(lanes), max(e.points.Count, 1))))
		e.loaded = true
	}
	return &e.batch
}

// suspect lists the points in the first lanes that the run has not shown to miss every case, the likeliest first.
func (e *Enumerator) suspect(cases [][]int, open []int, lanes int) {
	b := &e.batch
	e.suspects = e.suspects[:0]
	for _, c := range open {
		for lane := range lanes {
			if !b.misses(lane, cases[c]) {
				margin, _ := b.Worst(lane, cases[c])
				e.suspects = append(e.suspects, suspect{lane, c, margin})
			}
		}
	}
	slices.SortStableFunc(e.suspects, func(s, t suspect) int { return cmp.Compare(s.margin, t.margin) })
}

// settle has a suspect replayed, and then reports whether exact arithmetic clears it.
func (e *Enumerator) settle(ctx context.Context, g *branch.Goal, s suspect) bool {
	x := e.batch.Point(e.batch.Values, s.lane)
	g.Referee.Offer(e.region, attack.Point{X: x, Case: s.caseIndex, Margin: s.margin})
	isTie := e.batch.fresh || s.margin <= branch.TieWidth(e.region, g.Cases[s.caseIndex])
	if e.batch.unsure(s.lane) {
		isTie = !e.batch.fresh // where nothing has shown yet that every function is defined
	}
	if ctx.Err() != nil || !isTie || e.failed || e.region.Log != nil { // a certificate needs a box for each tie
		return false
	}
	point := e.region.Clone()
	for i, radius := range e.points.Radius {
		point.Lo[i], point.Hi[i] = x[i], x[i]
		if radius > 0 {
			point.Lo[i] = max(math.Nextafter(x[i]-radius, math.Inf(-1)), e.region.Lo[i])
			point.Hi[i] = min(math.Nextafter(x[i]+radius, math.Inf(1)), e.region.Hi[i])
		}
	}
	return g.Refute(ctx, point, s.caseIndex)
}
