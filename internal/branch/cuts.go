package branch

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/layered"
	"github.com/lodestar-verifier/lodestar/internal/tune"
)

// Separate returns the goal's region with cuts on its first layer, aimed at the lowest case, or nil
// if none is worth its cost. They matter most where each ReLU reads few inputs.
func Separate(ctx context.Context, g *Goal) *layered.Region {
	r := g.Region
	l := &r.Layers[1]
	if !l.IsReLU() || len(l.Terms) != 1 {
		return nil
	}
	b := NewDual(g, Rule{Trials: 1}, nil)
	open := b.roots(ctx, math.Inf(-1))
	if len(open) == 0 {
		return nil
	}
	lowest := slices.MinFunc(open, func(a, b *cell) int { return cmp.Compare(a.bound, b.bound) })
	b.prove([]*cell{lowest})
	pass := &b.exact
	pull := pass.Point(pass.Values, 0)

	type rated struct {
		layered.Cut
		gain float64
	}
	var found []rated
	total := 0.0
	for _, block := range l.Terms[0].Blocks {
		rows, cols, w := l.Terms[0].Block(block)
		for i, row := range rows {
			if int(row) >= l.Free || !(pass.Saved[int(row)*pass.Width] < -1e-100) {
				continue
			}
			weight := -pass.Saved[int(row)*pass.Width]
			cut := layered.Cut{Neuron: l.Start + int(row), Inputs: cols, Weights: w[i*len(cols):][:len(cols)], Scale: math.Exp2(math.Round(math.Log2(weight)))}
			if gain := aim(r, &cut, weight, pull); gain > 0 {
				found, total = append(found, rated{cut, gain}), total+gain
			}
		}
	}
	if !(total > tune.F("CutMin", 0.1)*-lowest.bound) {
		return nil
	}
	slices.SortStableFunc(found, func(a, b rated) int { return cmp.Compare(b.gain, a.gain) })
	var cuts []layered.Cut
	for left := total; len(cuts) < len(found) && left > 0.05*total; {
		next := found[len(cuts)]
		cuts, left = append(cuts, next.Cut), left-next.gain
	}
	return r.WithCuts(cuts)
}

// aim sets the slopes of a cut on a ReLU that the objective takes weight times away, given the
// objective's coefficients on the inputs, and returns what the cut alone would add to the bound.
//
// Any plane that takes shares of the weights, spanning the same height over the box as the chord
// does, is as low as the chord at the centre. So give full shares to the inputs whose coefficients they
// most help to cancel.
func aim(r *layered.Region, c *layered.Cut, weight float64, pull []float64) (gain float64) {
	order := make([]int, len(c.Inputs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Compare(pull[c.Inputs[b]]/c.Weights[b], pull[c.Inputs[a]]/c.Weights[a])
	})
	c.Slopes = make([]float64, len(c.Inputs))
	height := r.Hi[c.Neuron]
	chord := height / (height - r.Lo[c.Neuron])
	for _, i := range order {
		input, w := c.Inputs[i], c.Weights[i]
		width := r.Hi[input] - r.Lo[input]
		if rise := math.Abs(w) * width; height > 0 && rise > 0 {
			c.Slopes[i], height = w*min(height/rise, 1), height-rise
		}
		gain += (math.Abs(pull[input]) - math.Abs(pull[input]-weight*(c.Slopes[i]-chord*w))) * width / 2
	}
	return gain
}
