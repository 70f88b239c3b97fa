package proof

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	"github.com/lodestar-verifier/lodestar/network"
)

// cancellingNet has weights of many sizes, and skip connections whose constants round.
func cancellingNet(rng *rand.Rand, spread int) *net {
	const width = 5
	b := network.NewBuilder(network.Float64)
	v := b.Input("x", network.Shape{width})
	for range 3 {
		d := network.Dense{Weight: fixture.Normal(rng, network.Float64, 1, width, width), Bias: fixture.Normal(rng, network.Float64, 1, width)}
		for i, w := range d.Weight.F64 {
			d.Weight.F64[i] = math.Ldexp(w, rng.IntN(2*spread+1)-spread)
		}
		v = b.Add(network.Sub, b.Add(network.LeakyReLU{Alpha: 0.1}, b.Add(d, v)), v)
	}
	return newNet(fixture.Must(graph.Lower(graph.Source{Network: fixture.Must(b.Network(v))})), nil)
}

// exactZ returns every z at a point, with each constant moved to a random end of its radius.
func exactZ(rng *rand.Rand, n *net, x []float64) (z []*big.Rat) {
	var h []*big.Rat
	for _, v := range x {
		z, h = append(z, rat(v)), append(h, rat(v))
	}
	for _, l := range n.layers[1:] {
		for i := range l.size {
			sum := new(big.Rat)
			if l.bias != nil {
				sum = rat(l.bias[i])
			}
			for _, t := range l.terms {
				cols, weights := t.row(i)
				for c, col := range cols {
					weight := rat(weights[c])
					addProduct(weight, rat(weights[c]), rat(l.radius*float64(2*rng.IntN(2)-1)))
					addProduct(sum, weight, h[n.layers[t.From].start+int(col)])
				}
			}
			if z = append(z, sum); l.relu && sum.Sign() < 0 {
				sum = new(big.Rat)
			}
			h = append(h, sum)
		}
	}
	return z
}

func TestFoldsEncloseExactValuesAndMatchPasses(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	var f fold
	for trial := range 120 {
		spread, radius := trial%2*30, []float64{0, 1e-13, 0.1}[trial%3]
		n := cancellingNet(rng, spread)
		n.layers[1].radius = float64(trial%4/3) * 1e-9
		for k := 1; k < len(n.layers) && trial%4 == 1; k++ { // as in float32, where stable neurons' bounds size the error
			n.layers[k].radius = 1e-6
		}
		s := &sheet{scope: &scope{task: &task{Problem: &problem.Problem{}, net: n}, allowed: newAllowance(n)},
			bounds: slices.Repeat([]interval{{math.Inf(-1), math.Inf(1)}}, n.size)}
		var corner []float64
		for i := range n.layers[0].size {
			x := rng.NormFloat64()
			s.Lo, s.bounds[i], corner = append(s.Lo, x), interval{x, x + radius}, append(corner, x+radius*float64(rng.IntN(2)))
		}
		z, p := exactZ(rng, n, corner), newPass(n)
		rule := []certificate.Rule{certificate.Lines, certificate.Wary}[trial/12%2]
		f.restart(s)
		for j := len(corner); j < n.size; j++ {
			k := n.layerOf(j)
			lo, hi := f.bound(f.z(k, j), 1, rule), -f.bound(f.z(k, j), -1, rule)
			if rat(lo).Cmp(z[j]) > 0 || rat(hi).Cmp(z[j]) < 0 {
				t.Fatalf("trial %d: neuron %d is %s, outside [%v, %v]", trial, j, z[j].FloatString(20), lo, hi)
			}
			s.allowed.measure(n, s.bounds, k)
			p.bounds, p.allowed = s.bounds, s.allowed
			full := p.bound(&certificate.Step{Rule: rule}, objective{top: k, rows: []int{j - n.layers[k].start}, weights: []float64{1}}, nil)
			if spread == 0 && math.Abs(full-lo) > 1e-9 {
				t.Fatalf("trial %d: neuron %d has the bound %v by the fold and %v by a pass", trial, j, lo, full)
			}
			s.bounds[j] = interval{lo, hi}
		}
	}
}
