package lodestar

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/bound/domain"
	"github.com/lodestar-verifier/lodestar/internal/question/nearby"
	"github.com/lodestar-verifier/lodestar/internal/question/robust"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// SampleBoundsOptions tell what to bound around each sample of a data set. Neurons must not be set.
type SampleBoundsOptions struct {
	BoundsOptions
	// Epsilon and Perturbation give the region around a sample, as in [RobustnessOptions].
	Epsilon float64
	Perturbation
	Timeout time.Duration // for each sample; 0 for none
	// Progress, if set, is called with each sample as it ends, by one goroutine at a time.
	Progress func(SampleRange)
}

// A SampleRange bounds the outputs on the region around one sample, in real arithmetic.
type SampleRange struct {
	Index        int       // in the data set, from 0
	Outputs      []float64 // at the sample itself
	Targets      []float64 // nil unless the data has one for each output
	Lower, Upper []float64
	// Loose tells that the bounds hold, but are not as tight as was asked: the time ran out, or a gap stayed open.
	Loose bool
}

// A SampleBoundsReport has the ranges of each sample, in order.
type SampleBoundsReport struct {
	Samples []SampleRange
	Fixed   []string // the features that could not move
	Seconds float64

	space nearby.Space
}

// Within says how far a sample may move, as in "0.1" or "any 2 × 2 patch".
func (r *SampleBoundsReport) Within() string { return r.space.String() }

// Query returns the region around a sample, and the network that it is about, as [RobustnessReport.Query] does.
func (r *SampleBoundsReport) Query(index int) (*network.Network, *property.Query, error) {
	region, err := r.space.Around(index)
	if err != nil {
		return nil, nil, err
	}
	q, err := region.Query(r.space.Limit(), nearby.Anything)
	return region.Network, q, err
}

// SampleBounds is [Model.SampleBounds] for a single question.
func SampleBounds(
	ctx context.Context, net *network.Network, data *dataset.Set, o SampleBoundsOptions,
) (*SampleBoundsReport, error) {
	return Compile(net).SampleBounds(ctx, data, o)
}

// SampleBounds bounds every output around each sample, which needs no label. Samples share the threads and the
// memory. If ctx ends, it returns those that are done, and the cause.
func (m *Model) SampleBounds(
	ctx context.Context, data *dataset.Set, o SampleBoundsOptions,
) (*SampleBoundsReport, error) {
	start := time.Now()
	question, err := m.ranges(o.BoundsOptions)
	if err != nil {
		return nil, err
	}
	if o.Neurons {
		return nil, errors.New("neurons are bounded on a single region, and not for each sample")
	}
	r := new(SampleBoundsReport)
	r.space = nearby.Space{
		Network: question.Network, Epsilon: o.Epsilon, Perturbation: nearby.Perturbation(o.Perturbation),
	}
	if err := r.space.Fit(data); err != nil {
		return nil, err
	}
	r.Fixed = r.space.Fixed()
	todo := make([]int, data.Len())
	for i := range todo {
		todo[i] = i
	}
	workers := max(min(question.Solver.Threads, len(todo)), 1)
	o.Threads, o.Memory = question.Solver.Threads/workers, question.Solver.Memory/int64(workers)
	o.Gap = question.Gap
	bound := func(ctx context.Context, index int) (SampleRange, error) {
		return m.boundSample(ctx, &r.space, index, o)
	}
	err = robust.Each(ctx, workers, todo, bound, func(s SampleRange) {
		r.Samples = append(r.Samples, s)
		if o.Progress != nil {
			o.Progress(s)
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(r.Samples, func(a, b SampleRange) int { return a.Index - b.Index })
	r.Seconds = time.Since(start).Seconds()
	return r, context.Cause(ctx)
}

func (m *Model) boundSample(
	ctx context.Context, space *nearby.Space, index int, o SampleBoundsOptions,
) (SampleRange, error) {
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.Timeout)
		defer cancel()
	}
	region, err := space.Around(index)
	if err != nil {
		return SampleRange{}, err
	}
	s := SampleRange{Index: index, Outputs: space.Network.Eval(region.Center)}
	if data := space.Data; data.Targets != nil && data.TargetSize == len(s.Outputs) {
		s.Targets = network.Tensor{F32: data.Target(index)}.Float64s()
	}
	hull, model := domain.NewHull(len(s.Outputs)), m.of(region.Network)
	s.Lower, s.Upper = hull.Lo, hull.Hi
	for q, err := range region.Queries(space.Limit(), nearby.Anything) {
		if err != nil {
			return s, err
		}
		found, err := model.Bounds(ctx, q, o.BoundsOptions)
		if err != nil && ctx.Err() != nil { // nothing is known of this part
			s.Lower = slices.Repeat([]float64{math.Inf(-1)}, len(s.Outputs))
			s.Upper = slices.Repeat([]float64{math.Inf(1)}, len(s.Outputs))
			s.Loose = true
			break
		} else if err != nil {
			return s, err
		}
		hull.Add(found[0].Lower, found[0].Upper)
		if o.Domain == DomainExact {
			s.Loose = s.Loose || found[0].Gap() > o.Gap
		} else {
			s.Loose = ctx.Err() != nil
		}
	}
	return s, nil
}
