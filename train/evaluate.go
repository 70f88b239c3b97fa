package train

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/kernel"
	"github.com/lodestar-verifier/lodestar/internal/parallel"
	"github.com/lodestar-verifier/lodestar/network"
)

// An Evaluation is a network's score on a data set, and the loss that it is in.
type Evaluation struct {
	Kind Loss `json:"loss_function"`
	Score
}

// Evaluate scores any network on data, at inference. It reads Loss and Threads of the options.
func Evaluate(ctx context.Context, net *network.Network, data *dataset.Set, opts Options) (Evaluation, error) {
	t, err := newTask(net, data, opts.Loss)
	if err != nil {
		return Evaluation{}, err
	}
	team := parallel.NewTeam(threads(opts.Threads))
	defer team.Close()
	e := Evaluation{Kind: t.loss}
	if m := inLanes(net, t, team); m != nil {
		l := learner[float32]{machine: m, task: t}
		all := make([]int, t.Len())
		for i := range all {
			all[i] = i
		}
		e.Score, err = l.evaluate(ctx, all, hardship{})
	} else {
		e.Score, err = oneByOne(ctx, net, t, team)
	}
	if err == nil && !finite(e.Loss) {
		err = errors.New("the model's outputs are not finite on some samples; check their scale")
	}
	return e, err
}

// inLanes returns a machine that computes as the network does, or nil if there is none.
func inLanes(net *network.Network, t task, team *parallel.Team) *machine[float32] {
	if slices.ContainsFunc(net.Layers, func(l network.Layer) bool { return l.Type != network.Float32 }) {
		return nil
	}
	m, err := newMachine[float32](net, t.scores, team, false)
	if err != nil || m.largestBatch() == 0 {
		return nil
	}
	m.random = rand.New(rand.NewPCG(0, 0))
	return m
}

// largestBatch returns the most samples that stay within maxBatchCells.
func (m *machine[T]) largestBatch() int {
	rows, line := 0, kernel.Width[T](1)
	for _, t := range slices.Concat(m.points.tensors, m.boxes.tensors) {
		rows += t.rows
	}
	return maxBatchCells / rows / line * line
}

// evaluate returns the mean scores of some samples at inference.
func (l *learner[T]) evaluate(ctx context.Context, samples []int, h hardship) (Score, error) {
	var sum Score
	for batch := range slices.Chunk(samples, min(2*stripLanes, l.largestBatch())) {
		if ctx.Err() != nil {
			return Score{}, context.Cause(ctx)
		}
		sum.add(l.run(batch, inferring, h))
	}
	return sum.mean(), nil
}

// oneByOne scores a network with its reference evaluation.
func oneByOne(ctx context.Context, net *network.Network, t task, team *parallel.Team) (Score, error) {
	scores := make([]Score, t.Len())
	team.For(len(scores), func(i int) {
		if s := &scores[i]; ctx.Err() == nil {
			s.Samples = 1
			s.Loss, s.Accuracy = t.judge(net.EvalValues(network.Tensor{F32: t.Input(i)}.Float64s(), t.scores), i)
		}
	})
	var sum Score
	for _, s := range scores {
		sum.add(s)
	}
	return sum.mean(), context.Cause(ctx)
}
