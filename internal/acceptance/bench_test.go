package acceptance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
)

// BenchmarkNodes measures the node rate of each brancher, on one thread and on two.
func BenchmarkNodes(b *testing.B) {
	for _, c := range []struct{ name, suite, model, property string }{
		{"inputs", "acasxu", "ACASXU_run2a_3_3_batch_2000", "prop_2"},
		{"dual", "oval21", "cifar_base_kw", "cifar_base_kw-img590-eps0.03228758169934641"},
		{"learner", "sat_relu", "unsat_v83_c140", "unsat_v83_c140"},
	} {
		for threads := 1; threads <= 2; threads++ {
			b.Run(fmt.Sprintf("%s/threads=%d", c.name, threads), func(b *testing.B) {
				net, q := sharedInstance(b, c.suite, c.model, c.property)
				var nodes int64
				for b.Loop() {
					result, err := lodestar.Verify(b.Context(), net, q, lodestar.Options{Threads: threads})
					if err != nil || result.Verdict != lodestar.Unsat {
						b.Fatal(result.Verdict, err)
					}
					nodes += result.Nodes
				}
				b.ReportMetric(float64(nodes)/b.Elapsed().Seconds(), "nodes/s")
			})
		}
	}
}

// BenchmarkOrders is the experiment of the Oliva paper: with the attack off, how many nodes and how long
// each order needs to find a counterexample. It takes sat instances of the two suites whose roots do
// not give one away, in the published configuration (MNIST, two layers) or with the dual bound. A run that
// passes a second counts with what it had used by then.
func BenchmarkOrders(b *testing.B) {
	dual := lodestar.Options{Threads: 1, Search: lodestar.Search{Bound: lodestar.BoundDual, Branch: lodestar.BranchFixed, NoAttack: true}}
	for _, c := range []struct {
		name, suite, model string
		options            lodestar.Options
	}{
		{"mnist-lp", "oliva_mnist", "256x2", published("")},
		{"mnist-dual", "oliva_mnist", "", dual},
		{"cifar-dual", "oliva_cifar", "base", dual},
	} {
		b.Run(c.name, func(b *testing.B) {
			searches := rootless(b, c.suite, c.model, c.options)
			for _, order := range []lodestar.Order{lodestar.OrderBFS, lodestar.OrderGreedy, lodestar.OrderMCTS, lodestar.OrderAnneal, ""} {
				b.Run(cmp.Or(string(order), "default"), func(b *testing.B) { compareOrder(b, searches, c.options, order) })
			}
		})
	}
}

type searchFunc func(lodestar.Options) (lodestar.Result, time.Duration)

// rootless returns the first ten sat instances of a suite that need more than their roots.
func rootless(b *testing.B, suite, model string, o lodestar.Options) (searches []searchFunc) {
	o.Memory = 1 // too little to split a root
	for _, row := range sharedAnswers(b, suite) {
		if row[2] != "sat" || !strings.Contains(row[0], model) || len(searches) == 10 {
			continue
		}
		net, q := sharedInstance(b, suite, row[0][len("onnx/"):len(row[0])-len(".onnx")], row[1][len("vnnlib/"):len(row[1])-len(".vnnlib")])
		search := func(o lodestar.Options) (lodestar.Result, time.Duration) {
			ctx, cancel := context.WithTimeout(b.Context(), time.Second)
			defer cancel()
			start := time.Now()
			result, err := lodestar.Verify(ctx, net, q, o)
			if err != nil || result.Verdict == lodestar.Unsat {
				b.Fatal(row, result.Verdict, err)
			}
			return result, time.Since(start)
		}
		if root, _ := search(o); root.Verdict == lodestar.Unknown {
			searches = append(searches, search)
		}
	}
	return searches
}

func compareOrder(b *testing.B, searches []searchFunc, o lodestar.Options, order lodestar.Order) {
	seeds := uint64(1)
	if o.Order = order; order == lodestar.OrderAnneal {
		seeds = 5
	}
	var found, seconds float64
	var nodes []float64
	for b.Loop() {
		for _, search := range searches {
			for o.Seed = range seeds {
				result, took := search(o)
				if nodes, seconds = append(nodes, float64(result.Nodes)), seconds+took.Seconds(); result.Verdict == lodestar.Sat {
					found++
				}
			}
		}
	}
	runs := float64(b.N) * float64(seeds)
	slices.Sort(nodes)
	b.ReportMetric(float64(len(searches)), "instances")
	b.ReportMetric(found/runs, "found")
	b.ReportMetric(nodes[len(nodes)/2], "median-nodes")
	b.ReportMetric(seconds/runs, "seconds")
}
