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
	net             layered.Lanes[float32]
	pgd             PGD[float32]
	surrogate       surrogate
	starting        bool // the points are as they were written, and may lie outside the input set
	gradient, worst []float32
}

// Begin implements [Walker].
func (h *Host) Begin(r *layered.Region, lanes int) int {
	net := &h.net
	net.Load(r.Net)
	net.SetLanes(lanes)
	h.surrogate.begin(net, r)
	h.pgd.Begin(r.InputSet(), net.Width, Momentum)
	h.starting = true
	h.gradient = kernel.Resize(h.gradient, len(net.Values))
	h.worst = kernel.Resize(h.worst, net.Width)
	return net.Width
}

func (h *Host) points() []float32 { return h.net.Rows(h.net.Values, 0, h.net.Inputs()) }

// Start implements [Walker].
func (h *Host) Start(lane int) ([]float32, int) { return h.net.Values[lane:], h.net.Width }

// Evaluate implements [Walker].
func (h *Host) Evaluate(rows [][]int) []float32 {
	net := &h.net
	if h.starting {
		h.pgd.Project(h.points())
		h.starting = false
	}
	net.Evaluate()
	clear(h.gradient)
	for lane := range rows {
		value, row := net.Worst(lane, rows[lane])
		h.worst[lane] = value
		h.gradient[(net.Output().Start+row)*net.Width+lane] = 1
	}
	return h.worst
}

// Descend implements [Walker].
func (h *Host) Descend(step, leak []float32) {
	h.net.Differentiate(h.gradient, leak)
	h.pgd.Step(h.points(), h.gradient, step)
}

// Point implements [Walker].
func (h *Host) Point(lane int) []float64 { return h.net.Point(h.net.Values, lane) }
