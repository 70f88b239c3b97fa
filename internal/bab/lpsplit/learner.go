package lpsplit

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
)

const (
	flatShare  = 8 // the bound is flat if fewer than one program in so many raises it
	diveGrowth = 4 // a dive gets one more program for so many solved before it
	// Exact arithmetic is dear, so each time that it fails it waits 2^exactBackoff times as long.
	exactBackoff  = 6
	baseActivity  = 0.1   // of a ReLU in no conflict, beside the 1 of the latest conflict
	tasteRange    = 0.5   // the most by which a learner of a race overrates a ReLU
	leastPressure = 1e-30 // of a ReLU that is worth splitting but is in no nogood
	// A rise of this share of the outputs' magnitude is real. The model's own rounding makes ties far wider than
	// that, but it only lowers every bound, and adds no noise to them.
	leastRise = 1e-8
)

// Learner is the brancher that searches ReLU phases as a SAT solver would, with the linear program
// as its theory. It takes a node depth first, so that each program starts from a basis nearby, and
// hands back what it has not reached when its budget ends.
//
// It makes two kinds of inference, and both give a set of phases that cannot meet a case: one from
// the multipliers of a program, whose bound a [joint] may raise, and one by unit propagation over earlier sets.
type Learner struct {
	probe
	joint         joint
	logic         *logic // its variables are the slots, then one for each case, which says that the case is met
	team          *Team
	number        int        // in the team
	read          int        // how many of the team's nogoods it has seen
	recruits      []*Learner // for a race through the current node
	assumed       cube
	imposed       []literal
	path          []step // at each level
	scratch       []literal
	pressure      []float64
	solved        int // programs, in all
	rises         int // of the bound from one level to the next, in all
	exactFailures int // calls of exact arithmetic that refuted nothing
}

// Work implements [branch.Meter].
func (b *Learner) Work() float64 { return b.program.work + b.joint.work }

// A cube is the state of a node of Learner: a case's literal, then phases.
type cube []literal

func (c cube) bytes() int { return 128 + 4*len(c) }

// A step is what the last program of a level showed.
type step struct{ bound, margin float64 }

// NewLearner returns the only worker's brancher for a goal whose region is folded.
func NewLearner(g *branch.Goal) *Learner { return NewTeam(g, 1).NewLearner() }

// Batch implements [bab.Brancher].
func (b *Learner) Batch() int { return 1 }

// Roots implements [bab.Brancher]. It leaves the bounding to the first dives.
func (b *Learner) Roots(_ context.Context, out *bab.Harvest) {
	for _, c := range b.goal.Open {
		out.Keep(0, &bab.Node{State: cube{newLiteral(b.goal.Region.Free()+c, true)}, Bound: -infinity})
	}
}

// Branch implements [bab.Brancher].
func (b *Learner) Branch(ctx context.Context, parents []*bab.Node, out *bab.Harvest) {
	b.team.enter(1)
	defer b.team.enter(-1)
	for p, parent := range parents {
		b.begin(parent.State.(cube), step{parent.Bound, parent.Margin})
		before := b.solved
		end := b.dive(ctx, false)
		out.Bounded += b.solved - before
		if end != joined {
			b.finish(end, out, p)
			continue
		}
		winner, end, solved := b.race(ctx)
		out.Bounded += solved
		winner.finish(end, out, p)
		b.team.dismiss(b, b.recruits)
	}
}

// begin starts on a node, of which a bound is known.
func (b *Learner) begin(node cube, known step) {
	if b.logic == nil {
		b.load()
		b.joint.build(&b.program)
		b.logic = newLogic(b.goal.Region.Free() + len(b.goal.Cases))
	}
	b.assumed, b.path = node, append(b.path[:0], known)
	b.assume(b.team.news(b))
}

// assume goes back to the node alone, with some more nogoods.
func (b *Learner) assume(news []*nogood) {
	b.logic.assume(b.assumed, news...)
	for _, n := range b.logic.forgotten {
		b.forget(n)
	}
}

// restart undoes every decision, and takes in what the others have learned.
func (b *Learner) restart() {
	if news := b.team.news(b); len(news) > 0 {
		b.assume(news)
	}
	b.logic.backjump(0)
}

// finish hands back what a dive has left open of parent p.
func (b *Learner) finish(end ending, out *bab.Harvest, p int) {
	b.noteTrail(end == refuted)
	switch end {
	case paused:
		b.keep(out, p, max(b.logic.level()-1, 0), slices.Clone(b.logic.trail))
	case stuck:
		out.Abandon()
	case refuted:
		return
	}
	for level, at := range b.logic.decisions {
		sibling := slices.Clone(b.logic.trail[:at+1])
		sibling[at] ^= 1
		b.keep(out, p, level, sibling)
	}
}

// keep hands back an open cube below the given level, whose bound it inherits.
func (b *Learner) keep(out *bab.Harvest, parent, level int, phases cube) {
	at := b.path[level]
	node := &bab.Node{State: phases, Bytes: phases.bytes(), Bound: at.bound, Margin: at.margin, Splits: 1 + level}
	out.Keep(parent, node)
}

// An ending tells what became of the trail at which a dive ended.
type ending uint8

const (
	refuted ending = iota // and so are the assumptions
	paused                // it is open
	stuck                 // every ReLU is fixed, and it is still undecided
	joined                // idle threads have been recruited, to race from the assumptions
)

// flat reports whether splits have so far left the bound where it was. It is then no guide, and only
// conflicts tell which ReLUs matter.
func (b *Learner) flat() bool { return flatShare*b.rises < b.solved }

