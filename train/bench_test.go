package train

import (
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

// BenchmarkEpoch times training on 6,400 samples of MNIST's shape.
func BenchmarkEpoch(b *testing.B) {
	const dense, conv = "256,relu,256,relu,10", "conv:16:3,relu,maxpool:2,conv:32:3,relu,maxpool:2,10"
	data := noise(6400, 1, 28, 28)
	for _, c := range []struct {
		name, layers string
		opts         Options
	}{
		{"dense", dense, Options{}},
		{"conv", conv, Options{}},
		{"interval", dense, Options{Epsilon: 0.1}},
		{"adversarial", dense, Options{Epsilon: 0.1, Method: Adversarial}},
	} {
		b.Run(c.name, func(b *testing.B) {
			net := fixture.Fresh(c.layers, data.Shape...)
			c.opts.Epochs = b.N
			fixture.Must(Train(b.Context(), net, data, c.opts))
		})
	}
}
