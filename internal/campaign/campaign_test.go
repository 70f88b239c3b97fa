// Package campaign hunts for false proofs. It plants a counterexample where only a sound search can keep
// it, and gives each instance to the next method and kernel variant in turn, with the attack off.
// docs/soundness.md describes it.
package campaign

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/kernel"
	"github.com/lodestar-verifier/lodestar/internal/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
)

var (
	first     = flag.Int("first", 0, "the number of the first instance, which is its seed")
	instances = flag.Int("instances", 2000, "how many instances to plant")
)

// A tally counts outcomes by name.
type tally map[string]int

func (t tally) String() (text string) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		text += fmt.Sprintf("\n%7d %s", t[name], name)
	}
	return text
}

const proved = "proved"

// attempt runs a method. Its work is counted, so the deadline only ends a stray run of stars; but a
// hurried one is cut off at a random moment.
func attempt(m method, set *problem.Set, t turn, hurried bool) (outcome string) {
	limit := time.Second / 10
	if hurried {
		limit = time.Duration(t.IntN(400)) * time.Microsecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	switch r := m.run(ctx, set, t); {
	case r.Witness != nil:
		return "found a counterexample"
	case r.Doubt == nil && set.CheckOverflow(ctx) == nil:
		return proved
	case ctx.Err() != nil:
		return "cut off"
	case errors.Is(r.Doubt, solve.ErrSpent):
		return "spent its nodes"
	}
	return "left it open"
}

func TestCampaign(t *testing.T) {
	ops, all, variants := operators(), methods(), kernel.Variants()
	defer kernel.Use(variants[0].Name)
	outcomes, controls, proofs := tally{}, tally{}, tally{}
	for i := *first; i < *first+*instances && !t.Failed(); i++ {
		random, m, variant := rand.New(rand.NewPCG(uint64(i), 0)), all[i%len(all)], variants[i/len(all)%len(variants)].Name
		if err := kernel.Use(variant); err != nil {
			t.Fatal(err)
		}
		in, set := plant(random, ops)
		turn := turn{random, in.short && random.IntN(2) == 0 || random.IntN(200) == 0}
		outcome := attempt(m, set, turn, random.IntN(32) == 0)
		if outcomes[outcome]++; outcome == proved {
			t.Errorf("false proof: instance %d (%s) by %s on %s", i, in.name, m.name, variant)
		}
		if in.values != nil && set.Len() > 0 && (m.name == "stages" || random.IntN(8) == 0) {
			if neuron, found := in.excluded(t.Context(), set.At(0)); found {
				t.Errorf("false bound: instance %d (%s) at neuron %v on %s", i, in.name, neuron, variant)
			}
		}
		// A method that never closed a search would pass. So some instances are tried again with the
		// point out of reach, until each method has proved one, and then for the record.
		if proofs[m.name] == 0 || random.IntN(16) == 0 {
			if set, err := in.problems(1e-3); err == nil && in.arithmetic == problem.Real {
				outcome := attempt(m, set, turn, false)
				if controls[outcome]++; outcome == proved {
					proofs[m.name]++
				}
			}
		}
	}
	t.Logf("planted:%v\nwith the point out of reach:%v", outcomes, controls)
	for _, m := range all {
		if proofs[m.name] == 0 && *instances >= 2000 && !t.Failed() {
			t.Errorf("%s proved nothing, so the campaign does not test it", m.name)
		}
	}
}
