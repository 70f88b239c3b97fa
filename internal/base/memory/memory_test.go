package memory

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
)

const mib = 1 << 20

// hold gives the test a budget, whose watch it runs itself.
func hold(t *testing.T, aim, ceiling int64) *budget {
	earlier := debug.SetMemoryLimit(-1)
	b := &budget{ceiling: Ceiling{ceiling, "the test"}}
	b.setLimit(aim)
	current.Store(new(func() *budget { return b }))
	t.Cleanup(func() {
		current.Store(nil)
		debug.SetMemoryLimit(earlier)
	})
	return b
}

func fits(bytes int) bool { return Attempt(func() { Make[byte](bytes) }) }

func TestOnlyWhatIsLiveCounts(t *testing.T) {
	hold(t, 128*mib, 128*mib)
	for range 4 {
		if !fits(80 * mib) {
			t.Fatal("garbage takes up the budget")
		}
	}
	live := Make[byte](80 * mib)
	if fits(80*mib) || !fits(10*mib) {
		t.Error("the budget does not go by what is left")
	}
	if spared := Share(80 * mib); spared <= 0 || spared > 24*mib {
		t.Errorf("%d MiB are spared", spared/mib)
	}
	runtime.KeepAlive(live)
}

func TestSpareStorageInPoolsDoesNotCount(t *testing.T) {
	hold(t, 128*mib, 128*mib)
	var pool sync.Pool
	pool.Put(new(Make[byte](80 * mib)))
	if !fits(80 * mib) {
		t.Error("what a pool holds takes up the budget")
	}
	runtime.KeepAlive(&pool)
}

func TestOnceTriesAgainAfterAShortage(t *testing.T) {
	hold(t, 64*mib, 64*mib)
	var once Once[int]
	get := func(bytes int) int { return once.Get(func() int { return len(Make[byte](bytes)) }) }
	if Attempt(func() { get(80 * mib) }) || get(mib) != mib || get(80*mib) != mib {
		t.Error("the value is not that of the first call that fitted")
	}
}

func TestTheAimGivesWayToNeedButNotToWishes(t *testing.T) {
	hold(t, 64*mib, 256*mib)
	if Spares(100*mib) || !fits(100*mib) || fits(300*mib) {
		t.Error("the aim or the ceiling does not hold")
	}
}

func TestWithoutALimitNothingIsRefused(t *testing.T) {
	if !Spares(1<<50) || !Attempt(func() { Need(1 << 50) }) {
		t.Error("a library's caller is held to a budget")
	}
}

func TestAttemptPassesOnOtherPanics(t *testing.T) {
	defer func() {
		if r := recover(); r != "fault" {
			t.Errorf("recovered %v", r)
		}
	}()
	Attempt(func() { panic("fault") })
}

func TestTheWatchStopsTheInnermostWorkAndThenTheProcess(t *testing.T) {
	b := hold(t, 256*mib, 256*mib)
	list, done := Watch(t.Context())
	defer done()
	instance, done := Watch(list)
	defer done()
	var aborted error
	abort := func(err error) { aborted = err }
	runtime.GC()
	live := make([]byte, b.limit.Load()+4*mib-held())
	b.relieve(abort)
	if _, short := errors.AsType[Shortage](context.Cause(instance)); !short || list.Err() != nil || aborted != nil {
		t.Errorf("just past the limit: %v, %v, %v", context.Cause(instance), list.Err(), aborted)
	}
	more := make([]byte, 20*mib)
	if b.relieve(abort); aborted == nil {
		t.Error("the process goes on far past the limit")
	}
	runtime.KeepAlive(live)
	runtime.KeepAlive(more)
}
