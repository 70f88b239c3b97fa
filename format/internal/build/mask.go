package build

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// Models hide an entry from a softmax by adding −Inf or a huge negative number to its score, or by putting one in
// its place. No bound survives arithmetic on such numbers. So a tensor remembers its mask through the operators that
// lie between a mask and its softmax, which then takes the scores and the mask apart.

const errInfinite = Unsupported("an attention mask of -Inf that reaches anything but a Softmax")

const (
	// leastDepth is that of the shallowest mask: the pairs of a plain softmax overflow from here on.
	leastDepth = 710
	// plainDepth is that from which a constant counts as a mask even if its other entries are not zero.
	plainDepth = 1e4
)

// A mask splits a tensor into scores and hidden entries. The two are built only if a softmax asks for them.
type mask struct {
	depth    float64 // the least by which a hidden entry is below its score
	infinite bool    // some entry may be −Inf, so no layer yields the tensor itself
	// hidden is boolean, and scores is the tensor where that is false. Both broadcast to its shape.
	hidden, scores func(*Node) *Tensor
	// unfilled, unless it is nil, is the tensor of which a constant took the place of some entries. It is cheaper than
	// scores, but serves only a softmax: a later sum could lift a hidden entry, and its score would not show that.
	unfilled func(*Node) *Tensor
}

// once returns a function that builds its tensor only the first time.
func once(build func(*Node) *Tensor) func(*Node) *Tensor {
	var t *Tensor
	return func(n *Node) *Tensor {
		if t == nil {
			t = build(n)
		}
		return t
	}
}

func always(t *Tensor) func(*Node) *Tensor { return func(*Node) *Tensor { return t } }

// maskIn returns the mask of a variable or of a constant, or nil if it has none.
func maskIn(x *Tensor) *mask {
	if !x.IsConstant || !x.Type.IsFloat() {
		return x.mask
	}
	m := mask{depth: math.Inf(1)}
	found := false
	onlyZeros := true
	for i := range x.Value.Len() {
		switch v := x.Value.At(i); {
		case v <= -leastDepth:
			found = true
			m.depth, m.infinite = min(m.depth, -v), m.infinite || math.IsInf(v, -1)
		case v != 0:
			onlyZeros = false
		}
	}
	if !found || m.depth < plainDepth && !onlyZeros {
		return nil
	}
	m.hidden = once(func(*Node) *Tensor {
		flags := make([]float64, x.Value.Len())
		for i := range flags {
			flags[i] = Truth(x.Value.At(i) <= -leastDepth)
		}
		return ConstantOf(Bool, x.Shape, flags...)
	})
	m.scores = func(n *Node) *Tensor { return n.Where(m.hidden(n), Scalar(x.Type, 0), x) }
	return &m
}

// maskOf returns the mask of what op yields, or nil.
func (n *Node) maskOf(op network.Op, args []*Tensor) *mask {
	switch op := op.(type) {
	case network.Reshape, network.Select:
		return joined(args, func(n *Node, parts []*Tensor) *Tensor {
			for i := range parts {
				parts[i] = n.Expand(parts[i], args[i].Shape)
			}
			return n.Apply(op, parts...)
		}, nil)
	case network.Where:
		return maskOfChoice(args[0], args[1:])
	case network.Cast:
		if m := args[0].mask; m != nil && op.To.IsFloat() {
			return m.mapped(1, func(n *Node, scores *Tensor) *Tensor { return n.Cast(scores, TypeOf(op.To)) })
		}
	case network.Binary:
		return n.maskOfArithmetic(op, args[0], args[1])
	}
	return nil
}

// maskOfChoice returns the mask of a choice between two alternatives, or nil.
func maskOfChoice(condition *Tensor, alternatives []*Tensor) *mask {
	scores := func(n *Node, parts []*Tensor) *Tensor { return n.Where(condition, parts[0], parts[1]) }
	hidden := func(n *Node, parts []*Tensor) *Tensor { return n.chooseFlags(condition, parts[0], parts[1]) }
	m := joined(alternatives, scores, hidden)
	i := slices.IndexFunc(alternatives, isAllHidden)
	if i < 0 {
		return m
	}
	fill, kept := alternatives[i], alternatives[1-i]
	inner := maskIn(kept)
	if inner == nil {
		inner = &mask{scores: always(kept)}
	}
	m.unfilled = inner.forSoftmax
	if math.IsInf(fill.Value.At(0), -1) { // which no sum lifts
		m.scores = inner.scores
	}
	return m
}

