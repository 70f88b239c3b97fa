package dataset

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

const cifarPixels = 3 * 32 * 32

// cifarSource joins CIFAR batches into one set.
func cifarSource(paths []string, p part) source {
	dir := filepath.Dir(paths[0])
	s := source{path: paths[0], part: p}
	if len(paths) > 1 {
		s.path = dir
	}
	s.read = func(opts Options) (*Set, error) {
		var all []byte
		for _, path := range paths {
			data, err := fileio.ReadFile(path)
			if err == nil {
				_, err = cifarRecord(data)
			}
			if err != nil {
				return nil, inFile(path, err)
			}
			all = append(all, data...)
			if len(all) > MaxValues {
				return nil, errTooLarge
			}
		}
		return parseCIFAR(all, dir, opts)
	}
	return s
}

// cifarRecord returns the length of a record: one label (CIFAR-10) or two (CIFAR-100), then pixels.
func cifarRecord(data []byte) (int, error) {
	switch {
	case len(data) == 0:
		return 0, errNoSamples
	case len(data) > MaxValues:
		return 0, errTooLarge
	case len(data)%(cifarPixels+1) == 0:
		return cifarPixels + 1, nil
	case len(data)%(cifarPixels+2) == 0:
		return cifarPixels + 2, nil
	}
	return 0, fmt.Errorf("its %d bytes are not a whole number of CIFAR records of %d bytes; "+
		"it is cut short, or of another format", len(data), cifarPixels+1)
}

// parseCIFAR reads binary records, and the class names that CIFAR keeps beside them in dir.
func parseCIFAR(data []byte, dir string, opts Options) (*Set, error) {
	record, err := cifarRecord(data)
	if err := cmp.Or(err, checkImageFormat(opts)); err != nil {
		return nil, err
	}
	labels := make([]float32, len(data)/record)
	set := imageSet([]int{3, 32, 32}, memory.Make[float32](len(labels)*cifarPixels))
	for i := range labels {
		pixels := (i+1)*record - cifarPixels
		labels[i] = float32(data[pixels-1])
		scaleBytes(set.Input(i), data[pixels:pixels+cifarPixels])
	}
	set.setTargets(vector{single: labels}, 1)
	for _, name := range []string{"batches.meta.txt", "fine_label_names.txt"} {
		text, _ := os.ReadFile(filepath.Join(dir, name)) // the names are optional
		if names := strings.Fields(string(text)); len(names) >= set.ClassCount() {
			set.Classes = names
		}
	}
	return set, nil
}
