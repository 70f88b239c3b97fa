package dataset

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// An array is the undecoded content of an IDX or .npy file.
type array struct {
	shape   []int
	kind    byte // 'u', 'i' or 'f'; or 'U' or 'S' for text
	width   int  // bytes in an element
	order   binary.ByteOrder
	fortran bool // the first index changes fastest
	images  bool // the format says that it holds images, a byte to a pixel
	data    []byte
}

func parseArray(data []byte) (*array, error) {
	switch {
	case isNPY(data):
		return parseNPY(data)
	case isIDX(data):
		return parseIDX(data)
	}
	return nil, errors.New("it is neither an IDX nor a .npy file")
}

// check compares the shape with the data at hand, so that no header can cause a large allocation.
func (a *array) check() error {
	n := product(a.shape)
	switch {
	case n == 0 || len(a.shape) == 0:
		return errNoSamples
	case n > MaxValues:
		return errTooLarge
	case n*a.width != len(a.data):
		return fmt.Errorf("its header promises %d bytes (shape %v), but %d follow; it is cut short or damaged",
			n*a.width, a.shape, len(a.data))
	}
	return nil
}

func (a *array) isText() bool { return a.kind == 'U' || a.kind == 'S' }

// numbers returns the elements in row-major order.
func (a *array) numbers() (vector, error) {
	if a.isText() {
		return vector{}, errors.New("it holds text where numbers are needed")
	}
	n := len(a.data) / a.width
	values := vector{single: memory.Make[float32](n)[:0]}
	for i := range n {
		x := a.element(i)
		if !roundoff.Finite(float32(x)) {
			return vector{}, fmt.Errorf("element %d is %v; remove or fill in the missing values", i, float32(x))
		}
		values.add(x)
	}
	if a.fortran {
		// Reverse the axes: bring the last one to the front, then the last of the rest, and so on.
		for axis, d := range a.shape[:len(a.shape)-1] {
			values.transpose(product(a.shape[axis+1:]), d)
		}
	}
	return values, nil
}

func (a *array) element(i int) float64 {
	var bits uint64
	switch b := a.data[i*a.width:]; a.width {
	case 1:
		bits = uint64(b[0])
	case 2:
		bits = uint64(a.order.Uint16(b))
	case 4:
		bits = uint64(a.order.Uint32(b))
	default:
		bits = a.order.Uint64(b)
	}
	switch spare := 64 - 8*a.width; {
	case a.kind == 'u':
		return float64(bits)
	case a.kind == 'i':
		return float64(int64(bits<<spare) >> spare)
	case a.width == 2:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case a.width == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// text returns element i of an array of strings, which are padded with zeros.
func (a *array) text(i int) string {
	b := a.data[i*a.width : (i+1)*a.width]
	var runes []rune
	step := 1
	if a.kind == 'U' {
		step = 4
	}
	for unit := range slices.Chunk(b, step) {
		r := rune(unit[0])
		if step == 4 {
			r = rune(a.order.Uint32(unit))
		}
		if r != 0 {
			runes = append(runes, r)
		}
	}
	return string(runes)
}

// samples returns the set whose inputs are the rows of a.
func (a *array) samples(opts Options) (*Set, error) {
	shape := slices.Clone(a.shape[1:])
	if len(shape) == 0 {
		shape = []int{1}
	}
	if a.images && (opts.Pixels == "" || opts.Pixels == BytePixels) {
		return a.pictures(shape, opts)
	}
	inputs, err := a.numbers()
	if err != nil {
		return nil, err
	}
	set := numberSet(shape, inputs)
	return set, set.interpret(opts)
}

// pictures is samples for an array that holds images.
func (a *array) pictures(shape []int, opts Options) (*Set, error) {
	set := imageSet(shape, memory.Make[float32](len(a.data)))
	if err := cmp.Or(checkImageFormat(opts), set.reshape(opts.Shape)); err != nil {
		return nil, err
	}
	scaleBytes(set.Inputs, a.data)
	return set, set.layOutImage(opts)
}

// label gives set the rows of a as its targets.
func (a *array) label(set *Set) error {
	if a.shape[0] != set.Len() {
		return fmt.Errorf("it has %d labels for %d samples; the two must match", a.shape[0], set.Len())
	}
	size := product(a.shape[1:])
	if a.isText() && size == 1 {
		var names namer
		for i := range set.Len() {
			names.add(a.text(i))
		}
		return names.label(set)
	}
	targets, err := a.numbers()
	if err == nil {
		set.setTargets(targets, size)
	}
	return err
}
