package dataset

import (
	"encoding/binary"
	"errors"
)

// idxType decodes the third byte of an IDX file. The width is 0 if the code is unknown.
func idxType(code byte) (kind byte, width int) {
	switch code {
	case 0x08:
		return 'u', 1
	case 0x09:
		return 'i', 1
	case 0x0B:
		return 'i', 2
	case 0x0C:
		return 'i', 4
	case 0x0D:
		return 'f', 4
	case 0x0E:
		return 'f', 8
	}
	return 0, 0
}

func isIDX(data []byte) bool {
	if len(data) < 4 || data[0] != 0 || data[1] != 0 {
		return false
	}
	_, width := idxType(data[2])
	return width != 0
}

func parseIDX(data []byte) (*array, error) {
	a := &array{order: binary.BigEndian, shape: make([]int, data[3])}
	a.kind, a.width = idxType(data[2])
	if len(data) < 4+4*len(a.shape) {
		return nil, errors.New("the IDX header is cut short")
	}
	for i := range a.shape {
		a.shape[i] = int(min(a.order.Uint32(data[4+4*i:]), MaxValues+1))
	}
	a.data = data[4+4*len(a.shape):]
	a.images = a.kind == 'u' && len(a.shape) > 2 && couldBeImage(a.shape[1:], true) // as MNIST defines it
	return a, a.check()
}
