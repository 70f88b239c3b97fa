package property

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
)

// MaxDegree limits the degree of a polynomial.
const MaxDegree = 64

// products stands in Var.Tensor for the list of a query's products.
const products = -1

// A Product is a variable whose value is Left times Right. Those read only earlier products, and
// their terms are as in an [Atom].
type Product struct {
	Left, Right Expr
	Degree      int
	Abs         bool // the value is the magnitude of Left, which is Left times its sign; Right is unused
}

// ProductVar returns the variable for entry i of [Query.Products].
func ProductVar(i int) Var { return Var{products, int32(i)} }

// IsProduct reports whether v is entry Index of [Query.Products], and not of a tensor.
func (v Var) IsProduct() bool { return v.Tensor == products }

// Products returns the products that the query's atoms may read. A linear query has none.
func (q *Query) Products() []Product { return q.products }

// Product returns a variable that equals left times right. With sums of those, any polynomial can be
// compared. It fails past [MaxDegree].
func (b *Builder) Product(left, right Expr) (Var, error) {
	left.Terms = collect(slices.Clone(left.Terms))
	right.Terms = collect(slices.Clone(right.Terms))
	return b.product(Product{Left: left, Right: right, Degree: b.degree(left) + b.degree(right)})
}

// Abs returns a variable that equals the magnitude of e. It adds one to the degree, and fails past [MaxDegree].
func (b *Builder) Abs(e Expr) (Var, error) {
	return b.product(Product{Left: e.Collected(), Degree: b.degree(e) + 1, Abs: true})
}

// product stores p once.
func (b *Builder) product(p Product) (Var, error) {
	if p.Degree > MaxDegree {
		return Var{}, fmt.Errorf("a product has a degree above the limit of %d", MaxDegree)
	}
	spelt := p.Left.appendKey(make([]byte, 0, 64))
	if !p.Abs {
		spelt = p.Right.appendKey(spelt)
	}
	key := string(spelt)
	if v, ok := b.productIndex[key]; ok {
		return v, nil
	}
	if b.productIndex == nil {
		b.productIndex = map[string]Var{}
	}
	v := ProductVar(len(b.products))
	b.productIndex[key] = v
	b.products = append(grow(b.products, 1), p)
	return v, nil
}

// degree counts a constant as 1, so that it also bounds how deeply products nest.
func (s *store) degree(e Expr) int {
	degree := 1
	for _, t := range e.Terms {
		if t.Var.IsProduct() && uint(t.Var.Index) < uint(len(s.products)) {
			degree = max(degree, s.products[t.Var.Index].Degree)
		}
	}
	return degree
}

// appendKey appends bytes that determine e, and that are no prefix of another expression's.
func (e Expr) appendKey(key []byte) []byte {
	key = binary.AppendUvarint(e.Constant.appendKey(key), uint64(len(e.Terms)))
	for _, t := range e.Terms {
		key = t.Coefficient.appendKey(key)
		key = binary.AppendVarint(key, int64(t.Var.Index)<<32|int64(uint32(t.Var.Tensor)))
	}
	return key
}

// IsSquare reports whether both factors are written alike.
func (p Product) IsSquare() bool {
	same := func(s, t Term) bool { return s.Var == t.Var && s.Coefficient.Cmp(t.Coefficient) == 0 }
	return !p.Abs && p.Left.Constant.Cmp(p.Right.Constant) == 0 && slices.EqualFunc(p.Left.Terms, p.Right.Terms, same)
}

// Name is [Declarations.Name], and spells a product or an operation as VNN-LIB does.
func (q *Query) Name(v Var) string {
	if v.IsOperation() {
		return q.spellOperation(q.operations[v.Index])
	}
	if !v.IsProduct() {
		return q.Declarations.Name(v)
	}
	if q.products[v.Index].Abs {
		return "(abs " + q.Spell(q.products[v.Index].Left) + ")"
	}
	return "(* " + q.Spell(q.products[v.Index].Left) + " " + q.Spell(q.products[v.Index].Right) + ")"
}

// Spell returns e in VNN-LIB, with its numbers exact.
func (q *Query) Spell(e Expr) string {
	var parts []string
	for _, t := range e.Terms {
		if name := q.Name(t.Var); t.Coefficient == Int(1) {
			parts = append(parts, name)
		} else {
			parts = append(parts, "(* "+t.Coefficient.spell()+" "+name+")")
		}
	}
	if e.Constant.Sign() != 0 || len(parts) == 0 {
		parts = append(parts, e.Constant.spell())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(+ " + strings.Join(parts, " ") + ")"
}

func (n Number) spell() string {
	text := n.String()
	if num, den, ok := strings.Cut(text, "/"); ok {
		return "(/ " + num + " " + den + ")"
	}
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// An exactPoint evaluates variables without rounding. A value is nil if it reads a NaN or an infinity.
type exactPoint struct {
	*store
	at    Point
	known map[int32]*big.Rat
}

func (s *store) exactly(p Point) *exactPoint { return &exactPoint{s, p, map[int32]*big.Rat{}} }

func (x *exactPoint) value(v Var) *big.Rat {
	if v.IsOperation() {
		return new(big.Rat).SetFloat64(x.operate(v, x.at))
	}
	if !v.IsProduct() {
		return new(big.Rat).SetFloat64(x.at.At(v))
	}
	value, ok := x.known[v.Index]
	if !ok {
		left, right := x.sum(x.products[v.Index].Left), x.sum(x.products[v.Index].Right)
		if left != nil && x.products[v.Index].Abs {
			value = left.Abs(left)
		} else if left != nil && right != nil {
			value = left.Mul(left, right)
		}
		x.known[v.Index] = value
	}
	return value
}

func (x *exactPoint) sum(e Expr) *big.Rat {
	sum := e.Constant.Rat()
	for _, t := range e.Terms {
		value := x.value(t.Var)
		if value == nil {
			return nil
		}
		sum.Add(sum, new(big.Rat).Mul(value, t.Coefficient.Rat()))
	}
	return sum
}

// Value returns the nearest float64 to the value of v at p. Unlike [Point.At] it knows products and
// operations.
func (q *Query) Value(v Var, p Point) float64 {
	if v.IsOperation() {
		return q.operate(v, p)
	}
	if !v.IsProduct() {
		return p.At(v)
	}
	value := q.exactly(p).value(v)
	if value == nil {
		return math.NaN()
	}
	nearest, _ := value.Float64()
	return nearest
}
