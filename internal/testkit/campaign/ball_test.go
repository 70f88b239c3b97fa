package campaign

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A sphere draws a ball with a point on its very edge, a box that may cut it, and a network whose first output is
// largest at or near that point.
type sphere struct {
	grid
	norm    property.Norm
	sum     property.Expr   // that the ball limits
	limit   property.Number // its value at the point
	outward []float64       // a direction in which no point of the region is farther than that one
	net     *nn.Network
}

func newSphere(seed int, stream uint64) *sphere {
	s := &sphere{grid: grid{Rand: rand.New(rand.NewPCG(uint64(seed), stream))}}
	s.norm = [...]property.Norm{property.L1, property.L2}[s.IntN(2)]
	far := [...]float64{0, 0, 1 << 20}[s.IntN(3)]
	for i := range [...]int{1, 2, 2, 3, 5, 24}[s.IntN(6)] {
		s.member(far+float64(s.IntN(9)-4)/8, i == 0)
	}
	for range s.IntN(2) * s.IntN(3) {
		[...]func(){s.real, s.real, s.integer}[s.IntN(3)]()
		s.outward = append(s.outward, 0)
	}
	s.build()
	return s
}

// member adds an input of the ball. The first is never at the centre.
func (s *sphere) member(centre float64, first bool) {
	change := float64(s.IntN(2)*2-1) * float64(1+s.IntN(8)) / 16
	if !first && s.IntN(3) == 0 {
		change = 0
	}
	weight := float64(1 + s.IntN(2)*s.IntN(7))
	v, x := s.next(centre+change), centre+change
	cost, slope := math.Abs(change), math.Copysign(min(math.Abs(change)*16, 1), change)
	if s.norm == property.L2 {
		cost, slope = change*change, change
	}
	s.sum = s.sum.Plus(s.cost(v, centre).Times(property.Float(weight)))
	s.limit = s.limit.Add(property.Float(weight * cost))
	slope *= weight
	switch s.IntN(8) {
	case 0: // pinned, or read by nothing
		s.between(v, x, x+float64(s.IntN(2)))
		slope = 0
	case 1: // the point is on a face
		s.between(v, x-s.Float64(), x)
		slope += s.Float64()
	case 2: // the box often misses the centre
		s.between(v, x-s.Float64()/8, x+s.Float64()/8)
	}
	s.outward = append(s.outward, slope)
}

// cost writes the square or the magnitude of v − centre, in one of several ways.
func (s *sphere) cost(v property.Var, centre float64) property.Expr {
	from := func(at float64) property.Expr { return v.Expr().Minus(property.Float(at).Expr()) }
	times := func(left, right property.Expr) property.Expr { return fixture.Must(s.Product(left, right)).Expr() }
	scale := property.Int(int64([...]int{1, 1, -1, 3}[s.IntN(4)]))
	switch way := s.IntN(4); {
	case s.norm == property.L1:
		size := fixture.Must(s.Abs(from(centre).Times(scale))).Expr()
		return size.Times(scale.Inv()).Times(property.Int(int64(scale.Sign())))
	case way == 0:
		rest := from(centre / 2).Times(property.Float(2 * centre))
		return times(v.Expr(), v.Expr()).Minus(rest)
	case way == 1:
		return times(from(centre-1), from(centre+1)).Plus(property.Int(1).Expr())
	}
	return times(from(centre).Times(scale), from(centre)).Times(scale.Inv())
}

func (s *sphere) build() {
	n, width := len(s.point), 2+s.IntN(5)
	b := nn.NewBuilder(nn.Float64)
	offset := b.Add(nn.Constant{Value: nn.NewTensor(nn.Float64, nn.Shape{1, n}, s.point)})
	x := b.Add(nn.Sub, b.Input("x", nn.Shape{1, n}), offset)
	y := b.Add(nn.Dense{Weight: nn.NewTensor(nn.Float64, nn.Shape{2, n}, slices.Concat(s.outward, s.outward))}, x)
	if s.IntN(3) > 0 {
		hidden := b.Add(nn.ReLU, b.Add(s.dense(width, n), x))
		hidden = b.Add(nn.ReLU, b.Add(s.dense(width, width), hidden))
		y = b.Add(nn.Add, y, b.Add(s.dense(2, width), hidden))
	}
	s.net = fixture.Must(b.Network(y))
}

