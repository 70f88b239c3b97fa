package network

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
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

func (s Select) eval(c *call) { c.out = index.Pick(s.Index, c.args...) }

// Take returns the index map from shape in to shape out whose position i along each axis reads
// position source(axis, i), or yields zeros if that is negative. Slices, padding and
// nearest-neighbour resizing are of this form. The shapes must be valid and of equal rank.
func Take(kind string, in, out Shape, source func(axis, i int) int) Select {
	return Select{Kind: kind, Shape: out, Index: index.Take(in, out, source)}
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
	out := make(Shape, len(in))
	steps := make([]int, len(in))
	strides := index.Strides(in)
	for a, from := range order {
		out[a], steps[a] = in[from], strides[from]
	}
	return Select{"Transpose", out, index.Strided(out, steps), order}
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
	joined := memory.Make[int32](out.Size())
	outer, along, inner := out.Around(axis)
	next, start := int32(0), 0
	for _, p := range parts {
		for o := 0; o < outer && p.Size() > 0; o++ {
			for j := range p[axis] * inner {
				joined[o*along*inner+start+j] = next
				next++
			}
		}
		start += p[axis] * inner
	}
	return Select{"Concat", out, joined, []int{axis}}, nil
}
