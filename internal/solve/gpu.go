package solve

import (
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A gpu is a worker's share of the GPU.
type gpu struct {
	devices []crown.Device // one for each thread; nil where it has none
	first   *cuda.Stream   // that of the first thread
}

// newGPU is for the worker with the given number. If its stream would only rest, it stays on the CPU.
func newGPU(c Config, worker int) gpu {
	g := gpu{devices: make([]crown.Device, c.Threads)}
	for i := c.Threads - 1; i >= 0 && c.GPU != nil && worker < cuda.Streams; i-- {
		g.first = c.GPU.Stream(worker + i)
		g.devices[i] = g.first
	}
	return g
}

// deviceLanes returns how many lanes of r the GPU takes at once just now, or 0 if r is for the CPU.
func (g *gpu) deviceLanes(r *layered.Region) (lanes int) {
	if g.first != nil {
		lanes, _ = g.first.Lanes(r)
	}
	return lanes
}

// onDevice reports whether a tree grows on the GPU just now. One with a fixed ranking never does.
func (s *search) onDevice(t *tree) bool {
	return t.technique == dualSplits && s.scores == nil && s.deviceLanes(s.goal.Region) > 0
}
