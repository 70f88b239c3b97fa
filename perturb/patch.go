// Package perturb builds the regions of an image under a patch and under a change of lighting. Pixels lie in [0, 1].
//
// Each region is a condition on the inputs of a flat query, and goes with any unwanted case, such as
// [property.Robustness.Unwanted].
package perturb

import (
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar/property"
)

// A Layout tells how a model's inputs hold an image.
type Layout struct {
	Channels, Height, Width int
	ChannelsLast            bool
}

// Size returns the number of inputs.
func (l Layout) Size() int { return l.Channels * l.Height * l.Width }

// Index returns the input that holds one channel of a pixel.
func (l Layout) Index(channel, row, column int) int {
	pixel := row*l.Width + column
	if l.ChannelsLast {
		return pixel*l.Channels + channel
	}
	return channel*l.Height*l.Width + pixel
}

// A Patch is a square of pixels that lies anywhere within an image, and may hold anything.
type Patch struct {
	Side   int
	Layout Layout
}

// A Place is the top left pixel of a patch, counted from 0.
type Place struct {
	Row    int `json:"row"`
	Column int `json:"column"`
}

// maxBounds is the most comparisons in the region of a patch, over all of its places.
const maxBounds = 1 << 26

// Check refuses a patch that does not fit in the image.
func (p Patch) Check() error {
	if l := p.Layout; p.Side < 1 || p.Side > min(l.Height, l.Width) {
		return fmt.Errorf("a patch of side %d does not fit an image of %d × %d pixels; give a side from 1 to %d",
			p.Side, l.Height, l.Width, min(l.Height, l.Width))
	}
	return nil
}

// Places returns all the places of the patch, row by row.
func (p Patch) Places() (places []Place) {
	for row := range p.Layout.Height - p.Side + 1 {
		for column := range p.Layout.Width - p.Side + 1 {
			places = append(places, Place{row, column})
		}
	}
	return places
}

// Inputs returns those that the patch covers at a place.
func (p Patch) Inputs(at Place) (inputs []int) {
	for channel := range p.Layout.Channels {
		for row := range p.Side {
			for column := range p.Side {
				inputs = append(inputs, p.Layout.Index(channel, at.Row+row, at.Column+column))
			}
		}
	}
	return inputs
}

// Region returns the condition that the inputs are the image with the patch on it: at one of the places that are
// given, or anywhere if none is.
func (p Patch) Region(b *property.Builder, image []float64, places ...Place) (property.Formula, error) {
	if err := p.check(image, places); err != nil {
		return property.False, err
	}
	if len(places) == 0 {
		places = p.Places()
	}
	if 2*len(image)*len(places) > maxBounds {
		return property.False, fmt.Errorf("one query for all %d places of the patch would have more than %d "+
			"comparisons, which is the limit", len(places), maxBounds)
	}
	pinned := make([]property.Formula, 0, 2*len(image))
	for i, x := range image {
		value := property.Float(x)
		pinned = append(pinned, b.Bound(property.X(i), property.AtLeast, value),
			b.Bound(property.X(i), property.AtMost, value))
	}
	boxes, box := make([]property.Formula, len(places)), slices.Clone(pinned)
	for k, place := range places {
		copy(box, pinned)
		for _, i := range p.Inputs(place) {
			box[2*i] = b.Bound(property.X(i), property.AtLeast, property.Int(0))
			box[2*i+1] = b.Bound(property.X(i), property.AtMost, property.Int(1))
		}
		boxes[k] = b.And(box...)
	}
	return b.Or(boxes...), nil
}

func (p Patch) check(image []float64, places []Place) error {
	if err := p.Check(); err != nil {
		return err
	}
	for _, at := range places {
		if min(at.Row, at.Column) < 0 || at.Row+p.Side > p.Layout.Height || at.Column+p.Side > p.Layout.Width {
			return fmt.Errorf("at row %d and column %d the patch leaves the image", at.Row, at.Column)
		}
	}
	return checkImage(image, p.Layout.Size())
}

// Locate returns a place at which the patch covers every pixel in which two images differ, if there is one.
func (p Patch) Locate(image, changed []float64) Place {
	l := p.Layout
	at := Place{l.Height - p.Side, l.Width - p.Side}
	for channel := range l.Channels {
		for pixel := range l.Height * l.Width {
			row, column := pixel/l.Width, pixel%l.Width
			if i := l.Index(channel, row, column); image[i] != changed[i] {
				at = Place{min(at.Row, row), min(at.Column, column)}
			}
		}
	}
	return at
}

func checkImage(image []float64, size int) error {
	if len(image) != size {
		return fmt.Errorf("the image has %d values, where %d are expected", len(image), size)
	}
	if i := slices.IndexFunc(image, func(x float64) bool { return !(0 <= x && x <= 1) }); i >= 0 {
		return fmt.Errorf("input %d is %v, but pixels lie in [0, 1]", i, image[i])
	}
	return nil
}
