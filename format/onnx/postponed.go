package onnx

import (
	"errors"
	"hash/maphash"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Slice of a constant at a computed position has no fixed shape. PyTorch writes mask[i:i+3] = 0 so. Such a node is
// postponed, and so is every node that reads only constants and postponed tensors. Once a layer needs one of those,
// the nodes behind it are folded for each value of the positions that can matter. See [build.Node.Table].

// maxCells limits the combinations of positions in one table.
const maxCells = 1 << 14

// A postponed is an output of a node that has not been translated.
type postponed struct {
	node   *node
	op     *operator
	output int
	table  *value // once it has been needed
}

// postpone reports whether the node is to wait, and then defines its outputs.
func (n *node) postpone() (bool, error) {
	inputs, waits := make([]*value, len(n.inputs)), false
	for i, name := range n.inputs {
		if name == "" {
			continue
		}
		v, err := n.r.peek(name)
		isPosition := n.op == "Slice" && (i == 1 || i == 2) && v.IsVariable() && v.Type.IsComputable() && !v.Type.IsFloat()
		switch {
		case err != nil: // it recurs when the node is read as usual
			return false, nil
		case n.r.postponed[v] != nil || isPosition:
			waits = true
		case !v.IsConstant || v.IsUnknown:
			return false, nil
		}
		inputs[i] = v
	}
	op, known := n.r.findOperator(n.domain, n.op)
	if !waits || !known || slices.Contains([]string{"If", "Loop", "Scan"}, n.op) {
		return false, nil
	}
	n.in = inputs
	results := make([]*value, len(n.outputs))
	for i := range results {
		results[i] = build.Unknown(false)
		n.r.postponed[results[i]] = &postponed{node: n, op: op, output: i}
	}
	return true, n.define(results, false)
}

// A trial folds postponed nodes for one value of each key.
type trial struct {
	r       *reader
	keys    []build.KeyRange
	values  []int
	grown   bool // some key is new, or matters beyond its range
	results map[*node][]*value
}

// errUndefined tells that a runtime would fail on a trial's positions.
var errUndefined = errors.New("it fails for every position of its slices")

// tabulate returns a postponed tensor as a constant or a layer.
func (r *reader) tabulate(v *value) (*value, error) {
	p := r.postponed[v]
	if p.table != nil {
		return p.table, nil
	}
	t, n := &trial{r: r, grown: true}, r.graph.Node(p.node.op, p.node.Label)
	var choices []int
	var rows []*value
	for t.grown && !n.Failed() {
		choices, rows = t.list(n, v)
	}
	n.Require(len(rows) > 0, "%w", errUndefined)
	if !n.Failed() {
		p.table = n.Table(t.keys, choices, rows)
	}
	if n.Failed() {
		return build.Unknown(false), n.Err
	}
	return p.table, nil
}

// list returns the distinct values of v, and which of them it has in each cell. It stops early if the ranges of the
// keys prove too small. A value of another shape than that at position zero counts as undefined.
func (t *trial) list(n *build.Node, v *value) (choices []int, rows []*value) {
	t.grown = false
	cells := 1
	for _, k := range t.keys {
		cells = min(cells*k.Size(), maxCells+1)
	}
	if cells > maxCells {
		n.Refuse("slices at more than %d combinations of computed positions", maxCells)
	}
	t.values = make([]int, len(t.keys))
	usual := t.run(n, v)
	seen, seed := map[uint64][]int{}, maphash.MakeSeed()
	for cell := 0; cell < cells && !t.grown && !n.Failed(); cell++ {
		rest := cell
		for i, k := range slices.Backward(t.keys) {
			t.values[i], rest = k.Lo+rest%k.Size(), rest/k.Size()
		}
		y := t.run(n, v)
		if usual == nil {
			usual = y
		}
		if y == nil || !slices.Equal(y.Shape, usual.Shape) {
			choices = append(choices, -1)
			continue
		}
		hash := hashOf(seed, y.Value)
		at := slices.IndexFunc(seen[hash], func(row int) bool { return sameEntries(rows[row].Value, y.Value) })
		if at < 0 {
			at = len(seen[hash])
			seen[hash], rows = append(seen[hash], len(rows)), append(rows, y)
		}
		choices = append(choices, seen[hash][at])
	}
	return choices, rows
}

func hashOf(seed maphash.Seed, t network.Tensor) uint64 {
	const prime = 1099511628211
	hash := maphash.Comparable(seed, t.Len())
	for i := range t.Len() {
		bits := math.Float64bits(t.At(i))
		hash = (hash ^ bits ^ bits>>32) * prime
	}
	return hash
}

func sameEntries(a, b network.Tensor) bool {
	return slices.Equal(a.F32, b.F32) && slices.Equal(a.F64, b.F64)
}

// run returns v for the present values of the keys, or nil if it is undefined. Any other failure goes to n.
func (t *trial) run(n *build.Node, v *value) *value {
	t.results = map[*node][]*value{}
	y, err := t.fold(v)
	if _, refused := err.(build.Unsupported); refused {
		n.Check(err)
	}
	n.Spend(1) // which tells whether the budget or the time has run out
	switch {
	case err != nil:
		return nil
	case !y.IsExact() || !y.Type.IsComputable():
		n.Refuse("rounded arithmetic on a slice at a computed position")
	}
	return y
}

func (t *trial) fold(v *value) (*value, error) {
	p := t.r.postponed[v]
	if p == nil {
		return v, nil
	}
	if t.results[p.node] == nil {
		n := &node{nodeProto: p.node.nodeProto, Node: t.r.graph.Node(p.node.op, p.node.Label), r: t.r}
		for _, input := range p.node.in {
			x, err := t.fold(input)
			if err != nil {
				return nil, err
			}
			n.in = append(n.in, x)
		}
		if n.op == "Slice" {
			t.place(n)
		}
		if _, supported := n.screen(); !supported {
			n.Refuse("%s of a slice at a computed position", n.op)
		}
		if !n.Failed() {
			first := p.op.translate(n)
			t.results[p.node] = append([]*value{first}, n.more...)
		}
		if n.Failed() {
			return nil, n.Err
		}
	}
	if p.output >= len(t.results[p.node]) {
		return nil, build.Unsupported("a further output of " + p.node.op)
	}
	return t.results[p.node][p.output], nil
}

// place puts the values of the keys in place of the computed starts and ends of a Slice, and widens each key's range
// to all that the axis can tell apart.
func (t *trial) place(n *node) {
	for i := 1; i < min(len(n.in), 3); i++ {
		if n.in[0] == nil || n.in[i] == nil || !n.in[i].IsVariable() {
			continue
		}
		var axes []int
		if len(n.in) > 3 {
			axes = n.inputInts(3)
		}
		var positions []float64
		for at, s := range n.Keys(n.in[i]) {
			if at < len(axes) {
				at = axes[at]
			}
			axis := n.Axis(at, n.in[0].Rank())
			if n.Failed() {
				return
			}
			size := n.in[0].Shape[axis]
			positions = append(positions, float64(s.By+t.valueOf(s.Key, -size-1-s.By, size-s.By)))
		}
		n.in[i] = build.ConstantOf(build.Int64, n.in[i].Shape, positions...)
	}
}

// valueOf returns the present value of a key, which must be listed from lo to hi at least.
func (t *trial) valueOf(key build.Key, lo, hi int) int {
	if key.Layer == network.Invalid {
		return 0
	}
	i := slices.IndexFunc(t.keys, func(k build.KeyRange) bool { return k.Key == key })
	if i < 0 {
		i = len(t.keys)
		t.keys, t.values = append(t.keys, build.KeyRange{Key: key}), append(t.values, 0)
	}
	if k := &t.keys[i]; lo < k.Lo || hi > k.Hi {
		k.Lo, k.Hi = min(k.Lo, lo), max(k.Hi, hi)
		t.grown = true
	}
	return t.values[i]
}

// computedSlice translates a Slice of a tensor that depends on the input, at positions that do too. Each end must
// lie a constant distance after its start.
func computedSlice(n *node) *value {
	x := n.in[0]
	starts, ends := n.Keys(n.integer(1)), n.Keys(n.integer(2))
	axes, steps := n.sliceAxes(len(starts))
	n.Require(len(ends) == len(starts), "%w", errSliceLists)
	for i := 0; i < len(starts) && !n.Failed(); i++ {
		start, length := starts[i], ends[i].By-starts[i].By
		switch {
		case start.Key != ends[i].Key || steps[i] < 0 || start.Layer != network.Invalid && length < 1:
			return n.Refuse("Slice whose length depends on the model's input, or that runs backwards from a computed start")
		case start.Layer == network.Invalid:
			first, count := build.Slice(x.Shape[axes[i]], start.By, ends[i].By, steps[i])
			x = n.Along(n.op, x, axes[i], count, func(k int) int { return first + k*steps[i] })
		default:
			x = n.Window(x, axes[i], start, (length+steps[i]-1)/steps[i], steps[i])
		}
	}
	return x
}
