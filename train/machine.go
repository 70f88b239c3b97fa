package train

import (
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
)

// A tensor holds a layer's values for a batch as [neuron][sample], and the loss's gradient in them.
type tensor[T kernel.Float] struct {
	rows        int
	value, grad []T
	learned     bool // it depends on a parameter
}

// An op is one step of a pass. Both directions add to what is there, unless the op is the first
// to write its result.
type op[T kernel.Float] interface {
	forward(m *machine[T])
	backward(m *machine[T])
}

// A program is a list of ops, and the tensors that they work on.
type program[T kernel.Float] struct {
	ops     []op[T]
	tensors []*tensor[T]
}

// A mode tells what a pass is for.
type mode uint8

const (
	inferring mode = iota
	attacking      // as inferring, with the gradient in the inputs
	learning       // batch statistics and dropout, with the gradient in the parameters
)

// A machine runs a model on batches, with a sample in each SIMD lane. Threads share out the neurons
// of each layer, so no result depends on their number.
type machine[T kernel.Float] struct {
	*model[T]
	kernels *kernel.Set[T]
	team    *parallel.Team
	done    <-chan struct{} // once it is closed, passes are cut short and leave no result

	points, boxes  program[T] // on samples, and on boxes around them
	input, output  *tensor[T]
	inBox, outBox  box[T]
	mode           mode
	random         *rand.Rand
	samples, width int // the lanes in use, and all of them; the others have no gradient
	live           []T // some rows with 1 in each lane in use, and otherwise 0
}

// liveRows is how many rows [machine.total] sums in one call of a kernel.
const liveRows = 16

// setLanes makes room for a batch, whose input is then undefined.
func (m *machine[T]) setLanes(samples int) {
	m.samples, m.width = samples, kernel.Width[T](samples)
	m.live = kernel.Zeros(m.live, liveRows*m.width)
	for row := range slices.Chunk(m.live, m.width) {
		for lane := range samples {
			row[lane] = 1
		}
	}
	for _, t := range slices.Concat(m.points.tensors, m.boxes.tensors) {
		t.value = kernel.Resize(t.value, t.rows*m.width)
	}
}

func (m *machine[T]) stopped() bool {
	select {
	case <-m.done:
		return true
	default:
		return false
	}
}

func (m *machine[T]) forward(p *program[T]) {
	for _, o := range p.ops {
		if m.stopped() {
			return
		}
		o.forward(m)
	}
}

// clearGradients readies a program for a loss to add its gradient.
func (m *machine[T]) clearGradients(p *program[T]) {
	for _, t := range p.tensors {
		if m.needs(t) {
			t.grad = kernel.Resize(t.grad, t.rows*m.width)
			m.sweep(t.rows, func(s span) { clear(m.cells(t.grad, s)) })
		}
	}
}

func (m *machine[T]) backward(p *program[T]) {
	for _, o := range slices.Backward(p.ops) {
		if m.stopped() {
			return
		}
		o.backward(m)
	}
}

// needs reports whether this pass wants the gradient in t.
func (m *machine[T]) needs(t *tensor[T]) bool { return t.learned || m.mode == attacking }

// cells returns some rows of an array laid out like a tensor.
func (m *machine[T]) cells(array []T, rows span) []T {
	return array[rows.start*m.width : rows.end*m.width]
}

func (m *machine[T]) row(array []T, i int) []T { return array[i*m.width:][:m.width] }

// The least work for which a second thread pays: cells of an elementwise sweep, or multiply-adds.
const (
	sweepGrain   = 1 << 15
	productGrain = 1 << 19
)

// tasks returns the number of pieces in which to cut some work.
func (m *machine[T]) tasks(work, grain int) int {
	if m.team.Workers() == 1 {
		return 1
	}
	return max(1, min(work/grain, 4*m.team.Workers()))
}

// cut returns piece i of n things cut into parts, with its ends on multiples of unit.
func cut(n, unit, parts, i int) span {
	units := (n + unit - 1) / unit
	return span{min(n, units*i/parts*unit), min(n, units*(i+1)/parts*unit)}
}

// share calls body on pieces of n things that each cost size cells, in parallel.
func (m *machine[T]) share(n, size int, body func(span)) {
	parts := min(n, m.tasks(n*size, sweepGrain))
	m.team.For(parts, func(i int) { body(cut(n, 1, parts, i)) })
}

// sweep calls body on pieces of a tensor's rows, in parallel.
func (m *machine[T]) sweep(rows int, body func(span)) { m.share(rows, m.width, body) }

// each calls body for n things that each cover some rows, in parallel.
func (m *machine[T]) each(n, rows int, body func(i int)) {
	m.share(n, rows*m.width, func(s span) {
		for i := s.start; i < s.end; i++ {
			body(i)
		}
	})
}

// total returns the sum of some rows over the lanes in use.
func (m *machine[T]) total(array []T, rows span) (sum T) {
	for cells := range slices.Chunk(m.cells(array, rows), len(m.live)) {
		sum += m.kernels.Dot(cells, m.live)
	}
	return sum
}

// equalRuns cuts a list into runs of equal entries.
func equalRuns[E comparable](list []E) (runs []span) {
	for i, e := range list {
		if i == 0 || e != list[i-1] {
			runs = append(runs, span{start: i})
		}
		runs[len(runs)-1].end = i + 1
	}
	return runs
}

// maxBatchCells limits the batch size times the number of values that a pass holds for each sample.
const maxBatchCells = 1 << 29

// largestBatch returns the most samples that stay within maxBatchCells.
func (m *machine[T]) largestBatch() int {
	line := kernel.Width[T](1)
	return maxBatchCells / m.rows() / line * line
}

func (m *machine[T]) rows() (rows int) {
	for _, t := range slices.Concat(m.points.tensors, m.boxes.tensors) {
		rows += t.rows
	}
	return rows
}

// laneBytes returns the size of one sample's values. Their gradients take as much again.
func (m *machine[T]) laneBytes() int64 { return int64(m.rows()) * int64(unsafe.Sizeof(T(0))) }

// inferenceBatch returns the samples for a pass that only infers. It is 0 if memory can spare none.
func (m *machine[T]) inferenceBatch() int {
	line, most := kernel.Width[T](1), min(inferenceLanes, m.largestBatch())
	spared := int(memory.Share(int64(most)*m.laneBytes()) / m.laneBytes())
	return min(most, max(spared/line*line, m.width))
}
