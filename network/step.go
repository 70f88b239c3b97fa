package network

import (
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
)

// This file has the operators that jump. An integer or a boolean is NaN where ONNX leaves it undefined, and so is
// all that is computed from it.

// A Relation compares two tensors, or joins two boolean ones. They are broadcast, and the result is [Bool].
type Relation uint8

// The relations.
const (
	Equal Relation = iota
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	And
	Or
	Xor
	Precedes // Less, but that −0 comes before 0
)

// String implements [Op].
func (r Relation) String() string {
	return [...]string{"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "And", "Or", "Xor", "Precedes"}[r]
}

// IsLogical reports whether the relation joins booleans.
func (r Relation) IsLogical() bool { return r == And || r == Or || r == Xor }

// Holds reports whether two numbers are in the relation.
func (r Relation) Holds(x, y float64) bool {
	switch r {
	case Equal:
		return x == y
	case Less:
		return x < y
	case Precedes:
		return x < y || x == y && math.Signbit(x) && !math.Signbit(y)
	case LessOrEqual:
		return x <= y
	case Greater:
		return x > y
	case GreaterOrEqual:
		return x >= y
	case And:
		return x != 0 && y != 0
	case Or:
		return x != 0 || y != 0
	}
	return (x != 0) != (y != 0)
}

func (r Relation) resolve(args []Shape) (Op, Shape, error) {
	if err := arity(args, 2); err != nil {
		return nil, nil, err
	}
	shape, err := broadcast(args...)
	return r, shape, err
}

func (r Relation) eval(c *call) {
	x, y := c.stretched(0), c.stretched(1)
	for i := range c.out {
		c.out[i] = truth(r.Holds(x[i], y[i]))
		if !c.from.IsFloat() && math.IsNaN(x[i]+y[i]) {
			c.out[i] = math.NaN()
		}
	}
}

// stretched returns an argument, broadcast to the shape of the result.
func (c *call) stretched(arg int) []float64 {
	return index.Stretch(c.args[arg], c.shapes[arg], c.shape)
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func (a Activation) jumps() bool { return a == Sign || a == Floor || a == Ceil || a == Round }

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

// Where takes its second argument where its first, which is [Bool], is true, and its third elsewhere. All three
// are broadcast.
type Where struct{}

// String implements [Op].
func (Where) String() string { return "Where" }

func (w Where) resolve(args []Shape) (Op, Shape, error) {
	if err := arity(args, 3); err != nil {
		return nil, nil, err
	}
	shape, err := broadcast(args...)
	return w, shape, err
}

func (Where) eval(c *call) {
	x, y := c.stretched(1), c.stretched(2)
	for i, condition := range c.stretched(0) {
		switch condition {
		case 1:
			c.out[i] = x[i]
		case 0:
			c.out[i] = y[i]
		default:
			c.out[i] = math.NaN()
		}
	}
}

// Quantize is the nearest whole number from Min to Max, which are whole or infinite. A tie goes to the even one.
// It is the step within ONNX's QuantizeLinear, and keeps the type of its argument.
type Quantize struct{ Min, Max float64 }

// String implements [Op].
func (Quantize) String() string { return "Quantize" }

func (q Quantize) resolve(args []Shape) (Op, Shape, error) {
	if !(q.Min < q.Max) || q.Min != math.Trunc(q.Min) || q.Max != math.Trunc(q.Max) {
		return nil, nil, fmt.Errorf("its limits %v and %v are not two whole numbers in order", q.Min, q.Max)
	}
	return sameShape(q, args)
}

func (q Quantize) eval(c *call) {
	c.each(func(x float64) float64 { return min(max(math.RoundToEven(x), q.Min), q.Max) })
}

// ArgMax is the position of the greatest entry along Axis, as [Int64].
type ArgMax struct {
	Axis     int
	Min      bool // take the least entry instead
	Last     bool // a tie goes to the last position, not to the first
	KeepDims bool // keep the axis, with size 1
}

// String implements [Op].
func (a ArgMax) String() string {
	if a.Min {
		return "ArgMin"
	}
	return "ArgMax"
}

// Lines lists the positions in an input of the given shape that each output ranks, in runs of n.
func (a ArgMax) Lines(in Shape) (positions []int32, n int) {
	return Reduce{Axes: []int{a.Axis}}.Groups(in)
}

// Displaces returns the relation in which an entry must be to an earlier one to take its place.
func (a ArgMax) Displaces() Relation {
	switch {
	case a.Min && a.Last:
		return LessOrEqual
	case a.Min:
		return Less
	case a.Last:
		return GreaterOrEqual
	}
	return Greater
}

func (a ArgMax) resolve(args []Shape) (Op, Shape, error) {
	_, shape, err := Reduce{Axes: []int{a.Axis}, KeepDims: a.KeepDims}.resolve(args)
	return a, shape, err
}

func (a ArgMax) eval(c *call) {
	positions, n := a.Lines(c.shapes[0])
	displaces := a.Displaces()
	for i := range c.out {
		line, best := index.Pick(positions[i*n:][:n], c.args[0]), 0
		for k, x := range line {
			if displaces.Holds(x, line[best]) {
				best = k
			}
		}
		c.out[i] = float64(best)
		if slices.ContainsFunc(line, math.IsNaN) {
			c.out[i] = math.NaN()
		}
	}
}

// OneHot turns each integer into Depth booleans, along a new last axis, of which the one at that position is true.
// A negative position counts from the end.
type OneHot struct {
	Depth int
	// Strict leaves the result undefined for a position outside the axis, as indexing does. Otherwise it is all false.
	Strict bool
}

// String implements [Op].
func (OneHot) String() string { return "OneHot" }

func (o OneHot) resolve(args []Shape) (Op, Shape, error) {
	if err := arity(args, 1); err != nil {
		return nil, nil, err
	}
	if o.Depth < 1 {
		return nil, nil, fmt.Errorf("it picks among %d entries", o.Depth)
	}
	return o, append(slices.Clone(args[0]), o.Depth), nil
}

func (o OneHot) eval(c *call) {
	for i, position := range c.args[0] {
		row := c.out[i*o.Depth:][:o.Depth]
		switch depth := float64(o.Depth); {
		case -depth <= position && position < depth:
			row[(int(position)+o.Depth)%o.Depth] = 1
		case o.Strict || math.IsNaN(position):
			for k := range row {
				row[k] = math.NaN()
			}
		}
	}
}

// Jumps reports whether a layer is not continuous in its arguments.
func (n *Network) Jumps(l *Layer) bool {
	switch op := l.Op.(type) {
	case Relation, Where, Quantize, ArgMax, OneHot:
		return true
	case Activation:
		return op.jumps()
	case Binary:
		return op == Div && !l.Type.IsFloat()
	case Cast:
		from := &n.Layers[l.Args[0]]
		_, constant := from.Op.(Constant)
		return !constant && (from.Type.IsFloat() && !op.To.IsFloat() || op.To == Bool && from.Type != Bool)
	}
	return false
}
