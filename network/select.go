package network

import (
	"cmp"
	"fmt"
	"slices"
)

// Select is an index map: entry i of the result is entry Index[i] of its arguments, flattened and
// joined, or zero if Index[i] is negative. It stands for every operator that only moves entries.
type Select struct {
	Kind  string // the operator that it stands for, such as "Transpose"
	Shape Shape
	Index []int32
	Axes  []int // the order given to [Transpose] or the axis given to [Concat], and otherwise nil
}

// String implements [Op].
func (s Select) String() string { return cmp.Or(s.Kind, "Select") }

// KeepsOrder reports whether s merely copies n entries in their order.
func (s Select) KeepsOrder(n int) bool {
	for i, at := range s.Index {
		if int(at) != i {
			return false
		}
	}
	return len(s.Index) == n
}

func (s Select) resolve(args []Shape) (Op, Shape, error) {
	total := 0
	for _, a := range args {
		total += a.Size()
	}
	if len(args) == 0 || len(s.Index) != s.Shape.Size() || len(s.Index) > 0 && int(slices.Max(s.Index)) >= total {
		return nil, nil, fmt.Errorf("its indices do not map %d entries to the shape %v", total, s.Shape)
	}
	return s, s.Shape, nil
}

func (s Select) eval(c *call) { c.out = Pick(s, c.args...) }

// Pick applies an index map to entries of any type.
func Pick[T any](s Select, args ...[]T) []T {
	x := args[0]
	if len(args) > 1 {
		x = slices.Concat(args...)
	}
	y := make([]T, len(s.Index))
	for i, at := range s.Index {
		if at >= 0 {
			y[i] = x[at]
		}
	}
	return y
}

// grid returns the index map whose entry at (i, j, ...) is offset(0, i) + offset(1, j) + ..., or
// negative if one of those is.
func grid(kind string, shape Shape, offset func(axis, i int) int) Select {
	index := make([]int32, shape.Size())
	if len(index) == 0 {
		return Select{Kind: kind, Shape: shape, Index: index}
	}
	// The map of the last axes is at the front, and each earlier axis repeats it.
	for a, n := len(shape)-1, 1; a >= 0; a, n = a-1, n*shape[a] {
		for i := shape[a] - 1; i >= 0; i-- {
			step, row := int32(offset(a, i)), index[i*n:][:n]
			for j, at := range index[:n] {
				if row[j] = at + step; at < 0 || step < 0 {
					row[j] = -1
				}
			}
		}
	}
	return Select{Kind: kind, Shape: shape, Index: index}
}

// strides returns the distance between neighbours along each axis.
func (s Shape) strides() []int {
	strides := make([]int, len(s))
	for a := range s {
		strides[a] = s[a+1:].Size()
	}
	return strides
}

// Take returns the index map from shape in to shape out whose position i along each axis reads
// position source(axis, i), or yields zeros if that is negative. Slices, padding and
// nearest-neighbour resizing are of this form. The shapes must be valid and of equal rank.
func Take(kind string, in, out Shape, source func(axis, i int) int) Select {
	strides := in.strides()
	return grid(kind, out, func(a, i int) int {
		if at := source(a, i); at >= 0 {
			return at * strides[a]
		}
		return -1
	})
}

// Strided returns the index map of a valid shape in which a step along each axis moves by its stride.
func Strided(kind string, shape Shape, strides []int) Select {
	return grid(kind, shape, func(a, i int) int { return i * strides[a] })
}

// Expand returns the index map that broadcasts one shape to another, which [Broadcast] gave.
func Expand(from, to Shape) Select {
	from = append(slices.Repeat(Shape{1}, len(to)-len(from)), from...)
	return Take("Expand", from, to, func(a, i int) int { return min(i, from[a]-1) })
}

// Transpose returns the index map whose axis i is axis order[i] of its argument.
func Transpose(in Shape, order []int) (Select, error) {
	valid := len(order) == len(in)
	for a := range in {
		valid = valid && slices.Contains(order, a)
	}
	if !valid {
		return Select{}, fmt.Errorf("%v is not an order of the axes of a tensor of shape %v", Shape(order), in)
	}
	return permute(in, order), nil
}

func permute(in Shape, order []int) Select {
	out, steps, strides := make(Shape, len(in)), make([]int, len(in)), in.strides()
	for a, from := range order {
		out[a], steps[a] = in[from], strides[from]
	}
	s := Strided("Transpose", out, steps)
	s.Axes = order
	return s
}

// Concat returns the index map that joins tensors of the given shapes along an axis.
func Concat(axis int, parts ...Shape) (Select, error) {
	if err := checkAxis(parts[:min(1, len(parts))], axis); err != nil {
		return Select{}, err
	}
	out := slices.Clone(parts[0])
	for _, p := range parts[1:] {
		if len(p) != len(out) || !slices.Equal(p[:axis], out[:axis]) || !slices.Equal(p[axis+1:], out[axis+1:]) {
			return Select{}, fmt.Errorf("the shapes %v and %v cannot be joined along axis %d", parts[0], p, axis)
		}
		out[axis] += p[axis]
	}
	if err := out.Check(); err != nil {
		return Select{}, err
	}
	index := make([]int32, out.Size())
	outer, along, inner := out.Around(axis)
	next, start := int32(0), 0
	for _, p := range parts {
		for o := 0; o < outer && p.Size() > 0; o++ {
			for j := range p[axis] * inner {
				index[o*along*inner+start+j] = next
				next++
			}
		}
		start += p[axis] * inner
	}
	return Select{"Concat", out, index, []int{axis}}, nil
}
