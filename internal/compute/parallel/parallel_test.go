package parallel

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

func TestTeamRunsEachCallOnce(t *testing.T) {
	for _, workers := range []int{0, 1, 2, 5} {
		team := NewTeam(workers)
		for n := range 200 {
			calls := make([]int, n)
			team.For(n, func(i int) { calls[i]++ })
			for i, count := range calls {
				if count != 1 {
					t.Fatalf("%d workers made call %d of %d %d times", workers, i, n, count)
				}
			}
		}
		team.Close()
	}
}

func TestPanicsComeBackToTheCaller(t *testing.T) {
	team := NewTeam(3)
	defer team.Close()
	for name, loop := range map[string]func(n int, body func(i int)){
		"For":  func(n int, body func(i int)) { For(3, n, func(_, i int) { body(i) }) },
		"Team": team.For,
	} {
		for bad := range 3 {
			var started, running atomic.Int64
			var caught any
			func() {
				defer func() { caught = recover() }()
				loop(3, func(i int) {
					running.Add(1)
					defer running.Add(-1)
					for started.Add(1); started.Load() < 3; { // so that each call has a worker of its own
						runtime.Gosched()
					}
					if i == bad {
						panic("at fault")
					}
				})
			}()
			if !strings.HasPrefix(fmt.Sprint(caught), "at fault") || running.Load() != 0 {
				t.Errorf("%s, call %d: caught %v, with %d calls running", name, bad, caught, running.Load())
			}
		}
	}
}

func TestForWorkKeepsToItsWorkers(t *testing.T) {
	for _, c := range []struct{ workers, numbers, most int }{{0, 1 << 30, 1}, {1, 1 << 30, 1}, {2, 1 << 30, 2}, {8, 100, 1}} {
		var running, calls atomic.Int64
		ForWork(c.workers, c.numbers, 1000, func(int) {
			if n := running.Add(1); n > int64(c.most) {
				t.Errorf("%+v: %d calls at once", c, n)
			}
			runtime.Gosched()
			running.Add(-1)
			calls.Add(1)
		})
		if calls.Load() != 1000 {
			t.Errorf("%+v: %d calls", c, calls.Load())
		}
	}
}
