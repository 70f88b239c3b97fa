package vnnlib

import (
	"strings"

	"github.com/lodestar-verifier/lodestar/property"
)

// sort reads the type of a variable of VNN-LIB 1.0. A Bool is an integer, 0 for false and 1 for true.
func (p *parser) sort(v property.Var) {
	switch {
	case p.is("Int"), p.is("int"):
		p.build.Integers(v)
	case p.is("Bool"), p.is("bool"):
		p.build.Integers(v)
		if p.booleans == nil {
			p.booleans = map[property.Var]bool{}
		}
		p.booleans[v] = true
		p.formulas = append(p.formulas,
			p.build.Bound(v, property.AtLeast, property.Int(0)), p.build.Bound(v, property.AtMost, property.Int(1)))
	case !p.is("Real") && !p.is("real"):
		p.fail("expected the type Real, Int or Bool, found %s", p.found())
	}
	p.next()
}

// wholeTensor declares each entry of the latest tensor an integer.
func (p *parser) wholeTensor() {
	last := len(p.declared.Tensors) - 1
	for i := 0; i < p.declared.Tensors[last].Size() && p.err == nil; i++ {
		p.build.Integers(property.Var{Tensor: int32(last), Index: int32(i)})
	}
}

// isExact reports whether an element type of VNN-LIB 2.0 involves no rounding, so that it goes with any other.
func isExact(elementType string) bool {
	return elementType == "bool" || strings.HasPrefix(strings.TrimPrefix(elementType, "u"), "int")
}

// isInt reads the operand of SMT-LIB's is_int.
func (p *parser) isInt(negated bool) property.Formula {
	if negated || p.depth > 1 {
		p.fail("is_int declares a variable whole everywhere; give it an assert of its own")
	}
	p.next()
	v := p.variable()
	p.build.Integers(v)
	if p.rounded != nil {
		p.rounded.truth(property.True)
	}
	return property.True
}

// isBoolean reports whether the current token is a variable, or starts one, that is declared a boolean.
func (p *parser) isBoolean() bool {
	if p.kind != word {
		return false
	}
	if tensor, ok := p.names[string(p.text)]; ok {
		return tensor >= 0 && p.declared.Tensors[tensor].Type == "bool"
	}
	v, ok := p.flatVar()
	return ok && p.booleans[v]
}

// boolean reads such a variable as a condition.
func (p *parser) boolean(negated bool) property.Formula {
	v := p.variable()
	relation, value := property.AtLeast, property.Int(1)
	if negated {
		relation, value = property.AtMost, property.Int(0)
	}
	if p.rounded != nil {
		p.rounded.truth(p.rounded.build.Bound(v, relation, value))
	}
	return p.build.Bound(v, relation, value)
}
