package build

import (
	"iter"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// A span encloses an entry of a constant.
type span struct{ lo, hi float64 }

// runtimeSpread is by how many roundings runtimes may differ on a constant that is not exact.
const runtimeSpread = 4

// spans encloses each entry of a constant as stored, in real arithmetic and in any runtime.
func (v *Tensor) spans() []span {
	spans := make([]span, v.Value.Len())
	exact, spread := v.Value, runtimeSpread*epsilon(v.Type)
	if v.unrounded != nil {
		exact, spread = v.unrounded(), 0
	}
	for i := range spans {
		s := span{exact.At(i), exact.At(i)}
		if exact.Radius != nil && exact.Radius[i] != 0 {
			radius := exact.Radius[i] + spread*math.Abs(s.lo)
			s = span{math.Nextafter(s.lo-radius, math.Inf(-1)), math.Nextafter(s.hi+radius, math.Inf(1))}
		}
		spans[i] = span{min(s.lo, v.Value.At(i)), max(s.hi, v.Value.At(i))}
	}
	return spans
}

// epsilon bounds the relative error of one rounding to the type.
func epsilon(t Type) float64 {
	return [...]float64{network.Float16: 0x1p-11, network.Float32: 0x1p-24, network.Float64: 0x1p-53}[t.Element()]
}

// unrounded returns the field of that name for the result of op, or nil.
func unrounded(op network.Op, args []network.Tensor) func() network.Tensor {
	_, arithmetic := op.(network.Binary)
	if !arithmetic || slices.ContainsFunc(args, func(t network.Tensor) bool { return t.Radius != nil }) {
		return nil
	}
	return func() network.Tensor {
		t, _ := network.Apply(op, network.Float64, args...) // it has taken these shapes
		return t
	}
}

// isLevel reports whether f is constant on s. It must be monotone on each side of zero.
func isLevel(f func(float64) float64, s span) bool {
	return f(s.lo) == f(s.hi) && f(s.lo) == f(min(max(s.lo, 0), s.hi))
}

// isLevelOnBoth reports whether f is constant on a and b. It must be monotone in each operand on each
// side of where they are equal.
func isLevelOnBoth(f func(x, y float64) float64, a, b span) bool {
	want := f(a.lo, b.lo)
	if shared := max(a.lo, b.lo); shared <= min(a.hi, b.hi) && f(shared, shared) != want {
		return false
	}
	return f(a.lo, b.hi) == want && f(a.hi, b.lo) == want && f(a.hi, b.hi) == want
}

// inexactPairs yields the spans of two constants at each position of the shape where one is more than a point.
func inexactPairs(a, b *Tensor, shape network.Shape) iter.Seq2[int, [2]span] {
	return func(yield func(int, [2]span) bool) {
		if a.IsExact() && b.IsExact() {
			return
		}
		left := index.Pick(index.Expand(a.Shape, shape), a.spans())
		for i, right := range index.Pick(index.Expand(b.Shape, shape), b.spans()) {
			if (left[i].lo != left[i].hi || right.lo != right.hi) && !yield(i, [2]span{left[i], right}) {
				return
			}
		}
	}
}
