package campaign

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
	nn "github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
)

// A grid draws a region of integers, finite choices, one-hot groups and real inputs, with a point of it.
type grid struct {
	*rand.Rand
	property.Builder
	conditions []property.Formula
	point      []float64
}

func (g *grid) next(value float64) property.Var {
	g.point = append(g.point, value)
	return property.X(len(g.point) - 1)
}

func (g *grid) between(v property.Var, lo, hi float64) {
	g.conditions = append(g.conditions,
		g.Bound(v, property.AtLeast, property.Float(lo)), g.Bound(v, property.AtMost, property.Float(hi)))
}

// integer adds one whose bounds are strict, or not whole, and often just admit the point.
func (g *grid) integer() {
	x := float64(g.IntN(9) - 4)
	v := g.next(x)
	g.Integers(v)
	below, above := float64(g.IntN(2)*g.IntN(12)), float64(g.IntN(2)*g.IntN(12))
	g.conditions = append(g.conditions,
		g.Bound(v, property.Greater, property.Float(x-below-0.5*float64(1+g.IntN(2)))),
		g.Bound(v, property.AtMost, property.Float(x+above+0.5*float64(g.IntN(2)))))
}

// table adds some inputs that take the rows of a table, whose entries are multiples of a step.
func (g *grid) table(columns int, step float64) {
	rows := make([][]float64, 2+g.IntN(5))
	for i := range rows {
		for range columns {
			rows[i] = append(rows[i], step*float64(g.IntN(7)-3))
		}
	}
	g.rows(rows)
}

func (g *grid) rows(rows [][]float64) {
	var vars []property.Var
	for _, x := range rows[g.IntN(len(rows))] {
		vars = append(vars, g.next(x))
	}
	var alternatives []property.Formula
	for _, row := range rows {
		var pins []property.Formula
		for i, x := range row {
			pins = append(pins, g.Bound(vars[i], property.Equal, property.Float(x)))
		}
		alternatives = append(alternatives, g.And(pins...))
	}
	g.conditions = append(g.conditions, g.Or(alternatives...))
}

// oneHot adds a group, written in one of three ways. In the last it may be all zero.
func (g *grid) oneHot() {
	rows := make([][]float64, 2+g.IntN(4))
	for i := range rows {
		rows[i] = make([]float64, len(rows))
		rows[i][i] = 1
	}
	way := g.IntN(3)
	if way == 0 {
		g.rows(rows)
		return
	}
	var vars []property.Var
	var sum property.Expr
	hot := g.IntN(len(rows) + way - 1)
	for i := range rows {
		v := g.next(0)
		if i == hot {
			g.point[v.Index] = 1
		}
		vars, sum = append(vars, v), sum.Plus(v.Expr())
		g.between(v, 0, 1)
	}
	if way == 1 {
		g.conditions = append(g.conditions, g.OneHot(vars...))
		return
	}
	g.Integers(vars...)
	g.conditions = append(g.conditions, g.Compare(sum, property.AtMost, property.Int(1).Expr()))
}

func (g *grid) real() {
	x := float64(g.IntN(9)-4) / 4
	g.between(g.next(x), x-float64(g.IntN(2)), x+0.5)
}

func (g *grid) draw() {
	kinds := []func(){
		g.integer, g.integer, g.oneHot, g.oneHot, func() { g.table(1, 1) }, func() { g.table(1+g.IntN(3), 0.25) },
	}
	if g.IntN(3) == 0 {
		kinds = append(kinds, g.real, g.real)
	}
	for range 1 + g.IntN(8) {
		kinds[g.IntN(len(kinds))]()
	}
}

// ask returns the problems of the region in which two outputs of net are within their balls, moved by a shift.
func (g *grid) ask(net *nn.Network, outputs []ball, shift float64) *problem.Set {
	conditions := slices.Clone(g.conditions)
	for j, y := range outputs {
		conditions = append(conditions,
			g.Bound(property.Y(j), property.AtLeast, number(y.end(-1)).Add(property.Float(shift))),
			g.Bound(property.Y(j), property.AtMost, number(y.end(1)).Add(property.Float(shift))))
	}
	q := fixture.Must(g.Build(property.Flat(len(g.point), 2), conditions...))
	return fixture.Must(problem.NewIn(context.Background(), []*nn.Network{net}, q, problem.Real, 1))
}

// outputs encloses those of net at the point.
func (g *grid) outputs(net *nn.Network) []ball {
	var x []ball
	for _, v := range g.point {
		x = append(x, ball{centre: exact(v)})
	}
	values := evaluate(g.ask(net, nil, 0).Base, x)
	return values[len(values)-1]
}

func (g *grid) dense(outputs, inputs int) nn.Dense {
	return nn.Dense{
		Weight: fixture.Normal(g.Rand, nn.Float64, 1/math.Sqrt(float64(inputs)), outputs, inputs),
		Bias:   fixture.Normal(g.Rand, nn.Float64, 1, outputs),
	}
}

// latticeMethods are those that need no planted instance, and one that saves a tree and follows it.
func latticeMethods() []method {
	all := slices.DeleteFunc(methods(), func(m method) bool {
		return strings.HasSuffix(m.name, "from a tree") || m.name == "stages" || m.name == "batch"
	})
	for _, b := range branchers()[:2] {
		all = append(all, searching(b)...)
		all = append(all, method{b.name + " twice", func(ctx context.Context, set *problem.Set, t turn) solve.Result {
			c := b.config(t)
			c.Trees = &solve.Trees{Made: splits.Tree{Boxes: map[int]*splits.Box{}}}
			solve.All(ctx, set, c)
			c.Trees = &solve.Trees{From: c.Trees.Made, Made: splits.Tree{Boxes: map[int]*splits.Box{}}}
			return solve.All(ctx, set, c)
		}})
	}
	return all
}

