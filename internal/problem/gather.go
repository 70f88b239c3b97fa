package problem

// Gather returns the input of Base for the networks' inputs, joined, or nil if those are of another size.
func (m *Model) Gather(inputs []float64) []float64 {
	if len(inputs) != len(m.columns) {
		return nil
	}
	x := make([]float64, m.Base.Inputs())
	for i, column := range m.columns {
		x[column] = inputs[i]
	}
	return x
}
