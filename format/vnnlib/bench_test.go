package vnnlib

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func declarations(inputs, outputs int) (text []byte) {
	for i := range inputs {
		text = fmt.Appendf(text, "(declare-const X_%d Real)\n", i)
	}
	for i := range outputs {
		text = fmt.Appendf(text, "(declare-const Y_%d Real)\n", i)
	}
	return text
}

// image is a robustness property of a CIFAR-10 image.
func image(rng *rand.Rand) []byte {
	text := declarations(3072, 10)
	for i := range 3072 {
		x := rng.Float32()
		text = fmt.Appendf(text, "(assert (<= X_%d %v))\n(assert (>= X_%[1]d %[3]v))\n\n",
			i, float64(x+0.01), float64(x-0.01))
	}
	text = append(text, "(assert (or\n"...)
	for j := 1; j < 10; j++ {
		text = fmt.Appendf(text, "\t(and (<= Y_0 Y_%d))\n", j)
	}
	return append(text, "))\n"...)
}

// boxes is 100 MB of alternatives, each with a box and a threshold of its own.
func boxes(inputs int, value func(input int) float64) []byte {
	text := append(declarations(inputs, 1), "(assert (or\n"...)
	for len(text) < 100e6 {
		text = append(text, "(and"...)
		for i := range inputs {
			text = fmt.Appendf(text, " (>= X_%d %v) (<= X_%[1]d %[3]v)", i, value(i), 1+value(i))
		}
		text = fmt.Appendf(text, " (<= Y_0 %v))\n", value(0))
	}
	return append(text, "))\n"...)
}

func BenchmarkRead(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name string
		text func() []byte
	}{
		{"image", func() []byte { return image(rng) }},
		{"100MB/short-numbers", func() []byte { return boxes(308, func(int) float64 { return float64(rng.IntN(2)) }) }},
		{"100MB/distinct-numbers", func() []byte { return boxes(1, func(int) float64 { return rng.Float64() }) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			text := c.text()
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(bytes.NewReader(text)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
