package star_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/star"
)

// The network computes relu(x₀ + x₁) + relu(x₀ − x₁) + 1.
func ExampleImage() {
	tensor := func(shape network.Shape, data ...float64) network.Tensor {
		return network.NewTensor(network.Float64, shape, data)
	}
	b := network.NewBuilder(network.Float64)
	v := b.Input("x", network.Shape{2})
	v = b.Add(network.Dense{Weight: tensor(network.Shape{2, 2}, 1, 1, 1, -1)}, v)
	v = b.Add(network.ReLU, v)
	v = b.Add(network.Dense{Weight: tensor(network.Shape{1, 2}, 1, 1), Bias: tensor(network.Shape{1}, 1)}, v)
	net, err := b.Network(v)
	if err != nil {
		log.Fatal(err)
	}
	input, err := star.Box([]float64{-1, -1}, []float64{1, 1})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range []star.Refinement{star.Overapprox(), star.Mixed(1), star.Complete()} {
		image, err := star.Image(context.Background(), net, star.Union{input}, star.Options{Refinement: r})
		if err != nil {
			log.Fatal(err)
		}
		lo, hi, _ := image.Bounds()
		fmt.Printf("%d in [%.2f, %.2f]\n", len(image), lo[0], hi[0])
	}
	// Output:
	// 1 in [1.00, 4.00]
	// 2 in [1.00, 4.00]
	// 4 in [1.00, 3.00]
}

func ExamplePolytope() {
	// x ≥ 1, y ≥ 1 and x + 2y ≤ 7.
	triangle, err := star.Polytope([][]float64{{-1, 0}, {0, -1}, {1, 2}}, []float64{-1, -1, 7})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f\n", triangle.Polygon(0, 1))
	fmt.Println(triangle.Contains([]float64{2, 2}, 0), triangle.Contains([]float64{4, 2}, 0))
	// Output:
	// [[5.0 1.0] [1.0 3.0] [1.0 1.0]]
	// true false
}

func ExampleUnion_ReLU() {
	square, err := star.Box([]float64{-1, -1}, []float64{1, 1})
	if err != nil {
		log.Fatal(err)
	}
	// Split at the first neuron, and relax the second.
	image, err := star.Union{square}.ReLU(context.Background(), star.Refinement{Levels: [][]int{{1, 0}}})
	if err != nil {
		log.Fatal(err)
	}
	// Can the two outputs add up to 2.5 or more?
	unsafe, err := image.Intersect([][]float64{{-1, -1}}, []float64{-2.5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(image), "stars; safe:", unsafe.IsEmpty())
	// Output: 2 stars; safe: true
}
