package nnet

import (
	"fmt"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// A header holds the layers' sizes and the normalisation. The last mean and range are the outputs'.
type header struct {
	sizes                         []int
	minima, maxima, means, ranges []float64
}

func (r *reader) header() (h header) {
	counts := r.sizes("the numbers of layers, inputs and outputs")
	if len(counts) == 0 || len(counts) == 2 {
		r.fail("it should give the number of layers, alone or with those of the inputs and outputs")
		return h
	}
	h.sizes = r.sizes("the sizes of the layers")
	switch n := len(h.sizes); {
	case n != counts[0]+1:
		r.fail("it should list %d sizes: that of the input, and one for each layer", counts[0]+1)
	case len(counts) > 1 && (h.sizes[0] != counts[1] || h.sizes[n-1] != counts[2]):
		r.fail("it should list %d sizes, from %d inputs to %d outputs", n, counts[1], counts[2])
	}
	r.nextLine() // an obsolete flag, for which some tools write a remark
	h.minima = r.numbers(nil, "the inputs' minima")
	h.maxima = r.numbers(nil, "the inputs' maxima")
	h.means = r.numbers(nil, "the means")
	h.ranges = r.numbers(nil, "the ranges")
	return h
}

// limits returns the normalised limit of each input for which the header implies one. Tools that
// have none write zeros or short lines, and some files in use list more entries than there are inputs.
func (h header) limits() (limits network.Limits) {
	if min(len(h.minima), len(h.maxima), len(h.means), len(h.ranges)) < h.sizes[0] {
		return nil
	}
	for i := range h.sizes[0] {
		from := (h.minima[i] - h.means[i]) / h.ranges[i]
		to := (h.maxima[i] - h.means[i]) / h.ranges[i]
		if h.minima[i] < h.maxima[i] && roundoff.Finite(from, to) && from != to {
			limits = append(limits, network.Limit{Input: i, Lower: min(from, to), Upper: max(from, to)})
		}
	}
	return limits
}

// check is needed only to apply the header.
func (h header) check() error {
	const remedy = "correct it, or use the bare weights"
	n := h.sizes[0]
	if len(h.minima) != n || len(h.maxima) != n || len(h.means) != n+1 || len(h.ranges) != n+1 {
		return fmt.Errorf("to be applied, the header needs %d minima and maxima and %d means and ranges; %s",
			n, n+1, remedy)
	}
	for i, width := range h.ranges {
		sound := width != 0 && roundoff.Finite(width, h.means[i])
		if i < n {
			sound = sound && h.minima[i] <= h.maxima[i] && roundoff.Finite(h.minima[i], h.maxima[i])
		}
		if !sound {
			return fmt.Errorf("entry %d of the header has a range of 0, crossed limits or an infinite value; %s",
				i+1, remedy)
		}
	}
	return nil
}

func (h header) normalise(b *network.Builder, x network.Value) network.Value {
	n := h.sizes[0]
	x = with(b, network.Min, with(b, network.Max, x, h.minima), h.maxima)
	return with(b, network.Div, with(b, network.Sub, x, h.means[:n]), h.ranges[:n])
}

func (h header) restore(b *network.Builder, y network.Value) network.Value {
	n := h.sizes[0]
	return with(b, network.Add, with(b, network.Mul, y, h.ranges[n:]), h.means[n:])
}

// with applies op to x and a constant vector.
func with(b *network.Builder, op network.Binary, x network.Value, values []float64) network.Value {
	constant := network.Constant{Value: network.Tensor{Shape: network.Shape{len(values)}, F64: values}}
	return b.Add(op, x, b.Add(constant))
}
