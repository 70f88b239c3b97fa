package lodestar_test

import (
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/sample"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// sliced decides q in the shortest slices, each on a random one of two slicers, and counts them.
func sliced(t *testing.T, s sample.Source, net *network.Network, q *property.Query, o lodestar.Options) (_ lodestar.Verdict, slices int) {
	var slicers [2]*lodestar.Slicer
	for i := range slicers {
		var err error
		if slicers[i], err = lodestar.NewSlicer(t.Context(), []*network.Network{net}, q, o); err != nil {
			t.Fatal(err)
		}
	}
	for queue := []lodestar.Part{{}}; len(queue) > 0; queue = queue[1:] {
		var part lodestar.Part
		data, _ := queue[0].MarshalBinary()
		if err := part.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		result, rest, err := slicers[s.IntN(2)].Search(t.Context(), part, 0)
		if slices++; err != nil || slices > 1e4 {
			t.Fatalf("error %v after %d slices", err, slices)
		}
		if result.Verdict == lodestar.Sat {
			return slicers[0].Replay(result.Counterexample.Inputs).Verdict, slices
		} else if result.Verdict != lodestar.Unsat {
			return result.Verdict, slices
		}
		for _, p := range rest {
			queue = append(queue, p.Deal(1+s.IntN(3))...)
		}
	}
	return lodestar.Unsat, slices
}

func TestSlicesCoverTheQuery(t *testing.T) {
	for _, o := range everyBrancher {
		o.Threads = 1
		extra := 0
		nearTies(t, func(s sample.Source, net *network.Network, unsat, sat *property.Query) {
			for _, want := range []lodestar.Verdict{lodestar.Unsat, lodestar.Sat} {
				q := map[lodestar.Verdict]*property.Query{lodestar.Unsat: unsat, lodestar.Sat: sat}[want]
				got, slices := sliced(t, s, net, q, o)
				if extra += slices - 1; got != want {
					t.Errorf("with %+v: %v, want %v", o, got, want)
				}
			}
		})
		if extra < 20 {
			t.Errorf("with %+v: only %d cuts, which tests little", o, extra)
		}
	}
}

func TestReplayRefusesOtherPoints(t *testing.T) {
	net, layers := randomChain(t, sample.New(1))
	s, err := lodestar.NewSlicer(t.Context(), []*network.Network{net}, levelQuery(t, exactMinimum(layers)-1e-4, 1), lodestar.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, x := range [][]float64{nil, {0, 0}, {-100, 100}, {0, 0, 0}} {
		if got := s.Replay(x); got.Verdict != lodestar.Unknown {
			t.Errorf("%v gives %v", x, got.Verdict)
		}
	}
}

func TestSlicesCoverManyBoxes(t *testing.T) {
	for seed := range 4 {
		s := sample.New(seed)
		net, layers := randomChain(t, s)
		least := exactMinimum(layers)
		for want, level := range map[lodestar.Verdict]float64{lodestar.Sat: least + 1e-4, lodestar.Unsat: least - 1e-4} {
			if got, _ := sliced(t, s, net, levelQuery(t, level, 512), everyBrancher[0]); got != want {
				t.Errorf("seed %d: %v, want %v", seed, got, want)
			}
		}
	}
}
