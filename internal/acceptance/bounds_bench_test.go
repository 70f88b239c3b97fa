package acceptance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// classifier returns an untrained network: a small one, one for CIFAR-10's images, or one for ten times their pixels.
func classifier(size string) *network.Network {
	if size == "small" {
		return fixture.Fresh("32,relu,32,relu,10", 16)
	}
	side := map[string]int{"large": 32, "tenfold": 100}[size]
	return fixture.Fresh("conv:8:4:2:1,relu,conv:16:4:2:1,relu,100,relu,10", 3, side, side)
}

var sizes = []string{"small", "large", "tenfold"}

// noise returns n random images, each with the label that net gives it.
func noise(net *network.Network, n int) *dataset.Set {
	rng, data := rand.New(rand.NewPCG(1, 1)), &dataset.Set{Shape: net.Layers[net.In[0]].Shape[1:], Image: true}
	for i := range n {
		for range net.Inputs() {
			data.Inputs = append(data.Inputs, rng.Float32())
		}
		scores := net.Eval(network.Tensor{F32: data.Input(i)}.Float64s())
		data.Labels = append(data.Labels, slices.Index(scores, slices.Max(scores)))
	}
	return data
}

// aroundNoise asks whether net keeps its label near a random image.
func aroundNoise(net *network.Network, radius float64) property.Robustness {
	data := noise(net, 1)
	return property.Robustness{Center: network.Tensor{F32: data.Inputs}.Float64s(), Radius: radius, Max: 1, Label: data.Labels[0], Classes: 10}
}

func BenchmarkBounds(b *testing.B) {
	for _, size := range sizes {
		for _, d := range append(slices.Clone(looseDomains), lodestar.DomainExact) {
			b.Run(size+"/"+string(d), func(b *testing.B) {
				net := classifier(size)
				q := fixture.Must(aroundNoise(net, 2e-4).Query())
				b.ReportAllocs()
				for b.Loop() {
					fixture.Must(lodestar.Bounds(b.Context(), net, q, lodestar.BoundsOptions{Domain: d}))
				}
			})
		}
	}
}

// BenchmarkBoundsOnBoxes bounds a small network on a union of many boxes.
func BenchmarkBoundsOnBoxes(b *testing.B) {
	for _, n := range []int{10, 1000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			net, q := fixture.Fresh("64,relu,64,relu,64,relu,2", 2), onSquare(b, tiles(n))
			b.ReportAllocs()
			for b.Loop() {
				fixture.Must(lodestar.Bounds(b.Context(), net, q, lodestar.BoundsOptions{}))
			}
		})
	}
}

// BenchmarkRadius searches up to 0.25 in 256 steps.
func BenchmarkRadius(b *testing.B) {
	for _, size := range sizes {
		b.Run(size, func(b *testing.B) {
			net := classifier(size)
			r := aroundNoise(net, 0.25)
			b.ReportAllocs()
			for b.Loop() {
				fixture.Must(lodestar.Radius(b.Context(), net, r, lodestar.RadiusOptions{Precision: 0.25 / 256, Timeout: time.Second}))
			}
		})
	}
}

// BenchmarkRobustness certifies 100 samples, at an epsilon that leaves little to search.
func BenchmarkRobustness(b *testing.B) {
	for _, size := range sizes {
		b.Run(size, func(b *testing.B) {
			net := classifier(size)
			data := noise(net, 100)
			b.ReportAllocs()
			for b.Loop() {
				fixture.Must(lodestar.Robustness(b.Context(), net, data, lodestar.RobustnessOptions{Epsilon: 2e-4}))
			}
		})
	}
}
