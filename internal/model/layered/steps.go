package layered

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Steps counts the free neurons whose function is a step function, and those of them whose function is a jump.
func (n *Net) Steps() (steps, jumps int) {
	for k := range n.Layers {
		switch l := &n.Layers[k]; l.Func.(type) {
		case relax.Jump:
			steps += l.Free
			jumps += l.Free
		case relax.Stairs:
			steps += l.Free
		}
	}
	return steps, jumps
}

// Arguments returns what the jumps of a layer were given at the last evaluation, laid out as [neuron][lane].
func (s *Lanes[T]) Arguments(l *Layer) []T { return s.Rows(s.slopes, l.Slot, l.Free) }

// jump applies f to z, and keeps the arguments.
func jump[T ~float32 | ~float64](f relax.Jump, z, arguments []T) {
	copy(arguments, z)
	values, tie := [...]T{T(f.Below), T(f.At), T(f.Above)}, T(f.Grain/2)
	for i, v := range z {
		side := 1
		if v < -tie {
			side = 0
		}
		if v > tie {
			side = 2
		}
		z[i] = values[side]
	}
}

// throughJumps multiplies the gradients g of a layer of jumps by those of [Lanes.Surrogate], or by zero.
func (s *Lanes[T]) throughJumps(l *Layer, g []T) {
	if s.Surrogate == nil {
		clear(g)
		return
	}
	s.Surrogate(l, g)
}

// knowTies gives the steps of a region of g what exact arithmetic tells of their arguments: bounds that no rounding
// has blurred, and a grain.
func (r *Fresh) knowTies(g *graph.Graph) {
	if steps, _ := r.Steps(); steps == 0 {
		return
	}
	set := r.InputSet()
	finder := g.Ties(set.Lo, set.Hi, func(input int) bool { return set.Spacing(input) >= 1 })
	for k := range r.Layers {
		l := &r.Layers[k]
		step, ok := l.Func.(relax.Stepped)
		if !ok || l.Size == 0 {
			continue
		}
		ties := finder.Of(g.Nodes[r.Origin[l.Start].Node].Args[0])
		l.Func = step.OnGrain(relax.Grain(slices.Min(ties.Grains)))
		for i := range l.Size {
			r.know(l.Start+i, ties.Lo[i], ties.Hi[i])
		}
	}
}
