package prune

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRankedAgreesWithSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	magnitudes := []float64{0, 0, 1, 1, math.Nextafter(1, 2), math.MaxFloat64, math.SmallestNonzeroFloat64}
	for range 200 {
		magnitudes = append(magnitudes, math.Abs(rng.NormFloat64()), float64(rng.IntN(9)))
	}
	for k, want := range slices.Sorted(slices.Values(magnitudes)) {
		if got := ranked(slices.Clone(magnitudes), k); got != want {
			t.Errorf("place %d has %v, want %v", k, got, want)
		}
	}
}
