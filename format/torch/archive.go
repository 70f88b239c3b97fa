package torch

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
)

// An archive is a zip file whose members lie in one folder, which their names here leave out.
type archive struct {
	data     []byte
	files    map[string]*zip.File
	contents map[string][]byte
	budget   *build.Budget
}

func openArchive(data []byte, b *build.Budget) (*archive, error) {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	a := &archive{data, map[string]*zip.File{}, map[string][]byte{}, b}
	for _, file := range reader.File {
		a.files[file.Name[strings.IndexByte(file.Name, '/')+1:]] = file
	}
	if order, _ := a.read("byteorder"); string(order) == "big" {
		return nil, errBigEndian
	}
	return a, nil
}

var errBigEndian = errors.New("it was saved on a big-endian machine; load it and save it again on another")

func (a *archive) has(name string) bool { return a.files[name] != nil }

// read returns a member, which the caller must not change.
func (a *archive) read(name string) ([]byte, error) {
	if content, ok := a.contents[name]; ok {
		return content, nil
	}
	file := a.files[name]
	if file == nil {
		return nil, damaged(fmt.Errorf("it has no member %q", name))
	}
	// A quarter, because members are counted in bytes and the budget in numbers.
	if err := a.budget.Spend(int(min(file.UncompressedSize64/4, math.MaxInt32))); err != nil {
		return nil, err
	}
	content, err := a.extract(file)
	if err != nil {
		return nil, damaged(fmt.Errorf("%q: %w", name, err))
	}
	a.contents[name] = content
	return content, nil
}

// extract copies nothing if the member is stored as it is, as PyTorch's are.
func (a *archive) extract(file *zip.File) ([]byte, error) {
	if file.Method != zip.Store {
		r, err := file.Open()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return io.ReadAll(r) // the reader stops at the stated size
	}
	start, err := file.DataOffset()
	if err != nil || start < 0 || start > int64(len(a.data)) ||
		file.UncompressedSize64 > uint64(int64(len(a.data))-start) {
		return nil, zip.ErrFormat
	}
	content := a.data[start:][:file.UncompressedSize64]
	if file.CRC32 != 0 && file.CRC32 != crc32.ChecksumIEEE(content) { // PyTorch can leave the sum out
		return nil, zip.ErrChecksum
	}
	return content, nil
}
