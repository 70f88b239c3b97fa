package certificate

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

// readBack returns the steps of a file that has the given bytes and then an End.
func readBack(t *testing.T, data []byte, count int) (steps []Step, _ error) {
	var file bytes.Buffer
	w, err := NewWriter(&file, Header{Arithmetic: "real"})
	if err != nil {
		t.Fatal(err)
	}
	w.Write((&Step{Kind: End, Other: count}).Append(data))
	w.Close()
	r, err := NewReader(&file)
	for err == nil {
		var s Step
		if err = r.Read(&s); s.Kind == End {
			break
		}
		steps = append(steps, s)
	}
	return steps, err
}

func TestARunIsReadAsItsSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, n := range []int{1, 7, MaxRun} {
		run := Run{Rule: Rule(random.IntN(int(Cited)))}
		for range n {
			subject := Subject{Lower + Side(random.IntN(2)), random.IntN(1 << 20)}
			run.Claims = append(run.Claims, Claim{subject, math.Ldexp(random.NormFloat64(), random.IntN(2000)-1060)})
		}
		steps, err := readBack(t, run.Append(run.Append(nil)), 2*n)
		if err != nil || len(steps) != 2*n {
			t.Fatalf("two runs of %d gave %d steps: %v", n, len(steps), err)
		}
		for i, s := range steps {
			if s.Kind != Bound || s.Rule != run.Rule || (Claim{s.Subject, s.Value}) != run.Claims[i%n] {
				t.Fatalf("%+v was read as %+v", run.Claims[i%n], s)
			}
		}
	}
}

func TestMalformedRunsAreRefused(t *testing.T) {
	one := func(index int, value float64) []Claim { return []Claim{{Subject{Lower, index}, value}} }
	long := make([]Claim, MaxRun+1)
	for i := range long {
		long[i].Side = Lower
	}
	for name, run := range map[string]Run{
		"empty": {}, "long": {Claims: long}, "cited": {Cited, one(0, 1)}, "negative": {Lines, one(-1, 1)},
		"infinite": {Lines, one(0, math.Inf(1))}, "NaN": {Lines, one(0, math.NaN())},
	} {
		if _, err := readBack(t, run.Append(nil), len(run.Claims)); err == nil {
			t.Errorf("the %s run was read", name)
		}
	}
}
