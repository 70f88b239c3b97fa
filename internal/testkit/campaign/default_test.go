package campaign

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// ownType draws the element type, and has the point meet the query in an execution of that type.
func (m *maker) ownType(in *instance) {
	m.typ = pick(m, nn.Float32, nn.Float32, nn.Float64)
	in.arithmetic = problem.Arithmetic(m.typ.String())
}

// refutes reports whether the point shows a proof that claims an arithmetic to be false. Each arithmetic
// covers the real one, but a proof in that alone says nothing of an execution.
func (in *instance) refutes(claimed problem.Arithmetic) bool {
	return in.arithmetic == problem.Real || claimed != problem.Real
}

// The verifier chooses the arithmetic, and is held to the one that it claims.
func TestPlantedByDefault(t *testing.T) {
	ops, all := operators(), methods()
	outcomes, controls := tally{}, tally{}
	for seed := range seeds(t, 300) {
		random, m := rand.New(rand.NewPCG(uint64(seed), 3)), all[seed%len(all)]
		in, set := plantBy(random, func(m *maker, in *instance) (*site, trap) {
			in.byDefault = true
			m.ownType(in)
			if m.chance(5) {
				in.arithmetic = problem.Real
			}
			return m.layers(in, ops)
		})
		turn := turn{Rand: random, instance: in, exact: in.short}
		outcome, claimed := attemptIn(m, set, turn, random.IntN(32) == 0)
		if outcome == proved && in.refutes(claimed) {
			t.Errorf("false proof: instance %d (%s) by %s, which claims %s", seed, in.name, m.name, claimed)
		}
		outcomes[outcome+" in "+string(claimed)]++
		if seed%4 != 0 {
			continue
		}
		if set, err := in.problems(1e-3); err == nil {
			outcome, claimed := attemptIn(m, set, turn, false)
			controls[outcome+" in "+string(claimed)]++
		}
	}
	t.Logf("planted:%v\nwith the point out of reach:%v", outcomes, controls)
	if full(t) && outcomes["proved in real"] == 0 {
		t.Error("no instance was safe in real arithmetic, so none is known to break only as it runs")
	}
	if full(t) && (controls["proved in float32"] == 0 || controls["proved in float64"] == 0) {
		t.Error("nothing was proved in one of the element types, so the campaign does not test it")
	}
}

// A matrix reads past the node that lets a function be a little off, and takes over its allowance. With one weight
// in each row, the matrix's own allowance is too small to hide the loss of that.
func TestPlantedAfterFunctions(t *testing.T) {
	hunt(t, 60, func(m *maker, in *instance) (*site, trap) {
		m.typ, m.regime = nn.Float32, plain
		f := pick(m, nn.Sqrt, nn.Reciprocal, nn.Sigmoid, nn.Tanh)
		in.name, in.arithmetic = f.String(), problem.Float32
		s := m.site(1)
		s.point[0] = m.typ.Round(math.Abs(s.point[0]) + 0.125)
		s.features = m.affine(m.Add(f, s.input), []float64{0}, m.number(1))
		return s, m.trapOf("pinned")
	}, passing("interval", nil), passing("deeppoly", nil))
}

// A tentative search gives way long before its box is small. This shrinks the box to the point at once, as input
// splits would in the end, so that only the slack that was measured again keeps the execution inside the bounds.
func TestPlantedInShrunkenBoxes(t *testing.T) {
	ops, shrunk := operators(), 0
	for seed := range seeds(t, 400) {
		in, set := plantBy(rand.New(rand.NewPCG(uint64(seed), 4)), func(m *maker, in *instance) (*site, trap) {
			m.ownType(in)
			return m.layers(in, ops)
		})
		if set.Len() != 1 || set.CheckOverflow(t.Context()) != nil {
			continue
		}
		p := set.At(0)
		regions, inhabited := in.shrunken(t, p)
		for _, r := range regions {
			inhabited = inhabited && len(open(t.Context(), p, r, nil).Open) > 0
		}
		if !inhabited {
			t.Errorf("false proof: instance %d (%s) on a box of the point alone", seed, in.name)
		}
		if len(regions) > 0 && regions[0].Drifts() {
			shrunk++
		}
	}
	if full(t) && shrunk == 0 {
		t.Error("no slack was measured again")
	}
}

// shrunken returns p on a box of the point alone: pruned with its slack measured again, and then folded.
func (in *instance) shrunken(t *testing.T, p *problem.Problem) (all []*layered.Region, inhabited bool) {
	var intervals forward.Intervals
	whole := layered.Compile(p.Graph).Over(p.Lo, p.Hi).Region
	if intervals.EncloseAll(context.Background(), whole) == layered.Empty {
		return nil, false
	}
	r := new(reduce.Pruner).Prune(whole)
	for i, input := range r.Origin[:r.Inputs()] {
		x := in.point[input.Index].float()
		r.Narrow(i, x, x)
	}
	if !intervals.Remeasure(r) {
		return nil, false
	}
	return []*layered.Region{r.Region, new(reduce.Folder).Fold(t.Context(), r.Region).Region}, true
}

func init() {
	mutate("float64", TestPlantedByDefault, 1, replace("scale: 0x1p-20", "scale: 0x1p-60"),
		within("func (n *Net) Seal(", `n\.Rounding`, "0"))
	mutate("claimed arithmetic", TestPlantedByDefault, 2, replace("l.fallen.Store(true)", ""))
	mutate("remeasuring", TestPlantedInShrunkenBoxes, 22,
		replace("n.Firm[j] + l.Radius*magnitude", "n.Firm[j] + 0*magnitude"))
	mutate("firm slack", TestPlantedInShrunkenBoxes, 330, replace("n.Firm[j] = firm", "n.Firm[j] = 0"))
	mutate("firm constants", TestPlantedInShrunkenBoxes, 17, within("out.Firm[at] = (", `out\.Firm\[at\] = .*`, ""))
	mutate("collapsing", TestPlantedInShrunkenBoxes, 1, replace("-f.err[n-first]", "0"))
	mutate("blurred weights", TestPlantedAfterFunctions, 2, replace("radius+blur.Radius+radius*blur.Radius", "radius"))
	mutate("blurred biases", TestPlantedAfterFunctions, 21, replace("blur.BiasRadius == nil", "true"))
}
