package memory

import (
	"sync"
	"sync/atomic"
)

// A Once is a value that is made when it is first needed, by work that may run short. Unlike [sync.Once] it does not
// count a call that panics, so nobody gets half a value, and a [Shortage] does not outlast its cause. The zero
// value is ready.
type Once[T any] struct {
	made  atomic.Bool
	turn  sync.Mutex
	value T
}

// Get returns the value, which build makes if no earlier call has.
func (o *Once[T]) Get(build func() T) T {
	if o.made.Load() {
		return o.value
	}
	o.turn.Lock()
	defer o.turn.Unlock()
	if !o.made.Load() {
		o.value = build()
		o.made.Store(true)
	}
	return o.value
}