// forSoftmax returns the cheapest scores that a softmax can take.
func (m *mask) forSoftmax(n *Node) *Tensor {
	if m.unfilled != nil {
		return m.unfilled(n)
	}
	return m.scores(n)
}

// chooseFlags is [Node.Where] on booleans, by logic alone.
func (n *Node) chooseFlags(condition, x, y *Tensor) *Tensor {
	return n.either(n.both(condition, x), n.both(n.Not(condition), y))
}

// both is a ∧ b, with no layer if b is all true or all false.
func (n *Node) both(a, b *Tensor) *Tensor {
	switch v, level := soleValue(b); {
	case !level:
		return n.Compare(network.And, a, b)
	case v == 0:
		return b
	}
	return a
}

// either is a ∨ b, with no layer if one is all false.
func (n *Node) either(a, b *Tensor) *Tensor {
	for _, pair := range [][2]*Tensor{{a, b}, {b, a}} {
		if v, level := soleValue(pair[0]); level && v == 0 {
			return pair[1]
		}
	}
	return n.Compare(network.Or, a, b)
}

// isAllHidden reports whether x is a constant that is a mask and nothing else.
func isAllHidden(x *Tensor) bool {
	v, level := soleValue(x)
	return level && x.Type.IsFloat() && v <= -leastDepth
}

// soleValue returns the one value of all the entries of an exact constant.
func soleValue(x *Tensor) (float64, bool) {
	if !x.IsExact() || x.Value.Len() == 0 {
		return 0, false
	}
	values := x.Value.Float64s()
	return values[0], slices.Min(values) == slices.Max(values)
}

func (n *Node) maskOfArithmetic(op network.Binary, a, b *Tensor) *mask {
	if op == network.Add {
		add := func(n *Node, parts []*Tensor) *Tensor { return n.Apply(op, parts...) }
		or := func(n *Node, parts []*Tensor) *Tensor { return n.either(parts[0], parts[1]) }
		return joined([]*Tensor{a, b}, add, or)
	}
	if op == network.Mul && a.IsConstant {
		a, b = b, a
	}
	if op != network.Mul && op != network.Div || b.Shape.Size() != 1 || !b.IsConstant {
		return nil
	}
	factor := b.Value.At(0)
	if op == network.Div {
		factor = 1 / factor
	}
	switch {
	case a.mask != nil && factor > 0 && a.mask.depth*factor >= leastDepth:
		return a.mask.mapped(factor, func(n *Node, scores *Tensor) *Tensor { return n.Apply(op, scores, b) })
	case factor <= -leastDepth && !math.IsInf(factor, -1) && n.isWhole(a.Layer): // as in (1 − mask)·−10000
		half := Scalar(a.Type, 0.5)
		return &mask{
			depth:  -factor,
			hidden: once(func(n *Node) *Tensor { return n.Compare(network.Greater, a, half) }),
			scores: once(func(n *Node) *Tensor { return n.ZerosWherePositive(n.Apply(network.Add, a, half)) }),
		}
	}
	return nil
}

// isWhole reports whether a layer plainly yields whole numbers.
func (n *Node) isWhole(v network.Value) bool {
	for v != network.Invalid {
		l := n.Layers.Layer(v)
		switch op := l.Op.(type) {
		case network.Reshape, network.Select, network.Cast:
			if len(l.Args) > 1 {
				return false
			}
			v = l.Args[0]
			if !n.Layers.Layer(v).Type.IsFloat() {
				return true
			}
		case network.Binary:
			c, ok := n.Layers.Layer(l.Args[0]).Op.(network.Constant)
			if op != network.Sub || !ok || c.Value.Len() != 1 || c.Value.At(0) != 1 || c.Value.Radius != nil {
				return false
			}
			v = l.Args[1]
		default:
			return false
		}
	}
	return false
}

