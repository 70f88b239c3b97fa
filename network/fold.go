package network

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// Apply evaluates one operator on constants of the given type, as a runtime does. The result's
// [Tensor.Radius] tells how far that is from real arithmetic.
func Apply(op Op, t Type, args ...Tensor) (Tensor, error) {
	f := folding{Layer: Layer{Type: t}, args: args}
	for _, a := range args {
		f.shapes = append(f.shapes, a.Shape)
	}
	if err := f.resolve(op, f.shapes); err != nil {
		return Tensor{}, err
	}
	y := f.run(f.Op, f.Type, Tensor.Float64s)
	result := NewTensor(f.Type, f.Shape, y)
	if radius := f.radius(y); slices.ContainsFunc(radius, func(r float64) bool { return r != 0 }) {
		result.Radius = radius
	}
	return result, nil
}

// A folding is a layer whose arguments are constants.
type folding struct {
	Layer
	args   []Tensor
	shapes []Shape
}

// run evaluates op on some view of each argument.
func (f *folding) run(op Op, t Type, view func(Tensor) []float64) []float64 {
	c := call{shapes: f.shapes, from: t}
	for _, a := range f.args {
		c.args = append(c.args, view(a))
	}
	return c.run(&Layer{Op: op, Shape: f.Shape, Type: t})
}

const (
	// slop bounds the relative error of a few operations in float64, or of a function of package math.
	slop = 0x1p-44
	// smallest is a magnitude that underflow cannot reach, even in a product of two.
	smallest = 0x1p-400
)

// radius bounds the distance of the computed entries y from the true ones. It may be nil for zeros.
func (f *folding) radius(y []float64) []float64 {
	switch op := f.Op.(type) {
	case Constant:
		return op.Value.Radius
	case Reshape, Dropout, Select, MaxPool:
		return f.picked(op)
	case Relation, Where, Quantize, ArgMax, OneHot:
		return f.stepped()
	case Activation:
		if op.jumps() {
			return f.stepped()
		}
	case Cast:
		if !op.To.IsFloat() {
			return f.stepped()
		}
		return distances(y, f.args[0].Float64s(), f.args[0].radii())
	case Binary:
		return f.pairwise(op, y)
	case Softmax:
		return f.softmax(op, y)
	case LpNorm:
		return f.lpNorm(op, y)
	case Reduce:
		if op.With == Min || op.With == Max {
			op.With = Max
			return f.picked(op)
		}
		if f.isWhole(op, y) {
			return nil
		}
		return f.polynomial(y)
	case Dense, Conv, AveragePool, Resample, BatchNorm:
		return f.polynomial(y)
	}
	return f.elementwise(y)
}

// picked serves the operators that round nothing. op picks the greatest radius that can matter.
func (f *folding) picked(op Op) []float64 {
	if !slices.ContainsFunc(f.args, func(t Tensor) bool { return t.Radius != nil }) {
		return nil
	}
	return f.run(op, Float64, Tensor.radii)
}

// stepped serves the operators that jump, which can magnify any error in their arguments.
func (f *folding) stepped() []float64 {
	if !slices.ContainsFunc(f.args, func(t Tensor) bool { return t.Radius != nil }) {
		return nil
	}
	return slices.Repeat([]float64{math.Inf(1)}, f.Shape.Size())
}

// radii returns the radius of every entry.
func (t Tensor) radii() []float64 {
	if t.Radius == nil {
		return make([]float64, t.Len())
	}
	return t.Radius
}

// ends returns a lower and an upper bound on each true entry.
func (t Tensor) ends() (ends [2][]float64) {
	for side, sign := range [...]float64{-1, 1} {
		ends[side] = slices.Clone(t.Float64s())
		for i, r := range t.Radius {
			if r != 0 {
				ends[side][i] = math.Nextafter(ends[side][i]+sign*r, math.Inf(int(sign)))
			}
		}
	}
	return ends
}

// distances returns how far each y can be from a number within radius of centre.
func distances(y, centre, radius []float64) []float64 {
	d := make([]float64, len(y))
	for i := range d {
		d[i] = apart(y[i], centre[i], true) + radius[i]*(1+slop)
	}
	return d
}

// apart returns how far y can be from a number that float64 computes as v.
func apart(y, v float64, exact bool) float64 {
	switch {
	case exact && y == v: // even if infinite, as a limit of Clip may be
		return 0
	case exact:
		return math.Abs(y-v) * (1 + slop)
	}
	return (math.Abs(y-v)+slop*math.Abs(v))*(1+slop) + roundoff.Underflow
}

