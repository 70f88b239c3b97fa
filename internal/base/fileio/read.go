// Package fileio reads files that may be gzipped, and replaces files atomically.
package fileio

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// MaxSize is the most bytes that a file may hold, after decompression.
const MaxSize int64 = 4 << 30

// maxRatio is the most by which DEFLATE can expand its input.
const maxRatio = 1032

// errTooLarge reports a file of more than [MaxSize] bytes.
var errTooLarge = errors.New("the contents exceed the limit of 4 GiB; is this the right file?")

// A File streams the contents of a file, decompressed if need be. Its errors name the file.
type File struct {
	sizeHint int64 // the likely size of the contents: safe to allocate, but it may be wrong
	file     *os.File
	r        io.Reader
	left     int64
}

// Open opens a plain or gzipped file, whatever its name. Pipes work too.
func Open(path string) (*File, error) { return open(path, MaxSize) }

func open(path string, limit int64) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, left: limit}
	if err := f.start(); err != nil {
		file.Close()
		return nil, f.describe(err)
	}
	return f, nil
}

func (f *File) start() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if f.sizeHint = info.Size(); f.sizeHint > f.left {
		return errTooLarge
	}
	magic := make([]byte, 2)
	n, err := io.ReadFull(f.file, magic)
	if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
		return err
	}
	f.r = io.MultiReader(bytes.NewReader(magic[:n]), f.file)
	if string(magic) != "\x1f\x8b" {
		return nil
	}
	var trailer [4]byte
	if _, err := f.file.ReadAt(trailer[:], info.Size()-4); err == nil {
		// In a truncated file these bytes are noise, which the ratio mostly gives away.
		if size := int64(binary.LittleEndian.Uint32(trailer[:])); size <= maxRatio*info.Size() {
			f.sizeHint = min(size, f.left)
		}
	}
	f.r, err = gzip.NewReader(bufio.NewReaderSize(f.r, int(min(max(info.Size(), 4<<10), 64<<10))))
	return err
}

// Read implements [io.Reader].
func (f *File) Read(p []byte) (int, error) {
	n, err := f.r.Read(p)
	if f.left -= int64(n); f.left < 0 {
		err = errTooLarge
	}
	if err != nil && err != io.EOF {
		err = f.describe(err)
	}
	return n, err
}

// Close implements [io.Closer].
func (f *File) Close() error { return f.file.Close() }

func (f *File) describe(err error) error {
	if _, named := errors.AsType[*os.PathError](err); named {
		return err
	}
	if err == errTooLarge {
		return fmt.Errorf("%s: %w", f.file.Name(), err)
	}
	return fmt.Errorf("%s: the gzip data is truncated or damaged (%w); copy or download the file again", f.file.Name(), err)
}

// ReadFile returns the contents of a plain or gzipped file.
func ReadFile(path string) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, 0, f.sizeHint+1) // the spare byte lets the end be seen without growing
	for {
		n, err := f.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case err == io.EOF:
			return data, nil
		case err != nil:
			return nil, err
		case len(data) == cap(data):
			data = slices.Grow(data, max(len(data), 4<<10))
		}
	}
}
