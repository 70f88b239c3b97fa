package branch

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// This file turns what the branchers prove into the steps of a certificate, for regions with a log.

// phase returns s as certificates name it.
func (s *split) phase(r *layered.Region) certificate.Phase {
	l := &r.Layers[r.LayerOfSlot(int(s.slot))]
	return certificate.Phase{Neuron: r.Log.Number(r.Origin[l.Start+int(s.slot)-l.Slot]), On: s.on}
}

// path returns s and the splits before it, oldest first.
func (s *split) path(r *layered.Region) (path []certificate.Phase) {
	for s := range s.all {
		path = append(path, s.phase(r))
	}
	slices.Reverse(path)
	return path
}

// noteClosed logs that a fact refutes case c at the node with the given splits.
func noteClosed(r *layered.Region, c int, phases *split, f record.Fact) {
	if r.Log != nil {
		r.Log.Settle(certificate.Subject{Index: c}, phases.path(r), f)
	}
}

// note logs the cell in a lane of the last proof as a leaf.
func (b *Dual) note(lane int, c *cell) {
	r := b.goal.Region
	if r.Log == nil {
		return
	}
	leaf := certificate.Step{Subject: certificate.Subject{Index: c.index}, Phases: c.phases.path(r), Values: b.proved.Mixes[lane].Weights}
	if out := r.Output(); b.goal.mirrored {
		leaf.Subject = certificate.Subject{Side: certificate.Lower + certificate.Side(2*c.index/out.Size), Index: r.Log.Number(r.Origin[out.Start+c.index])}
		leaf.Values = nil
	}
	leaf.Multipliers, leaf.Terms = b.host.Exact.Choices(r, lane, len(r.Layers)-1)
	r.Log.Settle(leaf.Subject, leaf.Phases, r.Log.Leaf(leaf))
}

// noteCut logs a cut on r, whose plane two lanes of the last proof put above 0 and above z.
func (b *Dual) noteCut(r *layered.Region, c *layered.Cut, off, on int) record.Fact {
	relu := r.Log.Number(r.Origin[c.Neuron])
	form := []certificate.Term{{Index: relu, Value: -1}, {Index: r.Log.Argument(r.Origin[c.Neuron]), Value: c.Slope}}
	for i, input := range c.Inputs {
		form = append(form, certificate.Term{Index: r.Log.Number(r.Origin[input]), Value: c.Tilt[i]})
	}
	subject := r.Log.Define(form)
	leaf := func(lane int) record.Fact {
		multipliers, _ := b.host.Exact.Choices(b.goal.Region, lane, len(b.goal.Region.Layers)-1)
		return r.Log.Leaf(certificate.Step{Subject: subject, Phases: []certificate.Phase{{Neuron: relu, On: lane == on}}, Multipliers: multipliers})
	}
	return r.Log.Join(leaf(on), certificate.Phase{Neuron: relu, On: true}, leaf(off))
}

// note logs the pass in a lane, which has cut the box of case i or closed it.
func (c *clipper) note(r *layered.Region, lane, i int) {
	o, mix := &c.open[i], c.mixes[lane]
	weights := mix.Weights
	if rows := c.cases[o.index]; len(mix.Rows) < len(rows) {
		weights = make([]float64, len(rows))
		weights[slices.Index(rows, mix.Rows[0])] = 1
	}
	multipliers, _ := c.ascent.Choices(r, lane, len(r.Layers)-1)
	r.Log.Clip(o.index, weights, multipliers, o.closed)
}

// noteHull logs the faces of the box that differ from c.noted, its lower and then its upper ends.
func (c *clipper) noteHull(r *layered.Region) {
	n := r.Inputs()
	before := layered.Region{Net: r.Net, Lo: c.noted[:n], Hi: c.noted[n:], Log: r.Log}
	for i := range n {
		before.Note(i, r.Lo[i], r.Hi[i], certificate.Hull, nil)
	}
}

// note logs the multipliers with which the last solve refuted its case, assuming the given phases.
func (t *triangles) note(assumed *split) {
	r := t.region
	if r.Log == nil {
		return
	}
	leaf := certificate.Step{Subject: certificate.Subject{Index: t.current}, Phases: assumed.path(r)}
	for _, output := range t.cases[t.current] {
		leaf.Values = append(leaf.Values, max(t.Dual(t.level[output]), 0))
	}
	for slot, j := range r.Slots {
		lambda := t.Dual(t.floor[slot])
		if t.chorded[slot] {
			lambda += t.Dual(t.floor[slot]+1) * relax.ReLU{}.Relax(r.Lo[j], r.Hi[j]).Upper.Slope
		}
		leaf.Multipliers = append(leaf.Multipliers, certificate.Multiplier{Neuron: r.Log.Number(r.Origin[j]), Use: certificate.Fixed, Value: lambda})
	}
	t.fact = r.Log.Leaf(leaf)
}

// splits returns the phases among some literals as splits, in the same order.
func (b *Learner) splits(literals []literal) (phases *split) {
	for _, l := range literals {
		if l.variable() < b.goal.Region.Free() {
			phases = &split{phases, int32(l.variable()), l.value()}
		}
	}
	return phases
}

// noteLearned logs the resolutions that led to the last nogood from a conflict: an earlier nogood, or
// the program's refutation if that is nil.
func (b *Learner) noteLearned(conflict *nogood) {
	r, g := b.goal.Region, b.logic
	if r.Log == nil {
		return
	}
	fact := b.program.fact
	if conflict != nil {
		fact = r.Log.Recall(conflict.fact)
	}
	for _, l := range g.resolved {
		fact = r.Log.Join(fact, b.splits([]literal{l}).phase(r), r.Log.Recall(g.reasons[l.variable()].fact))
	}
	g.learned.fact = fact
}

// noteTrail logs how a dive ended. Its trail is a path in a tree, on which the branch against each
// implied phase is closed by the reason for it. The cubes that it hands back are the other branches.
func (b *Learner) noteTrail(refuted bool) {
	r, g := b.goal.Region, b.logic
	if r.Log == nil {
		return
	}
	c := g.trail[0].variable() - r.Free()
	for i, l := range g.trail {
		if reason := g.reasons[l.variable()]; reason != nil && l.variable() < r.Free() {
			noteClosed(r, c, b.splits(append(g.trail[:i:i], l^1)), r.Log.Recall(reason.fact))
		}
	}
	if refuted {
		noteClosed(r, c, b.splits(g.trail), r.Log.Recall(g.learned.fact))
	}
	for _, n := range g.forgotten {
		r.Log.Forget(n.fact)
	}
}
