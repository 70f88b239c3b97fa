package lpsplit

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// poolSize is how many of the latest nogoods a team keeps for those that have not read them yet.
const poolSize = maxNogoods

// A Team is the learners of one tree, which share their nogoods. While the bound is flat, dividing a node among
// threads would fix the top of the tree before anything is known. So the threads that are idle then race through
// the same node instead, each by its own path.
type Team struct {
	goal    *branch.Goal
	threads int

	mu     sync.Mutex
	pool   []post
	posted int        // nogoods so far, of which the pool has the last
	busy   int        // learners that are diving
	spare  []*Learner // for races
	made   int        // learners
}

// A post is a nogood that one learner offers to the others.
type post struct {
	nogood
	from *Learner
}

// NewTeam returns the team for a goal whose region is folded, and a tree with so many workers.
func NewTeam(g *branch.Goal, threads int) *Team { return &Team{goal: g, threads: threads} }

// NewLearner returns one worker's brancher.
func (t *Team) NewLearner() *Learner {
	t.made++
	return &Learner{probe: probe{goal: t.goal, program: Program{lean: true}}, team: t, number: t.made - 1}
}

// share offers a nogood that b has just learned to the others.
func (t *Team) share(b *Learner, n *nogood) {
	if t.threads == 1 || len(n.literals) < 2 {
		return
	}
	n.holders = new(atomic.Int32)
	n.holders.Store(1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.pool) == poolSize {
		b.forget(&t.pool[0].nogood)
		t.pool = t.pool[1:]
	}
	t.pool = append(t.pool, post{n.copy(), b})
	t.posted++
}

// news returns copies of the nogoods that others have shared since b last asked.
func (t *Team) news(b *Learner) (nogoods []*nogood) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.pool[max(len(t.pool)-(t.posted-b.read), 0):] {
		if p.from != b {
			own := p.copy()
			nogoods = append(nogoods, &own)
		}
	}
	b.read = t.posted
	return nogoods
}

// copy returns a shared nogood for one more holder.
func (n *nogood) copy() nogood {
	n.holders.Add(1)
	return nogood{literals: slices.Clone(n.literals), fact: n.fact, holders: n.holders}
}

// enter counts more learners as busy, or fewer.
func (t *Team) enter(count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.busy += count
}

// recruit returns a learner for each thread that is idle, and counts it as busy.
func (t *Team) recruit() (recruits []*Learner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; t.busy < t.threads; t.busy++ {
		if len(t.spare) == 0 {
			t.spare = append(t.spare, t.NewLearner())
		}
		last := len(t.spare) - 1
		recruits = append(recruits, t.spare[last])
		t.spare = t.spare[:last]
	}
	return recruits
}

// dismiss takes back the recruits of b, and credits b with their work.
func (t *Team) dismiss(b *Learner, recruits []*Learner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range recruits {
		b.program.work += r.program.work
		r.program.work = 0
	}
	t.spare = append(t.spare, recruits...)
	t.busy -= len(recruits)
}

// race lets b and its recruits search b's node at once. It returns the one whose dive ended first, how, and how
// many programs they solved in all.
func (b *Learner) race(ctx context.Context) (winner *Learner, end ending, solved int) {
	racers := append([]*Learner{b}, b.recruits...)
	start, root := b.assumed, b.path[0]
	for _, r := range racers {
		solved -= r.solved
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	var first sync.Once
	parallel.For(len(racers), len(racers), func(_, i int) {
		defer finish()
		r := racers[i]
		r.begin(start, root)
		own := r.dive(ctx, true)
		first.Do(func() { winner, end = r, own })
	})
	for _, r := range racers {
		solved += r.solved
	}
	return winner, end, solved
}
