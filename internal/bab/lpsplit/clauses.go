package lpsplit

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
)

// A literal is twice a variable, plus one if it says that the variable is true. Its negation is l^1.
type literal int32

func newLiteral(variable int, value bool) literal {
	if value {
		return literal(2*variable + 1)
	}
	return literal(2 * variable)
}

func (l literal) variable() int { return int(l >> 1) }
func (l literal) value() bool   { return l&1 == 1 }

// A nogood is a set of literals that cannot all hold. The first two are watched.
type nogood struct {
	literals []literal
	fact     record.Fact   // that says so, if there is a log
	holders  *atomic.Int32 // of copies, which all have that fact; nil if it is not shared
}

// A logic is the Boolean half of a conflict-driven search (Marques-Silva and Sakallah, 1999): a trail
// of literals, the nogoods learned so far, and unit propagation over them. Level 0 holds assumptions.
// They stay in the nogoods, each of which therefore holds under any other assumptions as well.
type logic struct {
	trail     []literal
	decisions []int // where on the trail each level from 1 starts
	head      int   // of the literals still to propagate
	holds     []bool
	levels    []int     // of each variable
	reasons   []*nogood // that implied it, or nil
	nogoods   []*nogood
	watches   [][]*nogood // of each literal

	activity []float64 // of each variable in recent conflicts, in units of bump
	bump     float64
	seen     []bool
	scratch  []literal

	// For certificates:
	learned   *nogood   // last
	resolved  []literal // on the way to it, in order
	forgotten []*nogood // at the last assume
}

const (
	// activityGrowth is how much more each conflict counts than the one before.
	activityGrowth = 1.05
	// maxBump is where the activities are scaled down, well before they overflow.
	maxBump = 1e100
	// maxNogoods is how many are kept from one set of assumptions to the next.
	maxNogoods = 4096
)

func newLogic(variables int) *logic {
	return &logic{
		holds: make([]bool, 2*variables), watches: make([][]*nogood, 2*variables),
		levels: make([]int, variables), reasons: make([]*nogood, variables),
		activity: make([]float64, variables), seen: make([]bool, variables), bump: 1,
	}
}

func (g *logic) level() int { return len(g.decisions) }

func (g *logic) assigned(variable int) bool { return g.holds[2*variable] || g.holds[2*variable+1] }

// assume starts afresh from some literals of distinct variables, and with some more nogoods.
func (g *logic) assume(literals []literal, more ...*nogood) {
	g.truncate(0)
	g.decisions, g.forgotten = g.decisions[:0], nil
	if len(g.nogoods) > maxNogoods {
		g.forget()
	}
	for _, n := range more {
		g.watch(n)
	}
	for _, l := range literals {
		g.assign(l, nil)
	}
}

// forget drops all but the shortest nogoods. The trail must be empty.
func (g *logic) forget() {
	all := g.nogoods
	slices.SortStableFunc(all, func(a, b *nogood) int { return cmp.Compare(len(a.literals), len(b.literals)) })
	g.nogoods, g.forgotten = nil, all[maxNogoods/2:]
	clear(g.watches)
	for _, n := range all[:maxNogoods/2] {
		g.watch(n)
	}
}

func (g *logic) watch(n *nogood) {
	g.nogoods = append(g.nogoods, n)
	for _, l := range n.literals[:2] {
		g.watches[l] = append(g.watches[l], n)
	}
}

func (g *logic) assign(l literal, reason *nogood) {
	g.trail, g.holds[l] = append(g.trail, l), true
	g.levels[l.variable()], g.reasons[l.variable()] = g.level(), reason
}

// decide opens a level with l.
func (g *logic) decide(l literal) {
	g.decisions = append(g.decisions, len(g.trail))
	g.assign(l, nil)
}

// backjump undoes the levels after the given one.
func (g *logic) backjump(level int) {
	if level < g.level() {
		g.truncate(g.decisions[level])
		g.decisions = g.decisions[:level]
	}
}

func (g *logic) truncate(n int) {
	for _, l := range g.trail[n:] {
		g.holds[l] = false
	}
	g.trail, g.head = g.trail[:n], min(g.head, n)
}

