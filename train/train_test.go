package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// sampled returns n points of [-1, 1]² with f's value as target, and as label if it is 0 or 1.
func sampled(n int, f func(x, y float64) float64) *dataset.Set {
	random, set := rand.New(rand.NewPCG(uint64(n), 1)), &dataset.Set{Shape: []int{2}, TargetSize: 1}
	for range n {
		x, y := 2*random.Float64()-1, 2*random.Float64()-1
		set.Inputs, set.Targets = append(set.Inputs, float32(x), float32(y)), append(set.Targets, float32(f(x, y)))
		if v := f(x, y); v == 0 || v == 1 {
			set.Labels = append(set.Labels, int(v))
		}
	}
	return set
}

func xor(x, y float64) float64 { return (1 + math.Copysign(1, x*y)) / 2 }

func TestEachOptimizerLearns(t *testing.T) {
	for _, opts := range []Options{{Rate: 0.02}, {Optimizer: SGD, Rate: 0.1, Momentum: 0.9, Schedule: Cosine}} {
		opts.BatchSize = 32
		result := fixture.Must(Train(t.Context(), fixture.Fresh("16,relu,2,softmax", 2), sampled(1000, xor), opts))
		if e := fixture.Must(Evaluate(t.Context(), result.Network, sampled(500, xor), Options{})); e.Accuracy < 0.96 || e.Kind != CrossEntropy {
			t.Errorf("%+v gave %+v", opts, e)
		}
	}
}

func TestRegressionFitsAKnownFunctionInAnyUnits(t *testing.T) {
	const unit = 1e4
	f := func(x, y float64) float64 { return unit * (50 + math.Sin(2*x) + x*y) }
	data := sampled(1000, f)
	net := fixture.Must(RescaleOutput(fixture.Must(Standardize(fixture.Fresh("32,tanh,1", 2), data)), data, ""))
	net = fixture.Must(Train(t.Context(), net, data, Options{Epochs: 150, Rate: 0.02, BatchSize: 32, Schedule: Cosine})).Network
	for _, x := range [][]float64{{0, 0}, {0.5, -0.5}, {-0.7, -0.2}, {0.3, 0.8}} {
		if got, want := net.Eval(x)[0], f(x[0], x[1]); math.Abs(got-want) > 0.03*unit {
			t.Errorf("at %v got %v, want %v", x, got, want)
		}
	}
}

// A faint input tells the class perfectly and a strong one nearly so. Robust training must use the second.
func TestRobustTrainingShunsFaintInputs(t *testing.T) {
	data := &dataset.Set{Shape: []int{2}}
	for i := range 1000 {
		side, strong := float32(i%2*2-1), float32(1)
		if i%20 < 2 {
			strong = -1
		}
		data.Inputs, data.Labels = append(data.Inputs, 0.1*side, strong*side), append(data.Labels, i%2)
	}
	for method, epsilon := range map[Method]float64{Plain: 0, Adversarial: 0.5, Interval: 0.5} {
		net := fixture.Must(Train(t.Context(), fixture.Fresh("8,relu,2", 2), data, Options{Method: method, Epsilon: epsilon, Rate: 0.05, BatchSize: 50})).Network
		if y := net.Eval([]float64{-0.15, 1}); (y[1] > y[0]) != (method != Plain) {
			t.Errorf("%s training gives %v where the two inputs disagree", method, y)
		}
	}
}

func TestThreadsDoNotChangeTheWeights(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	net, data := fixture.Fresh("conv:13:3,bn,relu,maxpool:3:2,conv:9:3,relu,dropout,101,tanh,3", 3, 14, 14), noise(170, 3, 14, 14)
	for _, opts := range []Options{{Epsilon: 0.01}, {Epsilon: 0.01, Method: Adversarial, AttackSteps: 1}} {
		opts.Epochs, opts.BatchSize, opts.Threads = 1, 170, 1
		one := fixture.Must(Train(t.Context(), net, data, opts))
		opts.Threads = 3
		if three := fixture.Must(Train(t.Context(), net, data, opts)); !reflect.DeepEqual(one.Network, three.Network) {
			t.Errorf("%+v: the weights differ", opts)
		}
	}
}

