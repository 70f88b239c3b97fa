package stars

import (
	"math"
	"slices"
	"testing"
)

func TestIsBoxKnowsOnlyTheIdentity(t *testing.T) {
	box := func() *Star { return Box([]float64{0, 0, 0}, []float64{1, 1, 1}) }
	if !box().isBox() {
		t.Error("a box is none")
	}
	for name, change := range map[string]func(*Star){
		"moved":    func(s *Star) { s.Center[2] = 1 },
		"blurred":  func(s *Star) { s.Radius[0] = 1 },
		"scaled":   func(s *Star) { s.Basis[1][1] = 2 },
		"above":    func(s *Star) { s.Basis[0][2] = 1 },
		"below":    func(s *Star) { s.Basis[2][0] = 1 },
		"permuted": func(s *Star) { s.Basis[1], s.Basis[2] = s.Basis[2], s.Basis[1] },
		"shorter":  func(s *Star) { s.Basis[1] = s.Basis[1][:1] },
		"fewer":    func(s *Star) { s.Basis = s.Basis[:2] },
	} {
		s := box()
		if change(s); s.isBox() {
			t.Errorf("%s is a box", name)
		}
	}
}

func TestExtendFitsSimplices(t *testing.T) {
	const n = batch + 3
	simplex := func(total float64) *Star {
		s := Box(make([]float64, n), slices.Repeat([]float64{9}, n))
		s.Constraints, s.Limits = [][]float64{slices.Repeat([]float64{1}, n)}, []float64{total}
		return s
	}
	var e extender
	lo, hi := slices.Repeat([]float64{math.Inf(1)}, n), slices.Repeat([]float64{math.Inf(-1)}, n)
	for _, c := range []struct{ total, want float64 }{{2, 2}, {1, 2}, {-1, 2}, {3, 3}} {
		if inhabited := e.Extend(lo, hi, simplex(c.total)); inhabited != (c.total > 0) {
			t.Errorf("a total of %v: inhabited is %v", c.total, inhabited)
		}
		if slices.Max(lo) > 0 || slices.Min(lo) < -1e-9 || slices.Min(hi) < c.want || slices.Max(hi) > c.want+1e-9 {
			t.Errorf("after a total of %v the upper bounds are from %v to %v", c.total, slices.Min(hi), slices.Max(hi))
		}
	}
}
