package replay

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Values are numbers that may be infinite or NaN.
type Values []float64

// String puts commas between the values, with no more digits than tell float32 values apart if all are such.
func (v Values) String() string {
	bits := 32
	if slices.ContainsFunc(v, func(x float64) bool { return !math.IsNaN(x) && float64(float32(x)) != x }) {
		bits = 64
	}
	return v.join(func(x float64) string { return strconv.FormatFloat(x, 'g', -1, bits) })
}

// MarshalJSON gives each value exactly, or as null if it is not finite.
func (v Values) MarshalJSON() ([]byte, error) {
	return []byte("[" + v.join(func(x float64) string {
		if !roundoff.Finite(x) {
			return "null"
		}
		return strconv.FormatFloat(x, 'g', -1, 64)
	}) + "]"), nil
}

func (v Values) join(spell func(float64) string) string {
	words := make([]string, len(v))
	for i, x := range v {
		words[i] = spell(x)
	}
	return strings.Join(words, ",")
}
