package campaign

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/solve/option"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// The networks of the main family are too small and too dense for sweeps in patches. These are not.

// convolutional spreads a few inputs over an image, and has residual blocks, perhaps with a pool or a smooth function.
func convolutional(m *maker, in *instance) (*site, trap) {
	const channels, side = 3, 6
	if m.chance(4) {
		m.ownType(in)
	}
	in.name = "convolutional"
	s := m.site(pick(m, 1, 1, 2, 3))
	x := m.Add(nn.Reshape{Shape: nn.Shape{1, channels, side, side}}, m.dense(s.features, channels*side*side, m.scale()))
	convolve := func(x nn.Value) nn.Value {
		padded := nn.Window{Kernel: []int{2, 2}, Pads: pick(m, []int{1, 1, 0, 0}, []int{0, 0, 1, 1})}
		weights := m.tensor(0.6, channels, channels, 2, 2)
		return m.Add(nn.Conv{Weight: weights, Bias: m.tensor(m.unit/2, channels), Window: padded}, x)
	}
	for range 3 + m.IntN(2) {
		h := convolve(m.Add(nn.ReLU, x))
		switch m.IntN(8) {
		case 0:
			h = m.Add(nn.Tanh, h)
		case 1:
			h = m.Add(nn.MaxPool{Window: nn.Window{Kernel: []int{1, 2}, Strides: []int{1, 1}, Pads: []int{0, 0, 0, 1}}}, h)
		case 2: // a large gain, which the next block takes off
			large := m.Add(nn.Mul, x, m.Add(nn.Constant{Value: m.values(m.power(0.3))}))
			h = m.Add(nn.Sub, m.Add(nn.ReLU, m.Add(nn.Add, h, large)), m.Add(nn.ReLU, large))
		}
		x = m.Add(nn.ReLU, m.Add(nn.Add, x, h))
	}
	s.features = m.flat(x)
	return s, m.trapOf("level", "corner", "corner")
}

// swept returns the default search, or one that splits only in one way, with every net taken for a large one.
func swept(split option.Method) method {
	return method{"swept " + string(split), func(ctx context.Context, set *problem.Set, t turn) solve.Result {
		c := brancher{split: split}.config(t)
		c.Budget.Swept, c.Budget.Nodes = 0, 12
		return solve.All(ctx, set.Grouped(), c)
	}}
}

func TestPlantedInSweptNets(t *testing.T) {
	hunt(t, 12, convolutional, swept(""), swept(option.MethodInputs), swept(option.MethodBaB))
}

// convolvedTwice is convolutional, with a last block that computes each of its ReLUs twice. The search merges those, so
// the net that it sweeps is not the whole one.
func convolvedTwice(m *maker, in *instance) (*site, trap) {
	const channels, side = 3, 6
	s, trap := convolutional(m, in)
	x := m.Add(nn.Reshape{Shape: nn.Shape{1, channels, side, side}}, s.features)
	for range 3 {
		conv := nn.Conv{Weight: m.tensor(0.6, channels, channels, 1, 1), Bias: m.tensor(m.unit/2, channels)}
		x = m.Add(nn.Add, m.Add(nn.ReLU, m.Add(conv, x)), m.Add(nn.ReLU, m.Add(conv, x)))
	}
	s.features = m.flat(x)
	return s, trap
}

func TestPlantedInSweptTwins(t *testing.T) { hunt(t, 8, convolvedTwice, swept(option.MethodBaB)) }

// sweeps are the ways to bound a net in patches.
var sweeps = []struct {
	name   string
	memory int64
	effort crown.Effort
}{
	{"backward", 0, crown.Effort{}},
	{"backward in float32", 0, crown.Effort{Rough: true}},
	{"slopes in float32", 0, crown.Effort{Rough: true, Slopes: crown.Schedule{Steps: 2, Rate: 0.4, Decay: 0.7}}},
	{"forward", memory, crown.Effort{Quick: true}},
	{"both ways", memory, crown.Effort{Rough: true}},
	{"short of memory", 1 << 16, crown.Effort{}},
}

