package campaign

import (
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A ball holds a true value. Its radius is zero until a smooth function has been passed.
type ball struct {
	centre *big.Float
	radius float64
}

func exact(x float64) *big.Float { return new(big.Float).SetPrec(big.MaxPrec).SetFloat64(x) }

func (b ball) float() float64 {
	x, _ := b.centre.Float64()
	return x
}

// end returns a number at or just past the ball's upper end, for sign 1, or its lower end, for −1.
func (b ball) end(sign float64) *big.Float {
	mode := big.ToPositiveInf
	if sign < 0 {
		mode = big.ToNegativeInf
	}
	return new(big.Float).SetPrec(80).SetMode(mode).Add(b.centre, exact(sign*b.radius))
}

func (b ball) times(c ball) ball {
	product := ball{centre: exact(0).Mul(b.centre, c.centre)}
	if b.radius > 0 || c.radius > 0 {
		product.radius = 1.01*(math.Abs(b.float())*c.radius+(math.Abs(c.float())+c.radius)*b.radius) +
			math.SmallestNonzeroFloat64
	}
	return product
}

// outside reports whether no value of the ball is within [lo, hi].
func (b ball) outside(lo, hi float64) bool {
	return lo == lo && b.end(1).Cmp(exact(lo)) < 0 || hi == hi && b.end(-1).Cmp(exact(hi)) > 0
}

func number(x *big.Float) property.Number {
	r, _ := x.Rat(nil)
	return property.FromRat(r)
}

// evaluate returns the true value of every node of g, or nil if one is undefined or beyond float64.
func evaluate(g *graph.Graph, x []ball) [][]ball {
	values := [][]ball{x}
	for _, n := range g.Nodes[1:] {
		y := make([]ball, n.Size)
		for i := range y {
			switch {
			case n.Kind == graph.Function:
				y[i] = applied(n.Func, values[n.Args[0]][i])
			case n.Kind == graph.Product:
				y[i] = values[n.Args[0]][i].times(values[n.Args[1]][i])
			case n.Bias != nil:
				y[i].centre = exact(n.Bias[i])
			default:
				y[i].centre = exact(0)
			}
		}
		for _, t := range n.Terms {
			addTerm(y, t, values[t.From])
		}
		for _, b := range y {
			if b.centre == nil || b.centre.MantExp(nil) > 1024 || !(b.radius < math.MaxFloat64) {
				return nil
			}
		}
		values = append(values, y)
	}
	return values
}

func addTerm(y []ball, t graph.Term, x []ball) {
	product, weight := exact(0), exact(0)
	add := func(row int, w float64, x ball) {
		y[row].centre.Add(y[row].centre, product.Mul(weight.SetFloat64(w), x.centre))
		if x.radius > 0 {
			y[row].radius += 1.01*math.Abs(w)*x.radius + math.SmallestNonzeroFloat64
		}
	}
	for r := range t.Rows(len(y)) {
		for c, w := range r.Weights {
			add(int(r.Index), w, x[r.Cols[c]])
		}
	}
}

// applied trusts a smooth function's own evaluation to a few units in the last place.
func applied(f relax.Func, x ball) ball {
	if f == (relax.ReLU{}) {
		if x.centre.Sign() < 0 {
			x.centre = exact(0)
		}
		return x
	}
	z := x.float()
	reach := x.radius + 0x1p-52*math.Abs(z) + math.SmallestNonzeroFloat64
	y, _ := f.Eval(z)
	below, _ := f.Eval(z - reach)
	above, _ := f.Eval(z + reach)
	if y-y != 0 {
		return ball{}
	}
	return ball{exact(y), 2*max(math.Abs(below-y), math.Abs(above-y)) + 0x1p-50*math.Abs(y) + 0x1p-1022}
}

// execute runs a network as some runtime might: each dense layer adds its terms in an order of
// its own, fused or not, subnormal numbers may be flushed to zero, and some functions are approximated.
func execute(net *nn.Network, x []float64, random *rand.Rand) []float64 {
	fuses, flushes := random.IntN(2) == 0, random.IntN(2) == 0
	leastNormal := 0x1p-126
	if net.Type == nn.Float64 {
		leastNormal = 0x1p-1022
	}
	round := func(x float64) float64 {
		x = net.Type.Round(x)
		if flushes && math.Abs(x) < leastNormal {
			return 0
		}
		return x
	}
	values := []nn.Tensor{nn.NewTensor(net.Type, net.Layers[0].Shape, x)}
	for _, l := range net.Layers[1:] {
		var args []nn.Tensor
		for _, a := range l.Args {
			args = append(args, values[a])
		}
		y, _ := nn.Apply(l.Op, net.Type, args...)
		if d, ok := l.Op.(nn.Dense); ok {
			inputs, _ := d.Sizes()
			sums := make([]float64, y.Len())
			for row := range sums {
				for _, col := range random.Perm(inputs + 1) {
					weight, x := round(d.Bias.At(row)), 1.0
					if col < inputs {
						weight, x = round(d.Weight.At(row*inputs+col)), round(args[0].At(col))
					}
					if !fuses {
						weight, x = round(weight*x), 1
					}
					sums[row] = round(math.FMA(weight, x, sums[row]))
				}
			}
			y = nn.NewTensor(net.Type, y.Shape, sums)
		}
		if f, ok := l.Op.(nn.Activation); ok && net.Type == nn.Float32 {
			y = approximated(f, y, random)
		}
		values = append(values, y)
	}
	return values[net.Out[0]].Float64s()
}

// approximated moves the float32 results of some functions by three quarters of what a runtime is allowed.
func approximated(f nn.Activation, y nn.Tensor, random *rand.Rand) nn.Tensor {
	values := y.Float64s()
	for i := range values {
		off := float64(2*random.IntN(2)-1) * 0x3p-22
		switch f {
		case nn.Exp, nn.Sqrt, nn.Reciprocal:
			values[i] *= 1 + off
		case nn.Sigmoid, nn.Tanh:
			values[i] += off
		}
	}
	return nn.NewTensor(nn.Float32, y.Shape, values)
}
