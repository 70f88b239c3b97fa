// Package region takes the input region out of a query, for the questions that ignore its unwanted case.
package region

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/exact"
	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/star"
)

// ErrEmpty reports that no input meets a query's constraints on the inputs.
var ErrEmpty = errors.New("the input region is empty")

// A Condition is the part of a query that reads only inputs, over the flat variables X(i).
type Condition struct {
	property.Builder
	root property.Formula

	from     *property.Query
	offsets  []int // of each input tensor of from
	copied   map[property.Formula]property.Formula
	products map[property.Var]property.Var // the copy of each
	// curved tells for each product of from whether it reads only inputs.
	curved []bool
	err    error
}

// Of returns what q says of the inputs of net.
func Of(net *network.Network, q *property.Query) (*Condition, error) {
	if len(q.Networks) != 1 {
		return nil, fmt.Errorf("the property declares %d networks; give one that bounds the inputs of a single network",
			len(q.Networks))
	}
	c := &Condition{from: q, offsets: make([]int, len(q.Tensors)), copied: map[property.Formula]property.Formula{}}
	c.products = map[property.Var]property.Var{}
	inputs := 0
	for i, t := range q.Tensors {
		if t.Role == property.Input {
			c.offsets[i], inputs = inputs, inputs+t.Size()
		}
	}
	if inputs != net.Inputs() {
		return nil, fmt.Errorf("the property declares %d inputs, but the model has %d", inputs, net.Inputs())
	}
	for _, p := range q.Products() {
		c.curved = append(c.curved, c.onInputs(p.Left.Terms) && c.onInputs(p.Right.Terms))
	}
	for _, v := range q.Integers() {
		if q.IsInput(v) {
			c.Integers(property.X(c.offsets[v.Tensor] + int(v.Index)))
		}
	}
	conditions := []property.Formula{c.copy(q.Root())}
	next := 0
	for _, v := range net.In {
		for i, x := range net.Defaults[v] {
			if roundoff.Finite(x) {
				conditions = append(conditions, c.Bound(property.X(next+i), property.Equal, property.Float(x)))
			}
		}
		next += net.Size(v)
	}
	c.root = c.And(conditions...)
	return c, c.err
}

// onInputs reports whether terms read only inputs, and products of them.
func (c *Condition) onInputs(terms []property.Term) bool {
	return !slices.ContainsFunc(terms, func(t property.Term) bool {
		return !c.from.IsInput(t.Var) && !(t.Var.IsProduct() && c.curved[t.Var.Index])
	})
}

// copy returns f with true for each atom that reads more than inputs. Formulas have no negation, so
// that loses no point.
func (c *Condition) copy(f property.Formula) property.Formula {
	if f.IsAtom() {
		return c.copyAtom(c.from.Atom(f))
	}
	if known, ok := c.copied[f]; ok {
		return known
	}
	var parts []property.Formula
	for _, part := range c.from.Parts(f) {
		parts = append(parts, c.copy(part))
	}
	isTrue := func(part property.Formula) bool { return part == property.True }
	switch {
	case f.Kind() != property.Or:
		c.copied[f] = property.True
		parts = slices.DeleteFunc(parts, isTrue)
		if len(parts) > 0 {
			c.copied[f] = c.And(parts...)
		}
	case slices.ContainsFunc(parts, isTrue):
		c.copied[f] = property.True
	default:
		c.copied[f] = c.Or(parts...)
	}
	return c.copied[f]
}

func (c *Condition) copyAtom(a property.Atom) property.Formula {
	if !c.onInputs(a.Terms) {
		return property.True
	}
	left := c.copyExpr(property.Expr{Terms: a.Terms})
	if a.Strict {
		return c.Compare(left, property.Less, a.Limit.Expr())
	}
	return c.Compare(left, property.AtMost, a.Limit.Expr())
}

// copyExpr takes an expression that reads only inputs, and products of them.
func (c *Condition) copyExpr(e property.Expr) property.Expr {
	e.Terms = slices.Clone(e.Terms)
	for i, t := range e.Terms {
		if t.Var.IsProduct() {
			e.Terms[i].Var = c.copyProduct(t.Var)
		} else {
			e.Terms[i].Var = property.X(c.offsets[t.Var.Tensor] + int(t.Var.Index))
		}
	}
	return e
}

func (c *Condition) copyProduct(v property.Var) property.Var {
	copied, known := c.products[v]
	if known {
		return copied
	}
	var err error
	if p := c.from.Products()[v.Index]; p.Abs {
		copied, err = c.Abs(c.copyExpr(p.Left))
	} else {
		copied, err = c.Product(c.copyExpr(p.Left), c.copyExpr(p.Right))
	}
	c.products[v], c.err = copied, cmp.Or(c.err, err)
	return copied
}

// Query returns the query that the inputs of net meet the condition, and that more holds.
func (c *Condition) Query(net *network.Network, more property.Formula) (*property.Query, error) {
	return c.Build(property.Flat(net.Inputs(), net.Outputs()), c.root, more)
}

