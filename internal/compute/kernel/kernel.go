// Package kernel holds all SIMD code: generated assembly for AVX-512, AVX2 and NEON, a portable twin
// that defines each kernel, and the choice among them at run time.
//
// Data is laid out as [row][lane]. A row is a neuron; a lane is whatever the caller does many of: a
// subproblem, a neuron to bound, an attack's restart or a training sample. The number of lanes,
// width, is always a result of [Width]. The assembly checks no bounds.
//
// Variants may differ in the order of sums and in fusing multiply-adds, so an error term must
// allow for any order and for either.
package kernel

//go:generate go run -C gen . -out ../kernel_amd64.s -stubs ../kernel_amd64.go -pkg kernel

import (
	"fmt"
	"unsafe"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// Float is a precision in which the kernels exist.
type Float interface{ float32 | float64 }

// Sizes of the per-neuron records that the kernels read: the lower side, then the upper.
const (
	LineSize   = 4  // a side is slope, intercept
	PencilSize = 12 // a side is the fields of relax.Pencil, in order
)

// A Set is one variant of the kernels in one precision. In each elementwise kernel the length of
// the first slice gives the number of rows.
type Set[T Float] struct {
	mul        func(dst, src, w []T, rows, cols []int32, rowStep, colStep, dstStride, srcStride, lanes int)
	mulPicked  func(dst, src, w []T, rows, cols []Pick, lanes int)
	mulTwofold func(dst, src, w []T, rows, cols []Pick, lanes int) // only in float64
	outer      func(w, a, b []T, rows, cols []int32, width int)
	axpy       func(y, x []T, a T)
	dot        func(w, x []T) T
	dotAbs     func(w, x []T) T
	axpyNorm   func(w, x []T, a T) T

	// Fill sets every lane of row j to b[j].
	Fill func(z, b []T, width int)
	// Collect adds to d the least of a·x over the box c ± r.
	Collect func(a, d, c, r []T, width int)
	// Corner replaces a by the corner of the box c ± r that minimises a·x.
	Corner func(a, c, r []T, width int)
	// Rectify replaces z by max(z, 0).
	Rectify func(z []T, width int)
	// Gate zeroes g wherever h is not positive.
	Gate func(g, h []T, width int)
	// Leak multiplies g by each lane's leak wherever h is not positive.
	Leak func(g, h, leak []T, width int)

	// TryL2 takes the step pull·reach − offset on each side, within its room; see [SideSize]. The pull is |a|·axis. It
	// adds pull·step to taken, step·(step + 2·offset) to cost and, unless the step is at a limit, pull² to slope.
	TryL2 func(a, reach, taken, cost, slope, sides []T, width int)
	// StepL2 replaces a by the point that those steps lead to, once they are scaled within their room.
	StepL2 func(a, reach, scale, sides []T, width int)
	// TryL1 takes all the room of each side whose pull is above the price. It adds pull·step to taken, and step to cost.
	TryL1 func(a, price, taken, cost, sides []T, width int)
	// StepL1 replaces a by the point that takes all the room above the price dear, and a share of it above cheap.
	StepL1 func(a, cheap, dear, share, sides []T, width int)

	// LinesBack turns coefficients a of f(z) into coefficients of z, by the lower line where a ≥ 0 and
	// the upper one elsewhere, and adds the intercepts' part to d.
	LinesBack func(a, d, lines []T, width int)
	// PencilsBack is LinesBack with each lane's own line, α = Start + p. It clamps p so that α lies
	// in [0, 1], and copies a to saved.
	PencilsBack func(a, saved, p, d, pencils []T, width int)
	// PencilsForward sends z through the lines that PencilsBack chose, and replaces saved by the
	// bound's gradient in p.
	PencilsForward func(z, saved, p, pencils []T, width int)

	// PhasesBack is PencilsBack for ReLUs with each lane's own bounds l ≤ 0 ≤ u. Where l < 0 < u, p is
	// the lower slope; elsewhere scale·p is the multiplier of the split. It adds to d the least of
	// a·relu(z) − λ·z over [l, u], which is valid for whatever coefficient λ it leaves in a.
	PhasesBack func(a, saved, p, l, u, d []T, scale T, width int)
	// PhasesForward is PencilsForward for PhasesBack; the gradient leaves out the factor scale. It also
	// moves mean towards z by the fraction rate.
	PhasesForward func(z, saved, mean, p, l, u []T, rate T, width int)

	// Adam moves m towards g by rate1 and v towards g² by rate2, then adds step·m/√v to p.
	Adam func(p, m, v, g, step []T, rate1, rate2 T, width int)
	// Blend moves dst towards src by each lane's share.
	Blend func(dst, src, share []T, width int)
	// Descend moves m towards g by rate, then x against the sign of m by step times the side of the
	// box [lo, hi], staying inside it.
	Descend func(x, m, g, step, lo, hi []T, rate T, width int)

	// Raise sets best to x and winner to tag wherever x is above best.
	Raise func(best, winner, x []T, tag T, width int)
	// Route adds g to dst wherever winner is tag.
	Route func(dst, g, winner []T, tag T, width int)
}

// A Variant is the kernels for one instruction set.
type Variant struct {
	Name string
	F32  *Set[float32]
	F64  *Set[float64]
}

var active = Variants()[0]

// Variants returns the variants that this processor can run, fastest first.
func Variants() []Variant {
	return append(simdVariants(), Variant{"portable", portable[float32](), portable[float64]()})
}

// Use selects a variant by name. It must not run beside any other call.
func Use(name string) error {
	var names []string
	for _, v := range Variants() {
		if v.Name == name {
			active = v
			return nil
		}
		names = append(names, v.Name)
	}
	return fmt.Errorf("this processor has no %q kernels; choose one of %v", name, names)
}

// Active returns the selected kernels: by default the fastest.
func Active[T Float]() *Set[T] {
	if s, ok := any(active.F32).(*Set[T]); ok {
		return s
	}
	return any(active.F64).(*Set[T])
}

// line returns the numbers in a cache line, which is the widest vector.
func line[T Float]() int { return 64 / int(unsafe.Sizeof(T(0))) }

// Width rounds a number of lanes up to one that the kernels take.
func Width[T Float](lanes int) int { return (lanes + line[T]() - 1) &^ (line[T]() - 1) }

// Resize returns s with length n if it has room, and otherwise a new zeroed slice that starts on a
// cache line. The contents are not carried over.
func Resize[T Float](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	s = memory.Make[T](max(n, cap(s)*3/2) + line[T]())
	skip := -uintptr(unsafe.Pointer(&s[0])) % 64 / unsafe.Sizeof(s[0])
	return s[skip:][:n]
}

// Zeros is [Resize] with every entry zero.
func Zeros[T Float](s []T, n int) []T {
	s = Resize(s, n)
	clear(s)
	return s
}

// Convert returns src in precision T: src itself for float64, and otherwise a copy in scratch, resized.
func Convert[T Float](scratch []T, src []float64) []T {
	if same, ok := any(src).([]T); ok {
		return same
	}
	dst := Resize(scratch, len(src))
	for i, v := range src {
		dst[i] = T(v)
	}
	return dst
}

// Mul adds Σ w[r·rowStep + c·colStep] · src[cols[c]] to dst[rows[r]], over the first lanes of rows
// that lie dstStride and srcStride apart. No row may be both read and written.
func (s *Set[T]) Mul(dst, src, w []T, rows, cols []int32, rowStep, colStep, dstStride, srcStride, lanes int) {
	if len(cols) > 0 {
		s.mul(dst, src, w, rows, cols, rowStep, colStep, dstStride, srcStride, lanes)
	}
}

// A Pick names a row or a column for [Set.MulPicked], by two offsets below 2³¹: where its lanes start, plus
// [PickWeight] times its part of the place of a weight. Picks add up as their offsets do.
type Pick = uint64

// PickWeight is the unit of the second offset of a [Pick].
const PickWeight = 1 << 32

// MulPicked is [Set.Mul] for any rows and columns of a matrix, so that it need not be copied to leave some out.
// The weight of a row and a column lies at the sum of their second offsets.
func (s *Set[T]) MulPicked(dst, src, w []T, rows, cols []Pick, lanes int) {
	if len(cols) > 0 {
		s.mulPicked(dst, src, w, rows, cols, lanes)
	}
}

// Outer adds the sum over the lanes of a[rows[r]] · b[cols[c]] to w[r·len(cols) + c]. This is the
// gradient of [Set.Mul] in its weights.
func (s *Set[T]) Outer(w, a, b []T, rows, cols []int32, width int) {
	s.outer(w, a, b, rows, cols, width)
}

// Axpy adds a·x to y, for any length of y.
func (s *Set[T]) Axpy(y, x []T, a T) {
	x = x[:len(y)]
	n := len(y) &^ (line[T]() - 1)
	if n > 0 {
		s.axpy(y[:n], x, a)
	}
	axpy(y[n:], x[n:], a)
}

// Dot returns Σ w·x, for any length of w.
func (s *Set[T]) Dot(w, x []T) T { return reduce(w, x[:len(w)], s.dot, dot) }

// DotAbs returns Σ |w|·x, for any length of w.
func (s *Set[T]) DotAbs(w, x []T) T { return reduce(w, x[:len(w)], s.dotAbs, dotAbs) }

// AxpyNorm returns Σ |w + a·x|, for any length of w.
func (s *Set[T]) AxpyNorm(w, x []T, a T) (sum T) {
	x = x[:len(w)]
	n := len(w) &^ (line[T]() - 1)
	if n > 0 {
		sum = s.axpyNorm(w[:n], x, a)
	}
	if n < len(w) {
		sum += axpyNorm(w[n:], x[n:], a)
	}
	return sum
}

func reduce[T Float](w, x []T, lines, rest func(w, x []T) T) (sum T) {
	n := len(w) &^ (line[T]() - 1)
	if n > 0 {
		sum = lines(w[:n], x)
	}
	if n < len(w) {
		sum += rest(w[n:], x[n:])
	}
	return sum
}
