package onnx

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

// A window is a network.Window whose lists all have their full lengths, with the node's auto_pad.
type window struct {
	network.Window
	autoPad string
	in      network.Shape // the spatial axes
}

var autoPads = []string{"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"}

// window reads the attributes that convolutions and pools share. kernel is the default kernel shape.
func (n *node) window(kernel []int) window {
	x := n.in[0]
	w := window{autoPad: n.choice("auto_pad", autoPads...)}
	n.Require(x.Rank() > 2, "its input has shape %v, but needs a batch, channels and a spatial axis", x.Shape)
	if n.Failed() {
		return w
	}
	w.in = x.Shape[2:]
	w.Kernel = n.ints("kernel_shape")
	if w.Kernel == nil {
		w.Kernel = kernel
	}
	n.Require(len(w.Kernel) == len(w.in) && slices.Min(w.Kernel) > 0,
		"a kernel of shape %v does not fit an input of shape %v", network.Shape(w.Kernel), x.Shape)
	w.Strides, w.Dilations = n.perAxis("strides", len(w.in), 1), n.perAxis("dilations", len(w.in), 1)
	w.Pads = n.perAxis("pads", 2*len(w.in), 0)
	if !n.Failed() && (w.same() || w.autoPad == "VALID") {
		n.Require(slices.Max(w.Pads) == 0, "it has both auto_pad and pads")
	}
	return w
}

// perAxis returns a list attribute whose entries default to their least value.
func (n *node) perAxis(name string, count, least int) []int {
	list := n.ints(name)
	if len(list) == 0 {
		return slices.Repeat([]int{least}, count)
	}
	n.Require(len(list) == count && slices.Min(list) >= least, "its %s %v must be %d numbers of at least %d", name,
		network.Shape(list), count, least)
	return list
}

func (w window) same() bool { return w.autoPad == "SAME_UPPER" || w.autoPad == "SAME_LOWER" }

func (w window) span(axis int) int { return (w.Kernel[axis]-1)*w.Dilations[axis] + 1 }

// share splits an axis's padding between its ends. Only SAME_UPPER puts an odd one at the far end.
func (w window) share(axis, total int) {
	start := total - total/2
	if w.autoPad == "SAME_UPPER" {
		start = total / 2
	}
	w.Pads[axis], w.Pads[axis+len(w.in)] = start, total-start
}

// sliding returns the window of a convolution or a pool, with auto_pad resolved.
func (n *node) sliding(kernel []int) network.Window {
	w := n.window(kernel)
	if !n.Failed() && w.same() && kernel == nil && slices.Max(w.Dilations) > 1 { // onnxruntime pads as if there were none
		n.Refuse("%s with both auto_pad %s and dilations (use explicit pads)", n.op, w.autoPad)
	}
	for a := 0; a < len(w.in) && w.same() && !n.Failed(); a++ {
		steps := (w.in[a]+w.Strides[a]-1)/w.Strides[a] - 1
		total := steps*w.Strides[a] + w.span(a) - w.in[a]
		if total < -1 { // the specification and runtimes disagree on where such windows start
			n.Refuse("%s with auto_pad %s and a stride so far beyond its kernel (use explicit pads)", n.op, w.autoPad)
		}
		w.share(a, max(total, 0))
	}
	return w.Window
}

func (n *node) convolution() (op network.Conv, kernel []int) {
	op = network.Conv{Weight: n.weight(1), Bias: n.weight(2), Groups: n.int("group", 1)}
	n.Require(op.Groups > 0, "it has %d groups", op.Groups)
	return op, op.Weight.Shape[min(2, len(op.Weight.Shape)):]
}

func conv(n *node) *value {
	op, kernel := n.convolution()
	op.Window = n.sliding(kernel)
	return n.Apply(op, n.in[0])
}

func convTranspose(n *node) *value {
	op, kernel := n.convolution()
	w := n.window(kernel)
	op.Transposed = true
	op.Window = w.Window
	op.OutputPadding = n.perAxis("output_padding", len(w.in), 0)
	target := n.ints("output_shape")
	if len(target) == len(w.in)+2 {
		target = target[2:]
	}
	n.Require(len(target) == 0 || len(target) == len(w.in), "its output_shape %v does not fit its input",
		network.Shape(target))
	for a := 0; a < len(w.in) && (w.same() || len(target) > 0) && !n.Failed(); a++ {
		full, want := (w.in[a]-1)*w.Strides[a]+w.span(a)+op.OutputPadding[a], w.in[a]*w.Strides[a]
		if len(target) > 0 {
			want = target[a]
		} else if want > full { // the specification and runtimes disagree on the output's size
			n.Refuse("ConvTranspose with auto_pad %s and a stride beyond its kernel (use output_padding)", w.autoPad)
		}
		w.share(a, max(full-want, 0))
		op.OutputPadding[a] += max(want-full, 0)
	}
	for a := 0; a < len(w.in) && !n.Failed(); a++ {
		if op.OutputPadding[a] >= w.Strides[a] { // onnxruntime then scrambles the output
			n.Refuse("ConvTranspose whose output is padded by a stride or more")
		}
	}
	return n.Apply(op, n.in[0])
}

