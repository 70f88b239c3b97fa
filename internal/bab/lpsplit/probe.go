package lpsplit

import (
	"github.com/lodestar-verifier/lodestar/internal/attack"
	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A probe is a goal's linear program, with the net on which to try its optima.
type probe struct {
	goal    *branch.Goal
	program Program
	net     layered.Lanes[float64]
}

func (b *probe) load() {
	b.program.Build(b.goal.Region.AsFolded(), b.goal.Cases)
	b.net.Load(b.goal.Region.Net)
	b.net.SetLanes(1)
}

// evaluate returns the true margin at the program's optimum, which it offers if that is low enough.
func (b *probe) evaluate(c int) float64 {
	r, net := b.goal.Region, &b.net
	for i := range r.Inputs() {
		net.Values[i*net.Width] = b.program.Value(i)
	}
	net.Evaluate()
	margin, _ := net.Worst(0, b.goal.Cases[c])
	if margin <= 0 {
		b.goal.Referee.Offer(r, attack.Point{X: net.Point(net.Values, 0), Case: c, Margin: margin})
	}
	return margin
}

// Work implements [branch.Meter].
func (b *probe) Work() float64 { return b.program.work }
