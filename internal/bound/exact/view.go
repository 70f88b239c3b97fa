package exact

import (
	"math"
	"math/big"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/property"
)

// A view writes the neurons that are asked for as exact affine forms. Its variables are the constant 1,
// inputs, the outputs of unstable ReLUs and steps, and opaque neurons, of which only a range is known: those up to
// the horizon, smooth functions, products, and sums with rounded constants.
// Once the budget is spent its forms are meaningless.
type view struct {
	*budget
	graph   *graph.Graph
	horizon int
	box     []interval
	splits  Splits
	phases  map[graph.Neuron]bool // whether each ReLU among those is on

	variables   []interval
	ranges      [][2]float64 // around each of variables
	inputs      map[int]int  // the variable of each input that has one
	constraints []form       // each is at least zero
	hinges      []hinge
	steps       []step
	roles       []role // in the order in which the ReLUs were met
	relaxed     bool   // some neuron is opaque

	forms map[graph.Neuron]form
	rows  map[linear.Map]*linear.Finder
}

// A form gives the weights of variables. Weights are sums of products of floats, so a big.Float of
// unlimited precision holds them exactly, without the divisions that a big.Rat spends its time on.
type form map[int]*big.Float

// one is the variable that is always 1.
const one = 0

// A hinge is an unstable ReLU: its variable, and the constraint that this is at least its argument.
type hinge struct {
	neuron             graph.Neuron
	output, constraint int
}

func newView(g *graph.Graph, horizon int, box []interval, splits Splits, b *budget) *view {
	v := &view{budget: b, graph: g, horizon: horizon, box: box, splits: splits, phases: map[graph.Neuron]bool{},
		inputs: map[int]int{}, forms: map[graph.Neuron]form{}, rows: map[linear.Map]*linear.Finder{}}
	for at, in := range splits {
		if g.Nodes[at.Node].Func == (relax.ReLU{}) {
			v.phases[at] = in.Lo >= 0
		}
	}
	v.variable(closed(1, 1))
	return v
}

func exactly(x float64) *big.Float { return new(big.Float).SetPrec(big.MaxPrec).SetFloat64(x) }

func (v *view) variable(in interval) form {
	ends := [2]float64{math.Inf(-1), math.Inf(1)}
	if in.lower != nil {
		ends[0], _ = in.lower.Value.Enclose()
	}
	if in.upper != nil {
		_, ends[1] = in.upper.Value.Enclose()
	}
	v.spend(4)
	v.variables, v.ranges = append(v.variables, in), append(v.ranges, ends)
	return form{len(v.variables) - 1: exactly(1)}
}

func (v *view) opaque(in interval) form {
	v.relaxed = true
	return v.variable(in)
}

// formOf returns the form of a variable of a flat query.
func (v *view) formOf(x property.Var) form {
	if x == property.X(int(x.Index)) {
		return v.form(graph.Neuron{Index: x.Index})
	}
	return v.form(graph.Neuron{Node: int32(len(v.graph.Nodes) - 1), Index: x.Index})
}

func (v *view) form(at graph.Neuron) form {
	f, known := v.forms[at]
	if known || !v.spend(1) {
		return f
	}
	n, i := &v.graph.Nodes[at.Node], int(at.Index)
	step, stepped := n.Func.(relax.Stepped)
	_, position := n.Func.(relax.Position)
	switch {
	case n.Kind == graph.Input:
		f = v.input(i)
	case n.Kind == graph.Linear && n.Radius == 0 && (n.BiasRadius == nil || n.BiasRadius[i] == 0):
		f = v.linear(n, i)
	case n.Kind == graph.Product && int(at.Node) > v.horizon && v.isGated(n):
		f = v.product(at)
	case n.Kind != graph.Function:
		f = v.opaque(interval{})
	case n.Func == relax.ReLU{} && int(at.Node) > v.horizon:
		f = v.relu(at, v.argument(at, 0))
	case stepped && int(at.Node) > v.horizon:
		f = v.step(at, step, v.argument(at, 0))
	case position && int(at.Node) > v.horizon:
		f = v.argument(at, 0)
	default:
		in := wholeRange(n.Func)
		if active, fixed := v.phases[at]; fixed && !active && n.Func == (relax.ReLU{}) {
			in = closed(0, 0)
		}
		f = v.opaque(in)
	}
	v.forms[at] = f
	return f
}

