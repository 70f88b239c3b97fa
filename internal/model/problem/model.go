package problem

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Model is what all the problems of a query share.
type Model struct {
	Query      *property.Query    // as written, in the reading that the arithmetic calls for
	Networks   []*network.Network // one for each that Query declares
	Arithmetic Arithmetic         // never empty, and never Strongest
	// AsItRuns tells that [Strongest] was asked for, so that a proof in real arithmetic alone is not the whole answer.
	AsItRuns bool

	// Base is the faithful graph. Its input is the networks' inputs, joined, except that inputs which
	// the query asserts to be equal have a single entry. Its output is each network's hidden tensors
	// and outputs, without a final Softmax if the logits can stand in for it;
	// and then the products and the float32 operations in the query.
	Base *graph.Graph
	// Flat is Query over X(i), the inputs of Base, and Y(j), its outputs.
	Flat *property.Query

	values  [][]network.Value // the layers behind each tensor of Query
	offsets []int             // where each tensor starts, among all inputs or all outputs
	outputs int               // of Base, before the products
	columns []int32           // for each of the networks' inputs, the input of Base
	types   []network.Type    // of each input of Base
	ball    *ball             // nil for none
	// products lists those of Query that Base computes, and ranks has the place of each in that list.
	products, ranks []int
	workshop
	discrete    *discrete                         // nil if every input is real
	stepReaders func() map[int][]graph.StepReader // of Base
	guard       func() *graph.Guard               // of Base

	rounded   bool                                  // Query is a reading in float32
	cancelled []property.Formula                    // the atoms of Query that joining equal inputs makes false
	nominal   map[property.Formula]property.Formula // see [Model.Nominal]
}

// A workshop is what lowering needs besides the networks.
type workshop struct {
	threads  int
	compiler *Compiler
	listed   bool // see [Set.Listed]
	// restatesBall keeps a ball in each case as well, since a lattice may take its place as the shape.
	restatesBall bool
}

func newModel(
	ctx context.Context, nets []*network.Network, q *property.Query, a Arithmetic, w workshop,
) (*Model, error) {
	var err error
	m := &Model{Query: q, Flat: q, workshop: w, offsets: make([]int, len(q.Tensors))}
	if m.Arithmetic, err = a.Resolve(q); err != nil {
		return nil, err
	}
	if m.Arithmetic == Float32 && q.InFloat32() != nil {
		q = q.InFloat32()
		m.Query, m.rounded = q, true
	}
	if m.Networks, err = assign(nets, q); err != nil {
		return nil, err
	}
	if m.values, err = match(m.Networks, q); err != nil {
		return nil, err
	}
	networks := m.compiler.lower(ctx, m.Arithmetic, m.layOut())
	if networks.err != nil {
		return nil, networks.err
	}
	m.Base = networks.graph
	m.joinEqualInputs()
	if len(m.types) < len(m.columns) {
		m.Base = withColumns(m.Base, m.columns, len(m.types))
	}
	m.outputs = m.Base.Output().Size
	m.ball = m.findBall()
	m.rankProducts()
	if len(m.products) > 0 {
		m.lowerProducts()
	}
	if len(q.Operations()) > 0 {
		if err := m.lowerOperations(); err != nil {
			return nil, err
		}
	}
	reshaped := len(m.types) < len(m.columns) || m.Base.Output().Size > m.outputs || m.ball != nil
	if !q.Flat || m.rounded || reshaped || m.hasIntegers() {
		if m.Flat, err = m.flatten(); err != nil {
			return nil, err
		}
	}
	m.guard = networks.guard
	if m.Base != networks.graph {
		m.guard = sync.OnceValue(func() *graph.Guard { return graph.NewGuard(m.Base) })
	}
	m.stepReaders = sync.OnceValue(m.Base.StepReaders)
	if err := m.checkRange(); err != nil {
		return nil, err
	}
	if !m.listed {
		m.discrete = m.recognise()
	}
	if m.discrete != nil && m.ball != nil && !w.restatesBall {
		w.restatesBall = true
		return newModel(ctx, nets, q, a, w)
	}
	return m, nil
}

// layOut places each tensor, and returns what to lower.
func (m *Model) layOut() []graph.Source {
	sources := make([]graph.Source, len(m.Networks))
	outputs := 0
	for k, net := range m.Networks {
		sources[k].Network, sources[k].Threads = net, m.threads
		for _, i := range tensorsOf(m.Query, k, property.Input) {
			m.offsets[i] = len(m.types)
			for _, v := range m.values[i] {
				m.types = append(m.types, slices.Repeat([]network.Type{net.Layers[v].Type}, net.Size(v))...)
			}
		}
		for _, i := range m.results(k) {
			m.offsets[i] = outputs
			outputs += m.Query.Tensors[i].Size()
			logits, ok := net.Logits()
			if ok && m.dropsSoftmax(net, i) {
				sources[k].Logits = true
				sources[k].Values = append(sources[k].Values, logits)
			} else {
				sources[k].Values = append(sources[k].Values, m.values[i]...)
			}
		}
	}
	return sources
}

// results lists the tensors that network k computes.
func (m *Model) results(k int) []int {
	return append(tensorsOf(m.Query, k, property.Hidden), tensorsOf(m.Query, k, property.Output)...)
}

