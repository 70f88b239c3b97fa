package build

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// A slice at a computed position has a shape that depends on the input, which no layer may have. But the position
// matters only within the axis, so whatever is made from such slices of constants can be listed for each position.
// This file turns such a list into layers.

// A Key is an integer that depends on the input: an entry of a layer.
type Key struct {
	Layer network.Value // Invalid for the number zero
	Entry int
}

// A Shifted is a key plus a constant.
type Shifted struct {
	Key
	By int
}

// Keys writes each entry of an integer tensor as a key plus a constant, looking back through sums with constants and
// whatever only moves entries.
func (g *Graph) Keys(x *Tensor) []Shifted {
	if x.IsConstant {
		return shiftedBy(x.Value)
	}
	return g.keysOf(x.Layer, map[network.Value][]Shifted{})
}

func shiftedBy(t network.Tensor) []Shifted {
	list := make([]Shifted, t.Len())
	for i := range list {
		list[i] = Shifted{Key{Layer: network.Invalid}, ClampInt(t.At(i))}
	}
	return list
}

func (g *Graph) keysOf(v network.Value, known map[network.Value][]Shifted) []Shifted {
	if known[v] == nil {
		known[v] = g.keysBehind(g.Layers.Layer(v), known)
	}
	if known[v] == nil {
		known[v] = make([]Shifted, g.Layers.Shape(v).Size())
		for i := range known[v] {
			known[v][i].Key = Key{v, i}
		}
	}
	return known[v]
}

// keysBehind returns nil if the entries of the layer are keys themselves.
func (g *Graph) keysBehind(l network.Layer, known map[network.Value][]Shifted) []Shifted {
	switch op := l.Op.(type) {
	case network.Constant:
		return shiftedBy(op.Value)
	case network.Cast:
		from := g.Layers.Layer(l.Args[0])
		_, constant := from.Op.(network.Constant)
		if constant || from.Type.IsInteger() && op.To == network.Int64 {
			return g.keysOf(l.Args[0], known)
		}
	case network.Reshape:
		return g.keysOf(l.Args[0], known)
	case network.Select:
		var parts [][]Shifted
		for _, a := range l.Args {
			parts = append(parts, g.keysOf(a, known))
		}
		if !slices.Contains(op.Index, -1) {
			return index.Pick(op.Index, parts...)
		}
	case network.Binary:
		if op == network.Add || op == network.Sub {
			a := index.Stretch(g.keysOf(l.Args[0], known), g.Layers.Shape(l.Args[0]), l.Shape)
			b := index.Stretch(g.keysOf(l.Args[1], known), g.Layers.Shape(l.Args[1]), l.Shape)
			return combineKeys(op, a, b)
		}
	}
	return nil
}

func combineKeys(op network.Binary, a, b []Shifted) []Shifted {
	list := make([]Shifted, len(a))
	for i := range list {
		x, y := a[i], b[i]
		if op == network.Add && x.Layer == network.Invalid {
			x, y = y, x
		}
		if op == network.Sub {
			y.By = -y.By
		}
		list[i] = Shifted{x.Key, x.By + y.By}
		if y.Layer != network.Invalid || max(x.By, -x.By, y.By, -y.By) > network.MaxSize {
			return nil
		}
	}
	return list
}

// valueOf returns a key as a scalar of int64.
func (n *Node) valueOf(k Key) *Tensor {
	l := n.Layers.Layer(k.Layer)
	whole := &Tensor{Type: TypeOf(l.Type), Shape: l.Shape, Layer: k.Layer}
	return n.Cast(n.Apply(n.selection(network.Shape{}, []int32{int32(k.Entry)}), whole), Int64)
}

// Window returns so many positions of x along an axis, a step apart, from a start that depends on the input. It is
// undefined unless the start is not negative and all of them lie within the axis.
func (n *Node) Window(x *Tensor, axis int, start Shifted, count, step int) *Tensor {
	if !n.Reserve(network.Shape{count}) {
		return x
	}
	first := n.WithScalar(network.Add, n.valueOf(start.Key), float64(start.By))
	first = n.FromStart(first, x.Shape[axis])
	offsets := make([]float64, count)
	for i := range offsets {
		offsets[i] = float64(i * step)
	}
	return n.Gather(x, axis, n.Apply(network.Add, first, ConstantOf(Int64, network.Shape{count}, offsets...)))
}

// A KeyRange is the values of a key that a table lists. One beyond either end counts as that end.
type KeyRange struct {
	Key
	Lo, Hi int
}

// Size returns the number of values.
func (k KeyRange) Size() int { return k.Hi - k.Lo + 1 }

// Table returns the tensor that is rows[choices[c]] in cell c of some keys, numbered in row-major order. The rows are
// exact constants of one type and shape. A negative choice leaves the tensor undefined.
func (n *Node) Table(keys []KeyRange, choices []int, rows []*Tensor) *Tensor {
	if len(rows) == 1 && !slices.Contains(choices, -1) {
		return rows[0]
	}
	cells := Scalar(Bool, 1)
	for _, k := range keys {
		position := n.Apply(network.Clip{Min: float64(k.Lo), Max: float64(k.Hi)}, n.valueOf(k.Key))
		hot := n.Hot(n.WithScalar(network.Sub, position, float64(k.Lo)), network.OneHot{Depth: k.Size()})
		cells = n.Compare(network.And, n.Reshape(cells, network.Shape{-1, 1}), hot)
	}
	size, typ := rows[0].Shape.Size(), n.summable(rows[0]).Type
	if !n.Reserve(network.Shape{len(choices), len(rows) + 1}) || !n.Reserve(network.Shape{len(rows), size}) {
		return Unknown(false)
	}
	// The last column counts the cells that are undefined.
	members := make([]float64, len(choices)*(len(rows)+1))
	for c, row := range choices {
		members[c*(len(rows)+1)+(row+len(rows)+1)%(len(rows)+1)] = 1
	}
	cells = n.Cast(n.Reshape(cells, network.Shape{-1}), Int32)
	chosen := n.MatMul(cells, ConstantOf(Int32, network.Shape{len(choices), len(rows) + 1}, members...))
	base, changes := differences(rows, typ)
	y := n.MatMul(n.Cast(n.Cast(n.Part(chosen, 0, 0, len(rows)), Uint8), typ), changes)
	if slices.Contains(choices, -1) {
		base = n.Apply(network.Mul, base, n.weights(n.Reshape(n.Part(chosen, 0, len(rows), 1), nil), 1, typ))
	}
	return n.Cast(n.Reshape(n.Apply(network.Add, y, base), rows[0].Shape), rows[0].Type)
}

// differences writes rows as a base and a matrix that is mostly zeros, whose sums are exact. An entry of the base is
// that of the first row if it is a small whole number in all of them, and otherwise zero.
func differences(rows []*Tensor, typ Type) (base, changes *Tensor) {
	const small = 1 << 10
	first := slices.Clone(rows[0].Value.Float64s())
	all := make([]float64, 0, len(rows)*len(first))
	for _, row := range rows {
		all = append(all, row.Value.Float64s()...)
	}
	for i, x := range all {
		if x != float64(ClampInt(x)%small) || x < 0 || !typ.IsFloat() && !typ.isSigned() {
			first[i%len(first)] = 0
		}
	}
	for i := range all {
		all[i] -= first[i%len(first)]
	}
	base = ConstantOf(typ, network.Shape{len(first)}, first...)
	return base, ConstantOf(typ, network.Shape{len(rows), len(first)}, all...)
}
