package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/network"
)

// decode returns a stored tensor as a constant.
func (r *reader) decode(t *tensorProto) (*value, error) {
	width := t.typ.Width()
	if t.segmented {
		return nil, build.Unsupported("a tensor stored in segments")
	}
	if t.typ == build.String && r.decoder.usesML && len(t.dims) == 1 && 0 <= t.dims[0] && t.dims[0] <= maxParts {
		labels := positions(ints(t.dims))
		r.texts[labels] = true
		return labels, r.budget.Spend(labels.Value.Len())
	}
	if !t.typ.IsComputable() {
		return nil, build.Unsupported("the element type " + t.typ.String())
	}
	shape := network.Shape(ints(t.dims))
	if err := shape.Check(); err != nil {
		return nil, fmt.Errorf("tensor %q: %w", t.name, err)
	}
	raw, size := t.raw, shape.Size()
	if t.external {
		var err error
		if raw, err = r.external(t.place, size*width); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", t.name, err)
		}
	}
	wide := t.typ == build.Float32 || t.typ == build.Float64
	varints := !wide && len(raw) == 0 && len(t.ints) == size
	if !varints && len(raw) != size*width {
		return nil, fmt.Errorf("tensor %q has the wrong amount of data for %v of shape %v: %w", t.name, t.typ, shape,
			errMalformed)
	}
	entry := func(i int) float64 {
		if varints {
			return t.typ.FromBits(uint64(t.ints[i]))
		}
		return t.typ.Decode(raw, i)
	}
	tensor := network.Tensor{Shape: shape}
	switch t.typ {
	case build.Float32:
		tensor.F32 = floatsOf[float32](raw)
	case build.Float64:
		tensor.F64 = floatsOf[float64](raw)
	case build.Float16:
		tensor.F32 = memory.Make[float32](size)
		for i := range tensor.F32 {
			tensor.F32[i] = float32(entry(i))
		}
	default:
		tensor.F64 = memory.Make[float64](size)
		for i := range tensor.F64 {
			tensor.F64[i] = entry(i)
		}
	}
	return build.Constant(t.typ, tensor), nil
}

func ints(x []int64) []int {
	y := make([]int, len(x))
	for i, v := range x {
		y[i] = build.ClampInt(float64(v))
	}
	return y
}

// external reads size bytes from a file in the model's folder.
func (r *reader) external(place map[string]string, size int) ([]byte, error) {
	location := place["location"]
	offset, err := strconv.ParseInt(cmp.Or(place["offset"], "0"), 10, 64)
	if length, given := place["length"]; err != nil || offset < 0 || location == "" || given &&
		length != strconv.Itoa(size) {
		return nil, fmt.Errorf("its external data has no valid location, offset and length: %w", errMalformed)
	}
	if r.folder == "" {
		return nil, fmt.Errorf("its data is in the file %q, so the model must be read from its folder", location)
	}
	if err := r.budget.Spend(size / 4); err != nil {
		return nil, err
	}
	data, err := readInside(r.folder, location, offset, size)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("its external data file %q is missing; put it in the model's folder", location)
	case err != nil:
		return nil, fmt.Errorf("cannot read its external data file %q, "+
			"which must be whole and inside the model's folder: %w", location, err)
	}
	r.files[location] = true
	return data, nil
}

// readInside reads part of a regular file, following no path or link that leaves the folder.
func readInside(folder, name string, offset int64, size int) ([]byte, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	switch info, err := root.Stat(name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size()-offset < int64(size):
		return nil, io.ErrUnexpectedEOF
	}
	f, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := memory.Make[byte](size)
	_, err = f.ReadAt(data, offset)
	return data, err
}
