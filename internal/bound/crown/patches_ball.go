package crown

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/inputset"
)

// A window is the part of a ball that lies in the inputs of one field. It is asked in float64, whatever the pass's
// precision, since it works in values and not in deviations.
type window struct {
	set             inputset.Set
	lanes           inputset.Lanes[float64]
	middles, slacks []float64 // by row: minus the origin of its deviation, and what the sums over it can lose
	cells, least    []float64
}

// look makes the window that of the field of the inputs.
func (w *patchWorker[T]) look() {
	r, v, rows := w.r, &w.window, w.fields[0].Rows
	v.set = inputset.Set{Lo: v.set.Lo[:0], Hi: v.set.Hi[:0], Origin: v.set.Origin[:0], Shape: r.Shape}
	v.middles, v.slacks = kernel.Resize(v.middles, len(rows)), kernel.Resize(v.slacks, len(rows))
	for at, i := range rows {
		v.set.Lo, v.set.Hi = append(v.set.Lo, r.Lo[i]), append(v.set.Hi, r.Hi[i])
		v.set.Origin = append(v.set.Origin, r.Origin[i])
		v.middles[at] = -w.passed.Centre[i]
		v.slacks[at] = r.Rounding*max(-r.Lo[i], r.Hi[i]) + w.tiny
	}
	v.lanes.Load(v.set)
}

// widened returns the coefficients of the inputs in float64.
func (w *patchWorker[T]) widened() []float64 {
	cells := w.fields[0].Cells[:len(w.fields[0].Rows)*w.Width]
	if same, ok := any(cells).([]float64); ok {
		return same
	}
	v := &w.window
	v.cells = kernel.Resize(v.cells, len(cells))
	for i, a := range cells {
		v.cells[i] = float64(a)
	}
	return v.cells
}

// collectInBall is collect for the field of the inputs, where the region has a ball.
func (w *patchWorker[T]) collectInBall() {
	v, cells := &w.window, w.widened()
	v.least = kernel.Zeros(v.least, w.Width)
	kernel.Active[float64]().Collect(cells, v.least, v.middles, v.slacks, w.Width)
	v.lanes.AddLeast(v.least, cells, w.Width)
	for lane, least := range v.least {
		w.bounds[lane] += least - w.r.Rounding*math.Abs(least)
	}
}

// minimiseInBall replaces the coefficients of the inputs by the deviations that attain each lane's bound.
func (w *patchWorker[T]) minimiseInBall() {
	v, cells := &w.window, w.widened()
	v.lanes.Minimise(cells, w.Width)
	for row, middle := range v.middles {
		deviations := w.fields[0].Cells[row*w.Width:][:w.Width]
		for lane := range deviations {
			deviations[lane] = T(cells[row*w.Width+lane] + middle)
		}
	}
}
