package sdp

import (
	"context"
	"math"
	"testing"
)

func optimum(t *testing.T, s *Solver) (bound float64) {
	solved := s.Solve(t.Context(), func(b, gap float64) bool {
		bound = b
		return gap < 1e-5
	})
	if !solved {
		t.Fatal("the solver has no multipliers")
	}
	return bound
}

func oddCycle(n int) *Solver {
	s := &Solver{Program: Program{Boxed: n}}
	s.Cost.Reset(n+1, n+1)
	s.Forms.Reset(0, n+1)
	for i := range n {
		s.Cost.Row(i)[(i+1)%n], s.Cost.Row((i + 1) % n)[i] = 0.5, 0.5
	}
	return s
}

// The relaxation puts the vectors of an odd cycle evenly round a circle (Goemans and Williamson, 1995).
func TestOddCycles(t *testing.T) {
	for _, n := range []int{3, 5, 9, 21} {
		want := -float64(n) * math.Cos(math.Pi/float64(n))
		if got := optimum(t, oddCycle(n)); got > want || got < want-1e-3 {
			t.Errorf("a cycle of %d has the bound %v, and not %v", n, got, want)
		}
	}
}

func TestASolveEndsWithinAStepOfItsContext(t *testing.T) {
	s := oddCycle(9)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	solved := s.Solve(ctx, func(_, _ float64) bool {
		cancel()
		return false
	})
	if solved || s.Steps != 1 {
		t.Errorf("it reports %v after %d steps", solved, s.Steps)
	}
}

// With 0.5 ≤ x ≤ 0.7 and y² ≤ (x/2)², the least of x − 3y is −0.35.
func TestFormsLimitTheVariables(t *testing.T) {
	s := &Solver{Program: Program{Boxed: 1}}
	s.Cost.Reset(3, 3)
	copy(s.Cost.Row(2), []float64{0.5, -1.5})
	s.Cost.Row(0)[2], s.Cost.Row(1)[2] = 0.5, -1.5
	s.Forms.Reset(2, 3)
	copy(s.Forms.Row(0), []float64{0.5, 0, 0})
	copy(s.Forms.Row(1), []float64{10, 0, -6})
	if got := optimum(t, s); got > -0.35 || got < -0.351 {
		t.Errorf("the bound is %v", got)
	}
}
