package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lodestar-verifier/lodestar"
)

type boundsArgs struct {
	Question question
	limits
	starOptions
	Domain  lodestar.Domain
	Gap     float64
	Neurons bool
}

func bounds(c *call, a *boundsArgs) (object, error) {
	defer c.limit(a.Timeout)()
	refinement, invalid := a.refinement()
	j, err := a.Question.job(c)
	if err := cmp.Or(invalid, err); err != nil {
		return nil, err
	}
	ranges, err := j.Loaded.Model.Bounds(c.ctx, j.Loaded.Query, lodestar.BoundsOptions{
		Domain: a.Domain, Gap: a.Gap, Neurons: a.Neurons, Refinement: refinement, Threads: a.Threads, Memory: a.Memory,
	})
	if err != nil {
		return nil, err
	}
	gap := ranges[len(ranges)-1].Gap()
	if errors.Is(c.ctx.Err(), context.DeadlineExceeded) {
		c.notify("warning", "the time ran out: the bounds hold, but may be looser than was asked for")
	} else if a.Domain == lodestar.DomainExact && gap > cmp.Or(a.Gap, lodestar.DefaultGap) {
		c.notify("warning", fmt.Sprintf("the bounds hold, but the gap closed only to %.3g", gap))
	}
	var list []object
	for _, r := range ranges {
		entry := object{"lower": c.attach(r.Lower...), "upper": c.attach(r.Upper...)}
		if r.Layer != nil {
			entry["name"] = r.Layer.Label()
		}
		list = append(list, entry)
	}
	return object{"ranges": list}, nil
}

type sampleBoundsArgs struct {
	Study study // whose labels are ignored
	limits
	starOptions
	Domain lodestar.Domain
	Gap    float64
}

func sampleBounds(c *call, a *sampleBoundsArgs) (object, error) {
	refinement, invalid := a.refinement()
	m, data, err := a.Study.load(c)
	if err := cmp.Or(invalid, err); err != nil {
		return nil, err
	}
	count, region := c.counter("samples", data.Len()), a.Study.options()
	r, err := m.compiled.SampleBounds(c.ctx, data, lodestar.SampleBoundsOptions{
		BoundsOptions: lodestar.BoundsOptions{
			Domain: a.Domain, Gap: a.Gap, Refinement: refinement, Threads: a.Threads, Memory: a.Memory,
		},
		Epsilon: region.Epsilon, Perturbation: region.Perturbation, Timeout: a.Timeout.duration(),
		Progress: func(lodestar.SampleRange) { count() },
	})
	if err != nil {
		return nil, err
	}
	var lower, upper []float64
	loose := false
	for _, s := range r.Samples {
		lower, upper = append(lower, s.Lower...), append(upper, s.Upper...)
		loose = loose || s.Loose
	}
	if loose {
		c.notify("warning", "the bounds hold, but those of some samples may be looser than was asked for")
	}
	return object{"lower": c.attach(lower...), "upper": c.attach(upper...)}, nil
}
