package star_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/star"
)

// rows returns a matrix of normal entries, whose rows have a length of about 1.
func rows(rng *rand.Rand, m, n int) [][]float64 {
	return slices.Collect(slices.Chunk(fixture.Normal(rng, network.Float64, 1/math.Sqrt(float64(n)), m, n).Float64s(), n))
}

func cube(n int, radius float64) *star.Star {
	return fixture.Must(star.Box(slices.Repeat([]float64{-radius}, n), slices.Repeat([]float64{radius}, n)))
}

// cutCube returns a random affine image of a cube, cut by n/2 planes near its centre.
func cutCube(rng *rand.Rand, n int) *star.Star {
	image := fixture.Must(cube(n, 1).Affine(rows(rng, n, n), make([]float64, n)))
	return fixture.Must(image.Intersect(rows(rng, n/2, n), slices.Repeat([]float64{0.3}, n/2)))
}

// An operation is a benchmark's name and its body.
type operation struct {
	name string
	run  func()
}

func measure(b *testing.B, operations []operation) {
	for _, op := range operations {
		b.Run(op.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				op.run()
			}
		})
	}
}

// BenchmarkStar times each operation on one star with n coordinates and variables, and n/2 constraints.
func BenchmarkStar(b *testing.B) {
	for _, n := range []int{4, 20, 200} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, uint64(n)))
			s, w, ones := cutCube(rng, n), rows(rng, n, n), slices.Repeat([]float64{1}, n)
			faces, origin := rows(rng, 4*n, n), make([]float64, n)
			boxed := slices.Concat(w, cube(n, 1).Basis)
			for j := range n {
				boxed = append(boxed, make([]float64, n))
				boxed[2*n+j][j] = -1
			}
			measure(b, []operation{
				{"Box", func() { cube(n, 1) }},
				{"Polytope", func() { fixture.Must(star.Polytope(faces, slices.Repeat(ones, 4))) }},
				{"BoxedPolytope", func() { fixture.Must(star.Polytope(boxed, slices.Repeat(ones, 3))) }},
				{"Validate", func() { fixture.Must(0, s.Validate()) }},
				{"At", func() { s.At(ones) }},
				{"Affine", func() { fixture.Must(s.Affine(w, ones)) }},
				{"Intersect", func() { fixture.Must(s.Intersect(w, ones)) }},
				{"IsEmpty", func() { s.IsEmpty() }},
				{"Contains", func() { s.Contains(origin, 0) }},
				{"Bounds", func() { s.Bounds() }},
				{"Sample", func() { s.Sample(rng, 100) }},
				{"Polygon", func() { s.Polygon(0, 1) }},
				{"ReLU", func() { fixture.Must(star.Union{s}.ReLU(b.Context(), star.Overapprox())) }},
				{"Sigmoid", func() { fixture.Must(star.Union{s}.Sigmoid(b.Context(), star.Overapprox())) }},
				{"Tanh", func() { fixture.Must(star.Union{s}.Tanh(b.Context(), star.Overapprox())) }},
			})
		})
	}
}

// BenchmarkUnion times each operation on n stars with 8 coordinates.
func BenchmarkUnion(b *testing.B) {
	for _, n := range []int{10, 1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			rng, u := rand.New(rand.NewPCG(2, uint64(n))), make(star.Union, n)
			for i := range u {
				u[i] = cutCube(rng, 8)
			}
			w, ones, far := rows(rng, 8, 8), slices.Repeat([]float64{1}, 8), slices.Repeat([]float64{9}, 8)
			net, path := perceptron(rng, network.ReLU, 8, 8, 2), filepath.Join(b.TempDir(), "stars.json")
			var text bytes.Buffer
			write := func(out io.Writer) {
				writer := star.NewWriter(out)
				for _, s := range u {
					fixture.Must(0, writer.Write(s))
				}
				fixture.Must(0, writer.Finish())
			}
			write(&text)
			fixture.Must(0, os.WriteFile(path, text.Bytes(), 0o600))
			measure(b, []operation{
				{"Affine", func() { fixture.Must(u.Affine(w, ones)) }},
				{"Intersect", func() { fixture.Must(u.Intersect(w, ones)) }},
				{"Contains", func() { u.Contains(far, 0) }},
				{"Bounds", func() { u.Bounds() }},
				{"Sample", func() { u.Sample(rng, n) }},
				{"Polygons", func() { u.Polygons(0, 1) }},
				{"ReLU", func() { fixture.Must(u.ReLU(b.Context(), star.Overapprox())) }},
				{"Image", func() { fixture.Must(star.Image(b.Context(), net, u, star.Options{Refinement: star.Overapprox()})) }},
				{"Write", func() { write(io.Discard) }},
				{"ReadFile", func() { fixture.Must(star.ReadFile(path)) }},
			})
		})
	}
}

// BenchmarkReach times one relaxed star through a convolutional network, on images of several sides.
func BenchmarkReach(b *testing.B) {
	for _, side := range []int{8, 32, 100} {
		b.Run(fmt.Sprint(side), func(b *testing.B) {
			net, n := fixture.Fresh("conv:4:3,relu,avgpool:4,16,relu,10", 3, side, side), 3*side*side
			rng, lo, hi := rand.New(rand.NewPCG(3, 0)), make([]float64, n), make([]float64, n)
			for i := range lo {
				lo[i] = rng.Float64()
				hi[i] = lo[i] + 1e-3
			}
			input := star.Union{fixture.Must(star.Box(lo, hi))}
			measure(b, []operation{{"Image", func() { fixture.Must(star.Image(b.Context(), net, input, star.Options{Refinement: star.Overapprox()})) }}})
		})
	}
}

// BenchmarkImageBox times operations on a box as wide as an image, alone or cut by ten planes.
func BenchmarkImageBox(b *testing.B) {
	for _, n := range []int{784, 3072, 30000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			rng, box, origin := rand.New(rand.NewPCG(4, uint64(n))), cube(n, 1), make([]float64, n)
			planes, limits := rows(rng, 10, n), slices.Repeat([]float64{0.3}, 10)
			cut := fixture.Must(box.Intersect(planes, limits))
			operations := []operation{
				{"Intersect", func() { fixture.Must(box.Intersect(planes, limits)) }},
				{"Contains", func() { cut.Contains(origin, 0) }},
				{"Sample", func() { cut.Sample(rng, 100) }},
			}
			if n < 10000 { // it takes 2n programs of n variables
				operations = append(operations, operation{"Bounds", func() { cut.Bounds() }})
			}
			measure(b, operations)
		})
	}
}
