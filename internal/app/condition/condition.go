// Package condition turns a condition on arrays of variables, as the Python client records it, into a query.
// The client keeps track of shapes, so every array here is flat. The arithmetic is exact.
package condition

import (
	"errors"
	"fmt"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/property"
)

// A Node is an array of numbers or of truth values, made from earlier nodes.
//
//	Op                   Args                      Entry i
//	input, output                                  of network Run, with its tensors joined
//	constant                                       Data[i]
//	take                 any                       entry Data[i] of the arguments, joined
//	+ - * /              two                       of entry i of each; an argument with one entry is repeated
//	< <= == != >= >      two                       likewise
//	sum max min argmax   one                       of the i-th of Size equal stretches of the argument
//	all any              one                       likewise
//	not                  one                       of entry i
//	box                  x, lower, upper           the only one: x lies in the box
//	ball                 x, centre, radius, lower, upper   likewise, for the part of the ball that is in the box
//	features             x                         likewise, for the ranges and kinds of the features of x's network
type Node struct {
	Op   string
	Size int
	Args []int
	Data []float64
	Run  int
	Norm string // of a ball
}

// A Question asks whether a condition holds throughout a region. Both are nodes with one truth value.
type Question struct {
	Nodes    []Node
	Region   int
	Holds    *int             // nil for a question about the region alone
	Features []*feature.Table // of each network, if it has any
}

// Query returns the query whose unwanted case is a point of the region at which the condition fails.
func (q *Question) Query(d property.Declarations) (*property.Query, error) {
	t := translator{
		nodes: q.Nodes, declared: d, features: q.Features,
		values: map[entry]*value{}, formulas: map[signedEntry]property.Formula{},
	}
	for i := range q.Nodes {
		if err := t.check(i); err != nil {
			return nil, fmt.Errorf("node %d of the condition, a %q, %w", i, q.Nodes[i].Op, err)
		}
	}
	parts := []property.Formula{t.root(q.Region, true)}
	if q.Holds != nil {
		parts = append(parts, t.root(*q.Holds, false))
	}
	if t.err != nil {
		return nil, t.err
	}
	query, err := t.builder.Build(d, parts...)
	if err == nil && t.featuresInUnion && len(query.Integers()) > 0 {
		return nil, errors.New("valid_inputs() keeps some features whole everywhere, so it cannot be a part of a union; " +
			"write valid_inputs() & (a | b), or ask about each part by itself")
	}
	return query, err
}

// An entry is one of a node.
type entry struct{ node, index int }

// A signedEntry says that an entry has the given truth.
type signedEntry struct {
	entry
	truth bool
}

// A translator works out only the entries that the question reads, each once. After an error its results mean nothing.
type translator struct {
	nodes    []Node
	declared property.Declarations
	features []*feature.Table
	builder  property.Builder
	values   map[entry]*value
	formulas map[signedEntry]property.Formula
	work     int
	err      error

	unions          int  // that enclose the entry at hand
	featuresInUnion bool // where their integers, which are declared for the whole query, would bind the other parts
}

// maxWork limits the terms and comparisons that a condition is multiplied out to.
const maxWork = 1 << 23

func (t *translator) fail(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
}

// spend counts work, and reports whether to go on.
func (t *translator) spend(work int) bool {
	t.work += work
	if t.work > maxWork {
		t.fail("the condition passes the limit of %d terms once it is multiplied out; add up with sum() or @ "+
			"and not in a loop, or move the arithmetic into the model", maxWork)
	}
	return t.err == nil
}

func (t *translator) root(node int, truth bool) property.Formula {
	if node < 0 || node >= len(t.nodes) || t.nodes[node].Size != 1 {
		t.fail("node %d is not a condition with one entry", node)
		return property.False
	}
	return t.formula(entry{node, 0}, truth)
}

// source follows an entry back through the nodes that only move entries.
func (t *translator) source(e entry) entry {
	for t.nodes[e.node].Op == "take" {
		n := &t.nodes[e.node]
		e.index = int(n.Data[e.index])
		for _, e.node = range n.Args {
			if e.index < t.nodes[e.node].Size {
				break
			}
			e.index -= t.nodes[e.node].Size
		}
	}
	return e
}

// operand returns the entry of argument k that an elementwise entry reads.
func (t *translator) operand(e entry, k int) entry {
	arg := t.nodes[e.node].Args[k]
	return t.source(entry{arg, e.index % t.nodes[arg].Size})
}

// stretch returns the entries that an entry of a reduction reads.
func (t *translator) stretch(e entry) []entry {
	n := &t.nodes[e.node]
	entries := make([]entry, t.nodes[n.Args[0]].Size/n.Size)
	for k := range entries {
		entries[k] = entry{n.Args[0], e.index*len(entries) + k}
	}
	t.spend(len(entries))
	return entries
}

// variable returns the one that an entry is, if it is one.
func (t *translator) variable(e entry) (v property.Var, ok bool) {
	n := &t.nodes[e.node]
	for i := range t.declared.Tensors {
		tensor := &t.declared.Tensors[i]
		if tensor.Network != n.Run || tensor.Role.String() != n.Op {
			continue
		}
		if e.index < tensor.Size() {
			return property.Var{Tensor: int32(i), Index: int32(e.index)}, true
		}
		e.index -= tensor.Size()
	}
	return v, false
}
