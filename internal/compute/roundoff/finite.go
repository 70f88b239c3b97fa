package roundoff

// Finite reports whether every value is neither infinite nor NaN.
func Finite[T ~float32 | ~float64](values ...T) bool {
	for _, x := range values {
		if x-x != 0 {
			return false
		}
	}
	return true
}
