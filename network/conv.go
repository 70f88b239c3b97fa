package network

import (
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// Conv is a convolution, or a transposed one, over an input of shape [batch, channels, ...].
type Conv struct {
	// Weight has shape [outputs, inputs/Groups, kernel...], or [inputs, outputs/Groups, kernel...]
	// if Transposed.
	Weight Tensor
	Bias   Tensor // empty, or with an entry for each output channel
	Window        // its Kernel may be left to the weight's shape
	Groups int    // 0 for 1

	Transposed    bool  // then Pads crop the output
	OutputPadding []int // added to the end of each axis if Transposed; nil for zeros
}

// String implements [Op].
func (c Conv) String() string {
	if c.Transposed {
		return "ConvTranspose"
	}
	return "Conv"
}

// GroupChannels returns the numbers of input and output channels in each group.
func (c Conv) GroupChannels() (inputs, outputs int) {
	if c.Transposed {
		return c.Weight.Shape[0] / c.Groups, c.Weight.Shape[1]
	}
	return c.Weight.Shape[1], c.Weight.Shape[0] / c.Groups
}

// Patches is like [Window.Patches], and covers transposed convolutions too.
func (c Conv) Patches(in, out Shape) iter.Seq[Patch] { return c.patches(in, out, c.Transposed) }

// PackWeights appends the weights that meet a patch with the given kernel positions. For each output
// channel there is a row, ordered by its group's input channels and then by position.
func (c Conv) PackWeights(dst []float64, kernel []int32) []float64 {
	return packWeights(dst, c, kernel)
}

func packWeights[T float](dst []T, c Conv, kernel []int32) []T {
	if c.Weight.F64 != nil {
		return pack(dst, c.Weight.F64, c, kernel)
	}
	return pack(dst, c.Weight.F32, c, kernel)
}

func pack[To, From float](dst []To, w []From, c Conv, kernel []int32) []To {
	inputs, outputs := c.GroupChannels()
	size := Shape(c.Kernel).Size()
	dst = memory.Grow(dst, c.Groups*outputs*inputs*len(kernel))
	for o := range c.Groups * outputs {
		start, step := o*inputs*size, size
		if c.Transposed {
			start, step = (o/outputs*inputs*outputs+o%outputs)*size, outputs*size
		}
		for i := range inputs {
			taps, row := w[start+i*step:][:size], dst[len(dst):len(dst)+len(kernel)]
			for at, k := range kernel {
				row[at] = To(taps[k])
			}
			dst = dst[:len(dst)+len(kernel)]
		}
	}
	return dst
}

func (c Conv) tensors() []Tensor { return []Tensor{c.Weight, c.Bias} }

func (c Conv) resolve(args []Shape) (_ Op, out Shape, err error) {
	if err := arity(args, 1); err != nil {
		return nil, nil, err
	}
	in, weight := args[0], c.Weight.Shape
	if c.Groups == 0 {
		c.Groups = 1
	}
	if len(weight) < 3 || weight.Size() == 0 || c.Groups < 0 || weight[0]%c.Groups != 0 {
		return nil, nil, fmt.Errorf("a weight of shape %v is not a kernel for %d groups", weight, c.Groups)
	}
	if len(c.Kernel) > 0 && !slices.Equal(c.Kernel, weight[2:]) {
		return nil, nil, fmt.Errorf("its kernel %v does not match its weight of shape %v", Shape(c.Kernel), weight)
	}
	c.Kernel = weight[2:]
	if c.Window, err = c.filled(in); err != nil {
		return nil, nil, err
	}
	inputs, outputs := c.GroupChannels()
	if in[1] != inputs*c.Groups {
		return nil, nil, fmt.Errorf("it takes %d channels, but its input has shape %v", inputs*c.Groups, in)
	}
	if c.Transposed {
		out, err = c.spread(in)
	} else {
		out, err = c.slide(in, false)
	}
	if err != nil {
		return nil, nil, err
	}
	out[1] = outputs * c.Groups
	return c, out, checkBias(c.Bias, out[1])
}

// spread returns the shape of a transposed convolution's output, and fills in OutputPadding.
func (c *Conv) spread(in Shape) (Shape, error) {
	if len(c.OutputPadding) == 0 {
		c.OutputPadding = make([]int, len(c.Kernel))
	}
	if p := c.OutputPadding; len(p) != len(c.Kernel) || slices.Min(p) < 0 || slices.Max(p) > MaxSize {
		return nil, fmt.Errorf("its output padding %v is not valid for %d spatial axes", Shape(p), len(c.Kernel))
	}
	out := slices.Clone(in)
	for a, size := range in[2:] {
		out[a+2] = (size-1)*c.Strides[a] + c.span(a) + c.OutputPadding[a] - c.padding(a)
		if out[a+2] < 1 {
			return nil, fmt.Errorf("its pads %v leave no output", Shape(c.Pads))
		}
	}
	return out, c.checkTaps(out)
}

func (c Conv) eval(call *call) {
	if call.typ.isWide() {
		evalConv[float64](c, call)
	} else {
		evalConv[float32](c, call)
	}
}

// patchesPerTask is how many positions a goroutine takes at once.
const patchesPerTask = 32

func evalConv[T float](c Conv, call *call) {
	in, out := call.shapes[0], call.shape
	inputs, outputs := c.GroupChannels()
	inArea, outArea := in[2:].Size(), out[2:].Size()
	x, bias := call.args[0], entries[T](c.Bias)
	var patterns [][]Patch // the patches of each, which share its weights
	for p := range c.Patches(in, out) {
		if p.Pattern == len(patterns) {
			patterns, p.Kernel = append(patterns, nil), slices.Clone(p.Kernel)
		}
		p.Input = slices.Clone(p.Input)
		patterns[p.Pattern] = append(patterns[p.Pattern], p)
	}
	type task struct {
		weights func() []T
		patches []Patch
	}
	var tasks []task
	for _, patches := range patterns {
		weights := sync.OnceValue(func() []T { return packWeights[T](nil, c, patches[0].Kernel) })
		for some := range slices.Chunk(patches, patchesPerTask) {
			tasks = append(tasks, task{weights, some})
		}
	}
	parallel.ForWork(call.threads, c.Weight.Len()*outArea/16, len(tasks), func(i int) {
		weights, y := tasks[i].weights(), make([]T, outputs)
		var patch []T
		for _, p := range tasks[i].patches {
			for g := range in[0] * c.Groups { // each group of each image
				patch = patch[:0]
				for i := range inputs {
					channel := x[(g*inputs+i)*inArea:]
					for _, at := range p.Input {
						patch = append(patch, T(channel[at]))
					}
				}
				first := g % c.Groups * outputs
				multiply(y, weights[first*len(patch):], patch)
				for o, v := range y {
					if len(bias) > 0 {
						v += bias[first+o]
					}
					call.out[(g*outputs+o)*outArea+p.Position] = float64(v)
				}
			}
		}
	})
}
