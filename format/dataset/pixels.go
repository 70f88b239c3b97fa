package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Pixels tells whether the inputs in a table or an array are pixels, and on which scale.
type Pixels string

// The ways to store inputs. Pixels are brought to [0, 1], and stay there when they are perturbed.
const (
	BytePixels Pixels = "255"  // pixels from 0 to 255
	UnitPixels Pixels = "1"    // pixels from 0 to 1
	NoPixels   Pixels = "none" // other numbers, which are taken as they are written
)

// brightest returns the stored value of a white pixel.
func (p Pixels) brightest() float32 {
	if p == BytePixels {
		return 255
	}
	return 1
}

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

// imageSet returns the samples of an image format, whose pixels are scaled already.
func imageSet(shape []int, inputs []float32) *Set {
	return &Set{Shape: shape, Inputs: inputs, Image: true, Pixels: BytePixels}
}

// interpret gives the samples of a table or an array their shape and their scale. The values alone
// never make them pixels: the options do, or the model's record.
func (s *Set) interpret(opts Options) error {
	if net := opts.Model; net != nil && opts.Unlabelled && s.Len() > 1 && len(s.Inputs) == net.Inputs() {
		s.Shape = squeeze(append([]int{s.Len()}, s.Shape...)) // one input, with no axis for the samples
	}
	if err := s.reshape(opts.Shape); err != nil {
		return err
	}
	pixels, err := s.choosePixels(opts)
	if err != nil {
		return err
	}
	s.Pixels = pixels
	if pixels == NoPixels {
		return nil
	}
	white := s.Pixels.brightest()
	if i := slices.IndexFunc(s.Inputs, func(v float32) bool { return v < 0 || v > white }); i >= 0 {
		return fmt.Errorf("sample %d holds %v, which is no pixel from 0 to %v; correct the option Pixels, "+
			"or set a column of labels aside with the option Target", i/s.Size(), s.Inputs[i], white)
	}
	for i := range s.Inputs {
		s.Inputs[i] /= white
	}
	for i := range s.Inputs64 {
		s.Inputs64[i] /= float64(white)
	}
	s.Image = true
	return s.layOutImage(opts)
}

// reshape gives the samples another shape, unless that is nil.
func (s *Set) reshape(shape []int) error {
	if shape == nil {
		return nil
	}
	if slices.Min(shape) < 1 || product(shape) != s.Size() {
		return fmt.Errorf("a sample has %d values, which do not make the shape %v; correct the option Shape",
			s.Size(), shape)
	}
	s.Shape = slices.Clone(shape)
	return nil
}

const askPixels = "set the option Pixels to 255 or 1 for pixels up to that number, " +
	"or to none for numbers that are to be taken as written"

// choosePixels returns what the options or the model say that the inputs are. If neither does, they
// are plain numbers, unless they could as well be pixels: that is an error.
func (s *Set) choosePixels(opts Options) (Pixels, error) {
	recorded := opts.recorded()
	switch {
	case opts.Pixels != "":
		return opts.Pixels, nil
	case recorded == NoPixels:
		return NoPixels, nil
	case recorded == "" && !couldBeImage(s.Shape, opts.Shape != nil):
		return NoPixels, nil
	}
	plausible := plausiblePixels(s.Inputs)
	switch {
	case plausible == recorded:
		return recorded, nil
	case plausible == UnitPixels && opts.Unperturbed && s.keepsOrder(opts):
		return UnitPixels, nil // either reading gives the model the same inputs
	case recorded != "":
		return "", fmt.Errorf("the model was trained on pixels from 0 to %s, but these values run from %v to %v; %s",
			recorded, slices.Min(s.Inputs), slices.Max(s.Inputs), askPixels)
	case plausible == NoPixels:
		return NoPixels, nil
	}
	return "", fmt.Errorf("its samples (shape %v, values from %v to %v) may or may not be images; %s",
		s.Shape, slices.Min(s.Inputs), slices.Max(s.Inputs), askPixels)
}

// keepsOrder reports whether the model gets the values in the same order whether or not they are pixels.
func (s *Set) keepsOrder(opts Options) bool {
	if len(s.Shape) == 1 {
		return opts.Shape != nil || s.colourPlane(opts) == nil
	}
	if !channelsLast(s.Shape) || s.Shape[2] == 1 {
		return true
	}
	return len(opts.modelShape()) == 3
}

// plausiblePixels returns the scale on which the values could be pixels.
func plausiblePixels(values []float32) Pixels {
	bytes, unit := true, true
	for _, v := range values {
		bytes = bytes && isWhole(v, 255)
		unit = unit && v >= 0 && v <= 1
		if !bytes && !unit {
			return NoPixels
		}
	}
	if unit {
		return UnitPixels
	}
	return BytePixels
}

// couldBeImage reports whether images are stored in this shape. A flat shape that was given says no.
func couldBeImage(shape []int, given bool) bool {
	switch len(shape) {
	case 1:
		return !given && squareImage(shape[0]) != nil
	case 2:
		return true
	}
	return len(shape) == 3 && (isChannels(shape[0]) || isChannels(shape[2]))
}

func isChannels(size int) bool { return size == 1 || size == 3 }

func channelsLast(shape []int) bool {
	return len(shape) == 3 && !isChannels(shape[0]) && isChannels(shape[2])
}

// minSide is that of MNIST. A shorter row is more likely a list of measurements than a square image.
const minSide = 28

// squareImage returns the shape of the grey or colour square image with n values, or nil.
func squareImage(n int) []int {
	for _, channels := range []int{1, 3} {
		side := int(math.Sqrt(float64(n / channels)))
		if side >= minSide && channels*side*side == n {
			return []int{channels, side, side}
		}
	}
	return nil
}

// colourPlane returns the height and width of the colour images that flat rows hold, to judge by the
// model's input or by their length. It returns nil for other rows.
func (s *Set) colourPlane(opts Options) []int {
	for _, shape := range [][]int{opts.modelShape(), squareImage(s.Size())} {
		switch {
		case len(shape) != 3 || product(shape) != s.Size():
		case shape[0] == 3:
			return shape[1:]
		case shape[2] == 3:
			return shape[:2]
		}
	}
	return nil
}

// layOutImage brings images to channels, height, width. Rows stay flat if that shape was given, or
// if they make no square.
func (s *Set) layOutImage(opts Options) error {
	shape := s.Shape
	plane, square := s.colourPlane(opts), squareImage(s.Size())
	switch {
	case len(shape) == 2:
		s.Shape = []int{1, shape[0], shape[1]}
	case channelsLast(shape):
		s.transpose(shape[0]*shape[1], shape[2])
		s.Shape = []int{shape[2], shape[0], shape[1]}
	case len(shape) > 1 || opts.Shape != nil:
	case plane != nil:
		return fmt.Errorf("rows of colour pixels come in two orders; set the option Shape to 3,%[1]d,%[2]d "+
			"(all red values first) or %[1]d,%[2]d,3 (pixel by pixel)", plane[0], plane[1])
	case square != nil:
		s.Shape = square
	}
	return nil
}

// checkImageFormat refuses options that are at odds with images whose format fixes their scale.
func checkImageFormat(opts Options) error {
	switch {
	case opts.Pixels != "" && opts.Pixels != BytePixels:
		return errors.New("it holds images, whose pixels are always scaled to [0, 1]; leave out the option Pixels")
	case opts.Pixels == "" && opts.recorded() == NoPixels:
		return errors.New("it holds images, but the model was trained on numbers that were not read as pixels; " +
			"if it takes pixels in [0, 1] all the same, set the option Pixels to 255")
	}
	return nil
}
