package solve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lodestar-verifier/lodestar/internal/attack/witness"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/network"
)

// errOverflow is the doubt that an execution leaves if its outputs are not numbers.
var errOverflow = errors.New("as it runs, the model gives NaN or an infinity at some inputs of the region; " +
	overflowRemedy)

// errDisputed is the doubt that a point leaves which breaks the property in some runtimes only.
var errDisputed = errors.New("at some inputs of the region, the property holds or fails by whether a runtime " +
	"computes the model's float16 layers in float32; export it in float32, or ask for real arithmetic")

const overflowRemedy = "narrow the region, keep its values in range, or ask for real arithmetic"

// A finding is what stands against a proof in real arithmetic, if anything does.
type finding struct {
	witness *witness.Witness
	doubt   error
}

// overrule returns the result of a proof, in the light of f.
func (f finding) overrule(proof Result) Result {
	if f == (finding{}) {
		return proof
	}
	return Result{Outcome: Stopped, Witness: f.witness, Doubt: f.doubt, Margin: math.Inf(-1), Nodes: proof.Nodes}
}

// probes shares the work of probing among the boxes of a set. It is safe for concurrent use.
type probes struct {
	count atomic.Int64 // of the boxes so far
	once  sync.Once
	cost  int          // of a replay
	spent atomic.Int64 // of overflowWork
}

// run runs the networks as loaded at points of a box that is to be proved in real arithmetic only, if nobody
// asked for that. It finds a witness, or a doubt if they overflow. suspect, unless it is nil, is where their
// rounding blocked a stronger proof.
func (all *probes) run(ctx context.Context, w *worker, p *problem.Problem, suspect []float64) finding {
	if !needsProbe(p) {
		return finding{}
	}
	if !all.measure(ctx, w, p) {
		return finding{doubt: context.Cause(ctx)}
	}
	turn := all.count.Add(1)
	b := prober{problem: p, worker: w, random: rand.New(rand.NewPCG(w.Seed, uint64(turn)))}
	work := probeWork / float64(turn) * min(probedBoxes/float64(turn), 1)
	replays := int(work/float64(all.cost) + spotChecks + b.random.Float64())
	if turn == 1 {
		replays = max(replays, 1)
	}
	// Intervals tell which boxes may overflow, so even a late one gets a search for that.
	if turn == 1 || replays >= descentWork || all.spent.Add(int64(all.cost)) < overflowWork {
		if x := b.overflowing(ctx); x != nil {
			all.spent.Add(int64(descentWork * all.cost))
			b.try(x)
		}
	}
	if replays == 0 {
		b.try(suspect)
		return b.found
	}
	var leads [][]float64
	if suspect != nil {
		leads = append(leads, suspect)
	}
	if replays >= descentWork {
		leads = append(leads, b.descend(ctx, replays/descentWork)...)
	}
	b.scatter(ctx, leads, replays)
	return b.found
}

func needsProbe(p *problem.Problem) bool {
	return p.AsItRuns && p.Arithmetic == problem.Real && len(p.Cases) > 0
}

// dear reports whether a box needs a probe, of which one replay costs more than a whole probe usually does.
func (all *probes) dear(ctx context.Context, w *worker, p *problem.Problem) bool {
	return needsProbe(p) && all.measure(ctx, w, p) && all.cost > probeWork
}

// measure finds the cost of a replay, and reports false if ctx ends first.
func (all *probes) measure(ctx context.Context, w *worker, p *problem.Problem) bool {
	if w.condenses(p) { // its neurons alone make a replay dear
		all.once.Do(func() { all.cost = neuronWork * p.Graph.Size() })
		return true
	}
	if !w.compileTrunk(ctx, p) {
		return false
	}
	all.once.Do(func() { all.cost = replayCost(p, w.compile(p)) })
	return true
}

// replayCost estimates the work of one replay, in multiply-adds. It reads weights that are zero too.
func replayCost(p *problem.Problem, compiled *layered.Net) int {
	count := 0
	for _, net := range p.Networks {
		for i := range net.Layers {
			for _, t := range net.Layers[i].Tensors() {
				count += t.Len()
			}
		}
	}
	return max(count, compiled.Entries()) + neuronWork*compiled.Size() + atomWork*len(p.Rows)
}

