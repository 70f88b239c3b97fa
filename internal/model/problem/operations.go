package problem

import (
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/property"
)

// underflow is at least what a float32 product loses by being too small. A sum loses nothing.
const underflow = 0x1p-126

// maxLevels limits how many operations of a query feed each other in a row.
const maxLevels = 10000

// An operationLowering adds a query's float32 operations to a graph. Each is a row of a linear node,
// whose radii cover its roundings in any order.
type operationLowering struct {
	*Model
	nodes   []graph.Node
	results int32          // the node of the networks' outputs
	places  []graph.Neuron // of each operation: its result, or before that its exact product
}

// lowerOperations appends the results of the query's operations to the outputs of Base.
func (m *Model) lowerOperations() error {
	levels, err := levelsOf(m.Query.Operations())
	if err != nil {
		return err
	}
	l := operationLowering{
		Model:   m,
		nodes:   slices.Clip(m.Base.Nodes),
		results: int32(len(m.Base.Nodes) - 1),
		places:  make([]graph.Neuron, len(m.Query.Operations())),
	}
	for _, level := range levels {
		l.multiply(level, true)
		l.multiply(level, false)
		l.measure(level)
		l.round(level)
	}
	m.Base = withOutputs(l.nodes, l.results, l.places)
	return nil
}

// levelsOf groups operations so that each reads only those of earlier groups.
func levelsOf(operations []property.Operation) (levels [][]int, err error) {
	depths := make([]int, len(operations))
	for i, o := range operations {
		for _, operand := range o.Operands {
			if v, _ := operand.Var(); v.IsOperation() {
				depths[i] = max(depths[i], depths[v.Index]+1)
			}
		}
		if depths[i] == maxLevels {
			return nil, fmt.Errorf("float32 operations feed each other past the limit of %d in a row; "+
				"multiply the constants out", maxLevels)
		}
		if depths[i] == len(levels) {
			levels = append(levels, nil)
		}
		levels[depths[i]] = append(levels[depths[i]], i)
	}
	return levels, nil
}

func (l *operationLowering) locate(v property.Var) graph.Neuron {
	if v.IsOperation() {
		return l.places[v.Index]
	}
	return place(l.FlatVar(v), l.results)
}

// multiply adds the exact products of two variables in a level: its squares, or the others.
func (l *operationLowering) multiply(level []int, squares bool) {
	var members []int
	var left, right []property.Expr
	for _, i := range level {
		o := l.Query.Operations()[i]
		if _, linear := unrounded(o); linear || o.Operator == property.Abs || (o.Operands[0] == o.Operands[1]) != squares {
			continue
		}
		members = append(members, i)
		left = append(left, o.Operands[0].Expr())
		right = append(right, o.Operands[1].Expr())
	}
	if squares {
		right = nil
	}
	if len(members) > 0 {
		l.nodes = appendProducts(l.nodes, left, right, l.locate)
		placeInLast(l.nodes, members, l.places)
	}
}

// measure adds the magnitudes in a level.
func (l *operationLowering) measure(level []int) {
	var members []int
	var operands []property.Expr
	for _, i := range level {
		if o := l.Query.Operations()[i]; o.Operator == property.Abs {
			members = append(members, i)
			operands = append(operands, o.Operands[0].Expr())
		}
	}
	if len(members) > 0 {
		l.nodes = appendMagnitudes(l.nodes, operands, l.locate)
		placeInLast(l.nodes, members, l.places)
	}
}

// round adds the results of a level.
func (l *operationLowering) round(level []int) {
	rows, slack := make([]property.Expr, len(level)), make([]float64, len(level))
	roundings := 0
	for row, i := range level {
		o := l.Query.Operations()[i]
		exact, linear := unrounded(o)
		if !linear {
			exact = property.OperationVar(i).Expr()
		}
		rows[row] = exact
		roundings = max(roundings, len(o.Operands)-1)
		slack[row] = absoluteError(o, exact)
	}
	n := linearNode("arithmetic in the property", rows, 0, l.locate)
	n.Storage = graph.Stored
	n.Radius = 2*n.Radius + graph.Float32Error(roundings)
	for row, radius := range n.BiasRadius {
		slack[row] = up(slack[row] + radius)
	}
	n.BiasRadius = slack
	l.nodes = append(l.nodes, n)
	placeInLast(l.nodes, level, l.places)
}

// unrounded returns the exact result of o, with a term for each variable as written, if that is linear.
func unrounded(o property.Operation) (e property.Expr, linear bool) {
	if o.Operator == property.Plus {
		for _, operand := range o.Operands {
			part := operand.Expr()
			e.Terms = append(e.Terms, part.Terms...)
			e.Constant = e.Constant.Add(part.Constant)
		}
		return e, true
	}
	operand, factor, linear := scaling(o)
	return operand.Expr().Times(factor), linear
}

// scaling returns a product or a quotient as an operand times a number, if it is one.
func scaling(o property.Operation) (operand property.Operand, factor property.Number, ok bool) {
	if o.Operator == property.Abs {
		return o.Operands[0], property.Int(1), false
	}
	operand, constant := o.Operands[0], o.Operands[1]
	if _, varies := constant.Var(); varies && o.Operator == property.Times {
		operand, constant = constant, operand
	}
	_, varies := constant.Var()
	switch {
	case o.Operator == property.Times:
		factor = property.Float(constant.Factor())
	case constant.Factor() == 0 || math.Abs(constant.Factor()) > math.MaxFloat32:
		factor = property.Float(0x1p128) // counts as an overflow, so nothing is proved
	default:
		factor = property.Float(constant.Factor()).Inv()
	}
	return operand, factor, !varies
}

// absoluteError bounds the part of the error of o that is not relative to the terms of its exact result.
func absoluteError(o property.Operation, exact property.Expr) float64 {
	if o.Operator != property.Plus {
		return up(underflow + graph.Float32Error(2)*math.Abs(roughly(exact.Constant)))
	}
	constants := 0.0
	for _, operand := range o.Operands {
		if _, varies := operand.Var(); !varies {
			constants = up(constants + math.Abs(operand.Factor()))
		}
	}
	return constants * graph.Float32Error(len(o.Operands)-1)
}
