package solve

import (
	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/compute/cuda"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A gpu is a toolbox's share of the GPU.
type gpu struct {
	devices []crown.Device // one for each thread; nil where it has none
	first   *cuda.Stream   // that of the first thread
}

// newGPU is for the toolbox of a worker. If the worker's stream would only rest, it stays on the CPU.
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

// devicePace is the factor on a round's nodes on a GPU. Nodes gain far more there than the attack does,
// whose steps wait for one another.
const devicePace = 16

// onDevice reports whether a technique's tree grows on the GPU just now.
func (j *job) onDevice(how technique) bool {
	return how == ascent && j.Branch != BranchFixed && j.deviceLanes(j.goal.Region) > 0
}

// attackLanesOnDevice returns the starts in one run of the attack on the GPU, or 0 if it is for the CPU.
// It goes where the tree is. Fewer than 1,024 starts would be no faster there.
func (j *job) attackLanesOnDevice() int {
	if j.scouts == nil || !j.onDevice(ascent) {
		return 0
	}
	return min(j.deviceLanes(j.goal.Region), 1024)
}
