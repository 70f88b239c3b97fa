package solve

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
)

// run decides one piece of a box: first by the passes, and then by a strategy.
func (s *search) run(ctx context.Context) Outcome {
	if s.problem.Arithmetic == problem.Real && s.condenses(s.problem) {
		if outcome, done := s.runCondensed(ctx); done {
			return outcome
		}
	}
	if !s.compileTrunk(ctx, s.problem) {
		return Stopped
	}
	return s.runPasses(ctx)
}

// runPasses is run, once the net is ready.
func (s *search) runPasses(ctx context.Context) Outcome {
	for _, pass := range s.choosePasses() {
		if ctx.Err() != nil {
			return Stopped
		}
		if !pass.due(s) {
			continue
		}
		if outcome := pass.run(s, ctx); outcome != Open {
			return outcome
		}
	}
	strategy, err := s.chooseStrategy(ctx)
	if err != nil {
		return s.giveUp(err)
	}
	return s.alternate(ctx, strategy)
}

// alternate gives turns to the attack and to a strategy, in rounds that double, until the strategy ends.
func (s *search) alternate(ctx context.Context, strategy strategy) Outcome {
	outcome := strategy.start(ctx)
	for ; outcome == Open; s.round++ {
		size := math.Ldexp(1, min(s.round, lastDoubling))
		s.attackRound(ctx, size)
		if s.blurred() {
			return Stopped
		}
		outcome = s.latticeRound(ctx, size)
		if outcome == Open {
			outcome = strategy.resume(ctx, size)
		}
	}
	return outcome
}

// A pass works on the whole piece, without splitting it.
type pass struct {
	due func(*search) bool
	run func(*search, context.Context) Outcome
}

func always(*search) bool { return true }

// opening makes the net small, and takes the cheap chances of a counterexample.
var opening = []pass{
	{always, (*search).specialise},
	{(*search).mostlyPinned, (*search).prunePinned},
	{(*search).worthThinning, (*search).thin},
	{(*search).hasTwins, (*search).mergeTwins},
	{always, (*search).openCases},
	{always, (*search).retryWitness},
	{(*search).fewSteppedPoints, (*search).enumerateFresh},
	{always, (*search).weighRounding},
	{(*search).dearToBound, (*search).attackBriefly},
	{(*search).mostlyJumps, (*search).attackWhileGaining},
}

// twoRuns decide what needs no bound on the net of both runs.
var twoRuns = []pass{
	{(*search).hasRuns, (*search).cancelRuns},
	{(*search).hasRuns, (*search).boundSlopes},
}

// defaultPasses come before every tree but Oliva's.
var defaultPasses = slices.Concat(twoRuns, opening, []pass{
	{always, (*search).boundNeurons},
	{always, (*search).dropEnclosed},
	{always, (*search).pairNeurons},
	{(*search).needsTightRoot, (*search).boundCases},
	{(*search).needsTightRoot, (*search).attackLeads},
	{(*search).hasLattice, (*search).enumerateFew},
	{(*search).needsTightRoot, (*search).optimiseNeurons},
	{(*search).hasFewJumps, (*search).refineJumps},
})

// olivaPasses find the root's bounds as the Oliva papers do.
var olivaPasses = slices.Concat(opening, []pass{
	{always, (*search).boundAsPublished},
	{always, (*search).dropEnclosed},
})

// A strategy tries to decide what the passes leave open. It works in turns, and holds all that it needs
// between them, so other work may come in between. After any outcome but Open it is spent.
type strategy interface {
	// start takes the first turn, which is as short as the strategy allows. One that cannot pause ends here.
	start(ctx context.Context) Outcome
	// resume takes another turn, whose counted work is in proportion to size. It adds that to the search's nodes.
	resume(ctx context.Context, size float64) Outcome
}
