package layered

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/base/progress"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Compile fuses g into layers. Biases, sums and scalings join the linear map before them, and a
// product becomes two squares. The net shares its weights with g wherever it can.
func Compile(g *graph.Graph) *Net {
	c, last := compileNodes(context.Background(), g, 1), len(g.Nodes)-1
	c.emit(c.take(last), nil, last)
	return c.finish()
}

// A Trunk is a compiled graph that many nets can start with.
type Trunk struct{ c *compiler }

// CompileTrunk compiles g, on up to so many goroutines. It returns nil if ctx ends first.
func CompileTrunk(ctx context.Context, g *graph.Graph, threads int) *Trunk {
	c := compileNodes(ctx, g, threads)
	if c == nil {
		return nil
	}
	c.place(len(g.Nodes) - 1)
	c.finish()
	return &Trunk{c}
}

// Net returns the net of the trunk's graph alone, and the neuron at which its output starts.
func (t *Trunk) Net() (n *Net, output int) { return t.c.net, t.c.values[len(t.c.values)-1].start }

// With returns the net of the trunk's graph followed by head, a Linear node whose terms are matrices
// over that graph's input and output.
func (t *Trunk) With(head *graph.Node) *Net {
	c, n := *t.c, *t.c.net
	n.Layers = slices.Clip(n.Layers)
	n.Bias = slices.Clip(n.Bias)
	n.Slack = slices.Clip(n.Slack)
	n.Origin = slices.Clip(n.Origin)
	c.net = &n
	c.emit(c.linear(head), nil, len(c.values))
	return c.finish()
}

// compileNodes returns nil if ctx ends first.
func compileNodes(ctx context.Context, g *graph.Graph, threads int) *compiler {
	c := &compiler{g: g, threads: threads, net: &Net{}, values: make([]value, len(g.Nodes))}
	c.countReaders()
	c.reserve()
	c.values[0].start = c.emit(&sum{size: g.Inputs()}, nil, 0)
	for i := 1; i < len(g.Nodes); i++ {
		progress.Report(ctx, "fusing layers", i, len(g.Nodes))
		switch node, v := &g.Nodes[i], &c.values[i]; {
		case ctx.Err() != nil:
			return nil
		case v.readers == 0:
		case node.Kind == graph.Linear:
			v.pending = c.linear(node)
		case node.Kind == graph.Function:
			v.start = c.emit(c.take(node.Args[0]), node.Func, i)
		default:
			v.start = c.product(node, i)
			v.pending = &sum{size: node.Size, terms: []Term{overProducts(linear.Identity(node.Size), v.start, node.Size)}}
		}
	}
	return c
}

func (c *compiler) finish() *Net {
	c.net.SetRounding()
	return c.net
}

// SetRounding fits Rounding to the layers that n has.
func (n *Net) SetRounding() {
	terms := 0
	for _, l := range n.Layers {
		terms = max(terms, len(l.Terms))
	}
	n.Rounding = 4 * float64(n.Size()*(terms+3)+16) * roundoff.Unit
}

type compiler struct {
	g       *graph.Graph
	threads int
	net     *Net
	values  []value // one for each node
}

// A value is a node's neurons: those from start, or a sum that no layer computes yet.
type value struct {
	start   int
	pending *sum
	readers int
}

// A sum is a layer in the making.
type sum struct {
	size        int
	terms       []Term
	bias, slack []float64 // nil for zero
	radius      float64
	scaled      bool // a second scaling could magnify an underflow of the first
}

// countReaders leaves zero on the nodes that the output does not depend on.
func (c *compiler) countReaders() {
	c.values[len(c.values)-1].readers = 1
	for i := len(c.values) - 1; i > 0; i-- {
		if c.values[i].readers > 0 {
			for _, from := range c.g.Nodes[i].Reads() {
				c.values[from].readers++
			}
		}
	}
}

// reserve makes room for the neurons of the inputs and of the functions, which are nearly all that a net has.
func (c *compiler) reserve() {
	size := 0
	for i := range c.g.Nodes {
		if node := &c.g.Nodes[i]; node.Kind != graph.Linear && c.values[i].readers > 0 {
			size += node.Size
		}
	}
	n := c.net
	n.Bias, n.Slack = memory.Make[float64](size)[:0], memory.Make[float64](size)[:0]
	n.Origin = memory.Make[graph.Neuron](size)[:0]
}

// emit appends s, followed by f, as the layer of a node, and returns its start.
func (c *compiler) emit(s *sum, f relax.Func, node int) int {
	l := Layer{Size: s.size, Func: f, Terms: s.terms, Radius: s.radius, unsealed: true}
	if f != nil {
		l.Free = s.size
	}
	s.allocate()
	n := c.net
	n.Bias = memory.Append(n.Bias, s.bias...)
	n.Slack = memory.Append(n.Slack, s.slack...)
	n.Origin = memory.Grow(n.Origin, s.size)
	for i := range s.size {
		n.Origin = append(n.Origin, graph.Neuron{Node: int32(node), Index: int32(i)})
	}
	return n.Push(l).Start
}

