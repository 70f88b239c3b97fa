// Package dataset reads samples and their labels from the files that users have: IDX, CIFAR's
// binary batches, delimited text, NumPy arrays and folders of images, plain or gzipped.
//
// Image formats give images. The numbers in a table or an array are taken as they are written,
// unless [Options] say that they are pixels.
//
// The header of a .npy file is parsed here. The one maintained Go reader, npyio (as of v0.14), panics
// on a damaged header, allocates whatever a header claims, passes over the end of a short file and
// refuses version 3 of the format. The elements are decoded by the code that IDX needs anyway.
package dataset

import (
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/network"
)

// Limits on what is read. A larger data set is refused before it is allocated.
const (
	MaxValues  = 1 << 30 // numbers in one Set
	MaxClasses = 1 << 16
)

// A Set is a list of samples in memory.
//
// A target such as 3 may be a class or a quantity, so Labels and Targets each hold their reading
// of it, and are nil where that reading is impossible. Unlabelled samples have neither.
type Set struct {
	// Shape is the shape of one sample. That of an image is channels, height, width.
	Shape []int
	// Inputs holds the samples one after another, each in row-major order.
	Inputs []float32
	// Inputs64 holds them as the files do if float32 rounds any, and is otherwise nil.
	Inputs64 []float64
	// Image reports that the samples are images with pixels in [0, 1].
	Image bool
	// Pixels tells how the files stored the inputs.
	Pixels Pixels

	// Labels holds the class of each sample, from 0.
	Labels []int
	// Classes names the classes, if the files do.
	Classes []string

	// Targets holds TargetSize numbers for each sample.
	Targets    []float32
	Targets64  []float64 // as Inputs64
	TargetSize int

	// InputColumns and TargetColumns name the columns of a table that has a header.
	InputColumns, TargetColumns []string
	// TargetPlaces numbers the target columns of a table or a matrix from 1, as Options.Target does.
	TargetPlaces []int

	groups []string // of each input that came from a column of categories, that column's name
}

// Size returns the number of values in one sample.
func (s *Set) Size() int { return product(s.Shape) }

// Len returns the number of samples.
func (s *Set) Len() int { return len(s.Inputs) / s.Size() }

// Input returns sample i. It shares the set's memory.
func (s *Set) Input(i int) []float32 {
	n := s.Size()
	return s.Inputs[i*n : (i+1)*n : (i+1)*n]
}

// Target returns the target of sample i. It shares the set's memory.
func (s *Set) Target(i int) []float32 {
	n := s.TargetSize
	return s.Targets[i*n : (i+1)*n : (i+1)*n]
}

// InputFor returns sample i for a model of the given element type: rounded to float32, unless that
// is float64. The caller must not change it.
func (s *Set) InputFor(t network.Type, i int) []float64 {
	if n := s.Size(); t == network.Float64 && s.Inputs64 != nil {
		return section(s.Inputs64, i*n, (i+1)*n)
	}
	return network.Tensor{F32: s.Input(i)}.Float64s()
}

// ClassCount returns the fewest outputs that a classifier of the set can have, or 0 without labels.
func (s *Set) ClassCount() int {
	if len(s.Labels) == 0 {
		return 0
	}
	return max(len(s.Classes), slices.Max(s.Labels)+1)
}

// Slice returns the samples from i up to j, sharing the set's memory.
func (s *Set) Slice(i, j int) *Set {
	part := *s
	part.Inputs = section(s.Inputs, i*s.Size(), j*s.Size())
	part.Inputs64 = section(s.Inputs64, i*s.Size(), j*s.Size())
	part.Labels = section(s.Labels, i, j)
	part.Targets = section(s.Targets, i*s.TargetSize, j*s.TargetSize)
	part.Targets64 = section(s.Targets64, i*s.TargetSize, j*s.TargetSize)
	return &part
}

// Fit returns the set laid out for a model whose input has the given shape, with or without a batch
// dimension of 1. Three channels are moved to the end at which the model takes them.
func (s *Set) Fit(shape []int) (*Set, error) {
	want, have := squeeze(shape), squeeze(s.Shape)
	fitted := *s
	fitted.Shape = slices.Clone(shape)
	var rows int // of the matrix that is transposed
	switch {
	case product(shape) != s.Size():
	case len(want) < 2 || len(have) < 2 || slices.Equal(want, have):
		return &fitted, nil
	case len(have) != 3:
	case s.MovesChannels(shape):
		rows = 3
	case have[2] == 3 && slices.Equal(want, []int{3, have[0], have[1]}):
		rows = have[0] * have[1]
	}
	if rows == 0 {
		return nil, fmt.Errorf("the samples have shape %v, but the model takes %v", s.Shape, shape)
	}
	fitted.Inputs, fitted.Inputs64 = memory.Clone(s.Inputs), memory.Clone(s.Inputs64)
	fitted.transpose(rows, s.Size()/rows)
	return &fitted, nil
}

// MovesChannels reports whether [Set.Fit] moves three channels from the first axis to the last.
func (s *Set) MovesChannels(shape []int) bool {
	want, have := squeeze(shape), squeeze(s.Shape)
	return len(have) == 3 && have[0] == 3 && !slices.Equal(want, have) && slices.Equal(want, []int{have[1], have[2], 3})
}

// transpose takes each sample as a rows × cols matrix, and transposes it in place.
func (s *Set) transpose(rows, cols int) { vector{s.Inputs, s.Inputs64}.transpose(rows, cols) }

// numberSet returns samples whose values are as the files wrote them.
func numberSet(shape []int, inputs vector) *Set {
	return &Set{Shape: shape, Inputs: inputs.single, Inputs64: inputs.double}
}

// setTargets records size numbers for each sample, and the classes too if the numbers can be
// classes: one small whole number each, or one-hot rows.
func (s *Set) setTargets(targets vector, size int) {
	s.Targets, s.Targets64 = targets.single, targets.double
	s.TargetSize = size
	labels := make([]int, 0, len(s.Targets)/size)
	for row := range slices.Chunk(s.Targets, size) {
		label, ok := classOf(row)
		if !ok {
			return
		}
		labels = append(labels, label)
	}
	s.Labels = labels
}

func classOf(row []float32) (int, bool) {
	if len(row) == 1 {
		return int(row[0]), isWhole(row[0], MaxClasses-1)
	}
	hot := slices.Index(row, 1)
	for i, v := range row {
		if v != 0 && i != hot {
			return 0, false
		}
	}
	return hot, hot >= 0
}

// renumber makes the labels count in classes, which must hold every class that the set names.
func (s *Set) renumber(classes []string) error {
	index := make(map[string]int, len(classes))
	for i, name := range classes {
		index[norm.NFC.String(name)] = i
	}
	numbers := make([]int, len(s.Classes))
	for label, name := range s.Classes {
		number, ok := index[norm.NFC.String(name)]
		if !ok {
			return fmt.Errorf("class %q is not among the %d known classes; check its spelling", name, len(classes))
		}
		numbers[label] = number
	}
	for i, label := range s.Labels {
		s.Labels[i] = numbers[label]
	}
	s.Classes = classes
	return nil
}

// isWhole reports whether v is a whole number from 0 to limit.
func isWhole(v, limit float32) bool { return v >= 0 && v <= limit && v == float32(int32(v)) }

// product returns the number of values in shape, or MaxValues+1 if there are more.
func product(shape []int) int {
	n := 1
	for _, d := range shape {
		n = min(n*min(d, MaxValues+1), MaxValues+1)
	}
	return n
}

func squeeze(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(d int) bool { return d == 1 })
}
