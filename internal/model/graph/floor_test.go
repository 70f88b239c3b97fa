package graph

import "testing"

func TestFloorsSurviveOverflowAndWideRadii(t *testing.T) {
	scaled := func(from int, by, radius float64) Node {
		return Node{Kind: Linear, Size: 1, Terms: []Term{{From: from, Scale: []float64{by}}}, Radius: radius}
	}
	g := &Graph{[]Node{{Kind: Input, Size: 1}, scaled(0, 1e200, 0), scaled(1, 1e-300, 0), scaled(0, 1, 2)}}
	if floor := g.Floors(2, []float64{1e200})[0]; !(floor > 0 && floor <= 1e100) {
		t.Errorf("a value of 1e100 has the floor %v", floor)
	}
	if floor := g.Floors(3, []float64{1})[0]; floor > -1 {
		t.Errorf("a value that may be -1 has the floor %v", floor)
	}
}