// How many values of the discrete inputs of a box get a star each.
const (
	listedEntries = 1 << 24 // at most, times the inputs
	fewPoints     = 4096    // in an enclosure of a finite set
	fewSlices     = 256     // in one of a set with real inputs too
)

// Stars returns the region, rounded outward: a star for each box or polytope, and for each value of the inputs
// that are integers or finite choices.
func (c *Condition) Stars(ctx context.Context, compiler *problem.Compiler, net *network.Network) (star.Union, error) {
	region, _, err := c.stars(ctx, compiler, net, false)
	return region, err
}

// Enclosure is Stars, but takes in the points between the values of discrete inputs if those are many. If the
// region lies in a ball, it returns that too, and the stars enclose it.
func (c *Condition) Enclosure(
	ctx context.Context, compiler *problem.Compiler, net *network.Network,
) (star.Union, *inputset.Ball, error) {
	return c.stars(ctx, compiler, net, true)
}

// slicesOf returns the parts of p that get stars of their own.
func slicesOf(p *problem.Problem, loose bool) (iter.Seq[*problem.Problem], error) {
	if p.Lattice == nil {
		return p.Each, nil
	}
	count, moving := p.Points()
	switch {
	case loose && (count > fewPoints || count > fewSlices && moving > 0):
		return slices.Values([]*problem.Problem{p}), nil
	case !loose && count*float64(len(p.Lo)) > listedEntries:
		return nil, fmt.Errorf("the integers and finite choices of the input region have %.3g values, too many to "+
			"list; narrow them, or make them real", count)
	}
	return p.Each, nil
}

var errCurved = errors.New("a constraint on the inputs is not linear; give a region of linear ones, " +
	"for bounds perhaps within one L1 or L2 ball, or use verify")

func (c *Condition) stars(
	ctx context.Context, compiler *problem.Compiler, net *network.Network, loose bool,
) (region star.Union, ball *inputset.Ball, err error) {
	q, err := c.Query(net, property.True)
	if err != nil {
		return nil, nil, err
	}
	set, err := compiler.NewIn(ctx, []*network.Network{net}, q, problem.Real, 1)
	if err != nil {
		return nil, nil, err
	}
	if set.Curved() || !loose && len(q.Products()) > 0 {
		return nil, nil, errCurved
	}
	if clash := exact.Clash(ctx, set); clash != "" {
		return nil, nil, fmt.Errorf("%w: %s", ErrEmpty, clash)
	}
	identity := stars.Box(make([]float64, net.Inputs()), nil)
	for i := range set.Len() {
		parts, err := slicesOf(set.At(i), loose)
		if err != nil {
			return nil, nil, err
		}
		for p := range parts {
			polytopes, err := polytopesOf(p, *identity)
			if err := cmp.Or(context.Cause(ctx), err); err != nil {
				return nil, nil, err
			}
			region = append(region, polytopes...)
		}
	}
	return region, set.Ball(), nil
}

// polytopesOf returns the cases of p, as [polytopeOf] does.
func polytopesOf(p *problem.Problem, identity stars.Star) (polytopes star.Union, err error) {
	whole := slices.IndexFunc(p.Cases, func(rows []int) bool { return len(rows) == 0 }) // it holds the others
	for k, rows := range p.Cases {
		if len(p.Pending[k]) > 0 {
			return nil, errors.New("the input region has too many alternatives to list; split it over " +
				"several properties")
		}
		if k == whole || whole < 0 {
			polytopes = append(polytopes, polytopeOf(p, rows, identity))
		}
	}
	return polytopes, nil
}

// polytopeOf returns the part of p's box that meets those of some rows that read only inputs.
// It shares the centre, the basis and the radius of s.
func polytopeOf(p *problem.Problem, rows []int, s stars.Star) *star.Star {
	inputs := len(s.Center)
	s.Lower, s.Upper = make([]float64, inputs), make([]float64, inputs)
	add := func(limit float64) []float64 {
		s.Constraints, s.Limits = append(s.Constraints, make([]float64, inputs)), append(s.Limits, limit)
		return s.Constraints[len(s.Limits)-1]
	}
	first := make(map[int32]int, inputs) // the problem has one variable for all the inputs that are asserted equal
	for i := range inputs {
		column := p.FlatVar(property.X(i)).Index
		s.Lower[i], s.Upper[i] = p.Lo[column], p.Hi[column]
		twin, ok := first[column]
		if !ok {
			first[column] = i
			continue
		}
		below, above := add(0), add(0)
		below[i], below[twin] = 1, -1
		above[i], above[twin] = -1, 1
	}
	for _, row := range rows {
		if !p.Flat.OnInputs(p.Rows[row]) { // a ball
			continue
		}
		atom := p.Flat.Atom(p.Rows[row])
		_, limit := atom.Limit.Enclose()
		a := add(limit)
		limitOfRow := &s.Limits[len(s.Limits)-1]
		for _, t := range atom.Terms {
			i := first[t.Var.Index]
			var above float64
			a[i], above = t.Coefficient.Enclose()
			if a[i] != above {
				*limitOfRow = math.Nextafter(*limitOfRow+2*(above-a[i])*max(-s.Lower[i], s.Upper[i]), math.Inf(1))
			}
		}
	}
	return &s
}
