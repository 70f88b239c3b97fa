package crown

import (
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Choices returns, until its next call, how a lane of the last Backward departed from the plain lines,
// and the weights that it gave to cuts. The pass began at layer top of r, which has a log.
func (p *Pass[T]) Choices(r *layered.Region, lane, top int) ([]certificate.Multiplier, []certificate.Term) {
	multipliers, cuts := p.multipliers[:0], p.cuts[:0]
	for k := 1; k <= top && (p.Mode != Plain || p.Parallel); k++ {
		l := &p.Layers[k]
		for i := range l.Free {
			use, value := p.choice(k, l.Slot+i, lane)
			if use == 0 {
				continue
			}
			if cut := r.CutAt(l.Start + i); cut != nil {
				cuts = append(cuts, certificate.Term{Index: int(cut.Fact), Value: value * cut.Scale})
			} else {
				neuron := r.Log.Number(r.Origin[l.Start+i])
				multipliers = append(multipliers, certificate.Multiplier{Neuron: neuron, Use: use, Value: value})
			}
		}
	}
	p.multipliers, p.cuts = multipliers, cuts
	return multipliers, cuts
}

// choice returns the multiplier of a slot of layer k, with a zero use if it needs none.
func (p *Pass[T]) choice(k, slot, lane int) (certificate.Use, float64) {
	at, pencil := slot*p.Width+lane, p.pencils[slot*kernel.PencilSize:]
	if p.Mode == Plain {
		return certificate.Slope, float64(pencil[atStart])
	}
	param := float64(p.Params[at])
	if p.Mode == Slopes {
		if param == 0 || pencil[atDSlope] == 0 || p.Saved[at] <= 0 {
			return 0, 0
		}
		return certificate.Slope, float64(pencil[atStart]) + param
	}
	switch lo, hi := float64(p.Lo[at]), float64(p.Hi[at]); {
	case lo < 0 && hi > 0:
		if p.Saved[at] > 0 && param != relax.LeastArea(lo, hi) {
			return certificate.Slope, param
		}
	case param > 0 && hi <= 0:
		return certificate.Shift, float64(p.Scales[k]) * param
	case param > 0:
		return certificate.Shift, -float64(p.Scales[k]) * param
	}
	return 0, 0
}

// note logs the bounds on neuron j of layer k that lanes 2i and 2i+1 have proved.
func (n *Narrower) note(r *layered.Region, k, i, j int) {
	lo, hi := n.Exact.Bounds[2*i], -n.Exact.Bounds[2*i+1]
	r.Note(j, lo, hi, certificate.Lines, func(s certificate.Side) []certificate.Multiplier {
		multipliers, _ := n.Exact.Choices(r, 2*i+int(s-certificate.Lower), k-1)
		return multipliers
	})
}
