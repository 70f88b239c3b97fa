package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// maxSide is the most pixels along a picture; a larger image is sampled.
const maxSide = 128

// A layout tells how a tensor holds an image. The zero layout holds none.
type layout struct {
	channels, height, width int
	interleaved             bool // channels come last
}

// layoutOf reads a shape as an image's, if it can be one. A flat one must be a square of some size.
func layoutOf(shape []int) (l layout, ok bool) {
	switch s := slices.DeleteFunc(slices.Clone(shape), func(d int) bool { return d == 1 }); {
	case len(s) == 1:
		for _, channels := range []int{1, 3} {
			if side := int(math.Sqrt(float64(s[0] / channels))); side >= 14 && channels*side*side == s[0] {
				l = layout{channels, side, side, false}
			}
		}
	case len(s) == 2:
		l = layout{1, s[0], s[1], false}
	case len(s) == 3 && s[0] == 3:
		l = layout{3, s[1], s[2], false}
	case len(s) == 3 && s[2] == 3:
		l = layout{3, s[0], s[1], true}
	}
	if min(l.height, l.width) < 8 {
		return layout{}, false
	}
	return l, true
}

func (l layout) index(channel, pixel int) int {
	if l.interleaved {
		return pixel*l.channels + channel
	}
	return channel*l.height*l.width + pixel
}

// extent returns the range of one channel in some images.
func (l layout) extent(channel int, images ...[]float64) (a axis) {
	for _, values := range images {
		for pixel := range l.height * l.width {
			a.include(values[l.index(channel, pixel)])
		}
	}
	return a
}

// centre returns the image that a box was drawn around, or nil if the box is not finite. Where the
// box was clipped to the range of pixels, that is not its middle.
func (l layout) centre(lo, hi []float64) []float64 {
	centre := make([]float64, len(lo))
	for c := range l.channels {
		all, radius := l.extent(c, lo, hi), 0.0
		for pixel := range l.height * l.width {
			i := l.index(c, pixel)
			radius = max(radius, (hi[i]-lo[i])/2)
		}
		if !roundoff.Finite(radius) {
			return nil
		}
		for pixel := range l.height * l.width {
			switch i := l.index(c, pixel); {
			case lo[i] == all.lo:
				centre[i] = max(hi[i]-radius, lo[i])
			case hi[i] == all.hi:
				centre[i] = min(lo[i]+radius, hi[i])
			default:
				centre[i] = (lo[i] + hi[i]) / 2
			}
		}
	}
	return centre
}

// pictures draws an image, its change and the result. Values outside [0, 1] are taken as normalised,
// and each channel is then stretched to its own range. An image that has not changed is drawn once.
func (p *page) pictures(title string, l layout, original, changed []float64, caption string) {
	difference, largest := make([]float64, len(original)), 0.0
	for i := range difference {
		difference[i] = changed[i] - original[i]
		largest = max(largest, math.Abs(difference[i]))
	}
	var shades, changes []axis
	for c := range l.channels {
		a := l.extent(c, original, changed)
		if a.lo >= 0 && a.hi <= 1 {
			a.lo, a.hi = 0, 1
		}
		a.pad(0)
		shades, changes = append(shades, a), append(changes, axis{lo: -max(largest, 1e-300), hi: max(largest, 1e-300)})
	}
	if largest == 0 {
		p.figure("pictures", title, "The image is the same throughout.", func() {
			p.add(`<div class="pictures">`)
			p.picture("input", l.encode(original, shades))
			p.add("</div>")
		})
		return
	}
	caption += fmt.Sprintf("No value moves by more than %.4g; the difference is magnified, with grey for none.",
		largest)
	p.figure("pictures", title, caption, func() {
		p.add(`<div class="pictures">`)
		p.picture("original", l.encode(original, shades))
		p.picture("difference", l.encode(difference, changes))
		p.picture("result", l.encode(changed, shades))
		p.add("</div>")
	})
}

func (p *page) picture(name string, png markup) {
	p.add(`<div><img alt="%s" src="data:image/png;base64,%s">%[1]s</div>`, name, png)
}

func (l layout) encode(values []float64, shades []axis) markup {
	stride := (max(l.height, l.width) + maxSide - 1) / maxSide
	img := image.NewRGBA(image.Rect(0, 0, max(l.width/stride, 1), max(l.height/stride, 1)))
	for y := range img.Rect.Dy() {
		for x := range img.Rect.Dx() {
			level := func(c int) uint8 {
				c %= l.channels
				return uint8(math.Round(255 * min(max(shades[c].at(values[l.index(c, (y*l.width+x)*stride)]), 0), 1)))
			}
			img.SetRGBA(x, y, color.RGBA{level(0), level(1), level(2), 255})
		}
	}
	var data bytes.Buffer
	_ = png.Encode(&data, img) // it is not empty, and a buffer cannot fail
	return markup(base64.StdEncoding.EncodeToString(data.Bytes()))
}