// pooling returns the window of a pool, and its ceil_mode.
func (n *node) pooling() (_ network.Window, ceil bool) {
	w, ceil := n.sliding(nil), n.flag("ceil_mode", false)
	valid := n.choice("auto_pad", autoPads...) == "VALID"
	if ceil && valid && n.hasPartialWindow(w) { // onnxruntime keeps that window, and the specification does not
		n.Refuse("%s with auto_pad VALID, ceil_mode and a partial window (use explicit pads)", n.op)
	}
	return w, ceil
}

// hasPartialWindow reports whether ceil_mode adds a window to a pool of the first input.
func (n *node) hasPartialWindow(w network.Window) bool {
	if n.Failed() {
		return false
	}
	floor, _ := network.ShapeOf(network.MaxPool{Window: w}, n.in[0].Shape) // nil if no whole window fits
	ceil, err := network.ShapeOf(network.MaxPool{Window: w, Ceil: true}, n.in[0].Shape)
	return err == nil && !slices.Equal(floor, ceil)
}

func maxPool(n *node) *value {
	w, ceil := n.pooling() // storage_order concerns only the second output
	return n.Apply(network.MaxPool{Window: w, Ceil: ceil}, n.in[0])
}

func averagePool(n *node) *value {
	w, ceil := n.pooling()
	op := network.AveragePool{Window: w, Ceil: ceil, CountPads: n.flag("count_include_pad", false)}
	// Before opset 19 onnxruntime counts a partial window's overhang, and PyTorch does not.
	if op.Ceil && op.CountPads && n.r.opset < 19 && n.hasPartialWindow(w) {
		return n.Refuse("AveragePool with count_include_pad and a partial window (use opset 19 or later)")
	}
	return n.Apply(op, n.in[0])
}

func (n *node) globalPool(op network.Reduce) *value {
	x := n.in[0]
	n.Require(x.Rank() > 2, "its input has shape %v, with no spatial axis", x.Shape)
	if n.Failed() {
		return x
	}
	op.Axes, op.KeepDims = build.UpTo(x.Rank())[2:], true
	return n.Apply(op, x)
}

func lpPool(n *node) *value {
	w, ceil := n.pooling()
	if n.Failed() {
		return nil
	}
	if ceil { // so many more zeros complete the last window
		axes := len(w.Kernel)
		out, err := network.ShapeOf(network.MaxPool{Window: w, Ceil: true}, n.in[0].Shape)
		n.Check(err)
		for a := 0; a < axes && err == nil; a++ {
			reach := (out[2+a]-1)*w.Strides[a] + (w.Kernel[a]-1)*w.Dilations[a] + 1
			w.Pads[axes+a] = max(w.Pads[axes+a], reach-w.Pads[a]-n.in[0].Shape[2+a])
		}
	}
	return n.Norm(n.in[0], float64(n.int("p", 2)), func(terms *value) *value {
		mean := n.Apply(network.AveragePool{Window: w, CountPads: true}, terms)
		return n.Scale(mean, float64(network.Shape(w.Kernel).Size()))
	})
}

func globalLpPool(n *node) *value {
	return n.Norm(n.in[0], float64(n.int("p", 2)), func(terms *value) *value {
		n.in[0] = terms
		return n.globalPool(network.Reduce{})
	})
}

// colToImage adds up overlapping blocks, as a transposed convolution whose kernels each place one entry.
func colToImage(n *node) *value {
	x := n.in[0]
	image := n.inputInts(1)
	block := network.Shape(n.inputInts(2))
	axes := len(image)
	n.Check(block.Check())
	n.Require(x.Rank() == 3 && axes > 0 && len(block) == axes && block.Size() > 0, "its shapes do not fit each other")
	op := network.Conv{Transposed: true, OutputPadding: make([]int, axes), Window: network.Window{
		Strides: n.perAxis("strides", axes, 1), Dilations: n.perAxis("dilations", axes, 1),
		Pads: n.perAxis("pads", 2*axes, 0),
	}}
	if n.Failed() {
		return nil
	}
	shape, area := network.Shape{-1, block.Size()}, block.Size()
	for a, size := range image {
		room := size + op.Pads[a] + op.Pads[axes+a] - (block[a]-1)*op.Dilations[a] - 1
		shape, op.OutputPadding[a] = append(shape, room/op.Strides[a]+1), room%op.Strides[a]
	}
	op.Weight = n.Reshape(n.Eye(x.Type, area, area, 0), slices.Concat([]int{area, 1}, block)).Value
	return n.Reshape(n.Apply(op, n.Reshape(x, shape)), slices.Concat([]int{x.Shape[0], x.Shape[1] / area}, image))
}
