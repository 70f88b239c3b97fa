package graph

// Float32Error bounds the relative error of a value that has been rounded to float32 so many times,
// unless it underflows.
func Float32Error(roundings int) float64 { return gamma(roundings) }
