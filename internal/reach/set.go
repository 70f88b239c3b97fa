package reach

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/graph"
	"github.com/lodestar-verifier/lodestar/internal/lp"
)

// A Set is a star as plain data: the points within Radius of Center + Basis·a, for the variables a with
// Lower ≤ a ≤ Upper and Constraints·a ≤ Limits. Sets share rows, which are never changed.
type Set struct {
	Center       []float64
	Basis        [][]float64
	Radius       []float64
	Lower, Upper []float64
	Constraints  [][]float64
	Limits       []float64
}

// Box returns the set whose coordinates are its variables, with the given bounds.
func Box(lo, hi []float64) *Set {
	n := len(lo)
	s := &Set{Center: make([]float64, n), Radius: make([]float64, n), Lower: lo, Upper: hi}
	unit := make([]float64, 2*n+1) // every row is a window on it
	unit[n] = 1
	for i := range n {
		s.Basis = append(s.Basis, unit[n-i:][:n:n])
	}
	return s
}

// keep returns the set of some of the coordinates of s.
func (s *Set) keep(inputs []graph.Neuron) *Set {
	t := *s
	t.Center, t.Basis, t.Radius = nil, nil, nil
	for _, origin := range inputs {
		i := origin.Index
		t.Center, t.Basis, t.Radius = append(t.Center, s.Center[i]), append(t.Basis, s.Basis[i]), append(t.Radius, s.Radius[i])
	}
	return &t
}

func (s *Set) load(p *predicate) {
	p.lp.Reset()
	p.box.reset()
	p.points = p.points[:0]
	for j := range s.Lower {
		p.addVariable(s.Lower[j], s.Upper[j])
	}
	for i, row := range s.Constraints {
		p.lp.AddRow(row, math.Inf(-1), s.Limits[i])
	}
}

// coordinate returns coordinate i, with form as its storage.
func (s *Set) coordinate(i int, b *box, form []float64) quantity {
	form[0] = s.Center[i]
	fill(form[1:], s.Basis[i])
	return b.quantity(form, s.Radius[i])
}

// Solver returns a solver loaded with the predicate.
func (s *Set) Solver() *lp.Solver {
	var p predicate
	s.load(&p)
	return &p.lp
}

// Bounds returns bounds on each coordinate: the tightest, or else those that ignore the constraints.
// It reports false if it proves the set empty.
func (s *Set) Bounds(tightest bool) (lo, hi []float64, ok bool) {
	var p predicate
	var pr prober
	s.load(&p)
	form := make([]float64, p.box.lanes())
	for i := range s.Center {
		q, v := s.coordinate(i, &p.box, form), interval{math.Inf(-1), math.Inf(1)}
		v.narrow(p.box.enclose(q))
		if p.points = p.points[:0]; tightest && len(s.Limits) > 0 {
			pr.add(&p, q, &v, needRange)
		}
		if pr.tighten(context.Background(), &p) != nil {
			return nil, nil, false
		}
		lo, hi = append(lo, v.lo), append(hi, v.hi)
	}
	return lo, hi, true
}

// Require adds constraints that admit every point at which coordinate i of other, a set over the same
// variables, can be at most limits[i].
func (s *Set) Require(other *Set, limits []float64) {
	var p predicate
	(&Set{Lower: s.Lower, Upper: s.Upper}).load(&p)
	form := make([]float64, p.box.lanes())
	for i, limit := range limits {
		p.require(other.coordinate(i, &p.box, form), math.Inf(-1), limit)
	}
	s.Constraints, s.Limits = slices.Clip(s.Constraints), slices.Clip(s.Limits)
	s.addRows(&p.lp)
}

// addRows appends the finite sides of a solver's rows.
func (s *Set) addRows(solver *lp.Solver) {
	n := solver.Variables()
	storage := make([]float64, 0, solver.Rows()*n)
	add := func(a []float64, sign, limit float64) {
		if limit <= math.MaxFloat64 {
			storage = append(storage, make([]float64, n)...)
			row := slices.Clip(storage[len(storage)-n:])
			for j, w := range a {
				row[j] += sign * w
			}
			s.Constraints, s.Limits = append(s.Constraints, row), append(s.Limits, limit)
		}
	}
	for i := range solver.Rows() {
		a, lo, hi := solver.Row(i)
		add(a, -1, -lo)
		add(a, 1, hi)
	}
}

// Set returns a copy of the star. Its first variables are those of the job's input.
func (f *Leaf) Set() *Set {
	n, outputs := f.s.lp.Variables(), f.w.r.Output().Size
	s := &Set{
		Center: make([]float64, outputs), Basis: make([][]float64, outputs), Radius: make([]float64, outputs),
		Lower: make([]float64, n), Upper: make([]float64, n), Constraints: [][]float64{}, Limits: []float64{},
	}
	for i := range outputs {
		z := f.output(i)
		s.Center[i], s.Basis[i], s.Radius[i] = z.form[0], slices.Clone(z.form[1:1+n]), z.err
	}
	for j := range n {
		s.Lower[j], s.Upper[j] = f.s.lp.Bounds(j)
	}
	s.addRows(&f.s.lp)
	return s
}

// start puts the job's input on the stack.
func (w *walker) start() error {
	if err := w.afford(len(w.input.Lower), len(w.input.Limits)); err != nil {
		return err
	}
	s := w.pushInput()
	if w.Refinable {
		s.history = &history{region: w.r.Clone()}
	}
	w.allocate(s.box.lanes())
	form := make([]float64, s.box.lanes())
	for j := range w.r.Inputs() {
		w.pass(j, w.input.coordinate(j, &s.box, form))
	}
	return nil
}

// pushInput puts a star at the input layer on the stack.
func (w *walker) pushInput() *star {
	s := w.push()
	w.input.load(&s.predicate)
	s.layer, s.neurons, s.next, s.loose, s.history = 0, s.neurons[:0], 0, s.lp.Rows() > 0, nil
	return s
}
