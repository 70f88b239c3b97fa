package layered

import (
	"fmt"
	"math"

	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/relax"
)

// Floor adds to a region of g what signs alone tell of the arguments of partial functions, and what exact
// arithmetic tells of those of steps.
func (r *Fresh) Floor(g *graph.Graph) {
	r.knowTies(g)
	for _, l := range r.Layers {
		if _, partial := l.Func.(relax.Partial); partial && l.Size > 0 {
			for i, floor := range g.Floors(g.Nodes[r.Origin[l.Start].Node].Args[0], r.Lo[:r.Inputs()]) {
				r.know(l.Start+i, floor, math.Inf(1))
			}
		}
	}
}

// Confine adds to a region of g what is [graph.Known] of its nodes, and what intervals make of that in later ones.
func (r *Fresh) Confine(g *graph.Graph) {
	ranges := g.Ranges(r.Lo[:r.Inputs()], r.Hi[:r.Inputs()])
	for k := 1; ranges != nil && k < len(r.Layers); k++ {
		l := &r.Layers[k]
		for j := l.Start; j < l.End() && !l.unbalanced; j++ {
			at := r.Origin[j]
			if l.Free > 0 {
				at.Node = int32(g.Nodes[at.Node].Args[0])
			}
			at.Index %= int32(l.Size) // products come after their parts
			lo, hi := ranges.Of(at)
			r.know(j, lo, hi)
		}
	}
}

// know narrows neuron j by what interval arithmetic on the faithful graph tells.
func (r *Fresh) know(j int, lo, hi float64) {
	if r.Log != nil {
		r.Note(j, lo, hi, certificate.Direct, nil)
	}
	r.Narrow(j, lo, hi)
}

// Fault describes the first function of g that the bounds of r do not keep defined and, if asked,
// finite. Until there is none, bounds say nothing of the inputs at which that function fails.
func (r *Region) Fault(g *graph.Graph, finite bool) error {
	return r.FaultWhere(g, func(int) bool { return finite })
}

// FaultWhere is [Region.Fault] where only some neurons must be finite.
func (r *Region) FaultWhere(g *graph.Graph, finite func(neuron int) bool) error {
	for k := range r.Layers {
		l := &r.Layers[k]
		partial, isPartial := l.Func.(relax.Partial)
		if !isPartial && l.Func != (relax.Exp{}) {
			continue
		}
		for n := l.Start; n < l.Start+l.Free; n++ {
			fault := "may be undefined"
			if !isPartial || partial.Defined(r.Lo[n], r.Hi[n]) {
				if lo, hi := r.Range(l, n); !finite(n) || hi-lo <= math.MaxFloat64 {
					continue
				}
				fault = "may overflow"
			}
			origin := r.Origin[n]
			return fmt.Errorf("node %q %s in the region: entry %d takes the %s of a value bounded only by "+
				"[%.6g, %.6g]; narrow the region, or keep that value in range in the model",
				g.Nodes[origin.Node].Name, fault, origin.Index, l.Func.Name(), r.Lo[n], r.Hi[n])
		}
	}
	return nil
}
