package attack

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// A counterexample may hang on a step whose argument is within rounding of its jump, as the vertex of a linear
// program does. Another runtime may round that to the other side.

// The tuning of the search for a firm point.
const (
	firmPoints = 8       // in each round
	firmNudges = 4       // of each: all up, all down, and at random
	firmRounds = 6       // each of which looks eight times as far
	firmReach  = 0x1p-17 // of the first round, as a share of the box
	nudge      = 0x1p-20 // of the size of the values round a step
	tie        = 0x1p-40 // of the size of the outputs, within which a margin counts as zero
)

// Firm returns p's input, or one near it, at which its case is met even if the arguments of all steps are off by
// more than rounding makes them. It returns nil if it finds none.
func (a *Attack) Firm(ctx context.Context, r *layered.Region, cases [][]int, p Point) []float64 {
	var net layered.Lanes[float64]
	net.Load(r.Net)
	net.SetLanes(firmPoints * firmNudges)
	for round := 0; round < firmRounds && ctx.Err() == nil; round++ {
		for lane := range firmPoints {
			reach := math.Ldexp(firmReach, 3*round)
			if round+lane == 0 {
				reach = 0
			}
			for i, x := range p.X {
				x += reach * (r.Hi[i] - r.Lo[i]) * (2*a.rng.Float64() - 1)
				for k := range firmNudges {
					net.Values[i*net.Width+lane*firmNudges+k] = min(max(x, r.Lo[i]), r.Hi[i])
				}
			}
		}
		a.evaluateNudged(&net)
		for lane := 0; lane < firmPoints*firmNudges; lane += firmNudges {
			if meetsAlways(&net, lane, cases[p.Case]) {
				return net.Point(net.Values, lane)
			}
		}
	}
	return nil
}

// meetsAlways reports whether some outputs are at most zero in each of the lanes of one point.
func meetsAlways(net *layered.Lanes[float64], first int, rows []int) bool {
	limit := tie * meanSize(net, &net.Layers[len(net.Layers)-2])
	for lane := first; lane < first+firmNudges; lane++ {
		if worst, _ := net.Worst(lane, rows); !(worst <= limit) {
			return false
		}
	}
	return true
}

// evaluateNudged runs the net, and moves the argument of each step a little.
func (a *Attack) evaluateNudged(net *layered.Lanes[float64]) {
	for k := 1; k < len(net.Layers); k++ {
		net.Affine(k)
		l := &net.Layers[k]
		_, steps := l.Func.(relax.Stepped)
		size := 0.0
		if steps {
			size = meanSize(net, l) + meanSize(net, &net.Layers[k-1])
		}
		for i := range l.Free {
			values := net.Rows(net.Values, l.Start+i, 1)
			for lane, z := range values {
				if steps {
					z += a.direction(lane) * nudge * (size + math.Abs(z) + math.Abs(net.Bias[l.Start+i]))
				}
				values[lane], _ = l.Func.Eval(z)
			}
		}
	}
}

func (a *Attack) direction(lane int) float64 {
	if kind := lane % firmNudges; kind == 0 || kind > 1 && a.rng.Uint32()&1 == 0 {
		return 1
	}
	return -1
}

// meanSize returns the mean magnitude of a layer's values in the first lane.
func meanSize(net *layered.Lanes[float64], l *layered.Layer) (size float64) {
	for j := l.Start; j < l.End(); j++ {
		size += math.Abs(net.Values[j*net.Width]) / float64(l.Size)
	}
	return size
}
