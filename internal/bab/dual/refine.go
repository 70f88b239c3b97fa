package dual

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A Refiner tightens the bounds of unstable ReLUs and jumps by branch and bound on the layers before them. In a
// deep dense network, each layer's loose bounds widen the next one's triangles, and no number of
// splits under the final objective makes up for that.
//
// Each side of each neuron has a small tree, whose lowest leaf is a valid bound at any moment.
type Refiner struct {
	workers []*refineWorker
	memory  int64
	Tuning  *branch.Tuning // nil for the default
	Nodes   atomic.Int64   // bounded so far
	Step    func()         // if set, is called from any thread after Nodes has grown
	Memo    *Memo          // that saves the trees; nil for none
	// Lemmas, unless it is nil, has trees to follow before growing any. It needs a Memo, and a call
	// of Refine on every layer.
	Lemmas map[splits.Side]*splits.Lemma

	mu        sync.Mutex
	postponed []proven // until the last layer
}

type refineWorker struct {
	Brancher
	pruner reduce.Pruner
}

// NewRefiner returns a refiner with a thread for each device, which may be nil. Its leaves should hold
// about memory bytes at most.
func NewRefiner(devices []crown.Device, memory int64) *Refiner {
	f := &Refiner{memory: memory}
	for _, device := range devices {
		f.workers = append(f.workers, &refineWorker{Brancher: *New(nil, Scored{Trials: 1}, nil, device)})
	}
	return f
}

const (
	lanesPerNeuron = 4                          // two children on each of its sides
	hostGroup      = hostLanes / lanesPerNeuron // the neurons that a thread refines at once on the CPU
	deviceGroup    = 4 * hostGroup              // the fewest that it would like on a device
	jumpGroup      = 2                          // of jumps in a sparse layer, whose cones share little
	// A batch takes only a small part of the average budget, so that a side's lowest leaves stay the lowest.
	batchesPerBudget = 32
)

// Affords reports whether the memory is enough to refine r with the given effort.
func (f *Refiner) Affords(r *layered.Region, nodes float64) bool {
	threads, bytes := len(f.workers), cellBytes(r.Free())
	if n, _ := f.onDevice(r); n > 0 && r.Log == nil {
		threads, bytes = n, cellBytes(0)
	}
	return hostGroup*nodes*float64(threads*bytes) < float64(f.memory)
}

// onDevice returns how many threads, the first ones, would give r to a device, and with how many lanes.
func (f *Refiner) onDevice(r *layered.Region) (threads, lanes int) {
	for _, w := range f.workers {
		if w.device != nil {
			if n, _ := w.device.Lanes(r); n > 0 {
				threads, lanes = threads+1, n
			}
		}
	}
	return threads, lanes
}

// plan returns how many threads refine some neurons of r, and how many each takes at once. A device
// needs larger groups to fill it, though their cones are larger too.
func (f *Refiner) plan(r *layered.Region, neurons int, nodes float64) (threads, size int) {
	threads, lanes := f.onDevice(r)
	if threads == 0 {
		return len(f.workers), max(min(hostGroup, (neurons+len(f.workers)-1)/len(f.workers)), 1)
	}
	room := float64(f.memory) / float64(threads) / (max(nodes, 1) * float64(cellBytes(0)))
	wanted := min(lanes/lanesPerNeuron, max(neurons/threads+1, deviceGroup))
	return threads, max(int(min(room, float64(wanted))), hostGroup)
}

// Refine narrows layer k of r, spending about the given number of nodes on a side of average worth.
// With none it only optimises the slopes. It reports false if r is empty.
func (f *Refiner) Refine(ctx context.Context, r *layered.Region, k int, nodes float64) bool {
	l := &r.Layers[k]
	if l == r.Output() {
		return f.settlePostponed(r)
	}
	_, jumps := l.Func.(relax.Jump)
	if !l.IsReLU() && !jumps || l.Slot == 0 {
		return true
	}
	neurons := r.AppendUnstable(nil, l)
	weights, total := influence(r, k), 0.0
	for _, j := range neurons {
		total += worth(weights[j-l.Start], r.Lo[j], r.Hi[j]) + worth(weights[j-l.Start], -r.Hi[j], -r.Lo[j])
	}
	threads, size := f.plan(r, len(neurons), nodes)
	if jumps && !l.Dense() {
		size = jumpGroup
	}
	groups := slices.Collect(slices.Chunk(neurons, size))
	if f.Memo.Saves() {
		f.Memo.outdate(r, l)
	}
	var on map[splits.Split]bool
	if f.Lemmas != nil {
		on = f.Memo.phasesOn(r)
	}
	var empty atomic.Bool
	parallel.For(threads, len(groups), func(worker, i int) {
		w := f.workers[worker]
		if ctx.Err() != nil {
			return
		}
		sides := w.start(r, k, groups[i], f)
		names := f.Memo.sideNames(r, groups[i])
		if f.Lemmas != nil {
			f.Nodes.Add(int64(w.repeat(ctx, sides, f.lemmasOf(names), on)))
		} else {
			for _, c := range w.roots(ctx, math.Inf(-1)) {
				sides[c.index].add(c)
			}
		}
		for s, side := range sides {
			cone := w.goal.Region
			output, neuron := cone.Output().Start+s, groups[i][s%len(groups[i])]
			own := worth(weights[neuron-l.Start], cone.Lo[output], cone.Hi[output])
			side.budget = nodes * float64(2*len(neurons)) * own / total
		}
		f.Nodes.Add(w.grow(ctx, sides, nodes, f.memory/int64(threads)))
		if f.Step != nil {
			f.Step()
		}
		w.lowest(sides)
		if ctx.Err() != nil { // the leaves may not cover the sides
			return
		}
		w.save(sides, names)
		for at, j := range groups[i] {
			lo, hi := sides[at].least, -sides[len(groups[i])+at].least
			if f.Lemmas != nil {
				lo, hi = f.postpone(r, j, lo, hi)
			}
			if !narrow(r, j, lo, hi) {
				empty.Store(true)
			}
		}
	})
	return !empty.Load()
}

