package prune

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// threshold returns the magnitude at or below which things go: that at the given share of the
// sorted list, or none for a share of 0. It overwrites the list, which is not empty.
func threshold(magnitudes []float64, sparsity float64) float64 {
	if sparsity == 0 {
		return math.Inf(-1)
	}
	return ranked(magnitudes, int(sparsity*float64(len(magnitudes))))
}

// ranked returns what sorting would put at place k, in linear time, and overwrites the magnitudes.
// Their bits are in the same order as they are, so it settles those a byte at a time.
func ranked(magnitudes []float64, k int) float64 {
	for shift := 56; shift >= 0; shift -= 8 {
		var counts [256]int
		for _, m := range magnitudes {
			counts[byte(math.Float64bits(m)>>shift)]++
		}
		digit := byte(0)
		for ; k >= counts[digit]; digit++ {
			k -= counts[digit]
		}
		magnitudes = slices.DeleteFunc(magnitudes, func(m float64) bool { return byte(math.Float64bits(m)>>shift) != digit })
	}
	return magnitudes[0]
}

func appendMagnitudes(list []float64, t network.Tensor) []float64 {
	list = slices.Grow(list, t.Len())
	for i := range t.Len() {
		list = append(list, math.Abs(t.At(i)))
	}
	return list
}
