package jacobian

import (
	"cmp"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

const (
	mostSigns       = 10 // whose patterns are all tried
	patternsPerPass = 32 // fill the widest tile
)

// pickSigns returns the places of the inputs whose derivatives may have either sign, and whose chords lose the most.
func (g *Gradient) pickSigns() []int {
	picked := g.picked[:0]
	for at, i := range g.Inputs {
		if g.spans[i].straddles() {
			picked = append(picked, at)
		}
	}
	g.picked = picked
	if len(picked) > 2*mostSigns { // so few of them would change little
		return nil
	}
	slices.SortFunc(picked, func(a, b int) int { return cmp.Compare(g.chords[b].constant, g.chords[a].constant) })
	return picked[:min(len(picked), mostSigns)]
}

// trySigns bounds the sum of the chords' linear parts for each pattern of signs in place of the picked ones, since a
// magnitude is the greater of d and −d. It returns the greatest bound, and leaves the chords at that pattern.
func (g *Gradient) trySigns(picked []int) float64 {
	patterns := 1 << len(picked)
	sign := func(pattern, bit int) float64 { return float64(pattern>>bit&1*2 - 1) }
	greatest, worst := math.Inf(-1), 0
	for first := 0; first < patterns; first += patternsPerPass {
		g.start(0, min(patterns, patternsPerPass))
		for at, i := range g.Inputs {
			lanes := g.tangents[i*g.width:][:g.width]
			bit := slices.Index(picked, at)
			for lane := range lanes {
				lanes[lane] = -g.chords[at].slope
				if bit >= 0 {
					lanes[lane] = -sign(first+lane, bit)
				}
			}
		}
		g.substituteFrom(1, 0, nil)
		for lane, least := range g.bounds {
			if !roundoff.Finite(least) {
				return math.Inf(1)
			}
			if -least > greatest {
				greatest, worst = -least, first+lane
			}
		}
	}
	for bit, at := range picked {
		g.chords[at].slope = sign(worst, bit)
	}
	return greatest
}
