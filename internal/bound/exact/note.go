package exact

import (
	"math"
	"math/big"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
)

// A refutation is how enumerate found a system empty: by a sum of its rows, or by trying both phases
// of a hinge.
type refutation struct {
	multipliers []big.Rat // of each row; positive for its lower bound
	hinge       graph.Neuron
	sides       [2]*refutation // off, on
}

// explain returns the refutation that a row of the tableau gives, whose basic variable cannot move
// the way that it must.
func (s *simplex) explain(row, direction int) *refutation {
	r := &refutation{multipliers: make([]big.Rat, len(s.rows))}
	sign := big.NewRat(int64(direction), 1)
	if at := s.basic[row] - len(s.free); at >= 0 {
		r.multipliers[at].Set(sign)
	}
	sign.Neg(sign)
	for c, i := range s.free {
		if at := i - len(s.free); at >= 0 {
			r.multipliers[at].Mul(sign, &s.rows[row][c])
		}
	}
	return r
}

// A role is how a view treated a ReLU that it looked into.
type role struct {
	neuron     graph.Neuron
	constraint int // that it added, or −1 for a stable one
	side       certificate.Side
	bound      float64 // on that side of z; infinite for none
}

// note logs a refutation of case c in the view.
func (v *view) note(log *record.Log, c int, r *refutation) record.Fact {
	step := certificate.Step{Subject: certificate.Subject{Index: c}}
	for at, on := range v.phases {
		if !on || int(at.Node) > v.horizon { // an opaque ReLU is known only to be off
			step.Phases = append(step.Phases, certificate.Phase{Neuron: log.Number(at), On: on})
		}
	}
	slices.SortFunc(step.Phases, func(a, b certificate.Phase) int { return a.Neuron - b.Neuron })
	for _, role := range v.roles {
		if !math.IsInf(role.bound, 0) {
			subject := certificate.Subject{Side: role.side, Index: log.Number(role.neuron)}
			step.Claims = append(step.Claims, certificate.Claim{Subject: subject, Value: role.bound})
		}
	}
	step.Other = len(step.Phases)
	return v.noteTree(log, step, r)
}

func (v *view) noteTree(log *record.Log, step certificate.Step, r *refutation) record.Fact {
	if r.multipliers == nil {
		var facts [2]record.Fact
		for i, side := range r.sides {
			child := step
			child.Phases = append(slices.Clip(step.Phases), certificate.Phase{Neuron: log.Number(r.hinge), On: i == 1})
			facts[i] = v.noteTree(log, child, side)
		}
		return log.Join(facts[0], certificate.Phase{Neuron: log.Number(r.hinge)}, facts[1])
	}
	for _, role := range v.roles {
		if role.constraint < 0 {
			continue
		}
		ratio := certificate.Ratio{Neuron: log.Number(role.neuron), Use: certificate.Fixed}
		ratio.Value = &r.multipliers[role.constraint]
		if v.phases[role.neuron] { // its constraint is z ≥ 0
			ratio.Use, ratio.Value = certificate.Shift, new(big.Rat).Neg(ratio.Value)
		}
		step.Ratios = append(step.Ratios, ratio)
	}
	for i := len(v.constraints); i < len(r.multipliers); i++ {
		step.Mix = append(step.Mix, new(big.Rat).Neg(&r.multipliers[i]))
	}
	return log.Exact(step)
}

// noteEmpty logs that the box holds no point of the property's, which needs no multipliers.
func noteEmpty(log *record.Log, c, rows int) record.Fact {
	zeros := slices.Repeat([]*big.Rat{new(big.Rat)}, rows)
	return log.Exact(certificate.Step{Subject: certificate.Subject{Index: c}, Mix: zeros})
}
