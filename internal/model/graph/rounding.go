package graph

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// roundingRadius bounds the relative error of up to four roundings to float64, short of underflow.
const roundingRadius = roundoff.Ops4

// generously scales a computed radius past the error of a library function and a few operations on it.
const generously = 1 + 0x1p-40

// tiny is the magnitude above which neither a product nor its rounding error underflows.
const tiny = 0x1p-900

func radiusUnless(exact bool) float64 {
	if exact {
		return 0
	}
	return roundingRadius
}

// inRange reports whether x is finite and so far from zero that its rounding was relative.
func inRange(x float64) bool { return tiny <= math.Abs(x) && !math.IsInf(x, 0) }

// sum returns a + b, and whether that is exact.
func sum(a, b float64) (s float64, exact bool) {
	s = a + b
	return s, s-a == b && s-b == a // the subtraction of the larger operand never rounds
}

// isProduct reports whether a·b is certainly equal to p.
func isProduct(a, b, p float64) bool {
	if a == 0 || b == 0 {
		return p == 0
	}
	return inRange(p) && math.FMA(a, b, -p) == 0
}

// quotient returns a / b, and whether that is certainly exact.
func quotient(a, b float64) (q float64, exact bool) {
	q = a / b
	return q, isProduct(q, b, a)
}
