package attack

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A Walker moves a point in each lane downhill. It is for one goroutine.
type Walker interface {
	// Begin starts a run on r with at least the given number of lanes, and returns how many it has.
	Begin(r *layered.Region, lanes int) (width int)
	// Start returns where to write a lane's first point, whose entries lie stride apart.
	Start(lane int) (x []float32, stride int)
	// Evaluate returns, until its next call, the largest of each lane's rows of the output.
	Evaluate(rows [][]int) []float32
	// Descend moves each point against the sign of those outputs' gradients, averaged by [Momentum], by
	// its step times the sides of the box. A ReLU that is off has the lane's leak as its slope.
	Descend(step, leak []float32)
	// Point returns a new copy of a lane's point.
	Point(lane int) []float64
}

// Momentum is the share of each new gradient in the average.
const Momentum = 0.5

// Host is the [Walker] that runs on the CPU, and the definition of the others. The zero value is ready.
type Host struct {
	net                       layered.Lanes[float32]
	lo, hi                    []float32
	gradient, momentum, worst []float32
}

// Begin implements [Walker].
func (h *Host) Begin(r *layered.Region, lanes int) int {
	net, n := &h.net, r.Inputs()
	net.Load(r.Net)
	net.SetLanes(lanes)
	h.lo, h.hi = kernel.Convert(h.lo, r.Lo[:n]), kernel.Convert(h.hi, r.Hi[:n])
	h.gradient, h.worst = kernel.Resize(h.gradient, len(net.Values)), kernel.Resize(h.worst, net.Width)
	h.momentum = kernel.Zeros(h.momentum, n*net.Width)
	return net.Width
}

// Start implements [Walker].
func (h *Host) Start(lane int) ([]float32, int) { return h.net.Values[lane:], h.net.Width }

// Evaluate implements [Walker].
func (h *Host) Evaluate(rows [][]int) []float32 {
	net := &h.net
	net.Evaluate()
	clear(h.gradient)
	for lane := range rows {
		value, row := net.Worst(lane, rows[lane])
		h.worst[lane], h.gradient[(net.Output().Start+row)*net.Width+lane] = value, 1
	}
	return h.worst
}

// Descend implements [Walker].
func (h *Host) Descend(step, leak []float32) {
	net := &h.net
	net.Differentiate(h.gradient, leak)
	net.Kernels.Descend(net.Rows(net.Values, 0, net.Inputs()), h.momentum, h.gradient, step, h.lo, h.hi, Momentum, net.Width)
}

// Point implements [Walker].
func (h *Host) Point(lane int) []float64 { return h.net.Point(h.net.Values, lane) }
