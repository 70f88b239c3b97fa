package lp

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	gonum "gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// spread is the scale against which the objective's accuracy is judged.
func (p *problem) spread() float64 {
	sum := 1e-100
	for j, c := range p.cost {
		sum += math.Abs(c) * max(-p.lo[j], p.hi[j])
	}
	return sum
}

// sound fails unless res is true of p in exact arithmetic, and reports whether it is also sharp.
func sound(t *testing.T, p *problem, res Result) bool {
	t.Helper()
	want := exactMinimum(p)
	if (res.Status == Infeasible) != math.IsInf(res.Bound, 1) || math.IsNaN(res.Bound) {
		t.Fatalf("inconsistent result %+v", res)
	}
	if want == nil {
		return res.Status == Infeasible
	}
	value, _ := want.Float64()
	if res.Status == Infeasible || roundoff.Finite(res.Bound) && rat(res.Bound).Cmp(want) > 0 {
		t.Fatalf("got %+v, but the minimum is %v", res, value)
	}
	return res.Status == Optimal && value-res.Bound <= 1e-7*p.spread()
}

func TestAgreesWithExactArithmetic(t *testing.T) {
	for _, family := range []struct {
		name  string
		draw  func(*rand.Rand, int, int) *problem
		blunt int // how many answers may be loose, or optimal within tolerance where no point is exactly feasible
	}{
		{"generic", generic, 0}, {"infeasible", oftenInfeasible, 0}, {"degenerate", degenerate, 0},
		{"badly scaled", badlyScaled, 0}, {"wild", wild, 0}, {"razor", razor, 250},
	} {
		t.Run(family.name, func(t *testing.T) {
			var s Solver
			blunt, empty := 0, 0
			for seed := range uint64(600) {
				rng := rand.New(rand.NewPCG(seed, 1))
				p := family.draw(rng, 1+rng.IntN(6), rng.IntN(10))
				p.load(&s)
				res := s.Minimize(t.Context())
				if res.Status == Failed || res.Status == Stopped {
					t.Errorf("seed %d: %+v", seed, res)
				}
				if !sound(t, p, res) {
					blunt++
				}
				if res.Status == Infeasible {
					empty++
				}
			}
			if t.Logf("%d infeasible, %d loose", empty, blunt); blunt > family.blunt {
				t.Errorf("%d answers are loose", blunt)
			}
		})
	}
}

func TestAgreesWithGonum(t *testing.T) {
	var s Solver
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 2))
		p := generic(rng, 2+rng.IntN(12), 1+rng.IntN(16))
		var g, h []float64
		p.eachSide(func(a []float64, sign, side float64) {
			for j, w := range a {
				g, side = append(g, -sign*w), side-w*p.lo[j]
			}
			h = append(h, -sign*side)
		})
		// In the variables x − lo ≥ 0, with a slack for each inequality.
		n, m := len(p.lo), len(h)
		a := mat.NewDense(m, n+m, nil)
		for i := range m {
			copy(a.RawRowView(i), g[i*n:][:n])
			a.Set(i, n+i, 1)
		}
		want, _, err := gonum.Simplex(append(slices.Clone(p.cost), make([]float64, m)...), a, h, 1e-10, nil)
		if err != nil {
			t.Fatal(seed, err)
		}
		want += mat.Dot(mat.NewVecDense(n, p.cost), mat.NewVecDense(n, p.lo))
		p.load(&s)
		if res := s.Minimize(t.Context()); res.Status != Optimal || math.Abs(res.Bound-want) > 1e-7*p.spread() {
			t.Fatalf("seed %d: got %+v, want %v", seed, res, want)
		}
	}
}

// certified fails unless the point and the duals of s prove each other optimal, or the duals are a ray.
func certified(t *testing.T, p *problem, s *Solver, res Result) {
	t.Helper()
	g, bound := slices.Clone(p.cost), 0.0
	if res.Status == Infeasible {
		clear(g)
	}
	x := s.Point(nil)
	for i, y := range s.Duals(nil) {
		at := 0.0
		for j, a := range p.rows[i] {
			g[j], at = g[j]-y*a, at+a*x[j]
		}
		if y != 0 {
			bound += min(y*p.rowLo[i], y*p.rowHi[i])
		}
		if res.Status == Optimal && (at < p.rowLo[i]-1e-6 || at > p.rowHi[i]+1e-6) {
			t.Fatalf("row %d is %v, outside [%v, %v]", i, at, p.rowLo[i], p.rowHi[i])
		}
	}
	for j := range g {
		bound += min(g[j]*p.lo[j], g[j]*p.hi[j])
	}
	if !(res.Status == Infeasible && bound > 0 || res.Status == Optimal && math.Abs(bound-res.Value) < 1e-6*(1+p.spread())) {
		t.Fatalf("got %+v, and the duals give %v", res, bound)
	}
}

// change makes one random change to both p and s.
func change(rng *rand.Rand, p *problem, s *Solver, draw func() float64) {
	n := len(p.lo)
	switch i, j := rng.IntN(len(p.rows)), rng.IntN(n); rng.IntN(8) {
	case 0:
		p.lo[j] = -math.Abs(3 * draw())
		p.hi[j] = p.lo[j] + math.Abs(6*draw())*float64(min(1, rng.IntN(4)))
		s.SetBounds(j, p.lo[j], p.hi[j])
	case 1:
		p.rowLo[i], p.rowHi[i] = math.Inf(-1), math.Inf(1)
		s.SetRowBounds(i, p.rowLo[i], p.rowHi[i])
	case 2:
		p.rowLo[i], p.rowHi[i] = draw(), math.Inf(1)
		s.SetRowBounds(i, p.rowLo[i], p.rowHi[i])
	case 3:
		p.addRow(vector(n, draw), math.Inf(-1), draw())
		s.AddRow(p.rows[len(p.rows)-1], math.Inf(-1), p.rowHi[len(p.rows)-1])
	case 4:
		p.lo, p.hi, p.cost = append(p.lo, -1), append(p.hi, 2), append(p.cost, 0)
		for i := range p.rows {
			p.rows[i] = append(p.rows[i], 0)
		}
		s.AddVariable(-1, 2)
	default:
		p.cost = vector(n, draw)
		s.SetObjective(p.cost)
	}
}

