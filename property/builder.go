package property

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Builder assembles the formulas of one query. The zero value is ready to use.
type Builder struct {
	store
	index          boundIndex
	productIndex   map[string]Var
	operationIndex map[string]Var
	atomIndex      map[string]Formula
	err            error
}

// And returns the condition that all of parts hold.
func (b *Builder) And(parts ...Formula) Formula { return b.group(And, parts) }

// Or returns the condition that at least one of parts holds.
func (b *Builder) Or(parts ...Formula) Formula { return b.group(Or, parts) }

func (b *Builder) group(kind Kind, parts []Formula) Formula {
	switch len(parts) {
	case 0:
		return handle(kind, 0)
	case 1:
		return parts[0]
	}
	if b.starts == nil {
		b.starts = []uint32{0}
	}
	b.parts = append(grow(b.parts, len(parts)), parts...)
	b.starts = append(b.starts, uint32(len(b.parts)))
	return handle(kind, len(b.starts)-1)
}

// grow makes room for n more entries by doubling, which copies far less than append's own policy.
func grow[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return slices.Grow(s, max(n, len(s)))
}

// Bound returns the condition that v stands in relation r to value.
func (b *Builder) Bound(v Var, r Relation, value Number) Formula {
	switch r {
	case Equal:
		return b.And(b.Bound(v, AtLeast, value), b.Bound(v, AtMost, value))
	case NotEqual:
		return b.Or(b.Bound(v, Less, value), b.Bound(v, Greater, value))
	}
	return handle(Bounding, b.index.add(&b.bounds, &Bound{v, value, r&Less != 0, r&Equal == 0}))
}

// Compare returns the condition that left stands in relation r to right.
func (b *Builder) Compare(left Expr, r Relation, right Expr) Formula {
	switch r {
	case Equal:
		return b.And(b.Compare(left, AtLeast, right), b.Compare(left, AtMost, right))
	case NotEqual:
		return b.Or(b.Compare(left, Less, right), b.Compare(left, Greater, right))
	case Greater, AtLeast:
		left, r, right = right, r.Mirror(), left
	}
	e := left.Minus(right)
	a := Atom{collect(e.Terms), e.Constant.Neg(), r == Less}
	switch len(a.Terms) {
	case 0:
		if a.holds(nil) {
			return True
		}
		return False
	case 1:
		t := a.Terms[0]
		if t.Coefficient.Sign() < 0 {
			r = r.Mirror()
		}
		return b.Bound(t.Var, r, a.Limit.Mul(t.Coefficient.Inv()))
	}
	return b.linear(a)
}

func (b *Builder) linear(a Atom) Formula {
	key := Expr{a.Terms, a.Limit}.appendKey(make([]byte, 0, 128))
	if a.Strict {
		key = append(key, '<')
	}
	f, ok := b.atomIndex[string(key)]
	if !ok {
		if b.atomIndex == nil {
			b.atomIndex = map[string]Formula{}
		}
		f = handle(Linear, len(b.atoms))
		b.atomIndex[string(key)] = f
		b.atoms = append(b.atoms, a)
	}
	return f
}

// appendKey appends bytes that determine n, and that are no prefix of another number's.
func (n Number) appendKey(key []byte) []byte {
	if n.rat != nil {
		return fmt.Appendf(key, "r%s;", n.rat)
	}
	key = binary.AppendUvarint(append(key, byte(n.Sign())), n.mant)
	return binary.AppendVarint(binary.AppendVarint(key, int64(n.two)), int64(n.five))
}

// Box returns the condition lo[i] ≤ X(i) ≤ hi[i] for each i. Infinite ends are left open.
func (b *Builder) Box(lo, hi []float64) Formula {
	if len(lo) != len(hi) {
		b.err = fmt.Errorf("a box has %d lower bounds and %d upper bounds", len(lo), len(hi))
		return False
	}
	parts := make([]Formula, 0, 2*len(lo))
	for i := range lo {
		if !(lo[i] < math.Inf(1) && hi[i] > math.Inf(-1)) {
			b.err = fmt.Errorf("input %d has the bounds %v and %v, which are not those of an interval", i, lo[i], hi[i])
			return False
		}
		if !math.IsInf(lo[i], 0) {
			parts = append(parts, b.Bound(X(i), AtLeast, Float(lo[i])))
		}
		if !math.IsInf(hi[i], 0) {
			parts = append(parts, b.Bound(X(i), AtMost, Float(hi[i])))
		}
	}
	return b.And(parts...)
}

// Build returns the query whose unwanted case is that all of conditions hold.
// It fails if any formula made so far reads a variable that d does not declare.
func (b *Builder) Build(d Declarations, conditions ...Formula) (*Query, error) {
	if b.err != nil {
		return nil, b.err
	}
	if err := d.check(); err != nil {
		return nil, err
	}
	sizes := make([]int, len(d.Tensors))
	for i, t := range d.Tensors {
		sizes[i] = t.Size()
	}
	root := b.And(conditions...)
	q := &Query{Declarations: d.clone(), store: b.store, root: root}
	q.integers = slices.Compact(slices.SortedFunc(slices.Values(b.integers), compareVars))
	var err error
	check := func(v Var, products, operations int) {
		if v.IsProduct() && uint(v.Index) < uint(products) || v.IsOperation() && uint(v.Index) < uint(operations) {
			return
		}
		if v.Tensor < 0 || int(v.Tensor) >= len(sizes) || v.Index < 0 || int(v.Index) >= sizes[v.Tensor] {
			err = fmt.Errorf("a condition reads entry %d of tensor %d, which is not declared", v.Index, v.Tensor)
		}
	}
	for _, v := range q.integers {
		check(v, 0, 0)
	}
	for f := range q.Atoms() {
		for v := range q.Vars(f) {
			check(v, len(q.products), len(q.operations))
		}
	}
	for i, p := range q.products {
		for _, t := range slices.Concat(p.Left.Terms, p.Right.Terms) {
			check(t.Var, i, 0)
		}
	}
	for i, o := range q.operations {
		for k, operand := range o.Operands {
			if operand.varies {
				check(operand.v, 0, i)
			}
			if operand.varies && o.Operator == Over && k > 0 {
				err = errors.New("a quotient has a variable for its divisor")
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return q, nil
}
