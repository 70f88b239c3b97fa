package cuda_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/dual"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
)

// A variant runs whole passes. The GPU's kernels fuse what the CPU's do one by one, so this is where
// all of them meet: each is compared with the portable kernels.
type variant struct {
	bounder crown.Bounder
	walker  attack.Walker
}

func stream(tb testing.TB) *cuda.Stream {
	session, err := cuda.Open(1 << 30)
	if errors.Is(err, cuda.ErrAbsent) {
		tb.Skip(err)
	} else if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if _, err := session.Close(); err != nil {
			tb.Error(err)
		}
	})
	return session.Stream(0)
}

// A record is what a variant computed, by name.
type record map[string][]float64

func note[T float32 | float64](r record, name string, values ...T) {
	for _, v := range values {
		r[name] = append(r[name], float64(v))
	}
}

// matchesPortable runs work on each variant. Rounding can break a tie either way, so a few numbers may
// differ; but none of the float64 bounds, named exact, nor of the first float32 pass.
func matchesPortable(t *testing.T, work func(v variant, seed int, r record)) {
	run := func(kernels string, v func() variant) record {
		if err := kernel.Use(kernels); err != nil {
			t.Fatal(err)
		}
		r := record{}
		for seed := range 40 {
			work(v(), seed, r)
		}
		return r
	}
	defer kernel.Use(kernel.Variants()[0].Name)
	host := func() variant { return variant{new(crown.Host), new(attack.Host)} }
	want := run("portable", host)
	for _, v := range kernel.Variants() {
		t.Run(v.Name, func(t *testing.T) { compare(t, run(v.Name, host), want) })
	}
	t.Run("cuda", func(t *testing.T) {
		s := stream(t)
		compare(t, run("portable", func() variant { return variant{s, s.Walker()} }), want)
	})
}

func compare(t *testing.T, got, want record) {
	for name, wanted := range want {
		tolerance, share := 1e-3, 0.002
		if name == "exact" {
			tolerance, share = 1e-12, 0
		} else if name == "first" {
			tolerance, share = 1e-4, 0
		}
		if len(got[name]) != len(wanted) {
			t.Fatalf("%s: %d numbers, want %d", name, len(got[name]), len(wanted))
		}
		wrong, worst := 0, 0.0
		for i, v := range wanted {
			gap := math.Abs(got[name][i]-v) / (1 + math.Abs(v))
			if worst = max(worst, gap); !(gap <= tolerance) {
				wrong++
			}
		}
		t.Logf("%s: %d of %d differ by over %g, and the most by %.2g", name, wrong, len(wanted), tolerance, worst)
		if float64(wrong) > share*float64(len(wanted)) {
			t.Errorf("%s: too many differ", name)
		}
	}
}

// region returns a pruned region with unstable ReLUs, and every other time with cuts.
func region(t testing.TB, seed int) *layered.Region {
	for try := seed; ; try += 1000 {
		s := sample.New(try)
		g := s.Graph(true)
		r := layered.Compile(g).Over(s.Box(g.Inputs())).Region
		new(crown.Tightener).Tighten(t.Context(), r, crown.Schedule{})
		if r = new(reduce.Pruner).Prune(r).Region; r.Free() < 8 {
			continue
		} else if seed%2 == 0 {
			return r
		}
		if r = dual.Separate(t.Context(), &branch.Goal{Region: r, Cases: [][]int{{0}}, Open: []int{0}}, 1); r != nil {
			return r
		}
	}
}

// batch returns lanes with random mixes and splits, and parameters that need clamping. Slot 0 is never split.
func batch(r *layered.Region, s sample.Source, lanes int) *crown.Batch {
	b := &crown.Batch{Region: r, Scales: slices.Repeat([]float32{0.7}, len(r.Layers)), Mixes: make([]crown.Mix, lanes)}
	for lane := range lanes {
		b.Mixes[lane].Reset(s.Perm(3)[:1+s.IntN(3)], nil)
		var params crown.Params
		for i := 0; i < r.Free() && lane%7 > 0; i++ {
			params.Values = append(params.Values, 1.4*s.Float32()-0.2)
		}
		b.Params = append(b.Params, params)
		for _, slot := range s.Perm(r.Free() - len(r.Cuts) - 1)[:s.IntN(3)] {
			b.Splits = append(b.Splits, crown.Split{Lane: int32(lane), Slot: int32(slot + 1), On: s.IntN(2) == 0})
		}
	}
	return b
}

