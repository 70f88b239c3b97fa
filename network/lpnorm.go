package network

import (
	"fmt"
	"math"
	"slices"
)

// LpNorm divides each line along Axis by its norm. A line whose norm is zero becomes zeros.
type LpNorm struct {
	Axis int
	P    int // 1 or 2
}

// String implements [Op].
func (LpNorm) String() string { return "LpNormalization" }

func (l LpNorm) resolve(args []Shape) (Op, Shape, error) {
	if err := checkAxis(args, l.Axis); err != nil {
		return nil, nil, err
	}
	if l.P != 1 && l.P != 2 {
		return nil, nil, fmt.Errorf("its p is %d, not 1 or 2", l.P)
	}
	return l, args[0], nil
}

func (l LpNorm) eval(c *call) {
	x := c.args[0]
	positions, n := Reduce{Axes: []int{l.Axis}}.Groups(c.shape)
	for line := range slices.Chunk(positions, n) {
		norm := l.norm(c.typ, x, line)
		if norm == 0 {
			continue
		}
		for _, at := range line {
			c.out[at] = x[at] / norm
		}
	}
}

// norm returns that of the entries of x at the given positions, computed in the type.
func (l LpNorm) norm(t Type, x []float64, line []int32) float64 {
	sum := 0.0
	for _, at := range line {
		term := math.Abs(x[at])
		if l.P == 2 {
			term = t.partial(term * term)
		}
		sum = t.partial(sum + term)
	}
	if l.P == 2 {
		return t.partial(math.Sqrt(sum))
	}
	return sum
}
