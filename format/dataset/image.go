package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

func isImageName(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".bmp"}, extension(name))
}

// imagesAmong also takes the formats that cannot be decoded, so that they are refused, not left out.
func imagesAmong(files []string) []string {
	unreadable := []string{".webp", ".tif", ".tiff", ".ppm", ".pgm", ".heic"}
	return slices.DeleteFunc(slices.Clone(files), func(name string) bool {
		return !isImageName(name) && !slices.Contains(unreadable, extension(name))
	})
}

func holdsImages(dir string) bool {
	files, _, _ := list(dir) // a folder that cannot be listed is reported when it is read
	return len(imagesAmong(files)) > 0
}

// readClassFolders reads a folder of images for each class. If every name is a number, that is the label.
func readClassFolders(folders []string, opts Options) (*Set, error) {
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
	set, err := readImages(paths, opts)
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
	set.setTargets(vector{single: targets}, 1)
	return set, nil
}

var errNoClassFolders = errors.New("images need labels; put those of each class in a folder, " +
	"and name the folder that holds those folders")

func looseImages(paths []string, opts Options) (*Set, error) {
	if !opts.Unlabelled {
		return nil, errNoClassFolders
	}
	return readImages(paths, opts)
}

func singleImage(data []byte, opts Options) (*Set, error) {
	if !opts.Unlabelled {
		return nil, errNoClassFolders
	}
	p, err := decodeImage(data)
	if err := cmp.Or(err, checkImageFormat(opts)); err != nil {
		return nil, err
	}
	return joinPictures([]picture{p})
}

// readImages decodes images of one size on all cores.
func readImages(paths []string, opts Options) (*Set, error) {
	if err := checkImageFormat(opts); err != nil {
		return nil, err
	}
	pictures := make([]picture, len(paths))
	decode := func(i int) error {
		data, err := fileio.ReadFile(paths[i])
		if err == nil {
			pictures[i], err = decodeImage(data)
		}
		if got, want := pictures[i].size, pictures[0].size; err == nil && got != want {
			pictures[i] = picture{}
			err = fmt.Errorf("it is %dx%d, but %s is %dx%d; resize the images to one size",
				got.X, got.Y, paths[0], want.X, want.Y)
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
	inputs := memory.Make[float32](len(pictures) * values)[:0]
	for _, p := range pictures {
		for range values / len(p.planes) {
			inputs = append(inputs, p.planes...)
		}
	}
	return imageSet([]int{values / (size.X * size.Y), size.Y, size.X}, inputs), nil
}