// mapped returns the mask after a function of the scores, which deepens it by a factor.
func (m *mask) mapped(factor float64, f func(*Node, *Tensor) *Tensor) *mask {
	scores := once(func(n *Node) *Tensor { return f(n, m.scores(n)) })
	return &mask{depth: m.depth * factor, infinite: m.infinite, hidden: m.hidden, scores: scores}
}

// joined returns the mask of a tensor that is made of others, or nil if none has one. One function combines their
// scores, and another their hidden entries, unless that is nil and the first serves.
func joined(args []*Tensor, scores, hidden func(*Node, []*Tensor) *Tensor) *mask {
	var m *mask
	masks := make([]*mask, len(args))
	for i, a := range args {
		masks[i] = maskIn(a)
		if masks[i] == nil {
			continue
		}
		if m == nil {
			m = &mask{depth: masks[i].depth}
		}
		m.depth, m.infinite = min(m.depth, masks[i].depth), m.infinite || masks[i].infinite
	}
	if m == nil {
		return nil
	}
	for i, a := range args {
		if masks[i] == nil {
			masks[i] = &mask{hidden: always(Scalar(Bool, 0)), scores: always(a)}
		}
	}
	if hidden == nil {
		hidden = scores
	}
	combined := func(combine func(*Node, []*Tensor) *Tensor, part func(*mask, *Node) *Tensor) func(*Node) *Tensor {
		return once(func(n *Node) *Tensor {
			parts := make([]*Tensor, len(masks))
			for i := range parts {
				parts[i] = part(masks[i], n)
			}
			return combine(n, parts)
		})
	}
	m.hidden = combined(hidden, func(m *mask, n *Node) *Tensor { return m.hidden(n) })
	m.scores = combined(scores, func(m *mask, n *Node) *Tensor { return m.scores(n) })
	return m
}

// withMask returns the result of op, which has the mask m.
func (n *Node) withMask(m *mask, op network.Op, args []*Tensor) *Tensor {
	if !m.infinite {
		y := n.plainLayer(op, args)
		y.mask = m
		return y
	}
	shape, err := network.ShapeOf(op, shapesOf(args)...)
	n.Check(err)
	n.withinLimit(shape, n.dialect.MaxVariable)
	n.Spend(shape.Size())
	if n.Failed() {
		return Unknown(false)
	}
	typ := args[len(args)-1].Type
	if cast, ok := op.(network.Cast); ok {
		typ = TypeOf(cast.To)
	}
	return &Tensor{Type: typ, Shape: shape, Layer: network.Invalid, mask: m}
}

// maskedSoftmax applies op to a tensor that has a mask.
func (n *Node) maskedSoftmax(op network.Softmax, x *Tensor) *Tensor {
	m := x.mask
	hidden := n.Cast(n.Expand(m.hidden(n), x.Shape), x.Type)
	if n.Failed() {
		return Unknown(false)
	}
	if m.infinite || !hidden.IsConstant {
		scores := n.Expand(m.forSoftmax(n), x.Shape)
		return n.plainLayer(network.MaskedSoftmax{Axis: op.Axis, Depth: m.depth}, []*Tensor{scores, hidden})
	}
	// A plain softmax does not overflow where all or none is hidden, nor as the sigmoid that two classes make.
	if _, level := soleValue(hidden); level || op.Axis >= x.Rank() || x.Shape[op.Axis] <= 2 {
		return n.plainLayer(op, []*Tensor{x})
	}
	return n.plainLayer(network.MaskedSoftmax{Axis: op.Axis}, []*Tensor{x, hidden})
}

// SafeSoftmax returns the softmax p with zeros on each line that −Inf hides in full. It reports whether p is one.
func (n *Node) SafeSoftmax(p *Tensor) (_ *Tensor, ok bool) {
	layer := n.Layers.Layer(p.Layer)
	switch op := layer.Op.(type) {
	case network.Softmax:
		return p, !op.Log
	case network.MaskedSoftmax:
		if op.Safe || !math.IsInf(op.Depth, 1) {
			return p, true
		}
		op.Safe = true
		v, err := n.Layers.Try(op, layer.Args...)
		n.Check(err)
		n.Layers.Name(v, "", n.Label)
		return n.resultOf(v), true
	}
	return p, false
}
