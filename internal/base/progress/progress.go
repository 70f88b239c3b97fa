// Package progress tells whoever watches a run how far a long step has come. It is for showing, and steers nothing.
package progress

import "context"

// A Watcher hears that a step has done so many of its parts. The total is 0 if it is not known. Several
// goroutines may call it at once, and often.
type Watcher func(step string, done, total int)

type key struct{}

// Watched returns a context under which the steps report to w.
func Watched(ctx context.Context, w Watcher) context.Context { return context.WithValue(ctx, key{}, w) }

// Report tells the watcher of ctx, if there is one.
func Report(ctx context.Context, step string, done, total int) {
	if w, ok := ctx.Value(key{}).(Watcher); ok {
		w(step, done, total)
	}
}
