package crown

import (
	"context"

	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// A net with products is usually bounded by a zonotope, which pays a symbol in every form for each input and each
// neuron. That is far dearer than small cones, and needless where few neurons come after the products, as behind the
// gate of a squeeze-and-excite block.

const (
	dearForms  = 1 << 22 // neurons times symbols, from which a zonotope's forms outgrow the caches
	symbolsPer = 8       // backward pass through the whole net, from which those passes are the cheaper
)

// HasLateProducts reports whether [Tightener.AroundProducts] suits a region with products that is not bounded yet.
func HasLateProducts(r *layered.Region) bool {
	symbols, later, met := r.Moving(), 0, false
	for k := range r.Layers {
		switch l := &r.Layers[k]; {
		case l.HoldsProducts():
			met = true
		case met:
			later += l.Free
		default:
			symbols += l.Free
		}
	}
	return !r.Dense() && r.Size()*symbols > dearForms && symbolsPer*2*later < symbols
}

// AroundProducts is [Tightener.Tighten] with no schedule, but leaves the squares of the products to intervals. Their
// cones are the largest, and on tight factors they gain the least.
func (t *Tightener) AroundProducts(ctx context.Context, r *layered.Region) bool {
	for k := 1; k < len(r.Layers); k++ {
		gains := !r.Layers[k].HoldsProducts() && (k > 1 || !r.InputSet().FillsBox())
		if !t.enclose(r, k) || gains && !t.Layer(ctx, r, k, Schedule{}) {
			return false
		}
	}
	return true
}
