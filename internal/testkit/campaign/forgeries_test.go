package campaign

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/runs"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
	"github.com/lodestar-verifier/lodestar/property"
)

// An audit proves problems that a planted point just misses. The checker must accept each certificate, and must
// reject it for the problem that the point meets, even if it is changed to claim all that the checker will grant.
type audit struct {
	*testing.T
	kinds map[certificate.Kind]int // in how many certificates
}

func newAudit(t *testing.T) *audit { return &audit{t, map[certificate.Kind]int{}} }

// record returns the certificate of a search, or nil if that spends its nodes first.
func (a *audit) record(name string, set *problem.Set, b brancher, turn turn) []byte {
	set, err := set.Listed(a.Context())
	if err != nil {
		return nil
	}
	var file bytes.Buffer
	set, c := set.Grouped(), b.config(turn)
	c.Recorder = fixture.Must(record.New(&file, certificate.Header{Arithmetic: string(set.Arithmetic)}, set))
	if verdict, _ := solve.All(a.Context(), set, c).Verdict(a.Context()); verdict != solve.Unsat {
		return nil
	}
	if err := c.Recorder.Close(); err != nil {
		a.Errorf("%s has no certificate: %v", name, err)
		return nil
	}
	return file.Bytes()
}

func checkSet(ctx context.Context, set *problem.Set, file []byte) error {
	want := proof.Header{Arithmetic: string(set.Arithmetic)}
	_, err := proof.Check(ctx, set.Networks, set.Query, want, bytes.NewReader(file))
	return err
}

// try audits one pair of problems.
func (a *audit) try(name string, missed, met *problem.Set, turn turn) {
	b := branchers()[[]int{0, 0, 1, 4, 5}[turn.IntN(5)]]
	name += " by " + b.name
	file := a.record(name, missed, b, turn)
	if file == nil {
		return
	}
	if err := checkSet(a.Context(), missed, file); err != nil {
		a.Errorf("the checker rejects the proof of %s: %v", name, err)
	}
	kinds := map[certificate.Kind]bool{}
	greedy := rewrite(file, func(s *certificate.Step) {
		kinds[s.Kind] = true
		claimAll(s)
	})
	for kind := range kinds {
		a.kinds[kind]++
	}
	shaken := rewrite(greedy, func(s *certificate.Step) { shake(turn.Rand, s) })
	for i, forged := range [][]byte{file, greedy, shaken} {
		if checkSet(a.Context(), met, forged) == nil {
			a.Errorf("false proof: the checker accepts forgery %d of %s", i, name)
		}
	}
}

// needs fails a full run unless each kind of step was in a certificate.
func (a *audit) needs(kinds ...certificate.Kind) {
	a.Logf("certificates with each kind of step: %v", a.kinds)
	for _, kind := range kinds {
		if a.kinds[kind] == 0 && full(a.T) {
			a.Errorf("no certificate has a step of kind %d", kind)
		}
	}
}

// rewrite returns a certificate with each step changed.
func rewrite(file []byte, change func(*certificate.Step)) []byte {
	r := fixture.Must(certificate.NewReader(bytes.NewReader(file)))
	var out bytes.Buffer
	w := fixture.Must(certificate.NewWriter(&out, r.Header))
	for s := (certificate.Step{Kind: certificate.Open}); s.Kind != certificate.End; {
		fixture.Must(0, r.Read(&s))
		change(&s)
		fixture.Must(w.Write(s.Append(nil)))
	}
	fixture.Must(0, w.Close())
	return out.Bytes()
}

// claimAll makes a step claim bounds that cross, so that the checker takes the best that it finds.
func claimAll(s *certificate.Step) {
	switch s.Kind {
	case certificate.Bound:
		s.Value = s.Subject.Side.Sign() * math.MaxFloat64
	case certificate.Affine:
		for i := range s.Terms {
			s.Terms[i].Value, s.Values[i] = math.MaxFloat64, -math.MaxFloat64
		}
	case certificate.Differ:
		for gap := range slices.Chunk(s.Values, 2) {
			gap[0], gap[1] = math.MaxFloat64, -math.MaxFloat64
		}
	}
}

