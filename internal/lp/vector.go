package lp

func dot(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

func axpy(a float64, x, y []float64) {
	for i, v := range x {
		y[i] += a * v
	}
}

// rankOne adds column·rowᵀ to a row-major matrix.
func rankOne(entries []float64, stride int, column, row []float64) {
	for r, c := range column {
		if c != 0 {
			axpy(c, row, entries[r*stride:])
		}
	}
}
