package robust

import (
	"context"
	"fmt"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// Each examines the samples with the given numbers side by side, and calls done with each outcome, from one
// goroutine at a time. It stops at the first error, which it returns, or when ctx ends, which is no error.
// An examination that either of those cut short is dropped.
func Each[T any](
	ctx context.Context, workers int, samples []int, examine func(context.Context, int) (T, error), done func(T),
) error {
	inner, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var mutex sync.Mutex
	parallel.For(workers, len(samples), func(_, k int) {
		if inner.Err() != nil {
			return
		}
		defer memory.Catch(func(err error) { fail(fmt.Errorf("sample %d: %w", samples[k], err)) })
		outcome, err := examine(inner, samples[k])
		if err != nil {
			fail(fmt.Errorf("sample %d: %w", samples[k], err))
		}
		mutex.Lock()
		defer mutex.Unlock()
		if inner.Err() == nil {
			done(outcome)
		}
	})
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(inner)
}