// onlyOrders reports whether the query reads a tensor only to compare its entries with each other.
func (m *Model) onlyOrders(tensor int) bool {
	if len(m.Query.Operations()) > 0 {
		return false
	}
	reads := func(t property.Term) bool { return int(t.Var.Tensor) == tensor }
	for _, p := range m.Query.Products() {
		if slices.ContainsFunc(p.Left.Terms, reads) || slices.ContainsFunc(p.Right.Terms, reads) {
			return false
		}
	}
	for f := range m.Query.Atoms() {
		if a, b, ok := m.Query.Compared(f); ok && a.Tensor == b.Tensor {
			continue
		}
		for v := range m.Query.Vars(f) {
			if int(v.Tensor) == tensor {
				return false
			}
		}
	}
	return true
}

// checkRange refuses numbers that a float64 cannot hold to within its usual relative error.
func (m *Model) checkRange() error {
	within := func(n property.Number, least float64) bool {
		if n.Bits() < 900 {
			return true
		}
		lo, _ := n.Enclose()
		return least <= math.Abs(lo) && math.Abs(lo) <= 1e300
	}
	fit := func(e property.Expr) bool {
		outside := func(t property.Term) bool { return !within(t.Coefficient, 1e-300) }
		return within(e.Constant, 0) && !slices.ContainsFunc(e.Terms, outside)
	}
	for f := range m.Flat.Atoms() {
		if f.Kind() == property.Bounding && within(m.Flat.Bound(f).Value, 0) {
			continue
		}
		a := m.Flat.Atom(f)
		if !fit(property.Expr{Terms: a.Terms, Constant: a.Limit}) {
			return fmt.Errorf("a comparison of %s has a number above 1e300 or a factor below 1e-300; rescale it",
				m.name(a.Terms[0].Var))
		}
	}
	for _, p := range m.Query.Products() {
		if !fit(p.Left) || !fit(p.Right) {
			return errors.New("a product has a number above 1e300 or a factor below 1e-300; rescale it")
		}
	}
	return nil
}

// name returns what the query as written calls a variable of Flat.
func (m *Model) name(flat property.Var) string {
	for t, tensor := range m.Query.Tensors {
		for i := range tensor.Size() {
			if v := (property.Var{Tensor: int32(t), Index: int32(i)}); m.FlatVar(v) == flat {
				return m.Query.Name(v)
			}
		}
	}
	if index := int(flat.Index) - m.outputs; !m.Flat.IsInput(flat) && index >= 0 {
		return m.Query.Name(m.derived(index))
	}
	return m.Flat.Name(flat)
}

// derived returns the product or the operation behind output i of Base, counted after those of the networks.
func (m *Model) derived(i int) property.Var {
	if i >= len(m.products) {
		return property.OperationVar(i - len(m.products))
	}
	return property.ProductVar(m.products[i])
}

// Run evaluates the networks as loaded, in their own element types, at an input of Base. It returns
// the values of the tensors of Query, and those of Flat with any final Softmax applied.
func (m *Model) Run(x []float64) (written, flat property.Point) { return m.run(m.Networks, x) }

// RunWidened is [Model.Run] as a runtime does it that computes float16 layers in float32, and rounds only the results.
// It reports false, and runs nothing, unless there are both such layers and steps, which make a jump of the difference.
func (m *Model) RunWidened(x []float64) (written, flat property.Point, ok bool) {
	nets := slices.Clone(m.Networks)
	for k, net := range nets {
		wide := net.Widened()
		if wide != nil && slices.ContainsFunc(net.Layers, func(l network.Layer) bool { return net.Jumps(&l) }) {
			nets[k], ok = wide, true
		}
	}
	if ok {
		written, flat = m.run(nets, x)
	}
	return written, flat, ok
}

// roundTo rounds the joined entries of some values to the floating-point types that those have in net.
func roundTo(net *network.Network, values []network.Value, entries []float64) {
	for _, v := range values {
		t, size := net.Layers[v].Type, net.Size(v)
		for i := 0; i < size && t.IsFloat(); i++ {
			entries[i] = t.Round(entries[i])
		}
		entries = entries[size:]
	}
}

// run runs nets in place of the model's networks.
func (m *Model) run(nets []*network.Network, x []float64) (written, flat property.Point) {
	inputs := m.Scatter(x)
	var outputs []float64
	rest := inputs
	for k, net := range nets {
		var values []network.Value
		for _, i := range m.results(k) {
			values = append(values, m.values[i]...)
		}
		results := net.EvalOn(m.threads, rest[:net.Inputs()], values...)
		if own := m.Networks[k]; net != own {
			roundTo(own, values, results)
		}
		outputs = append(outputs, results...)
		rest = rest[net.Inputs():]
	}
	written = make(property.Point, len(m.offsets))
	for i, t := range m.Query.Tensors {
		written[i] = outputs
		if t.Role == property.Input {
			written[i] = inputs
		}
		written[i] = slices.Clip(written[i][m.offsets[i]:][:t.Size()])
	}
	for i := range m.Base.Output().Size - m.outputs {
		outputs = append(outputs, m.Query.Value(m.derived(i), written))
	}
	return written, property.Point{x, outputs}
}

// Scatter returns the networks' inputs, joined, for an input of Base.
func (m *Model) Scatter(x []float64) []float64 {
	inputs := make([]float64, len(m.columns))
	for i, column := range m.columns {
		inputs[i] = x[column]
	}
	return inputs
}

// Gather returns the input of Base for the networks' inputs, joined, or nil if those are of another size.
func (m *Model) Gather(inputs []float64) []float64 {
	if len(inputs) != len(m.columns) {
		return nil
	}
	x := make([]float64, m.Base.Inputs())
	for i, column := range m.columns {
		x[column] = inputs[i]
	}
	return x
}
