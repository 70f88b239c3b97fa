package campaign

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A stepper builds a float32 network of operators that jump. Its numbers are so short that nothing rounds, so the
// network's own evaluation is exact, and owes nothing to the lowering.
type stepper struct {
	*rand.Rand
	*nn.Builder
	point []float64
}

const stepWidth = 3 // of every layer

func (s *stepper) whole(reach int) float64 { return float64(s.IntN(2*reach+1) - reach) }

func (s *stepper) constant(reach int, unit float64) nn.Value {
	values := make([]float64, stepWidth)
	for i := range values {
		values[i] = unit * s.whole(reach)
	}
	return s.Add(nn.Constant{Value: nn.NewTensor(nn.Float32, nn.Shape{stepWidth}, values)})
}

func (s *stepper) at(v nn.Value) []float64 { return fixture.Must(s.Network(v)).Eval(s.point) }

// onSteps adds a dense layer whose values at the point are multiples of a half, where the steps are, or just beside.
func (s *stepper) onSteps(x nn.Value) nn.Value {
	inputs, rows := s.at(x), make([][]float64, stepWidth)
	for i := range rows {
		bias := s.whole(2*s.IntN(3)) / 2
		if s.IntN(8) == 0 {
			bias += s.whole(1) / 64
		}
		for _, input := range inputs {
			weight := s.whole(3) / 2
			rows[i], bias = append(rows[i], weight), bias-weight*input
		}
		rows[i] = append(rows[i], bias)
	}
	return s.Add(fixture.Dense(nn.Float32, rows), x)
}

func (s *stepper) cast(to nn.Type, x nn.Value) nn.Value { return s.Add(nn.Cast{To: to}, x) }

func (s *stepper) compare(z nn.Value) nn.Value {
	return s.Add(nn.Relation(s.IntN(int(nn.And))), z, s.constant(s.IntN(2), 0.5))
}

func (s *stepper) rank(z nn.Value) nn.Value {
	return s.Add(nn.ArgMax{Axis: 1, Min: s.IntN(2) == 0, Last: s.IntN(2) == 0}, z)
}

// stepOperators each take a row of numbers, and yield one row of any type.
func stepOperators() map[string]func(s *stepper, z nn.Value) nn.Value {
	all := map[string]func(*stepper, nn.Value) nn.Value{
		"Quantize": func(s *stepper, z nn.Value) nn.Value {
			return s.Add(nn.Quantize{Min: -float64(s.IntN(3)), Max: float64(1 + s.IntN(3))}, z)
		},
		"Sign of Sign": func(s *stepper, z nn.Value) nn.Value {
			shift := s.Add(nn.Constant{Value: nn.NewTensor(nn.Float32, nil, []float64{s.whole(2) / 2})})
			return s.Add(nn.Sign, s.Add(nn.Add, s.Add(nn.Sign, z), shift))
		},
		"Cast to bool":    func(s *stepper, z nn.Value) nn.Value { return s.cast(nn.Bool, z) },
		"Cast to integer": func(s *stepper, z nn.Value) nn.Value { return s.cast(nn.Int32, z) },
		"comparison":      (*stepper).compare,
		"two variables": func(s *stepper, z nn.Value) nn.Value {
			return s.Add(nn.Relation(s.IntN(int(nn.And))), z, s.onSteps(z))
		},
		"logic": func(s *stepper, z nn.Value) nn.Value {
			other := s.compare(s.onSteps(z))
			if s.IntN(3) == 0 {
				other = s.cast(nn.Bool, s.constant(1, 1))
			}
			return s.Add(nn.And+nn.Relation(s.IntN(3)), s.compare(z), other)
		},
		"Where": func(s *stepper, z nn.Value) nn.Value {
			branches := []nn.Value{z, s.onSteps(z), s.constant(4, 0.5)}
			return s.Add(nn.Where{}, s.compare(z), branches[s.IntN(3)], branches[s.IntN(3)])
		},
		"ArgMax": (*stepper).rank,
		"OneHot of ArgMax": func(s *stepper, z nn.Value) nn.Value {
			return s.Add(nn.OneHot{Depth: 2 + s.IntN(3)}, s.rank(z))
		},
		"OneHot": func(s *stepper, z nn.Value) nn.Value {
			return s.Add(nn.OneHot{Depth: 2}, s.cast(nn.Int64, z))
		},
		"index": func(s *stepper, z nn.Value) nn.Value {
			return s.Add(nn.OneHot{Depth: 2, Strict: true}, s.cast(nn.Int64, s.Add(nn.Clip{Min: -2, Max: 1}, z)))
		},
		"Div of integers": func(s *stepper, z nn.Value) nn.Value {
			by := s.Add(nn.Constant{Value: nn.NewTensor(nn.Float32, nil, []float64{[]float64{-3, -1, 2, 3}[s.IntN(4)]})})
			return s.Add(nn.Div, s.cast(nn.Int32, s.Add(nn.Mul, z, s.constant(3, 2))), by)
		},
	}
	for _, op := range []nn.Activation{nn.Sign, nn.Floor, nn.Ceil, nn.Round} {
		all[op.String()] = func(s *stepper, z nn.Value) nn.Value { return s.Add(op, z) }
	}
	return all
}

