package network

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Input is a tensor that the caller supplies.
type Input struct{ Shape Shape }

// String implements [Op].
func (Input) String() string { return "Input" }

func (i Input) resolve(args []Shape) (Op, Shape, error) { return i, i.Shape, arity(args, 0) }

func (Input) eval(*call) {}

// Constant is a fixed tensor, for the operators that take theirs as an argument.
type Constant struct{ Value Tensor }

// String implements [Op].
func (Constant) String() string { return "Constant" }

func (k Constant) tensors() []Tensor { return []Tensor{k.Value} }

func (k Constant) resolve(args []Shape) (Op, Shape, error) {
	if k.Value.Len() != k.Value.Shape.Size() {
		return nil, nil, errors.New("it has no value")
	}
	return k, k.Value.Shape, arity(args, 0)
}

// typeIn returns the network's type if that holds the constant, and otherwise a wider one.
func (k Constant) typeIn(t Type) Type {
	switch {
	case k.Value.F64 != nil:
		return Float64
	case t == Float16 &&
		slices.ContainsFunc(k.Value.F32, func(x float32) bool { return t.Round(float64(x)) != float64(x) }):
		return Float32
	}
	return t
}

func (k Constant) eval(c *call) { copy(c.out, k.Value.Float64s()) }

// Reshape gives its argument's entries another shape.
type Reshape struct{ Shape Shape }

// String implements [Op].
func (Reshape) String() string { return "Reshape" }

func (r Reshape) resolve(args []Shape) (Op, Shape, error) {
	if err := arity(args, 1); err != nil {
		return nil, nil, err
	}
	if len(r.Shape) > MaxRank {
		return nil, nil, r.Shape.Check()
	}
	if r.Shape.Check() != nil || r.Shape.Size() != args[0].Size() {
		return nil, nil, fmt.Errorf("a tensor of shape %v cannot take the shape %v", args[0], r.Shape)
	}
	return r, r.Shape, nil
}

func (Reshape) eval(c *call) { copy(c.out, c.args[0]) }

// Dropout does nothing at inference. Training zeroes each entry with probability Ratio.
type Dropout struct{ Ratio float64 }

// String implements [Op].
func (Dropout) String() string { return "Dropout" }

func (d Dropout) resolve(args []Shape) (Op, Shape, error) { return sameShape(d, args) }

func (Dropout) eval(c *call) { copy(c.out, c.args[0]) }

// Cast converts to another element type. To a floating-point type it rounds, which in real arithmetic does nothing.
// To an integer type it drops the fraction, and a floating-point number that does not fit is undefined.
// To [Bool] it tells whether an entry is not zero.
type Cast struct{ To Type }

// String implements [Op].
func (Cast) String() string { return "Cast" }

func (k Cast) resolve(args []Shape) (Op, Shape, error) { return sameShape(k, args) }

func (k Cast) eval(c *call) {
	copy(c.out, c.args[0])
	if k.To.IsFloat() {
		return
	}
	for i, x := range c.out {
		switch {
		case k.To == Bool:
			c.out[i] = math.Abs(sign(x))
		case c.from.IsFloat() && !k.To.holds(math.Trunc(x)):
			c.out[i] = math.NaN()
		}
	}
}
