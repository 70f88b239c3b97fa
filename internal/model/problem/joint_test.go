package problem

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/property"
)

// Slabs with small whole normals around a centre meet in a polytope that no single row bounds.
func TestPolytopesLieWithinTheirBoxes(t *testing.T) {
	const n = 3
	rng, inside := rand.New(rand.NewPCG(1, 0)), 0
	for range 100 {
		var centre [n]float64
		for i := range centre {
			centre[i] = float64(rng.IntN(201) - 100)
		}
		conditions := ""
		for row := range n {
			sum, middle := "", 0.0
			for i, c := range centre {
				factor := 1 + rng.IntN(3)
				if i == row { // a dominant diagonal keeps the slabs independent
					factor = -7
				}
				sum, middle = sum+fmt.Sprintf(" (* %de-1 X_%d)", factor, i), middle+float64(factor)*c
			}
			conditions += fmt.Sprintf("(<= %ve-1 (+%s) %ve-1)", middle-7, sum, middle+7)
		}
		p := pose(t, n, conditions).At(0)
		for range 200 {
			x := make([]float64, n)
			for i := range x {
				x[i] = centre[i] + float64(rng.IntN(17)-8)/4
			}
			if !p.Flat.Holds(p.Flat.Root(), property.Point{x}) {
				continue
			}
			inside++
			for i := range x {
				if x[i] < p.Lo[i] || x[i] > p.Hi[i] || p.Hi[i]-p.Lo[i] > 14.001 {
					t.Fatalf("%s: the box is %v to %v, and %v meets the rows", conditions, p.Lo, p.Hi, x)
				}
			}
		}
	}
	if inside < 1000 {
		t.Errorf("only %d points met the rows", inside)
	}
}
