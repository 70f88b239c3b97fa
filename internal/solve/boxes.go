package solve

import (
	"context"
	"iter"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A box is one problem of a set.
type box struct {
	*problem.Problem
	number   int         // in the set, and in a certificate
	sieved   bool        // the sieve has refuted it
	mirrored bool        // see [ladder.mirrors]; set only if there is a certificate
	log      *record.Log // of a part of that problem's lattice; nil for none, and for a whole problem
}

// batchSize returns how many of a set's boxes each of some workers takes at once.
func batchSize(set *problem.Set, c Config, workers int) int {
	if set.Len() < manyBoxes*workers || !c.Method.GrowsTree() {
		return 1
	}
	return forward.BatchSize
}

// boxes yields the boxes from first up to end, each in the arithmetic that is current then. It leaves some
// out only if ctx ends.
func (w *worker) boxes(ctx context.Context, l *ladder, first, end int) iter.Seq[box] {
	return func(yield func(box) bool) {
		var batch []box
		var set *problem.Set // of the batch
		for next := first; next < end; next++ {
			if len(batch) == 0 || set != l.current() {
				set, batch = l.current(), nil
				for i := next; i < min(next+w.batch, end) && ctx.Err() == nil; i++ {
					batch = append(batch, box{Problem: set.At(i), number: i})
				}
				w.sieveBoxes(ctx, batch)
			}
			if ctx.Err() != nil || !yield(batch[0]) {
				return
			}
			batch = batch[1:]
		}
	}
}

// A sieve refutes the easy boxes of a batch in one forward pass. After a batch in which few were easy it
// rests, for twice as many batches each time.
type sieve struct {
	boxes      *forward.Boxes
	rest, left int // batches in the latest rest, and those of them that are still to come
}

// sieveBoxes marks the boxes that the sieve refutes. A certificate has a step for that only in a net of ReLUs.
func (w *worker) sieveBoxes(ctx context.Context, batch []box) {
	if len(batch) < 2 || !w.compileTrunk(ctx, batch[0].Problem) {
		return
	}
	if w.Recorder != nil && !certificate.Plain(batch[0].Base) {
		return
	}
	if w.sieve.left > 0 {
		w.sieve.left--
		return
	}
	var lo, hi [][]float64
	moving := 0
	for _, b := range batch {
		lo, hi = append(lo, b.Lo), append(hi, b.Hi)
		moving = max(moving, b.moving())
	}
	if moving > sieveInputs || w.compile(batch[0].Problem).Size()*forward.BatchSize*(moving+2) > sieveCells {
		return
	}
	if w.sieve.boxes == nil {
		w.sieve.boxes = forward.NewBoxes(w.trunk.Trunk)
	}
	if !w.sieve.boxes.Bound(ctx, lo, hi, moving) {
		return
	}
	count := 0
	for i, b := range batch {
		least := w.sieve.boxes.Least(i, b.Graph.Output())
		isOpen := func(rows []int) bool {
			return !slices.ContainsFunc(rows, func(row int) bool { return crown.Proves(least[row]) })
		}
		if least != nil && !slices.ContainsFunc(b.Cases, isOpen) {
			batch[i].sieved = b.CheckOverflow() == nil
			count++
		}
	}
	w.sieve.rest = 2*w.sieve.rest + 1
	if float64(count) >= sieveYield*float64(len(batch)) {
		w.sieve.rest = 0
	}
	w.sieve.left = w.sieve.rest
}

// moving counts the inputs that are not pinned.
func (b box) moving() (count int) {
	for i := range b.Lo {
		if !layered.Pinned(b.Lo[i], b.Hi[i]) {
			count++
		}
	}
	return count
}
