package kernel

import "math"

// portable returns the definition of every kernel, in plain Go.
func portable[T Float]() *Set[T] {
	return &Set[T]{
		mul: mul[T], mulPicked: mulPicked[T], mulTwofold: mulTwofold[T],
		axpy: axpy[T], dot: dot[T], dotAbs: dotAbs[T], axpyNorm: axpyNorm[T],
		Fill: fill[T], Collect: collect[T], Corner: corner[T], Rectify: rectify[T], Gate: gate[T], Leak: leak[T],
		TryL2: tryL2[T], StepL2: stepL2[T], TryL1: tryL1[T], StepL1: stepL1[T],
		LinesBack: linesBack[T], PencilsBack: pencilsBack[T], PencilsForward: pencilsForward[T],
		PhasesBack: phasesBack[T], PhasesForward: phasesForward[T],
		Adam: adam[T], Blend: blend[T], Descend: descend[T],
		outer: outer[T], Raise: raise[T], Route: route[T],
	}
}

func abs[T Float](v T) T { return T(math.Abs(float64(v))) }

// cells yields the index and the row of each of n cells.
func cells(n, width int) func(yield func(i, row int) bool) {
	return func(yield func(i, row int) bool) {
		for row := range n / width {
			for i := row * width; i < (row+1)*width; i++ {
				if !yield(i, row) {
					return
				}
			}
		}
	}
}

func mul[T Float](dst, src, w []T, rows, cols []int32, rowStep, colStep, dstStride, srcStride, lanes int) {
	for r, row := range rows {
		for lane := 0; lane < lanes; lane += 8 {
			y := (*[8]T)(dst[int(row)*dstStride+lane:])
			y0, y1 := y[0], y[1]
			y2, y3 := y[2], y[3]
			y4, y5 := y[4], y[5]
			y6, y7 := y[6], y[7]
			for c, col := range cols {
				a, x := w[r*rowStep+c*colStep], (*[8]T)(src[int(col)*srcStride+lane:])
				y0 += a * x[0]
				y1 += a * x[1]
				y2 += a * x[2]
				y3 += a * x[3]
				y4 += a * x[4]
				y5 += a * x[5]
				y6 += a * x[6]
				y7 += a * x[7]
			}
			*y = [8]T{y0, y1, y2, y3, y4, y5, y6, y7}
		}
	}
}

func mulPicked[T Float](dst, src, w []T, rows, cols []Pick, lanes int) {
	for _, row := range rows {
		y, own := dst[row%PickWeight:][:lanes], w[row/PickWeight:]
		for _, col := range cols {
			axpy(y, src[col%PickWeight:], own[col/PickWeight])
		}
	}
}

func axpy[T Float](y, x []T, a T) {
	for i, v := range x[:len(y)] {
		y[i] += a * v
	}
}

func dot[T Float](w, x []T) (sum T) {
	for i, v := range x[:len(w)] {
		sum += w[i] * v
	}
	return sum
}

func axpyNorm[T Float](w, x []T, a T) (sum T) {
	for i, v := range x[:len(w)] {
		sum += abs(w[i] + a*v)
	}
	return sum
}

func dotAbs[T Float](w, x []T) (sum T) {
	for i, v := range x[:len(w)] {
		sum += abs(w[i]) * v
	}
	return sum
}

func fill[T Float](z, b []T, width int) {
	for i, j := range cells(len(z), width) {
		z[i] = b[j]
	}
}

func collect[T Float](a, d, c, r []T, width int) {
	for i, j := range cells(len(a), width) {
		d[i-j*width] += a[i]*c[j] - abs(a[i])*r[j]
	}
}

func corner[T Float](a, c, r []T, width int) {
	for i, j := range cells(len(a), width) {
		if a[i] < 0 {
			a[i] = c[j] + r[j]
		} else {
			a[i] = c[j] - r[j]
		}
	}
}

func rectify[T Float](z []T, _ int) {
	for i, v := range z {
		z[i] = max(v, 0)
	}
}

func gate[T Float](g, h []T, _ int) {
	for i := range g {
		if !(h[i] > 0) {
			g[i] = 0
		}
	}
}

func leak[T Float](g, h, leak []T, width int) {
	for i, j := range cells(len(g), width) {
		if !(h[i] > 0) {
			g[i] *= leak[i-j*width]
		}
	}
}

// side returns the half of record j that a coefficient a picks.
func side[T Float](table []T, j, size int, a T) []T {
	if a < 0 {
		return table[j*size+size/2:]
	}
	return table[j*size:]
}

