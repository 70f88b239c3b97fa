package onnx

import (
	"math"
	"math/big"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

// A resizing holds the attributes of Resize or Upsample.
type resizing struct {
	mode, transform, rounding string
	cubicA                    float64
	excludeOutside, antialias bool
}

// A resizedAxis is how one axis is resized.
type resizedAxis struct {
	in, out    int
	scale      *big.Rat
	start, end float64 // of the region of interest
}

func resize(n *node) *value {
	x := n.in[0]
	r := resizing{mode: n.choice("mode", "nearest", "linear", "cubic", "bilinear"), transform: "asymmetric",
		rounding: "legacy"}
	if n.op == "Resize" && n.r.opset > 10 {
		r.transform = n.choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
			"pytorch_half_pixel",
			"align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize")
		r.rounding = n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
		r.cubicA = n.float("cubic_coeff_a", -0.75)
		r.excludeOutside = n.flag("exclude_outside", false)
		r.antialias = n.flag("antialias", false)
		n.Require(roundoff.Finite(r.cubicA), "cubic_coeff_a is %v", r.cubicA)
	} else {
		n.Require(!slices.ContainsFunc(n.attributes,
			func(a attribute) bool { return a.name != "mode" && a.name != "scales" }),
			"it has an attribute that opset %d lacks", n.r.opset)
		n.Require(len(n.inputs) <= 2, "it has more inputs than opset %d allows", n.r.opset)
		n.in = []*value{x, nil, n.in[1], nil} // the scales, where later versions have them
	}
	axes := n.resizedAxes(r)
	shape := make(network.Shape, len(axes))
	for a := range axes {
		shape[a] = axes[a].out
	}
	n.Check(shape.Check())
	n.Require(shape.Size() > 0, "its output of shape %v is empty", shape)
	if !n.ReserveFrom(shape, x) {
		return nil
	}
	// Whatever the specification says, runtimes copy a tensor whose shape does not change, and with
	// antialiasing or a roi each such axis.
	movesInPlace := func(a resizedAxis) bool { return a.in == a.out && !r.keeps(a) }
	if (r.antialias || r.crops() || slices.Equal(shape, x.Shape)) && slices.ContainsFunc(axes, movesInPlace) {
		return n.Refuse("%s that moves samples but keeps the shape", n.op)
	}
	if slices.ContainsFunc(axes, r.dependsOnFraction) {
		return n.Refuse("Resize with %s and a scale that gives a fractional length (use sizes)", r.transform)
	}
	if r.antialias && r.crops() { // runtimes extrapolate at other positions
		return n.Refuse("Resize with both antialias and a roi")
	}
	if r.mode != "nearest" {
		x = n.interpolate(r, x, axes)
	}
	if n.Failed() || r.mode != "nearest" && !r.crops() {
		return x
	}
	return n.Take(n.op, x, shape, func(a, i int) int {
		at := r.runtimeCoordinate(axes[a], i)
		switch {
		case r.crops() && (at < 0 || at > float32(axes[a].in-1)):
			return -1
		case r.mode != "nearest" || r.keeps(axes[a]):
			return i
		}
		return r.nearest(axes[a], float64(at))
	}, build.Scalar(x.Type, n.float("extrapolation_value", 0)))
}

func (r resizing) crops() bool { return r.transform == "tf_crop_and_resize" }

// keeps reports whether the axis is left as it is.
func (r resizing) keeps(a resizedAxis) bool {
	return a.scale.Cmp(whole(1)) == 0 && a.start == 0 && a.end == 1
}

// dependsOnFraction reports whether samples lie elsewhere if the output's length is the input's times
// the scale, as the specification has it, than if that is rounded, as in onnxruntime.
func (r resizing) dependsOnFraction(a resizedAxis) bool {
	length, _ := new(big.Rat).Mul(whole(a.in), a.scale).Float32()
	if a.in == 1 || length == float32(a.out) {
		return false
	}
	switch r.transform {
	case "align_corners":
		return a.out > 1
	case "pytorch_half_pixel":
		return a.out == 1 && length > 1
	}
	return r.crops()
}

// floats returns the entries of constant input i, which must be finite.
func (n *node) floats(i int) []float64 {
	if n.in[i] == nil {
		return nil
	}
	n.Check(n.in[i].Value.CheckFinite())
	if n.Failed() {
		return nil
	}
	return n.in[i].Value.Float64s()
}

