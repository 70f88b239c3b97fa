package solve

import (
	"context"
	"math"
	"runtime"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
)

// A Config steers a run. Start from [Defaults].
type Config struct {
	option.Search
	Threads  int
	Memory   int64
	Seed     uint64
	Budget   Budget
	GPU      *cuda.Session    // nil for none
	Trees    *Trees           // nil for none
	Recorder *record.Recorder // of the certificate; nil for none
	Trunks   *Trunks          // nil keeps nothing
	Monitor  *Monitor         // nil for none
}

// A Budget limits the work on one problem. The soundness campaign shrinks it, so that small problems reach
// every stage and end without a clock.
type Budget struct {
	FirstTree float64 // nodes to bound before the relaxation is strengthened
	Nodes     float64 // after about so many, the search gives up
	Swept     int     // entries from which a sparse net is bounded by sweeps, and pruned only if they fail
	Vast      int     // neurons from which a graph with few moving inputs is condensed, and not compiled
	Exact     int32   // how often exact arithmetic may fail before ties are left open
}

// DefaultMemory is the default of Config.Memory.
const DefaultMemory = 4 << 30

// Defaults returns the configuration that needs no tuning.
func Defaults() Config {
	return Config{
		Threads: runtime.GOMAXPROCS(0),
		Memory:  DefaultMemory,
		Budget:  Budget{FirstTree: firstTree, Nodes: math.Inf(1), Swept: sweptNet, Vast: vastGraph, Exact: exactFailures},
	}
}

// All decides every problem of a set, or stops at the first witness.
func All(ctx context.Context, set *problem.Set, c Config) Result {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	workers := make([]*worker, 1)
	if set.Len() >= boxesPerThread*c.Threads {
		workers = make([]*worker, c.Threads)
		c.Memory /= int64(c.Threads)
		c.Threads = 1
	}
	arithmetics := &ladder{top: set}
	all := &tally{sum: refuted(0), owed: set.Len(), stop: stop}
	waiting := &queue{set: set, tally: all}
	batch := batchSize(set, c, len(workers))
	parallel.For(len(workers), (set.Len()+batch-1)/batch, func(id, i int) {
		defer memory.Catch(stop)
		if ctx.Err() != nil { // a worker that ran short is left in any state
			return
		}
		if workers[id] == nil {
			workers[id] = newWorker(c, id, batch)
			workers[id].waiting = waiting
		}
		w := workers[id]
		for b := range w.boxes(ctx, arithmetics, i*batch, min((i+1)*batch, set.Len())) {
			all.add(arithmetics.decide(ctx, w, b, w.prove), 1)
			w.Monitor.leave(w)
		}
	})
	result := all.sum
	if all.owed > 0 {
		result = result.And(stopped(context.Cause(ctx)))
	}
	result.Proved = min(all.proved/float64(max(set.Len(), 1)), 1)
	result.Arithmetic = arithmetics.current().Arithmetic
	return result
}

// A tally sums the results of a set's boxes, and calls stop at the first witness.
type tally struct {
	stop   context.CancelCauseFunc
	mu     sync.Mutex
	sum    Result
	proved float64 // boxes, and shares of them
	owed   int     // boxes that have no result yet
}

// add takes a result that answers for so many boxes.
func (t *tally) add(r Result, boxes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sum = t.sum.And(r)
	t.owed -= boxes
	t.proved += r.share() * float64(boxes)
	if r.Witness != nil {
		t.stop(errDecided)
	}
}
