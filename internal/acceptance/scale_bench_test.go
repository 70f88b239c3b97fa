//go:build unix

package acceptance

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A family is safe queries that grow in one way.
type family struct {
	name  string
	sizes []int
	build func(n int) (*network.Network, *property.Query)
}

func families() []family {
	type query = *property.Query
	return []family{
		{"cases, 5 inputs", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(5, 50, 50, 10), 1, n, 0.2, 0.8) }},
		{"cases, 100 inputs", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(100, 100, 100, 10), 1, n, 0.02, 0.45) }},
		{"cases, small net", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(40, 16, 16, 10), 1, n, 0.1, 1.1) }},
		{"boxes, 5 inputs", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(5, 50, 50, 10), n, 2, 0.02, 0.2) }},
		{"boxes, 100 inputs", []int{100, 1000, 10000}, func(n int) (*network.Network, query) { return strays(perceptron(100, 100, 100, 10), n, 2, 0.005, 0.3) }},
		{"width", []int{100, 300, 1000}, func(n int) (*network.Network, query) { return strays(perceptron(100, n, n, n, 10), 1, 10, 0.002, 0.3) }},
		{"depth", []int{20, 200, 2000}, func(n int) (*network.Network, query) {
			return strays(perceptron(slices.Concat([]int{8}, slices.Repeat([]int{16}, n), []int{3})...), 1, 2, 1e-4, 1)
		}},
	}
}

// BenchmarkScale times the library's entry points, on one thread, as a query grows.
func BenchmarkScale(b *testing.B) {
	for _, f := range families() {
		for _, n := range f.sizes {
			b.Run(fmt.Sprint(f.name, "/", n), func(b *testing.B) { benchmarkQuery(b, f, n) })
		}
	}
}

func benchmarkQuery(b *testing.B, f family, n int) {
	net, q := f.build(n)
	verify := func(b *testing.B, o lodestar.Options) {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		o.Threads = 1
		result, err := lodestar.Verify(ctx, net, q, o)
		if b.ReportMetric(float64(result.Nodes), "nodes"); result.Verdict != lodestar.Unsat || err != nil {
			b.Fatal(result.Verdict, result.Nodes, result.Reason, err)
		}
	}
	for _, arithmetic := range []lodestar.Arithmetic{lodestar.ArithmeticReal, lodestar.ArithmeticFloat32} {
		b.Run(string(arithmetic), func(b *testing.B) {
			if arithmetic == lodestar.ArithmeticFloat32 && len(net.Layers) > 100 {
				b.Skip("intervals cannot rule out overflow at this depth")
			}
			loopOnCPU(b, func() { verify(b, lodestar.Options{Arithmetic: arithmetic}) })
		})
	}
	b.Run("Check", func(b *testing.B) {
		var certificate bytes.Buffer
		verify(b, lodestar.Options{Proof: &certificate})
		loopOnCPU(b, func() {
			fixture.Must(lodestar.Check(b.Context(), net, q, bytes.NewReader(certificate.Bytes()), lodestar.Options{}))
		})
	})
}

// loopOnCPU is the benchmark's loop, and reports the CPU time too.
func loopOnCPU(b *testing.B, f func()) {
	start := cpuSeconds()
	for b.Loop() {
		f()
	}
	b.ReportMetric(1e3*(cpuSeconds()-start)/float64(b.N), "cpu-ms/op")
}
