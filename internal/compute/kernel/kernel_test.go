package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// operands hands out seeded slices, each followed by a guard, and remembers them for comparison.
type operands[T Float] struct {
	rng *rand.Rand
	all [][]T
}

// between returns n numbers from [lo, hi], with some exact zeros.
func (o *operands[T]) between(n int, lo, hi float64) []T {
	s := make([]T, n+16)
	for i := range s {
		if o.rng.IntN(5) > 0 {
			s[i] = T(lo + (hi-lo)*o.rng.Float64())
		}
	}
	o.all = append(o.all, s)
	return s[:n:n]
}

func (o *operands[T]) any(n int) []T { return o.between(n, -2, 2) }

func (o *operands[T]) indices(n, of int) (list []int32) {
	for _, i := range o.rng.Perm(of)[:n] {
		list = append(list, int32(i))
	}
	return list
}

// calls has a call of each kernel on n rows of w lanes.
func calls[T Float]() map[string]func(s *Set[T], o *operands[T], n, w int) {
	type (
		S = *Set[T]
		O = *operands[T]
	)
	return map[string]func(s S, o O, n, w int){
		"MulPicked": func(s S, o O, n, w int) {
			picks := func(count, rows, step int) (list []Pick) {
				for _, i := range o.indices(count, rows) {
					list = append(list, Pick(int(i)*w)+Pick(int(i)*step)*PickWeight)
				}
				return list
			}
			s.MulPicked(o.any(20*w), o.any(9*w), o.any(20*9), picks(n, 20, 9), picks(n%9, 9, 1), w)
		},
		"Mul": func(s S, o O, n, w int) {
			m := o.rng.IntN(9)
			s.Mul(o.any(20*(w+16)), o.any(9*w), o.any(n*m), o.indices(n, 20), o.indices(m, 9), m, 1, w+16, w, w)
			s.Mul(o.any(20*w), o.any(9*(w+32)), o.any(n*m), o.indices(n, 20), o.indices(m, 9), 1, n, w, w+32, w)
		},
		"Outer": func(s S, o O, n, w int) {
			m := o.rng.IntN(11)
			s.Outer(o.any(n*m), o.any(20*w), o.any(11*w), o.indices(n, 20), o.indices(m, 11), w)
		},
		"Pool": func(s S, o O, n, w int) {
			winner := o.any(n * w)
			s.Raise(o.any(n*w), winner, o.any(n*w), 3, w)
			s.Route(o.any(n*w), o.any(n*w), winner, 3, w)
		},
		"Axpy":     func(s S, o O, n, w int) { s.Axpy(o.any(n*7), o.any(n*7), 0.3) },
		"Dot":      func(s S, o O, n, w int) { o.any(1)[0] = s.Dot(o.any(n*7), o.any(n*7)) },
		"DotAbs":   func(s S, o O, n, w int) { o.any(1)[0] = s.DotAbs(o.any(n*7), o.any(n*7)) },
		"AxpyNorm": func(s S, o O, n, w int) { o.any(1)[0] = s.AxpyNorm(o.any(n*7), o.any(n*7), 0.3) },
		"Fill":     func(s S, o O, n, w int) { s.Fill(o.any(n*w), o.any(n), w) },
		"Collect":  func(s S, o O, n, w int) { s.Collect(o.any(n*w), o.any(w), o.any(n), o.any(n), w) },
		"Corner":   func(s S, o O, n, w int) { s.Corner(o.any(n*w), o.any(n), o.any(n), w) },
		"Rectify":  func(s S, o O, n, w int) { s.Rectify(o.any(n*w), w) },
		"Gate":     func(s S, o O, n, w int) { s.Gate(o.any(n*w), o.any(n*w), w) },
		"Leak":     func(s S, o O, n, w int) { s.Leak(o.any(n*w), o.any(n*w), o.any(w), w) },
		"Lines":    func(s S, o O, n, w int) { s.LinesBack(o.any(n*w), o.any(w), o.any(n*LineSize), w) },
		"Balls": func(s S, o O, n, w int) {
			sides := o.between(n*SideSize, 0, 1)
			s.TryL2(o.any(n*w), o.between(w, 0, 2), o.any(w), o.any(w), o.any(w), sides, w)
			s.StepL2(o.any(n*w), o.between(w, 0, 2), o.between(w, 0, 2), sides, w)
			s.TryL1(o.any(n*w), o.between(w, 0, 1), o.any(w), o.any(w), sides, w)
			s.StepL1(o.any(n*w), o.between(w, 0, 1), o.between(w, 0, 1), o.between(w, 0, 1), sides, w)
		},
		"Pencils": func(s S, o O, n, w int) {
			saved, p, table := o.any(n*w), o.any(n*w), o.any(n*PencilSize)
			s.PencilsBack(o.any(n*w), saved, p, o.any(w), table, w)
			s.PencilsForward(o.any(n*w), saved, p, table, w)
		},
		"Phases": func(s S, o O, n, w int) {
			saved, p, l, u := o.any(n*w), o.any(n*w), o.between(n*w, -2, 0), o.between(n*w, 0, 2)
			s.PhasesBack(o.any(n*w), saved, p, l, u, o.any(w), 0.7, w)
			s.PhasesForward(o.any(n*w), saved, o.any(n*w), p, l, u, 0.2, w)
		},
		"Adam": func(s S, o O, n, w int) {
			s.Adam(o.any(n*w), o.between(n*w, 0, 0), o.between(n*w, 0, 2), o.any(n*w), o.any(w), 0.1, 0.01, w)
		},
		"Blend": func(s S, o O, n, w int) { s.Blend(o.any(n*w), o.any(n*w), o.any(w), w) },
		"Descend": func(s S, o O, n, w int) {
			s.Descend(o.any(n*w), o.any(n*w), o.any(n*w), o.between(w, 0, 1), o.between(n, -2, 0), o.between(n, 0, 2), 0.1, w)
		},
	}
}

