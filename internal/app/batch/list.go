package batch

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lodestar-verifier/lodestar/internal/app/gate"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// An Instance is a row of a list.
type Instance struct {
	Model, Property string // as the list has them

	models  []run.Model // with paths as the list has them
	timeout time.Duration
	err     error  // what is wrong with the row
	witness string // the name of its counterexample's file

	stamps  map[string]fileio.Stamp // of its files when the run began
	earlier standing                // of its row in a file that is resumed; foreign if it has none
	row     int                     // the place of that row in the journal
	outcome gate.Case               // its result, from that row or from this run; zero while it has none
}

// readList reads the rows "model, property, seconds". A bad row becomes an instance with an error.
func readList(path string) ([]*Instance, error) {
	r, err := fileio.ReadCSV(path)
	if err != nil {
		return nil, err
	}
	var list []*Instance
	for first := true; ; {
		cells, err := r.Read()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w; check its quotes, and that commas separate the columns", path, err)
		}
		cells = trim(cells)
		if len(cells) == 0 {
			continue
		}
		if !first || !isHeader(cells) {
			line, _ := r.FieldPos(0)
			in := new(Instance)
			if err := in.parse(cells); err != nil {
				in.err = fmt.Errorf("%s: line %d: %w", path, line, err)
			}
			list = append(list, in)
		}
		first = false
	}
	if len(list) == 0 {
		return nil, fmt.Errorf("%s lists no instances; write a row for each: model,property,seconds", path)
	}
	if !slices.ContainsFunc(list, func(in *Instance) bool { return in.err == nil }) {
		return nil, list[0].err
	}
	return list, nil
}

// trim drops the spaces around cells, and empty cells at the end.
func trim(cells []string) []string {
	used := 0
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
		if cells[i] != "" {
			used = i + 1
		}
	}
	return cells[:used]
}

// isHeader reports whether a row has only words, where an instance would have files and a number.
func isHeader(cells []string) bool {
	return len(cells) >= 2 && !strings.ContainsAny(strings.Join(cells, ""), "./0123456789")
}

func (in *Instance) parse(cells []string) (err error) {
	in.Model = cells[0]
	if len(cells) > 1 {
		in.Property = cells[1]
	}
	if len(cells) > 3 || in.Model == "" || in.Property == "" {
		return fmt.Errorf("expected model,property,seconds with commas between them, found %.200q",
			strings.Join(cells, ","))
	}
	if len(cells) == 3 {
		if in.timeout, err = run.ParseSeconds(cells[2]); err != nil {
			return fmt.Errorf("%q is not a time limit; %w", cells[2], err)
		}
	}
	in.models, err = ParseModels(in.Model)
	return err
}

// ParseModels reads a path, or a Python list of names and paths: [('f', 'a.onnx'), ('g', 'b.onnx')].
func ParseModels(cell string) ([]run.Model, error) {
	if !strings.HasPrefix(cell, "[") || !strings.HasSuffix(cell, "]") {
		return []run.Model{{Path: cell}}, nil
	}
	const quoted = `\s*('[^']+'|"[^"]+")\s*`
	pair := regexp.MustCompile(`\(` + quoted + `,` + quoted + `\)`)
	var models []run.Model
	for _, m := range pair.FindAllStringSubmatch(cell, -1) {
		models = append(models, run.Model{Name: m[1][1 : len(m[1])-1], Path: m[2][1 : len(m[2])-1]})
	}
	if models == nil || strings.Trim(pair.ReplaceAllString(cell, ""), "[], ") != "" {
		return nil, fmt.Errorf("%q is not a list of models like [('f', 'a.onnx'), ('g', 'b.onnx')]", cell)
	}
	return models, nil
}

// locate finds a listed file from the list's folder. Lists often leave out the .gz.
func locate(folder, listed string) string {
	path := filepath.FromSlash(listed)
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(path + ".gz"); err == nil {
			return path + ".gz"
		}
	}
	return path
}

// stem returns MODEL_PROPERTY, from the names of the instance's files.
func (in *Instance) stem() string {
	bare := func(path string) string {
		name := strings.TrimSuffix(filepath.Base(path), ".gz")
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	text := ""
	for _, m := range in.models {
		text += bare(m.Path) + "_"
	}
	return text + bare(in.Property)
}

// longestStem keeps the names of files within what file systems allow.
const longestStem = 200

// uniqueStem is the stem, with a hash of the category and the listed paths.
func (in *Instance) uniqueStem(category string) string {
	h, stem := fnv.New64a(), in.stem()
	fmt.Fprintf(h, "%q %q %q", category, in.Model, in.Property)
	return fmt.Sprintf("%s_%016x", strings.ToValidUTF8(stem[:min(len(stem), longestStem)], ""), h.Sum64())
}

// nameWitnesses names each counterexample MODEL_PROPERTY.counterexample, as VNN-COMP does, unless
// that would be ambiguous or too long.
func nameWitnesses(category string, list []*Instance) {
	uses := map[string]int{}
	for _, in := range list {
		uses[strings.ToLower(in.stem())]++
	}
	for _, in := range list {
		in.witness = in.stem()
		if uses[strings.ToLower(in.witness)] > 1 || len(in.witness) > longestStem {
			in.witness = in.uniqueStem(category)
		}
		in.witness += ".counterexample"
	}
}
