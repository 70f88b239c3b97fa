// Package attack looks for counterexamples by projected gradient descent, with a restart in each
// SIMD lane. It computes in float32 and proves nothing: what it finds must be replayed.
package attack

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// The attack's tuning.
const (
	// A counterexample with a margin below clearMargin is not worth two more passes of a net with more than
	// largeNet multiply-adds.
	clearMargin = -1e-3
	largeNet    = 1 << 22
	// stepRatio divides the steps of each further lane that starts from the same point.
	stepRatio = 3
)

// leaks are the slopes that a case's restarts give, in turn, to ReLUs that are off.
var leaks = [...]float32{0.01, 0.5, 0.1}

// A Point is an input of a region, and how near it comes to meeting a case.
type Point struct {
	X      []float64
	Case   int
	Margin float64 // the case's largest output there; at most zero for a counterexample
}

// A Plan is the size of one run.
type Plan struct {
	Lanes, Steps int
	First, Last  float64 // step sizes, as fractions of each side of the box
	// From gives the first lanes their starts. With Fresh, the rest start at the box's centre for each
	// case and then at random; without it they take turns at From, with ever shorter steps.
	From  []Point
	Fresh bool
	// Whole takes every step, even after a counterexample.
	Whole bool
	// Patience, unless it is zero, ends the run once the margin is more than so many times its fall so far.
	Patience float64
	// Walker runs the passes; nil is the CPU, which also takes every input set that is more than a box.
	Walker Walker
}

// An Attack is the state of one thread.
type Attack struct {
	host    Host
	climber layered.Lanes[float32]
	ripple  ripple
	rng     *rand.Rand
	turn    int     // counts the restarts, so that all cases get theirs
	cases   []int   // of each lane
	rows    [][]int // of each lane's case
	lo, hi  []float32

	step []float32
	// leak lets a lane see past ReLUs that are off. Where all of a layer are, the true gradient is zero.
	leak []float32
}

// New returns an attack whose restarts depend only on seed and stream.
func New(seed, stream uint64) *Attack { return &Attack{rng: rand.New(rand.NewPCG(seed, stream))} }

// Run descends on the largest output of each open case, and returns the best point that it met; its
// X is nil if it met no finite value. It stops a few steps after a counterexample.
func (a *Attack) Run(ctx context.Context, r *layered.Region, cases [][]int, open []int, plan Plan) Point {
	walker := plan.Walker
	if walker == nil || !r.InputSet().FillsBox() {
		walker = &a.host
	}
	a.start(walker, r, cases, open, plan)
	best, first := Point{Margin: math.Inf(1)}, 0.0
	decay := float32(math.Pow(plan.Last/plan.First, 1/float64(max(plan.Steps, 1))))
	for step, last := 0, plan.Steps; ; step++ {
		leader := -1
		for lane, value := range walker.Evaluate(a.rows) {
			if float64(value) < best.Margin {
				leader = lane
				best.Case, best.Margin = a.cases[lane], float64(value)
			}
		}
		if leader >= 0 {
			best.X = walker.Point(leader)
		}
		if best.Margin <= 0 && plan.Fresh && !plan.Whole {
			last = min(last, step+1)
			if best.Margin < clearMargin && r.Entries() > largeNet {
				return best
			}
		}
		if step == 0 {
			first = best.Margin
		}
		hopeless := plan.Patience > 0 && step > 0 && best.Margin > plan.Patience*(first-best.Margin)
		if step >= last || hopeless || ctx.Err() != nil {
			return best
		}
		walker.Descend(a.step, a.leak)
		for lane := range a.step {
			a.step[lane] *= decay
			a.leak[lane] *= decay
		}
	}
}

// start gives each lane its case, its point and its step size.
func (a *Attack) start(walker Walker, r *layered.Region, cases [][]int, open []int, plan Plan) {
	n, w := r.Inputs(), walker.Begin(r, plan.Lanes)
	a.lo, a.hi = kernel.Convert(a.lo, r.Lo[:n]), kernel.Convert(a.hi, r.Hi[:n])
	a.step, a.leak = kernel.Resize(a.step, w), kernel.Zeros(a.leak, w)
	a.cases, a.rows = a.cases[:0], a.rows[:0]
	for lane := range w {
		x, stride := walker.Start(lane)
		a.step[lane] = float32(plan.First)
		if lane < len(plan.From) || !plan.Fresh {
			from := plan.From[lane%len(plan.From)]
			a.cases = append(a.cases, from.Case)
			a.step[lane] /= float32(math.Pow(stepRatio, float64(lane/len(plan.From))))
			for i, v := range from.X {
				x[i*stride] = float32(v)
			}
		} else {
			a.cases = append(a.cases, open[a.turn%len(open)])
			a.leak[lane] = leaks[a.turn/len(open)%len(leaks)]
			a.scatter(x, stride, a.turn/len(open))
			a.turn++
		}
		a.rows = append(a.rows, cases[a.cases[lane]])
	}
}

// scatter writes a case's start of the given number: the centre, then random points, of which every
// other one is pushed towards the faces, where the extremes of a network often lie.
func (a *Attack) scatter(x []float32, stride, number int) {
	var bits uint64
	for i, lo := range a.lo {
		if i%4 == 0 {
			bits = a.rng.Uint64()
		}
		t := float32(uint16(bits>>(16*(i%4)))) / math.MaxUint16
		if number == 0 {
			t = 0.5
		} else if number%2 == 0 {
			t = min(max(2*t-0.5, 0), 1)
		}
		x[i*stride] = lo*(1-t) + a.hi[i]*t
	}
}