// budget returns how many programs a dive may solve. The first are short, to give other workers
// something to do, unless that would Settle the top of the tree before anything is known.
func (b *Learner) budget() int {
	if b.flat() {
		return b.goal.Tuned().FlatDive
	}
	return min(b.goal.Tuned().FirstDive+b.solved/diveGrowth, b.goal.Tuned().Dive)
}

// dive searches below the assumptions. Unless it is racing already, it looks for recruits at each restart.
func (b *Learner) dive(ctx context.Context, racing bool) ending {
	g := b.logic
	c := g.trail[0].variable() - b.goal.Region.Free()
	start, conflicts := b.solved, 0
	for ctx.Err() == nil {
		var conflict []literal
		broken := g.propagate()
		switch {
		case broken != nil:
			conflict = broken.literals
		case b.solved-start >= b.budget():
			return paused
		case conflicts >= b.goal.Tuned().FlatRestart && b.flat():
			if !racing {
				b.recruits = b.team.recruit()
			}
			if !racing && len(b.recruits) > 0 {
				return joined
			}
			b.restart()
			conflicts = 0
			continue
		default:
			var next literal
			next, conflict = b.visit(ctx, c)
			if conflict == nil && next < 0 {
				return stuck
			}
			if conflict == nil {
				g.decide(next)
				continue
			}
		}
		conflicts++
		more := g.learn(conflict)
		b.noteLearned(broken)
		b.team.share(b, g.learned)
		if !more {
			return refuted
		}
	}
	return paused
}

// taste returns a factor on the score of a slot, by which the learners of a race take different paths.
func (b *Learner) taste(slot int) float64 {
	if b.number == 0 {
		return 1
	}
	return 1 + tasteRange*float64(rand.NewPCG(uint64(b.number), uint64(slot)).Uint64())/math.MaxUint64
}

// visit solves the program of the trail. It returns the literals that refute it, or else the next
// decision, which is negative if every ReLU is fixed.
func (b *Learner) visit(ctx context.Context, c int) (next literal, conflict []literal) {
	g := b.logic
	b.impose()
	result, empty := b.program.solve(ctx, c)
	b.solved++
	if empty {
		return -1, b.explain(b.program.Surplus(), nil)
	}
	if b.solved > b.goal.Tuned().PlainPrograms && result.Status == lp.Optimal {
		bound := result.Bound + b.joint.rise(&b.program, -result.Bound)
		if crown.Proves(bound) {
			return -1, b.explain(bound, b.joint.raising)
		}
	}
	tieWidth := branch.TieWidth(b.goal.Region, b.goal.Cases[c])
	before := b.path[min(g.level(), len(b.path)-1)]
	if b.solved == 1 || result.Bound > before.bound+min(tieWidth, leastRise*b.program.reach) {
		b.rises++
	}
	b.path = append(b.path[:g.level()], step{max(result.Bound, before.bound), b.evaluate(c)})
	next, exact := b.choose(result.Status == lp.Optimal)
	// A bound that only rounding keeps from zero may be a tie, but is more often just flat.
	tie := result.Bound >= -tieWidth && b.solved>>(exactBackoff*b.exactFailures) > 0
	if (next < 0 || exact || tie) && b.decideExactly(ctx, c, result.Value) {
		return -1, append(g.trail[:1:1], b.imposed...)
	}
	return next, nil
}

// decideExactly hands the trail to the referee, and reports whether that refutes it.
func (b *Learner) decideExactly(ctx context.Context, c int, level float64) bool {
	if b.program.decideExactly(ctx, b.goal.Referee, c, b.splits(b.imposed), level) {
		return true
	}
	b.exactFailures++
	return false
}

// impose gives the program the trail's phases in place of the last ones.
func (b *Learner) impose() {
	slots := b.goal.Region.Free()
	isCase := func(l literal) bool { return l.variable() >= slots }
	phases := slices.DeleteFunc(append(b.scratch[:0], b.logic.trail...), isCase)
	same := 0
	for same < min(len(phases), len(b.imposed)) && phases[same] == b.imposed[same] {
		same++
	}
	for _, l := range b.imposed[same:] {
		b.program.release(l.variable(), l.value())
	}
	for _, l := range phases[same:] {
		b.program.impose(l.variable(), l.value())
	}
	b.imposed, b.scratch = phases, b.imposed
}

// explain returns the literals that the program's refutation needs, once some groups of chords have raised its bound.
// It spends some of the proof's surplus on doing without the newest.
func (b *Learner) explain(surplus float64, raising []group) []literal {
	spare := surplus / 2
	b.scratch = append(b.scratch[:0], b.logic.trail[0])
	for _, l := range slices.Backward(b.imposed) {
		if loss := b.program.loss(l.variable(), l.value()); loss < spare {
			spare -= loss
		} else {
			b.scratch = append(b.scratch, l)
		}
	}
	if b.goal.Region.Log != nil {
		b.program.note(b.splits(b.scratch), raising...)
	}
	return b.scratch
}

// choose returns the next decision, and whether the optimum lies on every ReLU's graph. It favours
// the ReLUs of recent conflicts, and the phase nearer to the optimum.
func (b *Learner) choose(solved bool) (next literal, exact bool) {
	g, flat := b.logic, b.flat()
	if flat {
		b.pressure = g.pressure(b.pressure)
	}
	next, exact = -1, solved
	top := 0.0
	for _, slot := range b.program.relus {
		if g.assigned(slot) {
			continue
		}
		score := b.program.worth(slot) * (baseActivity + g.activity[slot]/g.bump)
		exact = exact && score == 0
		if flat && score > 0 {
			score = (b.pressure[slot] + leastPressure) * b.taste(slot)
		}
		if score > top || next < 0 {
			off, on := b.program.strain(slot)
			next, top = newLiteral(slot, on < off), score
		}
	}
	return next, exact
}