// argument returns the form of the first or the second argument of a neuron.
func (v *view) argument(at graph.Neuron, which int) form {
	return v.form(graph.Neuron{Node: int32(v.graph.Nodes[at.Node].Args[which]), Index: at.Index})
}

// wholeRange returns an interval that holds every value of f.
func wholeRange(f relax.Func) interval {
	switch f.(type) {
	case relax.ReLU:
		return closed(0, math.Inf(1))
	case relax.Sigmoid:
		return interval{end(0, false, true), end(1, true, true)}
	case relax.Tanh:
		return interval{end(-1, false, true), end(1, true, true)}
	case relax.Stepped:
		return closed(f.Range(math.Inf(-1), math.Inf(1)))
	case relax.Exp:
		return interval{lower: end(0, false, true)}
	}
	return interval{}
}

func (v *view) input(i int) form {
	if in := v.box[i]; in.lower != nil && in.upper != nil && in.lower.Value == in.upper.Value {
		if lo, hi := in.lower.Value.Enclose(); lo == hi {
			return form{one: exactly(lo)}
		}
	}
	v.inputs[i] = len(v.variables)
	return v.variable(v.box[i])
}

func (v *view) linear(n *graph.Node, i int) form {
	sum := form{}
	if n.Bias != nil {
		sum[one] = exactly(n.Bias[i])
	}
	for _, t := range n.Terms {
		cols, weights := v.row(t, n.Size, i)
		for k, w := range weights {
			if w != 0 {
				v.add(sum, w, v.form(graph.Neuron{Node: int32(t.From), Index: cols[k]}))
			}
		}
	}
	return sum
}

// row returns row i of a term of a node of the given size.
func (v *view) row(t graph.Term, size, i int) (cols []int32, weights []float64) {
	switch {
	case t.Matrix == nil && t.Scale == nil:
		return []int32{int32(i)}, []float64{1}
	case t.Matrix == nil:
		return []int32{int32(i)}, t.Scale[i : i+1]
	}
	if v.rows[t.Matrix] == nil {
		v.rows[t.Matrix] = linear.NewFinder(t.Matrix, size)
	}
	r := v.rows[t.Matrix].Row(i)
	return r.Cols, r.Weights
}

// add adds w·f to sum.
func (v *view) add(sum form, w float64, f form) {
	if len(f) == 0 || !v.spend(len(f)) {
		return
	}
	factor, product := exactly(w), exactly(0)
	for variable, c := range f {
		if sum[variable] == nil {
			sum[variable] = exactly(0)
		}
		sum[variable].Add(sum[variable], product.Mul(factor, c))
		v.spend(int(c.MinPrec()) / 512)
	}
}

// most returns an upper bound on sign·f, which is exact if that is a float64.
func (v *view) most(sign int, f form) float64 {
	v.spend(len(f))
	sum := exactly(0)
	for variable, c := range f {
		if c.Sign() == 0 {
			continue
		}
		x := v.ranges[variable][(1+sign*c.Sign())/2]
		if math.IsInf(x, 0) {
			return math.Inf(1)
		}
		product := exactly(float64(sign) * x)
		sum.Add(sum, product.Mul(product, c))
	}
	most, accuracy := sum.Float64()
	if accuracy == big.Below {
		return math.Nextafter(most, math.Inf(1))
	}
	return most
}

func (v *view) relu(at graph.Neuron, z form) form {
	above, below := v.most(1, z), v.most(-1, z)
	negated := func() form {
		f := form{}
		v.add(f, -1, z)
		return f
	}
	active, fixed := v.phases[at]
	if fixed {
		v.roles = append(v.roles, role{at, len(v.constraints), certificate.Upper, math.Inf(1), false})
	}
	switch {
	case fixed && active:
		v.constraints = append(v.constraints, z)
		return z
	case fixed:
		v.constraints = append(v.constraints, negated())
		return nil
	case above <= 0:
		v.roles = append(v.roles, role{at, -1, certificate.Upper, 0, false})
		return nil
	case below <= 0:
		v.roles = append(v.roles, role{at, -1, certificate.Lower, 0, false})
		return z
	}
	v.roles = append(v.roles, role{at, len(v.constraints), certificate.Upper, above, false})
	v.hinges = append(v.hinges, hinge{at, len(v.variables), len(v.constraints)})
	output, gap := v.variable(closed(0, above)), negated()
	v.add(gap, 1, output)
	v.constraints = append(v.constraints, gap)
	return output
}
