package network

import "fmt"

// Limits are the ranges of the inputs for which a network was made, where its file gives them. They
// do not affect what it computes. They catch a region that is written in other units.
type Limits []Limit

// A Limit is the range of one input, which is counted from 0 over all the input tensors.
type Limit struct {
	Input int     `json:"input"`
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
}

// limitSlack is the share of its width by which a region may pass a limit. Published properties do:
// ACAS Xu's sixth by 2%.
const limitSlack = 0.1

// Check refuses a region that does not fit. It calls bounds for the region's extent along an input.
func (limits Limits) Check(bounds func(input int) (lower, upper float64)) error {
	for _, l := range limits {
		lower, upper := bounds(l.Input)
		slack := limitSlack * (l.Upper - l.Lower)
		if lower < l.Lower-slack || upper > l.Upper+slack {
			return fmt.Errorf("input %d runs from %.6g to %.6g, but by the .nnet header the weights take it "+
				"normalised, from %.6g to %.6g; for physical units read the .nnet file with the option Physical, "+
				"or to ask about the bare weights outside their range give the option IgnoreLimits",
				l.Input, lower, upper, l.Lower, l.Upper)
		}
	}
	return nil
}
