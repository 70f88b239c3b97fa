package onnx

import (
	"testing"

	"github.com/lodestar-verifier/lodestar/network"
)

func TestResizeIsRefusedWhereAFractionalLengthMovesSamples(t *testing.T) {
	for _, c := range []struct {
		transform string
		scale     float64
		refused   bool
	}{
		{"align_corners", 0.6, true}, {"align_corners", 1.7, true}, {"align_corners", 1.5, false},
		{"align_corners", 0.3, false}, {"pytorch_half_pixel", 0.3, true}, {"pytorch_half_pixel", 0.6, false},
		{"half_pixel", 0.6, false},
	} {
		s := newSketch(1, 4)
		scales := s.store("scales", network.NewTensor(network.Float32, network.Shape{2}, []float64{1, c.scale}))
		attributes := message{}.withText("mode", "linear").withText("coordinate_transformation_mode", c.transform)
		if err := s.add("Resize", "y", attributes, "x", "", scales).err(); c.refused {
			wantError(t, err, c.transform, "fractional length (use sizes)")
		} else if err != nil {
			t.Error(c, err)
		}
	}
}

func TestAValidPoolIsRefusedWhereCeilModeAddsAWindow(t *testing.T) {
	window := message{}.withInts("kernel_shape", []int{2}).withInts("strides", []int{2}).withFlag("ceil_mode", true)
	for _, op := range []string{"MaxPool", "AveragePool"} {
		must(t, newSketch(1, 1, 5).add(op, "y", window, "x").err())
		valid := window.withText("auto_pad", "VALID")
		must(t, newSketch(1, 1, 4).add(op, "y", valid, "x").err())
		wantError(t, newSketch(1, 1, 5).add(op, "y", valid, "x").err(), op, "a partial window (use explicit pads)")
	}
}

func (m message) withText(name, text string) message {
	return m.attribute(name, kindString, message{}.string(attrString, text))
}
