// Package roundoff names the allowances that error terms make for float64 arithmetic.
package roundoff

// Unit is the greatest relative error of one operation that does not underflow.
const Unit = 0x1p-53

// OpsN covers the relative error of N operations, fused or not, with a factor of 2 to spare. So
// x·(1 + OpsN), as computed, is at least the true value of an x ≥ 0 that took N operations with no cancelling.
const (
	Ops1  = 2 * Unit
	Ops2  = 4 * Unit
	Ops4  = 8 * Unit
	Ops16 = 32 * Unit
)

// The absolute errors of numbers too small to represent.
const (
	Tiny      = 0x1p-1022 // covers what a few operations lose
	Underflow = 0x1p-1000 // covers what a sum of products of any length loses
)
