package network

import (
	"fmt"
	"iter"
	"slices"
)

// A Window slides over the axes after the batch and the channels. A [Builder] fills in nil lists.
type Window struct {
	Kernel    []int
	Strides   []int // nil for ones
	Dilations []int // nil for ones
	Pads      []int // the start of each axis, then the end of each; nil for zeros
}

// maxTaps limits the positions times the kernel's size, which is the work of walking a window.
const maxTaps = 1 << 28

// filled checks w against an input of the given shape, and returns it with its defaults.
func (w Window) filled(in Shape) (Window, error) {
	n := len(w.Kernel)
	if n == 0 || len(in) != n+2 || in.Size() == 0 {
		return w, fmt.Errorf("a kernel of shape %v does not fit an input of shape %v", Shape(w.Kernel), in)
	}
	for _, list := range []struct {
		name         string
		values       *[]int
		count, least int // the least value is also the default
	}{
		{"kernel", &w.Kernel, n, 1}, {"strides", &w.Strides, n, 1},
		{"dilations", &w.Dilations, n, 1}, {"pads", &w.Pads, 2 * n, 0},
	} {
		if len(*list.values) == 0 {
			*list.values = slices.Repeat([]int{list.least}, list.count)
		}
		if v := *list.values; len(v) != list.count || slices.Min(v) < list.least || slices.Max(v) > MaxSize {
			return w, fmt.Errorf("its %s %v are not valid for %d spatial axes", list.name, Shape(v), n)
		}
	}
	return w, Shape(w.Kernel).Check()
}

// span returns the extent of the dilated kernel along an axis.
func (w Window) span(axis int) int { return (w.Kernel[axis]-1)*w.Dilations[axis] + 1 }

// padding returns the sum of an axis's two pads.
func (w Window) padding(axis int) int { return w.Pads[axis] + w.Pads[axis+len(w.Kernel)] }

// slide returns the shape of the output. With ceil a last, partial window counts if it starts
// before the end of the input.
func (w Window) slide(in Shape, ceil bool) (Shape, error) {
	out := slices.Clone(in)
	for a, size := range in[2:] {
		room, stride := size+w.padding(a)-w.span(a), w.Strides[a]
		steps := room / stride
		if ceil {
			steps = (room + stride - 1) / stride
			if steps*stride >= size+w.Pads[a] {
				steps--
			}
		}
		if room < 0 && (!ceil || room <= -stride) {
			return nil, fmt.Errorf("a kernel of shape %v is larger than the padded input of shape %v", Shape(w.Kernel),
				in)
		}
		out[a+2] = steps + 1
	}
	return out, w.checkTaps(out)
}

func (w Window) checkTaps(out Shape) error {
	if err := out.Check(); err != nil {
		return err
	}
	if out[2:].Size()*Shape(w.Kernel).Size() > maxTaps {
		return fmt.Errorf("a kernel of shape %v over an output of shape %v exceeds the limit of %d taps",
			Shape(w.Kernel), out, maxTaps)
	}
	return nil
}

// A Patch is what one output position of a window reads in one channel. Padding is left out.
type Patch struct {
	Position int     // the row-major position in the output's spatial axes
	Pattern  int     // the same for patches with the same Kernel; numbered from 0 as they appear
	Kernel   []int32 // row-major positions in the kernel
	Input    []int32 // the matching positions in the input's spatial axes
}

// Patches yields the patch of each output position in order, given the shapes of the layer's input
// and output. A patch's slices are valid only until the next.
func (w Window) Patches(in, out Shape) iter.Seq[Patch] { return w.patches(in, out, false) }

// An axisPatch is a patch along one axis. Its kernel positions are evenly spaced.
type axisPatch struct {
	kernel, input []int32
	pattern       int
}

// axisPatches returns the patch at each output position of an axis, and the number of patterns.
func (w Window) axisPatches(axis, in, out int, transposed bool) ([]axisPatch, int) {
	patches, patterns := make([]axisPatch, out), map[[2]int32]int{}
	stride := w.Strides[axis]
	dilation := w.Dilations[axis]
	pad := w.Pads[axis]
	var kernel, input []int32
	for o := range patches {
		start := len(kernel)
		for k := range w.Kernel[axis] {
			i := o*stride + k*dilation - pad
			if transposed {
				i = o + pad - k*dilation
				if i%stride != 0 {
					continue
				}
				i /= stride
			}
			if 0 <= i && i < in {
				kernel, input = append(kernel, int32(k)), append(input, int32(i))
			}
		}
		var key [2]int32
		if len(kernel) > start {
			key = [2]int32{kernel[start], int32(len(kernel) - start)}
		}
		if _, seen := patterns[key]; !seen {
			patterns[key] = len(patterns)
		}
		patches[o] = axisPatch{kernel[start:], input[start:], patterns[key]}
	}
	return patches, len(patterns)
}

func (w Window) patches(in, out Shape, transposed bool) iter.Seq[Patch] {
	return func(yield func(Patch) bool) {
		n := len(w.Kernel)
		axes := make([][]axisPatch, n)
		counts := make([]int, n)
		patterns := 1
		for a := range axes {
			axes[a], counts[a] = w.axisPatches(a, in[a+2], out[a+2], transposed)
			patterns *= counts[a]
		}
		ids, seen := make([]int, patterns), 0 // an id plus one, for each combination
		partial := make([]Patch, n+1)         // the patch over the first axes
		partial[0] = Patch{Kernel: []int32{0}, Input: []int32{0}}
		var walk func(a int) bool
		walk = func(a int) bool {
			p := partial[a]
			if a == n {
				if ids[p.Pattern] == 0 {
					seen++
					ids[p.Pattern] = seen
				}
				p.Pattern = ids[p.Pattern] - 1
				return yield(p)
			}
			for o, along := range axes[a] {
				next := &partial[a+1]
				next.Position, next.Pattern = p.Position*out[a+2]+o, p.Pattern*counts[a]+along.pattern
				next.Kernel = cross(next.Kernel[:0], p.Kernel, along.kernel, w.Kernel[a])
				next.Input = cross(next.Input[:0], p.Input, along.input, in[a+2])
				if !walk(a + 1) {
					return false
				}
			}
			return true
		}
		walk(0)
	}
}

// cross appends the row-major position of each pair of an outer and an inner position.
func cross(dst, outer, inner []int32, innerSize int) []int32 {
	for _, o := range outer {
		for _, i := range inner {
			dst = append(dst, o*int32(innerSize)+i)
		}
	}
	return dst
}
