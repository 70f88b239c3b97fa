package acceptance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

func needGPU(tb testing.TB) {
	if _, err := cuda.Open(1 << 30); errors.Is(err, cuda.ErrAbsent) {
		tb.Skip(err)
	}
}

func onGPU(threads int) lodestar.Options {
	return lodestar.Options{Device: lodestar.DeviceCUDA, Threads: threads, Search: lodestar.Search{Bound: lodestar.BoundDual, NoAttack: true}}
}

func TestDeviceMissingIsAnError(t *testing.T) {
	if _, err := cuda.Open(1 << 30); err == nil {
		t.Skip("there is a GPU")
	}
	net, _ := randomChain(t, sample.New(0))
	_, err := lodestar.Verify(t.Context(), net, levelQuery(t, 0, 1), onGPU(1))
	if !errors.Is(err, cuda.ErrAbsent) || !strings.Contains(err.Error(), "choose the device auto or cpu") {
		t.Errorf("got the error %v", err)
	}
	if err := onGPU(1).Validate(); !errors.Is(err, cuda.ErrAbsent) {
		t.Errorf("Validate gave %v", err)
	}
}

func TestDeviceAutoLeavesEasyQueriesToTheCPU(t *testing.T) {
	net, layers := randomChain(t, sample.New(0))
	o := lodestar.Options{Device: lodestar.DeviceAuto, Warn: func(err error) { t.Error(err) }, Search: lodestar.Search{Bound: lodestar.BoundDual}}
	if got := mustVerify(t, net, levelQuery(t, exactMinimum(layers)-1e-4, 1), o, lodestar.Unsat); got.GPU != "" {
		t.Errorf("it used %s", got.GPU)
	}
}

func TestDeviceVerdictsCertificatesAndTrees(t *testing.T) {
	needGPU(t)
	used := 0
	nearTies(t, func(s sample.Source, net *network.Network, unsat, sat *property.Query) {
		o := onGPU([]int{1, 2, cuda.Streams + 2}[s.IntN(3)])
		o.Warn = func(err error) { t.Error(err) }
		attacking, saving, proving, certificate := o, o, o, new(bytes.Buffer)
		attacking.NoAttack, saving.SaveTree, proving.Proof = false, true, certificate

		mustVerify(t, net, sat, o, lodestar.Sat)
		mustVerify(t, net, sat, attacking, lodestar.Sat)
		if mustVerify(t, net, unsat, proving, lodestar.Unsat).GPU != "" {
			used++
		}
		if _, err := lodestar.Check(t.Context(), net, unsat, certificate, lodestar.Options{}); err != nil {
			t.Error(err)
		}
		o.FromTree = mustVerify(t, net, unsat, saving, lodestar.Unsat).Tree
		mustVerify(t, net, sat, o, lodestar.Sat)
		mustVerify(t, net, unsat, o, lodestar.Unsat)
	})
	if used < 20 {
		t.Errorf("only %d proofs used the GPU", used)
	}
}

// The stand-in for the driver can fail from any launch on. Each failure gets a process of its own.
func TestDeviceFailureChangesNoVerdict(t *testing.T) {
	needGPU(t)
	net, unsat, sat := splitSearch(t)
	if os.Getenv("STAND_IN_FAILS") != "" {
		o, certificate := onGPU(2), new(bytes.Buffer)
		o.Warn = func(err error) { fmt.Println(err) }
		mustVerify(t, net, sat, o, lodestar.Sat)
		mustVerify(t, net, unsat, o, lodestar.Unsat)
		o.Proof = certificate
		mustVerify(t, net, unsat, o, lodestar.Unsat)
		if _, err := lodestar.Check(t.Context(), net, unsat, certificate, lodestar.Options{}); err != nil {
			t.Error(err)
		}
		return
	}
	if mustVerify(t, net, unsat, onGPU(2), lodestar.Unsat).GPU != "stand-in" {
		t.Skip("a real GPU cannot be made to fail")
	}
	launch := 1
	for warned := true; warned; launch += 1 + launch/12 {
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), fmt.Sprint("STAND_IN_FAILS=", launch))
		out, err := child.CombinedOutput()
		if err != nil {
			t.Fatalf("failing at launch %d: %v\n%s", launch, err, out)
		}
		warned = bytes.Contains(out, []byte("the GPU failed, so the CPU took over: cuLaunchKernel"))
	}
	if launch < 2000 {
		t.Errorf("the warnings stopped at launch %d, before the searches could have ended", launch)
	}
}

// splitSearch returns the first near tie whose proof takes several splits.
func splitSearch(t *testing.T) (net *network.Network, unsat, sat *property.Query) {
	for seed := 0; ; seed++ {
		net, layers := randomChain(t, sample.New(seed))
		least, o := exactMinimum(layers), onGPU(1)
		unsat, o.Device = levelQuery(t, least-1e-4, 1), lodestar.DeviceCPU
		if mustVerify(t, net, unsat, o, lodestar.Unsat).Nodes > 20 {
			return net, unsat, levelQuery(t, least+1e-4, 1)
		}
	}
}

// BenchmarkDevices measures the node rate of the GPU and of all cores, on searches that outlast ten seconds.
func BenchmarkDevices(b *testing.B) {
	needGPU(b)
	for _, c := range []struct{ suite, model, property string }{
		{"oval21", "cifar_deep_kw", "cifar_deep_kw-img2399-eps0.038562091503267976"},
		{"cifar10_resnet", "resnet_4b", "prop_4_eps_0.004"},
	} {
		for _, device := range []lodestar.Device{lodestar.DeviceCPU, lodestar.DeviceCUDA} {
			b.Run(fmt.Sprint(c.suite, "/", device), func(b *testing.B) {
				net, q := sharedInstance(b, c.suite, c.model, c.property)
				var nodes int64
				for b.Loop() {
					ctx, cancel := context.WithTimeout(b.Context(), 10*time.Second)
					result, err := lodestar.Verify(ctx, net, q, lodestar.Options{Device: device})
					if cancel(); err != nil {
						b.Fatal(err)
					}
					nodes += result.Nodes
				}
				b.ReportMetric(float64(nodes)/b.Elapsed().Seconds(), "nodes/s")
			})
		}
	}
}
