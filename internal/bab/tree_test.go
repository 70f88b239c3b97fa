package bab

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

// numbered is a brancher over a fixed random tree, in which node n has the children 2n and 2n+1.
type numbered struct {
	depth   int // below which every node is open
	abandon uint64
	mu      sync.Mutex
	seen    []uint64
}

func (*numbered) Batch() int { return 3 }

func (b *numbered) Roots(_ context.Context, out *Harvest) {
	b.visit(2, 0, 0, out)
	b.visit(3, 0, 0, out)
}

func (b *numbered) Branch(_ context.Context, parents []*Node, out *Harvest) {
	for p, parent := range parents {
		b.visit(2*parent.State.(uint64), parent.Depth+1, p, out)
		b.visit(2*parent.State.(uint64)+1, parent.Depth+1, p, out)
	}
}

func (b *numbered) visit(n uint64, depth, parent int, out *Harvest) {
	b.mu.Lock()
	defer b.mu.Unlock()
	out.Bounded, b.seen = out.Bounded+1, append(b.seen, n)
	rng := rand.New(rand.NewPCG(n, 0))
	switch {
	case n == b.abandon:
		out.Abandon()
	case depth < b.depth || rng.Float64() < 0.4:
		out.Keep(parent, &Node{State: n, Bytes: 100, Bound: -rng.Float64(), Margin: rng.Float64()})
	}
}

func orders() map[string]Order {
	p := Potentiality{Lambda: 0.5, MaxDepth: 20}
	return map[string]Order{"diving": Diving(), "bfs": BreadthFirst(), "greedy": Greedy(p), "anneal": Annealing(p, 0.99, 1), "mcts": MCTS(p)}
}

func TestEveryOrderVisitsTheSameTree(t *testing.T) {
	var want []uint64
	for _, memory := range []int64{1 << 30, 40_000} { // the second forces dives
		for threads := 1; threads <= 4; threads += 3 {
			for name, order := range orders() {
				b := &numbered{depth: 9}
				tree := New(order, slices.Repeat([]Brancher{b}, threads), memory)
				outcome := Paused
				for outcome == Paused {
					outcome = tree.Run(t.Context(), 500)
				}
				if slices.Sort(b.seen); want == nil {
					want = b.seen
				}
				stats := tree.Stats()
				if outcome != Closed || !slices.Equal(b.seen, want) || stats.Nodes != int64(len(want)) || math.Abs(stats.Closed-1) > 1e-9 {
					t.Errorf("%s on %d threads in %d bytes: outcome %v with %+v, want all %d nodes closed", name, threads, memory, outcome, stats, len(want))
				}
			}
		}
	}
}

func TestOnlyACompleteSearchCloses(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx      context.Context
		brancher *numbered
		memory   int64
		want     Outcome
	}{
		"abandoned": {t.Context(), &numbered{depth: 3, abandon: 9}, 1 << 20, Undecided},
		"cancelled": {cancelled, &numbered{}, 1 << 20, Stopped},
		"too deep":  {t.Context(), &numbered{depth: 50}, 1000, OutOfMemory},
	} {
		if got := New(Diving(), []Brancher{c.brancher}, c.memory).Run(c.ctx, 1e6); got != c.want {
			t.Errorf("%s: outcome %v, want %v", name, got, c.want)
		}
	}
}

func TestAnnealingFollowsItsSeed(t *testing.T) {
	visit := func(seed uint64) []uint64 {
		b := &numbered{depth: 6}
		New(Annealing(Potentiality{Lambda: 0.5, MaxDepth: 20}, 0.99, seed), []Brancher{b}, 1<<20).Run(t.Context(), 100)
		return b.seen
	}
	if first := visit(1); !slices.Equal(first, visit(1)) || slices.Equal(first, visit(2)) {
		t.Error("one seed must give one order, and another seed another")
	}
}

// faulty is a brancher that panics on one node.
type faulty struct{ *numbered }

func (b faulty) Branch(ctx context.Context, parents []*Node, out *Harvest) {
	if slices.ContainsFunc(parents, func(n *Node) bool { return n.State == uint64(21) }) {
		panic("node 21")
	}
	b.numbered.Branch(ctx, parents, out)
}

func TestAPanicReachesTheCaller(t *testing.T) {
	for threads := 1; threads <= 8; threads++ {
		func() {
			defer func() {
				if text, _ := recover().(string); !strings.HasPrefix(text, "node 21") {
					t.Errorf("%d threads: recovered %q", threads, text)
				}
			}()
			New(Diving(), slices.Repeat([]Brancher{faulty{&numbered{depth: 6}}}, threads), 1<<30).Run(t.Context(), 1e6)
		}()
	}
}
