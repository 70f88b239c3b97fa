package build

import (
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/index"
	"github.com/lodestar-verifier/lodestar/network"
)

// A factor is an operand of Einsum, with a label for each axis. The axes under an ellipsis have
// labels below 'A', which agree from the right.
type factor struct {
	*Tensor
	labels []byte
}

// An einsum is a contraction in progress.
type einsum struct {
	*Node
	sizes [128]int // of each label
}

// Einsum multiplies the operands and sums over axes, as an equation such as "ij,jk->ik" says.
func (n *Node) Einsum(equation string, operands ...*Tensor) *Tensor {
	e := einsum{Node: n}
	factors, output := e.parse(strings.ReplaceAll(equation, " ", ""), operands)
	if n.Failed() {
		return Unknown(false)
	}
	uses := e.uses(factors)
	for _, label := range output {
		uses[label]++
	}
	product := e.consume(factors[0], &uses)
	for _, f := range factors[1:] {
		f = e.consume(f, &uses)
		if !n.Failed() {
			product = e.contract(product, f, &uses)
		}
	}
	kept := func(label byte) bool { return slices.Contains(output, label) }
	return e.arrange(e.sumUnless(product, kept), output).Tensor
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
	e.Require(!strings.ContainsFunc(before+after, notLetter) && len(before+after) <= network.MaxRank,
		"its term %q is not valid", term)
	if e.Failed() {
		return nil
	}
	labels := []byte(before)
	for i := dots; i > 0 && hasDots; i-- {
		labels = append(labels, byte('A'-i))
	}
	return append(labels, after...)
}

func (e *einsum) parse(equation string, operands []*Tensor) (factors []factor, output []byte) {
	left, right, explicit := strings.Cut(equation, "->")
	terms, dots := strings.Split(left, ","), 0
	e.Require(len(terms) == len(operands), "its equation has %d terms for %d inputs", len(terms), len(operands))
	for i := 0; i < len(terms) && !e.Failed(); i++ {
		x := operands[i]
		f := factor{x, e.labels(terms[i], x.Rank()-len(terms[i])+len("..."))}
		e.Require(len(f.labels) == x.Rank() && x.Shape.Size() > 0, "its term %q does not fit a tensor of shape %v",
			terms[i], x.Shape)
		for a := 0; a < x.Rank() && !e.Failed(); a++ {
			size, d := &e.sizes[f.labels[a]], x.Shape[a]
			e.Require(*size <= 1 || d == 1 || d == *size, "its term %q gives an axis of %d entries another size",
				terms[i], *size)
			*size = max(*size, d)
			dots = max(dots, 'A'-int(f.labels[a]))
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
		e.Require(e.sizes[label] > 0 && slices.Index(output, label) == i, "its output %q is not valid", right)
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
	if !e.Reserve(shape) {
		return factor{Unknown(false), labels}
	}
	strides := make([]int, len(labels))
	for a, label := range f.labels {
		if f.Shape[a] > 1 {
			strides[slices.Index(labels, label)] += f.Shape[a+1:].Size()
		}
	}
	return factor{e.Apply(e.selection(shape, index.Strided(shape, strides)), f.Tensor), labels}
}

// consume takes f's labels off the counts of later uses, and gives f one axis for each.
func (e *einsum) consume(f factor, uses *[128]int) factor {
	var distinct []byte
	for _, label := range f.labels {
		uses[label]--
		if !slices.Contains(distinct, label) {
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
	return factor{e.Apply(op, f.Tensor), labels}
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
		return factor{e.Apply(network.Mul, e.arrange(a, labels).Tensor, e.arrange(b, labels).Tensor), labels}
	}
	stack := func(f factor, rows, cols []byte) *Tensor {
		x := e.arrange(f, slices.Concat(batch, rows, cols)).Tensor
		return e.Reshape(x, network.Shape{e.shape(batch).Size(), e.shape(rows).Size(), e.shape(cols).Size()})
	}
	return factor{e.Reshape(e.MatMul(stack(a, rows, inner), stack(b, inner, cols)), e.shape(labels)), labels}
}
