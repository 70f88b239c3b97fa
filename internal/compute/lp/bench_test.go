package lp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// BenchmarkNewObjective is the work of star sets: one polytope, many directions.
func BenchmarkNewObjective(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, p := range []*problem{generic(rng, 5, 20), triangles(rng, 5, 5, 6), triangles(rng, 5, 5, 20)} {
		b.Run(fmt.Sprintf("%dx%d", len(p.rows), len(p.lo)), func(b *testing.B) {
			var s Solver
			p.load(&s)
			n, pivots, i := len(p.lo), 0, 0
			costs := vector(n*256, rng.NormFloat64)
			for ; b.Loop(); i++ {
				s.SetObjective(costs[i%256*n:][:n])
				pivots += s.Minimize(b.Context()).Pivots
			}
			b.ReportMetric(float64(pivots)/float64(i), "pivots/op")
		})
	}
}

// BenchmarkBranch is the work of branch and bound: fix a neuron's phase, free an older one, solve again.
func BenchmarkBranch(b *testing.B) {
	for _, size := range [][3]int{{30, 1, 60}, {784, 2, 80}, {3000, 2, 200}} {
		rng := rand.New(rand.NewPCG(1, 1))
		inputs, neurons := size[0], size[1]*size[2]
		p := triangles(rng, inputs, size[1], size[2])
		for j := range inputs {
			p.cost[j] /= float64(inputs)
		}
		b.Run(fmt.Sprintf("%dx%d", len(p.rows), len(p.lo)), func(b *testing.B) {
			var s Solver
			p.load(&s)
			s.Minimize(b.Context())
			var fixed [8]int
			pivots, i := 0, 0
			for ; b.Loop(); i++ {
				k := fixed[i%8]
				s.SetBounds(inputs+k, 0, p.hi[inputs+k])
				s.SetRowBounds(2*k, p.rowLo[2*k], math.Inf(1))
				k = rng.IntN(neurons)
				if fixed[i%8] = k; i%3 == 0 {
					s.SetBounds(inputs+k, 0, 0)
				} else {
					s.SetRowBounds(2*k, p.rowLo[2*k], p.rowLo[2*k])
				}
				pivots += s.Minimize(b.Context()).Pivots
			}
			b.ReportMetric(float64(pivots)/float64(i), "pivots/op")
		})
	}
}
