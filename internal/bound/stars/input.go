package stars

import (
	"cmp"
	"context"

	"github.com/lodestar-verifier/lodestar/internal/bound/crown"
	"github.com/lodestar-verifier/lodestar/internal/bound/reduce"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
)

// An input is the set that a walk starts from, with its coordinate for each input of the region.
type input struct {
	*Star
	coordinates []int // unless variables is set
	variables   []int // if each input is a variable itself, as in a box
}

// specialise returns the job's region, without the neurons that are constant on all of it, or nil if
// the input is empty.
func (job *Job) specialise(ctx context.Context) (*layered.Region, error) {
	lo, hi := job.Lo, job.Hi
	if job.Input != nil {
		lo, hi = job.Input.enclose()
	}
	if job.Net == nil {
		job.Net = layered.Compile(job.Graph)
	}
	r := job.Net.Over(lo, hi)
	r.Floor(job.Graph)
	r.Confine(job.Graph)
	if t := (crown.Tightener{Threads: job.Threads}); !t.Tighten(ctx, r.Region, crown.Schedule{}) {
		return nil, nil
	}
	if err := cmp.Or(context.Cause(ctx), r.Fault(job.Graph, true)); err != nil {
		return nil, err
	}
	pruned := new(reduce.Pruner).Prune(r.Region).Region
	if !job.condenses(pruned) {
		return pruned, nil
	}
	folded := new(reduce.Folder).Fold(ctx, pruned)
	if folded == nil {
		return nil, context.Cause(ctx)
	}
	return folded.Region, nil
}

// condenses reports whether the forms of r's linear neurons would take most of the walk's memory, and much.
func (job *Job) condenses(r *layered.Region) bool {
	kept := int64(r.Free() + r.Output().Size)
	linear := int64(r.Size()-r.Inputs()) - kept
	const manyWeights = 1 << 16
	fits := job.Memory == 0 || 8*kept*(kept+int64(r.Inputs())) < job.Memory
	return linear > 2*kept && linear*int64(r.Inputs()) > manyWeights && fits
}

// inputOf returns the job's input for its specialised region.
func (job *Job) inputOf(r *layered.Region) input {
	places := make([]int, r.Inputs())
	for j := range places {
		places[j] = j
		if job.Input != nil {
			places[j] = int(r.Origin[j].Index)
		}
	}
	switch {
	case job.Input == nil:
		return input{Star: &Star{Lower: r.Lo[:len(places)], Upper: r.Hi[:len(places)]}, variables: places}
	case job.Input.isBox():
		return input{Star: job.Input, variables: places}
	}
	return input{Star: job.Input, coordinates: places}
}

// start puts the job's input on the stack.
func (w *walker) start() error {
	lanes := 1 + len(w.input.Lower)
	if w.r.Free() <= lanes { // room for every neuron to be relaxed costs less than growing would
		lanes += w.r.Free()
	}
	if err := w.afford(lanes, len(w.input.Limits)); err != nil {
		return err
	}
	s := w.pushInput()
	if w.Refinable {
		s.history = &history{region: w.r.Clone()}
	}
	w.reset(lanes, w.input.variables != nil)
	for j, variable := range w.input.variables {
		w.passVariable(j, 1+variable, &s.box)
	}
	form := make([]float64, s.box.lanes())
	for j, i := range w.input.coordinates {
		w.pass(j, w.input.coordinate(i, &s.box, form))
	}
	return nil
}

// pushInput puts a star at the input layer on the stack.
func (w *walker) pushInput() *star {
	s := w.push()
	w.input.load(&s.predicate)
	s.layer, s.next = 0, 0
	s.neurons = s.neurons[:0]
	s.loose = s.lp.Rows() > 0
	s.history = nil
	return s
}
