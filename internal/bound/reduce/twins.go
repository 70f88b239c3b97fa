package reduce

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Limits of merging twins.
const (
	twinEntries = 1 << 20 // of a net that is searched for them
	twinWork    = 1 << 24 // terms to add up, beyond what thinning may
)

// HasTwins reports whether two free neurons of a net seem to read the same sum, or its negative, and the net is one
// that [MergeTwins] takes. It runs the net once, with a hash in place of each function and input.
func HasTwins(n *layered.Net) bool {
	if n.Entries() > twinEntries || n.Free() < 2 || n.HasProducts() {
		return false
	}
	for _, l := range n.Layers {
		if l.Free > 0 && steepness(l.Func) == 0 {
			return false
		}
	}
	var net layered.Lanes[float64]
	net.Load(n)
	net.SetLanes(1)
	clear(net.Values)
	for j := range n.Inputs() {
		net.Values[j*net.Width] = scramble(float64(j + 1))
	}
	seen := make(map[float64]struct{}, n.Free())
	for k := 1; k < len(n.Layers); k++ {
		net.Affine(k)
		l := &n.Layers[k]
		for j := l.Start; j < l.Start+l.Free; j++ {
			z := net.Values[j*net.Width]
			if _, again := seen[math.Abs(z)]; again && z != n.Bias[j] { // constants need no merging
				return true
			}
			seen[math.Abs(z)] = struct{}{}
			net.Values[j*net.Width] = scramble(z)
		}
	}
	return false
}

// scramble hashes x to a number between 1 and 2.
func scramble(x float64) float64 {
	h := math.Float64bits(x)
	h = (h ^ h>>32) * oddMultiplier
	return 1 + float64((h^h>>29)*oddMultiplier>>12)*0x1p-52
}

// steepness returns a bound on the magnitude of the slope of a function that is defined everywhere, or 0 for none.
func steepness(f relax.Func) float64 {
	switch f.(type) {
	case relax.ReLU, relax.Sigmoid, relax.Tanh, relax.Softplus, relax.Elu, relax.Wave:
		return 1
	case relax.Erf, relax.Gelu, relax.GeluTanh, relax.SiLU, relax.HardSwish:
		return 2
	}
	return 0
}

// MergeTwins is [Thin] for a net that [HasTwins], however dense, and whatever that gains. So a network less its own
// copy becomes zero. It returns nil if no twins are unstable in the region.
func MergeTwins(ctx context.Context, fresh *layered.Fresh, tolerance float64) *layered.Fresh {
	t := newThinner(fresh.Region, tolerance)
	t.work += twinWork
	if !t.run(ctx) || len(t.merged) == 0 {
		return nil
	}
	return t.noted(t.emit())
}
