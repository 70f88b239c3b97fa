package memory

import (
	"context"
	"slices"
	"sync"
	"time"
)

// watchInterval is too short for a thread to fill more than a few per cent of a small limit.
const watchInterval = 5 * time.Millisecond

// leastOverrun is what work may take while it stops, however small the limit.
const leastOverrun = 16 << 20

// A watcher is some work that can be stopped.
type watcher struct {
	stop   context.CancelCauseFunc
	parent *watcher
}

type watcherKey struct{}

var watchers struct {
	sync.Mutex
	list []*watcher
}

// Watch returns a context that ends with a [Shortage] once the process holds too much. Where watched work has watched
// parts, only those end, so a list goes on after an instance that does not fit. Call done when the work has ended.
func Watch(parent context.Context) (ctx context.Context, done func()) {
	w := new(watcher)
	w.parent, _ = parent.Value(watcherKey{}).(*watcher)
	ctx, w.stop = context.WithCancelCause(context.WithValue(parent, watcherKey{}, w))
	watchers.Lock()
	defer watchers.Unlock()
	watchers.list = append(watchers.list, w)
	return ctx, func() {
		w.stop(nil)
		watchers.Lock()
		defer watchers.Unlock()
		watchers.list = slices.DeleteFunc(watchers.list, func(other *watcher) bool { return other == w })
	}
}

// stopInnermost ends the work that has no watched parts.
func stopInnermost(cause error) {
	watchers.Lock()
	defer watchers.Unlock()
	for _, w := range watchers.list {
		if !slices.ContainsFunc(watchers.list, func(part *watcher) bool { return part.parent == w }) {
			w.stop(cause)
		}
	}
}

func (b *budget) watch(abort func(error)) {
	for range time.Tick(watchInterval) {
		if held() > b.limit.Load() {
			b.relieve(abort)
		}
	}
}

// relieve collects the garbage, and stops the work if that is not enough.
func (b *budget) relieve(abort func(error)) {
	b.turn.Lock()
	defer b.turn.Unlock()
	if b.makeRoom(0) || held() <= b.limit.Load() {
		return
	}
	stopInnermost(Shortage{b.ceiling})
	if limit := b.limit.Load(); held()-limit > max(limit/marginParts, leastOverrun) {
		abort(Shortage{b.ceiling})
	}
}
