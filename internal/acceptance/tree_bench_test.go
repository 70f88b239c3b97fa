//go:build unix

package acceptance

import (
	"context"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/network"
)

// BenchmarkIncremental verifies a network whose weights have moved by up to 0.1%, afresh and from the
// original's tree, on one thread. Decoding the tree counts. It reports the geometric mean of the
// speed-ups and the ratio of the total times; -v lists the instances.
func BenchmarkIncremental(b *testing.B) {
	for _, family := range incrementalInstances {
		b.Run(family.name, func(b *testing.B) {
			var logs, afresh, again, runs float64
			for b.Loop() {
				for _, instance := range family.instances {
					model, prop, _ := strings.Cut(instance, " ")
					fresh, reused := reverify(b, family.suite, model, prop)
					logs, afresh, again, runs = logs+math.Log(fresh/reused), afresh+fresh, again+reused, runs+1
				}
			}
			b.ReportMetric(math.Exp(logs/runs), "mean-speed-up")
			b.ReportMetric(afresh/again, "total-speed-up")
			b.ReportMetric(afresh/float64(b.N), "s-afresh")
		})
	}
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

// reverify returns the CPU seconds that a changed network takes afresh, and from the original's tree.
func reverify(b *testing.B, suite, model, prop string) (fresh, reused float64) {
	net, q := sharedInstance(b, suite, model, prop)
	verify := func(net *network.Network, o lodestar.Options, saved []byte) (lodestar.Result, float64) {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		start := cpuSeconds()
		if o.Threads = 1; saved != nil {
			o.FromTree = decodeTree(b, saved)
		}
		result, err := lodestar.Verify(ctx, net, q, o)
		if err != nil || result.Verdict != lodestar.Sat && result.Verdict != lodestar.Unsat {
			b.Fatal(model, prop, result.Verdict, err)
		}
		return result, cpuSeconds() - start
	}
	original, _ := verify(net, lodestar.Options{SaveTree: true}, nil)
	net = perturbed(net, 1e-3, 1)
	want, fresh := verify(net, lodestar.Options{}, nil)
	got, reused := verify(net, lodestar.Options{}, encodeTree(b, original.Tree))
	if got.Verdict != want.Verdict {
		b.Fatalf("%s %s: %v from the tree, and %v afresh", model, prop, got.Verdict, want.Verdict)
	}
	b.Logf("%s %s: %v, %d leaves; %.3f s and %d nodes afresh, %.3f s and %d from the tree",
		model, prop, got.Verdict, leavesOf(b, original.Tree), fresh, want.Nodes, reused, got.Nodes)
	return fresh, reused
}

// incrementalInstances each take at least 200 nodes afresh. They are grouped by what decides them.
var incrementalInstances = []struct {
	name, suite string
	instances   []string
}{
	{"inputs", "acasxu", []string{
		"ACASXU_run2a_2_8_batch_2000 prop_1", "ACASXU_run2a_3_6_batch_2000 prop_1", "ACASXU_run2a_4_6_batch_2000 prop_1",
		"ACASXU_run2a_4_7_batch_2000 prop_1", "ACASXU_run2a_4_9_batch_2000 prop_1", "ACASXU_run2a_3_3_batch_2000 prop_2",
		"ACASXU_run2a_4_2_batch_2000 prop_2", "ACASXU_run2a_1_1_batch_2000 prop_6", "ACASXU_run2a_3_3_batch_2000 prop_9",
	}},
	{"programs", "safenlp", []string{
		"ruarobot/perturbations_0 ruarobot/hyperrectangle_617", "ruarobot/perturbations_0 ruarobot/hyperrectangle_405",
		"medical/perturbations_0 medical/hyperrectangle_1739",
	}},
	{"cuts", "oliva_cifar", []string{
		"cifar_deep_kw cifar_deep_kw-img6139-eps0.0431372549019607", "cifar_deep_kw cifar_deep_kw-img7156-eps0.0274509803921568",
		"cifar_deep_kw cifar_deep_kw-img8163-eps0.0509803921568627", "cifar_wide_kw cifar_wide_kw-img8163-eps0.0431372549019607",
	}},
	{"refinement", "mnistfc", []string{
		"mnist-net_256x4 prop_3_0.03", "mnist-net_256x4 prop_9_0.03", "mnist-net_256x4 prop_4_0.05",
		"mnist-net_256x4 prop_8_0.05", "mnist-net_256x6 prop_5_0.03",
	}},
	{"counterexamples", "acasxu", []string{
		"ACASXU_run2a_1_3_batch_2000 prop_2", "ACASXU_run2a_1_6_batch_2000 prop_2",
	}},
}
