// Package parallel spreads a loop over goroutines.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// For calls body for each i from 0 to n−1, on up to the given number of workers, and waits for all
// of the calls. Worker 0 is the calling goroutine, and no worker runs two calls at once.
// A panic in any call is raised again on the calling goroutine, where it can be recovered.
func For(workers, n int, body func(worker, i int)) {
	var next atomic.Int64
	var fault atomic.Value
	loop := func(worker int) {
		defer func() {
			if r := recover(); r != nil {
				next.Store(int64(n))
				fault.CompareAndSwap(nil, fmt.Sprintf("%v\n%s", r, debug.Stack()))
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			body(worker, i)
		}
	}
	var group sync.WaitGroup
	for worker := 1; worker < min(workers, n); worker++ {
		group.Go(func() { loop(worker) })
	}
	loop(0)
	if group.Wait(); fault.Load() != nil {
		panic(fault.Load())
	}
}

// ForWork is [For] on every core if the loop touches enough numbers to pay for that, and else on one.
func ForWork(numbers, n int, body func(i int)) {
	workers := 1
	if numbers >= 1<<17 {
		workers = runtime.GOMAXPROCS(0)
	}
	For(workers, n, func(_, i int) { body(i) })
}
