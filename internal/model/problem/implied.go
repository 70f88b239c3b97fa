package problem

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/property"
)

// A comparison of float32 sums of inputs is one of Base's outputs to the prover. But it also implies a
// linear constraint on the inputs, which can bound the region or show that it is empty.

// maxGain limits the size of the factors and the inputs in such a sum, far below an overflow.
const maxGain = 0x1p40

// An implication collects the linear constraint that follows from an atom of float32 operations.
type implication struct {
	*flattening
	nominal property.Expr // the atom's sum, if nothing were rounded
	least   property.Expr // at most the atom's sum
}

// A path leads from an atom down to an operand.
type path struct {
	factor    property.Number // the product of those on the way
	gain      float64         // likewise, with each counting as at least 1 in size
	roundings int
}

// implied returns a constraint on the inputs that holds wherever a does, if it finds one.
func (f *flattening) implied(a property.Atom) (implied property.Formula, ok bool) {
	m := implication{flattening: f}
	for _, t := range a.Terms {
		if !m.addVariable(t.Var, path{factor: t.Coefficient, gain: 1}) {
			return implied, false
		}
	}
	implied = f.Compare(m.least, a.Relation(), a.Limit.Expr())
	if implied.Kind() == property.Linear {
		f.nominal[implied] = f.Compare(m.nominal, a.Relation(), a.Limit.Expr())
	}
	return implied, true
}

func (m *implication) addVariable(v property.Var, p path) bool {
	if !v.IsOperation() {
		return m.Query.IsInput(v) && m.addInput(m.FlatVar(v), p)
	}
	o := m.Query.Operations()[v.Index]
	p.roundings += len(o.Operands) - 1
	if o.Operator == property.Plus {
		for _, operand := range o.Operands {
			if !m.addOperand(operand, p) {
				return false
			}
		}
		return true
	}
	operand, factor, linear := scaling(o)
	m.allow(p.gain * underflow * (1 + graph.Float32Error(p.roundings)))
	p.factor = p.factor.Mul(factor)
	p.gain *= max(1, math.Abs(roughly(factor)))
	return linear && p.gain <= maxGain && p.roundings < 1<<16 && p.factor.Bits() < 900 && m.addOperand(operand, p)
}

func (m *implication) addOperand(o property.Operand, p path) bool {
	p.factor = p.factor.Mul(property.Float(o.Factor()))
	if v, varies := o.Var(); varies {
		return m.addVariable(v, p)
	}
	m.nominal.Constant = m.nominal.Constant.Add(p.factor)
	m.least.Constant = m.least.Constant.Add(p.factor)
	m.allow(p.spread())
	return math.Abs(o.Factor()) <= maxGain
}

// addInput needs a bound on the size of x. Or else it needs the bound on the side where x helps to meet
// the atom: then |x| is at most the distance from that plus its size, and an overflow misses the atom.
func (m *implication) addInput(x property.Var, p path) bool {
	near, far := m.sizes[2*x.Index], m.sizes[2*x.Index+1]
	if p.factor.Sign() < 0 {
		near, far = far, near
	}
	factor := p.factor
	switch {
	case p.roundings == 0:
	case max(near, far) <= maxGain:
		m.allow(p.spread() * max(near, far))
	case near <= maxGain && graph.Float32Error(p.roundings) < 0.5:
		factor = factor.Mul(property.Float(1 - graph.Float32Error(p.roundings+1)))
		p.roundings += 2
		m.allow(2 * p.spread() * near)
	default:
		return false
	}
	m.nominal.Terms = append(m.nominal.Terms, property.Term{Coefficient: p.factor, Var: x})
	m.least.Terms = append(m.least.Terms, property.Term{Coefficient: factor, Var: x})
	return true
}

// spread is how far the roundings on a path can move its factor.
func (p path) spread() float64 {
	return min(math.Abs(roughly(p.factor))*graph.Float32Error(p.roundings), 0x1p900)
}

// allow makes room for an error, which was itself computed with a few roundings in float64.
func (m *implication) allow(err float64) {
	m.least.Constant = m.least.Constant.Add(property.Float(-err * (1 + 0x1p-30)))
}

// Nominal returns a linear constraint of Flat on the inputs without any allowance for float32 arithmetic.
// A counterexample should aim to meet that one.
func (m *Model) Nominal(f property.Formula) property.Formula {
	if nominal, ok := m.nominal[f]; ok && nominal.IsAtom() {
		return nominal
	}
	return f
}
