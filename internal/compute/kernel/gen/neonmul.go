package main

import "fmt"

// mul emits Mul: for each cache line of lanes, for each tile of rows, one sweep of the columns.
// A tile of six rows keeps its sums in V0 to V23.
func (n *neon) mul() {
	const ( // registers
		dst = iota
		src
		w
		rows
		left
		rowStep
		colStep
		dstStride
		srcStride
		lanes
		cols
		colsLeft
		at
	)
	const weights, x, factor = 19, 24, 28 // the first of several registers each
	tile := func(label string, height int) {
		for r := range height {
			n.address(at, dst, dstStride, rows, r)
			n.asm("VLD1 (R%d), %s", at, n.line(4*r))
			n.asm("MOVD R%d, R%d", w, weights+r)
			n.asm("ADD R%d, R%d", rowStep, w)
		}
		n.base("cols", cols)
		n.count("cols", colsLeft)
		n.repeat(label+"Column", colsLeft, 1, func() {
			n.address(at, src, srcStride, cols, 0)
			n.asm("VLD1 (R%d), %s", at, n.line(x))
			for r := range height {
				n.asm("VLD1R.P (R%d)(R%d), [%s]", weights+r, colStep, n.v(factor+r%4))
				for v := range 4 {
					n.float("fmla", 4*r+v, x+v, factor+r%4)
				}
			}
			n.asm("ADD $4, R%d", cols)
		})
		for r := range height {
			n.address(at, dst, dstStride, rows, r)
			n.asm("VST1 %s, (R%d)", n.line(4*r), at)
		}
		n.asm("ADD $%d, R%d", 4*height, rows)
	}
	n.begin("mul", mulSignature)
	n.base("dst", dst)
	n.base("src", src)
	for i, name := range []string{"rowStep", "colStep", "dstStride", "srcStride", "lanes"} {
		n.stride(name, rowStep+i)
	}
	n.countDown("strip", lanes, 64, func() {
		n.base("w", w)
		n.base("rows", rows)
		n.count("rows", left)
		for _, height := range []int{tileRows, 4, 2, 1} {
			label := fmt.Sprint("rows", height)
			n.countDown(label, left, height, func() { tile(label, height) })
		}
		n.asm("ADD $64, R%d", dst)
		n.asm("ADD $64, R%d", src)
	})
	n.asm("RET")
}

// outer emits Outer: for each band of rows, for each tile of columns, one sweep of the lanes.
func (n *neon) outer() {
	const ( // registers
		w = iota
		a
		b
		rows
		rowsLeft
		cols
		colsLeft
		stride
		rowStep
		tileAt
		at
		lanes
	)
	const rowAt, colAt, x, y = 12, 19, 16, 20 // the first of four registers each
	tile := func(label string, height, width int) {
		for r := range height {
			n.address(rowAt+r, a, stride, rows, r)
		}
		for c := range width {
			n.address(colAt+c, b, stride, cols, c)
		}
		for sum := range height * width {
			n.clear(sum)
		}
		n.asm("MOVD R%d, R%d", stride, lanes)
		n.repeat(label+"Lane", lanes, n.bytes, func() {
			for c := range width {
				n.asm("FMOVQ.P 16(R%d), F%d", colAt+c, x+c)
			}
			for r := range height {
				n.asm("FMOVQ.P 16(R%d), F%d", rowAt+r, y+r)
				for c := range width {
					n.float("fmla", r*width+c, x+c, y+r)
				}
			}
		})
		n.asm("MOVD R%d, R%d", tileAt, at)
		for r := range height {
			for c := range width {
				n.addTotal(r*width+c, x, fmt.Sprintf("%d(R%d)", c*n.elem, at))
			}
			n.asm("ADD R%d, R%d", rowStep, at)
		}
		n.asm("ADD $%d, R%d", width*n.elem, tileAt)
		n.asm("ADD $%d, R%d", 4*width, cols)
	}
	n.begin("outer", outerSignature)
	for i, name := range []string{"w", "a", "b", "rows"} {
		n.base(name, w+i)
	}
	n.count("rows", rowsLeft)
	n.stride("width", stride)
	n.count("cols", rowStep)
	n.scale(rowStep)
	for _, height := range []int{4, 1} {
		n.countDown(fmt.Sprint("band", height), rowsLeft, height, func() {
			n.asm("MOVD R%d, R%d", w, tileAt)
			n.base("cols", cols)
			n.count("cols", colsLeft)
			for _, width := range []int{4, 1} {
				label := fmt.Sprint("band", height, "Tile", width)
				n.countDown(label, colsLeft, width, func() { tile(label, height, width) })
			}
			n.asm("ADD R%d<<%d, R%d", rowStep, height/2, w)
			n.asm("ADD $%d, R%d", 4*height, rows)
		})
	}
	n.asm("RET")
}

// addTotal adds the lanes of sum to a number in memory.
func (n *neon) addTotal(sum, scratch int, to string) {
	n.total(sum)
	n.asm("FMOV%s %s, F%d", n.precision(), to, scratch)
	n.asm("FADD%s F%d, F%d", n.precision(), sum, scratch)
	n.asm("FMOV%s F%d, %s", n.precision(), scratch, to)
}

// vectors emits the kernels over plain vectors, whose lengths are whole cache lines.
func (n *neon) vectors() {
	const first, second, sums, factor = 0, 4, 8, 12
	// along loads a line of each slice at a time, and leaves R0 at the first one's line for body.
	along := func(name string, body func(v int), after string) {
		n.base(name, 0)
		n.base("x", 1)
		n.count(name, 2)
		n.countDown("line", 2, 64/n.elem, func() {
			n.asm("VLD1 (R0), %s", n.line(first))
			n.asm("VLD1.P 64(R1), %s", n.line(second))
			for v := range 4 {
				body(v)
			}
			n.asm("%s", after)
		})
	}
	n.begin("axpy", axpySignature)
	n.spread(n.param("a"), factor)
	along("y", func(v int) { n.float("fmla", first+v, second+v, factor) }, "VST1.P "+n.line(first)+", 64(R0)")
	n.asm("RET")

	// reduction ends a kernel by returning what body adds to the sums.
	reduction := func(body func(v int)) {
		for v := range 4 {
			n.clear(sums + v)
		}
		along("w", body, "ADD $64, R0")
		for v := 1; v < 4; v++ {
			n.float("fadd", sums, sums, sums+v)
		}
		n.total(sums)
		n.asm("FMOV%s F%d, %s", n.precision(), sums, n.param("ret"))
		n.asm("RET")
	}
	n.begin("dot", dotSignature)
	reduction(func(v int) { n.float("fmla", sums+v, first+v, second+v) })

	n.begin("dotAbs", dotSignature)
	reduction(func(v int) {
		n.float("fabs", first+v, first+v)
		n.float("fmla", sums+v, first+v, second+v)
	})

	n.begin("axpyNorm", normSignature)
	n.spread(n.param("a"), factor)
	reduction(func(v int) {
		n.float("fmla", first+v, second+v, factor)
		n.float("fabs", first+v, first+v)
		n.float("fadd", sums+v, sums+v, first+v)
	})
}