// pairwise tries the corners of the operands' ranges, where every Binary has its extremes.
func (f *folding) pairwise(op Binary, y []float64) []float64 {
	radius, apply := make([]float64, len(y)), op.function()
	corners := func(k int) (list [][]float64) {
		if f.args[k].Radius == nil {
			return append(list, index.Stretch(f.args[k].Float64s(), f.shapes[k], f.Shape))
		}
		for _, end := range f.args[k].ends() {
			list = append(list, index.Stretch(end, f.shapes[k], f.Shape))
		}
		return list
	}
	lefts, rights := corners(0), corners(1)
	for _, a := range lefts {
		for _, b := range rights {
			for i := range y {
				v := apply(a[i], b[i])
				radius[i] = max(radius[i], apart(y[i], v, op.isExact(a[i], b[i], v)))
				switch {
				case op == Div && rights[0][i] <= 0 && rights[len(rights)-1][i] >= 0:
					radius[i] = math.Inf(1)
				case op == PReLU && lefts[0][i] < 0 && lefts[len(lefts)-1][i] > 0: // the kink is a corner too
					radius[i] = max(radius[i], math.Abs(y[i]))
				}
			}
		}
	}
	return radius
}

// isExact reports whether v, the float64 result of b on x and y, is certainly the true one.
func (b Binary) isExact(x, y, v float64) bool {
	switch b {
	case Add:
		return v-x == y && v-y == x
	case Sub:
		return Add.isExact(x, -y, v)
	case Mul:
		return x == 0 || y == 0 || math.Abs(v) > smallest && math.FMA(x, y, -v) == 0
	case Div:
		return x == 0 || v != 0 && Mul.isExact(v, y, x)
	case PReLU:
		return x >= 0 || Mul.isExact(x, y, v)
	}
	return true
}

// elementwise tries both ends of the argument's range, and allows for what the function does between.
func (f *folding) elementwise(y []float64) []float64 {
	x, radius := f.args[0].ends(), make([]float64, len(y))
	_, clips := f.Op.(Clip)
	exact := clips || f.Op == Op(ReLU) || f.Op == Op(Neg) || f.Op == Op(Abs)
	for _, end := range x {
		for i, v := range f.run(f.Op, Float64, func(Tensor) []float64 { return end }) {
			radius[i] = max(radius[i], apart(y[i], v, exact))
		}
	}
	atZero := f.run(f.Op, Float64, func(Tensor) []float64 { return make([]float64, len(y)) })
	for i := range y {
		lo, hi := x[0][i], x[1][i]
		if lo < 0 && hi > 0 { // a kink or a pole
			radius[i] = max(radius[i], apart(y[i], atZero[i], exact))
		}
		line, hard := f.Op.(HardSigmoid)
		switch a, _ := f.Op.(Activation); {
		case hard: // its sum can cancel
			radius[i] += slop * (1 + math.Abs(line.Beta))
		case a == Sin, a == Cos, a == Gelu, a == GeluTanh, a == HardSwish: // these turn, with slopes below 2
			radius[i] += 2*(hi-lo) + slop*max(-lo, hi)
		case a == Tan && !(hi-lo < 1 && math.Cos(lo)*math.Cos(hi) > 0): // a pole
			radius[i] = math.Inf(1)
		case lo == hi && isExactPower(f.Op, lo, y[i]):
			radius[i] = 0
		}
	}
	return radius
}

// isExactPower reports whether op is a root or a whole power, and y certainly its true value at x.
func isExactPower(op Op, x, y float64) bool {
	p, ok := op.(Power)
	switch {
	case op == Op(Sqrt) || ok && p.Exponent == 0.5:
		return y*y == x && Mul.isExact(y, y, x)
	case op == Op(Reciprocal) || ok && p.Exponent == -1:
		return x*y == 1 && Mul.isExact(x, y, 1)
	case !ok || p.Exponent < 0 || p.Exponent > 64 || p.Exponent != math.Trunc(p.Exponent):
		return false
	}
	product := 1.0
	for range int(p.Exponent) {
		if !Mul.isExact(product, x, product*x) {
			return false
		}
		product *= x
	}
	return product == y
}

