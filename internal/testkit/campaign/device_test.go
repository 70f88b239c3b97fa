package campaign

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
)

// TestCampaignOnDevice gives the same instances to the methods that use a GPU, and counts those that reach it.
func TestCampaignOnDevice(t *testing.T) {
	if _, err := cuda.Open(memory); errors.Is(err, cuda.ErrAbsent) {
		t.Skip(err)
	}
	all := append(searching(brancher{"dual trial", option.MethodBaB, option.BoundDual, option.BranchTrial}),
		method{"stages", stages},
		searching(brancher{"dual score", option.MethodBaB, option.BoundDual, option.BranchScore})[0])
	ops, outcomes, controls := operators(), tally{}, tally{}
	var mu sync.Mutex
	parallel.For(min(runtime.GOMAXPROCS(0), cuda.Streams), *instances, func(_, i int) {
		i += *first
		session, err := cuda.Open(memory)
		if err != nil {
			t.Error(err)
			return
		}
		random, m := rand.New(rand.NewPCG(uint64(i), 0)), all[i%len(all)]
		in, set := plant(random, ops)
		turn := turn{random, in, in.short && random.IntN(2) == 0, session}
		outcome, control := attempt(m, set, turn, random.IntN(32) == 0), "not tried"
		if outcome == proved {
			t.Errorf("false proof: instance %d (%s) by %s", i, in.name, m.name)
		}
		if set.Len() > 0 && m.name == "stages" {
			if neuron, found := in.excluded(t.Context(), set.At(0), turn.device()); found {
				t.Errorf("false bound: instance %d (%s) at neuron %v", i, in.name, neuron)
			}
		}
		if set, err := in.problems(1e-3); err == nil && random.IntN(8) == 0 {
			control = attempt(m, set, turn, false)
		}
		if used, err := session.Close(); err != nil {
			t.Error(err)
		} else if used != "" {
			mu.Lock()
			defer mu.Unlock()
			outcomes[outcome]++
			controls[control]++
		}
	})
	t.Logf("planted, of those that reached the GPU:%v\nwith the point out of reach:%v", outcomes, controls)
	if (controls[proved] == 0 || outcomes["cut off"] > *instances/10) && *instances >= 500 {
		t.Error("too few searches ended, so the campaign does not test the GPU")
	}
}
