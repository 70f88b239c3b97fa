package acceptance

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/testkit/sample"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A piece is a convex polygon on which a network of two inputs is affine, as the exact values of the
// current layer at each corner.
type piece [][]*big.Rat

// clip returns the part of p where sign·value[i] ≥ 0.
func (p piece) clip(i, sign int) (part piece) {
	for k, a := range p {
		b := p[(k+1)%len(p)]
		if sign*a[i].Sign() >= 0 {
			part = append(part, slices.Clone(a))
		}
		if a[i].Sign()*b[i].Sign() < 0 {
			t, corner := new(big.Rat).Quo(a[i], new(big.Rat).Sub(a[i], b[i])), make([]*big.Rat, len(a))
			for n := range a {
				corner[n] = new(big.Rat).Sub(b[n], a[n])
				corner[n].Add(a[n], corner[n].Mul(corner[n], t))
			}
			part = append(part, corner)
		}
	}
	return part
}

func (p piece) apply(d network.Dense) {
	inputs, outputs := d.Sizes()
	for k, x := range p {
		p[k] = make([]*big.Rat, outputs)
		for o := range outputs {
			p[k][o] = new(big.Rat).SetFloat64(d.Bias.At(o))
			for i, v := range x {
				w := new(big.Rat).SetFloat64(d.Weight.At(o*inputs + i))
				p[k][o].Add(p[k][o], w.Mul(w, v))
			}
		}
	}
}

// rectify splits pieces by the phase of ReLU i.
func rectify(pieces []piece, i int) (parts []piece) {
	for _, p := range pieces {
		if slices.ContainsFunc(p, func(v []*big.Rat) bool { return v[i].Sign() > 0 }) {
			parts = append(parts, p.clip(i, 1))
			if !slices.ContainsFunc(p, func(v []*big.Rat) bool { return v[i].Sign() < 0 }) {
				continue
			}
		}
		off := p.clip(i, -1)
		for _, v := range off {
			v[i] = new(big.Rat)
		}
		parts = append(parts, off)
	}
	return parts
}

// exactMinimum returns the least, over [−1, 1]², of min(max(y₀, y₁), y₂), by enumerating every phase.
func exactMinimum(layers []network.Dense) float64 {
	one, minus := big.NewRat(1, 1), big.NewRat(-1, 1)
	pieces := []piece{{{minus, minus}, {one, minus}, {one, one}, {minus, one}}}
	for k, d := range layers {
		for _, p := range pieces {
			p.apply(d)
		}
		for i := 0; i < d.Bias.Len() && k < len(layers)-1; i++ {
			pieces = rectify(pieces, i)
		}
	}
	least := math.Inf(1)
	for _, p := range pieces {
		for k, y := range p {
			p[k] = append(y, new(big.Rat).Sub(y[0], y[1]))
		}
		for _, y := range slices.Concat(p.clip(3, 1), p.clip(3, -1)) {
			y0, _ := y[0].Float64()
			y1, _ := y[1].Float64()
			y2, _ := y[2].Float64()
			least = min(least, max(y0, y1), y2)
		}
	}
	return least
}

func randomChain(t *testing.T, s sample.Source) (*network.Network, []network.Dense) {
	b := network.NewBuilder(network.Float32)
	x, inputs, depth := b.Input("x", network.Shape{1, 2}), 2, 1+s.IntN(3)
	var layers []network.Dense
	tensor := func(shape ...int) network.Tensor {
		return network.NewTensor(network.Float32, shape, s.Tensor(0.7, shape...).F64)
	}
	for k := range depth + 1 {
		outputs := 3
		if k < depth {
			outputs += s.IntN(5)
		}
		layers = append(layers, network.Dense{Weight: tensor(outputs, inputs), Bias: tensor(outputs)})
		if x, inputs = b.Add(layers[k], x), outputs; k < depth {
			x = b.Add(network.ReLU, x)
		}
	}
	net, err := b.Network(x)
	if err != nil {
		t.Fatal(err)
	}
	return net, layers
}

// levelQuery asks whether the function that exactMinimum minimises gets down to a level, with the square
// given as some strips.
func levelQuery(t *testing.T, level float64, strips int) *property.Query {
	var b property.Builder
	var boxes []property.Formula
	for i := range strips {
		boxes = append(boxes, b.Box([]float64{float64(2*i)/float64(strips) - 1, -1}, []float64{float64(2*i+2)/float64(strips) - 1, 1}))
	}
	below := func(j int) property.Formula { return b.Bound(property.Y(j), property.AtMost, property.Float(level)) }
	q, err := b.Build(property.Flat(2, 3), b.Or(boxes...), b.Or(b.And(below(0), below(1)), below(2)))
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func TestVerdictsMatchExactEnumeration(t *testing.T) {
	methods := []lodestar.Options{
		{}, {Search: lodestar.Search{NoAttack: true}}, {Threads: 1, Search: lodestar.Search{NoAttack: true, Order: lodestar.OrderMCTS}},
		{Search: lodestar.Search{Method: lodestar.MethodBaB, NoAttack: true}},
		{Search: lodestar.Search{Bound: lodestar.BoundLP, Branch: lodestar.BranchFixed, NoAttack: true, Order: lodestar.OrderBFS}},
		{Search: lodestar.Search{Bound: lodestar.BoundDual, NoAttack: true, Order: lodestar.OrderGreedy}},
		{Search: lodestar.Search{Bound: lodestar.BoundDual, Branch: lodestar.BranchFixed, NoAttack: true, Order: lodestar.OrderAnneal, Restarts: 1}},
		{Search: lodestar.Search{Bound: lodestar.BoundDual, Branch: lodestar.BranchScore, NoAttack: true}},
	}
	for seed := range 40 {
		net, layers := randomChain(t, sample.New(seed))
		least := exactMinimum(layers)
		for want, level := range map[lodestar.Verdict]float64{lodestar.Sat: least + 1e-4, lodestar.Unsat: least - 1e-4} {
			q := levelQuery(t, level, 1)
			for _, o := range methods {
				if got, err := lodestar.Verify(t.Context(), net, q, o); err != nil || got.Verdict != want {
					t.Errorf("seed %d with %+v: %v %s (error %v), want %v", seed, o, got.Verdict, got.Reason, err, want)
				}
			}
		}
	}
}
