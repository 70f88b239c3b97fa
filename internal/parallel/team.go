package parallel

import (
	"sync"
	"sync/atomic"
)

// patience is how often a goroutine looks for news before it sleeps: some tens of microseconds.
const patience = 1 << 17

// A Team runs loops that are too short for [For]: its helpers stay awake from one loop to the next.
// The caller never waits for a helper that has not started, so a busy machine costs little.
type Team struct {
	current atomic.Pointer[loop]
	wake    chan struct{}
}

type loop struct {
	n          int64
	body       func(i int)
	next, done atomic.Int64
	finished   sync.WaitGroup
}

// NewTeam returns a team of the caller and workers−1 helpers. It must be closed.
func NewTeam(workers int) *Team {
	t := &Team{wake: make(chan struct{}, max(workers-1, 0))}
	for range cap(t.wake) {
		go t.help()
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
	l := &loop{n: int64(n), body: body}
	l.finished.Add(1)
	t.current.Store(l)
	for range min(n-1, cap(t.wake)) - len(t.wake) {
		t.wake <- struct{}{}
	}
	l.work()
	for spins := 0; spins < patience && l.done.Load() < l.n; spins++ {
	}
	l.finished.Wait()
}

func (t *Team) help() {
	var last *loop
	for range t.wake {
		for spins := 0; spins < patience; spins++ {
			if l := t.current.Load(); l != last {
				l.work()
				last, spins = l, 0
			}
		}
	}
}

func (l *loop) work() {
	for i := l.next.Add(1) - 1; i < l.n; i = l.next.Add(1) - 1 {
		l.body(int(i))
		if l.done.Add(1) == l.n {
			l.finished.Done()
		}
	}
}
