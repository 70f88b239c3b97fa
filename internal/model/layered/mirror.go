package layered

import "github.com/lodestar-verifier/lodestar/internal/model/linear"

// Mirror gives r twice the outputs: its own, then their negatives.
func (r *Pruned) Mirror() {
	out := *r.Output()
	for _, sign := range []float64{1, -1} {
		for j := out.Start; j < out.End(); j++ {
			r.Adopt(r.Region, j, 0, r.Rounding*max(-r.Lo[j], r.Hi[j]))
			if at := len(r.Lo) - 1; sign < 0 {
				r.Lo[at], r.Hi[at] = -r.Hi[j], -r.Lo[j]
			}
		}
	}
	both := linear.Diagonals(out.Size, linear.Diagonal{Weight: 1}, linear.Diagonal{Row: out.Size, Weight: -1})
	r.Push(Layer{Size: 2 * out.Size, Terms: []Term{{out.Start, both}}})
}
