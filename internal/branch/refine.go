package branch

import (
	"container/heap"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/cert"
	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/parallel"
)

// A Refiner tightens the bounds of unstable ReLUs by branch and bound on the layers before them. In a
// deep dense network, each layer's loose bounds widen the next one's triangles, and no number of
// splits under the final objective makes up for that.
//
// Each side of each neuron has a small tree, whose lowest leaf is a valid bound at any moment.
type Refiner struct {
	workers []*refineWorker
	Nodes   atomic.Int64 // bounded so far
	Step    func()       // if set, is called from any thread after Nodes has grown
}

type refineWorker struct {
	Dual
	restrictor layered.Restrictor
}

// NewRefiner returns a refiner that uses the given number of threads.
func NewRefiner(threads int) *Refiner {
	f := &Refiner{}
	for range threads {
		f.workers = append(f.workers, &refineWorker{Dual: Dual{rule: Rule{Trials: 1}}})
	}
	return f
}

// RefinerBytes returns about how much each thread holds while it refines r with the given effort.
func RefinerBytes(r *layered.Region, nodes float64) float64 {
	return lanes / 4 * nodes * float64(cellBytes(r.Free()))
}

// Refine narrows layer k of r, spending about the given number of nodes on a side of average worth.
// It reports false if r is empty.
func (f *Refiner) Refine(ctx context.Context, r *layered.Region, k int, nodes float64) bool {
	l := &r.Layers[k]
	if !l.IsReLU() || l.Slot == 0 {
		return true
	}
	neurons := r.AppendUnstable(nil, l)
	weights, total := influence(r, k), 0.0
	for _, j := range neurons {
		total += worth(weights[j-l.Start], r.Lo[j], r.Hi[j]) + worth(weights[j-l.Start], -r.Hi[j], -r.Lo[j])
	}
	size := min(lanes/4, (len(neurons)+len(f.workers)-1)/len(f.workers))
	groups := slices.Collect(slices.Chunk(neurons, max(size, 1)))
	var empty atomic.Bool
	parallel.For(len(f.workers), len(groups), func(worker, i int) {
		w := f.workers[worker]
		if ctx.Err() != nil {
			return
		}
		sides := w.plant(ctx, r, k, groups[i])
		for s, side := range sides {
			lo, hi := w.goal.Region.Lo[w.goal.Region.Output().Start+s], w.goal.Region.Hi[w.goal.Region.Output().Start+s]
			side.budget = nodes * float64(2*len(neurons)) * worth(weights[groups[i][s%len(groups[i])]-l.Start], lo, hi) / total
		}
		if f.Nodes.Add(w.grow(ctx, sides)); f.Step != nil {
			f.Step()
		}
		for at, j := range groups[i] {
			lo, hi := w.lowest(sides[at]), -w.lowest(sides[len(groups[i])+at])
			if r.Log != nil {
				r.Note(j, lo, hi, cert.Cited, nil)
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
			for _, b := range t.Blocks {
				_, cols, w := t.Block(b)
				for i, v := range w {
					if at := t.From + int(cols[i%len(cols)]) - l.Start; at >= 0 && at < l.Size {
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

// A side is the search for one bound of one neuron. It is a heap of leaves, the lowest first.
type side struct {
	leaves   []*cell
	attained float64 // the least true value seen
	budget   float64
	spent    float64
}

func (s *side) Len() int           { return len(s.leaves) }
func (s *side) Less(i, j int) bool { return s.leaves[i].bound < s.leaves[j].bound }
func (s *side) Swap(i, j int)      { s.leaves[i], s.leaves[j] = s.leaves[j], s.leaves[i] }
func (s *side) Push(x any)         { s.leaves = append(s.leaves, x.(*cell)) }

func (s *side) Pop() any {
	last := s.leaves[len(s.leaves)-1]
	s.leaves = s.leaves[:len(s.leaves)-1]
	return last
}

func (s *side) add(c *cell) {
	heap.Push(s, c)
	s.attained = min(s.attained, c.margin)
}

// need returns the share of its budget that the side has left, or 0 if a split cannot help it.
func (s *side) need() float64 {
	if len(s.leaves) == 0 || len(s.leaves[0].candidates) == 0 || s.leaves[0].bound >= s.attained*1.02 && s.attained < 0 {
		return 0
	}
	return max(1-s.spent/s.budget, 0)
}

// plant returns a side for z of each of some neurons of layer k, then one for each −z.
func (w *refineWorker) plant(ctx context.Context, r *layered.Region, k int, neurons []int) []*side {
	cone := w.restrictor.Restrict(r, k, neurons)
	cone.Mirror()
	w.goal = everyOutput(cone)
	w.goal.mirrored = true
	sides := make([]*side, 2*len(neurons))
	for s := range sides {
		sides[s] = &side{attained: math.Inf(1)}
	}
	for _, c := range w.roots(ctx, math.Inf(-1)) {
		sides[c.index].add(c)
	}
	return sides
}

// grow splits the lowest leaves of the sides until their budgets are spent, and returns the nodes made.
func (w *refineWorker) grow(ctx context.Context, sides []*side) (nodes int64) {
	for ctx.Err() == nil {
		for s, side := range sides {
			if len(sides[(s+len(sides)/2)%len(sides)].leaves) == 0 {
				side.budget = 0 // the neuron is stable
			}
		}
		var batch []*cell
		for len(batch) < w.Batch() {
			var neediest *side
			top := 0.0
			for _, side := range sides {
				if need := side.need(); need > top {
					neediest, top = side, need
				}
			}
			if neediest == nil {
				break
			}
			batch, neediest.spent = append(batch, heap.Pop(neediest).(*cell)), neediest.spent+2
		}
		if len(batch) == 0 {
			break
		}
		nodes += int64(2 * len(batch))
		for _, c := range w.children(ctx, batch, math.Inf(-1)) {
			sides[c.index].add(c)
		}
	}
	return nodes
}

// lowest returns the bound that a side has proved. Its closed leaves are positive.
func (w *refineWorker) lowest(s *side) (least float64) {
	for leaves := range slices.Chunk(s.leaves, lanes/2) {
		for lane, proved := range w.prove(leaves) {
			if proved-proved != 0 {
				return math.Inf(-1)
			}
			least = min(least, proved)
			w.note(lane, leaves[lane])
		}
	}
	return least
}