// isWhole reports whether op adds or multiplies whole numbers so small that no step rounds, in any order.
func (f *folding) isWhole(op Reduce, y []float64) bool {
	x := f.args[0]
	isFraction := func(v float64) bool { return v != math.Trunc(v) }
	if op.Mean || x.Radius != nil || slices.ContainsFunc(x.Float64s(), isFraction) {
		return false
	}
	sizes := f.run(op, Float64, magnitudes(false))
	return !slices.ContainsFunc(sizes, func(size float64) bool { return !(size <= 0x1p24) }) &&
		slices.Equal(y, f.run(op, Float64, Tensor.Float64s))
}

// lpNorm uses that a line which moves by d turns by at most 2‖d‖/‖x‖, and never by more than 2.
func (f *folding) lpNorm(op LpNorm, y []float64) []float64 {
	x := f.args[0].Float64s()
	shifts := f.args[0].radii()
	radius := make([]float64, len(y))
	positions, n := Reduce{Axes: []int{op.Axis}}.Groups(f.Shape)
	for line := range slices.Chunk(positions, max(n, 1)) {
		sum := LpNorm{P: 1}
		norm, shift := op.norm(Float64, x, line), sum.norm(Float64, shifts, line)
		turn := 2.0
		switch {
		case norm > smallest && norm < 1/smallest:
			turn = 3*shift/norm + slop*float64(n)
		case shift == 0 && sum.norm(Float64, x, line) == 0:
			turn = 0
		}
		for _, at := range line {
			radius[at] = turn
		}
	}
	return distances(y, f.run(op, Float64, Tensor.Float64s), radius)
}

func (f *folding) softmax(op Softmax, y []float64) []float64 {
	centre, shift := f.run(op, Float64, Tensor.Float64s), 0.0
	for i, r := range f.args[0].radii() {
		shift = max(shift, r+roundoff.Ops2*math.Abs(f.args[0].At(i)))
	}
	radius := make([]float64, len(y))
	for i, p := range centre {
		if own := slop * float64(f.Shape[op.Axis]); op.Log {
			radius[i] = 2*shift + own*(1-p)
		} else {
			radius[i] = p*(math.Expm1(2*shift)+own)*2 + roundoff.Underflow
		}
	}
	return distances(y, centre, radius)
}

// polynomial serves the operators that add and multiply. With every number made positive, such a one
// bounds the terms of its own sums, and grows by at least as much as the true result can move.
func (f *folding) polynomial(y []float64) []float64 {
	near, far := magnitudes(false), magnitudes(true)
	base, radius := f.run(positive(f.Op, near), Float64, near), f.run(positive(f.Op, far), Float64, far)
	steps := float64(f.args[0].Len() + 16)
	for i, size := range radius {
		radius[i] = size - base[i] + steps*2*roundoff.Ops4*size
	}
	if norm, ok := f.Op.(BatchNorm); ok && norm.Variance.Radius != nil {
		return slices.Repeat([]float64{math.Inf(1)}, len(y))
	}
	return distances(y, f.run(f.Op, Float64, Tensor.Float64s), radius)
}

// magnitudes returns the view of a tensor that drops signs and, if widened, adds its radius.
func magnitudes(widened bool) func(Tensor) []float64 {
	return func(t Tensor) []float64 {
		sizes := make([]float64, t.Len())
		for i, r := range t.radii() {
			sizes[i] = math.Abs(t.At(i))
			if widened && sizes[i]+r != 0 {
				sizes[i] = max(sizes[i]+r, smallest)
			}
		}
		return sizes
	}
}

// positive returns op with the given magnitudes for its constants, so that it only adds.
func positive(op Op, view func(Tensor) []float64) Op {
	of := func(t Tensor) Tensor { return Tensor{Shape: t.Shape, F64: view(t)} }
	switch op := op.(type) {
	case Dense:
		op.Weight, op.Bias = of(op.Weight), of(op.Bias)
		return op
	case Conv:
		op.Weight, op.Bias = of(op.Weight), of(op.Bias)
		return op
	case BatchNorm:
		op.Scale = of(op.Scale)
		op.Bias = of(op.Bias)
		op.Mean = of(op.Mean)
		for i := range op.Mean.F64 {
			op.Mean.F64[i] *= -1
		}
		return op
	case Resample:
		op.Taps = slices.Clone(op.Taps)
		for i, taps := range op.Taps {
			op.Taps[i] = nil
			for _, t := range taps {
				op.Taps[i] = append(op.Taps[i], Tap{t.From, math.Abs(t.Weight)})
			}
		}
		return op
	}
	return op
}
