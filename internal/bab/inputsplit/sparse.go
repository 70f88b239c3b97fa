package inputsplit

import (
	"context"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

const (
	// mostShares is the most that a sparse net keeps. Without them, the widest input is split.
	mostShares = 1 << 22
	// quickNodes is how many nodes a zonotope alone bounds. Back-substitution then joins it, which costs a node
	// several times as much and saves about as many. So a tree that needs only a few splits pays nothing for that.
	quickNodes = 8
)

// tightenSparse is tighten for a net that is not dense.
func (b *Brancher) tightenSparse(ctx context.Context, r *layered.Region) bool {
	t := &b.tightener
	if !t.Sweeps(r) {
		return t.Tighten(ctx, r, crown.Schedule{})
	}
	t.Shares, t.Memory = nil, b.goal.Memory
	if count := r.Free() * r.Inputs(); count <= mostShares {
		b.shares = append(b.shares, make([]float64, count)...)
		t.Shares = b.shares
	}
	b.swept++
	return t.Sweep(ctx, r, crown.Effort{Quick: b.swept <= quickNodes}) != layered.Empty
}

// unrefuted returns the cases that the bounds on the outputs leave open. In a net that is not dense those are fresh,
// and cost far less than clipping.
func (b *Brancher) unrefuted(r *layered.Region, cases []openCase) []openCase {
	if r.Dense() {
		return cases
	}
	lo := r.Lo[r.Output().Start:]
	var open []openCase
	var refuted []int
	for _, c := range cases {
		if slices.ContainsFunc(b.goal.Cases[c.index], func(row int) bool { return crown.Proves(lo[row]) }) {
			refuted = append(refuted, c.index)
		} else {
			open = append(open, c)
		}
	}
	r.Log.Exclude(refuted)
	return open
}
