package property

import (
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A boundList holds bounds in chunks, so that it grows without copying.
type boundList struct {
	chunks [][]Bound
	len    int
}

const chunkSize = 1024

func (l *boundList) at(i int) *Bound { return &l.chunks[uint(i)/chunkSize][uint(i)%chunkSize] }

func (l *boundList) append(b *Bound) {
	if l.len%chunkSize == 0 {
		l.chunks = append(l.chunks, make([]Bound, chunkSize))
	}
	*l.at(l.len) = *b
	l.len++
}

// A boundIndex is a hash table over a boundList. Properties have millions of bounds, and a built-in
// map would take most of the time to read them.
type boundIndex struct {
	slots []boundSlot
	used  int
}

// maxSlots keeps the table in the processor's cache. When it is full it starts afresh, after which an
// earlier bound that is written again gets a second handle. That only costs some sharing.
const maxSlots = 1 << 20

type boundSlot struct {
	hash     uint32
	position uint32 // counting from 1; zero marks a free slot
}

// add returns the position of b in the list, appending it if it is new.
func (x *boundIndex) add(list *boundList, b *Bound) int {
	if 2*x.used >= len(x.slots) {
		x.grow()
	}
	hash := b.hash()
	for i := x.home(hash); ; i++ {
		slot := &x.slots[i&(len(x.slots)-1)]
		if slot.position == 0 {
			list.append(b)
			x.used++
			*slot = boundSlot{hash, uint32(list.len)}
		} else if slot.hash != hash || !list.at(int(slot.position-1)).equal(b) {
			continue
		}
		return int(slot.position - 1)
	}
}

// home keeps slots in order of hash, so that growing writes the new table from start to end.
func (x *boundIndex) home(hash uint32) int { return int(uint64(hash) * uint64(len(x.slots)) >> 32) }

func (x *boundIndex) grow() {
	old := x.slots
	if len(old) == maxSlots {
		clear(old)
		x.used = 0
		return
	}
	x.slots = memory.Make[boundSlot](max(256, 4*len(old)))
	for _, slot := range old {
		if slot.position != 0 {
			i := x.home(slot.hash)
			for x.slots[i].position != 0 {
				i = (i + 1) & (len(x.slots) - 1)
			}
			x.slots[i] = slot
		}
	}
}

func (b *Bound) hash() uint32 {
	const odd = 0x9e3779b97f4a7c15
	n := b.Value
	if n.rat != nil {
		for _, word := range slices.Concat(n.rat.Num().Bits(), n.rat.Denom().Bits()) {
			n.mant = n.mant*odd + uint64(word)
		}
	}
	if b.Upper { // tells apart the two ends of a fixed input
		n.mant = ^n.mant
	}
	h := (n.mant ^ uint64(n.two)<<48 ^ uint64(uint16(n.five))<<32) * odd
	h = (h ^ h>>29 + uint64(b.Var.Index) + uint64(b.Var.Tensor)<<27) * odd
	return uint32(h >> 32)
}

func (b *Bound) equal(c *Bound) bool {
	return b.Var == c.Var && b.Upper == c.Upper && b.Strict == c.Strict && b.Value.Cmp(c.Value) == 0
}
