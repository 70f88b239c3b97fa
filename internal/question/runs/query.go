// Package runs writes the queries that compare two runs on a region: of two networks on one input, or of one
// network on two inputs that differ in a few places.
package runs

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/lodestar-verifier/lodestar/internal/question/region"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// Declare names the variables of several runs. The networks are f1, f2 and so on.
func Declare(nets ...*network.Network) (d property.Declarations) {
	for k, net := range nets {
		number := strconv.Itoa(k + 1)
		d.Networks = append(d.Networks, property.Network{Name: "f" + number})
		if first := slices.Index(nets, net); first < k {
			d.Networks[k].EqualTo = d.Networks[first].Name
		}
		add := func(letter string, role property.Role, values []network.Value) {
			for i, v := range values {
				t := property.Tensor{Name: letter + number, Network: k, Role: role, Type: "real", Shape: net.Layers[v].Shape}
				if len(values) > 1 {
					t.Name += "_" + strconv.Itoa(i)
				}
				d.Tensors = append(d.Tensors, t)
			}
		}
		add("X", property.Input, net.In)
		add("Y", property.Output, net.Out)
	}
	return d
}

// Two is the makings of queries on two runs whose inputs both lie in a region.
type Two struct {
	Networks [2]*network.Network

	builder  property.Builder
	declared property.Declarations
	x, y     [2][]property.Var
	inputs   property.Formula
	products [2]map[int32]property.Var // the copy of each of the region's, for each run
	err      error                     // of the first that could not be copied
}

// New returns two runs on the input region of q. Their inputs are equal but for those that are listed as free.
func New(first, second *network.Network, q *property.Query, free ...int) (*Two, error) {
	if first.Inputs() != second.Inputs() || first.Outputs() != second.Outputs() {
		return nil, fmt.Errorf("one model has %d inputs and %d outputs, but the other has %d and %d; they must agree",
			first.Inputs(), first.Outputs(), second.Inputs(), second.Outputs())
	}
	if err := CheckIndices("input", free, first.Inputs()); err != nil {
		return nil, err
	}
	condition, err := region.Of(first, q)
	if err != nil {
		return nil, err
	}
	flat, err := condition.Query(first, property.True)
	if err != nil {
		return nil, err
	}
	if len(free) > 0 && !moves(flat, free) {
		return nil, errors.New("the region fixes the feature, so no two inputs differ in it; give it a range")
	}
	t := &Two{Networks: [2]*network.Network{first, second}, declared: Declare(first, second)}
	t.products = [2]map[int32]property.Var{{}, {}}
	t.listVariables()
	t.confine(flat, free)
	return t, t.err
}

// moves reports whether the bounds of a flat query leave one of some inputs more than one value.
func moves(flat *property.Query, inputs []int) bool {
	lo, hi := map[int]float64{}, map[int]float64{}
	for _, i := range inputs {
		lo[i], hi[i] = math.Inf(-1), math.Inf(1)
	}
	for _, f := range flat.Conjuncts(nil, flat.Root()) {
		if f.Kind() != property.Bounding || !flat.IsInput(flat.Bound(f).Var) {
			continue
		}
		b := flat.Bound(f)
		if i := int(b.Var.Index); b.Upper {
			hi[i] = min(hi[i], b.Edge())
		} else {
			lo[i] = max(lo[i], b.Edge())
		}
	}
	return slices.ContainsFunc(inputs, func(i int) bool { return lo[i] < hi[i] })
}

// CheckIndices refuses an index of an input or an output that a model with so many does not have.
func CheckIndices(what string, indices []int, count int) error {
	for _, i := range indices {
		if i < 0 || i >= count {
			return fmt.Errorf("the model has no %s %d; they are numbered from 0 to %d", what, i, count-1)
		}
	}
	return nil
}

func (t *Two) listVariables() {
	for k, tensor := range t.declared.Tensors {
		list := &t.y[tensor.Network]
		if tensor.Role == property.Input {
			list = &t.x[tensor.Network]
		}
		for i := range tensor.Size() {
			*list = append(*list, property.Var{Tensor: int32(k), Index: int32(i)})
		}
	}
}

// confine puts both inputs in the region of a flat query, and makes them equal where they are not free.
func (t *Two) confine(flat *property.Query, free []int) {
	b := &t.builder
	var parts []property.Formula
	for i := range t.x[0] {
		if !slices.Contains(free, i) {
			parts = append(parts, b.Compare(t.x[0][i].Expr(), property.Equal, t.x[1][i].Expr()))
		}
	}
	for _, v := range flat.Integers() {
		b.Integers(t.x[0][v.Index], t.x[1][v.Index])
	}
	for _, f := range flat.Conjuncts(nil, flat.Root()) {
		parts = append(parts, t.copy(flat, f, 0))
		if f.Kind() == property.Bounding || reads(flat, f, free) { // the equalities imply the rest
			parts = append(parts, t.copy(flat, f, 1))
		}
	}
	t.inputs = b.And(parts...)
}

