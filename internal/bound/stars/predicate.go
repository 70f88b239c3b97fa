package stars

import (
	"math"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/lp"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// A predicate is the polytope of a star's variables, with what is known of it short of solving.
type predicate struct {
	lp     lp.Solver
	box    box       // holds the polytope; may be tighter than the solver's bounds
	points []float64 // lie in the polytope, nearly enough to guide the walk; they prove nothing
}

func (p *predicate) copyFrom(q *predicate) {
	p.lp.CopyFrom(&q.lp)
	p.box.copyFrom(&q.box)
	p.points = append(p.points[:0], q.points...)
}

func (p *predicate) addVariable(lo, hi float64) (lane int) {
	p.box.add(lo, hi)
	return 1 + p.lp.AddVariable(lo, hi)
}

// weights returns the part of a form that the solver takes.
func (p *predicate) weights(form []float64) []float64 {
	return form[1:min(len(form), 1+p.box.variables)]
}

// require adds a row that admits every point at which q can lie in [lo, hi].
func (p *predicate) require(q quantity, lo, hi float64) {
	margin := p.box.margin(q)
	lo -= q.form[0] + margin + math.Abs(lo)*roundoff.Ops2
	hi -= q.form[0] - margin - math.Abs(hi)*roundoff.Ops2
	p.lp.AddRow(p.weights(q.form), lo, hi)
}

// restrict is require, and forgets the points that it cuts off.
func (p *predicate) restrict(q quantity, lo, hi float64) {
	p.require(q, lo, hi)
	k := kernel.Active[float64]()
	lanes := p.box.lanes()
	kept := p.points[:0]
	for at := 0; at < len(p.points); at += lanes {
		point := p.points[at:][:lanes]
		if v := k.Dot(q.form, point); v >= lo && v <= hi {
			kept = append(kept, point...)
		}
	}
	p.points = kept
}

// remember adds the point at which the last solve ended.
func (p *predicate) remember() {
	p.points = p.lp.Point(append(p.points, 1))
	p.points = append(p.points, make([]float64, p.box.lanes()-1-p.box.variables)...)
}

// seen returns the least and the greatest value of a form at the known points. It stops once it has
// seen values farther than enough on both sides of zero.
func (p *predicate) seen(form []float64, enough float64) (lo, hi float64) {
	k, lanes := kernel.Active[float64](), p.box.lanes()
	lo, hi = math.Inf(1), math.Inf(-1)
	for at := 0; at < len(p.points) && (lo >= -enough || hi <= enough); at += lanes {
		v := k.Dot(form, p.points[at:])
		if v < lo {
			lo = v
		}
		if v > hi {
			hi = v
		}
	}
	return lo, hi
}

// extremes returns the offsets of the known points that are least and greatest in a lane.
func (p *predicate) extremes(lane int) (least, greatest int) {
	for at, lanes := 0, p.box.lanes(); at < len(p.points); at += lanes {
		if v := p.points[at+lane]; v < p.points[least+lane] {
			least = at
		} else if v > p.points[greatest+lane] {
			greatest = at
		}
	}
	return least, greatest
}
