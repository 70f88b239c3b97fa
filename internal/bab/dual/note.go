package dual

import (
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// note logs the cell in a lane of the last proof as a leaf.
func (b *Brancher) note(lane int, c *cell) {
	r := c.region
	if r.Log == nil {
		return
	}
	leaf := certificate.Step{
		Subject: certificate.Subject{Index: c.index},
		Phases:  c.path.Certified(r),
		Values:  b.proved.Mixes[lane].Weights,
	}
	if out := r.Output(); b.mirrored {
		side := certificate.Lower + certificate.Side(2*c.index/out.Size)
		leaf.Subject = certificate.Subject{Side: side, Index: r.Log.Number(r.Origin[out.Start+c.index])}
		leaf.Values = nil
	}
	leaf.Multipliers, leaf.Terms = b.host.Exact.Choices(r, lane, len(r.Layers)-1)
	r.Log.Settle(leaf.Subject, leaf.Phases, r.Log.Leaf(leaf))
}

// noteCut logs a cut on r, whose plane two lanes of the last proof put above 0 and above z.
func (b *Brancher) noteCut(r *layered.Region, c *layered.Cut, off, on int) record.Fact {
	relu := r.Log.Number(r.Origin[c.Neuron])
	form := []certificate.Term{{Index: relu, Value: -1}, {Index: r.Log.Argument(r.Origin[c.Neuron]), Value: c.Slope}}
	for i, input := range c.Inputs {
		form = append(form, certificate.Term{Index: r.Log.Number(r.Origin[input]), Value: c.Tilt[i]})
	}
	subject := r.Log.Define(form)
	leaf := func(lane int) record.Fact {
		multipliers, _ := b.host.Exact.Choices(b.goal.Region, lane, len(b.goal.Region.Layers)-1)
		phases := []certificate.Phase{{Neuron: relu, On: lane == on}}
		return r.Log.Leaf(certificate.Step{Subject: subject, Phases: phases, Multipliers: multipliers})
	}
	return r.Log.Join(leaf(on), certificate.Phase{Neuron: relu, On: true}, leaf(off))
}
