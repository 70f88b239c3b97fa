package solve

import (
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bab/inputsplit"
	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/bab/quadsplit"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
)

// A technique is a way to split subproblems and bound their parts.
type technique uint8

const (
	inputSplits     technique = iota // halving the box
	quadraticSplits                  // splitting inputs and smooth neurons, with second-order bounds
	dualSplits                       // fixing phases, with β-CROWN for each node
	lpSplits                         // fixing phases, with a linear program for each node
	lpLearning                       // the same, depth first and with learned conflicts
)

// rebounds reports whether each node bounds every neuron again, so that work on the root's bounds gains little.
func (t technique) rebounds() bool { return t == inputSplits || t == quadraticSplits }

// grain returns the factor on the counts of nodes by which the technique is scheduled.
func (t technique) grain() float64 {
	if t == quadraticSplits {
		return quadraticGrain
	}
	return 1
}

// A tree is one branch and bound, with what it needs to grow. A [guide] plants it.
type tree struct {
	technique technique
	branchers []bab.Brancher   // one for each thread
	duals     []*dual.Brancher // the same, for dualSplits
	order     bab.Order
	budget    float64        // the nodes after which another tree takes its place
	hinted    int64          // the leaves of the earlier tree that it follows, if those have hints
	meters    []branch.Meter // of the branchers that have one

	*bab.Tree
	grow    func(ctx context.Context, nodes int64) bab.Outcome // by about so many
	counted int64                                              // of its nodes, in the search's
	sketch  *bab.Sketch                                        // for a trace; nil for none
	metered float64                                            // of its work, in the strategy's
}

// plant returns a new tree on the region as it is now. Later changes to the search's goal do not reach it.
func (s *search) plant(how technique, seed uint64, budget float64) *tree {
	goal := s.goal
	goal.Memory = s.Memory / zonotopeMemory / int64(s.Threads)
	t := tree{technique: how, order: s.order(how, seed), budget: budget}
	var ranking branch.Ranking
	if s.scores != nil {
		ranking = s.scores.Rank(goal.Region)
	}
	var leaves *dual.Leaves // shared among the threads
	if how == dualSplits {
		leaves = dual.NewLeaves(&goal)
	}
	team := lpsplit.NewTeam(&goal, s.Threads)
	for i := range s.Threads {
		switch how {
		case inputSplits:
			t.branchers = append(t.branchers, inputsplit.New(&goal))
		case quadraticSplits:
			t.branchers = append(t.branchers, quadsplit.New(&goal))
		case dualSplits:
			t.duals = append(t.duals, dual.New(&goal, s.rule(ranking), leaves, s.devices[i]))
			t.branchers = append(t.branchers, t.duals[i])
		case lpSplits:
			t.branchers = append(t.branchers, lpsplit.NewSimplex(&goal, ranking))
		case lpLearning:
			t.branchers = append(t.branchers, team.NewLearner())
		}
		if meter, ok := t.branchers[i].(branch.Meter); ok {
			t.meters = append(t.meters, meter)
		}
	}
	return s.guide.plant(s, t)
}

// rule returns the rule by which β-CROWN picks a neuron to split. The ranking may be nil.
func (s *search) rule(ranking branch.Ranking) dual.Rule {
	switch {
	case ranking != nil:
		return dual.Fixed{Ranking: ranking}
	case s.Branch == option.BranchScore:
		return dual.Scored{Trials: 1}
	}
	return dual.Scored{Trials: trials}
}

// order returns an empty order of the kind that was asked for.
func (s *search) order(how technique, seed uint64) bab.Order {
	switch s.Order {
	case option.OrderBFS:
		return bab.BreadthFirst()
	case option.OrderGreedy:
		return bab.Greedy(s.potentiality())
	case option.OrderAnneal:
		return bab.Annealing(s.potentiality(), s.CoolingFactor(), seed)
	case option.OrderMCTS:
		return bab.MCTS(s.potentiality())
	}
	if how == dualSplits {
		return bab.Grouped(bab.Diving)
	}
	return bab.Diving()
}

func (s *search) potentiality() bab.Potentiality {
	return bab.Potentiality{Lambda: s.Weight(), MaxDepth: s.net.Free()}
}

// A branchAndBound is the strategy that grows one tree at a time. Where a tree outgrows its budget, another
// takes its place. Budgets grow geometrically, so the trees that are dropped cost a fraction of the whole.
type branchAndBound struct {
	s *search
	// next returns the first tree, or the one after that which has outgrown its budget. The work that it does
	// in between may end the strategy; the tree is nil unless the outcome is Open.
	next  func(ctx context.Context) (*tree, Outcome)
	tree  *tree
	nodes int64   // bounded so far
	work  float64 // so far, in the unit of [branch.Meter]
	// rival tells that the search can go on without this strategy, should the model's rounding block it.
	rival bool
}