// stepMethods are those that need no earlier run.
func stepMethods() []method {
	return slices.DeleteFunc(methods(), func(m method) bool {
		return strings.HasSuffix(m.name, "from a tree")
	})
}

// recallingFrom returns the search that starts from the saved tree of other problems.
func recallingFrom(b brancher, earlier func() *problem.Set) method {
	return method{b.name + " from a tree", func(ctx context.Context, set *problem.Set, t turn) solve.Result {
		return recall(ctx, b, earlier, set, t)
	}}
}

// reaching returns the problems in which the outputs lie between two points, for inputs in a box.
func reaching(t *testing.T, net *nn.Network, a problem.Arithmetic, lo, hi, least, most []float64) *problem.Set {
	var b property.Builder
	var parts []property.Formula
	between := func(v property.Var, lo, hi float64) {
		if !math.IsInf(lo, 0) {
			parts = append(parts, b.Bound(v, property.AtLeast, property.Float(lo)))
		}
		if !math.IsInf(hi, 0) {
			parts = append(parts, b.Bound(v, property.AtMost, property.Float(hi)))
		}
	}
	for i := range lo {
		between(property.X(i), lo[i], hi[i])
	}
	for j := range least {
		between(property.Y(j), least[j], most[j])
	}
	q := fixture.Must(b.Build(property.Flat(len(lo), len(least)), parts...))
	return fixture.Must(problem.NewIn(t.Context(), []*nn.Network{net}, q, a, 1))
}

// plantSteps draws a network that starts with the named operator, and a box round the stepper's point.
func plantSteps(seed int, name string) (s *stepper, net *nn.Network, lo, hi []float64) {
	ops := stepOperators()
	names := slices.Sorted(maps.Keys(ops))
	s = &stepper{Rand: rand.New(rand.NewPCG(uint64(seed), 21)), Builder: nn.NewBuilder(nn.Float32)}
	for range stepWidth {
		x, reach := s.whole(4)/2, math.Ldexp(1, 1-s.IntN(6))
		s.point = append(s.point, x)
		lo, hi = append(lo, x-reach*float64(s.IntN(2))), append(hi, x+reach*float64(s.IntN(2)))
	}
	y := s.Input("x", nn.Shape{1, stepWidth})
	for depth, next := 0, name; depth == 0 || depth < 3 && s.IntN(2) == 0; depth++ {
		if depth > 0 || s.IntN(4) > 0 {
			y = s.onSteps(y)
		}
		y = s.cast(nn.Float32, ops[next](s, y))
		y = s.Add(nn.Reshape{Shape: nn.Shape{1, s.Shape(y).Size()}}, y)
		next = names[s.IntN(len(names))]
	}
	return s, fixture.Must(s.Network(y)), lo, hi
}

