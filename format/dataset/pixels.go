package dataset

import (
	"fmt"
	"math"
	"slices"
)

// scaleBytes stores each byte of src over 255 in dst.
func scaleBytes(dst []float32, src []byte) {
	var levels [256]float32
	for i := range levels {
		levels[i] = float32(i) / 255
	}
	dst = dst[:len(src)]
	for i, b := range src {
		dst[i] = levels[b]
	}
}

// squareImage returns the shape of the grey or colour square image with n values, or nil. Anything
// smaller than MNIST is more likely a row of measurements.
func squareImage(n int) []int {
	for _, channels := range []int{1, 3} {
		if side := int(math.Sqrt(float64(n / channels))); side >= 28 && channels*side*side == n {
			return []int{channels, side, side}
		}
	}
	return nil
}

// imageLayout reports whether shape is that of an image, and whether its channels come last.
func imageLayout(shape []int) (image, channelsLast bool) {
	isChannels := func(d int) bool { return d == 1 || d == 3 }
	switch len(shape) {
	case 2:
		return true, false
	case 3:
		return isChannels(shape[0]) || isChannels(shape[2]), !isChannels(shape[0]) && isChannels(shape[2])
	}
	return false, false
}

// pixelScale returns 255 if the values are bytes, 1 if they lie in [0, 1], and 0 if they are no pixels.
func pixelScale(values []float32) float32 {
	bytes, unit := true, true
	for _, v := range values {
		bytes = bytes && isWhole(v, 255)
		unit = unit && v >= 0 && v <= 1
		if !bytes && !unit {
			return 0
		}
	}
	if unit {
		return 1
	}
	return 255
}

// arrange gives the samples their shape, and brings images to channels first and pixels in [0, 1].
// The given shape, if any, overrides the stored one. With scaled set, the values are pixels already.
func (s *Set) arrange(given []int, scaled bool) error {
	if given != nil {
		if slices.Min(given) < 1 || product(given) != s.Size() {
			return fmt.Errorf("a sample has %d values, which do not make the shape %v; correct the option Shape", s.Size(), given)
		}
		s.Shape = slices.Clone(given)
	}
	if !looksLikeImage(s.Shape, given != nil) {
		return nil
	}
	scale := float32(1)
	if !scaled {
		scale = pixelScale(s.Inputs)
	}
	if len(s.Shape) == 1 && scale != 0 {
		if err := s.unflatten(); err != nil {
			return err
		}
	}
	if _, last := imageLayout(s.Shape); last {
		transposeEach(s.Inputs, s.Shape[0]*s.Shape[1], s.Shape[2])
		s.Shape = []int{s.Shape[2], s.Shape[0], s.Shape[1]}
	}
	if s.Image = scale != 0; s.Image && len(s.Shape) == 2 {
		s.Shape = []int{1, s.Shape[0], s.Shape[1]}
	}
	if scale > 1 {
		for i := range s.Inputs {
			s.Inputs[i] /= scale
		}
	}
	return nil
}

// looksLikeImage reports whether samples of this shape are images if their values are pixels.
func looksLikeImage(shape []int, given bool) bool {
	image, _ := imageLayout(shape)
	return image || !given && len(shape) == 1 && squareImage(shape[0]) != nil
}

// unflatten finds the shape of square images stored as rows. Colour comes in two orders, and the
// right one is that in which a pixel is more like the one below it.
func (s *Set) unflatten() error {
	shape := squareImage(s.Size())
	if side := shape[1]; shape[0] == 3 {
		some := s.Inputs[:min(s.Len(), 100)*s.Size()]
		planar, interleaved := roughness(some, side), roughness(some, 3*side)
		switch {
		case 1.1*interleaved < planar:
			shape = []int{side, side, 3}
		case 1.1*planar >= interleaved:
			return fmt.Errorf("the rows look like colour images, but their order is unclear; set the option Shape to 3,%[1]d,%[1]d or %[1]d,%[1]d,3 (or %d if they are not images)",
				side, s.Size())
		}
	}
	s.Shape = shape
	return nil
}

// roughness returns the mean difference between values that lie step apart.
func roughness(values []float32, step int) float64 {
	sum := 0.0
	for i, v := range values[step:] {
		sum += math.Abs(float64(v - values[i]))
	}
	return sum / float64(len(values)-step)
}
