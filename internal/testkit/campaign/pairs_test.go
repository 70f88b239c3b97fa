package campaign

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/slopes"
	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/question/runs"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A couple is two like networks with one output, and a box. With ReLUs alone every number is a short binary
// fraction, so that float64 gives their outputs exactly.
type couple struct {
	*rand.Rand
	nets   [2]*nn.Network
	lo, hi []float64
	blur   float64 // covers the rounding of an output
	nodes  float64 // for a search
}

// newCouple draws one in which some weights differ by so many 64ths.
func newCouple(seed, noise int) *couple {
	c := &couple{Rand: rand.New(rand.NewPCG(uint64(seed), 24)), nodes: 30}
	inputs := []int{1, 2, 3, 24}[c.IntN(4)]
	for range inputs {
		centre, radius := float64(c.IntN(9)-4)/8, math.Ldexp(1, -c.IntN(4)-inputs/8)
		c.lo, c.hi = append(c.lo, centre-radius), append(c.hi, centre+radius)
	}
	var function nn.Op = nn.ReLU
	if c.IntN(3) == 0 {
		function = []nn.Op{nn.Tanh, nn.Sigmoid, nn.Gelu, nn.Sin, nn.HardSwish, nn.Elu{Alpha: 2}, nn.Abs}[c.IntN(7)]
		c.blur = 1e-11
	}
	c.build(append(slices.Repeat([]int{1 + c.IntN(5)}, 1+c.IntN(3)), 1), function, noise)
	return c
}

// newCrowd draws a couple with so many unstable ReLUs that input splits treat its boxes as crowded.
func newCrowd(seed int) *couple {
	c := &couple{Rand: rand.New(rand.NewPCG(uint64(seed), 25)), lo: []float64{-2, -2}, hi: []float64{2, 2}, nodes: 2000}
	c.build([]int{24, 24, 24, 1}, nn.ReLU, 1)
	return c
}

// build draws the networks, whose layers have the given widths.
func (c *couple) build(widths []int, function nn.Op, noise int) {
	weights, product := c.Uint64(), c.IntN(8) == 0
	for k := range c.nets {
		shared, b := rand.New(rand.NewPCG(weights, 0)), nn.NewBuilder(nn.Float64)
		x := b.Input("x", nn.Shape{1, len(c.lo)})
		for depth, width := range widths {
			rows := make([][]float64, width)
			for i := range rows {
				for range b.Shape(x)[1] + 1 {
					w := float64(shared.IntN(17)-8) / 8
					rows[i] = append(rows[i], w+float64(k*noise*(c.IntN(3)-1))/64)
				}
			}
			z := b.Add(fixture.Dense(nn.Float64, rows), x)
			switch {
			case depth == len(widths)-1:
				x = z
			case depth == 1 && product:
				x, c.blur = b.Add(nn.Mul, b.Add(function, z), x), 1e-11
			case depth == 2:
				x = b.Add(nn.Add, b.Add(function, z), x)
			default:
				x = b.Add(function, z)
			}
		}
		c.nets[k] = fixture.Must(b.Network(x))
	}
}

func (c *couple) point() (x []float64) {
	for i, lo := range c.lo {
		x = append(x, lo+(c.hi[i]-lo)*float64(min(max(c.IntN(97)-16, 0), 64))/64)
	}
	return x
}

// neighbour returns a point of the box that differs from x in the first so many inputs, by a little.
func (c *couple) neighbour(x []float64, inputs int) []float64 {
	other := slices.Clone(x)
	for i := range inputs {
		other[i] = min(max(x[i]+float64(2*c.IntN(2)-1)/256, c.lo[i]), c.hi[i])
	}
	return other
}

const plantedTries = 100

// pose returns the problems of a query on two runs.
func (c *couple) pose(t *testing.T, second int, free []int, ask func(*runs.Two) (*property.Query, error)) *problem.Set {
	var b property.Builder
	region := fixture.Must(b.Build(property.Flat(len(c.lo), 1), b.Box(c.lo, c.hi)))
	two := fixture.Must(runs.New(c.nets[0], c.nets[second], region, free...))
	return fixture.Must(problem.NewIn(t.Context(), two.Networks[:], fixture.Must(ask(two)), problem.Real, 1))
}