// reads reports whether f may read one of some inputs.
func reads(q *property.Query, f property.Formula, inputs []int) bool {
	if f.IsAtom() {
		return slices.ContainsFunc(q.Atom(f).Terms, func(t property.Term) bool {
			return len(inputs) > 0 && t.Var.IsProduct() || slices.Contains(inputs, int(t.Var.Index))
		})
	}
	return slices.ContainsFunc(q.Parts(f), func(part property.Formula) bool { return reads(q, part, inputs) })
}

// copy returns a formula on the inputs of a flat query as one on those of a run.
func (t *Two) copy(q *property.Query, f property.Formula, run int) property.Formula {
	if f.IsAtom() {
		a := q.Atom(f)
		return t.builder.Compare(t.copyExpr(q, property.Expr{Terms: a.Terms}, run), a.Relation(), a.Limit.Expr())
	}
	var parts []property.Formula
	for _, part := range q.Parts(f) {
		parts = append(parts, t.copy(q, part, run))
	}
	if f.Kind() == property.Or {
		return t.builder.Or(parts...)
	}
	return t.builder.And(parts...)
}

func (t *Two) copyExpr(q *property.Query, e property.Expr, run int) property.Expr {
	e.Terms = slices.Clone(e.Terms)
	for i, term := range e.Terms {
		if term.Var.IsProduct() {
			e.Terms[i].Var = t.copyProduct(q, term.Var.Index, run)
		} else {
			e.Terms[i].Var = t.x[run][term.Var.Index]
		}
	}
	return e
}

func (t *Two) copyProduct(q *property.Query, index int32, run int) property.Var {
	copied, known := t.products[run][index]
	if known {
		return copied
	}
	var err error
	if p := q.Products()[index]; p.Abs {
		copied, err = t.builder.Abs(t.copyExpr(q, p.Left, run))
	} else {
		copied, err = t.builder.Product(t.copyExpr(q, p.Left, run), t.copyExpr(q, p.Right, run))
	}
	t.products[run][index], t.err = copied, errors.Join(t.err, err)
	return copied
}

// outputs checks a list of them, and returns all for an empty one.
func (t *Two) outputs(listed []int) ([]int, error) {
	if len(listed) > 0 {
		return listed, CheckIndices("output", listed, len(t.y[0]))
	}
	all := make([]int, len(t.y[0]))
	for j := range all {
		all[j] = j
	}
	return all, nil
}

// exceeds returns the condition that output j is greater in a run than in the other, by more than a distance.
func (t *Two) exceeds(run, j int, distance property.Number) property.Formula {
	return t.builder.Compare(t.y[run][j].Expr(), property.Greater, t.y[1-run][j].Expr().Plus(distance.Expr()))
}

// tolerance returns the shortest decimal that reads as d, so that 0.1 is one tenth.
func tolerance(d float64) (property.Number, error) {
	n, err := property.ParseDecimal(strconv.FormatFloat(d, 'e', -1, 64))
	if err != nil || !(d >= 0) {
		return n, fmt.Errorf("the tolerance is %v, but must be finite and not negative", d)
	}
	return n, nil
}

// Apart returns the query that one of some outputs differs by more than a distance. No outputs stands for all.
func (t *Two) Apart(outputs []int, distance float64) (*property.Query, error) {
	d, invalid := tolerance(distance)
	outputs, err := t.outputs(outputs)
	if err := errors.Join(invalid, err); err != nil {
		return nil, err
	}
	var ways []property.Formula
	for _, j := range outputs {
		ways = append(ways, t.exceeds(0, j, d), t.exceeds(1, j, d))
	}
	return t.builder.Build(t.declared, t.inputs, t.builder.Or(ways...))
}

// OtherClass returns the query that the runs put different classes on top. Of equal scores the first counts.
func (t *Two) OtherClass() (*property.Query, error) {
	classes := len(t.y[0])
	if classes < 2 {
		return nil, errors.New("the model has one output, which does not tell where one class ends; " +
			"give a tolerance on the score with the option Within")
	}
	b := &t.builder
	beats := func(run, i, j int) property.Formula {
		relation := property.Greater
		if i < j {
			relation = property.AtLeast
		}
		return b.Compare(t.y[run][i].Expr(), relation, t.y[run][j].Expr())
	}
	var ways []property.Formula
	for top := range classes {
		var leads, loses []property.Formula
		for j := range classes {
			if j != top {
				leads, loses = append(leads, beats(0, top, j)), append(loses, beats(1, j, top))
			}
		}
		ways = append(ways, b.And(b.And(leads...), b.Or(loses...)))
	}
	return b.Build(t.declared, t.inputs, b.Or(ways...))
}

// Against returns the query that an input is no less in the second run, and yet an output is lower there by more
// than a distance or, if it should be falling, higher.
func (t *Two) Against(input, output int, falling bool, distance float64) (*property.Query, error) {
	d, invalid := tolerance(distance)
	if err := errors.Join(invalid, CheckIndices("output", []int{output}, len(t.y[0]))); err != nil {
		return nil, err
	}
	higher := 0
	if falling {
		higher = 1
	}
	grows := t.builder.Compare(t.x[0][input].Expr(), property.AtMost, t.x[1][input].Expr())
	return t.builder.Build(t.declared, t.inputs, grows, t.exceeds(higher, output, d))
}
