package objective

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

// MaxPieces limits the polynomials that a sum or a product of minima and maxima is cut into.
const MaxPieces = 1 << 10

var errPieces = fmt.Errorf("the minima, maxima and absolute values of the expression cut it into more pieces "+
	"than the limit of %d; use fewer of them in one sum or product", MaxPieces)

// Compare returns the condition that e stands in relation r to a number.
func (e Expr) Compare(b *property.Builder, r property.Relation, limit property.Number) (property.Formula, error) {
	if e.op == negation {
		return e.args[0].Compare(b, r.Mirror(), limit.Neg())
	}
	var parts []property.Formula
	if below, above := r&property.Less != 0, r&property.Greater != 0; e.op == greatest && below != above {
		for _, arg := range e.args {
			part, err := arg.Compare(b, r, limit)
			if err != nil {
				return property.False, err
			}
			parts = append(parts, part)
		}
		if below {
			return b.And(parts...), nil
		}
		return b.Or(parts...), nil
	}
	pieces, err := e.pieces(b)
	for _, p := range pieces {
		parts = append(parts, b.And(append(slices.Clip(p.where), b.Compare(p.value, r, limit.Expr()))...))
	}
	return b.Or(parts...), err
}

// A piece is a polynomial that equals an expression wherever some conditions all hold.
type piece struct {
	where []property.Formula
	value property.Expr
}

// pieces returns pieces that cover every point.
func (e Expr) pieces(b *property.Builder) ([]piece, error) {
	if e.op == leaf {
		return []piece{{value: e.linear}}, nil
	}
	choices := [][]piece{nil} // of one piece for each argument so far
	for _, arg := range e.args {
		options, err := arg.pieces(b)
		if err != nil {
			return nil, err
		}
		if len(choices)*len(options) > MaxPieces {
			return nil, errPieces
		}
		var longer [][]piece
		for _, choice := range choices {
			for _, option := range options {
				longer = append(longer, append(slices.Clip(choice), option))
			}
		}
		choices = longer
	}
	var all []piece
	for _, args := range choices {
		pieces, err := e.op.apply(b, args)
		if err != nil {
			return nil, err
		}
		all = append(all, pieces...)
		if len(all) > MaxPieces {
			return nil, errPieces
		}
	}
	return all, nil
}

// apply returns the pieces of the operator's result, where those of its arguments all hold.
func (op operator) apply(b *property.Builder, args []piece) (pieces []piece, err error) {
	var where []property.Formula
	for _, arg := range args {
		where = append(where, arg.where...)
	}
	if op == greatest {
		for _, winner := range args {
			p := piece{slices.Clone(where), winner.value}
			for _, other := range args {
				p.where = append(p.where, b.Compare(winner.value, property.AtLeast, other.value))
			}
			pieces = append(pieces, p)
		}
		return pieces, nil
	}
	value := args[0].value
	if op == negation {
		value = value.Times(property.Int(-1))
	}
	for _, arg := range args[1:] {
		if op == sum {
			value = value.Plus(arg.value)
			continue
		}
		value, err = multiply(b, value, arg.value)
		if err != nil {
			return nil, err
		}
	}
	return []piece{{where, value}}, nil
}

func multiply(b *property.Builder, e, f property.Expr) (property.Expr, error) {
	switch {
	case len(e.Terms) == 0:
		return f.Times(e.Constant), nil
	case len(f.Terms) == 0:
		return e.Times(f.Constant), nil
	}
	v, err := b.Product(e, f)
	return v.Expr(), err
}
