package inputsplit

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// note logs the pass in a lane, which has cut the box of case i or closed it.
func (c *clipper) note(r *layered.Region, lane, i int) {
	o, mix := &c.open[i], c.mixes[lane]
	weights := mix.Weights
	if rows := c.cases[o.index]; len(mix.Rows) < len(rows) {
		weights = make([]float64, len(rows))
		weights[slices.Index(rows, mix.Rows[0])] = 1
	}
	multipliers, _ := c.ascent.Choices(r, lane, len(r.Layers)-1)
	r.Log.Clip(o.index, weights, c.ascent.Rule, multipliers, o.closed)
}

// noteHull logs the faces of the box that differ from c.noted, its lower and then its upper ends.
func (c *clipper) noteHull(r *layered.Region) {
	n := r.Inputs()
	before := layered.Region{Net: r.Net, Lo: c.noted[:n], Hi: c.noted[n:], Log: r.Log}
	for i := range n {
		before.Note(i, r.Lo[i], r.Hi[i], certificate.Hull, nil)
	}
}
