package proof

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/model/linear"
)

// An index has other views of the matrix of a term. Each is made when it is first needed.
type index struct {
	finding        sync.Once
	starts, blocks []int32 // the blocks that read each column, in order

	transpose memory.Once[*term]
}

// readers returns the blocks that read a column, after [term.findReaders].
func (x *index) readers(col int32) []int32 {
	if int(col)+1 >= len(x.starts) {
		return nil
	}
	return x.blocks[x.starts[col]:x.starts[col+1]]
}

func (t *term) findReaders() {
	x := t.index
	x.finding.Do(func() {
		for b := range t.blocks.Len() {
			for _, col := range t.blocks.At(b).Cols {
				for int(col)+1 >= len(x.starts) {
					x.starts = append(x.starts, 0)
				}
				x.starts[col]++
			}
		}
		var total int32
		for col, count := range x.starts {
			total += count
			x.starts[col] = total // the end of its list, which is filled from there
		}
		x.blocks = make([]int32, total)
		for b := t.blocks.Len() - 1; b >= 0; b-- {
			for _, col := range t.blocks.At(b).Cols {
				x.starts[col]--
				x.blocks[x.starts[col]] = int32(b)
			}
		}
	})
}

// transposed returns the transpose of t, for a carrier alone. The columns that the same blocks read become the
// rows of one block.
func (t *term) transposed() *term {
	if t.Matrix == nil {
		return t
	}
	return t.index.transpose.Get(func() *term {
		m := new(linear.Sparse)
		shared := map[string]int32{}
		for _, group := range t.likeColumns() {
			t.addTransposed(m, group, shared)
		}
		turned := &term{blocks: m, index: new(index)}
		turned.Matrix = m
		return turned
	})
}

// likeColumns groups the columns that are read by the blocks that read them. Each group is in order.
func (t *term) likeColumns() (groups [][]int32) {
	t.findReaders()
	numbers := map[string]int{}
	var key []byte
	for col := range int32(len(t.index.starts)) {
		key = appendKey(key[:0], t.index.readers(col)...)
		if len(key) == 0 {
			continue
		}
		number, known := numbers[string(key)]
		if !known {
			number = len(groups)
			numbers[string(key)], groups = number, append(groups, nil)
		}
		groups[number] = append(groups[number], col)
	}
	return groups
}

// addTransposed adds to m the block for a group of like columns. Blocks that take the same places in the same stored
// weights share theirs too, as the positions of a convolution do.
func (t *term) addTransposed(m *linear.Sparse, group []int32, shared map[string]int32) {
	readers := t.index.readers(group[0])
	places := make([]int32, len(readers)*len(group)) // of each column in each reader
	var cols []int32
	var key []byte
	for i, b := range readers {
		block := t.blocks.At(int(b))
		for place, col := range block.Cols {
			if at, found := slices.BinarySearch(group, col); found {
				places[i*len(group)+at] = int32(place)
			}
		}
		cols = append(cols, block.Rows...)
		key = appendKey(key, int32(t.blocks.Offset(int(b))), int32(len(block.Rows)), int32(len(block.Cols)))
	}
	key = appendKey(appendKey(key, places...), int32(len(group)))
	if offset, known := shared[string(key)]; known {
		m.AddShared(group, cols, offset)
		return
	}
	weights := m.AddBlank(group, cols)[:0]
	for at := range group {
		for i, b := range readers {
			block := t.blocks.At(int(b))
			for r := range block.Rows {
				weights = append(weights, block.Row(r)[places[i*len(group)+at]])
			}
		}
	}
	shared[string(key)] = int32(m.Offset(m.Len() - 1))
}

func appendKey(key []byte, numbers ...int32) []byte {
	for _, n := range numbers {
		key = binary.LittleEndian.AppendUint32(key, uint32(n))
	}
	return key
}