// refutes reports whether the default search, with no attack, proves such a query.
func (c *couple) refutes(t *testing.T, second int, free []int, ask func(*runs.Two) (*property.Query, error)) bool {
	set := c.pose(t, second, free, ask)
	config := solve.Defaults()
	config.Threads, config.NoAttack = 1, true
	config.Budget = solve.Budget{FirstTree: 10, Nodes: c.nodes}
	verdict, _ := solve.All(t.Context(), set, config).Verdict(t.Context())
	return verdict == solve.Unsat
}

// Two like networks differ at the best of many points by just more than the query allows.
func TestPlantedDifferences(t *testing.T) {
	plantDifferences(t, 100, func(seed int) *couple { return newCouple(seed, 1+seed%3) })
}

func TestPlantedInCrowds(t *testing.T) { plantDifferences(t, 8, newCrowd) }

func plantDifferences(t *testing.T, count int, draw func(seed int) *couple) {
	proofs := 0
	for seed := range seeds(t, count) {
		c, widest := draw(seed), 0.0
		for range plantedTries {
			x := c.point()
			widest = max(widest, math.Abs(c.nets[0].Eval(x)[0]-c.nets[1].Eval(x)[0]))
		}
		within := func(d float64) bool {
			return c.refutes(t, 1, nil, func(two *runs.Two) (*property.Query, error) { return two.Apart(nil, d) })
		}
		if d := math.Nextafter(widest-c.blur, 0); d > 0 && within(d) {
			t.Errorf("false proof: instance %d differs by %v", seed, widest)
		}
		if within(2 * widest) {
			proofs++
		}
	}
	if full(t) && proofs < count/2 {
		t.Errorf("only %d differences were bounded", proofs)
	}
}

// One network moves the wrong way between two neighbouring points.
func TestPlantedOrderings(t *testing.T) {
	proofs := 0
	for seed := range seeds(t, 100) {
		c, falling, worst := newCouple(seed, 0), seed%2 == 0, 0.0
		for range plantedTries {
			a := c.point()
			b := c.neighbour(a, 1)
			against := c.nets[0].Eval(a)[0] - c.nets[0].Eval(b)[0]
			if falling != (b[0] < a[0]) {
				against = -against
			}
			worst = max(worst, against-c.blur)
		}
		ask := func(two *runs.Two) (*property.Query, error) { return two.Against(0, 0, falling, worst/2) }
		proved := c.refutes(t, seed/2%2, []int{0}, ask)
		if proved && worst > 0 {
			t.Errorf("false proof: instance %d goes the wrong way by %v", seed, worst)
		} else if proved {
			proofs++
		}
	}
	if full(t) && proofs < 10 {
		t.Errorf("only %d orderings were proved", proofs)
	}
}

// A deafReferee takes no points, so that a search must close every part by its bounds.
type deafReferee float64

func (f deafReferee) Enough() float64                              { return float64(f) }
func (deafReferee) Notable() float64                               { return math.Inf(1) }
func (deafReferee) Offer(*slopes.Probe, int, []float64, []float64) {}

// The steepest of many pairs of neighbouring points is steeper than the bound that is asked for.
func TestPlantedSlopes(t *testing.T) {
	norms := [][2]jacobian.Kind{
		{jacobian.Sum, jacobian.Largest}, {jacobian.Length, jacobian.Length}, {jacobian.Largest, jacobian.Sum},
	}
	proofs := 0
	for seed := range seeds(t, 150) {
		c, norm := newCouple(seed, 0), norms[seed%3]
		inputs := make([]int, 1+c.IntN(min(len(c.lo), 3)))
		for i := range inputs {
			inputs[i] = i
		}
		steepest := 0.0
		for range plantedTries {
			a := c.point()
			b := c.neighbour(a, 1+c.IntN(len(inputs)))
			change := math.Abs(c.nets[0].Eval(a)[0]-c.nets[0].Eval(b)[0]) - c.blur
			for i := range a {
				a[i] -= b[i]
			}
			if distance := (jacobian.Measure{Kind: norm[1]}).Of(a); distance > 0 {
				steepest = max(steepest, change/distance*(1-0x1p-51))
			}
		}
		g := fixture.Must(graph.Lower(graph.Source{Network: c.nets[0]}))
		bounded := func(limit float64) (bound float64, closed bool) {
			s := fixture.Must(slopes.New(t.Context(), slopes.Goal{
				Model: slopes.Compile(g), Lo: c.lo, Hi: c.hi, Inputs: inputs, Sums: [][]float64{{1}},
				Measure: jacobian.Measure{Kind: norm[0]}, Referee: deafReferee(limit), Threads: 1, Memory: 1 << 20,
			}))
			closed = s.Run(t.Context(), 60) == bab.Closed
			return s.Bound(), closed
		}
		if bound, _ := bounded(steepest); bound < steepest {
			t.Errorf("false proof: instance %d has a slope of %v, above its bound of %v", seed, steepest, bound)
		}
		if _, closed := bounded(2 * steepest); closed {
			proofs++
		}
	}
	if full(t) && proofs < 75 {
		t.Errorf("only %d constants were bounded", proofs)
	}
}

