package parallel

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A Fault carries the first panic of some goroutines to the one that waits for them, where it can be
// recovered. The zero value holds none.
type Fault struct{ first atomic.Pointer[any] }

// Catch must be deferred. If its goroutine panics, it records that and calls stop.
func (f *Fault) Catch(stop func()) {
	r := recover()
	if r == nil {
		return
	}
	if _, short := r.(memory.Shortage); !short {
		r = fmt.Sprintf("%v\n%s", r, debug.Stack())
	}
	f.record(r)
	stop()
}

func (f *Fault) record(r any) { f.first.CompareAndSwap(nil, &r) }

// Raise panics with what was caught, if anything.
func (f *Fault) Raise() {
	if r := f.first.Load(); r != nil {
		panic(*r)
	}
}
