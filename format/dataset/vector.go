package dataset

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A vector is a list of numbers in float32, and in float64 too if float32 rounds any of them.
type vector struct {
	single []float32
	double []float64
}

func (v *vector) add(x float64) {
	if v.double == nil && float64(float32(x)) != x {
		v.double = memory.Make[float64](cap(v.single))[:len(v.single)]
		for i, earlier := range v.single {
			v.double[i] = float64(earlier)
		}
	}
	v.single = append(v.single, float32(x))
	if v.double != nil {
		v.double = append(v.double, x)
	}
}

func (v vector) at(i int) float64 {
	if v.double != nil {
		return v.double[i]
	}
	return float64(v.single[i])
}

// transpose transposes every rows × cols matrix in v.
func (v vector) transpose(rows, cols int) {
	transposeEach(v.single, rows, cols)
	transposeEach(v.double, rows, cols)
}

func transposeEach[T any](values []T, rows, cols int) {
	if len(values) == 0 {
		return
	}
	old := memory.Make[T](rows * cols)
	for m := range slices.Chunk(values, len(old)) {
		copy(old, m)
		for r := range rows {
			for c, v := range old[r*cols : (r+1)*cols] {
				m[c*rows+r] = v
			}
		}
	}
}

// section returns the entries from i up to j of a list that may be nil.
func section[T any](list []T, i, j int) []T {
	if list == nil {
		return nil
	}
	return list[i:j:j]
}
