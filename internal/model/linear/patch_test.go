package linear

import (
	"math/rand/v2"
	"slices"
	"testing"
)

const patchWidth = 8

// randomPatch returns a patch over so many neurons, and the array that it stands for.
func randomPatch(rng *rand.Rand, neurons int) (*Patch[float64], []float64) {
	patch := new(Patch[float64])
	for _, j := range rng.Perm(neurons)[:rng.IntN(neurons+1)] {
		if rng.IntN(4) == 0 {
			j = Dropped
		}
		patch.Rows = append(patch.Rows, int32(j))
	}
	patch.Cells = integers(rng, len(patch.Rows)*patchWidth)
	return patch, array(patch, neurons)
}

func array(p *Patch[float64], neurons int) []float64 {
	cells := make([]float64, neurons*patchWidth)
	for i, row := range p.Rows {
		if row != Dropped {
			copy(cells[int(row)*patchWidth:][:patchWidth], p.Cells[i*patchWidth:])
		}
	}
	return cells
}

// checkPatches multiplies patches by m, whose columns lie in two layers, and compares that with the table.
func checkPatches(t *testing.T, rng *rand.Rand, m Map, want table) {
	t.Helper()
	rows, cols := len(want), len(want[0])
	const before = 3 // neurons of the first layer that m cannot read
	index, split, end := NewIndex(m, rows), before+rng.IntN(cols), before+cols
	index.FindReaders()
	links := []Link{{index, end, before, 0, split}, {index, end, before, split, end}}
	wanted := make([]bool, end+rows)
	for j := range wanted {
		wanted[j] = rng.IntN(3) > 0
	}
	mask := func(cells []float64, start int) []float64 {
		for i := range cells {
			if !wanted[start+i/patchWidth] {
				cells[i] = 0
			}
		}
		return cells
	}
	p := Patcher[float64]{Width: patchWidth}
	p.Fit(end + rows)

	first, x := randomPatch(rng, split)
	second, rest := randomPatch(rng, end-split)
	var product Patch[float64]
	p.Forward(&product, links, []*Patch[float64]{first, second}, wanted, func(n int) []float64 { return integers(rng, n) })
	if !slices.Equal(array(&product, rows), mask(want.times(append(x, rest...)[before*patchWidth:], patchWidth), end)) {
		t.Fatalf("Forward is wrong for a %T", m)
	}

	src, y := randomPatch(rng, rows)
	var tape Tape
	var sums [2]Patch[float64]
	for range 2 { // the second adds to the rows of the first
		p.Backward(&sums[0], links[0], src, wanted, nil)
		p.Backward(&sums[1], links[1], src, wanted, &tape)
	}
	twice := tableOf(cols, rows, func(c, r int) float64 { return 2 * want[r][c] })
	got := append(array(&sums[0], split), array(&sums[1], end-split)...)
	if !slices.Equal(got[before*patchWidth:], mask(twice.times(y, patchWidth), before)) {
		t.Fatalf("Backward is wrong for a %T", m)
	}
	again := make([]float64, len(sums[1].Cells))
	p.Replay(&tape, links[1], again, src.Cells, true)
	p.Replay(&tape, links[1], again, src.Cells, true)
	if !slices.Equal(again, sums[1].Cells) {
		t.Fatalf("Replay is wrong for a %T", m)
	}
}
