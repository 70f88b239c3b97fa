package acceptance

import (
	"math"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

func TestABinaryClassifierMayHaveOneOutput(t *testing.T) {
	data := &dataset.Set{Shape: []int{1}, Inputs: []float32{-1, -0.05, 0.05, 1, 1}, Labels: []int{0, 0, 1, 1, 0}}
	want := []lodestar.Status{lodestar.Certified, lodestar.Attacked, lodestar.Attacked, lodestar.Certified, lodestar.Misclassified}
	wantLoss := (2*math.Log1p(math.Exp(-1)) + 2*math.Log1p(math.Exp(-0.05)) + math.Log1p(math.E)) / 5
	logit := fixture.Dense(network.Float32, [][]float64{{1, 0}})
	for _, ops := range [][]network.Op{{logit}, {logit, network.Sigmoid}} {
		net := fixture.Chain(network.Float32, network.Shape{1, 1}, ops...)
		report := fixture.Must(lodestar.Robustness(t.Context(), net, data, lodestar.RobustnessOptions{Epsilon: 0.1}))
		for i, s := range report.Samples {
			if s.Status != want[i] || s.Status == lodestar.Attacked && s.Rival != 1-s.Label {
				t.Errorf("%v: sample %d is %s by class %d, want %s", ops, i, s.Status, s.Rival, want[i])
			}
		}
		e := fixture.Must(train.Evaluate(t.Context(), net, data, train.Options{}))
		if e.Accuracy != 0.8 || math.Abs(e.Loss-wantLoss) > 1e-6 {
			t.Errorf("%v: the score is %+v, want a loss of %v", ops, e, wantLoss)
		}
	}
	rectified := fixture.Chain(network.Float32, network.Shape{1, 1}, logit, network.ReLU)
	if _, err := lodestar.Robustness(t.Context(), rectified, data, lodestar.RobustnessOptions{Epsilon: 0.1}); err == nil {
		t.Error("an output that is never negative was taken for a logit")
	}
}

func TestNumberedClassesFindTheirOutputs(t *testing.T) {
	data := &dataset.Set{Shape: []int{1}, Inputs: []float32{0, 0}, Targets: []float32{1, -1}, TargetSize: 1}
	if err := data.Match(network.Names{Classes: []string{"-1", "1"}}); err != nil || data.Labels[0] != 1 || data.Labels[1] != 0 {
		t.Errorf("the labels are %v, with the error %v", data.Labels, err)
	}
}
