package acceptance

import (
	"context"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// brightest is a classifier of three pixels that names the largest. A sample's radius is half of
// the gap from its label to the runner-up.
func brightest(t *testing.T) (*network.Network, *dataset.Set) {
	b := network.NewBuilder(network.Float32)
	identity := network.Dense{Weight: network.Tensor{Shape: network.Shape{3, 3}, F32: []float32{1, 0, 0, 0, 1, 0, 0, 0, 1}}}
	net, err := b.Network(b.Add(identity, b.Add(network.ReLU, b.Add(identity, b.Input("x", network.Shape{1, 3})))))
	if err != nil {
		t.Fatal(err)
	}
	return net, &dataset.Set{Shape: []int{3}, Image: true, Labels: []int{0, 1, 2, 0, 0}, Inputs: []float32{
		0.9, 0.2, 0.1, 0.5, 0.603, 0.1, 0.7, 0.1, 0.3, 0.5, 0.5, 0, 0.6, 0.1, 0.547,
	}}
}

func TestRobustnessSortsTheSamples(t *testing.T) {
	net, data := brightest(t)
	target := 2
	for _, c := range []struct {
		target           *int
		want             string
		rivals           []int
		clean, certified float64
	}{
		{nil, "certified attacked misclassified misclassified attacked", []int{-1, 0, -1, -1, 2}, 0.6, 0.2},
		{&target, "certified certified misclassified attacked", []int{-1, -1, -1, 2}, 0.75, 0.5},
	} {
		calls := 0
		report, err := lodestar.Robustness(t.Context(), net, data, lodestar.RobustnessOptions{
			Epsilon: 0.1, Target: c.target, Progress: func(lodestar.Sample) { calls++ },
		})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for i, s := range report.Samples {
			if got = append(got, string(s.Status)); s.Rival != c.rivals[i] {
				t.Errorf("sample %d has the rival %d", s.Index, s.Rival)
			}
		}
		if strings.Join(got, " ") != c.want || calls != len(got) || report.CleanAccuracy != c.clean ||
			report.CertifiedAccuracy != c.certified || report.AttackedAccuracy != c.certified {
			t.Errorf("got %+v, want %s", report, c.want)
		}
	}
}

func TestBracketsHoldTheTrueRadiusAndVerifyAtBothEnds(t *testing.T) {
	net, data := brightest(t)
	report, err := lodestar.Robustness(t.Context(), net, data, lodestar.RobustnessOptions{Epsilon: 0.25, Radius: true})
	if err != nil {
		t.Fatal(err)
	}
	if s := report.Samples[0]; s.Status != lodestar.Certified || s.Bracket.Safe != 0.25 || !math.IsInf(s.Bracket.Unsafe, 1) {
		t.Errorf("a sample that is safe at the limit gave %+v", s.Bracket)
	}
	for _, i := range []int{1, 4} {
		b, x := report.Samples[i].Bracket, data.Input(i)
		radius := math.Abs(float64(x[0])-float64(max(x[1], x[2]))) / 2
		if !(b.Safe < radius && radius <= b.Unsafe && b.Unsafe-b.Safe < 0.0006) {
			t.Errorf("sample %d has the radius %v, but the bracket %+v", i, radius, b)
		}
		for epsilon, want := range map[float64]lodestar.Verdict{b.Safe: lodestar.Unsat, b.Unsafe: lodestar.Sat} {
			q, _ := report.Property(i, epsilon).Query()
			if got, err := lodestar.Verify(t.Context(), net, q, lodestar.Options{}); err != nil || got.Verdict != want {
				t.Errorf("sample %d at %v: got %v, %v, want %v", i, epsilon, got.Verdict, err, want)
			}
		}
	}
}

func TestRobustnessKeepsWhatIsDoneWhenInterrupted(t *testing.T) {
	net, data := brightest(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := lodestar.RobustnessOptions{Epsilon: 0.1, Progress: func(lodestar.Sample) { cancel() }}
	report, err := lodestar.Robustness(ctx, net, data, o)
	if !errors.Is(err, context.Canceled) || len(report.Samples) != 1 {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestRobustnessRefusesSenselessQuestions(t *testing.T) {
	net, data := brightest(t)
	target := 3
	for want, o := range map[string]lodestar.RobustnessOptions{
		"not negative":    {Epsilon: -1},
		"classes 0 to 2":  {Epsilon: 0.1, Target: &target},
		"must be above 0": {Radius: true},
	} {
		if _, err := lodestar.Robustness(t.Context(), net, data, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestManyQueriesRefuseTheOptionsOfOne(t *testing.T) {
	net, data := brightest(t)
	around := property.Robustness{Center: []float64{0.9, 0.2, 0.1}, Radius: 1, Classes: 3}
	for _, o := range []lodestar.Options{{Proof: io.Discard}, {Trace: true}, {SaveTree: true}, {Progress: func(lodestar.Progress) {}}} {
		_, ofRadius := lodestar.Radius(t.Context(), net, around, lodestar.RadiusOptions{Options: o})
		_, ofData := lodestar.Robustness(t.Context(), net, data, lodestar.RobustnessOptions{RadiusOptions: lodestar.RadiusOptions{Options: o}})
		for _, err := range []error{ofRadius, ofData} {
			if err == nil || !strings.Contains(err.Error(), "single query") {
				t.Errorf("%+v gives %v", o, err)
			}
		}
	}
}
