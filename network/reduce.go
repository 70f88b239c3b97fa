package network

import (
	"fmt"
	"slices"
)

// Reduce combines the entries along Axes with [Add], [Mul], [Min] or [Max].
type Reduce struct {
	With     Binary
	Mean     bool // divide a sum by its number of terms
	Axes     []int
	KeepDims bool // keep the axes, with size 1
}

// String implements [Op].
func (r Reduce) String() string {
	switch {
	case r.Mean:
		return "ReduceMean"
	case r.With == Add:
		return "ReduceSum"
	case r.With == Mul:
		return "ReduceProd"
	}
	return "Reduce" + r.With.String()
}

// Groups lists the positions in an input of the given shape that make each output, in runs of n.
func (r Reduce) Groups(in Shape) (positions []int32, n int) {
	var order []int
	for a := range in {
		if !slices.Contains(r.Axes, a) {
			order = append(order, a)
		}
	}
	n = 1
	for _, a := range r.Axes {
		n *= in[a]
	}
	return permute(in, append(order, r.Axes...)).Index, n
}

func (r Reduce) resolve(args []Shape) (Op, Shape, error) {
	if err := arity(args, 1); err != nil {
		return nil, nil, err
	}
	if r.With != Add && (r.Mean || r.With != Mul && r.With != Min && r.With != Max) {
		return nil, nil, fmt.Errorf("it cannot combine entries with %v", r.With)
	}
	r.Axes = slices.Compact(slices.Sorted(slices.Values(r.Axes)))
	for _, a := range r.Axes {
		if err := checkAxis(args, a); err != nil {
			return nil, nil, err
		}
		if args[0][a] == 0 {
			return nil, nil, fmt.Errorf("axis %d of its input is empty", a)
		}
	}
	out := Shape{}
	for a, d := range args[0] {
		if !slices.Contains(r.Axes, a) {
			out = append(out, d)
		} else if r.KeepDims {
			out = append(out, 1)
		}
	}
	return r, out, nil
}

func (r Reduce) eval(c *call) {
	positions, n := r.Groups(c.shapes[0])
	f, x := r.With.function(), c.args[0]
	for i := range c.out {
		group := positions[i*n:][:n]
		total := x[group[0]]
		for _, at := range group[1:] {
			total = c.typ.partial(f(total, x[at]))
		}
		if r.Mean {
			total /= float64(n)
		}
		c.out[i] = total
	}
}