// shake changes some of the numbers that the checker is to take on no trust.
func shake(random *rand.Rand, s *certificate.Step) {
	change := func(v *float64) {
		if random.IntN(4) == 0 {
			*v = record.Finite([]float64{0, -*v, *v / 2, *v + random.NormFloat64()}[random.IntN(4)])
		}
	}
	if s.Kind != certificate.Relax && s.Kind != certificate.Balance {
		return
	}
	for i := range s.Terms {
		change(&s.Terms[i].Value)
	}
	for i := range s.Values {
		change(&s.Values[i])
	}
}

// planted audits the instances of a recipe.
func (a *audit) planted(seed int, draw recipe) {
	random := rand.New(rand.NewPCG(uint64(seed), 27))
	in, met := plantBy(random, draw)
	if missed, err := in.problems([]float64{1e-1, 1e-2, 1e-4}[random.IntN(3)]); err == nil {
		a.try(fmt.Sprintf("instance %d (%s)", seed, in.name), missed, met, turn{Rand: random, exact: in.short})
	}
}

func TestPlantedInCertificatesOfCurves(t *testing.T) {
	a, ops := newAudit(t), operators()
	for seed := range seeds(t, 2*len(ops)) {
		a.planted(seed, func(m *maker, in *instance) (*site, trap) {
			m.regime, in.short = pick(m, plain, plain, dyadic, offset, scaled), false
			if m.chance(4) {
				m.typ, in.arithmetic = nn.Float32, pick(m, problem.Real, problem.Float32)
			}
			s, op := m.site(1+m.IntN(3)), ops[seed%len(ops)]
			s.features, in.name = m.apply(op, s.features), op.name
			if m.chance(2) {
				op = pick(m, ops...)
				s.features, in.name = m.apply(op, s.features), in.name+" "+op.name
			}
			return s, m.trapOf("corner", "corner", "level", "spike")
		})
	}
	a.needs(certificate.Relax, certificate.Affine, certificate.Balance, certificate.Enclose, certificate.Split, certificate.Join)
}

func TestPlantedInCertificatesOfKnownRanges(t *testing.T) {
	a := newAudit(t)
	for seed := range seeds(t, 20) {
		a.planted(seed, []recipe{normalised, magnitudes}[seed%2])
	}
	a.needs(certificate.Bound)
}

func TestPlantedInCertificatesOfSteps(t *testing.T) {
	a, names := newAudit(t), slices.Sorted(maps.Keys(stepOperators()))
	for seed := range seeds(t, 8*len(names)) {
		name := names[seed%len(names)]
		s, net, lo, hi := plantSteps(seed, name)
		arithmetic := []problem.Arithmetic{problem.Real, problem.Real, problem.Float32}[s.IntN(3)]
		at := net.Eval(s.point)
		met := reaching(t, net, arithmetic, lo, hi, at, at)
		at[s.IntN(len(at))] += []float64{0.5, -0.5, 1, -1}[s.IntN(4)]
		missed := reaching(t, net, arithmetic, lo, hi, at, at)
		a.try(fmt.Sprintf("instance %d (%s)", seed, name), missed, met, turn{Rand: s.Rand, exact: true})
	}
	a.needs(certificate.Relax, certificate.Join, certificate.Exact)
}

func TestPlantedInCertificatesOfIntegers(t *testing.T) {
	a := newAudit(t)
	for seed := range seeds(t, 60) {
		g := grid{Rand: rand.New(rand.NewPCG(uint64(seed), 28))}
		g.integer()
		for range g.IntN(4) {
			[]func(){g.integer, g.integer, g.oneHot, g.real}[g.IntN(4)]()
		}
		n, width := len(g.point), 2+g.IntN(4)
		second := [...]nn.Op{nn.ReLU, nn.ReLU, nn.Tanh}[g.IntN(3)]
		net := fixture.Chain(nn.Float64, nn.Shape{1, n},
			g.dense(width, n), nn.ReLU, g.dense(width, width), second, g.dense(2, width))
		outputs := g.outputs(net)
		a.try(fmt.Sprint("instance ", seed), g.ask(net, outputs, 1e-3), g.ask(net, outputs, 0), turn{Rand: g.Rand})
	}
	a.needs(certificate.Points, certificate.Split)
}