// The bounds of a sweep must hold each neuron's exact value at the point, and each margin must be able to be zero.
func TestPlantedInSweeps(t *testing.T) {
	turns := map[bool]int{} // by whether the zonotope ran
	for seed := range seeds(t, 15) {
		in, set := plantBy(rand.New(rand.NewPCG(uint64(seed), 11)), convolutional)
		p := set.At(0)
		net := layered.Compile(p.Graph)
		if seed%3 == 1 {
			blur(net, in.unit)
		}
		for _, way := range sweeps {
			r, tightener := net.Over(p.Lo, p.Hi).Region, crown.Tightener{Memory: way.memory, All: true}
			if tightener.Sweep(t.Context(), r, way.effort) == layered.Empty || set.Len() == 1 && refutesAll(r, p) {
				t.Errorf("false proof: instance %d (%s), %s", seed, in.name, way.name)
			} else if neuron, found := in.excludedBy(r, p.Graph); found {
				t.Errorf("false bound: instance %d (%s), %s, on %v", seed, in.name, way.name, neuron)
			}
			turns[tightener.Swept().Forward]++
		}
	}
	if full(t) && (turns[true] == 0 || turns[false] == 0) {
		t.Errorf("the sweeps did not go both ways: %v", turns)
	}
}

// blur moves the weights and the biases of a net, and raises its radii and its slack so that it still allows the
// true network. Those that lowering gives it are hidden by the allowance for a pass.
func blur(n *layered.Net, unit float64) {
	const share = 0x1p-12
	for k := 1; k < len(n.Layers); k++ {
		l := &n.Layers[k]
		if k%2 == 0 {
			for j := l.Start; j < l.End(); j++ {
				shift := share * (math.Abs(n.Bias[j]) + unit)
				n.Bias[j] += shift
				n.Slack[j] += 2 * shift
			}
			continue
		}
		l.Terms = slices.Clone(l.Terms)
		for i, t := range l.Terms {
			l.Terms[i].Matrix = linear.ScaleRows(t.Matrix, slices.Repeat([]float64{1 + share}, l.Size), 1)
		}
		l.Radius += 2 * share
	}
}

// refutesAll reports whether the bounds on the outputs of r refute each case of p.
func refutesAll(r *layered.Region, p *problem.Problem) bool {
	for _, rows := range p.Cases {
		refuted := false
		for _, row := range rows {
			refuted = refuted || crown.Proves(r.Lo[r.Output().Start+row])
		}
		if !refuted {
			return false
		}
	}
	return true
}

// excludedBy returns a neuron of g whose bounds in r leave out its value at the point.
func (in *instance) excludedBy(r *layered.Region, g *graph.Graph) (neuron graph.Neuron, found bool) {
	for k := 1; k < len(r.Layers)-1-min(len(r.Cuts), 1); k++ {
		for l, j := &r.Layers[k], r.Layers[k].Start; j < l.Start+l.Free; j++ {
			at := r.Origin[j]
			n := &g.Nodes[at.Node]
			known := int(at.Node) < len(in.values) && n.Kind == graph.Function
			if known && in.values[n.Args[0]][at.Index].outside(r.Lo[j], r.Hi[j]) {
				return at, true
			}
		}
	}
	return neuron, false
}

func init() {
	mutate("sums in patches", TestPlantedInSweeps, 0,
		replace("float64(longest) * roundoff.Unit * (1 + z.r.Rounding)", "0 * float64(longest)"))
	mutate("errors in patches", TestPlantedInSweeps, 0, replace("z.sums.Radius[i]+leak*z.sums.Size[i]", "leak*z.sums.Size[i]"))
	mutate("radii in patches", TestPlantedInSweeps, 1, replace("z.rounding.Relative + z.radii[z.next]", "z.rounding.Relative"))
	mutate("slack in patches", TestPlantedInSweeps, 1, replace("bias, z.slack[l.Start+i])", "bias, 0)"))
	mutate("errors as symbols", TestPlantedInSweeps, 23,
		replace("if z.passed.Radius[j] > negligibleError {", "if z.passed.Radius[j] = 0; false {"))
	mutate("slack of deviations", TestPlantedInSweeps, 20, replace("d.r.Slack[j] + relative*d.reach[j]", "relative*d.reach[j]"))
	mutate("sums of deviations", TestPlantedInSweeps, 0, replace("relative*d.reach[j] + ", "0*relative + "))
	mutate("float32 deviations", TestPlantedInSweeps, 0, replace("d.unit, d.tiny = 0x1p-24, roughUnderflow", "d.tiny = roughUnderflow"))
	mutate("underflow of deviations", TestPlantedInSweeps, 1, replace("roughUnderflow = 0x1p-100", "roughUnderflow = 0"))
	mutate("shifted lines", TestPlantedInSweeps, 2, replace("p.DIntercept += p.DSlope * x", ""))
}
