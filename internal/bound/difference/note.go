package difference

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/certificate/record"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// noteGaps logs the bounds that a pass has found on the differences of some pairs, if r has a log.
func noteGaps(r *layered.Region, pairs []crown.Pair, pass *crown.Pass[float64]) {
	if r.Log == nil {
		return
	}
	bounds := pass.Bounds
	gaps := make([]record.Gap, len(pairs))
	for i, p := range pairs {
		gaps[i] = record.Gap{Leader: r.Origin[p.Leader], Follower: r.Origin[p.Follower]}
		gaps[i].Lo, gaps[i].Hi = math.Inf(-1), math.Inf(1)
		if roundoff.Finite(bounds[2*i], bounds[2*i+1]) {
			gaps[i].Lo, gaps[i].Hi = bounds[2*i], -bounds[2*i+1]
		}
	}
	r.Log.Differ(gaps, pass.Rule)
}

// noteRefuted logs each case whose best bound so far is that of the last pass, and refutes it.
func noteRefuted(r *layered.Region, a *crown.Ascent[float64], cases []int, mixes []crown.Mix) {
	for lane, c := range cases {
		if r.Log != nil && a.Improved[lane] > 0 && crown.Proves(a.Bounds[lane]) {
			multipliers, _ := a.Choices(r, lane, len(r.Layers)-1)
			r.Log.Clip(c, mixes[lane].Weights, a.Rule, multipliers, true)
		}
	}
}