func (s *sum) allocate() {
	if s.bias == nil {
		s.bias, s.slack = memory.Make[float64](s.size), memory.Make[float64](s.size)
	}
}

// place returns where a node's neurons start, giving it a layer if it has none.
func (c *compiler) place(node int) int {
	v := &c.values[node]
	if v.pending != nil {
		v.start, v.pending = c.emit(v.pending, nil, node), nil
		if n := &c.g.Nodes[node]; n.Kind == graph.Product { // whose u, v and w have the first names
			for j := v.start; j < v.start+n.Size; j++ {
				c.net.Origin[j].Index += 3 * int32(n.Size)
			}
		}
	}
	return v.start
}

// take returns a node as a sum that the caller may change.
func (c *compiler) take(node int) *sum {
	if v := c.values[node]; v.pending != nil && v.readers == 1 {
		return v.pending
	}
	size := c.g.Nodes[node].Size
	return &sum{size: size, terms: []Term{{c.place(node), linear.Identity(size)}}}
}

func (c *compiler) linear(node *graph.Node) *sum {
	s := &sum{size: node.Size}
	s.allocate()
	copy(s.bias, node.Bias)
	copy(s.slack, node.BiasRadius)
	for _, t := range node.Terms {
		if t.Matrix != nil && c.blurs(t.From) {
			c.addBlurred(s, t, node.Radius)
			continue
		}
		if t.Matrix != nil {
			s.terms = append(s.terms, c.term(t))
			s.radius = max(s.radius, node.Radius)
			continue
		}
		if p := c.values[t.From].pending; p != nil && p.scaled && t.Scale != nil {
			c.place(t.From)
		}
		s.add(c.take(t.From), t.Scale, node.Radius, c.threads)
	}
	return s
}

// blurs reports whether a node only lets a function or a product be a little off, and has no layer.
func (c *compiler) blurs(node int) bool {
	n, v := &c.g.Nodes[node], &c.values[node]
	if v.pending == nil || n.Kind != graph.Linear || len(n.Terms) != 1 || n.Bias != nil {
		return false
	}
	t := n.Terms[0]
	kind := c.g.Nodes[t.From].Kind
	return t.Matrix == nil && t.Scale == nil && (kind == graph.Function || kind == graph.Product && v.readers == 1)
}

// addBlurred adds to s a matrix over such a node, whose weights have the given radius. It reads past the node.
func (c *compiler) addBlurred(s *sum, t graph.Term, radius float64) {
	blur := &c.g.Nodes[t.From]
	s.terms = append(s.terms, c.term(graph.Term{From: blur.Terms[0].From, Matrix: t.Matrix}))
	s.radius = max(s.radius, (radius+blur.Radius+radius*blur.Radius)*(1+roundoff.Ops4))
	if blur.BiasRadius == nil {
		return
	}
	new(linear.Multiplier).AddAbs(s.slack, t.Matrix, blur.BiasRadius)
	growth := (1 + radius) * (1 + float64(linear.LongestSum(t.Matrix)+8)*roundoff.Ops1)
	for row := range linear.RowIndices(t.Matrix) {
		s.slack[row] = s.slack[row]*growth + roundoff.Underflow
	}
}

// term returns t over neurons. Products that only t reads need no layer of their own.
func (c *compiler) term(t graph.Term) Term {
	if v, from := c.values[t.From], &c.g.Nodes[t.From]; from.Kind == graph.Product && v.pending != nil && v.readers == 1 {
		return overProducts(t.Matrix, v.start, from.Size)
	}
	return Term{c.place(t.From), t.Matrix}
}

// add adds scale·other to s, where scale is nil for ones and has the given relative radius.
func (s *sum) add(other *sum, scale []float64, radius float64, threads int) {
	if scale != nil {
		radius += roundoff.Ops1
	}
	for _, t := range other.terms {
		if scale != nil {
			t.Matrix = linear.ScaleRows(t.Matrix, scale, threads)
		}
		s.terms = append(s.terms, t)
	}
	s.radius = max(s.radius, (radius+other.radius+radius*other.radius)*(1+roundoff.Ops4))
	s.scaled = s.scaled || other.scaled || scale != nil
	for i, b := range other.bias {
		k := 1.0
		if scale != nil {
			k = scale[i]
		}
		s.bias[i] += k * b
		inherited := math.Abs(k) * (other.slack[i]*(1+radius) + math.Abs(b)*radius)
		s.slack[i] = (s.slack[i]+inherited+math.Abs(s.bias[i])*roundoff.Ops1)*(1+roundoff.Ops16) + roundoff.Tiny
	}
}
