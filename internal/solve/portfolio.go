package solve

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bound/quadratic"
)

// An entry is a technique, and the work that it should get for each unit of the leader's before it is measured.
type entry struct {
	technique technique
	odds      float64
}

// A member is one strategy of a portfolio.
type member struct {
	entry
	*branchAndBound // has no tree until its first turn
	footing         footing
	credit          float64 // the work that it is owed
	forecast        forecast
	share           float64 // its work for each unit of the favourite's
}

func (m *member) shortestTurn() float64 { return shortestTurn * m.technique.grain() }

// A portfolio is the strategy that lets several take turns, each with a tree of its own over the whole piece. The
// leader starts alone. A rival starts once its share of the work so far pays for its root, so easy problems pay
// nothing for it. Shares then follow the forecasts of the work that each has left.
//
// Between turns the search stands on the footing of the favourite, which is the member with the largest share.
type portfolio struct {
	s         *search
	members   []*member // that have not given up
	leader    *member
	favourite *member
	base      footing // from which rivals start; nothing changes its bounds but tighten
	tight     bool    // α-CROWN has bounded the base's neurons and cases
	work      float64 // of all turns
	limit     float64 // on that, once the leader has given up
	doubt     error   // of the first member to give up
}

// newPortfolio returns the strategy for a leader and some rivals, on a region that is ready for the leader.
func (s *search) newPortfolio(leader technique, rivals []entry) strategy {
	if len(rivals) == 0 {
		return s.strategyOf(leader)
	}
	p := &portfolio{s: s, base: s.fork(s.footing), limit: math.Inf(1)}
	p.tight = s.needsTightRoot()
	p.leader = &member{entry: entry{leader, 1}, branchAndBound: s.strategyOf(leader), footing: s.footing}
	p.members, p.favourite = []*member{p.leader}, p.leader
	for _, rival := range rivals {
		m := &member{entry: rival, branchAndBound: s.strategyOf(rival.technique), share: rival.odds}
		m.rival = true
		p.members = append(p.members, m)
	}
	return p
}

// fork returns a footing with bounds of its own, and in a certificate a sheet of its own.
func (s *search) fork(f footing) footing {
	f.goal.Region = f.goal.Region.Clone()
	f.guide = f.guide.rival()
	f.leads, f.tree = nil, nil
	return f
}

// stand puts the search on a footing.
func (s *search) stand(f footing) {
	s.footing = f
	s.referee.whole = f.goal.Region
}

func (p *portfolio) start(ctx context.Context) Outcome {
	return p.rest(p.turn(ctx, p.leader, 0))
}

func (p *portfolio) resume(ctx context.Context, size float64) Outcome {
	p.favourite.footing.leads = nil // the attack has used them
	turns := min(math.Ceil(size/turnSize), mostTurns)
	outcome := Open
	for i := 0; i < int(turns) && outcome == Open; i++ {
		outcome = p.takeTurns(ctx, roundNodes*size/turns)
	}
	return p.rest(outcome)
}

// takeTurns gives the favourite so many nodes, and each other member its share of their work.
func (p *portfolio) takeTurns(ctx context.Context, nodes float64) Outcome {
	if p.work >= p.limit {
		return p.s.giveUp(p.doubt)
	}
	favourite, before := p.favourite, p.work
	if favourite.tree != nil {
		nodes *= p.s.pace(favourite.tree)
	}
	if outcome := p.turn(ctx, favourite, nodes); outcome != Open {
		return outcome
	}
	earned := p.work - before
	p.reconsider()
	for _, m := range slices.Clone(p.members) {
		if m == favourite {
			continue
		}
		m.credit += m.share * earned
		for m.credit >= p.price(m) && slices.Contains(p.members, m) {
			before, price := p.work, p.price(m)
			nodes = min(m.credit/m.nodeWork(), max(float64(m.nodes), m.shortestTurn())) // the mean is rough at first
			if outcome := p.turn(ctx, m, nodes); outcome != Open {
				return outcome
			}
			m.credit -= max(p.work-before, min(price, m.shortestTurn()*m.nodeWork()))
		}
	}
	p.reconsider()
	return Open
}

// price returns about the least work that a turn of m takes.
func (p *portfolio) price(m *member) float64 {
	if m.tree != nil {
		return m.shortestTurn() * m.nodeWork()
	}
	r := p.base.goal.Region
	switch m.technique {
	case inputSplits:
		return shortestTurn * branch.BoxWork(r)
	case quadraticSplits:
		variables := quadratic.Variables(r.Net)
		return branch.QuadraticWork(variables, variables+r.Free(), usualSteps)
	case dualSplits:
		return p.tighteningWork() + shortestTurn*branch.CellWork(r)
	}
	return p.tighteningWork() + shortestTurn*branch.ProgramWork(2*r.Free(), r.Inputs()+r.Free(), usualPivots)
}

