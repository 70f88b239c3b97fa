package linear

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/network"
)

// All numbers here are small integers, so that every order of summation gives the same result.
func integers(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = float64(rng.IntN(9) - 4)
	}
	return x
}

// A table is a matrix written out in full, by row and then by column.
type table [][]float64

func tableOf(rows, cols int, entry func(r, c int) float64) table {
	t := make(table, rows)
	for r := range t {
		t[r] = make([]float64, cols)
		for c := range t[r] {
			t[r][c] = entry(r, c)
		}
	}
	return t
}

func (t table) each(entry func(r, c int) float64) table { return tableOf(len(t), len(t[0]), entry) }

func (t table) times(x []float64, width int) []float64 {
	y := make([]float64, len(t)*width)
	for r, row := range t {
		for c, w := range row {
			for lane := 0; lane < width && w != 0; lane++ {
				y[r*width+lane] += w * x[c*width+lane]
			}
		}
	}
	return y
}

// check compares every way of using m with the table.
func check(t *testing.T, rng *rand.Rand, m Map, want table) {
	t.Helper()
	rows, cols := len(want), len(want[0])
	read := want.each(func(int, int) float64 { return 0 })
	var indices []int
	var entries, longest int
	var norm float64
	finder, readers := NewFinder(m, rows), make([]bool, rows)
	skipped := slices.Repeat([]bool{true}, cols)
	skipped[cols/2] = false
	MarkReaders(m, readers, skipped)
	for r := range Rows(m) {
		found := finder.Row(int(r.Index))
		if !slices.Equal(found.Cols, r.Cols) || !slices.Equal(found.Weights, r.Weights) {
			t.Fatalf("row %d of a %T is not found", r.Index, m)
		}
		if readers[r.Index] != slices.Contains(r.Cols, int32(cols/2)) {
			t.Fatalf("row %d of a %T is marked wrongly", r.Index, m)
		}
		for c, col := range r.Cols {
			read[r.Index][col] += r.Weights[c]
		}
		indices = append(indices, int(r.Index))
		entries += len(r.Cols)
		longest, norm = max(longest, len(r.Cols)), max(norm, sumAbs(r.Weights))
	}
	if !slices.EqualFunc(read, want, slices.Equal) || !slices.Equal(indices, slices.Collect(RowIndices(m))) {
		t.Fatalf("a %T has the wrong rows", m)
	}
	if m.Entries() != entries || LongestSum(m) != longest || Norm(m) != norm {
		t.Fatalf("a %T has the wrong measures", m)
	}
	magnitudes := want.each(func(r, c int) float64 { return math.Abs(want[r][c]) })
	transposed := tableOf(cols, rows, func(c, r int) float64 { return want[r][c] })
	compare := func(name string, by table, width int, apply func(dst, src []float64)) {
		src, dst := integers(rng, len(by[0])*width), make([]float64, len(by)*width)
		apply(dst, src)
		if !slices.Equal(dst, by.times(src, width)) {
			t.Fatalf("%s is wrong for a %T", name, m)
		}
	}
	var o Operator[float64]
	var x Multiplier
	width := kernel.Width[float64](1)
	o.Load(m)
	compare("ApplyTransposed", transposed, width, func(dst, src []float64) { o.ApplyTransposed(dst, src, width) })
	o.LoadAbs(m)
	compare("Apply of magnitudes", magnitudes, width, func(dst, src []float64) { o.Apply(dst, src, width) })
	o.Load(m)
	compare("Apply", want, width, func(dst, src []float64) { o.Apply(dst, src, width) })
	balls := func(src []float64) Balls {
		sums := Balls{make([]float64, rows), make([]float64, rows), make([]float64, rows)}
		x.AddBalls(sums, m, Balls{src, src, src})
		return sums
	}
	compare("a centre", want, 1, func(dst, src []float64) { copy(dst, balls(src).Centre) })
	compare("a radius", magnitudes, 1, func(dst, src []float64) { copy(dst, balls(src).Radius) })
	compare("a size", magnitudes, 1, func(dst, src []float64) { copy(dst, balls(src).Size) })
	compare("AddAbs", magnitudes, 1, func(dst, src []float64) { x.AddAbs(dst, m, src) })
}

// checkDerived checks m and the maps that are made from it.
func checkDerived(t *testing.T, rng *rand.Rand, m Map, want table) {
	t.Helper()
	check(t, rng, m, want)
	check(t, rng, WriteOut(m), want)
	checkPatches(t, rng, m, want)
	checkPatches(t, rng, WriteOut(m), want)
	scale := integers(rng, len(want))
	check(t, rng, ScaleRows(m, scale, 1), want.each(func(r, c int) float64 { return scale[r] * want[r][c] }))

	var v View
	Select(&v, m, scale, 1)
	kept := slices.Collect(RowIndices(&v))
	for r := range RowIndices(m) {
		if scale[r] == 1 && !slices.Contains(kept, r) {
			t.Fatalf("the view lacks row %d", r)
		}
	}
	part := slices.Clone(want)
	for r := range part {
		if !slices.Contains(kept, r) {
			part[r] = make([]float64, len(want[r]))
		}
	}
	check(t, rng, &v, part)
	marked, read := make([]bool, len(want[0])), make([]bool, len(want[0]))
	MarkColumns(&v, marked, true)
	for b := range Blocks(&v) {
		for _, col := range b.Cols {
			read[col] = true
		}
	}
	if !slices.Equal(marked, read) {
		t.Fatal("the wrong columns are marked")
	}
}

