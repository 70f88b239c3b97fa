package campaign

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// pinnedSite is a site in which only the first of so many inputs move.
func (m *maker) pinnedSite(inputs, moving int) *site {
	s := m.site(inputs)
	copy(s.lo[moving:], s.point[moving:])
	copy(s.hi[moving:], s.point[moving:])
	return s
}

// pooledPatch is an image of which a few pixels move, ahead of convolutions, sums of layers and pools.
func pooledPatch(m *maker, in *instance) (*site, trap) {
	const channels, side = 4, 8
	in.name = "pooledPatch"
	s := m.pinnedSite(side*side, 1+m.IntN(4))
	convolve := func(x nn.Value, inputs int) nn.Value {
		padded := nn.Window{Kernel: []int{2, 2}, Pads: []int{1, 1, 0, 0}}
		weights := m.tensor(0.7, channels, inputs, 2, 2)
		return m.Add(nn.Conv{Weight: weights, Bias: m.tensor(m.unit/4, channels), Window: padded}, x)
	}
	x := convolve(m.Add(nn.Reshape{Shape: nn.Shape{1, 1, side, side}}, s.features), 1)
	x = m.Add(nn.Add, x, convolve(m.Add(nn.ReLU, x), channels))
	x = m.Add(nn.MaxPool{Window: nn.Window{Kernel: []int{2, 2}, Strides: []int{2, 2}}}, m.Add(nn.ReLU, x))
	s.features = m.rectified(m.Add(nn.Div, x, m.Add(nn.Constant{Value: m.values(pick(m, 1.0, 3))})), 6)
	return s, m.trapOf("corner")
}

// amplified computes one value in two ways, and magnifies their difference by about 2⁹⁰. Only rounding makes one.
func amplified(m *maker, in *instance) (*site, trap) {
	m.regime, in.name = plain, "amplified"
	s, weight, bias := m.site(1), m.number(1), m.number(1)
	if m.chance(2) { // the centre is zero, and only the weights of the symbol round
		s.lo[0], s.hi[0] = -1, 1
		s.point[0], bias = m.number(1), 0
	}
	x, w := m.affine(s.features, []float64{bias, bias}, weight, weight), m.tensor(2, 3).Float64s()
	for i := range w {
		x = m.affine(x, []float64{0, 0}, w[i], 0, 0, w[(i+1)%len(w)])
	}
	if m.chance(2) { // a maximum keeps the error of its winner
		x = m.Add(nn.Reshape{Shape: nn.Shape{1, 2, 2}}, m.affine(x, []float64{0, -64, -64, 0}, 1, 0, 1, 0, 0, 1, 0, 1))
		x = m.Add(nn.MaxPool{Window: nn.Window{Kernel: []int{2}}}, x)
	}
	if m.chance(2) { // a linear bottleneck, with a connection round it
		mix := func(x nn.Value, weights ...float64) nn.Value {
			return m.Add(nn.Conv{Weight: nn.NewTensor(m.typ, nn.Shape{2, 2, 1}, weights)}, x)
		}
		x = m.Add(nn.Reshape{Shape: nn.Shape{1, 2, 1}}, m.affine(x, []float64{64, 64}, 1, 0, 0, 1))
		x = m.Add(nn.ReLU, mix(m.Add(nn.Add, mix(x, 1<<12, -1<<12, -1<<12, 1<<12), x), 2, -1, -1, 2))
	}
	gain := float64(int(1) << (19 + m.IntN(5)))
	for range 4 {
		x = m.affine(x, []float64{0, 0}, gain, 1-gain, 1-gain, gain)
	}
	s.features = m.Add(nn.ReLU, m.affine(m.Add(nn.ReLU, x), []float64{8}, 1, 0))
	return s, m.trapOf("level")
}

// condensed is the default search, with every net taken for a vast one.
var condensed = method{"condensed", func(ctx context.Context, set *problem.Set, t turn) solve.Result {
	c := brancher{}.config(t)
	c.Budget.Vast, c.Budget.Nodes = 0, 12
	return solve.All(ctx, set.Grouped(), c)
}}

func TestPlantedInVastNets(t *testing.T) { hunt(t, 8, pooledPatch, condensed) }

// At the point alone, the bounds of a condensed net must hold the exact value of each ReLU, and refute no case.
func TestPlantedInCondensations(t *testing.T) {
	kept := map[string]int{}
	for seed := range seeds(t, 24) {
		family := amplified
		if seed%4 == 0 {
			family = pooledPatch
		}
		in, set := plantBy(rand.New(rand.NewPCG(uint64(seed), 12)), family)
		p := set.At(0)
		r := forward.Condenser{Memory: memory, Symbols: 1000}.Condense(t.Context(), p.Graph, p.Lo, p.Hi)
		if r == nil {
			continue
		}
		kept[in.name]++
		for j, input := range r.Origin[:r.Inputs()] {
			x := in.point[input.Index].float()
			if !in.point[input.Index].outside(x, x) {
				r.Narrow(j, x, x)
			}
		}
		empty := new(forward.Intervals).EncloseAll(t.Context(), r.Region) == layered.Empty
		if empty || set.Len() == 1 && refutesAll(r.Region, p) {
			t.Errorf("false proof: instance %d (%s)", seed, in.name)
		} else if neuron, found := in.excludedBy(r.Region, p.Graph); found {
			t.Errorf("false bound: instance %d (%s), on %v", seed, in.name, neuron)
		}
	}
	if full(t) && len(kept) < 2 {
		t.Errorf("too few nets were condensed: %v", kept)
	}
}

func init() {
	mutate("twofold centres", TestPlantedInCondensations, 3,
		replace("twofold*(size+symbols*spread)", "twofold*(symbols*spread)"))
	mutate("twofold weights", TestPlantedInCondensations, 22,
		replace("twofold*(size+symbols*spread)", "twofold*(size+0*symbols)"))
	mutate("twofold errors", TestPlantedInCondensations, 1,
		replace("p.multiplier.AddAbs(v.err, m, from.err)", ""))
	mutate("contests", TestPlantedInCondensations, 220,
		replace("(v.err[i] - 2*lost[i]*picked[i])", "(v.err[i] * (1 - lost[i]))"))
	mutate("traced errors", TestPlantedInCondensations, 50,
		replace("p.multiplier.AddAbs(traced, both, part.err)", ""),
		replace("p.multiplier.AddAbs(traced, m, t.rest)", ""))
	mutate("condensed slack", TestPlantedInCondensations, 5,
		replace("loose.Margin(v.fit(i)), lo, hi)", "0, lo, hi)"))
	mutate("condensed symbols", TestPlantedInCondensations, 0,
		replace("c.addNeuron(node, index, -offset/gap,", "c.addNeuron(node, index, 0,"))
}
