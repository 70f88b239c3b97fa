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
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"

	_ "golang.org/x/image/bmp"

	"github.com/lodestar-verifier/lodestar/internal/fileio"
	"github.com/lodestar-verifier/lodestar/internal/parallel"
)

// maxPixels limits the size of one image.
const maxPixels = 1 << 24

func isImageName(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".bmp"}, extension(name))
}

// imagesAmong also takes the formats that cannot be decoded, so that they are refused, not left out.
func imagesAmong(files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		return !isImageName(name) && !slices.Contains([]string{".webp", ".tif", ".tiff", ".ppm", ".pgm", ".heic"}, extension(name))
	})
}

func holdsImages(dir string) bool {
	files, _, _ := list(dir) // a folder that cannot be listed is reported when it is read
	return len(imagesAmong(files)) > 0
}

// readClassFolders reads a folder of images for each class. If every name is a number, that is the label.
func readClassFolders(folders []string) (*Set, error) {
	var paths, classes []string
	var labels []int
	for label, folder := range folders {
		files, _, err := list(folder)
		if err != nil {
			return nil, err
		}
		images := imagesAmong(files)
		if len(images) == 0 {
			return nil, fmt.Errorf("%s: this class has no images; add some, or remove the folder", folder)
		}
		paths = append(paths, images...)
		classes = append(classes, filepath.Base(folder))
		labels = append(labels, slices.Repeat([]int{label}, len(images))...)
	}
	set, err := readImages(paths)
	if err != nil {
		return nil, err
	}
	targets := make([]float32, len(labels))
	for i, label := range labels {
		number, err := strconv.ParseUint(classes[label], 10, 16)
		if err != nil {
			set.Labels, set.Classes = labels, classes
			return set, nil
		}
		targets[i] = float32(number)
	}
	set.setTargets(targets, 1)
	return set, nil
}

var errNoClassFolders = errors.New("images need labels; put those of each class in a folder, and name the folder that holds those folders")

func looseImages(paths []string, opts Options) (*Set, error) {
	if !opts.Unlabelled {
		return nil, errNoClassFolders
	}
	return readImages(paths)
}

func singleImage(data []byte, opts Options) (*Set, error) {
	if !opts.Unlabelled {
		return nil, errNoClassFolders
	}
	p, err := decodeImage(data)
	if err != nil {
		return nil, err
	}
	return joinPictures([]picture{p})
}

// A picture holds one plane of pixels if it is grey, and three if not.
type picture struct {
	size   image.Point
	planes []float32
}

// readImages decodes images of one size on all cores.
func readImages(paths []string) (*Set, error) {
	pictures := make([]picture, len(paths))
	decode := func(i int) error {
		data, err := fileio.ReadFile(paths[i])
		if err == nil {
			pictures[i], err = decodeImage(data)
		}
		if got, want := pictures[i].size, pictures[0].size; err == nil && got != want {
			pictures[i] = picture{}
			err = fmt.Errorf("it is %dx%d, but %s is %dx%d; resize the images to one size", got.X, got.Y, paths[0], want.X, want.Y)
		}
		return inFile(paths[i], err)
	}
	if err := decode(0); err != nil {
		return nil, err
	}
	if len(paths)*len(pictures[0].planes) > MaxValues {
		return nil, errTooLarge
	}
	var fault atomic.Pointer[error]
	parallel.For(runtime.GOMAXPROCS(0), len(paths)-1, func(_, i int) {
		if fault.Load() != nil {
			return
		}
		if err := decode(1 + i); err != nil {
			fault.CompareAndSwap(nil, &err)
		}
	})
	if err := fault.Load(); err != nil {
		return nil, *err
	}
	return joinPictures(pictures)
}

// joinPictures makes a set with one channel if every picture is grey, and three if not.
func joinPictures(pictures []picture) (*Set, error) {
	size, values := pictures[0].size, 0
	for _, p := range pictures {
		values = max(values, len(p.planes))
	}
	if len(pictures)*values > MaxValues {
		return nil, errTooLarge
	}
	inputs := make([]float32, 0, len(pictures)*values)
	for _, p := range pictures {
		for range values / len(p.planes) {
			inputs = append(inputs, p.planes...)
		}
	}
	return &Set{Shape: []int{values / (size.X * size.Y), size.Y, size.X}, Inputs: inputs, Image: true}, nil
}

func decodeImage(data []byte) (_ picture, err error) {
	defer func() { // a decoder may panic on a damaged file, or yield an image that does
		if cause := recover(); cause != nil {
			err = unsoundImage(fmt.Errorf("%v", cause))
		}
	}()
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if n := product([]int{config.Width, config.Height}); err == nil && (n <= 0 || n > maxPixels) {
		return picture{}, fmt.Errorf("it is %dx%d, and the limit is %d pixels; shrink it", config.Width, config.Height, maxPixels)
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return picture{}, unsoundImage(err)
	}
	bounds := img.Bounds()
	size := bounds.Size()
	n := size.X * size.Y
	if n == 0 {
		return picture{}, errors.New("the image is empty; remove it")
	}
	planes := make([]float32, 3*n)
	for i := range n {
		planes[i], planes[n+i], planes[2*n+i] = rgb(img.At(bounds.Min.X+i%size.X, bounds.Min.Y+i/size.X))
	}
	if isGrey(img.ColorModel()) {
		planes = slices.Clone(planes[:n])
	}
	return picture{size, planes}, nil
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
	switch c := c.(type) {
	case color.NRGBA:
		return float32(c.R) / 255, float32(c.G) / 255, float32(c.B) / 255
	case color.YCbCr: // a JPEG has 8 bits, and other readers round to them
		r, g, b := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
		return rgb(color.NRGBA{R: r, G: g, B: b})
	}
	wide := color.NRGBA64Model.Convert(c).(color.NRGBA64)
	return float32(wide.R) / 0xffff, float32(wide.G) / 0xffff, float32(wide.B) / 0xffff
}
