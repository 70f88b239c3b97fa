package solve

import (
	"encoding/binary"

	"github.com/lodestar-verifier/lodestar/internal/bab/splits"
)

// A Part is a share of a problem set: the boxes from First up to End or, if Box is set, its open leaves
// in box First. Unlike a saved tree, a part is believed: what it leaves out is not searched.
type Part struct {
	First, End int
	Box        *splits.Box
}

// Deal shares p among at most count parts, or one, which cover it.
func (p Part) Deal(count int) (parts []Part) {
	count = max(count, 1)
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

// MarshalBinary returns the range of boxes, followed by a [splits.Tree].
func (p Part) MarshalBinary() ([]byte, error) {
	var t splits.Tree
	if p.Box != nil {
		t.Boxes = map[int]*splits.Box{p.First: p.Box}
	}
	tree, err := t.MarshalBinary()
	return append(binary.LittleEndian.AppendUint64(nil, uint64(p.End)<<32|uint64(p.First)), tree...), err
}

// UnmarshalBinary reads what [Part.MarshalBinary] wrote.
func (p *Part) UnmarshalBinary(data []byte) error {
	var t splits.Tree
	if err := t.UnmarshalBinary(data[min(8, len(data)):]); err != nil {
		return err
	}
	first, end := int(binary.LittleEndian.Uint32(data)), int(binary.LittleEndian.Uint32(data[4:]))
	*p = Part{First: first, End: end, Box: t.Boxes[first]}
	return nil
}
