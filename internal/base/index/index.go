// Package index builds and applies the maps that rearrange row-major tensors. Entry i of a map is the
// position that entry i of the result is read from, or negative for a zero.
//
// All shapes must be valid; see network.Shape.Check.
package index

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// Pick applies a map to the arguments, flattened and joined.
func Pick[T any](index []int32, args ...[]T) []T {
	x := args[0]
	if len(args) > 1 {
		x = slices.Concat(args...)
	}
	y := memory.Make[T](len(index))
	for i, at := range index {
		if at >= 0 {
			y[i] = x[at]
		}
	}
	return y
}

// Stretch broadcasts entries from one shape to another. It returns x itself if the sizes are equal.
func Stretch[T any](x []T, from, to []int) []T {
	if len(x) == size(to) {
		return x
	}
	return Pick(Expand(from, to), x)
}

// Take returns the map between shapes of equal rank whose position i along each axis reads position
// source(axis, i), or yields zeros if that is negative.
func Take(in, out []int, source func(axis, i int) int) []int32 {
	strides := Strides(in)
	return grid(out, func(a, i int) int {
		if at := source(a, i); at >= 0 {
			return at * strides[a]
		}
		return -1
	})
}

// Strided returns the map in which a step along each axis moves by its stride.
func Strided(shape, strides []int) []int32 {
	return grid(shape, func(a, i int) int { return i * strides[a] })
}

// Expand returns the map that broadcasts one shape to another.
func Expand(from, to []int) []int32 {
	from = append(slices.Repeat([]int{1}, len(to)-len(from)), from...)
	return Take(from, to, func(a, i int) int { return min(i, from[a]-1) })
}

// Strides returns the distance between neighbours along each axis.
func Strides(shape []int) []int {
	strides := make([]int, len(shape))
	for a := range shape {
		strides[a] = size(shape[a+1:])
	}
	return strides
}

// grid returns the map whose entry at (i, j, ...) is offset(0, i) + offset(1, j) + ..., or negative if
// one of those is.
func grid(shape []int, offset func(axis, i int) int) []int32 {
	index := memory.Make[int32](size(shape))
	// The map of the last axes is at the front, and each earlier axis repeats it.
	for a, n := len(shape)-1, 1; a >= 0 && len(index) > 0; a, n = a-1, n*shape[a] {
		for i := shape[a] - 1; i >= 0; i-- {
			step, row := int32(offset(a, i)), index[i*n:][:n]
			for j, at := range index[:n] {
				row[j] = at + step
				if at < 0 || step < 0 {
					row[j] = -1
				}
			}
		}
	}
	return index
}

func size(shape []int) int {
	n := 1
	for _, d := range shape {
		n *= d
	}
	return n
}
