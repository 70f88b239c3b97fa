package run

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// How long work may take, after its context has ended, to hand over what it has: a search, which has little, and
// other work, such as bounds that must still reach the outputs.
const (
	grace     = 250 * time.Millisecond
	longGrace = 750 * time.Millisecond
)

// Within returns the error of some work. If that goes on long after ctx has ended, Within returns the cause, and
// leaves the work running: the caller must then touch nothing that the work writes.
func Within(ctx context.Context, work func() error) error {
	_, err := await(ctx, longGrace, work)
	return err
}

// WithinAtFirst is [Within] until the work calls keep. From then on it has something to save, and is waited for.
func WithinAtFirst(ctx context.Context, work func(keep func()) error) error {
	first, abandon := context.WithCancelCause(context.Background())
	defer abandon(nil)
	stop := context.AfterFunc(ctx, func() { abandon(context.Cause(ctx)) })
	defer stop()
	return Within(first, func() error { return work(func() { stop() }) })
}

// await is [Within] with any patience. If the work is left running, late tells of its end.
func await(ctx context.Context, patience time.Duration, work func() error) (late <-chan error, _ error) {
	done := make(chan error, 1)
	go func() { done <- guarded(work) }()
	select {
	case err := <-done:
		return nil, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return nil, err
	case <-time.After(patience):
		return done, context.Cause(ctx)
	}
}

// guarded turns a panic into an error, so that a batch survives it. One for a fault has its stack.
func guarded(f func() error) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case memory.Shortage:
			err = r
		default:
			err = fmt.Errorf("internal error; please report it with the files: %v\n%s", r, debug.Stack())
		}
	}()
	return f()
}
