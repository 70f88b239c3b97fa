package lipschitz

import (
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bab/slopes"
	"github.com/lodestar-verifier/lodestar/internal/bound/jacobian"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/property"
)

// A referee turns the steep points of one box into pairs of inputs.
type referee struct {
	*record
	box     *problem.Problem
	columns []int // of the box, for each input of the network
	lo, hi  []float64
	moving  []int
}

func newReferee(best *record, box *problem.Problem) *referee {
	f := &referee{record: best, box: box}
	for i := range best.question.Network.Inputs() {
		column := int(box.FlatVar(property.X(i)).Index)
		f.columns = append(f.columns, column)
		f.lo, f.hi = append(f.lo, box.Lo[column]), append(f.hi, box.Hi[column])
		lower, upper := box.Bounds(column)
		pinned := lower != nil && upper != nil && lower.Value.Cmp(upper.Value) == 0
		if !pinned && f.lo[i] < f.hi[i] {
			f.moving = append(f.moving, i)
		}
	}
	return f
}

// Enough implements [slopes.Referee].
func (f *referee) Enough() float64 { return f.enough() }

// Notable implements [slopes.Referee].
func (f *referee) Notable() float64 {
	const gain = 1.0 / 16 // of the gap
	return f.lower() * (1 + min(gain*f.question.Gap, gain*gain))
}

// The two points of a pair are tried at so many distances, each a fraction of the last.
const (
	distances = 12
	shrinkage = 1.0 / 4
	leastGain = 1e-7 // the share by which a quotient must seem to pass the best, to be worth confirming
)

// Offer implements [slopes.Referee]. It takes points on either side of x, in the direction of steepest ascent.
func (f *referee) Offer(probe *slopes.Probe, sum int, x, gradient []float64) {
	direction := steepest(f.question.Dual, gradient)
	reach := 0.0
	for at, i := range f.moving {
		reach = max(reach, math.Abs(direction[at])*(f.hi[i]-f.lo[i])/2)
	}
	var points [][]float64
	for range distances {
		centre := slices.Clone(x)
		for at, i := range f.moving { // at a face of the box, half of the step would be lost
			room := min(reach*math.Abs(direction[at]), (f.hi[i]-f.lo[i])/2)
			centre[i] = min(max(x[i], f.lo[i]+room), f.hi[i]-room)
		}
		points = append(points, f.moved(centre, direction, -reach), f.moved(centre, direction, reach))
		reach *= shrinkage
	}
	values := probe.Values(sum, points)
	for at := 0; at < len(points); at += 2 {
		a, b := points[at], points[at+1]
		distance := f.distance(a, b) * (1 + float64(len(a))*roundoff.Ops4)
		// Of equal quotients the first is kept, since the model's rounding blurs a wider pair less.
		if distance > 0 && math.Abs(values[at+1]-values[at])/distance > f.lower()*(1+leastGain) {
			f.add(min(probe.LeastChange(sum, a, b)/distance, math.MaxFloat64), [2][]float64{a, b})
		}
	}
}

// steepest returns the direction in which a function with some gradient rises fastest. Its largest entry is ±1.
func steepest(dual jacobian.Kind, gradient []float64) []float64 {
	direction := make([]float64, len(gradient))
	largest := jacobian.Measure{Kind: jacobian.Largest}.Of(gradient)
	for at, d := range gradient {
		switch {
		case dual == jacobian.Length:
			direction[at] = d / largest
		case dual == jacobian.Sum:
			direction[at] = math.Copysign(1, d)
		case math.Abs(d) == largest:
			direction[at] = math.Copysign(1, d)
			return direction
		}
	}
	return direction
}

// moved returns the input of the model's element type, in the box, that is nearest to x + step·direction.
func (f *referee) moved(x, direction []float64, step float64) []float64 {
	point := slices.Clone(x)
	for at, i := range f.moving {
		point[i] += step * direction[at]
	}
	for i, column := range f.columns {
		point[i] = min(max(f.box.Round(column, point[i]), f.box.InnerLo[column]), f.box.InnerHi[column])
	}
	return point
}

func (f *referee) distance(a, b []float64) float64 {
	norm := map[jacobian.Kind]jacobian.Kind{
		jacobian.Sum: jacobian.Largest, jacobian.Length: jacobian.Length, jacobian.Largest: jacobian.Sum,
	}[f.question.Dual]
	difference := make([]float64, len(a))
	for i := range a {
		difference[i] = b[i] - a[i]
	}
	return jacobian.Measure{Kind: norm}.Of(difference)
}
