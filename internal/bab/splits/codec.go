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
	version = 3
	oldest  = 2 // that can be read; it has no hints and no lemmas

	// maxStage and MaxDepth are the most that a file may have. Deeper splits are not written.
	maxStage = 16
	MaxDepth = 1 << 16
)

var errDamaged = errors.New("the search tree is damaged or was cut short; save it again, or verify without it")

// MarshalBinary writes the oldest version that can hold t. It never fails.
func (t *Tree) MarshalBinary() ([]byte, error) {
	e := encoder{data: []byte(magic), version: oldest, tables: map[*Table]int{}}
	for _, b := range t.Boxes {
		if len(b.Lemmas) > 0 || b.Root.Hinted() {
			e.version = version
		}
	}
	e.ints(e.version, t.Group, len(t.Boxes))
	for _, number := range slices.Sorted(maps.Keys(t.Boxes)) {
		b := t.Boxes[number]
		e.ints(number, min(b.Stage, maxStage), len(b.Widths))
		e.ints(b.Widths...)
		e.ints(b.LeadCase, len(b.Lead))
		for _, x := range b.Lead {
			e.float64(x)
		}
		e.node(b.Root, 0)
		if e.version > oldest {
			e.lemmas(b.Lemmas)
		}
	}
	return binary.LittleEndian.AppendUint32(e.data, crc32.ChecksumIEEE(e.data)), nil
}

type encoder struct {
	data    []byte
	version int
	tables  map[*Table]int // the number of each that has been written, from 1
}

func (e *encoder) ints(values ...int) {
	for _, v := range values {
		e.data = binary.AppendUvarint(e.data, uint64(v))
	}
}

func (e *encoder) float64(x float64) {
	e.data = binary.LittleEndian.AppendUint64(e.data, math.Float64bits(x))
}

func (e *encoder) node(n *Node, depth int) {
	if depth == MaxDepth && !n.IsLeaf() {
		n = &Node{}
	}
	e.ints(int(n.Kind))
	switch n.Kind {
	case Input:
		e.ints(int(n.Index))
		e.float64(n.At)
	case Phase:
		e.ints(int(n.Layer), int(n.Index))
	case Case:
		e.ints(int(n.Index))
	default:
		e.data = binary.LittleEndian.AppendUint32(e.data, math.Float32bits(n.Margin))
		if e.version > oldest {
			e.hint(n.Hint)
		}
		return
	}
	e.node(n.Low, depth+1)
	e.node(n.High, depth+1)
}

// UnmarshalBinary takes time and memory in proportion to the data, and changes t only if it succeeds.
func (t *Tree) UnmarshalBinary(data []byte) error {
	body, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return errors.New("this is not a search tree; name a file that verify --save-tree wrote")
	}
	d := decoder{rest: body}
	d.version = d.int(math.MaxInt32)
	if (d.version < oldest || d.version > version) && !d.failed {
		return fmt.Errorf("the search tree has format version %d, and this program reads versions %d to %d; "+
			"save it again", d.version, oldest, version)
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
	rest    []byte
	failed  bool
	version int
	tables  []*Table // so far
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
	if d.version > oldest {
		b.Lemmas = d.lemmas()
	}
	return b
}

func (d *decoder) node(depth int) *Node {
	n := &Node{Split: Split{Kind: Kind(d.int(int(Case)))}}
	if n.IsLeaf() {
		n.Margin = math.Float32frombits(binary.LittleEndian.Uint32(d.bytes(4)))
		if d.version > oldest {
			n.Hint = d.hint()
		}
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
