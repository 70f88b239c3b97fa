package network

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A call is one application of an operator to numbers.
type call struct {
	typ     Type
	from    Type // of the arguments
	args    [][]float64
	shapes  []Shape // of args
	out     []float64
	shape   Shape // of out
	threads int   // the most goroutines to use
}

// Eval runs the network on x, its inputs flattened and joined, and returns its outputs likewise.
// It rounds x to the inputs' types, and computes in each layer's own; float16 layers
// accumulate in float32. It panics unless x has [Network.Inputs] entries.
func (n *Network) Eval(x []float64) []float64 { return n.EvalValues(x, n.Out...) }

// EvalValues is like [Network.Eval], but returns the given tensors, flattened and joined.
func (n *Network) EvalValues(x []float64, values ...Value) []float64 {
	return n.EvalOn(1, x, values...)
}

// EvalOn is like [Network.EvalValues], but shares large convolutions among up to so many goroutines.
func (n *Network) EvalOn(threads int, x []float64, values ...Value) []float64 {
	data := n.tensors(threads, x, values)
	y := make([]float64, 0, n.Size(values...))
	for _, v := range values {
		y = append(y, data[v]...)
	}
	return y
}

// Widened returns the network as runtimes without arithmetic in float16 run it: all its layers of that type but the
// inputs are in float32. It returns nil if there are none.
func (n *Network) Widened() *Network {
	narrow := func(l Layer) bool {
		_, input := l.Op.(Input)
		return l.Type == Float16 && !input
	}
	if !slices.ContainsFunc(n.Layers, narrow) {
		return nil
	}
	wide := *n
	wide.Layers = slices.Clone(n.Layers)
	for i, l := range n.Layers {
		if narrow(l) {
			wide.Layers[i].Type = Float32
		}
	}
	return &wide
}

// Undefined tells of the first layer of integers or booleans whose result ONNX leaves undefined on x, and which
// [Network.Eval] therefore makes NaN. It returns nil if there is none.
func (n *Network) Undefined(x []float64) error {
	data := n.tensors(1, x, n.Out)
	for i, entries := range data {
		l, at := &n.Layers[i], slices.IndexFunc(entries, math.IsNaN)
		if at < 0 {
			continue
		}
		fault := fmt.Sprintf("divides by zero, or passes the range in which %v is computed", l.Type)
		switch op := l.Op.(type) {
		case Cast:
			fault = fmt.Sprintf("casts %.7g to %v, which cannot hold it", data[l.Args[0]][at], op.To)
		case OneHot:
			fault = fmt.Sprintf("takes position %v of %d", data[l.Args[0]][at/op.Depth], op.Depth)
		}
		if l.Type.IsFloat() {
			return nil
		}
		return fmt.Errorf("node %q %s, and runtimes differ in what comes of that", cmp.Or(l.Node, l.Name), fault)
	}
	return nil
}

// tensors returns the result of each layer that some values need.
func (n *Network) tensors(threads int, x []float64, values []Value) [][]float64 {
	if len(x) != n.Inputs() {
		panic(fmt.Sprintf("network: %d inputs given to a network that has %d", len(x), n.Inputs()))
	}
	data := make([][]float64, len(n.Layers))
	for _, v := range n.In {
		size := n.Size(v)
		data[v], x = convert[float64](x[:size]), x[size:]
		for i, entry := range data[v] {
			data[v][i] = n.Layers[v].Type.Round(entry)
		}
	}
	c := call{threads: threads}
	for i, needed := range n.Needed(values...) {
		if l := &n.Layers[i]; needed && data[i] == nil {
			c.args, c.shapes = c.args[:0], c.shapes[:0]
			for _, a := range l.Args {
				c.args, c.shapes = append(c.args, data[a]), append(c.shapes, n.Layers[a].Shape)
			}
			c.from = n.ArgumentType(l)
			data[i] = c.run(l)
		}
	}
	return data
}

func (c *call) run(l *Layer) []float64 {
	switch op := l.Op.(type) {
	case Constant:
		return op.Value.Float64s()
	case Reshape:
		return c.args[0]
	}
	c.typ = l.Type
	c.shape = l.Shape
	c.out = memory.Make[float64](l.Shape.Size())
	if len(c.out) > 0 {
		l.Op.eval(c)
	}
	l.Type.storeAll(c.out)
	return c.out
}

// ShapeOf returns the shape that op yields for arguments of the given shapes.
func ShapeOf(op Op, args ...Shape) (Shape, error) {
	var l Layer
	err := l.resolve(op, args)
	return l.Shape, err
}

// multiply sets y to the product of the row-major matrix w and x.
func multiply[T float](y, w, x []T) {
	n := len(x)
	for ; len(y) >= 4; y, w = y[4:], w[4*n:] {
		w0 := w[:n]
		w1 := w[n:][:n]
		w2 := w[2*n:][:n]
		w3 := w[3*n:][:n]
		var s0, s1, s2, s3 T
		for j, v := range x {
			s0 += w0[j] * v
			s1 += w1[j] * v
			s2 += w2[j] * v
			s3 += w3[j] * v
		}
		y[0], y[1], y[2], y[3] = s0, s1, s2, s3
	}
	for i := range y {
		var s T
		for j, v := range w[i*n:][:n] {
			s += v * x[j]
		}
		y[i] = s
	}
}
