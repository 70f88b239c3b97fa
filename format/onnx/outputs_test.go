package onnx

import (
	"slices"
	"testing"
)

func TestOnlyTheChosenOutputsAreRead(t *testing.T) {
	model := newSketch(2).add("Relu", "inner", nil, "x").add("Det", "y", nil, "inner").encode()
	net, _, err := Options{Outputs: []string{"inner"}}.Decode(t.Context(), "", model)
	must(t, err)
	if got := net.Eval([]float64{-1, 2}); !slices.Equal(got, []float64{0, 2}) {
		t.Errorf("the inner tensor is %v", got)
	}
	_, _, err = Options{Outputs: []string{"missing"}}.Decode(t.Context(), "", model)
	wantError(t, err, `no tensor "missing"`, `"y"`)
}

func TestALinearClassifierYieldsItsLabel(t *testing.T) {
	ml := message{}.string(nodeDomain, mlDomain)
	floats := func(m message, name string, values ...float32) message {
		var list message
		for _, v := range values {
			list = list.float(attrFloats, v)
		}
		return m.attribute(name, kindFloats, list)
	}
	classifier := floats(floats(ml, "coefficients", 1, 0, 0, 1), "intercepts", 0, 0.5)
	classifier = classifier.withInts("classlabels_ints", []int{-1, 7})
	s := newSketch(1, 2).add("Scaler", "scaled", floats(floats(slices.Clone(ml), "offset", 1), "scale", 2), "x")
	s.add("LinearClassifier", "y", classifier, "scaled")
	model := s.encode()
	net, err := Decode(model)
	must(t, err)
	for x, want := range map[[2]float64]float64{{2, 1}: -1, {2, 2}: 7} {
		if got := net.Eval(x[:]); got[0] != want {
			t.Errorf("the label of %v is %v, not %v", x, got, want)
		}
	}
}
