package dataset

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

const maxRank = 8

var errNPYHeader = errors.New("the .npy header is damaged; save the array again")

func isNPY(data []byte) bool { return bytes.HasPrefix(data, []byte("\x93NUMPY")) }

func parseNPY(data []byte) (*array, error) {
	if len(data) < 12 {
		return nil, errNPYHeader
	}
	start, length := 10, uint64(binary.LittleEndian.Uint16(data[8:]))
	if major := data[6]; major > 1 {
		start, length = 12, uint64(binary.LittleEndian.Uint32(data[8:]))
	}
	if length > uint64(len(data)-start) {
		return nil, errNPYHeader
	}
	end := start + int(length)
	header := strings.ReplaceAll(string(data[start:end]), " ", "")
	a := &array{data: data[end:], fortran: strings.Contains(header, "'fortran_order':True")}
	if err := a.setType(between(header, "'descr':'", "'")); err != nil {
		return nil, err
	}
	isGap := func(r rune) bool { return r == ',' || r == 'L' } // Python 2 wrote 28L
	for field := range strings.FieldsFuncSeq(between(header, "'shape':(", ")"), isGap) {
		d, err := strconv.Atoi(field)
		if err != nil || d < 0 || len(a.shape) == maxRank {
			return nil, errNPYHeader
		}
		a.shape = append(a.shape, d)
	}
	return a, a.check()
}

func between(s, open, end string) string {
	_, s, _ = strings.Cut(s, open)
	s, _, _ = strings.Cut(s, end)
	return s
}

// setType reads a NumPy type such as <f4.
func (a *array) setType(descr string) error {
	refusal := errors.New("the array holds records, objects or another type that is not plain numbers; " +
		"save it after .astype('float32')")
	if len(descr) < 3 {
		return refusal
	}
	width, err := strconv.ParseUint(descr[2:], 10, 16)
	a.kind, a.width = descr[1], int(width)
	a.order = binary.LittleEndian
	if descr[0] == '>' {
		a.order = binary.BigEndian
	}
	switch a.kind {
	case 'b':
		a.kind = 'u'
	case 'U':
		a.width *= 4
	}
	number := strings.IndexByte("uif", a.kind) >= 0 && descr[1:] != "f1" &&
		slices.Contains([]int{1, 2, 4, 8}, a.width)
	if err != nil || a.width == 0 || !number && !a.isText() {
		return refusal
	}
	return nil
}

// npzSources finds the inputs and labels among the arrays of an archive.
func npzSources(path string, data []byte) ([]source, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("the archive is damaged: %w", err)
	}
	var members []member
	var names []string
	for _, file := range archive.File {
		if name, ok := strings.CutSuffix(file.Name, ".npy"); ok {
			names = append(names, name)
			read := func() ([]byte, error) { return unzip(file) }
			members = append(members, member{path + ":" + name, name, read})
		}
	}
	if members == nil {
		return nil, errors.New("this archive holds no NumPy arrays; unpack it, or save a spreadsheet as CSV")
	}
	sources := pairArrays(members)
	if len(sources) == 0 {
		return nil, fmt.Errorf("cannot tell the inputs among the arrays %s; name them x and y, "+
			"or x_train, y_train, x_test and y_test", strings.Join(names[:min(len(names), 8)], ", "))
	}
	if len(sources) == 1 && sources[0].part == noPart {
		sources[0].part = partOf(filepath.Base(path))
	}
	return sources, nil
}

func unzip(file *zip.File) ([]byte, error) {
	if file.UncompressedSize64 > uint64(fileio.MaxSize) {
		return nil, errTooLarge
	}
	r, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r) // the reader stops at the stated size
}