// try fails t if a method proves that the outputs at the point are never met. It reports whether the method
// proves that of outputs nearby.
func (g *grid) try(t *testing.T, m method, net *nn.Network, outputs []ball) bool {
	turn := turn{Rand: g.Rand, exact: g.IntN(8) == 0}
	if attempt(m, g.ask(net, outputs, 0), turn, false) == proved {
		t.Errorf("false proof: the point %v, by %s", g.point, m.name)
	}
	return g.IntN(4) == 0 && attempt(m, g.ask(net, outputs, 1e-3), turn, false) == proved
}

func TestPlantedDiscreteInputs(t *testing.T) {
	all, proofs := latticeMethods(), 0
	for seed := range seeds(t, 150) {
		g := grid{Rand: rand.New(rand.NewPCG(uint64(seed), 21))}
		g.draw()
		n, width := len(g.point), 2+g.IntN(6)
		second := [...]nn.Op{nn.ReLU, nn.ReLU, nn.Tanh}[g.IntN(3)]
		net := fixture.Chain(nn.Float64, nn.Shape{1, n},
			g.dense(width, n), nn.ReLU, g.dense(width, width), second, g.dense(2, width))
		if seed%8 == 6 { // a maximum has a bound of its own on its error
			b := nn.NewBuilder(nn.Float64)
			x := b.Input("x", nn.Shape{1, n})
			side := func() nn.Value { return b.Add(nn.ReLU, b.Add(g.dense(2, n), x)) }
			net = fixture.Must(b.Network(b.Add(nn.Max, side(), side())))
		}
		if g.try(t, all[seed%len(all)], net, g.outputs(net)) {
			proofs++
		}
	}
	if proofs < *instances/200 && full(t) {
		t.Errorf("only %d regions were proved with the point out of reach", proofs)
	}
}

// Each input is read by Floor, by Sign or by a comparison, or by two of them, and often lies on a jump.
func TestPlantedCells(t *testing.T) {
	all, proofs := latticeMethods(), 0
	for seed := range seeds(t, 100) {
		g := grid{Rand: rand.New(rand.NewPCG(uint64(seed), 22))}
		n := 1 + g.IntN(3)
		for range n {
			x := float64(g.IntN(9)-4) / 2
			g.between(g.next(x), x-float64(g.IntN(2)*g.IntN(7))/2, x+float64(g.IntN(2)*g.IntN(7))/2)
		}
		b := nn.NewBuilder(nn.Float64)
		x := b.Input("x", nn.Shape{1, n})
		read := func() nn.Value {
			shift := nn.NewTensor(nn.Float64, nn.Shape{1}, []float64{float64(g.IntN(9)-4) / 4})
			shifted := b.Add(nn.Sub, x, b.Add(nn.Constant{Value: shift}))
			y := [...]func() nn.Value{
				func() nn.Value { return b.Add([...]nn.Op{nn.Floor, nn.Ceil, nn.Round}[g.IntN(3)], x) },
				func() nn.Value { return b.Add(nn.Sign, shifted) },
				func() nn.Value { return b.Add(nn.Floor, shifted) },
				func() nn.Value { return b.Add([...]nn.Op{nn.Sign, nn.Sign, nn.ReLU}[g.IntN(3)], x) },
			}[g.IntN(4)]()
			return b.Add(g.dense(2, n), y)
		}
		net := fixture.Must(b.Network(b.Add(nn.Add, read(), read())))
		var outputs []ball
		for _, y := range net.Eval(g.point) {
			outputs = append(outputs, ball{exact(y), 1e-9})
		}
		if g.try(t, all[seed%len(all)], net, outputs) {
			proofs++
		}
	}
	if proofs < *instances/200 && full(t) {
		t.Errorf("only %d regions were proved with the point out of reach", proofs)
	}
}

func init() {
	family := TestPlantedDiscreteInputs
	mutate("enumerated rounding", family, 1, replace("value > b.errs[j] &&", "value > 0 &&"))
	mutate("enumerated count", family, 7, replace("math.Floor(s.Hi[i])-first+1", "math.Floor(s.Hi[i])-first"))
	mutate("enumerated options", family, 3, replace("if shows || !blank {", "if shows {"))
	mutate("least option", family, 1, replace("least[lane] = min(least[lane], v)", "least[lane] = v"))
	mutate("rows of groups", family, 43, replace("yield(sides, !v.mayBeZero())", "yield(sides, true)"))
	mutate("hull of options", family, 0, replace("if h.listed < count {", "if h.listed == 0 {"))
	mutate("consecutive values", family, 70, replace("min(r.found.hi[input], last)", "min(r.found.hi[input], last-1)"))
	mutate("at most one", family, 16, replace("c.Options = append(c.Options, inputset.Option{})", ""))
	mutate("last integer", family, 0, replace("if strict && n.IsInteger() {", "if n.IsInteger() {"))
	mutate("halves of a lattice", family, 3, replace("parts = append(parts, p.within(p.Lattice, upperLo, slices.Clone(p.Hi)))", ""))
	family = TestPlantedCells
	mutate("cells at jumps", family, 11, replace("if at.standIn <= to || to == hi {", "if at.standIn < to {"))
	mutate("cells of shifted steps", family, 199, replace("r.Sign*(plateau.Hi-r.Shift)", "r.Sign*plateau.Hi"))
	mutate("other readers", family, 2, replace("t.escape(t.copies[from]...)", "_ = from"))
}
