package solve

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// inSlices decides a set in the shortest slices, each on a random one of two slicers, and counts them.
func inSlices(t *testing.T, set *problem.Set, c Config) (_ Result, slices int) {
	rng, all := rand.New(rand.NewPCG(1, 2)), refuted(0)
	slicers := [2]*Slicer{NewSlicer(set, c), NewSlicer(set, c)}
	for queue := []Part{slicers[0].Whole()}; len(queue) > 0 && all.Witness == nil; queue = queue[1:] {
		var part Part
		if err := part.UnmarshalBinary(fixture.Must(queue[0].MarshalBinary())); err != nil || !slicers[0].Has(part) || slices > 1e5 {
			t.Fatalf("part %+v with error %v after %d slices", part, err, slices)
		}
		result, rest := slicers[rng.IntN(2)].Run(t.Context(), part, 0)
		all = all.And(result)
		for _, p := range rest {
			queue = append(queue, p.Deal(rng.IntN(4))...)
		}
		slices++
	}
	return all, slices
}

func TestSlicesCoverTheSet(t *testing.T) {
	net := chain(network.ReLU, 3, 10, 10)
	top := peak(net)
	for name, steer := range map[string]func(*Config){
		"halving":  func(*Config) {},
		"learning": func(c *Config) { c.Method, c.Bound = option.MethodBaB, option.BoundLP },
		"programs": func(c *Config) {
			c.Method, c.Bound, c.Branch, c.Threads = option.MethodBaB, option.BoundLP, option.BranchFixed, 2
		},
		"dual": func(c *Config) { c.Method, c.Bound, c.Budget.FirstTree = option.MethodBaB, option.BoundDual, 2 },
	} {
		c := oneThread()
		c.NoAttack = true
		steer(&c)
		for _, strips := range []int{1, 2, 2 * manyBoxes} {
			if r, slices := inSlices(t, reaches(net, top+0.011, strips), c); !proved(r) || slices < 2 && c.Threads == 1 {
				t.Errorf("%s on %d boxes, above the peak: %+v in %d slices", name, strips, r, slices)
			}
			set := reaches(net, top-1e-4, strips)
			if r, _ := inSlices(t, set, c); r.Witness == nil || witness.Confirm(set, r.Witness.Inputs) == nil {
				t.Errorf("%s on %d boxes, below the peak: %+v", name, strips, r)
			}
		}
	}
}

func TestConfirmRefusesOtherPoints(t *testing.T) {
	net := chain(network.ReLU, 2, 10)
	set := reaches(net, peak(net)+0.02, 1)
	for _, x := range [][]float64{nil, {0, 0}, {-100, 100}, {100, -100}, {100, 100}, {-100, -100}, {0, 0, 0}} {
		if witness := witness.Confirm(set, x); witness != nil {
			t.Errorf("%v gives %+v", x, witness)
		}
	}
}

func TestOverflowStandsInTheWayOfEveryProof(t *testing.T) {
	huge := fixture.Dense(network.Float32, [][]float64{{0x1p90, 0x1p90, 0}})
	net := fixture.Chain(network.Float32, network.Shape{1, 2}, huge, network.Tanh)
	for _, strips := range []int{1, manyBoxes} {
		set := reaches(net, 2, strips)
		if r := All(t.Context(), set, oneThread()); !proved(r) {
			t.Fatalf("%d boxes in real arithmetic: %+v", strips, r)
		}
		set = fixture.Must(problem.NewIn(t.Context(), set.Networks, set.Query, problem.Float32, 1))
		sliced, _ := inSlices(t, set, oneThread())
		for _, r := range []Result{All(t.Context(), set, oneThread()), sliced} {
			if r.Doubt == nil || !strings.Contains(r.Doubt.Error(), "overflow") {
				t.Errorf("%d boxes: %+v", strips, r)
			}
		}
	}
}

func TestASmoothSearchRunsUncut(t *testing.T) {
	net, c := chain(network.Atan, 40, 8), oneThread()
	c.Budget.Nodes = 100
	set := reaches(net, peak(net)+0.011, 1)
	whole := All(t.Context(), set, c)
	whole.Arithmetic = "" // the sum of the slices has none
	if sliced, slices := inSlices(t, set, c); !reflect.DeepEqual(sliced, whole) || slices != 1 || !errors.Is(whole.Doubt, ErrSpent) {
		t.Errorf("%d slices give %+v, and the whole %+v", slices, sliced, whole)
	}
}
