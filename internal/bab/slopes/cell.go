package slopes

import (
	"context"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A cell is a polytope round the inputs that meet the splits of a part's neurons.
type cell struct {
	rows    []float64 // each has a weight on every input, and then one on the depth of a point in the cell
	limits  []float64
	program lp.Solver
}

func (c *cell) reset() { c.rows, c.limits = c.rows[:0], c.limits[:0] }

// add takes the linear bounds of some neurons that a pass has just bounded. Each must stay within the neuron's range.
func (c *cell) add(r *layered.Region, pass *crown.Pass[float64], neurons []int) {
	for at, j := range neurons {
		for side, end := range [...]float64{r.Hi[j], -r.Lo[j]} {
			// The linear bound rises from its least value by a·x less the least of that.
			lane := 2*at + side
			room := end - pass.Bounds[lane]
			var least, reach, size float64
			start := len(c.rows)
			for i := range r.Inputs() {
				a := pass.Values[i*pass.Width+lane]
				c.rows = append(c.rows, a)
				least += min(a*r.Lo[i], a*r.Hi[i])
				reach += math.Abs(a) * (r.Hi[i] - r.Lo[i])
				size += math.Abs(a) * max(-r.Lo[i], r.Hi[i])
			}
			limit := least + room + r.Rounding*(size+math.Abs(room)) + r.Underflow
			if !(room < cutting*reach) || !roundoff.Finite(limit) {
				c.rows = c.rows[:start]
				continue
			}
			c.rows, c.limits = append(c.rows, reach), append(c.limits, limit)
		}
	}
}

// cutting is the share of a row's reach that its room must stay under for it to be of use.
const cutting = 1 - 1e-9

// clip narrows the box of r by each row in turn, and reports false if nothing is left.
func (c *cell) clip(r *layered.Region) bool {
	n := r.Inputs()
	for row, limit := range c.limits {
		weights := c.rows[row*(n+1):][:n]
		room, size := limit, math.Abs(limit)
		for i, a := range weights {
			room -= min(a*r.Lo[i], a*r.Hi[i])
			size += math.Abs(a) * max(-r.Lo[i], r.Hi[i])
		}
		room += r.Rounding*size + r.Underflow
		for i, a := range weights {
			if math.Abs(a)*(r.Hi[i]-r.Lo[i]) <= room || a == 0 {
				continue
			}
			lo, hi := r.Lo[i], r.Lo[i]+room/a
			if a < 0 {
				lo, hi = r.Hi[i]+room/a, r.Hi[i]
			}
			if !r.Narrow(i, lo, hi) {
				return false
			}
		}
	}
	return true
}

// point returns about the deepest point of the cell. It reports false if the cell is proved empty.
func (c *cell) point(ctx context.Context, r *layered.Region) (x []float64, possible bool) {
	n := r.Inputs()
	if len(c.limits) > 0 {
		c.program.Reset()
		c.program.Reserve(len(c.limits), n+1)
		for i := range n {
			c.program.AddVariable(r.Lo[i], r.Hi[i])
		}
		c.program.AddVariable(-1, 1)
		for row, limit := range c.limits {
			c.program.AddRow(c.rows[row*(n+1):][:n+1], math.Inf(-1), limit)
		}
		objective := make([]float64, n+1)
		objective[n] = -1
		c.program.SetObjective(objective)
		result := c.program.Minimize(ctx)
		if result.Status == lp.Infeasible || result.Bound > 0 {
			return nil, false
		}
		if result.Status == lp.Optimal {
			return c.program.Point(nil)[:n], true
		}
	}
	for i := range n {
		x = append(x, r.Lo[i]/2+r.Hi[i]/2)
	}
	return x, true
}
