package campaign

import (
	"cmp"
	"context"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/bab"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/bab/quadsplit"
	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/bound/quadratic"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	nn "github.com/lodestar-verifier/lodestar/network"
)

// curved is a network of smooth functions and products alone.
func curved(m *maker, in *instance) (*site, trap) {
	if m.chance(3) {
		m.typ, in.arithmetic = nn.Float32, problem.Float32
	}
	in.name = "curved"
	s := m.site(1 + m.IntN(5))
	for range 1 + m.IntN(3) {
		width := 1 + m.IntN(4)
		z := m.dense(s.features, width, pick(m, 0.25, 1, 1, 3))
		if m.chance(6) {
			s.features = m.Add(nn.Mul, z, m.dense(z, width, 1))
		} else {
			s.features = m.Add(pick(m, nn.Tanh, nn.Sigmoid, nn.Gelu, nn.Softplus, nn.Erf, nn.Sin, nn.Exp), z)
		}
		m.unit = 1
	}
	return s, m.trapOf("corner", "corner", "level")
}

// secondOrder grows a short tree of second-order bounds.
func secondOrder(ctx context.Context, set *problem.Set, _ turn) solve.Result {
	const nodes = 16
	return growFolded(ctx, set, nodes, func(goal *branch.Goal) bab.Brancher {
		if !quadratic.Suits(goal.Region.Net) {
			return nil
		}
		return quadsplit.New(goal)
	})
}

// growFolded gives each problem, folded, to one brancher with no help from any other. That is nil if it declines.
func growFolded(
	ctx context.Context, set *problem.Set, nodes int64, newBrancher func(*branch.Goal) bab.Brancher,
) solve.Result {
	for i := range set.Len() {
		p := set.At(i)
		r := layered.Compile(p.Graph).Over(p.Lo, p.Hi).Region
		if new(forward.Intervals).EncloseAll(ctx, r) != layered.Open || r.Fault(p.Graph, true) != nil {
			return solve.Result{Doubt: solve.ErrUndecided}
		}
		folded := new(reduce.Folder).Fold(ctx, new(reduce.Pruner).Prune(r).Region)
		if folded == nil {
			return solve.Result{Doubt: solve.ErrUndecided}
		}
		goal := &branch.Goal{Region: folded.Region, Cases: p.Cases, Referee: absent{}}
		for c, rows := range p.Cases {
			if len(rows) == 0 {
				return solve.Result{Doubt: solve.ErrUndecided}
			}
			goal.Open = append(goal.Open, c)
		}
		b := newBrancher(goal)
		if b == nil || bab.New(bab.Diving(), []bab.Brancher{b}, memory).Run(ctx, nodes) != bab.Closed {
			return solve.Result{Doubt: solve.ErrSpent}
		}
	}
	return solve.Result{Doubt: cmp.Or(ctx.Err(), set.CheckOverflow(ctx))}
}

func TestPlantedInCurvedNets(t *testing.T) { hunt(t, 200, curved, method{"second order", secondOrder}) }

func init() {
	mutate("lower parabola", TestPlantedInCurvedNets, 0,
		replace("min(a*e.Bend[0], a*e.Bend[1]), own.At-e.At", "a*e.Bend[0], own.At-e.At"))
	mutate("secant spread", TestPlantedInCurvedNets, 0, replace("form[j] = spread * e.Reach", "form[j] = 0"))
	mutate("quadratic slack", TestPlantedInCurvedNets, 87, replace("o.err += math.Abs(a) * r.Slack[j]", ""))
	mutate("bands", TestPlantedInCurvedNets, 96, replace("b.sizes[j], lo, hi)", "b.sizes[j], lo, lo/4+3*hi/4)"))
	mutate("held ranges", TestPlantedInCurvedNets, 0,
		replace("b.addRange(slot, 1, 0, 0, r.Lo[j], r.Hi[j])", "b.addRange(slot, 1, 0, 0, r.Lo[j], r.Lo[j]/4+3*r.Hi[j]/4)"))
	mutate("ellipsoid", TestPlantedInCurvedNets, 35, replace("math.Sqrt(-b.bound)*", "math.Sqrt(-b.bound/4)*"))
	mutate("input hole", TestPlantedInCurvedNets, 15, replace("1+b.bound/b.solver", "1+0.25*b.bound/b.solver"))
}
