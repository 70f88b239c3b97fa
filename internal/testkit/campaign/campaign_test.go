package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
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
	outcome, _ = attemptIn(m, set, t, hurried)
	return outcome
}

// attemptIn also returns the arithmetic that a proof claims.
func attemptIn(m method, set *problem.Set, t turn, hurried bool) (outcome string, claimed problem.Arithmetic) {
	limit := time.Second / 10
	if t.gpu != nil {
		limit *= 50 // tiny batches are slow there
	}
	if hurried {
		limit = time.Duration(t.IntN(400)) * time.Microsecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	r := m.run(ctx, set, t)
	return outcomeOf(ctx, r), cmp.Or(r.Arithmetic, set.Arithmetic)
}

func outcomeOf(ctx context.Context, r solve.Result) string {
	switch {
	case r.Witness != nil:
		return "found a counterexample"
	case r.Doubt == nil:
		return proved
	case ctx.Err() != nil:
		return "cut off"
	case errors.Is(r.Doubt, solve.ErrSpent):
		return "spent its nodes"
	}
	return "left it open"
}

// The solver's programs have rows so padded that they hide the simplex's own rounding. These have none:
// in whole numbers, every row is tight at the planted point, which is optimal.
func TestPlantedPrograms(t *testing.T) {
	for i := range seeds(t, 200) {
		random := rand.New(rand.NewPCG(uint64(i), 1))
		draw := func(n int) (v []float64) {
			for range n {
				v = append(v, float64(random.IntN(1<<20)-1<<19))
			}
			return v
		}
		var program lp.Solver
		k, point := kernel.Active[float64](), draw(2+i%5)
		for range point {
			program.AddVariable(-1<<20, 1<<20)
		}
		cost := make([]float64, len(point))
		for range len(point) + i%3 {
			row := draw(len(point))
			program.AddRow(row, k.Dot(row, point), math.Inf(1))
			k.Axpy(cost, row, float64(random.IntN(8)))
		}
		program.SetObjective(cost)
		if r := program.Minimize(t.Context()); r.Bound > k.Dot(cost, point) || r.Status == lp.Failed {
			t.Errorf("false bound: program %d has the optimum %v, and gives %+v", i, k.Dot(cost, point), r)
		}
	}
}

func TestCampaign(t *testing.T) {
	ops, all, variants := operators(), methods(), kernel.Variants()
	defer kernel.Use(variants[0].Name)
	outcomes, controls, proofs := tally{}, tally{}, tally{}
	for i := range seeds(t, usualInstances) {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		m, variant := all[i%len(all)], variants[i/len(all)%len(variants)].Name
		if err := kernel.Use(variant); err != nil {
			t.Fatal(err)
		}
		in, set := plant(random, ops)
		turn := turn{random, in, in.short && random.IntN(2) == 0 || random.IntN(200) == 0, nil}
		outcome := attempt(m, set, turn, random.IntN(32) == 0)
		outcomes[outcome]++
		if outcome == proved {
			t.Errorf("false proof: instance %d (%s) by %s on %s", i, in.name, m.name, variant)
		}
		if set.Len() > 0 && (m.name == "stages" || random.IntN(8) == 0) {
			if neuron, found := in.excluded(t.Context(), set.At(0), nil); found {
				t.Errorf("false bound: instance %d (%s) at neuron %v on %s", i, in.name, neuron, variant)
			}
		}
		// A method that never closed a search would pass. So some instances are tried again with the
		// point out of reach, until each method has proved one, and then for the record.
		if proofs[m.name] == 0 || random.IntN(16) == 0 {
			if set, err := in.problems(1e-3); err == nil {
				outcome := attempt(m, set, turn, false)
				controls[outcome]++
				if outcome == proved {
					proofs[m.name]++
				}
			}
		}
	}
	t.Logf("planted:%v\nwith the point out of reach:%v", outcomes, controls)
	for _, m := range all {
		if proofs[m.name] == 0 && full(t) {
			t.Errorf("%s proved nothing, so the campaign does not test it", m.name)
		}
	}
}