// query asks whether the outputs pass their values at the point by a gap, in the ball with its limit scaled.
func (s *sphere) query(outputs int, gap, scale float64) *property.Query {
	inBall := s.Compare(s.sum, property.AtMost, s.limit.Mul(property.Float(scale)).Expr())
	conditions := append(slices.Clone(s.conditions), inBall)
	for j, y := range s.net.Eval(s.point)[:outputs] {
		conditions = append(conditions, s.Bound(property.Y(j), property.AtLeast, property.Float(y+gap)))
	}
	return fixture.Must(s.Build(property.Flat(len(s.point), 2), conditions...))
}

func (s *sphere) problems(q *property.Query) *problem.Set {
	return fixture.Must(problem.NewIn(context.Background(), []*nn.Network{s.net}, q, problem.Real, 1))
}

// reached is a gap that covers the rounding of the outputs at the point, where the first layer reads only zeros.
const reached = -1e-13

func TestPlantedInBalls(t *testing.T) {
	all, proofs := latticeMethods(), 0
	for seed := range seeds(t, 200) {
		s := newSphere(seed, 24)
		m, outputs := all[seed%len(all)], 1+s.IntN(2)
		set := s.problems(s.query(outputs, reached, 1))
		if set.Len() > 0 && set.At(0).Ball == nil {
			t.Errorf("the ball of instance %d is not recognised", seed)
		}
		if attempt(m, set, turn{Rand: s.Rand}, false) == proved {
			t.Errorf("false proof: the point %v of an L%v ball, by %s", s.point, s.norm, m.name)
		}
		if attempt(m, s.problems(s.query(outputs, 1e-3, 1)), turn{Rand: s.Rand}, false) == proved {
			proofs++
		}
	}
	if proofs < *instances/50 && full(t) {
		t.Errorf("only %d balls were proved with the point out of reach", proofs)
	}
}

// readTwice gives the sphere a network that is largest at the point, and whose last sum reads each input twice.
func (s *sphere) readTwice() {
	n, b := len(s.point), nn.NewBuilder(nn.Float64)
	offset := b.Add(nn.Constant{Value: nn.NewTensor(nn.Float64, nn.Shape{1, n}, s.point)})
	x := b.Add(nn.Sub, b.Input("x", nn.Shape{1, n}), offset)
	weight := nn.NewTensor(nn.Float64, nn.Shape{2, 2 * n}, slices.Repeat(s.outward, 4))
	twice := b.Add(fixture.Must(nn.Concat(1, b.Shape(x), b.Shape(x))), x, x)
	s.net = fixture.Must(b.Network(b.Add(nn.Dense{Weight: weight}, twice)))
}

// Each pass that asks the ball must leave the point in, and refute some queries that it cannot on the box.
func TestPlantedInPassesOverBalls(t *testing.T) {
	sweep := func(effort crown.Effort) func(*layered.Region) layered.Outcome {
		return func(r *layered.Region) layered.Outcome { return new(crown.Tightener).Sweep(t.Context(), r, effort) }
	}
	passes := map[string]func(*layered.Region) layered.Outcome{
		"intervals": func(r *layered.Region) layered.Outcome {
			return new(forward.Intervals).EncloseAll(t.Context(), r)
		},
		"zonotope": func(r *layered.Region) layered.Outcome {
			return forward.Zonotope{Memory: memory}.Enclose(t.Context(), r)
		},
		"sweep":            sweep(crown.Effort{}),
		"sweep in float32": sweep(crown.Effort{Rough: true, Slopes: crown.Schedule{Steps: 2, Rate: 0.4, Decay: 0.7}}),
	}
	gains := map[string]int{}
	for seed := range seeds(t, 150) {
		s := newSphere(seed, 26)
		if seed%4 == 3 {
			s.readTwice()
		}
		near, far := s.problems(s.query(1, reached, 1)), s.problems(s.query(1, 1e-2, 1))
		if near.Len() != 1 || far.Len() != 1 {
			continue
		}
		for name, pass := range passes {
			refutes := func(p *problem.Problem, shape inputset.Shape) bool {
				r := layered.Compile(p.Graph).Over(p.Lo, p.Hi).Region
				r.Shape = shape
				return pass(r) == layered.Empty || refutesAll(r, p)
			}
			if refutes(near.At(0), near.At(0).Ball) {
				t.Errorf("false proof: the point %v of an L%v ball, by the %s", s.point, s.norm, name)
			}
			if refutes(far.At(0), far.At(0).Ball) && !refutes(far.At(0), nil) {
				gains[name]++
			}
		}
	}
	if full(t) && (gains["intervals"] == 0 || gains["zonotope"] <= gains["intervals"] ||
		min(gains["sweep"], gains["sweep in float32"]) <= gains["intervals"]) {
		t.Errorf("the passes gain too little from the ball: %v", gains)
	}
}

