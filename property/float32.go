package property

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
)

// InFloat32 returns the reading of q in which constants and arithmetic are float32, as VNN-LIB 2.0
// prescribes for a query that declares that type. It is nil if q has only its exact reading.
func (q *Query) InFloat32() *Query { return q.inFloat32 }

// WithFloat32 returns q with another reading in float32, or with none for nil. The reading has the same
// declarations as q, and its comparisons come from [Builder.CompareOperands].
func (q *Query) WithFloat32(reading *Query) *Query {
	both := *q
	both.inFloat32 = reading
	return &both
}

// An Operand is a value in float32 arithmetic: a constant, or a variable with a sign.
type Operand struct {
	factor float64 // the constant, or ±1
	v      Var
	varies bool
}

// overflow stands for an infinite constant. It is beyond every float32, and rounds to infinity.
const overflow = 0x1p128

// Operand returns v as an operand.
func (v Var) Operand() Operand { return Operand{factor: 1, v: v, varies: true} }

// Operand returns the float32 nearest to n.
func (n Number) Operand() Operand {
	// Of the two float64 around n, the odd one is no tie between float32, so it rounds as n does.
	odd, other := n.Enclose()
	if math.Float64bits(odd)&1 == 0 {
		odd = other
	}
	return Operand{factor: min(max(toFloat32(odd), -overflow), overflow)}
}

// toFloat32 rounds x, to an infinity if it is too large.
func toFloat32(x float64) float64 {
	const halfwayToOverflow = (math.MaxFloat32 + overflow) / 2
	if math.Abs(x) >= halfwayToOverflow {
		return x * math.Inf(1)
	}
	return float64(float32(x))
}

// Neg returns -o, which is exact.
func (o Operand) Neg() Operand {
	o.factor = -o.factor
	return o
}

// Expr returns the exact value of o.
func (o Operand) Expr() Expr {
	if o.varies {
		return Expr{Terms: []Term{{Float(o.factor), o.v}}}
	}
	return Float(o.factor).Expr()
}

// Var returns the variable of o, unless o is a constant.
func (o Operand) Var() (v Var, ok bool) { return o.v, o.varies }

// Factor returns the value of a constant, or the sign of a variable.
func (o Operand) Factor() float64 { return o.factor }

// An Operator is one of float32 arithmetic.
type Operator byte

// The operators.
const (
	Plus  Operator = '+'
	Times Operator = '*'
	Over  Operator = '/' // by a constant
	Abs   Operator = '|' // of one operand; see [Builder.AbsOperand]
)

// apply rounds twice, which for these operators gives the same as rounding once.
func (op Operator) apply(x, y float64) float64 {
	switch op {
	case Plus:
		return toFloat32(x + y)
	case Times:
		return toFloat32(x * y)
	}
	return toFloat32(x / y)
}

// An Operation is a variable whose value is that of an operator, applied from left to right and rounded
// to float32 at each step. It reads only earlier operations. Only a sum has more than two operands.
type Operation struct {
	Operator Operator
	Operands []Operand
}

// operations stands in Var.Tensor for the list of a query's operations.
const operations = -2

// OperationVar returns the variable for entry i of [Query.Operations].
func OperationVar(i int) Var { return Var{operations, int32(i)} }

// IsOperation reports whether v is entry Index of [Query.Operations], and not of a tensor.
func (v Var) IsOperation() bool { return v.Tensor == operations }

// Operations returns the rounded operations that the query's atoms may read.
func (q *Query) Operations() []Operation { return q.operations }

// Operate returns the result of op on one or more operands.
func (b *Builder) Operate(op Operator, operands ...Operand) Operand {
	result, rest := operands[0], operands[1:]
	for len(rest) > 0 {
		folded := op.apply(toFloat32(result.factor), toFloat32(rest[0].factor))
		switch {
		case !result.varies && !rest[0].varies && math.Abs(folded) < overflow:
			result = Operand{factor: folded}
		case op == Plus:
			return b.operation(Operation{op, slices.Concat([]Operand{result}, rest)})
		default:
			result = b.operation(Operation{op, []Operand{result, rest[0]}})
		}
		rest = rest[1:]
	}
	return result
}

// AbsOperand returns the magnitude of o, which is exact.
func (b *Builder) AbsOperand(o Operand) Operand {
	o.factor = math.Abs(o.factor)
	if !o.varies {
		return o
	}
	return b.operation(Operation{Abs, []Operand{o}})
}

// operation stores o once.
func (b *Builder) operation(o Operation) Operand {
	key := []byte{byte(o.Operator)}
	for _, operand := range o.Operands {
		key = operand.Expr().appendKey(key)
		key = binary.AppendUvarint(key, math.Float64bits(operand.factor)>>63) // tells -0 from 0
	}
	v, ok := b.operationIndex[string(key)]
	if !ok {
		if b.operationIndex == nil {
			b.operationIndex = map[string]Var{}
		}
		v = OperationVar(len(b.operations))
		b.operationIndex[string(key)] = v
		b.operations = append(b.operations, o)
	}
	return v.Operand()
}

// CompareOperands returns the condition that left stands in relation r to right.
func (b *Builder) CompareOperands(left Operand, r Relation, right Operand) Formula {
	if left.varies && left.factor == 1 && !right.varies {
		return b.Bound(left.v, r, Float(right.factor))
	}
	return b.Compare(left.Expr(), r, right.Expr())
}

// operate returns the value of an operation at p.
func (s *store) operate(v Var, p Point) (result float64) {
	o := s.operations[v.Index]
	for i, operand := range o.Operands {
		x := toFloat32(operand.factor)
		if operand.v.IsOperation() {
			x *= s.operate(operand.v, p)
		} else if operand.varies {
			x *= p.At(operand.v)
		}
		if i == 0 {
			result = x
		} else {
			result = o.Operator.apply(result, x)
		}
	}
	if o.Operator == Abs {
		return math.Abs(result)
	}
	return result
}

func (q *Query) spellOperation(o Operation) string {
	parts := []string{string(o.Operator)}
	if o.Operator == Abs {
		parts[0] = "abs"
	}
	for _, operand := range o.Operands {
		parts = append(parts, q.Spell(operand.Expr()))
	}
	return "(" + strings.Join(parts, " ") + ")"
}
