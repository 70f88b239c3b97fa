package jacobian

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A screen bounds the gradients of many sums at once. It takes each slope as the middle of its range, and the rest
// as an error. The products of the weights are then the same for every sum and for both sides of a bound, and only
// the errors differ. That loses little where a derivative's range is about even round zero, as it is in a deep net.
type screen struct {
	*Gradient
	apart *Gradient // for one sum at a time
	sums  [][]float64

	sizes, errors []float64 // [neuron][sum]: bounds on the derivative in h, and on what the middle slope leaves out
	peaks         []float64 // of each sum: bounds the derivative in the z of every neuron so far
	norms         []float64 // of the weights that read each neuron
	radii         []float64 // [sum][lane]
	magnitudes    []float64 // of one layer's coefficients
	folds         []float64 // the lines that take magnitudes
	indices       []int32   // 0, 1, 2 and so on
}

const (
	sumsPerScreen = 16  // limits its memory
	nearMiss      = 1.5 // times the bound that is enough
)

// Screen returns a bound like [Gradient.Bound] for each of some sums, over a part of the chain's region. These are
// looser, but many of them take less time than one of those.
func (c *Chain) Screen(ctx context.Context, r *layered.Region, sums [][]float64, m Measure, enough float64) []float64 {
	s := c.newScreen(r)
	bounds := s.bound(ctx, sums, m, len(c.net.Layers))
	// The last layers cost the least to bound for each sum apart, and gain the most, since their ranges are uneven.
	var places []int
	var again [][]float64
	for sum, bound := range bounds {
		if enough < bound && bound < nearMiss*enough {
			places, again = append(places, sum), append(again, sums[sum])
		}
	}
	if half := (len(c.net.Layers) - 1) / 2; half > 1 && len(again) > 1 {
		s.apart = c.NewGradient()
		s.apart.Load(r)
		for at, bound := range s.bound(ctx, again, m, half) {
			bounds[places[at]] = min(bounds[places[at]], bound)
		}
	}
	return bounds
}

func (c *Chain) newScreen(r *layered.Region) *screen {
	s := &screen{Gradient: c.NewGradient(), norms: make([]float64, c.net.Size())}
	s.Load(r)
	widest := sumsPerScreen
	for _, l := range c.net.Layers[1:] {
		widest = max(widest, l.Size)
	}
	for i := range widest {
		s.indices, s.folds = append(s.indices, int32(i)), append(s.folds, 1, 0, -1, 0)
	}
	for j := range s.norms {
		_, weights := c.column(j)
		for _, w := range weights {
			s.norms[j] += math.Abs(w)
		}
	}
	return s
}

// bound returns the bounds of some sums. It bounds the derivatives in the layers from top on for each sum apart.
func (s *screen) bound(ctx context.Context, sums [][]float64, m Measure, top int) (bounds []float64) {
	for some := range slices.Chunk(sums, sumsPerScreen) {
		s.reset(ctx, some, top)
		s.measure(ctx, top)
		for sum := range some {
			for _, i := range s.Inputs {
				size := s.sizes[i*len(some)+sum]
				s.spans[i] = Span{-size, size}.within(negative | positive)
			}
			bounds = append(bounds, s.boxBound(m))
		}
	}
	return bounds
}

// reset takes new sums, and finds their sizes in the layers from top on.
func (s *screen) reset(ctx context.Context, sums [][]float64, top int) {
	count, out := len(sums), s.net.Output()
	s.sums = sums
	s.sizes, s.errors = kernel.Zeros(s.sizes, s.net.Size()*count), kernel.Zeros(s.errors, s.net.Size()*count)
	s.peaks = kernel.Zeros(s.peaks, count)
	for j := out.Start; j < out.End(); j++ {
		copy(s.lines[j*kernel.LineSize:], []float64{1, 0, 1, 0})
	}
	for sum, weights := range sums {
		for i, w := range weights {
			s.errors[(out.Start+i)*count+sum] = s.radius*math.Abs(w) + roundoff.Tiny
			s.peaks[sum] = max(s.peaks[sum], math.Abs(w))
		}
		if top < len(s.net.Layers) {
			s.apart.descend(ctx, weights, top)
			for j := s.net.Layers[top].Start; j < out.Start; j++ {
				s.sizes[j*count+sum] = s.apart.spans[j].Size()
			}
		}
	}
}

// measure finds the sizes in the layers before top, and the errors in all.
func (s *screen) measure(ctx context.Context, top int) {
	for k := len(s.net.Layers) - 2; k >= 0; k-- {
		l := &s.net.Layers[k]
		s.targets = s.targets[:0]
		for j := l.Start; j < l.End() && k < top; j++ {
			for sum, peak := range s.peaks {
				s.sizes[j*len(s.sums)+sum] = s.norms[j]*peak*(1+2*s.radius) + roundoff.Underflow
			}
			if k == 0 && s.live[j] || s.slopes[j].Lo != s.slopes[j].Hi {
				s.targets = append(s.targets, j)
			}
		}
		for some := range slices.Chunk(s.targets, 2*neuronsPerPass) {
			if ctx.Err() == nil {
				s.narrow(k, some)
			}
		}
		s.relax(l)
	}
}

// slackOf is [Gradient.slack] for a sum with the given peak.
func (s *screen) slackOf(j int, peak float64) float64 {
	return 2*s.radius*s.norms[j]*peak + roundoff.Underflow
}

// narrow tightens the sizes of some neurons of layer k, by substitution.
func (s *screen) narrow(k int, neurons []int) {
	count := len(s.sums)
	s.start(k, len(neurons))
	for lane, j := range neurons {
		readers, weights := s.column(j)
		for at, w := range weights {
			s.tangents[int(readers[at])*s.width+lane] += w
		}
	}
	s.radii = kernel.Zeros(s.radii, count*s.width)
	s.substitute(k, func(l *layered.Layer, coefficients []float64) {
		s.magnitudes = kernel.Resize(s.magnitudes, len(coefficients))
		copy(s.magnitudes, coefficients)
		s.kernels.LinesBack(s.magnitudes, s.bounds, s.folds, s.width)
		s.kernels.Mul(s.radii, s.magnitudes, s.errors[l.Start*count:], s.indices[:count], s.indices[:l.Size],
			1, count, s.width, s.width, s.width)
	})
	outputs := s.tangents[s.net.Output().Start*s.width:]
	for sum, weights := range s.sums {
		for lane, j := range neurons {
			centre := 0.0
			for i, w := range weights {
				centre += w * outputs[i*s.width+lane]
			}
			size := (math.Abs(centre)+s.radii[sum*s.width+lane])*(1+s.radius) + s.slackOf(j, s.peaks[sum])
			if size < s.sizes[j*count+sum] {
				s.sizes[j*count+sum] = size
			}
		}
	}
}

// relax passes the sizes of a layer through its slopes.
func (s *screen) relax(l *layered.Layer) {
	count, peaks := len(s.sums), slices.Clone(s.peaks)
	for j := l.Start; j < l.End(); j++ {
		slope := s.slopes[j]
		if slope == (Span{}) {
			continue
		}
		middle, doubt := roundoff.Ball(slope.Lo, slope.Hi)
		copy(s.lines[j*kernel.LineSize:], []float64{middle, 0, middle, 0})
		for sum, peak := range peaks {
			size := s.sizes[j*count+sum]
			pad := slope.Size()*(s.slackOf(j, peak)+2*s.radius*size) + roundoff.Underflow*(1+size)
			s.errors[j*count+sum] = doubt*size + pad
			s.peaks[sum] = max(s.peaks[sum], slope.Size()*size+pad)
		}
	}
}
