package dual

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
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
	var empty atomic.Bool
	parallel.For(threads, len(groups), func(worker, i int) {
		w := f.workers[worker]
		if ctx.Err() != nil {
			return
		}
		sides := w.start(ctx, r, k, groups[i], f.Tuning)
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
		proved := w.lowest(sides)
		for at, j := range groups[i] {
			lo, hi := proved[at], -proved[len(groups[i])+at]
			if r.Log != nil {
				r.Note(j, lo, hi, certificate.Cited, nil)
			}
			if !r.Narrow(j, lo, hi) {
				empty.Store(true)
			}
		}
	})
	return !empty.Load()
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
func (w *refineWorker) start(ctx context.Context, r *layered.Region, k int, group []int, t *branch.Tuning) []*side {
	cone := w.pruner.Cone(r, k, group)
	cone.Mirror()
	w.goal = everyOutput(cone.Region, t)
	w.mirrored = true
	sides := make([]*side, 2*len(group))
	for s := range sides {
		sides[s] = &side{attained: math.Inf(1)}
	}
	for _, c := range w.roots(ctx, math.Inf(-1)) {
		sides[c.index].add(c)
	}
	return sides
}

// grow splits the lowest leaves of the sides until their budgets or the memory are spent, and returns the
// nodes made.
func (w *refineWorker) grow(ctx context.Context, sides []*side, average float64, memory int64) (nodes int64) {
	size := max(len(sides)*max(int(average/batchesPerBudget), 1), hostLanes/2)
	for ctx.Err() == nil && memory > 0 {
		for s, side := range sides {
			if len(sides[(s+len(sides)/2)%len(sides)].leaves) == 0 {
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

// lowest returns the bound that each side has proved. Its closed leaves are positive.
func (w *refineWorker) lowest(sides []*side) []float64 {
	var all []*cell
	for _, s := range sides {
		all = append(all, s.leaves...)
	}
	least := make([]float64, len(sides))
	w.prove(all, func(lane int, c *cell, proved float64) {
		if !roundoff.Finite(proved) {
			least[c.index] = math.Inf(-1)
			return
		}
		least[c.index] = min(least[c.index], proved)
		w.note(lane, c)
	})
	return least
}

// everyOutput returns the goal of showing each output of r positive. It has no referee.
func everyOutput(r *layered.Region, tuning *branch.Tuning) *branch.Goal {
	g := &branch.Goal{Region: r, Tuning: tuning}
	for row := range r.Output().Size {
		g.Cases, g.Open = append(g.Cases, []int{row}), append(g.Open, row)
	}
	return g
}
