package crown

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	log "github.com/lodestar-verifier/lodestar/internal/certificate/record"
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
			choice := p.choice
			if !l.IsReLU() {
				choice = p.curvedChoice
			}
			use, value := choice(k, l.Slot+i, lane)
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

// curvedChoice is choice for any function but ReLU.
func (p *Pass[T]) curvedChoice(_, slot, lane int) (certificate.Use, float64) {
	at, pencil := slot*p.Width+lane, p.pencils[slot*kernel.PencilSize:]
	if p.Mode == Plain || p.Saved[at] == 0 {
		return 0, 0
	}
	for _, c := range p.confined {
		if c.Slot == slot && c.lane == lane {
			line, _ := c.line(float64(p.Saved[at]), float64(p.Params[at]), 0)
			return certificate.Slope, line.Slope
		}
	}
	if slope, moved := movedSlope(pencil, p.Saved[at], p.Params[at]); moved {
		return certificate.Slope, slope
	}
	return 0, 0
}

// movedSlope returns the slope of the line that a coefficient and a parameter pick from the pencils of a neuron, and
// whether that is another than the starting one.
func movedSlope[T kernel.Float](pencil []T, a, param T) (slope float64, moved bool) {
	if a < 0 {
		pencil = pencil[upper:]
	}
	slope = float64(pencil[atSlope]) + float64(pencil[atStart]+param)*float64(pencil[atDSlope])
	return slope, a != 0 && param != 0 && pencil[atDSlope] != 0
}

// lineNotes gathers the starting lines of a layer for the log of a region, if it has one. Those of ReLU need no note.
type lineNotes []log.Lines

func (n *lineNotes) add(r *layered.Region, f relax.Func, j int, lines *relax.Relaxation) {
	if r.Log != nil && f != (relax.ReLU{}) {
		*n = append(*n, log.Lines{Neuron: r.Origin[j], Lo: r.Lo[j], Hi: r.Hi[j],
			Lower: lines.Lower.At(lines.Lower.Start).Slope, Upper: lines.Upper.At(lines.Upper.Start).Slope})
	}
}

func (n *lineNotes) flush(r *layered.Region) {
	if len(*n) > 0 {
		r.Log.Relax(*n)
		*n = (*n)[:0]
	}
}

// note logs the bounds on neuron j of layer k that lanes 2i and 2i+1 have proved.
func (n *Narrower) note(r *layered.Region, k, i, j int) {
	lo, hi := n.Exact.Bounds[2*i], -n.Exact.Bounds[2*i+1]
	if n.Exact.Mode == Plain && !n.Exact.Parallel {
		r.Note(j, lo, hi, n.Exact.Rule, nil)
		return
	}
	r.Note(j, lo, hi, n.Exact.Rule, func(s certificate.Side) []certificate.Multiplier {
		multipliers, _ := n.Exact.Choices(r, 2*i+int(s-certificate.Lower), k-1)
		return multipliers
	})
}

// keepChoices keeps the slopes of the lanes that the last pass has improved, for a log. It comes before w.best is set.
func (w *patchWorker[T]) keepChoices(first bool) {
	s := &w.slopes
	if first {
		s.bestParams, s.bestSaved = kernel.Zeros(s.bestParams, len(s.params)), kernel.Zeros(s.bestSaved, len(s.params))
		return
	}
	for lane, bound := range w.bounds {
		s.Improved[lane] = 0
		if bound > w.best[lane] && bound <= math.MaxFloat64 {
			s.Improved[lane] = 1
		}
	}
	w.kernels.Blend(s.bestParams, s.params, s.Improved, w.Width)
	w.kernels.Blend(s.bestSaved, s.saved, s.Improved, w.Width)
}

// note logs the bounds that lanes 2i and 2i+1 have proved on neuron i of the group.
func (w *patchWorker[T]) note(i int, lo, hi float64) {
	if !w.slopes.on {
		w.r.Note(w.neurons[i], lo, hi, certificate.Lines, nil)
		return
	}
	w.r.Note(w.neurons[i], lo, hi, certificate.Lines, func(side certificate.Side) []certificate.Multiplier {
		return w.choices(2*i + int(side-certificate.Lower))
	})
}

// choices returns, until its next call, how the best pass in a lane departed from the plain lines.
func (w *patchWorker[T]) choices(lane int) []certificate.Multiplier {
	r, s := w.r, &w.slopes
	s.multipliers = s.multipliers[:0]
	for k := 1; k < w.top; k++ {
		own := &w.fields[k]
		if len(own.Rows) == 0 {
			continue
		}
		for i, f := range own.free {
			at, j := (own.slot+i)*w.Width+lane, r.Layers[k].Start+int(own.Rows[f.row])
			slope, moved := movedSlope(w.pencils[f.lines*kernel.PencilSize:], s.bestSaved[at], s.bestParams[at])
			if !moved || r.CutAt(j) != nil {
				continue
			}
			m := certificate.Multiplier{Neuron: r.Log.Number(r.Origin[j]), Use: certificate.Slope, Value: slope}
			s.multipliers = append(s.multipliers, m)
		}
	}
	return s.multipliers
}
