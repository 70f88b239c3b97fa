package train

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// An Evaluation is a network's score on a data set, and the loss that it is in.
type Evaluation struct {
	Kind Loss `json:"loss_function"`
	Score
}

// Evaluate scores any network on data, at inference. It reads Loss and Threads of the options.
func Evaluate(ctx context.Context, net *network.Network, data *dataset.Set, opts Options) (Evaluation, error) {
	t, err := newScoring(net, data, opts.Loss)
	if err != nil {
		return Evaluation{}, err
	}
	scores := make([]Score, t.Len())
	err = infer(ctx, net, t.scores, t.Set, opts.Threads, true, func(sample int, y []float64) {
		if t.loss == CrossEntropy && len(y) == 1 {
			y = []float64{0, y[0]}
		}
		loss, correct := t.judge(y, sample)
		scores[sample] = Score{Samples: 1, Loss: loss, Accuracy: correct}
	})
	if err != nil {
		return Evaluation{}, err
	}
	var sum Score
	for _, s := range scores {
		sum.add(s)
	}
	if !roundoff.Finite(sum.Loss) {
		return Evaluation{}, errors.New("the model's outputs are not finite on some samples; check their scale")
	}
	return Evaluation{t.loss, sum.mean()}, nil
}

// newScoring is newTask for a network that is only run. It may be a binary classifier with one output, of which
// the loss then reads the logit.
func newScoring(net *network.Network, data *dataset.Set, loss Loss) (task, error) {
	threshold, isBinary := net.Threshold()
	if !isBinary || data.Labels == nil || data.ClassCount() > 2 || loss != "" && loss != CrossEntropy {
		return newTask(net, data, loss)
	}
	fitted, err := fit(net, data)
	t := task{Set: fitted, loss: CrossEntropy, scores: net.Out[0]}
	if threshold != 0 {
		t.scores = net.Layers[net.Computing(t.scores)].Args[0]
	}
	return t, err
}

// Predict returns the outputs for each sample of a network with one input and one output tensor. It
// reads Threads of the options. It sums in another order than [network.Network.Eval], and is many
// times faster, so the last digits may differ.
func Predict(ctx context.Context, net *network.Network, data *dataset.Set, opts Options) ([][]float64, error) {
	data, err := fit(net, data)
	if err != nil {
		return nil, err
	}
	last, tail := net.Out[0], (*network.Network)(nil)
	// No machine has a softmax.
	if logits, ok := net.Logits(); ok && slices.Equal(net.Layers[last].Args, []network.Value{logits}) {
		b := network.NewBuilder(net.Layers[logits].Type)
		tail, err = b.Network(b.Add(net.Layers[last].Op, b.Input("logits", net.Layers[logits].Shape)))
		if err != nil {
			return nil, err
		}
		last = logits
	}
	outputs := make([][]float64, data.Len())
	fast := !slices.ContainsFunc(net.Layers, cancels)
	return outputs, infer(ctx, net, last, data, opts.Threads, fast, func(sample int, y []float64) {
		outputs[sample] = y
		if tail != nil {
			outputs[sample] = tail.Eval(y)
		}
	})
}

// fit lays data out for a network.
func fit(net *network.Network, data *dataset.Set) (*dataset.Set, error) {
	if len(net.In) > 1 && len(net.Out) == 1 { // such as one for each column
		return data.Fit(network.Shape{net.Inputs()})
	}
	if len(net.In) != 1 || len(net.Out) != 1 {
		return nil, fmt.Errorf("the model has %d input and %d output tensors, but a data set needs one of each",
			len(net.In), len(net.Out))
	}
	return data.Fit(net.Layers[net.In[0]].Shape)
}

// inferenceLanes is the most samples in a pass that only infers.
const inferenceLanes = 2 * stripLanes

// infer hands use a tensor's values for each sample, from several goroutines at once. If fast, it tries a machine.
func infer(
	ctx context.Context, net *network.Network, v network.Value, data *dataset.Set, cores int, fast bool,
	use func(sample int, y []float64),
) error {
	team := parallel.NewTeam(threads(cores))
	defer team.Close()
	reference := func(sample int) []float64 {
		return net.EvalValues(data.InputFor(net.Type, sample), v)
	}
	var m *machine[float32]
	lanes := 0
	if fast && len(net.In) == 1 {
		memory.Attempt(func() { m = inLanes(net, v, team) })
	}
	if m != nil {
		lanes, m.done = m.inferenceBatch(), ctx.Done()
	}
	if lanes == 0 {
		team.For(data.Len(), func(sample int) {
			if ctx.Err() == nil {
				use(sample, reference(sample))
			}
		})
		return context.Cause(ctx)
	}
	l, all := learner[float32]{machine: m, task: task{Set: data}}, make([]int, data.Len())
	for i := range all {
		all[i] = i
	}
	for batch := range slices.Chunk(all, lanes) {
		l.load(batch)
		m.forward(&m.points)
		if ctx.Err() != nil {
			break
		}
		for lane, sample := range batch {
			y := make([]float64, m.output.rows)
			for j := range y {
				y[j] = float64(m.output.value[j*m.width+lane])
			}
			if !roundoff.Finite(y...) { // the kernels overflow in their own way
				y = reference(sample)
			}
			use(sample, y)
		}
	}
	return context.Cause(ctx)
}

// inLanes returns a machine that computes a tensor as the network does, or nil if there is none.
func inLanes(net *network.Network, v network.Value, team *parallel.Team) *machine[float32] {
	if slices.ContainsFunc(net.Layers, func(l network.Layer) bool { return l.Type != network.Float32 }) {
		return nil
	}
	m, err := newMachine[float32](net, v, team, false)
	if err != nil || m.largestBatch() == 0 {
		return nil
	}
	m.random = rand.New(rand.NewPCG(0, 0))
	return m
}

// cancels reports whether a machine takes a layer as a difference of ReLUs, in which a large
// argument would swamp a small result.
func cancels(l network.Layer) bool {
	switch op := l.Op.(type) {
	case network.Clip:
		return true
	case network.Binary:
		return op == network.Min || op == network.Max
	case network.Reduce:
		return op.With == network.Min || op.With == network.Max
	}
	return false
}

// evaluate returns the mean scores of some samples at inference.
func (l *learner[T]) evaluate(ctx context.Context, samples []int, h hardship) (Score, error) {
	var sum Score
	for batch := range slices.Chunk(samples, max(l.inferenceBatch(), 1)) {
		sum.add(l.run(batch, inferring, h))
		if ctx.Err() != nil {
			return Score{}, context.Cause(ctx)
		}
	}
	return sum.mean(), nil
}
