package parallel

import (
	"sync"
	"sync/atomic"
)

// patience is how often a goroutine looks for news before it sleeps: some tens of microseconds.
const patience = 1 << 17

// A Team runs loops that are too short for [For]: its helpers stay awake from one loop to the next.
// The caller never waits for a helper that has not started, so a busy machine costs little. Each
// worker begins with the same part of every loop, whose data then stays in its cache.
type Team struct {
	current atomic.Pointer[loop]
	wake    chan struct{}
}

type loop struct {
	body     func(i int)
	taken    []atomic.Bool
	left     atomic.Int64
	finished sync.WaitGroup
	fault    Fault
}

// NewTeam returns a team of the caller and workers−1 helpers. It must be closed.
func NewTeam(workers int) *Team {
	t := &Team{wake: make(chan struct{}, max(workers-1, 0))}
	for i := range cap(t.wake) {
		go t.help(i + 1)
	}
	return t
}

// Workers returns the size of the team.
func (t *Team) Workers() int { return cap(t.wake) + 1 }

// Close ends the helpers.
func (t *Team) Close() { close(t.wake) }

// For calls body for each i from 0 to n−1, and waits for all of the calls. It is for one goroutine.
func (t *Team) For(n int, body func(i int)) {
	if n < 2 || t.Workers() == 1 {
		for i := range n {
			body(i)
		}
		return
	}
	l := &loop{body: body, taken: make([]atomic.Bool, n)}
	l.left.Store(int64(n))
	l.finished.Add(1)
	t.current.Store(l)
	for range min(n-1, cap(t.wake)) - len(t.wake) {
		t.wake <- struct{}{}
	}
	l.work(0, t.Workers())
	for spins := 0; spins < patience && l.left.Load() > 0; spins++ {
	}
	l.finished.Wait()
	l.fault.Raise()
}

func (t *Team) help(worker int) {
	var last *loop
	for range t.wake {
		for spins := 0; spins < patience; spins++ {
			if l := t.current.Load(); l != last {
				l.work(worker, t.Workers())
				last, spins = l, 0
			}
		}
	}
}

// work makes the worker's own run of calls, and then any that are left, from the far end.
func (l *loop) work(worker, workers int) {
	n := len(l.taken)
	start, end := n*worker/workers, n*(worker+1)/workers
	for i := start; i < end; i++ {
		l.try(i)
	}
	for k := 1; k <= n-(end-start); k++ {
		l.try((start - k + n) % n)
	}
}

func (l *loop) try(i int) {
	if l.taken[i].Load() || l.taken[i].Swap(true) {
		return
	}
	defer l.fault.Catch(l.done)
	l.body(i)
	l.done()
}

// done counts a call that has ended.
func (l *loop) done() {
	if l.left.Add(-1) == 0 {
		l.finished.Done()
	}
}
