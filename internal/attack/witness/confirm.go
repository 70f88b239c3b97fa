package witness

import "github.com/lodestar-verifier/lodestar/internal/model/problem"

// Confirm replays the Inputs of a witness that was found elsewhere. It returns nil unless they meet the query.
func Confirm(set *problem.Set, inputs []float64) *Witness {
	x := set.Gather(inputs)
boxes:
	for i := 0; i < set.Len() && x != nil; i++ {
		p, _ := set.At(i).Near(x)
		for k, v := range x {
			if nearestInside(p, k, v) != v {
				continue boxes
			}
		}
		if r := run(p, x); r.Status == Holds {
			return r.Witness
		}
	}
	return nil
}
