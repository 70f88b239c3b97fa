package network

import (
	"fmt"
	"math"
)

// An Activation is an elementwise function with no parameters.
type Activation uint8

// The activations.
const (
	ReLU Activation = iota
	Sigmoid
	Tanh
	Abs
	Neg
	Exp
	Reciprocal
	Log
	Sqrt
	Sin
	Cos
	Erf
	Gelu
	GeluTanh // the approximation of Gelu by tanh
	Softplus
	HardSwish
	Tan
	Atan
	Asin
	Asinh
	Sign
	Floor
	Ceil
	Round // a tie goes to the even number
)

// String implements [Op].
func (a Activation) String() string {
	return [...]string{
		"ReLU", "Sigmoid", "Tanh", "Abs", "Neg", "Exp", "Reciprocal",
		"Log", "Sqrt", "Sin", "Cos", "Erf", "Gelu", "GeluTanh", "Softplus", "HardSwish",
		"Tan", "Atan", "Asin", "Asinh",
		"Sign", "Floor", "Ceil", "Round",
	}[a]
}

func (a Activation) function() func(float64) float64 {
	return [...]func(float64) float64{
		ReLU:       func(x float64) float64 { return max(x, 0) },
		Sigmoid:    func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
		Tanh:       math.Tanh,
		Abs:        math.Abs,
		Neg:        func(x float64) float64 { return -x },
		Exp:        math.Exp,
		Reciprocal: func(x float64) float64 { return 1 / x },
		Log:        math.Log,
		Sqrt:       math.Sqrt,
		Sin:        math.Sin,
		Cos:        math.Cos,
		Erf:        math.Erf,
		Gelu:       func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 },
		GeluTanh:   func(x float64) float64 { return x * (1 + math.Tanh(math.Sqrt2/math.SqrtPi*(x+0.044715*x*x*x))) / 2 },
		Softplus:   func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
		HardSwish:  func(x float64) float64 { return x * min(max(x/6+0.5, 0), 1) },
		Tan:        math.Tan,
		Atan:       math.Atan,
		Asin:       math.Asin,
		Asinh:      math.Asinh,
		Sign:       sign,
		Floor:      math.Floor,
		Ceil:       math.Ceil,
		Round:      math.RoundToEven,
	}[a]
}

func (a Activation) resolve(args []Shape) (Op, Shape, error) { return sameShape(a, args) }

func (a Activation) eval(c *call) { c.each(a.function()) }

func (c *call) each(f func(float64) float64) {
	for i, x := range c.args[0] {
		c.out[i] = f(x)
	}
}

// LeakyReLU is x for positive x, and Alpha·x otherwise.
type LeakyReLU struct{ Alpha float64 }

// String implements [Op].
func (LeakyReLU) String() string { return "LeakyReLU" }

func (l LeakyReLU) resolve(args []Shape) (Op, Shape, error) {
	if l.Alpha-l.Alpha != 0 {
		return nil, nil, fmt.Errorf("its slope is %v", l.Alpha)
	}
	return sameShape(l, args)
}

func (l LeakyReLU) eval(c *call) { c.each(func(x float64) float64 { return leak(x, l.Alpha) }) }

func leak(x, slope float64) float64 {
	if x < 0 {
		return slope * x
	}
	return x
}

// Clip is min(max(x, Min), Max). An infinite limit leaves its side open.
type Clip struct{ Min, Max float64 }

// String implements [Op].
func (Clip) String() string { return "Clip" }

func (l Clip) resolve(args []Shape) (Op, Shape, error) {
	if !(l.Min < math.Inf(1) && l.Max > math.Inf(-1)) {
		return nil, nil, fmt.Errorf("its limits are %v and %v", l.Min, l.Max)
	}
	return sameShape(l, args)
}

func (l Clip) eval(c *call) { c.each(func(x float64) float64 { return min(max(x, l.Min), l.Max) }) }

// Softmax is exp(x) divided by its sum along Axis, or with Log the logarithm of that.
type Softmax struct {
	Axis int
	Log  bool
}

// String implements [Op].
func (s Softmax) String() string {
	if s.Log {
		return "LogSoftmax"
	}
	return "Softmax"
}

func (s Softmax) resolve(args []Shape) (Op, Shape, error) {
	if err := checkAxis(args, s.Axis); err != nil {
		return nil, nil, err
	}
	return s, args[0], nil
}

func (s Softmax) eval(c *call) {
	outer, classes, inner := c.shape.Around(s.Axis)
	for line := range outer * inner {
		start := line/inner*classes*inner + line%inner
		x, y := c.args[0][start:], c.out[start:]
		top, sum := math.Inf(-1), 0.0
		for k := range classes {
			top = max(top, x[k*inner])
		}
		for k := range classes {
			y[k*inner] = c.typ.partial(math.Exp(c.typ.partial(x[k*inner] - top)))
			sum = c.typ.partial(sum + y[k*inner])
		}
		for k := range classes {
			y[k*inner] /= sum
			if s.Log {
				y[k*inner] = c.typ.partial(x[k*inner]-top) - c.typ.partial(math.Log(sum))
			}
		}
	}
}
