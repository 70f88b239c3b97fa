// Package fileio reads files that may be gzipped, and replaces files atomically.
package fileio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/lodestar-verifier/lodestar/internal/base/memory"
	"github.com/lodestar-verifier/lodestar/internal/base/progress"
)

// MaxSize is the most bytes that a file may hold, after decompression.
const MaxSize int64 = 4 << 30

// maxRatio is the most by which DEFLATE can expand its input.
const maxRatio = 1032

// longestRead bounds the work between two looks at the context.
const longestRead = 8 << 20

// errTooLarge reports a file of more than [MaxSize] bytes.
var errTooLarge = errors.New("the contents exceed the limit of 4 GiB; is this the right file?")

// A File streams the contents of a file, decompressed if need be. Its errors name the file.
type File struct {
	sizeHint   int64 // the likely size of the contents: safe to allocate, but it may be wrong
	ctx        context.Context
	path       string
	source     io.ReadCloser
	r          io.Reader
	read, left int64
}

// Open opens a plain or gzipped file, whatever its name. Pipes work too.
func Open(path string) (*File, error) { return OpenContext(context.Background(), path) }

// OpenContext is [Open] for a file whose reads fail once ctx ends, even those that wait for a pipe.
func OpenContext(ctx context.Context, path string) (*File, error) { return open(ctx, path, MaxSize) }

func open(ctx context.Context, path string, limit int64) (*File, error) {
	f := &File{ctx: ctx, path: path, left: limit}
	info, err := os.Stat(path)
	if err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0 {
		f.source = relay(ctx, path)
	} else if f.source, err = os.Open(path); err != nil {
		return nil, err
	} else if info != nil {
		f.sizeHint = info.Size()
	}
	if err := f.start(); err != nil {
		f.Close()
		return nil, f.describe(err)
	}
	return f, nil
}

// relay reads a pipe or a terminal through a goroutine, since not every system can cancel a wait for one.
func relay(ctx context.Context, path string) io.ReadCloser {
	r, w := io.Pipe()
	forget := context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer forget()
		file, err := os.Open(path)
		if err == nil {
			defer file.Close()
			defer context.AfterFunc(ctx, func() { file.Close() })()
			_, err = io.Copy(w, file)
		}
		w.CloseWithError(err)
	}()
	return r
}

func (f *File) start() error {
	stored := f.sizeHint
	if stored > f.left {
		return errTooLarge
	}
	magic := make([]byte, 2)
	source := watched(f.ctx, f.path, f.source)
	n, err := io.ReadFull(source, magic)
	if err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
		return err
	}
	f.r = io.MultiReader(bytes.NewReader(magic[:n]), source)
	if string(magic) != "\x1f\x8b" {
		return nil
	}
	var trailer [4]byte
	if file, ok := f.source.(io.ReaderAt); ok {
		_, err := file.ReadAt(trailer[:], stored-4)
		// In a truncated file these bytes are noise, which the ratio mostly gives away.
		if size := int64(binary.LittleEndian.Uint32(trailer[:])); err == nil && size <= maxRatio*stored {
			f.sizeHint = min(size, f.left)
		}
	}
	f.r, err = gzip.NewReader(bufio.NewReaderSize(f.r, int(min(max(stored, 4<<10), 64<<10))))
	return err
}

// Read implements [io.Reader].
func (f *File) Read(p []byte) (int, error) {
	if err := context.Cause(f.ctx); err != nil {
		return 0, err
	}
	n, err := f.r.Read(p[:min(len(p), longestRead)])
	f.left -= int64(n)
	f.read += int64(n)
	progress.Report(f.ctx, "reading", int(f.read>>10), int(f.sizeHint>>10))
	if f.left < 0 {
		err = errTooLarge
	}
	if err != nil && err != io.EOF {
		err = f.describe(err)
	}
	return n, err
}

// Close implements [io.Closer].
func (f *File) Close() error { return f.source.Close() }

func (f *File) describe(err error) error {
	if cause := context.Cause(f.ctx); cause != nil {
		return cause
	}
	if _, named := errors.AsType[*os.PathError](err); named {
		return err
	}
	if err == errTooLarge {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return fmt.Errorf("%s: the gzip data is truncated or damaged (%w); copy or download the file again", f.path, err)
}

// ReadFile returns the contents of a plain or gzipped file.
func ReadFile(path string) ([]byte, error) { return ReadFileContext(context.Background(), path) }

// ReadFileContext is [ReadFile], but stops when ctx ends.
func ReadFileContext(ctx context.Context, path string) ([]byte, error) {
	f, err := OpenContext(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := memory.Make[byte](int(f.sizeHint) + 1)[:0] // the spare byte lets the end be seen without growing
	for {
		n, err := f.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case err == io.EOF:
			return data, nil
		case err != nil:
			return nil, err
		case len(data) == cap(data):
			data = memory.Grow(data, max(len(data), 4<<10))
		}
	}
}