func matchesPortable[T Float](t *testing.T, s *Set[T], tolerance float64) {
	for name, call := range calls[T]() {
		for n := range 20 {
			for lines := 1; lines <= 9; lines++ {
				got := &operands[T]{rng: rand.New(rand.NewPCG(uint64(n), uint64(lines)))}
				want := &operands[T]{rng: rand.New(rand.NewPCG(uint64(n), uint64(lines)))}
				call(s, got, n, lines*line[T]())
				call(portable[T](), want, n, lines*line[T]())
				for k := range want.all {
					if !slices.EqualFunc(got.all[k], want.all[k], func(a, b T) bool { return math.Abs(float64(a-b)) <= tolerance }) {
						t.Fatalf("%s on %d rows of %d lines: operand %d is\n%v, want\n%v", name, n, lines, k, got.all[k], want.all[k])
					}
				}
			}
		}
	}
}

func TestVariantsMatchPortable(t *testing.T) {
	for _, v := range Variants() {
		t.Run(v.Name, func(t *testing.T) {
			matchesPortable(t, v.F32, 1e-4)
			matchesPortable(t, v.F64, 1e-12)
		})
	}
}

func TestMulByHand(t *testing.T) {
	for _, v := range Variants() {
		src, dst := make([]float64, 16), make([]float64, 16)
		src[0], src[8], dst[8] = 1, 10, 100
		v.F64.Mul(dst, src, []float64{1, 2, 3, 4}, []int32{1, 0}, []int32{0, 1}, 2, 1, 8, 8, 8)
		if dst[0] != 43 || dst[8] != 121 {
			t.Errorf("%s: got %v and %v, want 43 and 121", v.Name, dst[0], dst[8])
		}
	}
}

// A bound that met a NaN or an infinity must not come out finite.
func TestCollectKeepsNonFinite(t *testing.T) {
	for _, v := range Variants() {
		for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			a, d := make([]float64, 8), make([]float64, 8)
			a[0] = bad
			v.F64.Collect(a, d, []float64{0}, []float64{0}, 8)
			if !math.IsNaN(d[0]) {
				t.Errorf("%s: %v became %v", v.Name, bad, d[0])
			}
		}
	}
}

func TestUseNamesTheChoices(t *testing.T) {
	if err := Use("mmx"); err == nil {
		t.Error("an unknown variant was accepted")
	}
}

func benchmarkLayer[T Float](b *testing.B, s *Set[T]) {
	const n = 256
	width := 4 * line[T]()
	o := operands[T]{rng: rand.New(rand.NewPCG(1, 1))}
	index := o.indices(n, n)
	slices.Sort(index)
	dst, src, w := Resize[T](nil, n*width), Resize[T](nil, n*width), o.any(n*n)
	copy(src, o.any(n*width))
	for b.Loop() {
		s.Mul(dst, src, w, index, index, n, 1, width, width, width)
	}
	b.ReportMetric(2*n*n*float64(width)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

// BenchmarkLayer times a dense 256 × 256 layer on four cache lines of lanes.
func BenchmarkLayer(b *testing.B) {
	for _, v := range Variants() {
		b.Run(fmt.Sprint(v.Name, "/float32"), func(b *testing.B) { benchmarkLayer(b, v.F32) })
		b.Run(fmt.Sprint(v.Name, "/float64"), func(b *testing.B) { benchmarkLayer(b, v.F64) })
	}
}
