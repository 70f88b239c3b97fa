package campaign

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
)

// Some steps have the checker find the bounds by itself. A certificate of those alone needs no search, so the checker
// can be made to try each of them on a planted point.

// shallow has one or two layers of ReLUs, or none, so that one pass is often all but exact.
func shallow(m *maker, in *instance) (*site, trap) {
	if m.chance(3) {
		m.typ, in.arithmetic = nn.Float32, problem.Float32
	}
	in.name = "shallow"
	s := m.site(1 + m.IntN(3))
	for range m.IntN(3) {
		s.features = m.rectified(s.features, 1+m.IntN(5))
	}
	if m.chance(4) {
		s.features = m.Add(nn.Tanh, s.features)
	}
	return s, m.trapOf("corner", "corner", "pinned", "level")
}

// unaided returns steps that try to refute a problem with no help from a search, for each way of doing so.
func unaided(random *rand.Rand, g *graph.Graph) map[string][]certificate.Step {
	var spans, zonotope, passes []certificate.Step
	var twins []certificate.Mark
	start := 0
	for k, node := range g.Nodes {
		var all []certificate.Mark
		var slopes []certificate.Term
		for i := range node.Size {
			all = append(all, certificate.Mark{Index: start + i})
			slopes = append(slopes, certificate.Term{Index: start + i, Value: random.Float64()})
			if node.Kind == graph.Function && i > 0 {
				twins = append(twins, all[i], certificate.Mark{Index: start, Set: random.IntN(2) == 0})
			}
		}
		start += node.Size
		if span := (certificate.Step{Kind: certificate.Span, Other: k}); k > 0 {
			spans = append(spans, span)
			passes = append(passes, span, certificate.Step{Kind: certificate.Narrow, Marks: all})
			zonotope = append(zonotope, certificate.Step{Kind: certificate.Carry, Other: k})
			for _, m := range all {
				lower := certificate.Subject{Side: certificate.Lower, Index: m.Index}
				passes = append(passes, certificate.Step{Kind: certificate.Bound, Subject: lower, Value: 1e300})
			}
		}
		if k < len(g.Nodes)-1 {
			zonotope = append(zonotope, certificate.Step{Kind: certificate.Lift, Other: k, Marks: all, Terms: slopes})
		}
	}
	wary := slices.Clone(passes)
	for i := range wary {
		wary[i].Rule = certificate.Wary
	}
	return map[string][]certificate.Step{
		"spans": spans, "a zonotope": zonotope, "passes": passes, "wary passes": wary,
		"thinning":    {{Kind: certificate.Thin}},
		"false twins": {{Kind: certificate.Thin, Marks: twins}},
		"the sieve":   {{Kind: certificate.Sieve, Marks: []certificate.Mark{{}}}},
	}
}

// accepts reports whether the checker accepts some steps on the first box, and an Exclude, for the query with a gap.
func (in *instance) accepts(ctx context.Context, gap float64, steps []certificate.Step) bool {
	opening := []certificate.Step{{Kind: certificate.Open, ID: 1}, {Kind: certificate.Enter, ID: 1}}
	steps = slices.Concat(opening, steps, []certificate.Step{{Kind: certificate.Exclude}})
	var file bytes.Buffer
	w := fixture.Must(certificate.NewWriter(&file, certificate.Header{Arithmetic: string(in.arithmetic)}))
	for _, s := range append(steps, certificate.Step{Kind: certificate.End, Other: len(steps)}) {
		fixture.Must(w.Write(s.Append(nil)))
	}
	fixture.Must(0, w.Close())
	_, err := proof.Check(ctx, []*nn.Network{in.net}, fixture.Must(in.query(gap)), proof.Header{}, &file)
	return err == nil
}

func TestPlantedInUnaidedChecks(t *testing.T) {
	proofs := tally{}
	for seed := range seeds(t, 150) {
		random := rand.New(rand.NewPCG(uint64(seed), 21))
		in, set := plantBy(random, shallow)
		if set.Len() != 1 {
			continue
		}
		for name, steps := range unaided(random, set.At(0).Graph) {
			if in.accepts(t.Context(), 0, steps) {
				t.Errorf("false proof: the checker refutes instance %d (%s) by %s", seed, in.name, name)
			}
			if proofs[name] == 0 && in.accepts(t.Context(), 1e-3, steps) {
				proofs[name]++
			}
		}
	}
	if full(t) && len(proofs) < 7 {
		t.Errorf("only some ways prove anything with the point out of reach:%v", proofs)
	}
}

func init() {
	mutate("checker's leak", TestPlantedInUnaidedChecks, 7,
		within("func (f shape) leak(", `relative\*f\.size\(\)`, "0"))
	mutate("checker's gap beside a ReLU", TestPlantedInUnaidedChecks, 51,
		within("func (z *zonotope) lift(", `\(1\+4\*unit\) \+ tiny`, "0.5"))
	mutate("checker's spread", TestPlantedInUnaidedChecks, 1,
		within("func (z *zonotope) multiply(", `spread \* growth`, "spread * growth / 2"))
	mutate("checker's twins", TestPlantedInUnaidedChecks, 8,
		within("func (t *thinning) activate(", `up\(gap\.size \+ gap\.err\)`, "gap.err"))
	mutate("checker's thinned sums", TestPlantedInUnaidedChecks, 2,
		within("func (t *thinning) boundsOf(", `slack: f\.err`, "slack: 0"))
	mutate("checker's lanes", TestPlantedInUnaidedChecks, 2,
		within("func (p *widePass) substitute(", `size \* allowed`, "min(allowed, 0)"))
}