func TestDenseAndSparse(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	const rows, cols = 7, 19
	w := integers(rng, rows*cols)
	batched := tableOf(2*rows, 2*cols, func(r, c int) float64 {
		if r/rows != c/cols {
			return 0
		}
		return w[r%rows*cols+c%cols]
	})
	checkDerived(t, rng, NewBatched(2, rows, cols, w), batched)
	checkDerived(t, rng, NewDense(rows, cols, w), slices.Collect(slices.Chunk(w, cols)))
	checkDerived(t, rng, NewDense(rows, 0, nil), table{{0}})
	checkDerived(t, rng, Diagonals(2, Diagonal{0, 1, 3}, Diagonal{2, 0, -1}), table{{0, 3, 0}, {0, 0, 3}, {-1, 0, 0}, {0, -1, 0}})
	var m Sparse
	m.AddEntry(2, 1, 5)
	m.AddEntry(2, 0, 6)
	m.AddEntry(0, 2, 7)
	m.AddBlock([]int32{3, 1}, []int32{2, 0}, []float64{1, 2, 3, 4})
	checkDerived(t, rng, &m, table{{0, 0, 7}, {4, 0, 3}, {6, 5, 0}, {2, 0, 1}})
}

// randomConv returns a convolution of any kind, and its table by the network's reference evaluation.
func randomConv(t *testing.T, rng *rand.Rand) (*Conv, table) {
	op := network.Conv{Groups: 1 + rng.IntN(2), Transposed: rng.IntN(2) == 0}
	inputs, outputs := 1+rng.IntN(3), 1+rng.IntN(2)
	in, weight := network.Shape{1 + rng.IntN(2), op.Groups * inputs}, network.Shape{op.Groups * outputs, inputs}
	if op.Transposed {
		weight = network.Shape{op.Groups * inputs, outputs}
	}
	for range 1 + rng.IntN(2) {
		in, weight = append(in, 2+rng.IntN(4)), append(weight, 1+rng.IntN(3))
		op.Strides, op.Dilations = append(op.Strides, 1+rng.IntN(2)), append(op.Dilations, 1+rng.IntN(2))
		op.Pads = append(op.Pads, rng.IntN(3), rng.IntN(3))
	}
	op.Weight = network.Tensor{Shape: weight, F64: integers(rng, weight.Size())}
	b := network.NewBuilder(network.Float64)
	y := b.Add(op, b.Input("x", in))
	net, err := b.Network(y)
	if err != nil {
		return randomConv(t, rng) // it left no output
	}
	op, out := net.Layers[y].Op.(network.Conv), net.Layers[y].Shape
	columns := make([]network.Tensor, in.Size())
	for c := range columns {
		unit := network.Tensor{Shape: in, F64: make([]float64, in.Size())}
		unit.F64[c] = 1
		columns[c], err = network.Apply(op, network.Float64, unit)
		if err != nil {
			t.Fatal(err)
		}
	}
	return NewConv(op, in, out), tableOf(out.Size(), in.Size(), func(r, c int) float64 { return columns[c].At(r) })
}

func TestConvolutions(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		c, want := randomConv(t, rng)
		checkDerived(t, rng, c, want)
		factors, scale := integers(rng, c.out[1]), make([]float64, len(want))
		for r := range scale {
			scale[r] = factors[r/c.outArea%len(factors)]
		}
		scaled := ScaleRows(c, scale, 2)
		check(t, rng, scaled, want.each(func(r, c int) float64 { return scale[r] * want[r][c] }))
		if len(scaled.stored()) != c.op.Weight.Len() {
			t.Fatal("the kernel is not stored once")
		}
	}
}

func square(channels, side int) *Conv {
	shape := network.Shape{1, channels, side, side}
	window := network.Window{Kernel: []int{3, 3}, Strides: []int{1, 1}, Dilations: []int{1, 1}, Pads: []int{1, 1, 1, 1}}
	weight := network.Tensor{Shape: network.Shape{channels, channels, 3, 3}, F64: make([]float64, 9*channels*channels)}
	return NewConv(network.Conv{Weight: weight, Window: window, Groups: 1}, shape, shape)
}

func BenchmarkConv(b *testing.B) {
	const channels, side, width = 32, 16, 64
	c := square(channels, side)
	for name, m := range map[string]Map{"native": c, "written out": WriteOut(c)} {
		b.Run(name, func(b *testing.B) {
			var o Operator[float32]
			o.Load(m)
			src, dst := kernel.Zeros[float32](nil, c.in.Size()*width), kernel.Zeros[float32](nil, c.out.Size()*width)
			for b.Loop() {
				o.Apply(dst, src, width)
				o.ApplyTransposed(src, dst, width)
			}
		})
	}
}