// resizedAxes reads the region of interest, and the scales or the sizes.
func (n *node) resizedAxes(r resizing) []resizedAxis {
	x := n.in[0]
	if a := n.attribute("scales", kindFloats); a != nil {
		n.Require(n.in[2] == nil, "it has scales twice")
		n.in[2] = build.Constant(build.Float32, network.Tensor{F32: floatsOf[float32](a.floats)})
	}
	listed := n.axesOrAll(n.ints("axes"), x.Rank())
	scales := n.floats(2)
	sizes := n.inputInts(3)
	n.Require(len(listed) > 0 && x.Shape.Size() > 0, "it has nothing to resize")
	n.Require(len(scales)+len(sizes) == len(listed) && len(scales)*len(sizes) == 0,
		"it needs either a scale or a size for each of %d axes", len(listed))
	var region []float64
	if r.crops() {
		region = n.floats(1)
		n.Require(len(region) == 2*len(listed), "its roi needs a start and an end for each of %d axes", len(listed))
	}
	if n.Failed() {
		return nil
	}
	axes := make([]resizedAxis, x.Rank())
	for a, d := range x.Shape {
		axes[a] = resizedAxis{d, d, whole(1), 0, 1}
	}
	for i, a := range listed {
		axis := &axes[a]
		if region != nil {
			axis.start, axis.end = region[i], region[i+len(listed)]
		}
		if len(sizes) > 0 {
			axis.out, axis.scale = sizes[i], big.NewRat(int64(sizes[i]), int64(axis.in))
			continue
		}
		axis.out, axis.scale = build.ClampInt(float64(float32(axis.in)*float32(scales[i]))), exactly(scales[i])
		if axis.start != 0 || axis.end != 1 { // the specification and runtimes disagree on the output's size
			n.Refuse("Resize with both a roi and scales (use sizes)")
		}
	}
	if policy := n.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"); policy != "stretch" &&
		len(sizes) > 0 {
		keepAspect(axes, listed, policy == "not_smaller")
	}
	return axes
}

// keepAspect gives all the listed axes the smallest or the largest of their scales.
func keepAspect(axes []resizedAxis, listed []int, largest bool) {
	scale := axes[listed[0]].scale
	for _, a := range listed {
		if axes[a].scale.Cmp(scale) > 0 == largest {
			scale = axes[a].scale
		}
	}
	rounded, _ := scale.Float32()
	for _, a := range listed {
		axes[a].scale, axes[a].out = scale, build.ClampInt(math.Round(float64(rounded*float32(axes[a].in))))
	}
}

// runtimeCoordinate is where output position i lies in the input, computed in float32 as runtimes
// do. That decides the ties of nearest-neighbour resizing, and what lies outside the region.
func (r resizing) runtimeCoordinate(a resizedAxis, i int) float32 {
	scale, _ := a.scale.Float32()
	x := float32(i)
	in := float32(a.in)
	out := float32(a.out)
	start, end := float32(a.start), float32(a.end)
	switch r.transform {
	case "asymmetric":
		return x / scale
	case "tf_half_pixel_for_nn":
		return (x + 0.5) / scale
	case "half_pixel_symmetric":
		return float32(float64(in/2*(1-out/(scale*in))) + float64(x+0.5)/float64(scale) - 0.5)
	case "tf_crop_and_resize":
		if a.out == 1 {
			return float32(0.5 * float64(start+end) * float64(in-1))
		}
		return float32(start*(in-1)) + x*(end-start)*(in-1)/(out-1)
	case "align_corners":
		return x * (in - 1) / max(out-1, 1)
	}
	if r.transform == "pytorch_half_pixel" && a.out == 1 {
		return 0
	}
	return (x+0.5)/scale - 0.5
}

// nearest returns the input position that a coordinate rounds to.
func (r resizing) nearest(a resizedAxis, at float64) int {
	switch {
	case r.rounding == "round_prefer_floor":
		at = math.Ceil(at - 0.5)
	case r.rounding == "round_prefer_ceil":
		at = math.Floor(at + 0.5)
	case r.rounding == "ceil" || r.rounding == "legacy" && a.scale.Cmp(whole(1)) < 0:
		at = math.Ceil(at)
	}
	return min(max(build.ClampInt(at), 0), a.in-1)
}
