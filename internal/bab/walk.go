package bab

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// Annealing returns Oliva-SA. It walks from the root towards the highest potentiality, but takes a
// random turn with a probability that falls as the temperature does: by the factor cooling a walk.
func Annealing(p Potentiality, cooling float64, seed uint64) Order {
	rng, temperature := rand.New(rand.NewPCG(seed, 0)), 1.0
	return &walk{
		potentiality: p,
		begin:        func() { temperature = max(temperature*cooling, 1e-300) },
		choose: func(_ *fork, open []*fork) *fork {
			best, worst := slices.MaxFunc(open, byReward), slices.MinFunc(open, byReward)
			if rng.Float64() < math.Exp((worst.reward-best.reward)/temperature) {
				return open[rng.IntN(len(open))]
			}
			return best
		},
	}
}

// MCTS returns the order of ABONN (Fukuda et al., "Adaptive Branch-and-Bound Tree Exploration for
// Neural Network Verification", DATE 2025). It walks by potentiality plus a bonus for subtrees
// that are small, and breaks ties towards the later child.
func MCTS(p Potentiality) Order {
	const exploration = 0.2
	return &walk{
		potentiality: p,
		begin:        func() {},
		choose: func(at *fork, open []*fork) (best *fork) {
			top := math.Inf(-1)
			for _, f := range open {
				if score := f.reward + exploration*math.Sqrt(2*math.Log(at.visits)/f.visits); score >= top {
					best, top = f, score
				}
			}
			return best
		},
	}
}

// A fork is a node of the tree that a walk sees. Closed subtrees are cut off.
type fork struct {
	node     *Node // while it waits
	parent   *fork
	children []*fork
	reward   float64 // the highest potentiality of a waiting node below; −Inf for none
	visits   float64 // nodes made in its subtree
}

func byReward(a, b *fork) int { return cmp.Compare(a.reward, b.reward) }

// A walk is an order that picks each node by a path from the root.
type walk struct {
	potentiality Potentiality
	begin        func()
	choose       func(at *fork, open []*fork) *fork // among two or more
	root         *fork
	waiting      int
	open         []*fork
}

func (w *walk) Add(parent *Node, children []*Node) {
	at := parent.fork
	if at == nil && len(children) == 0 {
		return // a node from a dive, which no walk saw
	}
	if w.root == nil {
		w.root = &fork{visits: 1}
	}
	if at == nil {
		at = &fork{parent: w.root, visits: 1}
		w.root.children = append(w.root.children, at)
	}
	for _, c := range children {
		w.potentiality.observe(c)
	}
	for _, c := range children {
		c.fork = &fork{node: c, parent: at, reward: w.potentiality.of(c), visits: 1}
		at.children = append(at.children, c.fork)
	}
	w.waiting += len(children)
	for f := at; f != nil; f = f.parent {
		f.visits += 2
	}
	for len(at.children) == 0 && at.parent != nil {
		closed := at
		at = at.parent
		at.children = slices.DeleteFunc(at.children, func(f *fork) bool { return f == closed })
	}
	at.update()
}

// update recomputes the rewards from an inner fork up to the root.
func (f *fork) update() {
	for ; f != nil; f = f.parent {
		f.reward = math.Inf(-1)
		for _, c := range f.children {
			f.reward = max(f.reward, c.reward)
		}
	}
}

func (w *walk) Take() *Node {
	w.begin()
	at := w.root
	for at.node == nil {
		w.open = w.open[:0]
		for _, c := range at.children {
			if !math.IsInf(c.reward, -1) {
				w.open = append(w.open, c)
			}
		}
		if len(w.open) == 1 {
			at = w.open[0]
		} else {
			at = w.choose(at, w.open)
		}
	}
	n := at.node
	at.node = nil
	at.update() // other workers now walk elsewhere
	w.waiting--
	return n
}

func (w *walk) Len() int { return w.waiting }

func (w *walk) All(yield func(*Node) bool) {
	for stack := []*fork{w.root}; w.root != nil && len(stack) > 0; {
		f := stack[len(stack)-1]
		stack = append(stack[:len(stack)-1], f.children...)
		if f.node != nil && !yield(f.node) {
			return
		}
	}
}
