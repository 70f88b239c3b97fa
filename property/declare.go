package property

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxTensorSize is the most entries that a declared tensor may have.
const MaxTensorSize = 1 << 26

// Declarations name what a query speaks of.
type Declarations struct {
	// Flat marks the layout of VNN-LIB 1.0, as made by [Flat]: one network, with all of its inputs
	// joined in tensor 0 and all of its outputs in tensor 1.
	Flat     bool
	Networks []Network
	Tensors  []Tensor
}

// A Network stands for a model that is given when the query is verified.
type Network struct {
	Name string
	// EqualTo names an earlier network that is the same model, IsomorphicTo one that has the same
	// graph with other weights. At most one is set.
	EqualTo, IsomorphicTo string
}

// A Role tells where in a network a tensor lies.
type Role uint8

// The roles. Inputs and outputs are matched with the model's by position.
const (
	Input Role = iota
	Hidden
	Output
)

// String returns "input", "hidden" or "output".
func (r Role) String() string { return [...]string{"input", "hidden", "output"}[r] }

// A Tensor is an array of variables.
type Tensor struct {
	Name    string
	Network int // in Declarations.Networks
	Role    Role
	Type    string // "real", or the element type that the model must have, such as "float32"
	Shape   []int
	Node    string // for a hidden tensor, the model's name for it
	// Initialized marks an input that takes the default value which its model stores for it.
	Initialized bool
	// Entries, if set, has the name that people know each entry by.
	Entries []string
}

// Size returns the number of entries, or MaxTensorSize+1 if there are more than that.
func (t Tensor) Size() int {
	size := int64(1)
	for _, d := range t.Shape {
		size = min(size*int64(min(d, MaxTensorSize+1)), MaxTensorSize+1)
	}
	return int(size)
}

// A Var is entry Index, in row-major order, of Declarations.Tensors[Tensor], a [Product] or an [Operation].
type Var struct{ Tensor, Index int32 }

// Flat declares one network with the variables X(0) … X(inputs-1) and Y(0) … Y(outputs-1).
func Flat(inputs, outputs int) Declarations {
	return Declarations{Flat: true, Networks: []Network{{Name: "network"}}, Tensors: []Tensor{
		{Name: "X", Role: Input, Type: "real", Shape: []int{inputs}},
		{Name: "Y", Role: Output, Type: "real", Shape: []int{outputs}},
	}}
}

// X returns input i of a flat query.
func X(i int) Var { return Var{0, int32(i)} }

// Y returns output j of a flat query.
func Y(j int) Var { return Var{1, int32(j)} }

// Name returns the name of v among its tensor's Entries, or else as VNN-LIB spells it: X_3 in a flat query,
// and otherwise P[0,3].
func (d *Declarations) Name(v Var) string {
	t := d.Tensors[v.Tensor]
	if int(v.Index) < len(t.Entries) {
		return t.Entries[v.Index]
	}
	if d.Flat {
		return t.Name + "_" + strconv.Itoa(int(v.Index))
	}
	if len(t.Shape) == 0 {
		return t.Name
	}
	index, rest := make([]int, len(t.Shape)), int(v.Index)
	for k, n := range slices.Backward(t.Shape) {
		index[k], rest = rest%n, rest/n
	}
	return t.Name + Brackets(index)
}

// Brackets spells a shape or an index as VNN-LIB does: [1,28,28].
func Brackets(list []int) string { return strings.ReplaceAll(fmt.Sprint(list), " ", ",") }

// IsInput reports whether v belongs to an input tensor.
func (d *Declarations) IsInput(v Var) bool {
	return v.Tensor >= 0 && d.Tensors[v.Tensor].Role == Input
}

func (d *Declarations) clone() Declarations {
	c := Declarations{d.Flat, slices.Clone(d.Networks), slices.Clone(d.Tensors)}
	for i := range c.Tensors {
		c.Tensors[i].Shape = slices.Clone(c.Tensors[i].Shape)
	}
	return c
}

func (d *Declarations) check() error {
	if len(d.Networks) == 0 {
		return fmt.Errorf("the query declares no network")
	}
	inAndOut := len(d.Tensors) == 2 && d.Tensors[0].Role == Input && d.Tensors[1].Role == Output
	if d.Flat && (len(d.Networks) != 1 || !inAndOut) {
		return fmt.Errorf("a flat query has one network, one input tensor and one output tensor")
	}
	for _, t := range d.Tensors {
		switch {
		case t.Network < 0 || t.Network >= len(d.Networks) || t.Role > Output:
			return fmt.Errorf("tensor %s is not part of a declared network", t.Name)
		case slices.ContainsFunc(t.Shape, func(n int) bool { return n < 0 }) || t.Size() > MaxTensorSize:
			return fmt.Errorf("tensor %s has shape %s; it may have up to %d entries",
				t.Name, Brackets(t.Shape), MaxTensorSize)
		}
	}
	return nil
}
