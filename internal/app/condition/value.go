package condition

import (
	"math"

	"github.com/lodestar-verifier/lodestar/property"
)

// A value is a polynomial, or else the greatest or the least of its parts. It is immutable.
type value struct {
	expr     property.Expr
	parts    []*value
	greatest bool
}

func (v *value) isConstant() bool { return v.parts == nil && len(v.expr.Terms) == 0 }

// maxBits limits the length of the exact numbers, to what a VNN-LIB file may hold.
const maxBits = 1 << 14

// pieceWork is the work of making one value, counted in terms.
const pieceWork = 8

// value returns an entry of an array of numbers.
func (t *translator) value(e entry) *value {
	e = t.source(e)
	if v, ok := t.variable(e); ok {
		return &value{expr: v.Expr()}
	}
	if t.nodes[e.node].Op == "constant" {
		return &value{expr: t.number(t.nodes[e.node].Data[e.index]).Expr()}
	}
	if t.values[e] == nil {
		t.values[e] = t.compute(e)
	}
	return t.values[e]
}

func (t *translator) number(x float64) property.Number {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		t.fail("the condition computes with %v; use finite numbers", x)
		return property.Number{}
	}
	return property.Float(x)
}

func (t *translator) compute(e entry) *value {
	if t.err != nil {
		return new(value)
	}
	switch op := t.nodes[e.node].Op; op {
	case "+":
		return t.sum(t.value(t.operand(e, 0)), t.value(t.operand(e, 1)))
	case "-":
		return t.difference(t.value(t.operand(e, 0)), t.value(t.operand(e, 1)))
	case "*":
		return t.product(t.value(t.operand(e, 0)), t.value(t.operand(e, 1)))
	case "/":
		return t.quotient(t.value(t.operand(e, 0)), t.value(t.operand(e, 1)))
	case "sum":
		return t.sum(t.stretchValues(e)...)
	case "max", "min":
		return &value{parts: t.stretchValues(e), greatest: op == "max"}
	case "argmax":
		t.fail("an argmax or argmin is used as a number; compare it with a class, or with another of its kind")
	default:
		t.fail("a condition is used as a number; combine conditions with &, | and ~")
	}
	return new(value)
}

func (t *translator) stretchValues(e entry) (values []*value) {
	for _, part := range t.stretch(e) {
		values = append(values, t.value(part))
	}
	return values
}

func (t *translator) sum(values ...*value) *value {
	var polynomial property.Expr
	for _, v := range values {
		polynomial.Terms = append(polynomial.Terms, v.expr.Terms...)
		polynomial.Constant = polynomial.Constant.Add(v.expr.Constant)
	}
	if !t.spend(len(polynomial.Terms) + pieceWork) {
		return new(value)
	}
	total := &value{expr: polynomial.Collected()}
	for _, v := range values {
		if v.parts != nil {
			total = t.distribute(v, total)
		}
	}
	return total
}

// distribute returns a + b, by max(p, q) + b = max(p + b, q + b).
func (t *translator) distribute(a, b *value) *value {
	if a.parts == nil {
		a, b = b, a
	}
	if a.parts == nil {
		return t.sum(a, b)
	}
	total := &value{greatest: a.greatest}
	for _, part := range a.parts {
		if !t.spend(pieceWork) {
			return new(value)
		}
		total.parts = append(total.parts, t.distribute(part, b))
	}
	return total
}

func (t *translator) difference(a, b *value) *value { return t.sum(a, t.scaled(b, property.Int(-1))) }

func (t *translator) scaled(v *value, factor property.Number) *value {
	if !t.spend(len(v.expr.Terms)+len(v.parts)+1) || factor.Sign() == 0 {
		return new(value)
	}
	result := &value{expr: v.expr.Times(factor), greatest: v.greatest == (factor.Sign() > 0)}
	for _, part := range v.parts {
		result.parts = append(result.parts, t.scaled(part, factor))
	}
	bits := result.expr.Constant.Bits()
	for _, term := range result.expr.Terms {
		bits = max(bits, term.Coefficient.Bits())
	}
	if bits > maxBits {
		t.fail("exact arithmetic gives a number longer than the limit of %d bits; multiply the constants first", maxBits)
	}
	return result
}

func (t *translator) product(a, b *value) *value {
	switch {
	case a.isConstant():
		return t.scaled(b, a.expr.Constant)
	case b.isConstant():
		return t.scaled(a, b.expr.Constant)
	case a.parts != nil || b.parts != nil:
		t.fail("an abs, max or min is multiplied by a variable; multiply it by numbers only, or move it into the model")
		return new(value)
	}
	v, err := t.builder.Product(a.expr, b.expr)
	if err != nil {
		t.fail("%w; multiply fewer variables together", err)
	}
	t.spend(len(a.expr.Terms) + len(b.expr.Terms))
	return &value{expr: v.Expr()}
}

func (t *translator) quotient(a, b *value) *value {
	switch {
	case !b.isConstant():
		t.fail("the condition divides by a variable; multiply both sides by it, or move the division into the model")
	case b.expr.Constant.Sign() == 0:
		t.fail("the condition divides by zero")
	default:
		return t.scaled(a, b.expr.Constant.Inv())
	}
	return new(value)
}
