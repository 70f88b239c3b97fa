package solve

import "github.com/lodestar-verifier/lodestar/internal/splits"

// A Part is a share of a problem set: the boxes from First up to End or, if Box is set, its open leaves
// in box First.
type Part struct {
	First, End int
	Box        *splits.Box
}

// Deal shares p among at most count parts.
func (p Part) Deal(count int) (parts []Part) {
	if p.Box != nil {
		for _, root := range p.Box.Root.Deal(count) {
			parts = append(parts, Part{p.First, p.End, &splits.Box{Stage: p.Box.Stage, Widths: p.Box.Widths, Root: root}})
		}
		return parts
	}
	n := p.End - p.First
	count = min(count, n)
	for i := range count {
		parts = append(parts, Part{First: p.First + i*n/count, End: p.First + (i+1)*n/count})
	}
	return parts
}
