package lpsplit

import (
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
)

// note logs the multipliers with which the last solve refuted its case, assuming the given phases. Each group
// that raised its bound is a cut, which takes the place of that group's chords.
func (t *Program) note(assumed *branch.Path, raising ...group) {
	r := t.region
	if r.Log == nil {
		return
	}
	leaf := certificate.Step{Subject: certificate.Subject{Index: t.current}, Phases: assumed.Certified(r)}
	for _, output := range t.cases[t.current] {
		leaf.Values = append(leaf.Values, max(t.Dual(t.level[output]), 0))
	}
	inCut := make([]bool, r.Free())
	for _, g := range raising {
		leaf.Terms = append(leaf.Terms, certificate.Term{Index: int(t.noteJoint(g)), Value: 1})
		for _, m := range g.members {
			inCut[m.slot] = true
		}
	}
	for slot, j := range r.Slots {
		l, _ := branch.Neuron(r.Net, int32(slot))
		lines := l.Func.Relax(r.Lo[j], r.Hi[j])
		lambda := t.Dual(t.floor[slot])
		if !t.triangle[slot] {
			lambda *= lines.Lower.Slope
		}
		if t.chorded[slot] && !inCut[slot] {
			lambda += t.Dual(t.floor[slot]+1) * lines.Upper.Slope
		}
		if row, split := t.argument[int32(slot)]; split {
			lambda += t.Dual(row)
		}
		fixed := certificate.Multiplier{Neuron: r.Log.Number(r.Origin[j]), Use: certificate.Fixed, Value: lambda}
		leaf.Multipliers = append(leaf.Multipliers, fixed)
	}
	t.fact = r.Log.Leaf(leaf)
	for _, cut := range leaf.Terms {
		r.Log.Forget(record.Fact(cut.Index))
	}
}

// noteJoint logs a bound on the part of the objective that a group stands for: its share of the inputs' prices, and
// multiplier·(slope·z − h) for each member, with z written out in the variables.
func (t *Program) noteJoint(g group) record.Fact {
	r := t.region
	width := 0
	for _, m := range g.members {
		l, _ := branch.Neuron(r.Net, int32(m.slot))
		width = max(width, l.Start)
	}
	variables := make([]certificate.Term, width)
	for i := range variables {
		variables[i].Index = r.Log.Number(r.Origin[i])
		if i < r.Inputs() {
			variables[i].Value = g.share * t.Reduced(i)
		}
	}
	var relus []certificate.Term
	for _, m := range g.members {
		l, j := branch.Neuron(r.Net, int32(m.slot))
		for i, w := range l.FoldedRow(j - l.Start) {
			variables[i].Value += m.multiplier * m.slope * w
		}
		relus = append(relus, certificate.Term{Index: r.Log.Number(r.Origin[j]), Value: -m.multiplier})
	}
	return r.Log.Joint(variables, relus)
}

// noteImpossible logs that some phases leave a neuron no value, which refutes case c.
func (t *Program) noteImpossible(c int, phases *branch.Path) {
	if r := t.region; r.Log != nil {
		t.fact = r.Log.Leaf(certificate.Step{
			Subject: certificate.Subject{Index: c}, Phases: phases.Certified(r), Values: make([]float64, len(t.cases[c])),
		})
	}
}

// splits returns the phases among some literals as splits, in the same order.
func (b *Learner) splits(literals []literal) (phases *branch.Path) {
	for _, l := range literals {
		if l.variable() < b.goal.Region.Free() {
			phases = phases.Then(branch.Phase(int32(l.variable())), l.value())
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
		fact = r.Log.Join(fact, b.splits([]literal{l}).Last(r), r.Log.Recall(g.reasons[l.variable()].fact))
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
			branch.NoteClosed(r, c, b.splits(append(g.trail[:i:i], l^1)), r.Log.Recall(reason.fact))
		}
	}
	if refuted {
		branch.NoteClosed(r, c, b.splits(g.trail), r.Log.Recall(g.learned.fact))
	}
}

// forget lets the checker drop the fact of a nogood, if no copy of it is left.
func (b *Learner) forget(n *nogood) {
	if log := b.goal.Region.Log; log != nil && (n.holders == nil || n.holders.Add(-1) == 0) {
		log.Forget(n.fact)
	}
}
