package run

import (
	"maps"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// Proofs counts proofs by the arithmetic in which they hold.
type Proofs map[lodestar.Arithmetic]int

// String returns the counts in words, such as "3 in float32, 1 in real arithmetic only".
func (p Proofs) String() string {
	var parts []string
	for _, arithmetic := range slices.Sorted(maps.Keys(p)) {
		name := string(arithmetic)
		if arithmetic == lodestar.ArithmeticReal {
			name = "real arithmetic only"
		}
		parts = append(parts, words.Whole(p[arithmetic])+" in "+name)
	}
	return strings.Join(parts, ", ")
}
