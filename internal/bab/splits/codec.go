package splits

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
)

// The format is described in docs/formats.md.
const (
	magic   = "LODETREE"
	version = 2

	// maxStage and MaxDepth are the most that a file may have. Deeper splits are not written.
	maxStage = 16
	MaxDepth = 1 << 16
)

var errDamaged = errors.New("the search tree is damaged or was cut short; save it again, or verify without it")

// MarshalBinary never fails.
func (t *Tree) MarshalBinary() ([]byte, error) {
	data := appendInts([]byte(magic), version, t.Group, len(t.Boxes))
	for _, number := range slices.Sorted(maps.Keys(t.Boxes)) {
		b := t.Boxes[number]
		data = appendInts(data, number, min(b.Stage, maxStage), len(b.Widths))
		data = appendInts(appendInts(data, b.Widths...), b.LeadCase, len(b.Lead))
		for _, x := range b.Lead {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(x))
		}
		data = appendNode(data, b.Root, 0)
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

func appendInts(data []byte, values ...int) []byte {
	for _, v := range values {
		data = binary.AppendUvarint(data, uint64(v))
	}
	return data
}

func appendNode(data []byte, n *Node, depth int) []byte {
	if depth == MaxDepth && !n.IsLeaf() {
		n = &Node{}
	}
	switch data = append(data, byte(n.Kind)); n.Kind {
	case Input:
		data = binary.LittleEndian.AppendUint64(appendInts(data, int(n.Index)), math.Float64bits(n.At))
	case Phase:
		data = appendInts(data, int(n.Layer), int(n.Index))
	case Case:
		data = appendInts(data, int(n.Index))
	default:
		return binary.LittleEndian.AppendUint32(data, math.Float32bits(n.Margin))
	}
	return appendNode(appendNode(data, n.Low, depth+1), n.High, depth+1)
}

// UnmarshalBinary takes time and memory in proportion to the data, and changes t only if it succeeds.
func (t *Tree) UnmarshalBinary(data []byte) error {
	body, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return errors.New("this is not a search tree; name a file that verify --save-tree wrote")
	}
	d := decoder{rest: body}
	v := d.int(math.MaxInt32)
	if v != version && !d.failed {
		return fmt.Errorf("the search tree has format version %d, and this program reads version %d; save it again",
			v, version)
	}
	end := len(data) - crc32.Size
	if len(d.rest) < crc32.Size || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return errDamaged
	}
	d.rest = d.rest[:len(d.rest)-crc32.Size]
	read := Tree{Group: d.int(math.MaxInt32), Boxes: map[int]*Box{}}
	for n := d.int(len(d.rest)); n > 0 && !d.failed; n-- {
		number := d.int(math.MaxInt32)
		read.Boxes[number] = d.box()
	}
	if d.failed || len(d.rest) > 0 {
		return errDamaged
	}
	*t = read
	return nil
}

// A decoder returns zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) int(most int) int {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 || v > uint64(most) {
		d.fail()
		return 0
	}
	d.rest = d.rest[n:]
	return int(v)
}

func (d *decoder) bytes(n int) (data []byte) {
	if len(d.rest) < n {
		d.fail()
		return make([]byte, n)
	}
	data, d.rest = d.rest[:n], d.rest[n:]
	return data
}

func (d *decoder) finite() float64 {
	x := math.Float64frombits(binary.LittleEndian.Uint64(d.bytes(8)))
	if !roundoff.Finite(x) {
		d.fail()
	}
	return x
}

func (d *decoder) box() *Box {
	b := &Box{Stage: d.int(maxStage)}
	for range d.int(len(d.rest)) {
		b.Widths = append(b.Widths, d.int(math.MaxInt32))
	}
	b.LeadCase = d.int(math.MaxInt32)
	for range d.int(len(d.rest) / 8) {
		b.Lead = append(b.Lead, d.finite())
	}
	b.Root = d.node(0)
	return b
}

func (d *decoder) node(depth int) *Node {
	n := &Node{Split: Split{Kind: Kind(d.int(int(Case)))}}
	if n.IsLeaf() {
		n.Margin = math.Float32frombits(binary.LittleEndian.Uint32(d.bytes(4)))
		return n
	}
	if depth == MaxDepth {
		d.fail()
	}
	if n.Kind == Phase {
		n.Layer = int32(d.int(math.MaxInt32))
	}
	n.Index = int32(d.int(math.MaxInt32))
	if n.Kind == Input {
		n.At = d.finite()
	}
	n.Low = d.node(depth + 1)
	n.High = d.node(depth + 1)
	return n
}
