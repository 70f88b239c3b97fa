package serve

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/memory"
)

// A frame is a message: a JSON object, and then the arrays that it refers to by their places. On the wire it is
// the number of those parts as a uint32, the length of each as a uint64, and their bytes. All is little-endian.
type frame [][]byte

const (
	maxParts = 1 << 20
	maxFrame = 4 * uint64(fileio.MaxSize)
)

var errNoFrame = errors.New("the input is not in Lodestar's protocol; this command is for the Python package")

// readFrame returns io.EOF at the end of the input, even within a frame: the client is gone either way.
// If an array does not fit, it skips the rest of the frame, and returns the object alone with a [memory.Shortage].
func readFrame(r io.Reader) (f frame, err error) {
	defer func() {
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = io.EOF
		}
	}()
	var count uint32
	if err := binary.Read(r, binary.LittleEndian, &count); err != nil {
		return nil, err
	}
	if count == 0 || count > maxParts {
		return nil, errNoFrame
	}
	sizes := make([]uint64, count)
	if err := binary.Read(r, binary.LittleEndian, sizes); err != nil {
		return nil, err
	}
	left := maxFrame
	for _, size := range sizes {
		if size > left {
			return nil, fmt.Errorf("a message is over the limit of %d GiB", maxFrame>>30)
		}
		left -= size
	}
	rest := &io.LimitedReader{R: r, N: int64(maxFrame - left)}
	for _, size := range sizes {
		part, err := readPart(rest, int(size))
		if _, short := errors.AsType[memory.Shortage](err); short && len(f) > 0 {
			_, skipErr := io.CopyN(io.Discard, rest, rest.N)
			return frame{f[0]}, cmp.Or(skipErr, err)
		}
		if err != nil {
			return nil, err
		}
		f = append(f, part)
	}
	return f, nil
}

func readPart(r io.Reader, size int) (part []byte, err error) {
	defer memory.Catch(func(shortage error) { err = shortage })
	part = memory.Make[byte](size)
	_, err = io.ReadFull(r, part)
	return part, err
}

func (f frame) write(w *bufio.Writer) error {
	head := binary.LittleEndian.AppendUint32(w.AvailableBuffer(), uint32(len(f)))
	for _, part := range f {
		head = binary.LittleEndian.AppendUint64(head, uint64(len(part)))
	}
	w.Write(head)
	for _, part := range f {
		w.Write(part)
	}
	return w.Flush()
}
