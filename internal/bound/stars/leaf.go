package stars

import (
	"math"
	"slices"
)

// A Leaf is an output star. It is valid only during the call that receives it.
type Leaf struct {
	w     *walker
	s     *star
	trial predicate // as the last call of Meet left it
	point []float64
	duals []float64
}

func (f *Leaf) output(i int) quantity { return f.w.z(f.w.r.Output(), i, &f.s.box) }

// Exact reports whether no neuron of the star was relaxed.
func (f *Leaf) Exact() bool { return f.s.box.variables == len(f.w.input.Lower) }

// enclose bounds output i without a solve.
func (f *Leaf) enclose(i int) interval {
	j := f.w.r.Output().Start + i
	v := interval{f.w.r.Lo[j], f.w.r.Hi[j]}
	v.narrow(f.s.box.enclose(f.output(i)))
	return v
}

// Extend widens [lo[i], hi[i]] to hold output i on this star, with no solve where it already does.
func (f *Leaf) Extend(lo, hi []float64) error {
	at := func(i int) (quantity, interval) { return f.output(i), f.enclose(i) }
	return f.w.extend(f.w.ctx, &f.s.predicate, lo, hi, at)
}

// Meet looks for the point of the star at which the greatest of the given outputs is least, and returns
// its input; the job's Input must be nil. It returns nil only with a proof that some one of them is
// positive at every point. least is a lower bound on that greatest output.
func (f *Leaf) Meet(outputs []int) (input []float64, least float64) {
	least, greatest := math.Inf(-1), 0.0
	for _, i := range outputs {
		v := f.enclose(i)
		least, greatest = max(least, v.lo), max(greatest, v.hi)
		if least > 0 {
			return nil, least
		}
	}
	if len(outputs) == 0 {
		least = -1
	}
	// The new variable is the depth d in output + d ≤ 0. It starts at its lower bound, where those rows hold.
	p := &f.trial
	p.copyFrom(&f.s.predicate)
	lane := p.addVariable(-greatest, -least)
	row := append(f.w.row[:0], make([]float64, p.box.lanes())...)
	for _, i := range outputs {
		z := f.output(i)
		fill(row, z.form)
		row[lane] = 1
		p.require(quantity{row, z.err, z.size}, math.Inf(-1), 0)
	}
	clear(row)
	row[lane], f.w.row = -1, row
	p.lp.SetObjective(p.weights(row))
	res := p.lp.Decide(f.w.ctx, math.Inf(-1), 0)
	least = max(least, res.Bound)
	if least > 0 {
		return nil, least
	}
	f.point = p.lp.Point(append(f.point[:0], 1))[:lane]
	input = slices.Clone(f.w.Lo)
	for j, origin := range f.w.r.Origin[:f.w.r.Inputs()] {
		input[origin.Index] = f.point[1+j]
	}
	return input, least
}

// Star returns a copy of the star. Its first variables are those of the job's input.
func (f *Leaf) Star() *Star {
	n, outputs := f.s.lp.Variables(), f.w.r.Output().Size
	s := &Star{
		Center: make([]float64, outputs), Basis: make([][]float64, outputs), Radius: make([]float64, outputs),
		Lower: make([]float64, n), Upper: make([]float64, n), Constraints: [][]float64{}, Limits: []float64{},
	}
	for i := range outputs {
		z := f.output(i)
		s.Center[i] = z.form[0]
		s.Basis[i] = slices.Clone(z.form[1 : 1+n])
		s.Radius[i] = z.err
	}
	for j := range n {
		s.Lower[j], s.Upper[j] = f.s.lp.Bounds(j)
	}
	s.addRows(&f.s.lp)
	return s
}
