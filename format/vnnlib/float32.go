package vnnlib

import "github.com/lodestar-verifier/lodestar/property"

// A float32Reading builds the query a second time, with the constants and the arithmetic of float32.
// Each expression that the parser reads leaves one operand on its stack, and each condition one
// formula.
type float32Reading struct {
	build    property.Builder
	operands []property.Operand
	formulas []property.Formula
}

func (r *float32Reading) constant(n property.Number) {
	r.operands = append(r.operands, n.Operand())
}

func (r *float32Reading) variable(v property.Var) {
	r.operands = append(r.operands, v.Operand())
}

// operate replaces the last few operands by their result. The standard defines (- a b c) as a - (b + c).
func (r *float32Reading) operate(op byte, count int) {
	first := len(r.operands) - count
	operands := r.operands[first:]
	var result property.Operand
	switch {
	case op != '-':
		result = r.build.Operate(property.Operator(op), operands...)
	case count == 1:
		result = operands[0].Neg()
	default:
		result = r.build.Operate(property.Plus, operands[0], r.build.Operate(property.Plus, operands[1:]...).Neg())
	}
	r.operands = append(r.operands[:first], result)
}

// abs replaces the last operand by its magnitude.
func (r *float32Reading) abs() {
	last := &r.operands[len(r.operands)-1]
	*last = r.build.AbsOperand(*last)
}

// height returns how many formulas are on the stack, and cutTo drops those above a height. For both, r may be nil.
func (r *float32Reading) height() int {
	if r == nil {
		return 0
	}
	return len(r.formulas)
}

func (r *float32Reading) cutTo(height int) {
	if r != nil {
		r.formulas = r.formulas[:height]
	}
}

// compare relates the last two operands. They stay, since a chain of comparisons goes on from the last.
func (r *float32Reading) compare(relation property.Relation) {
	pair := r.operands[len(r.operands)-2:]
	r.formulas = append(r.formulas, r.build.CompareOperands(pair[0], relation, pair[1]))
}

func (r *float32Reading) dropOperands() {
	r.operands = r.operands[:0]
}

func (r *float32Reading) truth(f property.Formula) {
	r.formulas = append(r.formulas, f)
}

// join replaces the last few formulas by their conjunction if all, else by their disjunction.
func (r *float32Reading) join(all bool, count int) {
	first := len(r.formulas) - count
	r.formulas = append(r.formulas[:first], join(&r.build, all, r.formulas[first:]))
}

// addTo returns q with this reading.
func (r *float32Reading) addTo(q *property.Query) (*property.Query, error) {
	r.build.Integers(q.Integers()...)
	reading, err := r.build.Build(q.Declarations, r.formulas...)
	if err != nil {
		return nil, err
	}
	return q.WithFloat32(reading), nil
}