func linesBack[T Float](a, d, lines []T, width int) {
	for i, j := range cells(len(a), width) {
		line := side(lines, j, LineSize, a[i])
		d[i-j*width] += a[i] * line[1]
		a[i] *= line[0]
	}
}

func lineAt[T Float](pencil []T, alpha T) (slope, intercept T) {
	return pencil[0] + alpha*pencil[1], pencil[2] + alpha*(pencil[3]+alpha*pencil[4])
}

// clamp sends NaN to lo, as the vector instructions do.
func clamp[T Float](v, lo, hi T) T {
	if v > lo {
		return min(v, hi)
	}
	return lo
}

func pencilsBack[T Float](a, saved, p, d, pencils []T, width int) {
	for i, j := range cells(len(a), width) {
		pencil := side(pencils, j, PencilSize, a[i])
		alpha := clamp(pencil[5]+p[i], 0, 1)
		slope, intercept := lineAt(pencil, alpha)
		d[i-j*width] += a[i] * intercept
		p[i] = alpha - pencil[5]
		saved[i] = a[i]
		a[i] *= slope
	}
}

func pencilsForward[T Float](z, saved, p, pencils []T, width int) {
	for i, j := range cells(len(z), width) {
		pencil := side(pencils, j, PencilSize, saved[i])
		alpha := pencil[5] + p[i]
		slope, intercept := lineAt(pencil, alpha)
		saved[i] *= pencil[1]*z[i] + pencil[3] + 2*alpha*pencil[4]
		z[i] = slope*z[i] + intercept
	}
}

func phasesBack[T Float](a, saved, p, l, u, d []T, scale T, width int) {
	for i, j := range cells(len(a), width) {
		p[i] = clamp(p[i], 0, T(math.Inf(1)))
		var lambda T
		switch {
		case u[i] <= 0:
			lambda = scale * p[i]
		case l[i] >= 0:
			lambda = a[i] - scale*p[i]
		default:
			p[i] = min(p[i], 1)
			lambda = a[i] * p[i]
			if a[i] < 0 {
				lambda = a[i] * (u[i] / (u[i] - l[i]))
			}
		}
		d[i-j*width] += min(0, -lambda*l[i], (a[i]-lambda)*u[i])
		saved[i], a[i] = a[i], lambda
	}
}

func phasesForward[T Float](z, saved, mean, p, l, u []T, rate T, _ int) {
	for i, v := range z {
		mean[i] += rate * (v - mean[i])
		switch {
		case u[i] <= 0:
			z[i], saved[i] = 0, v
		case l[i] >= 0:
			saved[i] = -v
		case saved[i] < 0:
			z[i], saved[i] = u[i]/(u[i]-l[i])*(v-l[i]), 0
		default:
			z[i], saved[i] = p[i]*v, saved[i]*v
		}
	}
}

func adam[T Float](p, m, v, g, step []T, rate1, rate2 T, width int) {
	for i, j := range cells(len(p), width) {
		m[i] += rate1 * (g[i] - m[i])
		v[i] += rate2 * (g[i]*g[i] - v[i])
		p[i] += step[i-j*width] * m[i] / T(math.Sqrt(float64(v[i]+1e-30)))
	}
}

func blend[T Float](dst, src, share []T, width int) {
	for i, j := range cells(len(dst), width) {
		dst[i] += share[i-j*width] * (src[i] - dst[i])
	}
}

func descend[T Float](x, m, g, step, lo, hi []T, rate T, width int) {
	for i, j := range cells(len(x), width) {
		m[i] += rate * (g[i] - m[i])
		move := step[i-j*width] * (hi[j] - lo[j])
		switch {
		case m[i] < 0:
			x[i] += move
		case m[i] > 0:
			x[i] -= move
		}
		x[i] = clamp(x[i], lo[j], hi[j])
	}
}

func outer[T Float](w, a, b []T, rows, cols []int32, width int) {
	for r, row := range rows {
		for c, col := range cols {
			w[r*len(cols)+c] += dot(a[int(row)*width:][:width], b[int(col)*width:])
		}
	}
}

func raise[T Float](best, winner, x []T, tag T, _ int) {
	for i := range best {
		if x[i] > best[i] {
			best[i], winner[i] = x[i], tag
		}
	}
}

func route[T Float](dst, g, winner []T, tag T, _ int) {
	for i := range dst {
		if winner[i] == tag {
			dst[i] += g[i]
		}
	}
}
