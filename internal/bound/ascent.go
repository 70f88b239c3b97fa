package bound

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/kernel"
)

// A Schedule is the length and the step sizes of one run of the optimiser.
type Schedule struct {
	Steps       int
	Rate, Decay float64 // step i has size Rate·Decay^i
}

// An Ascent raises the bounds of a pass by Adam, and remembers each lane's best parameters.
type Ascent[T kernel.Float] struct {
	Pass[T]
	Best       []T // [slot][lane]
	BestBounds []T
	// Improved is 1 in the lanes that the last Backward improved, and 0 in the others.
	Improved []T

	m, v, step     []T
	power1, power2 float64 // Adam's decay rates to the power of the steps taken
}

// Adam's decay rates. The second is short because a run is.
const (
	beta1 = 0.8
	beta2 = 0.99
)

// Start is that of Pass, and begins a run.
func (a *Ascent[T]) Start(mode Mode, lanes int) {
	a.Pass.Start(mode, lanes)
	n := len(a.Params)
	a.Best, a.m, a.v = kernel.Zeros(a.Best, n), kernel.Zeros(a.m, n), kernel.Zeros(a.v, n)
	a.BestBounds, a.Improved, a.step = kernel.Resize(a.BestBounds, a.Width), kernel.Resize(a.Improved, a.Width), kernel.Resize(a.step, a.Width)
	for i := range a.BestBounds {
		a.BestBounds[i] = T(math.Inf(-1))
	}
	a.power1, a.power2 = 1, 1
}

// Backward is that of Pass, and notes the lanes that it improves.
func (a *Ascent[T]) Backward(top int) {
	a.Pass.Backward(top)
	for i, b := range a.Bounds {
		a.Improved[i] = 0
		if b > a.BestBounds[i] && b-b == 0 {
			a.Improved[i], a.BestBounds[i] = 1, b
		}
	}
	a.Kernels.Blend(a.Best, a.Params, a.Improved, a.Width)
}

// Step moves the parameters uphill from the last Backward. It leaves the relaxed network's values
// at the bound's minimiser in Values.
func (a *Ascent[T]) Step(top int, rate float64) {
	a.power1, a.power2 = a.power1*beta1, a.power2*beta2
	rate1, rate2 := T((1-beta1)/(1-a.power1)), T((1-beta2)/(1-a.power2))
	a.Corner()
	a.Forward(top, rate1)
	for i := range a.step {
		a.step[i] = T(rate)
	}
	a.Kernels.Adam(a.Params, a.m, a.v, a.Saved, a.step, rate1, rate2, a.Width)
}
