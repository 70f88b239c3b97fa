package kernel

import "math"

// A twofold number is the sum of two float64s, a high and a low word, and has about twice their precision. In a row
// of cells, each [TwofoldLanes] high words are followed by their low words.
const TwofoldLanes = 8

// A twofold sum starts from an offset that is large enough to keep all partial sums within a factor of 2 of each other.
// What a step adds to the high word is then an exact difference, and one more multiply-add finds what it has lost.
//
// Let S be at least Σ |w|·|high word| over the n terms, let each low word be at most 2⁻⁵³ of its high word, and
// let the offset be [TwofoldOffset]·S. Each step loses at most 5.1·2⁻⁵³·S to the low word, which takes two roundings
// a step. Summed over its partial sums, that is less than [TwofoldError](n)·S, short of underflow.
const TwofoldOffset = 4

// TwofoldError returns the error of a twofold sum of n < 2³⁰ terms, as a share of their magnitudes.
func TwofoldError(n int) float64 { return 6 * float64(n+2) * float64(n+2) * 0x1p-106 }

// AddTwofold returns the sum (high, low) plus w times (xHigh, xLow).
func AddTwofold(high, low, w, xHigh, xLow float64) (_, _ float64) {
	next := math.FMA(w, xHigh, high)
	return next, math.FMA(w, xLow, low) + math.FMA(w, xHigh, high-next)
}

// EndTwofold takes the offset off a sum, exactly, and returns it with the least low word (Knuth's TwoSum).
func EndTwofold(high, low, offset float64) (_, _ float64) {
	high -= offset
	sum := high + low
	added := sum - high
	return sum, (high - (sum - added)) + (low - added)
}

// MulTwofold is [Set.MulPicked] with the steps of [AddTwofold], for float64. lanes counts both words.
func (s *Set[T]) MulTwofold(dst, src, w []T, rows, cols []Pick, lanes int) {
	if len(cols) > 0 {
		s.mulTwofold(dst, src, w, rows, cols, lanes)
	}
}

func mulTwofold[T Float](dst, src, w []T, rows, cols []Pick, lanes int) {
	const n = TwofoldLanes
	for _, row := range rows {
		for lane := 0; lane < lanes; lane += 2 * n {
			y := (*[2 * n]T)(dst[int(row%PickWeight)+lane:])
			for _, col := range cols {
				a, x := float64(w[row/PickWeight+col/PickWeight]), (*[2 * n]T)(src[int(col%PickWeight)+lane:])
				for i := range n {
					high, low := AddTwofold(float64(y[i]), float64(y[n+i]), a, float64(x[i]), float64(x[n+i]))
					y[i], y[n+i] = T(high), T(low)
				}
			}
		}
	}
}
