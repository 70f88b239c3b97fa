package campaign

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// The networks of the main family are too small for the solver to thin or to condense them. These are large enough.

// lattice takes minima and maxima of many copies of a few features, so that most of its ReLUs have twins.
func lattice(m *maker, in *instance) (*site, trap) {
	const features, copies = 4, 512
	if m.chance(2) {
		m.ownType(in)
	}
	in.name = "lattice"
	s := m.site(1 + m.IntN(2))
	index := make([]int32, copies)
	for i := range index {
		index[i] = int32(i/(copies/2)*2 + i%2)
		if m.chance(copies / 4) {
			index[i] = m.Int32N(features)
		}
	}
	x := m.Add(nn.Select{Kind: "Gather", Shape: nn.Shape{2, copies / 2}, Index: index},
		m.dense(s.features, features, m.scale()))
	s.features = m.flat(m.Add(nn.Reduce{With: pick(m, nn.Min, nn.Max), Axes: []int{1}}, x))
	return s, m.trapOf("level", "well", "corner")
}

// lifted has many inputs, and as many ReLUs that a large bias keeps on. The next layer takes the bias off.
func lifted(m *maker, in *instance) (*site, trap) {
	const inputs = 270
	if m.chance(2) {
		m.ownType(in)
	}
	in.name = "lifted"
	m.regime = plain
	m.Builder, m.unit = nn.NewBuilder(m.typ), 1
	s := &site{input: m.Input("x", nn.Shape{1, inputs}), width: 1}
	lift := 4 * m.power(0.7)
	factors, weights := m.tensor(1, inputs), m.tensor(1.0/16, inputs).Float64s()
	bias := 0.0
	for i, w := range weights {
		s.lo, s.hi = append(s.lo, -1), append(s.hi, 1)
		s.point = append(s.point, -1) // at the corner where the output is highest
		if w*factors.At(i) > 0 {
			s.point[i] = 1
		}
		bias -= w * lift
	}
	h := m.Add(nn.Mul, s.input, m.Add(nn.Constant{Value: factors}))
	h = m.Add(nn.ReLU, m.Add(nn.Add, h, m.Add(nn.Constant{Value: m.values(slices.Repeat([]float64{lift}, inputs)...)})))
	s.features = m.affine(h, []float64{bias}, weights...)
	return s, highest
}

// hunt gives each instance of a recipe to the next of some methods. Some are tried again with the point out of reach.
func hunt(t *testing.T, usual int, draw recipe, all ...method) {
	proofs := 0
	for seed := range seeds(t, usual) {
		random, m := rand.New(rand.NewPCG(uint64(seed), 7)), all[seed%len(all)]
		in, set := plantBy(random, draw)
		turn := turn{Rand: random, instance: in}
		if attempt(m, set, turn, false) == proved {
			t.Errorf("false proof: instance %d (%s) by %s", seed, in.name, m.name)
		}
		if proofs > 0 {
			continue
		}
		if set, err := in.problems(1e-3); err == nil && attempt(m, set, turn, false) == proved {
			proofs++
		}
	}
	if full(t) && proofs == 0 {
		t.Error("nothing was proved with the point out of reach")
	}
}

func TestPlantedInThinnedNets(t *testing.T) {
	hunt(t, 20, lattice, searching(brancher{name: "input", split: option.MethodInputs})...)
}

func TestPlantedInCondensedNets(t *testing.T) {
	hunt(t, 12, lifted, passing("star adaptive", nil))
}

func init() {
	mutate("condensing", TestPlantedInCondensedNets, 6, replace("-f.err[n-first]", "0"))
	mutate("thinning", TestPlantedInThinnedNets, 166,
		replace("out.Adopt(r, j, z.constant, z.Err)", "out.Adopt(r, j, z.constant, 0)"))
	mutate("opposite twins", TestPlantedInThinnedNets, 78,
		replace("found && z.equals(y, 1):", "found && (z.equals(y, 1) || z.equals(y, -1)):"))
}