// The network is relu(p − level), where p is the first entry of the vector (w·x, 1) scaled to length 1. Where p passes
// the level the slope is w·(1 − level²)^1.5. For a level above 1 it is flat, which only the range of a norm shows.
func TestPlantedSlopesOfADirection(t *testing.T) {
	for seed := range seeds(t, 4) {
		weight := float64(1 + seed%4)
		bound := func(level float64) float64 {
			net := fixture.Chain(nn.Float64, nn.Shape{1, 1},
				fixture.Dense(nn.Float64, [][]float64{{weight, 0}, {0, 1}}),
				nn.LpNorm{Axis: 1, P: 2}, fixture.Dense(nn.Float64, [][]float64{{1, 0, -level}}), nn.ReLU)
			s := fixture.Must(slopes.New(t.Context(), slopes.Goal{
				Model: slopes.Compile(fixture.Must(graph.Lower(graph.Source{Network: net}))),
				Lo:    []float64{-8}, Hi: []float64{8}, Inputs: []int{0}, Sums: [][]float64{{1}},
				Measure: jacobian.Measure{Kind: jacobian.Sum}, Referee: deafReferee(0),
				Threads: 1, Memory: 1 << 20,
			}))
			s.Run(t.Context(), 0)
			return s.Bound()
		}
		if got, steepest := bound(0.99), weight*math.Pow(1-0.99*0.99, 1.5); got < steepest {
			t.Errorf("false proof: instance %d has a slope of %v, above its bound of %v", seed, steepest, got)
		}
		if got := bound(1.01); !(got < 1e-9) {
			t.Errorf("instance %d is flat, and its slope is bounded by %v", seed, got)
		}
	}
}

func init() {
	mutate("links", TestPlantedDifferences, 13, replace("relax.Sector(least, most, gap.lo, gap.hi)",
		"relax.Sector(most, most, gap.lo, gap.hi)"))
	mutate("leaders", TestPlantedDifferences, 4, replace("p.takeFromFollowers(i, top)", ""))
	mutate("idle leaders", TestPlantedDifferences, 136,
		replace("leads := len(links) > 0 &&", "leads := len(links) < 0 &&"))
	mutate("further halves", TestPlantedInCrowds, 0,
		replace("b.divide(ctx, cutOff(r, along[0], at), along[1:], from, out, parent)", "cutOff(r, along[0], at)"))
	mutate("columns of zeros", TestPlantedInCrowds, 1,
		replace("d.gap, d.gapEnd = start, c+1", "d.gap, d.gapEnd = max(start-2, 0), c+1"))
	mutate("reruns", TestPlantedDifferences, 0, replace("reflect.DeepEqual(x.Op, y.Op)", "reflect.DeepEqual(x.Op, x.Op)"))
	mutate("cancelled runs", TestPlantedOrderings, 2,
		within("twinOf := map[property.Var]property.Var{}", `!slices\.Equal\(r\.Inputs\[0\], r\.Inputs\[1\]\)`, "false"))
	mutate("orderings", TestPlantedOrderings, 2, replace("append(o.Signs, 1)", "append(o.Signs, -1)"))
	mutate("sectors", TestPlantedSlopes, 28, replace("reach := -l * share * width", "reach := 0.0"))
	mutate("confined slopes", TestPlantedSlopesOfADirection, 0,
		replace("return &Known{Lo: -1, Hi: 1}", "return &Known{Lo: -1, Hi: 0.98}"))
	mutate("signs of slopes", TestPlantedSlopes, 1, replace("product |= s.negated()", "product |= s"))
	mutate("cells of slopes", TestPlantedSlopes, 1, replace("limit := least + room +", "limit := least - room/8 +"))
	mutate("inflections", TestPlantedSlopes, 39, replace("b := min(joint(a), u)\n", "b := max(min(joint(a), u), u)\n"))
}