func TestWarmStarts(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 3))
		n, m := 1+rng.IntN(40), 1+rng.IntN(60)
		p, draw := generic(rng, n, m), rng.NormFloat64
		if seed%2 == 0 {
			p, draw = degenerate(rng, n, m), func() float64 { return float64(rng.IntN(3) - 1) }
		}
		s, spare := new(Solver), new(Solver)
		var basis snapshot
		p.load(s)
		for range 60 {
			change(rng, p, s, draw)
			switch rng.IntN(8) {
			case 0:
				spare.CopyFrom(s)
				s, spare = spare, s
			case 1:
				s.saveBasis(&basis)
			case 2:
				s.restoreBasis(&basis)
			case 3:
				continue
			}
			certified(t, p, s, s.Minimize(t.Context()))
		}
	}
}

func TestLargeDegenerateProblems(t *testing.T) {
	var s Solver
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 4))
		for _, p := range []*problem{degenerate(rng, 60, 150), triangles(rng, 20, 4, 25)} {
			if seed%3 == 0 {
				clear(p.cost)
			}
			p.load(&s)
			certified(t, p, &s, s.Minimize(t.Context()))
		}
	}
}

func TestBealesCycle(t *testing.T) {
	p := &problem{lo: make([]float64, 4), hi: []float64{100, 100, 1, 100}, cost: []float64{-0.75, 150, -0.02, 6}}
	p.addRow([]float64{0.25, -60, -0.04, 9}, math.Inf(-1), 0)
	p.addRow([]float64{0.5, -90, -0.02, 3}, math.Inf(-1), 0)
	var s Solver
	p.load(&s)
	if res := s.Minimize(t.Context()); res.Status != Optimal || math.Abs(res.Bound+0.05) > 1e-9 {
		t.Errorf("got %+v, want -0.05", res)
	}
}

func TestRestoredBasisIsOptimal(t *testing.T) {
	p := triangles(rand.New(rand.NewPCG(1, 5)), 10, 3, 20)
	var s, other Solver
	var basis snapshot
	p.load(&s)
	want := s.Minimize(t.Context())
	s.saveBasis(&basis)
	p.load(&other)
	other.restoreBasis(&basis)
	if got := other.Minimize(t.Context()); got.Pivots != 0 || math.Abs(got.Bound-want.Bound) > 1e-9 {
		t.Errorf("got %+v, want %v without a pivot", got, want.Bound)
	}
}

func TestEarlyEnds(t *testing.T) {
	p := generic(rand.New(rand.NewPCG(1, 6)), 150, 200)
	var s Solver
	p.load(&s)
	full := s.Minimize(t.Context())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expect := func(res Result, want Status) {
		t.Helper()
		if res.Status != want || res.Bound > full.Value || want != Reached && res.Pivots >= full.Pivots {
			t.Errorf("got %+v, want status %d before %+v", res, want, full)
		}
	}
	s.SetObjective(vector(150, rand.New(rand.NewPCG(2, 6)).NormFloat64))
	s.Minimize(t.Context())
	s.SetObjective(p.cost)
	expect(s.Decide(t.Context(), full.Value+5, math.Inf(1)), Reached)
	p.load(&s)
	expect(s.Decide(t.Context(), math.Inf(-1), full.Value-5), CutOff)
	p.load(&s)
	expect(s.Minimize(cancelled), Stopped)
	s.prepare(t.Context())
	s.limit = 3
	expect(s.attempt(math.Inf(-1), math.Inf(1)), Stopped)
}

func TestBadNumbersProveNothing(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1), math.MaxFloat64} {
		for k := range 3 {
			p := generic(rand.New(rand.NewPCG(1, 7)), 4, 4)
			*[]*float64{&p.hi[1], &p.rows[2][1], &p.cost[1]}[k] = bad
			var s Solver
			p.load(&s)
			if res := s.Minimize(t.Context()); roundoff.Finite(bad) {
				sound(t, p, res)
			} else if res.Status != Failed || !math.IsInf(res.Bound, -1) {
				t.Errorf("%v in place %d: got %+v", bad, k, res)
			}
		}
	}
}

func TestCrossedBoundsAreInfeasibleUntilUndone(t *testing.T) {
	var s Solver
	s.AddVariable(0, 1)
	s.SetObjective([]float64{-1})
	s.SetBounds(0, 1, 0.5)
	if res := s.Minimize(t.Context()); res.Status != Infeasible {
		t.Errorf("got %+v", res)
	}
	s.SetBounds(0, 0, 1e9)
	if res := s.Minimize(t.Context()); res.Status != Optimal || res.Value != -1e9 {
		t.Errorf("got %+v", res)
	}
}

func TestSolvingDoesNotAllocate(t *testing.T) {
	p := triangles(rand.New(rand.NewPCG(1, 8)), 5, 3, 10)
	var root, s Solver
	p.load(&root)
	if n := testing.AllocsPerRun(10, func() { s.CopyFrom(&root); s.Minimize(t.Context()) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