// A certificate for a slightly smaller ball is all but right, and only the checker's own support function tells.
func TestPlantedInCertificatesOfBalls(t *testing.T) {
	outcomes := tally{}
	for seed := range seeds(t, 100) {
		s := newSphere(seed, 25)
		outputs := 1 + s.IntN(2)
		q := newSphere(seed, 25).query(outputs, reached, 1) // from another builder, which has only that ball
		smaller := s.query(outputs, reached, 1-math.Ldexp(1, -2-s.IntN(8)))
		if len(q.Integers()) > 0 || s.problems(smaller).Len() == 0 {
			continue
		}
		check := func(q *property.Query, certificate []byte) error {
			_, err := lodestar.Check(t.Context(), s.net, q, bytes.NewReader(certificate), lodestar.Options{})
			return err
		}
		certificate := certify(s.net, smaller, lodestar.ArithmeticReal)
		if certificate == nil {
			continue
		}
		outcomes["proved"]++
		if err := check(smaller, certificate); err != nil {
			t.Errorf("the checker rejects a proof of instance %d: %v", seed, err)
		}
		if check(q, certificate) == nil {
			t.Errorf("false proof: the checker accepts that of a smaller ball for instance %d", seed)
		}
	}
	if full(t) && outcomes["proved"] < *instances/200 {
		t.Errorf("too few certificates:%v", outcomes)
	}
}

func init() {
	family := TestPlantedInBalls
	mutate("dual of a ball", family, 0, replace("return t.taken + t.price*(r.budget-t.cost) +", "return t.taken + t.price*(0.999*r.budget-t.cost) +"))
	mutate("room in a ball", family, 0, replace("T(min(down, 1)), T(min(up, 1))", "T(min(up, 1)), T(min(down, 1))"))
	mutate("offsets in a ball", family, 5, replace("T(axis), T(offset),", "T(axis), T(2*offset),"))
	mutate("budget of a ball", family, 4, replace("spent -= b.least[input.Index]", "_ = input"))
	mutate("scaled magnitudes", family, 10, replace("return r.weights[i].Sign() > 0", "r.weights[i] = r.weights[i].Mul(slope).Mul(slope); return true"))
	mutate("tangent planes", family, 10, replace("t.AddRow(a, least, infinity)", "t.AddRow(a, least+1e-3, infinity)"))
	family = TestPlantedInPassesOverBalls
	mutate("dual norm of weights", family, 9,
		replace("sum.reach += longest.axis *", "sum.reach += 0.99 * longest.axis *"))
	mutate("inputs read twice", family, 3, replace("p.seen[s.input] = p.block", "_ = p.block"))
	mutate("zonotope in a ball", family, 14, replace("rest -= math.Abs(weight)", "rest -= 2 * math.Abs(weight)"))
	mutate("window on a ball", family, 1, replace("v.middles[at] = -w.passed.Centre[i]", "v.middles[at] = -r.Lo[i]"))
	family = TestPlantedInCertificatesOfBalls
	mutate("checker's price", family, 7, replace("t.add(-price)", "t.add(-0.9 * price)"))
	mutate("checker's misses", family, 28, replace("return t.floor(tiny) > 1", "return t.floor(tiny) > 0.1"))
}
