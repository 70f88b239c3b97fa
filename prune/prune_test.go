package prune

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// quadrants returns points labelled by the signs of their first two inputs; the rest are noise.
func quadrants() *dataset.Set {
	random, set := rand.New(rand.NewPCG(1, 1)), &dataset.Set{Shape: []int{8}}
	for i := range 1000 {
		set.Labels = append(set.Labels, i%4)
		for j := range 8 {
			x := 0.3 * random.NormFloat64()
			if j < 2 {
				x += float64(i>>j&1*2 - 1)
			}
			set.Inputs = append(set.Inputs, float32(x))
		}
	}
	return set
}

func TestWeightsRemovesTheSmallest(t *testing.T) {
	b := network.NewBuilder(network.Float32)
	x := b.Add(network.Dense{Weight: network.Tensor{Shape: network.Shape{2, 2}, F32: []float32{-1, 6, 3, -5}}}, b.Input("x", network.Shape{1, 2}))
	last := network.Dense{Weight: network.Tensor{Shape: network.Shape{1, 2}, F32: []float32{2, -4}}, Bias: network.Tensor{Shape: network.Shape{1}, F32: []float32{0.1}}}
	net, _ := b.Network(b.Add(last, x))
	for sparsity, want := range map[float64][]float32{0: {-1, 6, 3, -5, 2, -4, 0.1}, 0.4: {0, 6, 0, -5, 0, -4, 0.1}} {
		pruned, err := zeroWeights(net, sparsity)
		if err != nil {
			t.Fatal(err)
		}
		first, second := pruned.Layers[1].Tensors(), pruned.Layers[2].Tensors()
		if got := slices.Concat(first[0].F32, second[0].F32, second[1].F32); !slices.Equal(got, want) {
			t.Errorf("sparsity %v left %v, want %v", sparsity, got, want)
		}
	}
	if measure(net).Zeros != 0 {
		t.Error("the original was changed")
	}
}

// Removing channels whose outputs are always zero must not change the function.
func TestSlimKeepsTheFunctionOfLiveChannels(t *testing.T) {
	net := fixture.Fresh("conv:6:3,bn,relu,maxpool:2,conv:4:2,bn,relu,dropout,8,bn,tanh,3", 2, 8, 8)
	random := rand.New(rand.NewPCG(2, 2))
	for _, l := range net.Layers {
		if norm, ok := l.Op.(network.BatchNorm); ok {
			for c := range norm.Scale.F32 {
				norm.Mean.F32[c], norm.Variance.F32[c] = random.Float32()/4, 0.1+random.Float32()
				norm.Scale.F32[c], norm.Bias.F32[c] = float32(c%2*(c-4)), float32(c%2)*random.Float32()
			}
		}
	}
	slim, err := slimNeurons(net, 0.45)
	if err != nil {
		t.Fatal(err)
	}
	if before, after := measure(net), measure(slim); after.Neurons*2 != before.Neurons {
		t.Errorf("the size went from %+v to %+v", before, after)
	}
	x := make([]float64, net.Inputs())
	for range 10 {
		for i := range x {
			x[i] = random.NormFloat64()
		}
		if got, want := slim.Eval(x), net.Eval(x); !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestSlimKeepsANeuronInEachLayer(t *testing.T) {
	slim, err := slimNeurons(fixture.Fresh("5,bn,relu,4,bn,relu,3,bn", 2), 0.99)
	if err != nil || measure(slim).Neurons != 2 || slim.Outputs() != 3 {
		t.Errorf("got %+v, %v", slim, err)
	}
}

func TestPruneKeepsAccuracyAndZeros(t *testing.T) {
	data, training := quadrants(), train.Options{Rate: 0.02, BatchSize: 32, WeightDecay: 1e-4}
	for _, method := range []Method{ByWeights, BySlimming} {
		opts := Options{Method: method, Sparsity: 0.75, Pretrain: 6, Finetune: 3, Training: training}
		result, err := Prune(t.Context(), fixture.Fresh("32,bn,relu,4", 8), data, opts)
		if err != nil {
			t.Fatal(err)
		}
		original, pruned, final := result.Stages[0], result.Stages[2], result.Stages[3]
		if live := final.Weights - final.Zeros; live > original.Weights/4 || final.Size != pruned.Size || final.Size != measure(result.Network) {
			t.Errorf("%s: the sizes are %+v, %+v and %+v", method, original.Size, pruned.Size, final.Size)
		}
		if final.Test.Accuracy < 0.98 {
			t.Errorf("%s: the accuracy is %v", method, final.Test.Accuracy)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, opts := range map[string]Options{
		"needs a batch norm": {Method: BySlimming, Sparsity: 0.5},
		"share from 0":       {Sparsity: 90},
		"no method":          {Method: "magic"},
		"need data":          {Sparsity: 0.5, Finetune: 1},
	} {
		if _, err := Prune(t.Context(), fixture.Fresh("4,relu,2", 3), nil, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAResumedRunEndsAsAnUnbrokenOne(t *testing.T) {
	net, data := fixture.Fresh("16,bn,relu,4", 8), quadrants()
	for _, method := range []Method{ByWeights, BySlimming} {
		opts, path := Options{Method: method, Sparsity: 0.5, Pretrain: 3, Finetune: 3}, filepath.Join(t.TempDir(), "run")
		want, epochs := fixture.Must(Prune(t.Context(), net, data, opts)), 0
		attempt := func(stopAfter int) (*Result, error) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			opts.Training.Checkpoint = fixture.Must(train.OpenCheckpoint(path))
			opts.Progress = func(_ string, p train.Progress) {
				if p.Finished {
					epochs++
				} else if epochs == stopAfter {
					cancel()
				}
			}
			result, err := Prune(ctx, net, data, opts)
			return result, errors.Join(err, opts.Training.Checkpoint.Save())
		}
		if result, err := attempt(2); result != nil || !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: stopped in pre-training, it gives %v and %v", method, result, err)
		}
		if result, err := attempt(4); result == nil || measure(result.Network) != measure(want.Network) || !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: stopped in fine-tuning, it gives %v and %v", method, result, err)
		}
		if got, err := attempt(-1); err != nil || epochs != 6 || !reflect.DeepEqual(got.Network, want.Network) {
			t.Errorf("%s: after %d epochs in all, error %v or other weights", method, epochs, err)
		}
		saved := fixture.Must(os.ReadFile(path))
		opts.Pretrain++
		if _, err := attempt(-1); err == nil || !slices.Equal(saved, fixture.Must(os.ReadFile(path))) {
			t.Errorf("%s: more pre-training under finished fine-tuning gives %v, or changed the file", method, err)
		}
	}
}
