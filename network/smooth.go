package network

import (
	"fmt"
	"math"
)

// Elu is x for positive x, and Alpha·(e^x − 1) otherwise.
type Elu struct{ Alpha float64 }

// String implements [Op].
func (Elu) String() string { return "Elu" }

func (l Elu) resolve(args []Shape) (Op, Shape, error) { return withNumbers(l, args, l.Alpha) }

func (l Elu) eval(c *call) {
	c.each(func(x float64) float64 { return max(x, 0) + l.Alpha*math.Expm1(min(x, 0)) })
}

// HardSigmoid is Alpha·x + Beta, clipped to [0, 1].
type HardSigmoid struct{ Alpha, Beta float64 }

// String implements [Op].
func (HardSigmoid) String() string { return "HardSigmoid" }

func (l HardSigmoid) resolve(args []Shape) (Op, Shape, error) {
	return withNumbers(l, args, l.Alpha, l.Beta)
}

func (l HardSigmoid) eval(c *call) {
	c.each(func(x float64) float64 { return min(max(l.Alpha*x+l.Beta, 0), 1) })
}

// Power is x^Exponent.
type Power struct{ Exponent float64 }

// String implements [Op].
func (Power) String() string { return "Pow" }

func (l Power) resolve(args []Shape) (Op, Shape, error) { return withNumbers(l, args, l.Exponent) }

func (l Power) eval(c *call) { c.each(func(x float64) float64 { return math.Pow(x, l.Exponent) }) }

// withNumbers is sameShape for an operator whose parameters must be finite.
func withNumbers(op Op, args []Shape, parameters ...float64) (Op, Shape, error) {
	for _, p := range parameters {
		if p-p != 0 {
			return nil, nil, fmt.Errorf("it has the parameter %v", p)
		}
	}
	return sameShape(op, args)
}
