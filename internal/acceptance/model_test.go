package acceptance

import (
	"context"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

func TestASharedModelAnswersAsAFreshOneDoes(t *testing.T) {
	net := perceptron(4, 12, 12, 3)
	model := lodestar.Compile(net)
	var questions sync.WaitGroup
	for _, distance := range []float64{0.01, 0.3, 3} {
		_, q := strays(net, 2, 2, 0.1, distance)
		for _, arithmetic := range []lodestar.Arithmetic{"", lodestar.ArithmeticReal, lodestar.ArithmeticFloat32} {
			questions.Go(func() {
				o := lodestar.Options{Threads: 1, Arithmetic: arithmetic}
				want := fixture.Must(lodestar.Verify(t.Context(), net, q, o))
				got := fixture.Must(model.Verify(t.Context(), q, o))
				if !reflect.DeepEqual(got, want) || got.Verdict == lodestar.Unknown {
					t.Errorf("at %v in %q: %+v, and on a fresh model %+v", distance, arithmetic, got, want)
				}
			})
		}
		questions.Go(func() {
			o := lodestar.BoundsOptions{Threads: 1, Neurons: distance > 1}
			want := fixture.Must(lodestar.Bounds(t.Context(), net, q, o))
			if got := fixture.Must(model.Bounds(t.Context(), q, o)); !reflect.DeepEqual(got, want) {
				t.Errorf("the bounds are %v, and on a fresh model %v", got, want)
			}
		})
	}
	questions.Wait()
}

func TestAQuestionThatIsCutShortLeavesTheModelUsable(t *testing.T) {
	net, q := strays(perceptron(4, 12, 3), 1, 1, 0.1, 100)
	model := lodestar.Compile(net)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for range 8 {
		if r, err := model.Verify(ended, q, lodestar.Options{}); err != nil || r.Verdict != lodestar.TimedOut {
			t.Fatalf("with no time: %v (%v)", r.Verdict, err)
		}
	}
	r, err := model.Verify(t.Context(), q, lodestar.Options{})
	if err != nil || !r.Safe() || r.Arithmetic != lodestar.ArithmeticFloat32 {
		t.Errorf("afterwards: %v in %q (%v)", r.Verdict, r.Arithmetic, err)
	}
}

func TestAModelOfTheWrongNetworksIsAnError(t *testing.T) {
	net, q := strays(perceptron(4, 12, 3), 1, 1, 0.1, 100)
	for want, model := range map[string]*lodestar.Model{
		"has 0": lodestar.Compile(), "is nil": lodestar.Compile(nil), "has 2": lodestar.Compile(net, net),
	} {
		_, err := model.Bounds(t.Context(), q, lodestar.BoundsOptions{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: Bounds gives %v", want, err)
		}
		if _, err := model.Verify(t.Context(), q, lodestar.Options{}); err == nil {
			t.Errorf("%s: Verify gives no error", want)
		}
	}
}

// BenchmarkCompile times an easy query with and without a compiled model.
func BenchmarkCompile(b *testing.B) {
	net, q := strays(perceptron(784, 256, 256, 10), 1, 9, 1e-4, 100)
	o := lodestar.Options{Threads: 1}
	b.Run("afresh", func(b *testing.B) {
		for b.Loop() {
			fixture.Must(lodestar.Verify(b.Context(), net, q, o))
		}
	})
	b.Run("compiled", func(b *testing.B) {
		model := lodestar.Compile(net)
		for b.Loop() {
			fixture.Must(model.Verify(b.Context(), q, o))
		}
	})
}
