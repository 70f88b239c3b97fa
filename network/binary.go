package network

import (
	"fmt"
	"slices"
)

// A Binary is an elementwise operator on two tensors, which are broadcast as in NumPy.
type Binary uint8

// The binary operators.
const (
	Add Binary = iota
	Sub
	Mul
	Div // of integers, towards zero
	Min
	Max
	PReLU // the first argument if it is positive, and otherwise the product
)

// String implements [Op].
func (b Binary) String() string {
	return [...]string{"Add", "Sub", "Mul", "Div", "Min", "Max", "PReLU"}[b]
}

func (b Binary) function() func(x, y float64) float64 {
	return [...]func(x, y float64) float64{
		Add:   func(x, y float64) float64 { return x + y },
		Sub:   func(x, y float64) float64 { return x - y },
		Mul:   func(x, y float64) float64 { return x * y },
		Div:   func(x, y float64) float64 { return x / y },
		Min:   func(x, y float64) float64 { return min(x, y) },
		Max:   func(x, y float64) float64 { return max(x, y) },
		PReLU: leak,
	}[b]
}

func (b Binary) resolve(args []Shape) (Op, Shape, error) {
	if err := arity(args, 2); err != nil {
		return nil, nil, err
	}
	shape, err := broadcast(args...)
	if err == nil && b == PReLU && !slices.Equal(shape, args[0]) {
		err = fmt.Errorf("slopes of shape %v do not broadcast to its input of shape %v", args[1], args[0])
	}
	return b, shape, err
}

func (b Binary) eval(c *call) {
	x, y := c.stretched(0), c.stretched(1)
	f := b.function()
	for i := range c.out {
		c.out[i] = f(x[i], y[i])
	}
}

// broadcast returns the shape to which all of the given ones broadcast.
func broadcast(shapes ...Shape) (Shape, error) {
	var out Shape
	for _, s := range shapes {
		joined := append(slices.Repeat(Shape{1}, max(0, len(s)-len(out))), out...)
		tail := joined[len(joined)-len(s):]
		for a, d := range s {
			if tail[a] == 1 {
				tail[a] = d
			} else if d != 1 && d != tail[a] {
				return nil, fmt.Errorf("the shapes %v and %v do not broadcast", out, s)
			}
		}
		out = joined
	}
	return out, out.Check()
}