// A prober looks in one box for an execution that breaks the property or overflows.
type prober struct {
	problem *problem.Problem
	worker  *worker
	random  *rand.Rand
	found   finding
}

// try replays a point, unless that is nil.
func (b *prober) try(x []float64) {
	if x == nil || b.found.witness != nil {
		return
	}
	replayed := witness.Replay(b.problem, x)
	b.found.witness = replayed.Witness
	if replayed.Overflow != nil && b.found.doubt == nil {
		b.found.doubt = overflowAt(b.problem.Networks, replayed.Overflow)
	}
	if replayed.Disputed && b.found.doubt == nil {
		b.found.doubt = errDisputed
	}
}

// overflowAt returns the doubt that some joined inputs leave, at which an output is not a number.
func overflowAt(nets []*network.Network, inputs []float64) error {
	for _, net := range nets {
		if len(inputs) < net.Inputs() {
			break
		}
		if err := net.Undefined(inputs[:net.Inputs()]); err != nil {
			return fmt.Errorf("at some inputs of the region, %w; %s", err, overflowRemedy)
		}
		inputs = inputs[net.Inputs():]
	}
	return errOverflow
}

// descend returns the points of least margin from up to so many descents, which take turns at the cases.
func (b *prober) descend(ctx context.Context, most int) (points [][]float64) {
	p := b.problem
	r := b.worker.compile(p).Over(p.Lo, p.Hi).Region
	for c := 0; c < min(len(p.Cases), most); c++ {
		if len(p.Cases[c]) == 0 {
			continue
		}
		if best := b.worker.attacks[0].Run(ctx, r, p.Cases, []int{c}, probing); best.X != nil {
			points = append(points, best.X)
		}
	}
	return points
}

// scatter replays the leads and the centre, and then by turns a random point and one near a lead.
func (b *prober) scatter(ctx context.Context, leads [][]float64, replays int) {
	p := b.problem
	x := centre(p.Lo, p.Hi)
	leads = append(leads, slices.Clone(x))
	for n := 0; n < replays && b.found.witness == nil && ctx.Err() == nil; n++ {
		if n < len(leads) {
			b.try(leads[n])
			continue
		}
		lead, reach := leads[len(leads)-1], 1.0
		if n%2 == 0 {
			lead, reach = leads[n/2%len(leads)], math.Exp2(-probeOctaves*b.random.Float64())
		}
		for i := range x {
			x[i] = lead[i] + reach*(2*b.random.Float64()-1)*(p.Hi[i]/2-p.Lo[i]/2)
		}
		b.try(x)
	}
}

// overflowing returns the point at which the first neurons that may overflow are largest, or nil if none may.
func (b *prober) overflowing(ctx context.Context) []float64 {
	p := b.problem
	neurons := p.MayOverflow()
	if len(neurons) == 0 {
		return nil
	}
	neurons = neurons[:min(len(neurons), attackLanes/2)]
	node := int(neurons[0].Node)
	// The attack works in float32, where the slope of so large a neuron would overflow too.
	scale := 1 / math.Sqrt(min(p.Largest(), math.MaxFloat32))
	sides := new(linear.Sparse)
	var cases [][]int
	var open []int
	for _, n := range neurons {
		for _, sign := range []float64{-1, 1} {
			row := len(cases)
			sides.AddBlock([]int32{int32(row)}, []int32{n.Index}, []float64{sign * scale})
			cases, open = append(cases, []int{row}), append(open, row)
		}
	}
	head := graph.Node{Kind: graph.Linear, Size: len(cases), Terms: []graph.Term{{From: node, Matrix: sides}}}
	g := &graph.Graph{Nodes: append(slices.Clone(p.Graph.Nodes[:node+1]), head)}
	return b.worker.attacks[0].Run(ctx, layered.Compile(g).Over(p.Lo, p.Hi).Region, cases, open, seekingOverflow).X
}
