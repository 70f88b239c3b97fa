package star

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// The name and the version of the JSON form of a union.
const (
	formatName    = "lodestar-stars"
	formatVersion = 1
)

// A Writer writes a union as JSON, one star at a time and one to a line.
type Writer struct {
	out       *bufio.Writer
	separator string
}

// NewWriter starts a union on w.
func NewWriter(w io.Writer) *Writer {
	out := bufio.NewWriterSize(w, 1<<16)
	fmt.Fprintf(out, `{"format":%q,"version":%d,"stars":[`, formatName, formatVersion)
	return &Writer{out, "\n"}
}

// Write adds a star. Its numbers read back exactly.
func (w *Writer) Write(s *Star) error {
	plain := *s
	if len(s.Limits) == 0 { // empty lists, not null
		plain.Constraints, plain.Limits = [][]float64{}, []float64{}
	}
	data, err := json.Marshal(plain)
	if err == nil {
		w.out.WriteString(w.separator)
		_, err = w.out.Write(data)
		w.separator = ",\n"
	}
	return err
}

// Finish ends the union. Until then the text is not valid JSON, so a part cannot pass for the whole.
func (w *Writer) Finish() error {
	w.out.WriteString("\n]}\n")
	return w.out.Flush()
}

// ReadFile reads a union that a [Writer] wrote. The file may be gzipped.
func ReadFile(path string) (Union, error) {
	var file struct {
		Format  string
		Version int
		Stars   Union
	}
	if err := fileio.ReadJSON(path, &file); err != nil {
		return nil, err
	}
	if file.Format != formatName || file.Version != formatVersion {
		return nil, fmt.Errorf("%s: expected the format %q in version %d, as lodestar reach writes it",
			path, formatName, formatVersion)
	}
	for i, s := range file.Stars {
		err := errors.New("it is null")
		if s != nil {
			err = s.Validate()
		}
		if err == nil && s.Dimension() != file.Stars[0].Dimension() {
			err = errors.New("its dimension differs from that of the first")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: star %d: %w", path, i, err)
		}
	}
	return file.Stars, nil
}

// ReadLevels reads a value for [Refinement.Levels] from a file like {"version": 1, "levels": [[1, 0], null]}.
func ReadLevels(path string) ([][]int, error) {
	var file struct {
		Version int
		Levels  [][]*int
	}
	if err := fileio.ReadJSON(path, &file); err != nil {
		return nil, err
	}
	if file.Version != 1 || file.Levels == nil {
		return nil, fmt.Errorf(`%s: expected {"version": 1, "levels": [...]}, `+
			`with a list or null for each activation layer`, path)
	}
	levels := make([][]int, len(file.Levels))
	for k, layer := range file.Levels {
		if layer != nil {
			levels[k] = make([]int, len(layer))
		}
		for j, level := range layer {
			if level == nil {
				return nil, fmt.Errorf("%s: neuron %d of layer %d has the level null; give a whole number", path, j, k)
			}
			levels[k][j] = *level
		}
	}
	return levels, nil
}
