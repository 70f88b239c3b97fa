package lodestar_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// Prove that a braking controller never says "cruise" close behind a slower car.
func Example() {
	net, err := format.ReadModel("examples/braking/model.onnx", format.ModelOptions{})
	if err != nil {
		log.Fatal(err)
	}
	query, err := vnnlib.ReadFile("examples/braking/safe.vnnlib")
	if err != nil {
		log.Fatal(err)
	}
	result, err := lodestar.Verify(context.Background(), net, query, lodestar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict, "in", result.Arithmetic)
	// Output: unsat in float32
}

// larger returns a classifier that tells which of its two inputs is the larger. Its scores are
// max(x₀ - x₁, 0) and max(x₁ - x₀, 0).
func larger() *network.Network {
	differences := network.NewTensor(network.Float32, network.Shape{2, 2}, []float64{1, -1, -1, 1})
	b := network.NewBuilder(network.Float32)
	x := b.Input("x", network.Shape{1, 2})
	net, err := b.Network(b.Add(network.ReLU, b.Add(network.Dense{Weight: differences}, x)))
	if err != nil {
		log.Fatal(err)
	}
	return net
}

// reaches returns the query that the first score reaches a level, for inputs between 0 and 1.
func reaches(level float64) *property.Query {
	var b property.Builder
	region := b.Box([]float64{0, 0}, []float64{1, 1})
	unwanted := b.Bound(property.Y(0), property.AtLeast, property.Float(level))
	query, err := b.Build(property.Flat(2, 2), region, unwanted)
	if err != nil {
		log.Fatal(err)
	}
	return query
}

// One model answers many questions at once.
func ExampleCompile() {
	model := lodestar.Compile(larger())
	levels := []float64{0.5, 1, 1.5}
	verdicts := make([]lodestar.Verdict, len(levels))
	var questions sync.WaitGroup
	for i, level := range levels {
		questions.Go(func() {
			result, err := model.Verify(context.Background(), reaches(level), lodestar.Options{Threads: 1})
			if err != nil {
				log.Fatal(err)
			}
			verdicts[i] = result.Verdict
		})
	}
	questions.Wait()
	fmt.Println(verdicts)
	// Output: [sat sat unsat]
}

func ExampleModel_Verify() {
	result, err := lodestar.Compile(larger()).Verify(context.Background(), reaches(1), lodestar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	switch {
	case result.Safe():
		fmt.Println("proved in", result.Arithmetic)
	case result.Verdict == lodestar.Sat:
		fmt.Printf("%.2f gives %.2f\n", result.Counterexample.Inputs, result.Counterexample.Outputs)
	default:
		fmt.Println("no answer:", result.Verdict, result.Reason, result.Empty)
	}
	// Output: [1.00 0.00] gives [1.00 0.00]
}

func ExampleModel_Check() {
	ctx, model := context.Background(), lodestar.Compile(larger())
	var certificate bytes.Buffer
	if _, err := model.Verify(ctx, reaches(1.5), lodestar.Options{Proof: &certificate}); err != nil {
		log.Fatal(err)
	}
	for _, level := range []float64{1.5, 0.5} {
		_, err := model.Check(ctx, reaches(level), bytes.NewReader(certificate.Bytes()), lodestar.Options{})
		fmt.Println("proves that the score stays below", level, err == nil)
	}
	// Output:
	// proves that the score stays below 1.5 true
	// proves that the score stays below 0.5 false
}

func ExampleModel_Bounds() {
	var b property.Builder
	region, err := b.Build(property.Flat(2, 2), b.Box([]float64{0.5, 0}, []float64{1, 0.25}))
	if err != nil {
		log.Fatal(err)
	}
	ranges, err := lodestar.Compile(larger()).Bounds(context.Background(), region, lodestar.BoundsOptions{})
	if err != nil {
		log.Fatal(err)
	}
	outputs := ranges[len(ranges)-1]
	fmt.Printf("the first score lies between %.2f and %.2f\n", outputs.Lower[0], outputs.Upper[0])
	// Output: the first score lies between 0.25 and 1.00
}

func ExampleModel_Robustness() {
	data := &dataset.Set{Shape: []int{2}, Inputs: []float32{0.9, 0.1, 0.5, 0.6, 0.7, 0.2}, Labels: []int{0, 1, 1}}
	model := lodestar.Compile(larger())
	report, err := model.Robustness(context.Background(), data, lodestar.RobustnessOptions{Epsilon: 0.1})
	if err != nil {
		log.Fatal(err)
	}
	for _, sample := range report.Samples {
		fmt.Println(sample.Index, sample.Status)
	}
	fmt.Printf("%.0f%% certified, with the proofs %v\n", 100*report.CertifiedAccuracy, report.Proofs)
	// Output:
	// 0 certified
	// 1 attacked
	// 2 misclassified
	// 33% certified, with the proofs map[float32:1]
}

func ExampleModel_Radius() {
	around := property.Robustness{Center: []float64{0.75, 0.5}, Radius: 1, Label: 0, Classes: 2}
	bracket, err := lodestar.Compile(larger()).Radius(context.Background(), around,
		lodestar.RadiusOptions{Precision: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("safe at", bracket.Safe, "and unsafe at", bracket.Unsafe)
	// Output: safe at 0.12 and unsafe at 0.13
}

// Run the greedy order of the Oliva papers in place of the default search.
func ExampleSearch() {
	oliva := lodestar.Search{Branch: lodestar.BranchFixed, Order: lodestar.OrderGreedy, NoAttack: true}
	result, err := lodestar.Verify(context.Background(), larger(), reaches(0.5), lodestar.Options{Search: oliva})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict)
	// Output: sat
}
