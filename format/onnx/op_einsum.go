package onnx

import (
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// A factor is an operand of Einsum, with a label for each axis. The axes under an ellipsis have
// labels below 'A', which agree from the right.
type factor struct {
	*value
	labels []byte
}

// An einsum is a contraction in progress.
type einsum struct {
	*node
	sizes [128]int // of each label
}

func einsumNode(n *node) *value {
	equation := n.attribute("equation", kindString)
	if !n.require(equation != nil, "it has no equation") {
		return nil
	}
	e := einsum{node: n}
	factors, output := e.parse(strings.ReplaceAll(string(equation.data), " ", ""))
	if n.failed() {
		return nil
	}
	uses := e.uses(factors)
	for _, label := range output {
		uses[label]++
	}
	product := e.consume(factors[0], &uses)
	for _, f := range factors[1:] {
		if f = e.consume(f, &uses); !n.failed() {
			product = e.contract(product, f, &uses)
		}
	}
	kept := func(label byte) bool { return slices.Contains(output, label) }
	return e.arrange(e.sumUnless(product, kept), output).value
}

// uses counts the axes that have each label.
func (e *einsum) uses(factors []factor) (uses [128]int) {
	for _, f := range factors {
		for _, label := range f.labels {
			uses[label]++
		}
	}
	return uses
}

// labels returns the labels of a term whose ellipsis, if it has one, stands for so many axes.
func (e *einsum) labels(term string, dots int) []byte {
	before, after, hasDots := strings.Cut(term, "...")
	notLetter := func(c rune) bool { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') }
	if !e.require(!strings.ContainsFunc(before+after, notLetter) && len(before+after) <= network.MaxRank, "its term %q is not valid", term) {
		return nil
	}
	labels := []byte(before)
	for i := dots; i > 0 && hasDots; i-- {
		labels = append(labels, byte('A'-i))
	}
	return append(labels, after...)
}

func (e *einsum) parse(equation string) (factors []factor, output []byte) {
	left, right, explicit := strings.Cut(equation, "->")
	terms, dots := strings.Split(left, ","), 0
	e.require(len(terms) == len(e.in), "its equation has %d terms for %d inputs", len(terms), len(e.in))
	for i := 0; i < len(terms) && !e.failed(); i++ {
		x := e.in[i]
		f := factor{x, e.labels(terms[i], x.rank()-len(terms[i])+len("..."))}
		e.require(len(f.labels) == x.rank() && x.shape.Size() > 0, "its term %q does not fit a tensor of shape %v", terms[i], x.shape)
		for a := 0; a < x.rank() && !e.failed(); a++ {
			size, d := &e.sizes[f.labels[a]], x.shape[a]
			e.require(*size <= 1 || d == 1 || d == *size, "its term %q gives an axis of %d entries another size", terms[i], *size)
			*size, dots = max(*size, d), max(dots, 'A'-int(f.labels[a]))
		}
		factors = append(factors, f)
	}
	if !explicit {
		right = "..."
		for label, count := range e.uses(factors) {
			if count == 1 && label >= 'A' {
				right += string(rune(label))
			}
		}
	}
	output = e.labels(right, dots)
	for i, label := range output {
		e.require(e.sizes[label] > 0 && slices.Index(output, label) == i, "its output %q is not valid", right)
	}
	return factors, output
}

func (e *einsum) shape(labels []byte) network.Shape {
	shape := make(network.Shape, len(labels))
	for a, label := range labels {
		shape[a] = e.sizes[label]
	}
	return shape
}

// arrange gives f the listed axes, each at its full size. Repeated labels yield their diagonal.
func (e *einsum) arrange(f factor, labels []byte) factor {
	shape := e.shape(labels)
	if !e.room(shape) {
		return factor{unknown(false), labels}
	}
	strides := make([]int, len(labels))
	for a, label := range f.labels {
		if f.shape[a] > 1 {
			strides[slices.Index(labels, label)] += f.shape[a+1:].Size()
		}
	}
	return factor{e.apply(e.selection(shape, index.Strided(shape, strides)), f.value), labels}
}

// consume takes f's labels off the counts of later uses, and gives f one axis for each.
func (e *einsum) consume(f factor, uses *[128]int) factor {
	var distinct []byte
	for _, label := range f.labels {
		if uses[label]--; !slices.Contains(distinct, label) {
			distinct = append(distinct, label)
		}
	}
	return e.arrange(f, distinct)
}

// sumUnless sums over the axes that are not kept.
func (e *einsum) sumUnless(f factor, kept func(byte) bool) factor {
	var op network.Reduce
	var labels []byte
	for a, label := range f.labels {
		if kept(label) {
			labels = append(labels, label)
		} else {
			op.Axes = append(op.Axes, a)
		}
	}
	if op.Axes == nil {
		return f
	}
	return factor{e.apply(op, f.value), labels}
}

// contract multiplies two factors as stacks of matrices, summing over the shared labels that have no later use.
func (e *einsum) contract(a, b factor, uses *[128]int) factor {
	var batch, inner, rows []byte
	for _, label := range a.labels {
		switch {
		case !slices.Contains(b.labels, label):
			rows = append(rows, label)
		case uses[label] > 0:
			batch = append(batch, label)
		default:
			inner = append(inner, label)
		}
	}
	cols := slices.DeleteFunc(slices.Clone(b.labels), func(label byte) bool { return slices.Contains(a.labels, label) })
	labels := slices.Concat(batch, rows, cols)
	if inner == nil {
		return factor{e.apply(network.Mul, e.arrange(a, labels).value, e.arrange(b, labels).value), labels}
	}
	stack := func(f factor, rows, cols []byte) *value {
		x := e.arrange(f, slices.Concat(batch, rows, cols)).value
		return e.reshape(x, network.Shape{e.shape(batch).Size(), e.shape(rows).Size(), e.shape(cols).Size()})
	}
	return factor{e.reshape(e.matMul(stack(a, rows, inner), stack(b, inner, cols)), e.shape(labels)), labels}
}
