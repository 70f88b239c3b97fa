package exact

import (
	"math"
	"math/big"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A refutation is how enumerate found a system empty: by a sum of its rows, or by trying both phases
// of a hinge or both sides of a step.
type refutation struct {
	multipliers []big.Rat // of each row; positive for its lower bound
	hinge       graph.Neuron
	at          relax.Break
	sides       [2]*refutation // off, on
}

// and returns r, unless that is nil, joined with the refutation of all that lies to one side of it, for a step.
func (r *refutation) and(step graph.Neuron, part relax.Interval, next *refutation) *refutation {
	switch {
	case r == nil:
		return next
	case math.IsInf(part.Lo, 0):
		return &refutation{hinge: step, at: breakAbove(part), sides: [2]*refutation{next, r}}
	}
	return &refutation{hinge: step, at: breakBelow(part), sides: [2]*refutation{r, next}}
}

// breakBelow returns the break at the lower end of an interval, and breakAbove that at its upper end.
func breakBelow(in relax.Interval) relax.Break {
	if in.OpenLo {
		return relax.Break{At: in.Lo, Strict: relax.StrictAbove}
	}
	return relax.Break{At: in.Lo, Strict: relax.StrictBelow}
}

func breakAbove(in relax.Interval) relax.Break {
	if in.OpenHi {
		return relax.Break{At: in.Hi, Strict: relax.StrictBelow}
	}
	return relax.Break{At: in.Hi, Strict: relax.StrictAbove}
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

// A role is how a view treated a ReLU, a step or a factor that it looked into.
type role struct {
	neuron     graph.Neuron
	constraint int // that it added, or −1 for a stable one
	side       certificate.Side
	bound      float64 // on that side of z; infinite for none
	equation   bool    // the next constraint is the opposite of its own
}

// claim notes bounds on the z of a neuron that the view relies on.
func (v *view) claim(at graph.Neuron, lo, hi float64) {
	v.roles = append(v.roles, role{at, -1, certificate.Lower, lo, false}, role{at, -1, certificate.Upper, hi, false})
}

// claimConstant notes the value of a factor, unless the claims on its argument tell that already.
func (v *view) claimConstant(at graph.Neuron, value float64) {
	n := &v.graph.Nodes[at.Node]
	if _, steps := n.Func.(relax.Stepped); steps || n.Func == (relax.ReLU{}) && value == 0 {
		return
	}
	if n.Kind == graph.Product { // which comes after its u, v and w
		at.Index += 3 * int32(n.Size)
	}
	v.claim(at, value, value)
}

// note logs a refutation of case c in the view.
func (v *view) note(log *record.Log, c int, r *refutation) record.Fact {
	step := certificate.Step{Subject: certificate.Subject{Index: c}}
	for at, on := range v.phases {
		if !on || int(at.Node) > v.horizon { // an opaque ReLU is known only to be off
			step.Phases = append(step.Phases, certificate.Phase{Neuron: log.Number(at), On: on})
		}
	}
	for at, in := range v.splits {
		if _, isReLU := v.phases[at]; !isReLU && !math.IsInf(in.Lo, 0) {
			step.Phases = append(step.Phases, record.Phase(log.Number(at), breakBelow(in), true))
		}
		if _, isReLU := v.phases[at]; !isReLU && !math.IsInf(in.Hi, 0) {
			step.Phases = append(step.Phases, record.Phase(log.Number(at), breakAbove(in), false))
		}
	}
	slices.SortFunc(step.Phases, func(a, b certificate.Phase) int { return a.Code() - b.Code() })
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
			child.Phases = append(slices.Clip(step.Phases), record.Phase(log.Number(r.hinge), r.at, i == 1))
			facts[i] = v.noteTree(log, child, side)
		}
		return log.Join(facts[0], record.Phase(log.Number(r.hinge), r.at, false), facts[1])
	}
	for _, role := range v.roles {
		if role.constraint < 0 {
			continue
		}
		ratio := certificate.Ratio{Neuron: log.Number(role.neuron), Use: certificate.Fixed}
		ratio.Value = &r.multipliers[role.constraint]
		if role.equation {
			ratio.Value = new(big.Rat).Sub(ratio.Value, &r.multipliers[role.constraint+1])
		} else if v.phases[role.neuron] { // its constraint is z ≥ 0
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
