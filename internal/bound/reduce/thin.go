package reduce

import (
	"context"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/bound/forward"
	"github.com/lodestar-verifier/lodestar/internal/certificate"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/internal/model/layered"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// Limits of thinning.
const (
	thinFanIn = 8       // the most weights for each neuron, on average, in a net worth thinning
	thinWork  = 32      // the most terms to add up, for each weight of the net
	thinPool  = 1 << 12 // terms that are allocated at once
)

// Thin returns an equivalent region with under half of its neurons, or nil if it finds none or ctx ends. It
// is for sparse nets of ReLUs, such as those that compute minima and maxima. It substitutes the linear neurons,
// keeps one of the ReLUs that read the same sum or its negative, by relu(−z) = relu(z) − z, and drops those whose
// weights then cancel. The region stays as it was.
func Thin(ctx context.Context, fresh *layered.Fresh, tolerance float64) *layered.Fresh {
	r := fresh.Region
	if r.Entries() > thinFanIn*r.Size() || !r.PiecewiseLinear() {
		return nil
	}
	t := newThinner(r, tolerance)
	if !t.run(ctx) {
		return nil
	}
	if out := t.emit(); 2*out.Size() < r.Size() {
		return t.noted(out)
	}
	return nil
}

// noted logs the thinning that has led to out, and returns that as a fresh region.
func (t *thinner) noted(out *layered.Region) *layered.Fresh {
	if out.Log != nil {
		for i := range t.merged {
			t.merged[i].Index = out.Log.Number(t.r.Origin[t.merged[i].Index])
		}
		out.Log.Thin(t.merged)
		for k := range out.Layers {
			out.NoteUnstable(k)
		}
	}
	return layered.Unsealed(out)
}

func newThinner(from *layered.Region, tolerance float64) *thinner {
	r := new(*from)
	r.Lo, r.Hi = slices.Clone(r.Lo), slices.Clone(r.Hi)
	return &thinner{
		r: r, tolerance: tolerance, work: thinWork * r.Entries(), twins: map[uint64]int{},
		passed: make([]sparseForm, r.Size()), sums: make([]sparseForm, r.Size()), ranges: make([]ball, r.Size()),
		sum: make([]float64, r.Size()), held: make([]bool, r.Size()),
	}
}

// run finds the forms of all neurons, and reports false past a limit or if ctx ends.
func (t *thinner) run(ctx context.Context) bool {
	r := t.r
	for j := range r.Inputs() {
		t.declare(&r.Layers[0], j)
		if !(t.passed[j].Size < forward.Largest) {
			return false
		}
	}
	for k := 1; k < len(r.Layers); k++ {
		if ctx.Err() != nil || !t.layer(&r.Layers[k]) {
			return false
		}
	}
	return true
}

type ball struct{ centre, radius float64 }

// A sparseForm is constant + Σ terms. The terms are weights on variables, in order: those are the inputs
// and the free neurons that stay.
type sparseForm struct {
	terms    []layered.Weight
	constant float64
	forward.Fit
}

type thinner struct {
	r            *layered.Region
	sums, passed []sparseForm       // of each neuron: its z, and what it passes on
	twins        map[uint64]int     // the free neurons that stay, by the hash of their sums
	ranges       []ball             // of what each variable passes on
	merged       []certificate.Mark // each neuron that has a twin, and then that twin
	tolerance    float64            // the most error that a neuron may gather
	work         int                // that is left
	pool         []layered.Weight   // storage for terms

	sum     []float64 // the weights of the form in the making
	held    []bool
	touched []int
}

// layer finds the forms of l, and reports false past a limit.
func (t *thinner) layer(l *layered.Layer) bool {
	r, reads := t.r, make([][]layered.Weight, l.Size)
	for row, e := range l.Weights {
		reads[row] = append(reads[row], e)
	}
	for i, read := range reads {
		j := l.Start + i
		z := &t.sums[j]
		*z = t.combine(read, r.Bias[j], r.Slack[j], l.Radius)
		if t.work < 0 || !t.narrow(j) {
			return false
		}
		switch state := r.State(l, j); {
		case state == layered.Linear:
			t.passed[j] = *z
		case state == layered.Unstable || !l.IsReLU():
			t.activate(l, j)
		}
	}
	return true
}

// combine returns the form of a bias plus a weighted sum of neurons, whose weights have a relative error.
// It leaves the size to narrow.
func (t *thinner) combine(read []layered.Weight, bias, slack, radius float64) sparseForm {
	// These nets are deep and their sums are short, so the net's own allowance would be far too much.
	rounding := forward.Rounding{Radius: radius, Underflow: roundoff.Underflow}
	rounding.Relative = float64(len(read)+1) * roundoff.Ops1
	f, leaks := sparseForm{constant: bias}, 0.0
	for _, e := range read {
		from := &t.passed[e.Neuron]
		f.constant += e.Value * from.constant
		leaks += math.Abs(e.Value) * rounding.Leak(from.Fit)
		for _, term := range from.terms {
			if !t.held[term.Neuron] {
				t.held[term.Neuron], t.touched = true, append(t.touched, term.Neuron)
			}
			t.sum[term.Neuron] += e.Value * term.Value
		}
		t.work -= len(from.terms)
	}
	f.Err = rounding.Sum(leaks, bias, slack) * (1 + roundoff.Ops16)
	f.terms = t.collect()
	return f
}

// collect takes the weights that have not cancelled out of t.sum.
func (t *thinner) collect() []layered.Weight {
	slices.Sort(t.touched)
	terms := t.room(len(t.touched))
	for _, v := range t.touched {
		if t.sum[v] != 0 {
			terms = append(terms, layered.Weight{Neuron: v, Value: t.sum[v]})
		}
		t.sum[v], t.held[v] = 0, false
	}
	t.touched = t.touched[:0]
	return terms
}

// room returns an empty list with space for n terms.
func (t *thinner) room(n int) []layered.Weight {
	if n > len(t.pool) {
		t.pool = make([]layered.Weight, max(n, thinPool))
	}
	terms := t.pool[:0:n]
	t.pool = t.pool[n:]
	return terms
}

// narrow measures the form of neuron j, and bounds it by the ranges of its variables. It reports false if
// the form is too large or too far off, or if no value is left.
func (t *thinner) narrow(j int) bool {
	r, z := t.r, &t.sums[j]
	mid, spread := z.constant, 0.0
	z.Size = math.Abs(z.constant)
	for _, e := range z.terms {
		mid += e.Value * t.ranges[e.Neuron].centre
		spread += math.Abs(e.Value) * t.ranges[e.Neuron].radius
		z.Size += math.Abs(e.Value) * t.passed[e.Neuron].Size
	}
	if !(z.Err < t.tolerance && z.Size+z.Err < forward.Largest) {
		return false
	}
	reach := spread + forward.Rounding{Relative: r.Rounding}.Margin(z.Fit) + roundoff.Underflow
	return r.Narrow(j, mid-reach, mid+reach)
}

// declare makes neuron j of l a variable.
func (t *thinner) declare(l *layered.Layer, j int) {
	lo, hi := t.r.Range(l, j)
	t.ranges[j].centre, t.ranges[j].radius = roundoff.Ball(lo, hi)
	terms := append(t.room(1), layered.Weight{Neuron: j, Value: 1})
	t.passed[j] = sparseForm{terms: terms, Fit: forward.Fit{Size: max(-lo, hi)}}
}

// activate gives an unstable neuron the form of its twin if it has one, and otherwise makes it a variable.
func (t *thinner) activate(l *layered.Layer, j int) {
	z := &t.sums[j]
	hash := z.hash()
	twin, found := t.twins[hash]
	found = found && t.r.Layers[t.r.LayerOf(twin)].Func == l.Func
	y, h := &t.sums[twin], t.passed[twin]
	err := (z.Err + y.Err) * (1 + roundoff.Ops2) // the twins may err in opposite directions
	switch {
	case found && z.equals(y, 1):
		h.Err = steepness(l.Func) * err
		t.passed[j] = h
		t.merged = append(t.merged, certificate.Mark{Index: j}, certificate.Mark{Index: twin})
	case found && l.IsReLU() && z.equals(y, -1):
		t.merged = append(t.merged, certificate.Mark{Index: j}, certificate.Mark{Index: twin, Set: true})
		// The twin is later than any variable of z, so the terms stay in order.
		terms := append(append(t.room(len(z.terms)+1), z.terms...), h.terms...)
		t.passed[j] = sparseForm{terms, z.constant, forward.Fit{Err: err, Size: z.Size + h.Size}}
	default:
		t.twins[hash] = j
		t.declare(l, j)
	}
}

const oddMultiplier = 0x9e3779b97f4a7c15

// hash is the same for f and −f.
func (f *sparseForm) hash() uint64 {
	h := math.Float64bits(math.Abs(f.constant))
	for _, e := range f.terms {
		if e.Value*f.terms[0].Value < 0 {
			h = ^h
		}
		h = (h ^ h>>32 + math.Float64bits(math.Abs(e.Value)) + uint64(e.Neuron)) * oddMultiplier
	}
	return h
}

// equals reports whether f is sign·g, errors aside.
func (f *sparseForm) equals(g *sparseForm, sign float64) bool {
	return f.constant == sign*g.constant && slices.EqualFunc(f.terms, g.terms, func(a, b layered.Weight) bool {
		return a.Neuron == b.Neuron && a.Value == sign*b.Value
	})
}

// emit returns the region of the inputs, the outputs and the variables that those depend on.
func (t *thinner) emit() *layered.Region {
	r := t.r
	needed, count := t.held, 0
	for j := r.Size() - 1; j >= 0; j-- {
		needed[j] = needed[j] || j >= r.Output().Start || j < r.Inputs()
		if needed[j] {
			count++
			for _, e := range t.sums[j].terms {
				needed[e.Neuron] = true
			}
		}
	}
	out, place := r.Blank(len(r.Layers), count), make([]int32, r.Size())
	for k := range r.Layers {
		l := &r.Layers[k]
		var rows [][]layered.Weight
		for j := l.Start; j < l.End(); j++ {
			if z := &t.sums[j]; needed[j] {
				place[j] = int32(len(out.Lo))
				out.Adopt(r, j, z.constant, z.Err)
				rows = append(rows, z.terms)
			}
		}
		size := len(rows)
		switch terms := []layered.Term{{Matrix: matrixOf(rows, place)}}; {
		case k == 0:
			out.Push(layered.Layer{Size: size})
		case l == r.Output():
			out.Push(layered.Layer{Size: size, Terms: terms})
		case size > 0:
			out.Push(layered.Layer{Size: size, Free: size, Func: l.Func, Terms: terms})
		}
	}
	return out
}

// matrixOf returns the map with the given rows, whose neurons have moved to their places. If at least half of the
// columns that they span are filled, it is one block.
func matrixOf(rows [][]layered.Weight, place []int32) linear.Map {
	first, end := math.MaxInt, 0
	entries := 0
	for _, row := range rows {
		if len(row) > 0 {
			first = min(first, int(place[row[0].Neuron]))
			end = max(end, int(place[row[len(row)-1].Neuron])+1)
			entries += len(row)
		}
	}
	m := new(linear.Sparse)
	if entries == 0 || len(rows)*(end-first) > 2*entries {
		for i, row := range rows {
			for _, e := range row {
				m.AddEntry(i, int(place[e.Neuron]), e.Value)
			}
		}
		return m
	}
	weights := m.AddBlank(span(0, len(rows)), span(first, end))
	clear(weights)
	for i, row := range rows {
		for _, e := range row {
			weights[i*(end-first)+int(place[e.Neuron])-first] = e.Value
		}
	}
	return m
}

// span lists the integers from first up to end.
func span(first, end int) []int32 {
	list := make([]int32, end-first)
	for i := range list {
		list[i] = int32(first + i)
	}
	return list
}
