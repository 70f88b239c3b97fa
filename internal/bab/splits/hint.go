package splits

import (
	"encoding/binary"
	"math"
)

// A Hint is the parameters with which one pass bounded a leaf. Nothing in it is believed: any parameters give a
// valid bound, and these are likely to give a good one on a network that has changed little.
type Hint struct {
	*Table
	Case int // or 0 in a [Lemma]
	// Values has the slope or the split's multiplier for each ReLU of the table, then the multiplier of each cut.
	Values Packed
	Mix    Packed // the weights of the case's margins, if it has several
}

// A Table names the parameters of the hints that share it.
type Table struct {
	ReLUs []Split // the zero value for a neuron that is no ReLU
	Cuts  []Cut
}

// A Cut is the direction of a plane above a ReLU. Its height has to be found again.
type Cut struct {
	ReLU   int // in the table
	Slope  float64
	Scale  float64
	Inputs []int32
	Tilt   []float32
}

// A Side is the lower or the upper bound on the argument of a ReLU.
type Side struct {
	ReLU  Split
	Upper bool
}

// A Lemma is the tree that bounded a side.
type Lemma struct {
	Value float64 // that it proved z, or −z for an upper side, to be at least; never above zero
	Root  *Node
}

// Packed holds numbers that are finite and not negative, to 11 significant bits. Each group of four starts with
// a byte that has two bits for each, lowest first: 0 and 1 are those numbers, and after any other comes a
// little-endian uint16, which is a float32 less the sign, two bits of exponent and 13 of the fraction.
type Packed []byte

const (
	droppedBits  = 13
	exponentBias = 95 << 10
)

// Pack rounds numbers, and replaces any that is out of range by the nearest that is not.
func Pack(values []float32) Packed {
	p := make(Packed, 0, len(values))
	tags := 0
	for i, v := range values {
		if i%4 == 0 {
			tags = len(p)
			p = append(p, 0)
		}
		code := int(math.Float32bits(v)+1<<(droppedBits-1))>>droppedBits - exponentBias
		switch {
		case v == 1:
			p[tags] |= 1 << (i % 4 * 2)
		case v > 0 && code > 0:
			p[tags] |= 2 << (i % 4 * 2)
			p = binary.LittleEndian.AppendUint16(p, uint16(min(code, math.MaxUint16)))
		}
	}
	return p
}

// Unpack fills values, with zeros past the end of p.
func (p Packed) Unpack(values []float32) {
	var tags byte
	for i := range values {
		if i%4 == 0 && len(p) > 0 {
			tags, p = p[0], p[1:]
		}
		values[i] = float32(tags & 1)
		if tags&2 != 0 && len(p) >= 2 {
			values[i] = math.Float32frombits((uint32(binary.LittleEndian.Uint16(p)) + exponentBias) << droppedBits)
			p = p[2:]
		}
		tags >>= 2
	}
}