// propagate assigns what the nogoods imply. It returns one whose literals all hold, or nil.
func (g *logic) propagate() *nogood {
	for ; g.head < len(g.trail); g.head++ {
		l := g.trail[g.head]
		list := g.watches[l]
		kept := list[:0]
		for i, n := range list {
			if g.rewatch(n, l) {
				continue
			}
			kept = append(kept, n)
			if other := n.literals[0]; g.holds[other] {
				g.watches[l] = append(kept, list[i+1:]...)
				return n
			} else if !g.holds[other^1] {
				g.assign(other^1, n)
			}
		}
		g.watches[l] = kept
	}
	return nil
}

// rewatch moves n's watch from l, which holds, to a literal that does not. If it leaves the watch,
// l comes second in n.
func (g *logic) rewatch(n *nogood, l literal) bool {
	literals := n.literals
	if literals[0] == l {
		literals[0], literals[1] = literals[1], l
	}
	for i := 2; i < len(literals) && !g.holds[literals[0]^1]; i++ {
		if free := literals[i]; !g.holds[free] {
			literals[1], literals[i] = free, l
			g.watches[free] = append(g.watches[free], n)
			return true
		}
	}
	return false
}

// learn takes literals of the trail that cannot all hold, derives a nogood with one literal of the
// last level among them, jumps back, and assigns that literal's negation. It reports false instead
// if they refute the assumptions.
func (g *logic) learn(conflict []literal) bool {
	level := 0
	for _, l := range conflict {
		level = max(level, g.levels[l.variable()])
	}
	g.backjump(level)
	n := &nogood{literals: g.resolve(conflict)}
	g.learned = n
	slices.SortFunc(n.literals, func(a, b literal) int { return g.levels[b.variable()] - g.levels[a.variable()] })
	back := 0
	if len(n.literals) > 1 {
		g.watch(n)
		back = g.levels[n.literals[1].variable()]
	}
	if level == 0 {
		return false
	}
	g.backjump(back)
	g.assign(n.literals[0]^1, n)
	return true
}

// resolve replaces implied literals of the current level by their reasons until one is left: the
// first unique implication point. Unit propagation over those reasons and the conflict proves the result.
func (g *logic) resolve(conflict []literal) []literal {
	result, pending := g.scratch[:0], 0
	g.resolved = g.resolved[:0]
	mark := func(literals []literal, except int) {
		for _, l := range literals {
			if v := l.variable(); v != except && !g.seen[v] {
				g.seen[v] = true
				g.activity[v] += g.bump
				if level := g.levels[v]; level > 0 && level == g.level() {
					pending++
				} else {
					result = append(result, l)
				}
			}
		}
	}
	mark(conflict, -1)
	for i := len(g.trail) - 1; pending > 0; i-- {
		if v := g.trail[i].variable(); g.seen[v] {
			g.seen[v] = false
			pending--
			if pending == 0 {
				result = append(result, g.trail[i])
			} else {
				mark(g.reasons[v].literals, v)
				g.resolved = append(g.resolved, g.trail[i])
			}
		}
	}
	for _, l := range result {
		g.seen[l.variable()] = false
	}
	g.age()
	g.scratch = result
	return slices.Clone(result)
}

func (g *logic) age() {
	g.bump *= activityGrowth
	if g.bump > maxBump {
		for v := range g.activity {
			g.activity[v] /= g.bump
		}
		g.bump = 1
	}
}

// pressure scores each variable by the nogoods that it is in and that the trail could still complete,
// halving the weight of each for every literal that it lacks (Jeroslow and Wang, 1990).
func (g *logic) pressure(scores []float64) []float64 {
	scores = append(scores[:0], make([]float64, len(g.levels))...)
nogoods:
	for _, n := range g.nogoods {
		weight := 1.0
		for _, l := range n.literals {
			if g.holds[l^1] {
				continue nogoods
			} else if !g.holds[l] {
				weight /= 2
			}
		}
		for _, l := range n.literals {
			scores[l.variable()] += weight
		}
	}
	return scores
}
