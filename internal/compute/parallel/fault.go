package parallel

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

// A Fault carries the first panic of some goroutines to the one that waits for them, where it can be
// recovered. The zero value holds none.
type Fault struct{ first atomic.Value }

// Catch must be deferred. If its goroutine panics, it records that and calls stop.
func (f *Fault) Catch(stop func()) {
	if r := recover(); r != nil {
		f.first.CompareAndSwap(nil, fmt.Sprintf("%v\n%s", r, debug.Stack()))
		stop()
	}
}

// Raise panics with what was caught, if anything.
func (f *Fault) Raise() {
	if r := f.first.Load(); r != nil {
		panic(r)
	}
}