func TestBoundersMatchPortable(t *testing.T) {
	regions := map[int]*layered.Region{}
	matchesPortable(t, func(v variant, seed int, out record) {
		if regions[seed] == nil {
			regions[seed] = region(t, seed)
		}
		r, s, lanes := regions[seed], sample.New(seed), []int{1, 37, 128, 200}[seed/2%4]
		b, all, change := batch(r, s, lanes), make([]int, lanes), new(crown.Change)
		for lane := range all {
			all[lane] = lane
			change.Splits = append(change.Splits, crown.Split{Lane: int32(lane), On: lane%2 == 0})
			change.Settings = append(change.Settings, crown.Setting{Lane: int32(lane), Value: s.Float32()})
		}
		note(out, "exact", v.bounder.Prove(b, nil)...)
		v.bounder.Load(b)
		note(out, "first", v.bounder.Try(change)[:lanes]...)
		if seed%3 == 0 {
			v.bounder.Apply(change)
			b.Splits = append(b.Splits, change.Splits...)
		}
		note(out, "first", v.bounder.Backward().BestBounds[:lanes]...)
		// A cut is tight at some corners. Its gradient there is only rounding, which Adam scales up to a full step.
		for step := 0; step < 3 && r.Cuts == nil; step++ {
			v.bounder.Step(0.2)
			note(out, "climbed", v.bounder.Backward().BestBounds[:lanes]...)
		}
		note(out, "proved", v.bounder.Prove(b, all)...)
		for _, params := range v.bounder.Best(all) {
			note(out, "parameters", params.Values...)
		}
		for _, picks := range v.bounder.Shortlist(3) {
			for _, p := range picks {
				note(out, "picks", float32(p.Slot), p.Score, p.Coefficient, p.Slope)
			}
		}
		note(out, "margins", v.bounder.Margins()...)
		note(out, "corner", v.bounder.Point(lanes-1)...)
	})
}

func TestWalkersMatchPortable(t *testing.T) {
	matchesPortable(t, func(v variant, seed int, out record) {
		r, s := region(t, 2*seed), sample.New(seed)
		lanes := v.walker.Begin(r, 128)
		var rows [][]int
		var step, leak []float32
		for lane := range lanes {
			x, stride := v.walker.Start(lane)
			for i, value := range s.Point(r.Lo[:r.Inputs()], r.Hi) {
				x[i*stride] = float32(value)
			}
			rows, step, leak = append(rows, s.Perm(3)[:1+s.IntN(3)]), append(step, s.Float32()/2), append(leak, s.Float32())
		}
		note(out, "first", v.walker.Evaluate(rows)...)
		for range 3 {
			v.walker.Descend(step, leak)
			note(out, "descended", v.walker.Evaluate(rows)...)
		}
		note(out, "point", v.walker.Point(seed)...)
	})
}

func TestKeptParametersLoadAgain(t *testing.T) {
	s, r := stream(t), region(t, 1)
	b := batch(r, sample.New(1), 5)
	s.Load(b)
	s.Backward()
	lanes := []int{4, 3, 2, 1, 0}
	b.Params = s.Best(lanes)
	want := slices.Clone(s.Prove(b, nil))
	if b.Params = s.Keep(lanes); b.Params[0].Values != nil {
		t.Fatal("the parameters came to the host")
	}
	for lane, got := range s.Prove(b, nil) {
		if math.Abs(got-want[lane]) > 1e-12*(1+math.Abs(got)) {
			t.Errorf("lane %d proves %v with kept parameters, and %v with copied ones", lane, got, want[lane])
		}
	}
	released := slices.Clone(b.Params)
	s.Load(b)
	s.Backward()
	s.Release()
	if again := s.Keep(lanes); fmt.Sprint(again) != fmt.Sprint(released) {
		t.Errorf("got the places %v, not the released %v", again, released)
	}
}

// A bound that met a NaN or an infinity must not come out finite.
func TestProofsKeepNonFinite(t *testing.T) {
	s, r := stream(t), region(t, 0)
	b := batch(r, sample.New(1), 2)
	b.Mixes[0].Weights[0], b.Mixes[1].Weights[0] = math.NaN(), math.Inf(1)
	for lane, proved := range s.Prove(b, nil) {
		if proved-proved == 0 {
			t.Errorf("lane %d proves %v", lane, proved)
		}
	}
}
