package solve

import (
	"context"
	"errors"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// A worker decides one box after another, and keeps its storage between them.
type worker struct {
	Config
	gpu
	id      int
	batch   int     // how many boxes it takes at once
	waiting *queue  // of the boxes to attack ahead of their turn; nil for none
	helper  *worker // that attacks those; nil until then

	trunk *trunk
	graph *graph.Graph // of the net
	net   *layered.Net

	attacks   []*attack.Attack // one for each thread
	sieve     sieve
	intervals forward.Intervals
	tightener crown.Tightener
	narrower  crown.Narrower
	pruner    reduce.Pruner
	folder    reduce.Folder
}

func newWorker(c Config, id, batch int) *worker {
	if !c.Method.GrowsTree() {
		c.NoAttack = true
	}
	w := &worker{Config: c, gpu: newGPU(c, id), id: id, batch: batch}
	w.tightener = crown.Tightener{Threads: c.Threads, Memory: c.Memory / zonotopeMemory}
	for i := range c.Threads {
		w.attacks = append(w.attacks, attack.New(c.Seed, uint64(id+i)))
	}
	return w
}

// compileTrunk does the part of compile that may take long, and reports false if ctx ends first.
func (w *worker) compileTrunk(ctx context.Context, p *problem.Problem) bool {
	if w.trunk != nil && w.trunk.base == p.Base {
		return true
	}
	trunk := w.Trunks.compile(ctx, p.Base, w.Threads)
	if trunk != nil {
		w.trunk = trunk
		w.sieve = sieve{}
	}
	return trunk != nil
}

// compile returns the layers of p. All problems of a set differ only in their margins.
func (w *worker) compile(p *problem.Problem) *layered.Net {
	w.compileTrunk(context.Background(), p)
	if w.graph != p.Graph {
		w.graph, w.net = p.Graph, w.trunk.With(p.Graph.Output())
	}
	return w.net
}

// prove is the [prover] that searches a whole box, from its saved tree if there is one.
func (w *worker) prove(ctx context.Context, b box, recorder *record.Recorder) Result {
	if w.Trees == nil {
		result, _ := w.decide(ctx, b, recorder, fresh{})
		return result
	}
	g := newRecall(w.Trees.From.Boxes[b.number])
	g.saves = !w.Trees.Discard
	result, met := w.decide(ctx, b, recorder, g)
	w.Trees.keep(b.number, g, met)
	return result
}

// decide searches a box, and returns the point that ended that search, if one did. Where the point meets a
// case but not its pending clauses, decide goes on to the alternatives of that case, and then to the other cases.
func (w *worker) decide(ctx context.Context, b box, recorder *record.Recorder, g guide) (Result, witness.Replayed) {
	if len(b.Cases) == 0 {
		return refuted(0), witness.Replayed{}
	}
	isPart := b.log != nil
	if !isPart {
		b.log = recorder.Open(b.number, b.Problem, b.mirrored)
	}
	log := b.log
	if b.Lattice != nil { // which may yet be divided
		log = log.Copy()
	}
	s := w.newSearch(b.Problem, log, g).inCells()
	result, met := s.conduct(ctx, s.cover)
	if halves := s.halves(result); halves != nil {
		var pending witness.Replayed
		result, pending = w.divide(ctx, b, halves, result.Nodes)
		if pending.Status != witness.Pending && !isPart {
			return result, met
		}
		met = pending
	}
	if met.Status != witness.Pending || isPart {
		return result, met
	}
	result = refuted(result.Nodes)
	alternatives, err := b.Refine(ctx, met.Case, met.X)
	if err != nil {
		result = result.And(stopped(err))
	}
	first := recorder.Divide(b.number, met.Case, met.X, len(alternatives))
	for i, p := range append(alternatives, b.Without(met.Case)) {
		part, _ := w.decide(ctx, box{Problem: p, number: first + i}, recorder, fresh{})
		result = result.And(part)
		if part.Outcome != Refuted && (part.Witness != nil || errors.Is(part.Doubt, errRounding) || ctx.Err() != nil) {
			break
		}
	}
	return result, met
}