// Labels that are noise make the validation loss rise, which every rule must notice.
func TestOverfittingStopsEarlyAndReturnsTheBestEpoch(t *testing.T) {
	net, data := fixture.Fresh("64,relu,3", 1, 6, 6), noise(500, 1, 6, 6)
	opts := Options{Epochs: 200, Rate: 0.01, BatchSize: 1, Validation: 0.4, Patience: 4}
	result := fixture.Must(Train(t.Context(), net, data, opts))
	best, last := result.Epochs[result.Best-1], result.Epochs[len(result.Epochs)-1]
	if last.Number != best.Number+5 || math.Abs(last.Rate/best.Rate-plateauFactor*plateauFactor) > 1e-9 || best.Validation.Samples != 200 {
		t.Errorf("the best epoch is %+v, and the last %+v", best, last)
	}
	if slices.ContainsFunc(result.Epochs, func(e Epoch) bool { return e.Validation.Loss < best.Validation.Loss }) {
		t.Error("another epoch was better")
	}
	opts.Epochs, opts.KeepLast = result.Best, true
	if !reflect.DeepEqual(result.Network, fixture.Must(Train(t.Context(), net, data, opts)).Network) {
		t.Error("the weights are not those of the best epoch")
	}
}

func TestAResumedRunRepeatsAnUnbrokenOne(t *testing.T) {
	net, data := fixture.Fresh("8,bn,relu,dropout,2", 2), sampled(200, xor)
	opts := Options{Epochs: 6, BatchSize: 32, Validation: 0.2, Epsilon: 0.05}
	want := fixture.Must(Train(t.Context(), net, data, opts))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	path := filepath.Join(t.TempDir(), "run")
	opts.Checkpoint = fixture.Must(OpenCheckpoint(path))
	opts.Progress = func(p Progress) {
		if p.Epoch.Number == 2 && p.Batch == 1 {
			opts.Checkpoint.due = time.Time{}
		} else if p.Epoch.Number == 4 && p.Batch == 2 {
			cancel()
		}
	}
	if partial, err := Train(ctx, net, data, opts); !errors.Is(err, context.Canceled) || partial == nil || partial.Network == nil {
		t.Fatalf("the interrupted run gave %v and %v", partial, err)
	}
	// As after a kill, nothing has saved the third epoch.
	opts.Checkpoint = fixture.Must(OpenCheckpoint(path))
	got := fixture.Must(Train(t.Context(), net, data, opts))
	if got.Resumed != 2 || len(got.Epochs) != 6 || !reflect.DeepEqual(got.Network, want.Network) {
		t.Errorf("resumed after %d epochs to %+v, want %+v", got.Resumed, got.Epochs, want.Epochs)
	}
}

func TestAnUnusableCheckpointIsLeftAlone(t *testing.T) {
	net, data, path := fixture.Fresh("4,relu,2", 2), sampled(50, xor), filepath.Join(t.TempDir(), "run")
	train := func(data *dataset.Set, opts Options) (err error) {
		if opts.Checkpoint, err = OpenCheckpoint(path); err != nil {
			return err
		}
		_, err = Train(t.Context(), net, data, opts)
		return errors.Join(err, opts.Checkpoint.Save())
	}
	if err := train(data, Options{Epochs: 1}); err != nil {
		t.Fatal(err)
	}
	good := string(fixture.Must(os.ReadFile(path)))
	for _, c := range []struct {
		contents, want string
		data           *dataset.Set
		rate           float64
	}{
		{"my notes", "not a checkpoint", data, 0},
		{strings.Replace(good, "2", "3", 1), "has format", data, 0},
		{good[:len(good)-100], "damaged", data, 0},
		{good[:30], "damaged", data, 0},
		{good, "other data", sampled(51, xor), 0},
		{good, "other options", data, 0.5},
	} {
		if err := os.WriteFile(path, []byte(c.contents), 0o666); err != nil {
			t.Fatal(err)
		}
		err := train(c.data, Options{Rate: c.rate})
		if err == nil || !strings.Contains(err.Error(), c.want) || string(fixture.Must(os.ReadFile(path))) != c.contents {
			t.Errorf("got %v, want %q and the file unchanged", err, c.want)
		}
	}
}

func TestPenaltiesShrinkTheirParameters(t *testing.T) {
	size := func(opts Options, layer int) (sum float64) {
		opts.Rate, opts.BatchSize = 0.01, 10
		net := fixture.Must(Train(t.Context(), fixture.Fresh("16,bn,relu,2", 2), sampled(200, xor), opts)).Network
		for _, w := range net.Layers[layer].Tensors()[weight].Float64s() {
			sum += math.Abs(w)
		}
		return sum
	}
	for layer, opts := range map[int]Options{1: {WeightDecay: 0.1}, 2: {ScalePenalty: 0.1}, 4: {WeightPenalty: 0.1}} {
		if with, without := size(opts, layer), size(Options{}, layer); with > without/2 {
			t.Errorf("%+v took the size from %v to %v", opts, without, with)
		}
	}
}

