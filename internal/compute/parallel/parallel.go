// Package parallel spreads a loop over goroutines. A panic in a loop's body is raised again on the
// calling goroutine, once no call is running.
package parallel

import (
	"sync"
	"sync/atomic"
)

// For calls body for each i from 0 to n−1, on up to the given number of workers, and waits for all
// of the calls. Worker 0 is the calling goroutine, and no worker runs two calls at once.
func For(workers, n int, body func(worker, i int)) {
	var next atomic.Int64
	var fault Fault
	loop := func(worker int) {
		defer fault.Catch(func() { next.Store(int64(n)) })
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			body(worker, i)
		}
	}
	var group sync.WaitGroup
	for worker := 1; worker < min(workers, n); worker++ {
		group.Go(func() { loop(worker) })
	}
	loop(0)
	group.Wait()
	fault.Raise()
}

// ForWork is [For], but stays on the calling goroutine unless the loop touches enough numbers to pay for more.
func ForWork(workers, numbers, n int, body func(i int)) {
	if numbers < 1<<17 {
		workers = 1
	}
	For(workers, n, func(_, i int) { body(i) })
}