// The point lies on the steps themselves, and often on a face of its box.
func TestPlantedSteps(t *testing.T) {
	ops, all, proofs := stepOperators(), stepMethods(), tally{}
	names := slices.Sorted(maps.Keys(ops))
	for seed := range seeds(t, 24*len(names)) {
		name := names[seed%len(names)]
		s, net, lo, hi := plantSteps(seed, name)
		at, m := net.Eval(s.point), all[s.IntN(len(all))]
		arithmetic := []problem.Arithmetic{problem.Real, problem.Float32}[s.IntN(2)]
		turn := turn{Rand: s.Rand, exact: s.IntN(2) == 0}
		if attempt(m, reaching(t, net, arithmetic, lo, hi, at, at), turn, false) == proved {
			t.Errorf("false proof: instance %d (%s) by %s in %s", seed, name, m.name, arithmetic)
		}
		if seed%3 == 0 { // a tree that was saved with the point just out of reach
			b, beside := branchers()[s.IntN(len(branchers()))], slices.Clone(at)
			beside[0] += 0.25
			earlier := func() *problem.Set { return reaching(t, net, arithmetic, lo, hi, beside, beside) }
			if attempt(recallingFrom(b, earlier), reaching(t, net, arithmetic, lo, hi, at, at), turn, false) == proved {
				t.Errorf("false proof: instance %d (%s) by %s from a tree in %s", seed, name, b.name, arithmetic)
			}
		}
		if proofs[name] == 0 {
			at[0] += 0.5
			if attempt(m, reaching(t, net, arithmetic, lo, hi, at, at), turn, false) == proved {
				proofs[name]++
			}
		}
	}
	if full(t) && len(proofs) < len(names) {
		t.Errorf("only these operators were in a proof:%v", proofs)
	}
}

// The argument of a step is on one side in real arithmetic, and may be on the other as the network runs.
func TestPlantedRoundingsBeforeSteps(t *testing.T) {
	all, outcomes := stepMethods(), tally{}
	for seed := range seeds(t, 200) {
		m := &maker{Rand: rand.New(rand.NewPCG(uint64(seed), 22)), typ: nn.Float32}
		x := []float64{m.number(1), m.number(1), m.number(1)}
		rows := [][]float64{{m.number(1), m.number(1), m.number(1), 0}, {0, 0, 0, 0}}
		rows[0][3] = -fixture.Chain(m.typ, nn.Shape{1, 3}, fixture.Dense(m.typ, rows)).Eval(x)[0]
		layers := []nn.Op{fixture.Dense(m.typ, rows)}
		switch seed % 4 {
		case 0: // the input is flushed, or not
			layers, x = nil, []float64{pick(m, 0x1p-140, -0x1p-130), 1, 1}
		case 1: // two probabilities tie
			rows[0][3] += pick(m, 0.0, 1) * m.number(1)
			if m.chance(2) {
				rows[0] = []float64{0, 0, 0, -0x1p-26}
			}
			layers = []nn.Op{fixture.Dense(m.typ, rows), nn.Softmax{Axis: 1}, nn.ArgMax{Axis: 1}, nn.Cast{To: nn.Float32}}
		}
		if seed%4 != 1 {
			layers = append(layers, pick(m, nn.Sign, nn.Floor, nn.Ceil))
		}
		net, run := fixture.Chain(m.typ, nn.Shape{1, 3}, layers...), x
		if seed%4 == 0 {
			run = []float64{0, 1, 1}
		}
		y := execute(net, run, m.Rand)
		outcome, claimed := attemptIn(pick(m, all...), reaching(t, net, problem.Float32, x, x, y, y), turn{Rand: m.Rand}, false)
		if outcome == proved {
			t.Errorf("false proof: instance %d in %s", seed, claimed)
		}
		outcomes[attempt(all[0], reaching(t, net, problem.Real, x, x, y, y), turn{Rand: m.Rand, exact: true}, false)]++
	}
	if full(t) && outcomes[proved] < 20 {
		t.Errorf("real arithmetic too seldom differs from the run:%v", outcomes)
	}
}

// An integer wraps round as the network runs, and an index beyond its axis is undefined.
func TestPlantedWrapsAndStrayIndices(t *testing.T) {
	for seed := range seeds(t, 16) {
		top := float64(120 + seed%16)
		layers := []nn.Op{nn.Cast{To: nn.Int32}, nn.Cast{To: nn.Int8}}
		if seed%2 == 1 {
			layers = []nn.Op{nn.Cast{To: nn.Int32}, nn.OneHot{Depth: 128, Strict: true}, nn.Reduce{With: nn.Max, Axes: []int{2}}}
		}
		net := fixture.Chain(nn.Float32, nn.Shape{1, 1}, layers...)
		set := reaching(t, net, problem.Float32, []float64{118}, []float64{top}, []float64{math.Inf(-1)}, []float64{-1})
		closed := attempt(stepMethods()[0], set, turn{Rand: rand.New(rand.NewPCG(1, 1))}, false) == proved
		if closed && top > 127 {
			t.Errorf("false proof: instance %d", seed)
		} else if !closed && top <= 127 && full(t) {
			t.Errorf("instance %d stays within its range, but is not proved", seed)
		}
	}
}

