package network

import (
	"errors"
	"math"
)

// MaxPool takes the maximum of each window in each channel. Padding never wins.
type MaxPool struct {
	Window
	Ceil bool // keep a last, partial window
}

// String implements [Op].
func (MaxPool) String() string { return "MaxPool" }

func (p MaxPool) resolve(args []Shape) (_ Op, out Shape, err error) {
	p.Window, out, err = p.pool(args, p.Ceil)
	return p, out, err
}

func (p MaxPool) eval(c *call) {
	p.evalPool(c, func(channel []float64, patch Patch) float64 {
		best := math.Inf(-1)
		for _, at := range patch.Input {
			best = max(best, channel[at])
		}
		return best
	})
}

// AveragePool takes the mean of each window in each channel.
type AveragePool struct {
	Window
	Ceil      bool // keep a last, partial window
	CountPads bool // count padding as zeros, instead of leaving it out
}

// String implements [Op].
func (AveragePool) String() string { return "AveragePool" }

// Divisor returns the number by which a patch's sum is divided, given the shapes of the layer's
// input and output.
func (p AveragePool) Divisor(patch Patch, in, out Shape) int {
	if !p.CountPads {
		return len(patch.Input)
	}
	count, position := 1, patch.Position
	for a := len(p.Kernel) - 1; a >= 0; a-- {
		// Only a partial window reaches beyond the padding, and that part does not count.
		room := in[a+2] + p.padding(a) - position%out[a+2]*p.Strides[a]
		count *= min(p.Kernel[a], (room+p.Dilations[a]-1)/p.Dilations[a])
		position /= out[a+2]
	}
	return count
}

func (p AveragePool) resolve(args []Shape) (_ Op, out Shape, err error) {
	p.Window, out, err = p.pool(args, p.Ceil)
	return p, out, err
}

func (p AveragePool) eval(c *call) {
	p.evalPool(c, func(channel []float64, patch Patch) float64 {
		sum := 0.0
		for _, at := range patch.Input {
			sum = c.typ.partial(sum + channel[at])
		}
		return sum / float64(p.Divisor(patch, c.shapes[0], c.shape))
	})
}

// pool resolves the window of a pooling layer.
func (w Window) pool(args []Shape, ceil bool) (_ Window, out Shape, err error) {
	if err := arity(args, 1); err != nil {
		return w, nil, err
	}
	in := args[0]
	if w, err = w.filled(in); err != nil {
		return w, nil, err
	}
	if out, err = w.slide(in, ceil); err != nil {
		return w, nil, err
	}
	for a := range w.Kernel {
		for o := range out[a+2] {
			at := o*w.Strides[a] - w.Pads[a]
			skipped := max(0, (w.Dilations[a]-1-at)/w.Dilations[a]) // kernel positions before the input
			if skipped >= w.Kernel[a] || at+skipped*w.Dilations[a] >= in[a+2] {
				return w, nil, errors.New("a window holds nothing but padding; use smaller pads")
			}
		}
	}
	return w, out, nil
}

func (w Window) evalPool(c *call, pool func(channel []float64, patch Patch) float64) {
	in := c.shapes[0]
	inArea, outArea := in[2:].Size(), c.shape[2:].Size()
	for p := range w.Patches(in, c.shape) {
		for channel := range in[0] * in[1] {
			c.out[channel*outArea+p.Position] = pool(c.args[0][channel*inArea:], p)
		}
	}
}
