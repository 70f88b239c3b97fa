// Package star computes what a network can output, as a union of star sets.
//
// A star is the affine image of a bounded polytope. Affine layers map a star to a star, and a ReLU
// either splits it in two, which is exact, or adds a variable held by the triangle relaxation. A
// [Refinement] chooses between those neuron by neuron. The method is that of Guidotti, Pulina and
// Tacchella, "pyNeVer: A Framework for Learning and Verification of Neural Networks" (ATVA 2021).
//
// Every operation that returns a set returns one that holds the true result in real arithmetic:
// rounding errors go into a star's Radius and into the limits of the constraints.
package star

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/stars"
)

// A Star is the set of points within Radius, coordinate by coordinate, of Center + Basis·a, for the
// variables a that satisfy its predicate: Lower ≤ a ≤ Upper and Constraints·a ≤ Limits. Basis and
// Constraints are of type [][]float64, with a column for each variable; the other fields are []float64.
//
// Operations only append variables, so the first ones of a result are those of the star it came from:
// after [Box] or [Polytope], the network's input. Stars share storage, and must not be changed.
// Methods that return no error expect a star that passes Validate.
//
// It is the type that the verifier works on, and [stars.Star] documents each of its methods:
//
//	Dimension, Variables, Validate   its sizes, and whether they agree
//	Affine, Intersect                its image under a matrix; its part within half-spaces
//	Bounds, IsEmpty, Contains        questions, answered by linear programs
//	At, Sample, SampleVariables      its points
//	Polygon, CoarsePolygon           its outline in two coordinates
type Star = stars.Star

// A Union is a []*Star: the points that lie in any of its stars, which all have one dimension.
// [stars.Union] documents its methods:
//
//	Affine, Intersect                as for a star
//	ReLU, Sigmoid, Tanh              its image under an activation, with a Refinement
//	Bounds, IsEmpty, Contains        as for a star
//	Sample, Polygons                 its points; the outline of each star
type Union = stars.Union

// Box returns the points x with lo ≤ x ≤ hi.
func Box(lo, hi []float64) (*Star, error) {
	s := stars.Box(slices.Clone(lo), slices.Clone(hi))
	if err := s.Validate(); err != nil {
		return nil, err
	}
	return s, nil
}

// Polytope returns the points x with c·x ≤ d. It fails unless they form a bounded set that is not empty.
// It is far quicker if rows with a single coefficient bound every coordinate on both sides.
func Polytope(c [][]float64, d []float64) (*Star, error) { return stars.Polytope(c, d) }
