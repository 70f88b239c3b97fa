package lodestar

// A Shard is one of Count equal shares of a list: every Count-th item, starting with the Index-th.
// Index counts from 1. The zero value is the whole list.
type Shard struct{ Index, Count int }

// Has reports whether the item at place i, from 0, is in the shard.
func (s Shard) Has(i int) bool { return s.Count == 0 || i%s.Count == s.Index-1 }