func (b *branchAndBound) start(ctx context.Context) Outcome {
	before := b.s.nodes
	t, outcome := b.next(ctx)
	if refined := b.s.nodes - before; refined > 0 {
		b.nodes += refined
		b.work += float64(refined) * branch.CellWork(b.s.goal.Region)
	}
	if outcome != Open {
		return outcome
	}
	return b.review(ctx, b.boundRoots(ctx, t))
}

func (b *branchAndBound) resume(ctx context.Context, size float64) Outcome {
	return b.grow(ctx, roundNodes*size*b.s.pace(b.tree))
}

// grow takes a turn of about so many nodes.
func (b *branchAndBound) grow(ctx context.Context, nodes float64) Outcome {
	t := b.tree
	b.attend()
	return b.review(ctx, t.grow(ctx, int64(min(nodes, t.budget-float64(t.counted))+1)))
}

// attend starts a turn. Only the leader tells the referee whether the box may yet shrink.
func (b *branchAndBound) attend() {
	b.s.Monitor.turn(b.s, b.tree)
	if !b.rival {
		b.s.referee.shrinks = b.tree.technique == inputSplits
	}
}

// boundRoots makes t the strategy's tree, and bounds its roots.
func (b *branchAndBound) boundRoots(ctx context.Context, t *tree) bab.Outcome {
	s := b.s
	b.tree = t
	t.budget = min(t.budget, s.Budget.Nodes-float64(s.nodes))
	b.attend()
	s.Monitor.follow(s, t)
	return t.Run(ctx, 0)
}

// review counts the nodes of a turn that left the tree in the given state, and replaces the tree if that is due.
func (b *branchAndBound) review(ctx context.Context, state bab.Outcome) Outcome {
	s, t := b.s, b.tree
	stats := t.Stats()
	b.count(stats)
	if state == bab.Paused && float64(t.counted) < t.budget {
		if stats.Abandoned && s.problem.Tentative() {
			if b.rival {
				return s.giveUp(errRounding)
			}
			s.referee.stop(errRounding)
		}
		s.tree = t
		return Open
	}
	s.takeBound(t)
	switch state {
	case bab.Closed:
		return Refuted
	case bab.OutOfMemory:
		return s.giveUp(ErrMemory)
	case bab.Undecided:
		return s.giveUp(s.undecided())
	case bab.Paused:
		if float64(s.nodes) >= s.Budget.Nodes {
			return s.giveUp(ErrSpent)
		}
		s.dropClosedCases(t)
		return b.start(ctx)
	}
	return Stopped
}

// dropClosedCases keeps what a paused tree has achieved, if each case has a subtree of its own.
func (s *search) dropClosedCases(t *tree) {
	if t.technique != dualSplits || t.Stats().Abandoned {
		return
	}
	open := map[int]bool{}
	for n := range t.Open {
		open[t.duals[0].Only(n.State)] = true
	}
	s.goal.Open = slices.DeleteFunc(slices.Clone(s.goal.Open), func(c int) bool { return !open[c] })
}

// count adds what the tree has done since the last call to the strategy's work, and to the search's nodes.
func (b *branchAndBound) count(stats bab.Stats) {
	s, t := b.s, b.tree
	nodes := stats.Nodes - t.counted
	s.nodes += nodes
	b.nodes += nodes
	t.counted = stats.Nodes
	s.proved = max(s.proved, stats.Closed)
	if t.technique == dualSplits {
		b.work += float64(nodes) * branch.CellWork(s.goal.Region)
	}
	metered := 0.0
	for _, meter := range t.meters {
		metered += meter.Work()
	}
	b.work += metered - t.metered
	t.metered = metered
}

// nodeWork returns the mean work of a node so far.
func (b *branchAndBound) nodeWork() float64 { return (b.work + 1) / float64(b.nodes+1) }

// takeBound raises the search's margin to the bound on what a tree has left open.
func (s *search) takeBound(t *tree) {
	if least := t.Bound(); least <= 0 {
		s.margin = max(s.margin, least)
	}
}

// pace returns the factor on a round's nodes. Every thread attacks for as long however many there are, so
// with more than two the tree needs more nodes to keep its share of the time.
func (s *search) pace(t *tree) float64 {
	if s.onDevice(t) {
		return devicePace
	}
	if t.counted < t.hinted {
		return hintPace
	}
	return max(float64(s.Threads)/2, 1) * t.technique.grain()
}
