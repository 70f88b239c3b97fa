package property

import "slices"

// Region returns q with true for each comparison that depends on more than the inputs. It also returns
// the comparisons left that read a product or an operation. The result has no reading in float32.
func (q *Query) Region() (region *Query, derived []Formula) {
	r := regionCopy{from: q, Builder: Builder{store: q.store}}
	r.starts, r.parts = nil, nil
	for _, p := range q.products {
		r.inputProducts = append(r.inputProducts, r.onInputs(p.Left) && r.onInputs(p.Right))
	}
	for _, o := range q.operations {
		readsMore := func(operand Operand) bool { return !r.onInputs(operand.Expr()) }
		r.inputOperations = append(r.inputOperations, !slices.ContainsFunc(o.Operands, readsMore))
	}
	root := r.copy(q.root)
	return &Query{Declarations: q.Declarations, store: r.store, root: root}, r.derived
}

// A regionCopy shares the atoms of a query, and builds its own groups of them.
type regionCopy struct {
	Builder
	from                           *Query
	inputProducts, inputOperations []bool // which of them depend only on inputs
	derived                        []Formula
}

func (r *regionCopy) onInputs(e Expr) bool {
	return !slices.ContainsFunc(e.Terms, func(t Term) bool {
		switch {
		case t.Var.IsProduct():
			return !r.inputProducts[t.Var.Index]
		case t.Var.IsOperation():
			return !r.inputOperations[t.Var.Index]
		}
		return !r.from.IsInput(t.Var)
	})
}

func (r *regionCopy) copy(f Formula) Formula {
	if f.IsAtom() {
		return r.copyAtom(f)
	}
	var parts []Formula
	for _, part := range r.from.Parts(f) {
		part = r.copy(part)
		if part != True {
			parts = append(parts, part)
		} else if f.Kind() == Or {
			return True
		}
	}
	return r.group(f.Kind(), parts)
}

func (r *regionCopy) copyAtom(f Formula) Formula {
	if r.from.OnInputs(f) {
		return f
	}
	if !r.onInputs(Expr{Terms: r.from.Atom(f).Terms}) {
		return True
	}
	r.derived = append(r.derived, f)
	return f
}
