package problem

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	"github.com/lodestar-verifier/lodestar/property"
)

// lowerProducts appends the query's products to the outputs of Base, so that Flat is linear in those.
// Products of equal degree do not read each other, and share their nodes.
func (m *Model) lowerProducts() {
	products := m.Query.Products()
	nodes := slices.Clip(m.Base.Nodes)
	outputs := int32(len(nodes) - 1)
	places := make([]graph.Neuron, len(products))
	locate := func(v property.Var) graph.Neuron {
		if v.IsProduct() {
			return places[v.Index]
		}
		return place(m.FlatVar(v), outputs)
	}
	groups := make([][]int, kindsOfProduct*(property.MaxDegree+1)) // by degree, and then by kind
	for _, i := range m.products {
		g := kindsOfProduct*products[i].Degree + kindOf(products[i])
		groups[g] = append(groups[g], i)
	}
	for g, members := range groups {
		if len(members) == 0 {
			continue
		}
		var left, right []property.Expr
		for _, i := range members {
			left = append(left, products[i].Left)
			right = append(right, products[i].Right)
		}
		nodes = appendKind(nodes, g%kindsOfProduct, left, right, locate)
		placeInLast(nodes, members, places)
	}
	computed := make([]graph.Neuron, len(m.products))
	for rank, i := range m.products {
		computed[rank] = places[i]
	}
	m.Base = withOutputs(nodes, outputs, computed)
}

// The kinds of product, in the order of their nodes.
const (
	twoFactors = iota
	square
	magnitude
	kindsOfProduct
)

func kindOf(p property.Product) int {
	switch {
	case p.Abs:
		return magnitude
	case p.IsSquare():
		return square
	}
	return twoFactors
}

// appendKind adds a node with products of one kind.
func appendKind(nodes []graph.Node, kind int, left, right []property.Expr, locate locator) []graph.Node {
	switch kind {
	case magnitude:
		return appendMagnitudes(nodes, left, locate)
	case square:
		return appendProducts(nodes, left, nil, locate)
	}
	return appendProducts(nodes, left, right, locate)
}

// appendMagnitudes adds a node with the magnitude of each expression: |z| is 2·relu(z) − z.
func appendMagnitudes(nodes []graph.Node, of []property.Expr, locate locator) []graph.Node {
	const name = "an abs in the property"
	z, size := len(nodes), len(of)
	relu := graph.Node{Kind: graph.Function, Name: name, Size: size, Func: relax.ReLU{}, Args: [2]int{z}}
	sum := graph.Node{Kind: graph.Linear, Name: name, Size: size, Terms: []graph.Term{
		{From: z + 1, Scale: slices.Repeat([]float64{2}, size)},
		{From: z, Scale: slices.Repeat([]float64{-1}, size)},
	}}
	return append(nodes, linearNode(name, of, 0, locate), relu, sum)
}

// appendProducts adds a node with the product of each pair of factors, or with the squares of left if
// right is nil.
func appendProducts(nodes []graph.Node, left, right []property.Expr, locate locator) []graph.Node {
	n := graph.Node{Name: "a product in the property", Size: len(left), Args: [2]int{len(nodes)}}
	nodes = append(nodes, linearNode("factors", left, 0, locate))
	if right == nil {
		n.Kind, n.Func = graph.Function, relax.Square{}
		return append(nodes, n)
	}
	n.Kind = graph.Product
	n.Args[1] = len(nodes)
	return append(nodes, linearNode("factors", right, 0, locate), n)
}

// placeInLast records that the entries of the last node stand for the members.
func placeInLast(nodes []graph.Node, members []int, places []graph.Neuron) {
	for entry, i := range members {
		places[i] = graph.Neuron{Node: int32(len(nodes) - 1), Index: int32(entry)}
	}
}

// withOutputs returns the graph whose output is one of the nodes, followed by more neurons.
func withOutputs(nodes []graph.Node, outputs int32, more []graph.Neuron) *graph.Graph {
	size := nodes[outputs].Size
	joined := make([]property.Expr, size+len(more))
	for j := range joined {
		joined[j] = property.Y(j).Expr()
	}
	locate := func(v property.Var) graph.Neuron {
		if int(v.Index) >= size {
			return more[int(v.Index)-size]
		}
		return place(v, outputs)
	}
	return &graph.Graph{Nodes: append(nodes, linearNode("output", joined, int(outputs), locate))}
}

// A locator returns the neuron of a variable.
type locator func(property.Var) graph.Neuron

// place returns the neuron of a variable of Flat, given the node of the outputs.
func place(v property.Var, outputs int32) graph.Neuron {
	return graph.Neuron{Node: v.Tensor * outputs, Index: v.Index}
}

// linearNode returns a node with an entry for each expression. Its first term reads the given node.
func linearNode(name string, rows []property.Expr, first int, locate locator) graph.Node {
	n := graph.Node{Kind: graph.Linear, Name: name, Size: len(rows), Bias: make([]float64, len(rows))}
	n.Terms = []graph.Term{{From: first, Matrix: new(linear.Sparse)}}
	for row, e := range rows {
		used := map[graph.Neuron]int{} // inputs that are asserted equal share a neuron
		for _, t := range e.Terms {
			w, above := t.Coefficient.Enclose()
			if w != above {
				n.Radius = 0x1p-52
			}
			from := locate(t.Var)
			termOf(&n, int(from.Node), used[from]).AddEntry(row, int(from.Index), w)
			used[from]++
		}
		bias, above := e.Constant.Enclose()
		n.Bias[row] = bias
		if bias != above {
			if n.BiasRadius == nil {
				n.BiasRadius = make([]float64, len(rows))
			}
			n.BiasRadius[row] = above - bias
		}
	}
	return n
}

// termOf returns the matrix of the term of n, after skipping some, that reads a node. It adds one if need be.
func termOf(n *graph.Node, from, skip int) *linear.Sparse {
	for _, t := range n.Terms {
		if t.From == from {
			if skip == 0 {
				return t.Matrix.(*linear.Sparse)
			}
			skip--
		}
	}
	m := new(linear.Sparse)
	n.Terms = append(n.Terms, graph.Term{From: from, Matrix: m})
	return m
}
