package inputsplit

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bab/branch"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// choose returns the input to split, or −1 if none can be. Each unstable neuron's relaxation costs
// the bound its coefficient times its gap; an input is blamed for its share of each cost. In a
// crowded box every unstable ReLU widens all later bounds, so there each counts the same.
func (b *Brancher) choose(r *layered.Region, open []outcome) int {
	n := r.Inputs()
	b.scores = append(b.scores[:0], make([]float64, n)...)
	for k := 1; k < len(r.Layers) && len(b.shares) > 0; k++ {
		l := &r.Layers[k]
		for i := range l.Free {
			slot, j := l.Slot+i, l.Start+i
			if r.State(l, j) != layered.Unstable {
				continue
			}
			shares := b.shares[slot*n:][:n]
			total, widest := 0.0, 0.0 // the gap is widest where the neuron would be split
			if !l.IsReLU() {
				split, _ := relax.Divide(l.Func, branch.Interval(r, j))
				widest = split.At
				b.shareRest(r, j, shares)
			}
			for _, s := range shares {
				total += s
			}
			cost := 1 / (r.Hi[j] - r.Lo[j])
			if !b.crowded {
				cost = b.clipper.cost(slot, widest, open) / total
			}
			if cost > 0 && cost <= math.MaxFloat64 {
				for i, s := range shares {
					b.scores[i] += cost * s
				}
			}
		}
	}
	set := r.InputSet()
	best := -1
	top, topWidth := 0.0, 0.0
	for i, score := range b.scores {
		if _, divides := set.Middle(i); !divides {
			continue
		}
		width := b.width(r, i)
		score *= b.clipper.survived(r, i)
		b.scores[i] = score
		if best < 0 || score > top || score == top && width > topWidth {
			best = i
			top, topWidth = score, width
		}
	}
	return best
}

// unstick returns the widest input in place of a chosen one that is a sliver beside it. Flat linear bounds
// blame no input, and a search could otherwise halve the others for ever.
func (b *Brancher) unstick(r *layered.Region, chosen int) int {
	const sliver = 1.0 / 256
	widest := chosen
	for i := range r.Inputs() {
		if b.width(r, i) > b.width(r, widest) {
			widest = i
		}
	}
	if b.width(r, chosen) < sliver*b.width(r, widest) {
		return widest
	}
	return chosen
}

// width returns that of side i, as a fraction of the root's while the two have the same inputs.
func (b *Brancher) width(r *layered.Region, i int) float64 {
	if root := b.goal.Region; r.Inputs() == root.Inputs() {
		return (r.Hi[i] - r.Lo[i]) / (root.Hi[i] - root.Lo[i])
	}
	return r.Hi[i] - r.Lo[i]
}

// shareRest blames the inputs, by their widths, for a range that the linear bounds of neuron j leave
// mostly unexplained. Those of x² on [−1, 1] are flat, and x would otherwise never be split.
func (b *Brancher) shareRest(r *layered.Region, j int, shares []float64) {
	rest, widths := r.Hi[j]-r.Lo[j], 0.0
	for i, s := range shares {
		rest, widths = rest-s, widths+b.width(r, i)
	}
	for i := 0; i < len(shares) && rest > 0; i++ {
		shares[i] += 2 * rest * b.width(r, i) / widths
	}
}
