package train

import (
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/network"
)

// A maxPool sets each row to the maximum of a window of rows.
type maxPool[T kernel.Float] struct {
	in, out *tensor[T]
	windows [][]int32
	planes  []span // runs of windows, of which no two read the same row
	winners []T    // for each cell, a place in its window
}

// poolWindows returns the rows that each row of a pool's output reads.
func poolWindows(window network.Window, in, out network.Shape) [][]int32 {
	windows := make([][]int32, out.Size())
	inArea, outArea := in[2:].Size(), out[2:].Size()
	for p := range window.Patches(in, out) {
		for c := range in[0] * in[1] {
			windows[c*outArea+p.Position] = planes(c, 1, inArea, p.Input)
		}
	}
	return windows
}

func maxPoolRule[T kernel.Float](from int, windows [][]int32) rule[T] {
	runs := independentRuns(windows)
	return rule[T]{emit: func(p *program[T], arg func(int) *tensor[T], _ form) *tensor[T] {
		in := arg(from)
		out := p.tensor(len(windows), in)
		p.add(&maxPool[T]{in: in, out: out, windows: windows, planes: runs})
		return out
	}}
}

// independentRuns cuts a list of ascending windows wherever all before lie below all after.
func independentRuns(windows [][]int32) (runs []span) {
	lowest := make([]int32, len(windows)) // in this window and the later ones
	for i := len(windows) - 1; i >= 0; i-- {
		lowest[i] = windows[i][0]
		if i+1 < len(windows) {
			lowest[i] = min(lowest[i], lowest[i+1])
		}
	}
	highest := int32(-1)
	for i, w := range windows {
		if lowest[i] > highest {
			runs = append(runs, span{start: i})
		}
		runs[len(runs)-1].end, highest = i+1, max(highest, w[len(w)-1])
	}
	return runs
}

// visit calls body with the cells of each window's result and winners.
func (p *maxPool[T]) visit(m *machine[T], result []T, body func(window []int32, result, winners []T)) {
	m.each(len(p.planes), p.in.rows/len(p.planes), func(i int) {
		for row := p.planes[i].start; row < p.planes[i].end; row++ {
			body(p.windows[row], m.row(result, row), m.row(p.winners, row))
		}
	})
}

func (p *maxPool[T]) forward(m *machine[T]) {
	p.winners = kernel.Resize(p.winners, len(p.out.value))
	p.visit(m, p.out.value, func(window []int32, best, winners []T) {
		copy(best, m.row(p.in.value, int(window[0])))
		clear(winners)
		for i := 1; i < len(window); i++ {
			m.kernels.Raise(best, winners, m.row(p.in.value, int(window[i])), T(i), m.width)
		}
	})
}

func (p *maxPool[T]) backward(m *machine[T]) {
	if !m.needs(p.in) {
		return
	}
	p.visit(m, p.out.grad, func(window []int32, g, winners []T) {
		for i, row := range window {
			m.kernels.Route(m.row(p.in.grad, int(row)), g, winners, T(i), m.width)
		}
	})
}
