package campaign

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/lpsplit"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// chorded is a wide layer of ReLUs, or two, so that many chords hold a program's optimum up.
func chorded(m *maker, in *instance) (*site, trap) {
	if m.chance(3) {
		m.typ, in.arithmetic = nn.Float32, problem.Float32
	}
	in.name = "chorded"
	s := m.site(2 + m.IntN(5))
	s.features = m.rectified(s.features, pick(m, 4, 8, 12, 40))
	if m.chance(3) {
		s.features = m.rectified(s.features, 4)
	}
	return s, m.trapOf("corner")
}

// jointly grows a short tree of linear programs whose chords are bounded jointly from the first.
func jointly(ctx context.Context, set *problem.Set, _ turn) solve.Result {
	return growFolded(ctx, set, maxNodes, func(goal *branch.Goal) bab.Brancher {
		goal.Tuning = branch.DefaultTuning()
		goal.Tuning.PlainPrograms, goal.Tuning.FlatDive = 0, maxNodes
		return lpsplit.NewLearner(goal)
	})
}

func TestPlantedUnderManyChords(t *testing.T) { hunt(t, 100, chorded, method{"joint chords", jointly}) }

// A sum of ReLUs is convex, and so highest at a corner. One Joint step on all of them proves just that bound.
func TestPlantedInJointSteps(t *testing.T) {
	for seed := range seeds(t, 20) {
		random := rand.New(rand.NewPCG(uint64(seed), 30))
		inputs, width := 1+random.IntN(4), 1+random.IntN(certificate.MaxJoint)
		hidden := nn.Dense{
			Weight: fixture.Normal(random, nn.Float64, 1, width, inputs),
			Bias:   fixture.Normal(random, nn.Float64, 1, width),
		}
		sum := fixture.Dense(nn.Float64, [][]float64{append(slices.Repeat([]float64{1}, width), 0)})
		net := fixture.Chain(nn.Float64, nn.Shape{inputs}, hidden, nn.ReLU, sum)
		lo, hi := slices.Repeat([]float64{-0.5}, inputs), slices.Repeat([]float64{1.5}, inputs)
		peak := 0.0
		for corner := range 1 << inputs {
			x := make([]float64, inputs)
			for i := range x {
				x[i] = lo[i] + float64(corner>>i&1)*(hi[i]-lo[i])
			}
			peak = max(peak, net.Eval(x)[0])
		}
		check := func(level float64) error {
			set := reaching(t, net, problem.Real, lo, hi, []float64{level}, []float64{math.Inf(1)})
			return checkSet(t.Context(), set, jointCertificate(inputs, width))
		}
		if err := check(peak + 1e-9); err != nil {
			t.Errorf("the checker rejects the proof of instance %d: %v", seed, err)
		}
		if check(peak-1e-12) == nil {
			t.Errorf("false proof: the checker accepts a level that instance %d reaches", seed)
		}
	}
}

// jointCertificate bounds the sum of one layer of ReLUs by trying all of their phases.
func jointCertificate(inputs, width int) []byte {
	joint := certificate.Step{Kind: certificate.Joint, ID: 1, Other: width}
	for i := range inputs {
		joint.Terms = append(joint.Terms, certificate.Term{Index: i})
	}
	for i := range width {
		joint.Terms = append(joint.Terms, certificate.Term{Index: inputs + width + i, Value: -1})
	}
	steps := []certificate.Step{
		{Kind: certificate.Open, ID: 1}, {Kind: certificate.Enter, ID: 1}, {Kind: certificate.Span, Other: 2}, joint,
		{Kind: certificate.Leaf, ID: 2, Values: []float64{1}, Terms: []certificate.Term{{Index: 1, Value: 1}}},
	}
	var file bytes.Buffer
	w := fixture.Must(certificate.NewWriter(&file, certificate.Header{Arithmetic: string(problem.Real)}))
	for _, s := range append(steps, certificate.Step{Kind: certificate.End, Other: len(steps)}) {
		fixture.Must(w.Write(s.Append(nil)))
	}
	fixture.Must(0, w.Close())
	return file.Bytes()
}

func init() {
	mutate("checker's joint phases", TestPlantedInJointSteps, 0,
		replace("subsetSums(always, optional[:half]) {", "subsetSums(always, optional[:half/2]) {"))
	mutate("checker's joint ranges", TestPlantedInJointSteps, 0,
		replace("f.constant += w * ranges[v].centre", "f.constant -= w * ranges[v].centre"))
	mutate("joint phases", TestPlantedUnderManyChords, 4,
		replace("for j := first; j < all; j++ {", "for j := first + 1; j < all; j++ {"))
	mutate("joint prices", TestPlantedUnderManyChords, 10, replace("g.prices, group.share)", "g.prices, -group.share)"))
	mutate("joint slack", TestPlantedUnderManyChords, 2, replace("middle - 2*r.Slack[j] -", "middle + 4*r.Slack[j] -"))
}
