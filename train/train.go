// Package train fits networks to data on the verifier's kernels, in float32: plainly, against an
// attack, or under interval bounds so that the result can be certified.
//
// Make a network with package arch or read one, then call [Train]. It changes the weights and
// biases of dense layers and convolutions, and batch normalisation. Other constants stay fixed.
//
// Threads share out the neurons of a layer and never the terms of a sum, so their number does not change a result.
package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Result is a trained network and its learning curves.
type Result struct {
	Network *network.Network `json:"-"`
	Loss    Loss             `json:"loss"`
	Epochs  []Epoch          `json:"epochs"`
	Best    int              `json:"best_epoch"` // the number of the epoch whose weights Network has
	Resumed int              `json:"resumed_epochs,omitempty"`
}

// An Epoch is one pass over the training samples.
type Epoch struct {
	Number  int     `json:"number"` // from 1
	Rate    float64 `json:"rate"`
	Epsilon float64 `json:"epsilon,omitempty"` // at its end
	// Training is the mean over its batches, as the weights changed. Validation is measured after
	// it, at the full epsilon.
	Training   Score   `json:"training"`
	Validation Score   `json:"validation,omitzero"`
	Seconds    float64 `json:"seconds"`
}

// Progress tells how far training has come.
type Progress struct {
	Epoch                  Epoch // so far
	Loss                   Loss
	Epochs, Batch, Batches int
	Finished               bool // the epoch is complete
}

// Train returns net with new parameters, fitted to data, and with the data's scaling in its Names.
// If ctx ends first, it returns the cause, and once an epoch has ended, also a result with the best
// epoch so far or, if there is none, the latest weights.
func Train(ctx context.Context, net *network.Network, data *dataset.Set, opts Options) (*Result, error) {
	opts, err := opts.filled()
	if err != nil {
		return nil, err
	}
	team := parallel.NewTeam(threads(opts.Threads))
	defer team.Close()
	r, err := newRun(net, data, opts, team)
	if err == nil && opts.Checkpoint != nil {
		err = opts.Checkpoint.resume(r)
	}
	if err != nil {
		return nil, err
	}
	r.done = ctx.Done()
	resumed := len(r.History)
	for err == nil && !r.finished() {
		err = r.epoch(ctx)
	}
	if err != nil && (err != context.Cause(ctx) || len(r.History) == 0) {
		return nil, err
	}
	result := &Result{Loss: r.loss, Epochs: r.History, Best: r.Best, Resumed: resumed}
	if opts.KeepLast || len(r.held) == 0 || r.Best == 0 {
		result.Best, r.best = len(r.History), r.values
	}
	result.Network = r.export(r.best)
	result.Network.Names.Pixels = data.Names().Pixels
	return result, err
}

// A run is training under way.
type run struct {
	learner[float32]
	state
	opts       Options
	optimizer  *optimizer
	used, held []int     // the samples for training and for validation
	best       []float32 // the parameters after epoch Best
	identify   func() string
}

// state is what a checkpoint holds besides vectors of parameters.
type state struct {
	History []Epoch
	Best    int // an epoch's number, or 0
	Ramp    int
	Rate    float64 // under the plateau schedule
}

func newRun(net *network.Network, data *dataset.Set, opts Options, team *parallel.Team) (*run, error) {
	if len(net.In) != 1 {
		return nil, fmt.Errorf("the model has %d input tensors, but training needs one", len(net.In))
	}
	t, err := newTask(net, data, opts.Loss)
	if err != nil {
		return nil, err
	}
	m, err := newMachine[float32](net, t.scores, team, opts.Method == Interval)
	if err != nil {
		return nil, err
	}
	isUnfit := func(reach float64) bool { return !(reach >= 0) || math.IsInf(reach, 0) }
	if opts.Reach != nil && (len(opts.Reach) != net.Inputs() || slices.ContainsFunc(opts.Reach, isUnfit)) {
		return nil, fmt.Errorf("the reach needs a finite number, not negative, for each of the %d inputs", net.Inputs())
	}
	if !m.output.learned {
		return nil, errors.New("the model has nothing to train; give it a dense layer or a convolution")
	}
	r := &run{state: state{Ramp: opts.Ramp, Rate: opts.Rate}, opts: opts, best: memory.Clone(m.values)}
	r.learner = learner[float32]{machine: m, task: t, method: opts.Method, attackSteps: opts.AttackSteps, gain: t.gain()}
	r.reach = opts.Reach
	r.optimizer = newOptimizer(m, &r.opts)
	order, held := r.stream(0).Perm(t.Len()), int(math.Round(opts.Validation*float64(t.Len())))
	r.held, r.used = order[:held], order[held:]
	if len(r.used) == 0 {
		return nil, fmt.Errorf("validation leaves none of the %d samples for training; hold out a smaller share",
			t.Len())
	}
	if limit := m.largestBatch(); min(opts.BatchSize, t.Len()) > limit {
		return nil, fmt.Errorf("a batch would exceed the limit of %d values; "+
			"this model takes at most %d samples in one", maxBatchCells, limit)
	}
	return r, r.checkMemory(min(opts.BatchSize, len(r.used)))
}