// tighteningWork returns what α-CROWN has still to do on the base.
func (p *portfolio) tighteningWork() float64 {
	if p.tight {
		return 0
	}
	r := p.base.goal.Region
	return float64(rootCells+2*r.Free()) * branch.CellWork(r)
}

// turn lets a member bound its root or, if it has, grow by about so many nodes. A member that gives up leaves the
// portfolio, and the outcome is Open while another may yet decide.
func (p *portfolio) turn(ctx context.Context, m *member, nodes float64) Outcome {
	s := p.s
	doubt, before := s.doubt, m.work
	var outcome Outcome
	switch {
	case m.tree != nil:
		s.stand(m.footing)
		outcome = m.grow(ctx, nodes)
	case m == p.leader:
		outcome = m.start(ctx)
	default:
		outcome = p.launch(ctx, m)
	}
	m.footing = s.footing
	p.work += m.work - before
	switch {
	case outcome == Refuted || ctx.Err() != nil:
		p.favourite = m
	case outcome == Open:
		m.forecast.observe(m.tree, m.work)
	case p.outlasts(m, s.doubt):
		s.doubt = doubt
		return Open
	}
	return outcome
}

// launch is the first turn of a rival.
func (p *portfolio) launch(ctx context.Context, m *member) Outcome {
	s := p.s
	if !m.technique.rebounds() && !p.tight {
		p.work += p.tighteningWork()
		s.stand(p.base)
		outcome := s.boundCases(ctx)
		if outcome == Open {
			outcome = s.optimiseNeurons(ctx)
		}
		if outcome != Open {
			return outcome
		}
		p.base, p.tight = s.footing, true
	}
	s.stand(s.fork(p.base))
	switch m.technique {
	case lpSplits, lpLearning:
		if !s.foldForPrograms(ctx) {
			return s.giveUp(errProgram)
		}
		s.goal.Tuning = rivalTuning
	case quadraticSplits:
		if !s.foldForPrograms(ctx) || !quadratic.Suits(s.goal.Region.Net) {
			return s.giveUp(ErrUndecided)
		}
	}
	return m.start(ctx)
}

// outlasts takes out a member that has given up for some reason, and reports whether the others go on.
func (p *portfolio) outlasts(m *member, reason error) bool {
	// Halving the box is complete for smooth functions, and nothing else is.
	incomplete := m.technique != inputSplits && !p.base.goal.Region.PiecewiseLinear()
	blocked := p.s.problem.Tentative() && m == p.favourite && !incomplete
	if blocked || errors.Is(reason, ErrSpent) || len(p.members) == 1 {
		p.s.doubt = cmp.Or(p.doubt, reason)
		return false
	}
	if m == p.favourite && !incomplete && p.doubt == nil {
		p.doubt, p.limit = reason, patience*p.work+leastPatience
	}
	p.members = slices.DeleteFunc(p.members, func(other *member) bool { return other == m })
	p.reconsider()
	return true
}

// reconsider picks the favourite, and sets the shares. A member's merit is its odds over the work that it seems to
// have left. Forecasts may be far out, so they count only within limits, and no share falls to nothing.
func (p *portfolio) reconsider() {
	left := func(m *member) float64 {
		return min(max(m.forecast.left(), leastLeft*p.work), horizon*(p.work+1))
	}
	merit := func(m *member) float64 {
		switch {
		case m.tree == nil: // it leads only once it has paid for its root
			return min(m.odds, 1) / left(p.favourite)
		case !m.forecast.ready():
			return m.odds / left(p.favourite)
		}
		return m.odds / left(m)
	}
	best := slices.MaxFunc(p.members, func(a, b *member) int { return cmp.Compare(merit(a), merit(b)) })
	for _, m := range p.members {
		m.share = max(merit(m)/merit(best), leastShare*m.odds, longOdds)
	}
	p.favourite = best
}

// rest ends the portfolio's turn, on the favourite's footing.
func (p *portfolio) rest(outcome Outcome) Outcome {
	if p.favourite.footing.guide != nil { // it has had a turn
		p.s.stand(p.favourite.footing)
		p.s.guide.favour()
	}
	for _, m := range p.members {
		if outcome == Stopped && m.tree != nil {
			p.s.takeBound(m.tree)
		}
	}
	return outcome
}
