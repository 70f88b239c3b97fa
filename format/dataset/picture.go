package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // for image.Decode
	_ "image/jpeg"
	_ "image/png"
	"slices"

	_ "golang.org/x/image/bmp"
)

// maxPixels limits the size of one image.
const maxPixels = 1 << 24

// A picture holds one plane of pixels if it is grey, and three if not.
type picture struct {
	size   image.Point
	planes []float32
}

func decodeImage(data []byte) (_ picture, err error) {
	defer func() { // a decoder may panic on a damaged file, or yield an image that does
		if cause := recover(); cause != nil {
			err = unsoundImage(fmt.Errorf("%v", cause))
		}
	}()
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if n := product([]int{config.Width, config.Height}); err == nil && (n <= 0 || n > maxPixels) {
		return picture{}, fmt.Errorf("it is %dx%d, and the limit is %d pixels; shrink it",
			config.Width, config.Height, maxPixels)
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return picture{}, unsoundImage(err)
	}
	if img.Bounds().Empty() {
		return picture{}, errors.New("the image is empty; remove it")
	}
	return pictureOf(img), nil
}

func pictureOf(img image.Image) picture {
	bounds := img.Bounds()
	at := colours(img)
	n := bounds.Dx() * bounds.Dy()
	i := 0
	planes := make([]float32, 3*n)
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			planes[i], planes[n+i], planes[2*n+i] = at(x, y)
			i++
		}
	}
	if isGrey(img.ColorModel()) {
		planes = slices.Clone(planes[:n])
	}
	return picture{bounds.Size(), planes}
}

// colours returns a function that gives the rgb of a pixel. The usual kinds of image need no allocation.
func colours(img image.Image) func(x, y int) (r, g, b float32) {
	switch img := img.(type) {
	case *image.Gray:
		return func(x, y int) (r, g, b float32) {
			c := img.GrayAt(x, y)
			return levels(c.Y, c.Y, c.Y)
		}
	case *image.NRGBA:
		return func(x, y int) (r, g, b float32) {
			c := img.NRGBAAt(x, y)
			return levels(c.R, c.G, c.B)
		}
	case *image.YCbCr: // a JPEG has 8 bits, and other readers round to them
		return func(x, y int) (r, g, b float32) {
			c := img.YCbCrAt(x, y)
			return levels(color.YCbCrToRGB(c.Y, c.Cb, c.Cr))
		}
	case *image.RGBA:
		if img.Opaque() {
			return func(x, y int) (r, g, b float32) {
				c := img.RGBAAt(x, y)
				return levels(c.R, c.G, c.B)
			}
		}
	}
	return func(x, y int) (r, g, b float32) { return rgb(img.At(x, y)) }
}

func levels(r, g, b uint8) (_, _, _ float32) {
	return float32(r) / 255, float32(g) / 255, float32(b) / 255
}

func unsoundImage(cause error) error {
	return fmt.Errorf("not a sound PNG, JPEG, GIF or BMP image (%w); convert it or remove it", cause)
}

func isGrey(model color.Model) bool {
	if palette, ok := model.(color.Palette); ok {
		return !slices.ContainsFunc(palette, func(c color.Color) bool {
			r, g, b := rgb(c)
			return r != g || g != b
		})
	}
	return model == color.GrayModel || model == color.Gray16Model
}

// rgb returns the stored colour in [0, 1], whatever its transparency.
func rgb(c color.Color) (r, g, b float32) {
	if c, ok := c.(color.NRGBA); ok {
		return levels(c.R, c.G, c.B)
	}
	wide := color.NRGBA64Model.Convert(c).(color.NRGBA64)
	return float32(wide.R) / 0xffff, float32(wide.G) / 0xffff, float32(wide.B) / 0xffff
}