// checkMemory refuses a batch that does not fit. A smaller one would give other weights, so that is the user's choice.
func (r *run) checkMemory(batch int) (err error) {
	bytes := 2 * r.laneBytes() * int64(kernel.Width[float32](batch))
	defer memory.Catch(func(shortage error) {
		err = fmt.Errorf("a batch of %d samples takes %d MiB, and a smaller one less: %w", batch, bytes>>20, shortage)
	})
	memory.Need(bytes)
	return nil
}

// stream returns the random numbers of an epoch, which makes a resumed run repeat an unbroken one.
func (r *run) stream(epoch int) *rand.Rand {
	return rand.New(rand.NewPCG(r.opts.Seed, uint64(epoch)+1))
}

// epoch trains on each sample once, validates, and updates the checkpoint.
func (r *run) epoch(ctx context.Context) error {
	start, done := time.Now(), len(r.History)
	p := Progress{Loss: r.loss, Epochs: r.opts.Epochs, Batches: r.batches()}
	p.Epoch = Epoch{Number: done + 1, Rate: r.rate()}
	order := slices.Clone(r.used)
	r.random = r.stream(done + 1)
	r.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	var sum Score
	for p.Batch = 1; p.Batch <= p.Batches; p.Batch++ {
		h := r.hardship(float64(done) + float64(p.Batch)/float64(p.Batches))
		batch := within(order, cut(len(order), 1, p.Batches, p.Batch-1))
		sum.add(r.run(batch, learning, h))
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !roundoff.Finite(sum.Loss) {
			return diverged(done + 1)
		}
		r.optimizer.step(p.Epoch.Rate, done*p.Batches+p.Batch)
		p.Epoch.Epsilon = h.epsilon
		p.Epoch.Training = sum.mean()
		p.Epoch.Seconds = time.Since(start).Seconds()
		r.report(p)
	}
	r.random = r.stream(0)
	var err error
	if p.Epoch.Validation, err = r.evaluate(ctx, r.held, r.hardship(math.Inf(1))); err != nil {
		return err
	}
	if !roundoff.Finite(p.Epoch.Validation.Loss) || (network.Tensor{F32: r.values}).CheckFinite() != nil {
		return diverged(done + 1)
	}
	p.Epoch.Seconds = time.Since(start).Seconds()
	p.Batch = p.Batches
	p.Finished = true
	r.record(p.Epoch)
	if r.opts.Checkpoint != nil {
		err = r.opts.Checkpoint.keep(r)
	}
	r.report(p)
	return err
}

func (r *run) finished() bool {
	return len(r.History) >= r.opts.Epochs || r.opts.Patience > 0 && r.stale() > r.opts.Patience
}

// vectors returns all that a checkpoint holds besides the state.
func (r *run) vectors() [][]float32 {
	return [][]float32{r.values, r.best, r.optimizer.first, r.optimizer.second}
}

func (r *run) report(p Progress) {
	if r.opts.Progress != nil {
		r.opts.Progress(p)
	}
}

func diverged(epoch int) error {
	return fmt.Errorf("training diverged in epoch %d: its numbers are no longer finite; "+
		"lower the learning rate, or normalise the inputs", epoch)
}