// narrow gives neuron j the bounds that the trees of its sides have proved, and reports false if r is empty.
func narrow(r *layered.Region, j int, lo, hi float64) bool {
	if r.Log != nil {
		r.Note(j, lo, hi, certificate.Cited, nil)
	}
	return r.Narrow(j, lo, hi)
}

// influence returns the size of the weights that read each neuron of layer k.
func influence(r *layered.Region, k int) []float64 {
	l := &r.Layers[k]
	sums := make([]float64, l.Size)
	for _, reader := range r.Layers[k+1:] {
		for _, t := range reader.Terms {
			for row := range linear.Rows(t.Matrix) {
				for c, v := range row.Weights {
					if at := t.From + int(row.Cols[c]) - l.Start; at >= 0 && at < l.Size {
						sums[at] += math.Abs(v)
					}
				}
			}
		}
	}
	return sums
}

// worth estimates what raising the lower bound of a ReLU on [lo, hi] gains: the rate at which its
// triangle's height falls, times its width, which stands for the room to rise.
func worth(influence, lo, hi float64) float64 { return influence * hi * hi / (hi - lo) }

// start returns a side for z of each of some neurons of layer k, then one for each −z.
func (w *refineWorker) start(r *layered.Region, k int, group []int, f *Refiner) []*side {
	cone := w.pruner.Cone(r, k, group)
	cone.Mirror()
	w.goal = everyOutput(cone.Region, f.Tuning)
	w.mirrored = true
	w.memo, w.closed = f.Memo, nil
	sides := make([]*side, 2*len(group))
	for s := range sides {
		sides[s] = &side{attained: math.Inf(1)}
	}
	return sides
}

// grow splits the lowest leaves of the sides until their budgets or the memory are spent, and returns the
// nodes made.
func (w *refineWorker) grow(ctx context.Context, sides []*side, average float64, memory int64) (nodes int64) {
	size := max(len(sides)*max(int(average/batchesPerBudget), 1), hostLanes/2)
	for ctx.Err() == nil && memory > 0 {
		for s, side := range sides {
			if sides[(s+len(sides)/2)%len(sides)].stable() {
				side.budget = 0 // the neuron is stable
			}
		}
		batch := neediest(sides, min(size, max(w.Batch(), hostLanes/2)))
		if len(batch) == 0 {
			break
		}
		nodes += int64(2 * len(batch))
		for _, c := range batch {
			memory += int64(c.bytes())
		}
		for _, c := range w.children(ctx, batch, math.Inf(-1)) {
			sides[c.index].add(c)
			memory -= int64(c.bytes())
		}
	}
	return nodes
}

// lowest proves the open leaves of the sides. Their closed leaves are positive.
func (w *refineWorker) lowest(sides []*side) {
	var all []*cell
	for _, s := range sides {
		all = append(all, s.leaves...)
	}
	w.prove(all, func(lane int, c *cell, proved float64) { w.take(sides[c.index], lane, c, proved) })
}

// take gives a side the bound of the leaf in a lane of the last proof.
func (w *refineWorker) take(s *side, lane int, c *cell, proved float64) {
	if !roundoff.Finite(proved) {
		s.least = math.Inf(-1)
		return
	}
	s.least = min(s.least, proved)
	w.record(lane, c)
}

// save hands the trees of the sides to the memo.
func (w *refineWorker) save(sides []*side, names []splits.Side) {
	if !w.memo.Saves() {
		return
	}
	leaves := make([][]*cell, len(sides))
	for _, c := range w.closed {
		leaves[c.index] = append(leaves[c.index], c)
	}
	for s, name := range names {
		w.memo.keep(name, sides[s].least, leaves[s])
	}
}

// everyOutput returns the goal of showing each output of r positive. It has no referee.
func everyOutput(r *layered.Region, tuning *branch.Tuning) *branch.Goal {
	g := &branch.Goal{Region: r, Tuning: tuning}
	for row := range r.Output().Size {
		g.Cases, g.Open = append(g.Cases, []int{row}), append(g.Open, row)
	}
	return g
}