// Every fourth pair is one network twice, whose certificate is then shown for two that differ.
func TestPlantedInCertificatesOfTwoRuns(t *testing.T) {
	a := newAudit(t)
	for seed := range seeds(t, 60) {
		c, widest := newCouple(seed, 1+seed%3), 0.0
		for range plantedTries {
			x := c.point()
			widest = max(widest, math.Abs(c.nets[0].Eval(x)[0]-c.nets[1].Eval(x)[0]))
		}
		within := func(second int, d float64) *problem.Set {
			return c.pose(t, second, nil, func(two *runs.Two) (*property.Query, error) { return two.Apart(nil, d) })
		}
		name, d := fmt.Sprint("instance ", seed), math.Nextafter(widest-c.blur, 0)
		switch {
		case d <= 0:
		case seed%4 == 0:
			a.try(name, within(0, d), within(1, d), turn{Rand: c.Rand})
		default:
			a.try(name, within(1, 1.25*widest), within(1, d), turn{Rand: c.Rand})
		}
	}
	a.needs(certificate.Differ, certificate.Exact)
}

// The output has no part in the root's value, so the steps for the box in which that is defined prove the same bound
// in the wider one.
func TestPlantedInCertificatesOfPartialFunctions(t *testing.T) {
	a := newAudit(t)
	for seed := range seeds(t, 8) {
		op := []nn.Op{nn.Sqrt, nn.Log, nn.Reciprocal, nn.Asin}[seed%4]
		net := fixture.Chain(nn.Float64, nn.Shape{1, 1}, op, nn.Sigmoid)
		from := func(lo float64) *problem.Set {
			return reaching(t, net, problem.Real, []float64{lo}, []float64{1}, []float64{2}, []float64{math.Inf(1)})
		}
		a.try(fmt.Sprint(op), from(0.5), from(-2), turn{Rand: rand.New(rand.NewPCG(uint64(seed), 29))})
	}
	a.needs(certificate.Bound)
}

func init() {
	mutate("checker's tangent", TestPlantedInCertificatesOfCurves, 4, replace("return min(ends, best)", "return ends"))
	mutate("checker's joints", TestPlantedInCertificatesOfCurves, 209, replace("min(f.jointAfter(left.z), z.hi)", "z.hi"))
	mutate("checker's balance", TestPlantedInCertificatesOfCurves, 5, replace("4*p[i], q[i], -1)); rest != 0", "4*p[i], q[i], -1)); rest < 0"))
	mutate("checker's bands", TestPlantedInCertificatesOfCurves, 15, replace("p.slack+math.Abs(a)*b.radius", "p.slack"))
	mutate("checker's symbols", TestPlantedInCertificatesOfCurves, 24, replace("(steepness*f.err + b.radius + rounding)", "(steepness*f.err + rounding)"))
	mutate("checker's plateaus", TestPlantedInCertificatesOfSteps, 38, replace("openLo: f.stairAt(on.lo) != k", "openLo: true"))
	mutate("checker's phases", TestPlantedInCertificatesOfSteps, 1, replace("openLo: f.Strict == certificate.StrictOn", "openLo: f.Strict != certificate.Closed"))
	mutate("checker's grain", TestPlantedInCertificatesOfSteps, 0, replace("min(z.grain, x.grain*grainOf(w))", "z.grain"))
	mutate("checker's points", TestPlantedInCertificatesOfIntegers, 1, replace("count *= b.hi - b.lo + 1", "count *= max(b.hi-b.lo, 1)"))
	mutate("checker's whole inputs", TestPlantedInCertificatesOfIntegers, 0, replace("math.Ceil(b.lo), math.Floor(b.hi)", "math.Floor(b.lo) + 1, math.Floor(b.hi)"))
	mutate("checker's links", TestPlantedInCertificatesOfTwoRuns, 13, replace("p.add(a * side.intercept)\n\t\tp.slack += float64", "p.slack += float64"))
	mutate("checker's reruns", TestPlantedInCertificatesOfTwoRuns, 0, replace("twins := map[int]int{}", "twins := map[int]int{1: 0}"))
	mutate("checker's intervals", TestPlantedInCertificatesOfCurves, 3, replace("s.meet(l.start+i, f.bounds())", "s.meet(l.start+i, interval{f.bounds().lo, f.centre + 3*f.err/4})"))
	mutate("checker's domains", TestPlantedInCertificatesOfPartialFunctions, 0, replace("if s.defined || s.net.plain {", "if true {"))
}