func TestABiasWrittenApartIsTrainedAndOtherConstantsAreNot(t *testing.T) {
	net := residual()
	trained := fixture.Must(Train(t.Context(), net, noise(20, 2, 6, 6), Options{Epochs: 1})).Network
	for i, l := range net.Layers {
		if _, ok := l.Op.(network.Constant); ok && reflect.DeepEqual(l, trained.Layers[i]) != (len(l.Shape) == 3) {
			t.Errorf("constant %v became %v", l.Tensors(), trained.Layers[i].Tensors())
		}
	}
}

func TestRefusals(t *testing.T) {
	classes, numbers := sampled(40, xor), sampled(40, math.Hypot)
	for _, c := range []struct {
		want, layers string
		data         *dataset.Set
		opts         Options
	}{
		{"diverged", "8,relu,1", numbers, Options{Optimizer: SGD, Rate: 1e9}},
		{"one for each target", "3", numbers, Options{}},
		{"needs classes", "3", numbers, Options{Loss: CrossEntropy}},
		{"one for each class", "1", classes, Options{Loss: CrossEntropy}},
		{"cannot be trained", "4,softmax,2", classes, Options{}},
		{"nothing to train", "relu", classes, Options{}},
		{"none of the 40", "2", classes, Options{Validation: 0.999}},
		{"need an epsilon", "2", classes, Options{Method: Adversarial}},
		{"learning rate", "2", classes, Options{Rate: math.NaN()}},
		{"no optimizer", "2", classes, Options{Optimizer: "lion"}},
		{"have shape", "2", noise(4, 3), Options{}},
	} {
		if _, err := Train(t.Context(), fixture.Fresh(c.layers, 2), c.data, c.opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestEvaluateAgreesWithTheReferenceOnAnyModel(t *testing.T) {
	data := noise(150, 2, 6, 6)
	for _, layers := range []string{"conv:3:3,bn,relu,dropout,3,softmax", "5,softmax,3"} {
		net, correct := fixture.Fresh(layers, 2, 6, 6), 0.0
		for i, label := range data.Labels {
			if y := net.Eval(network.Tensor{F32: data.Input(i)}.Float64s()); y[label] == slices.Max(y) {
				correct++
			}
		}
		if e := fixture.Must(Evaluate(t.Context(), net, data, Options{})); e.Samples != 150 || e.Accuracy != correct/150 {
			t.Errorf("%s: got %+v, want %v correct", layers, e, correct)
		}
	}
}

func TestNormalizeFindsTheChannels(t *testing.T) {
	scale := Scale{Mean: []float64{1, 2, 3}, Std: []float64{2}}
	planes, pixels := []float64{3, 3, 2.5, 2.5, 2, 2}, []float64{3, 2.5, 2, 3, 2.5, 2}
	for _, c := range []struct {
		shape []int
		want  []float64
	}{{[]int{3, 1, 2}, planes}, {[]int{6}, planes}, {[]int{2, 1, 3}, pixels}} {
		got := fixture.Must(Normalize(fixture.Fresh("relu", c.shape...), scale)).Eval([]float64{7, 7, 7, 7, 7, 7})
		if !slices.Equal(got, c.want) {
			t.Errorf("shape %v gives %v", c.shape, got)
		}
	}
	for _, bad := range []Scale{{Std: []float64{0}}, {Mean: []float64{1, 2}}, {Mean: []float64{math.NaN()}}} {
		if _, err := Normalize(fixture.Fresh("relu", 3, 5, 5), bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

// Without a ramp, interval training collapses to a constant.
func TestEvenOneRobustEpochHasARamp(t *testing.T) {
	var epsilons []float64
	opts := Options{Epochs: 1, BatchSize: 10, Epsilon: 0.5, Progress: func(p Progress) { epsilons = append(epsilons, p.Epoch.Epsilon) }}
	fixture.Must(Train(t.Context(), fixture.Fresh("4,relu,2", 2), sampled(100, xor), opts))
	if epsilons[0] != 0.05 || epsilons[len(epsilons)-1] != 0.5 {
		t.Errorf("epsilon went through %v", epsilons)
	}
}
