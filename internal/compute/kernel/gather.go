package kernel

import (
	"slices"
)

// Gather returns the entries of src at the given indices, in *scratch.
func Gather(scratch *[]float64, src []float64, indices []int32) []float64 {
	dst := Resize(*scratch, len(indices))
	for i, at := range indices {
		dst[i] = src[at]
	}
	*scratch = dst
	return dst
}

// Extend lengthens s by n entries, which are undefined. Doubling copies far less than append's policy.
func Extend(s []float64, n int) []float64 {
	if len(s)+n > cap(s) {
		s = slices.Grow(s, max(n, len(s)))
	}
	return s[:len(s)+n]
}