// Where sums are exact, a property that holds only by how ties go is proved.
func TestTiesAreDecided(t *testing.T) {
	sum := func(weights ...float64) nn.Op { return fixture.Dense(nn.Float32, [][]float64{append(weights, 0)}) }
	both := fixture.Dense(nn.Float32, [][]float64{{1, -1, 0}, {-1, 1, 0}})
	for name, c := range map[string]struct {
		layers []nn.Op
		most   float64 // of the output on [0, 1]²
	}{
		"a face of the box":     {[]nn.Op{nn.Ceil, sum(1, 1)}, 2},
		"opposite sides":        {[]nn.Op{both, nn.Sign, nn.ReLU, sum(1, 1)}, 1},
		"opposite floors":       {[]nn.Op{both, nn.Floor, sum(-1, -1)}, 1},
		"a sum of signs":        {[]nn.Op{nn.Sign, sum(-1, -1), nn.Sign}, 0},
		"halves go to the even": {[]nn.Op{sum(0.25, 0.25), nn.Round}, 0},
		"the first of equals":   {[]nn.Op{fixture.Dense(nn.Float32, [][]float64{{1, 1, 0}, {1, 1, 0}, {1, 0, 0}}), nn.ArgMax{Axis: 1}}, 0},
	} {
		net := fixture.Chain(nn.Float32, nn.Shape{1, 2}, c.layers...)
		for excess, want := range []bool{false, true} {
			least := []float64{c.most + float64(excess)/2}
			set := reaching(t, net, problem.Real, []float64{0, 0}, []float64{1, 1}, least, []float64{math.Inf(1)})
			config := solve.Defaults()
			config.Threads = 1
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			r := solve.All(ctx, set, config)
			cancel()
			if got := r.Outcome == solve.Refuted; got != want || !got && r.Witness == nil {
				t.Errorf("%s, with an output of at least %v: %+v", name, least[0], r)
			}
		}
	}
}

func init() {
	mutate("open ends of steps", TestPlantedSteps, 20, replace("\tif in.OpenLo {\n\t\ts.first", "\tif true {\n\t\ts.first"))
	mutate("hull of a step", TestPlantedSteps, 4, replace("o.addPlateau(0, 0, f.At)", "o.addPlateau(0, 0, f.Below)"))
	mutate("ties of rounding", TestPlantedSteps, 99, replace("z = math.RoundToEven(z)", "z = math.Round(z)"))
	mutate("grain of a bias", TestPlantedSteps, 21, replace("return min(grain, commonGrain(n.Bias))", "return grain"))
	mutate("grain on a box", TestPlantedSteps, 21, replace("t.Grains[i] = commonGrain(n.Bias[i : i+1])", ""))
	mutate("ties of a ranking", TestPlantedSteps, 24, replace("jumpOf(op.Displaces())", "jumpOf(network.Greater)"))
	mutate("jump of a jump", TestPlantedSteps, 10, replace("At: then(inner.At)", "At: then(inner.Above)"))
	mutate("quotient of integers", TestPlantedSteps, 4, replace("l.shifted(x, 0.5)", "l.shifted(x, -0.5)"))
	mutate("exact plateaus", TestPlantedSteps, 2, replace("parts := []relax.Interval{plateau}", "var parts []relax.Interval"))
	mutate("flushing before a step", TestPlantedRoundingsBeforeSteps, 0, replace("if l.run == nil || l.err != nil || l.grainOf", "if true || l.grainOf"))
	mutate("flushing on a box", TestPlantedRoundingsBeforeSteps, 4, replace("t.Lo[i] <= 2*flush && t.Hi[i] >= -2*flush", "false"))
	mutate("rounding on a box", TestPlantedRoundingsBeforeSteps, 247, replace("n.Kind == Linear && n.Radius == 0 && n.entries()", "n.Kind == Linear && n.entries()"))
	mutate("ranking a softmax", TestPlantedRoundingsBeforeSteps, 1, replace("return l.ranked(s.logits, n), sources", "return s.logits, sources"))
	mutate("wrapping integers", TestPlantedWrapsAndStrayIndices, 8, replace("s.hi < greatest+1", "s.hi < 2*greatest"))
	mutate("stray indices", TestPlantedWrapsAndStrayIndices, 9, replace("&& u < float64(f.Size) }", "&& u < float64(2*f.Size) }"))
}
