package ops

import (
	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// Along returns the index map whose position i along one axis, of the given size, reads position source(i).
func Along(kind string, in network.Shape, axis, size int, source func(i int) int) network.Select {
	return network.Take(kind, in, With(in, axis, size), func(a, i int) int {
		if a == axis {
			return source(i)
		}
		return i
	})
}

// Expand returns the index map that broadcasts one shape to another, which [Broadcast] gave.
func Expand(from, to network.Shape) network.Select {
	return network.Select{Kind: "Expand", Shape: to, Index: index.Expand(from, to)}
}

// Tile returns the index map that repeats a tensor until it fills a shape of equal rank.
func Tile(in, out network.Shape) network.Select {
	return network.Take("Tile", in, out, func(a, i int) int { return i % in[a] })
}

// A Padding says what lies beyond the ends of an axis.
type Padding int

// The kinds of padding.
const (
	Constant Padding = iota
	Reflect          // the axis backwards, without repeating its end
	Edge
	Circular
)

// Source returns the position that stands for position i of a padded axis, or −1 for the constant.
func (p Padding) Source(i, size int) int {
	switch {
	case 0 <= i && i < size:
		return i
	case p == Constant:
		return -1
	case p == Edge || size == 1:
		return min(max(i, 0), size-1)
	case p == Circular:
		return (i%size + size) % size
	}
	period := 2 * (size - 1)
	i = (i%period + period) % period
	return min(i, period-i)
}
