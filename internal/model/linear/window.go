package linear

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/network"
)

// A Window is a box of positions along the spatial axes of a tensor, in all of its channels.
type Window []Range

// A Range is the positions from Start up to End. It is empty unless Start < End.
type Range struct{ Start, End int }

// Empty reports whether w has no position.
func (w Window) Empty() bool {
	return slices.ContainsFunc(w, func(r Range) bool { return r.Start >= r.End })
}

// Of returns the shape of what w cuts out of a tensor.
func (w Window) Of(tensor network.Shape) network.Shape {
	part := slices.Clone(tensor)
	for a, r := range w {
		part[a+2] = max(r.End-r.Start, 0)
	}
	return part
}

// Reads returns a window of the input that holds all that a window of the output reads.
func (c *Conv) Reads(out Window) Window { return c.across(out, c.in, !c.op.Transposed) }

// Feeds returns a window of the output that holds all that reads a window of the input.
func (c *Conv) Feeds(in Window) Window { return c.across(in, c.out, c.op.Transposed) }

// across takes a window to the other side of c, which has the given shape. The kernel slides over one
// side, and spreads tells whether that is the other.
func (c *Conv) across(from Window, shape network.Shape, spreads bool) Window {
	to := make(Window, len(from))
	if from.Empty() {
		return to
	}
	for a, r := range from {
		stride, pad := c.op.Strides[a], c.op.Pads[a]
		reach := (c.op.Kernel[a] - 1) * c.op.Dilations[a]
		var first, last int
		if spreads {
			first, last = r.Start*stride-pad, (r.End-1)*stride-pad+reach
		} else {
			first, last = (max(r.Start+pad-reach, 0)+stride-1)/stride, floorDiv(r.End-1+pad, stride)
		}
		to[a] = Range{max(first, 0), min(last+1, shape[a+2])}
	}
	return to
}

func floorDiv(a, b int) int {
	if a < 0 {
		return (a - b + 1) / b
	}
	return a / b
}

// Crop returns the part of c from one window to another, as a convolution between tensors of just their
// shapes. It shares the weights of c. With [Conv.Reads] it is a step back through a receptive field, and
// with [Conv.Feeds] a step forward from a patch. Neither window may be empty.
func (c *Conv) Crop(in, out Window) *Conv {
	op := c.op
	op.Pads = slices.Clone(op.Pads)
	slid, stepped := in, out
	if op.Transposed {
		slid, stepped = out, in
	}
	for a := range in {
		op.Pads[a] += slid[a].Start - stepped[a].Start*op.Strides[a]
	}
	part := newGeometry(op, in.Of(c.in), out.Of(c.out))
	part.weights, part.slots = c.weights, c.slots
	part.findRuns()
	return part
}
