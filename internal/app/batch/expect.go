package batch

import (
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// Expectations are the verdicts that instances must have. A nil one expects nothing.
type Expectations struct {
	all  string // the verdict of every instance, if they come from no file
	path string
	rows []*expectation
	byID map[identity]*expectation
}

type expectation struct {
	*Instance
	verdict string // empty if either will do
	line    int
}

// An identity is the same for all spellings of an instance's paths.
type identity struct{ models, property string }

func (in *Instance) identity() identity {
	plain := func(listed string) string { return strings.TrimSuffix(path.Clean(filepath.ToSlash(listed)), ".gz") }
	id := identity{property: plain(in.Property)}
	for _, m := range in.models {
		id.models += fmt.Sprintf("%q %q ", m.Name, plain(m.Path))
	}
	return id
}

// Expect returns the expectations that source stands for: sat or unsat for all instances, or else a file whose rows
// are "model, property, verdict".
func Expect(source string) (*Expectations, error) {
	if source == "sat" || source == "unsat" {
		return &Expectations{all: source}, nil
	}
	r, err := fileio.ReadCSV(source)
	if err != nil {
		return nil, fmt.Errorf("%w; give sat, unsat or a file with rows of model,property,verdict", err)
	}
	e := &Expectations{path: source, byID: map[identity]*expectation{}}
	var places []int // of the three columns, if a header names them
	for first := true; ; {
		cells, err := r.Read()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w; check its quotes, and that commas separate the columns", source, err)
		}
		if cells = trim(cells); len(cells) == 0 {
			continue
		}
		line, _ := r.FieldPos(0)
		if first {
			places = expectedColumns(cells)
		}
		if err := e.add(pick(cells, places), line); err != nil && !(first && (places != nil || isHeader(cells))) {
			return nil, fmt.Errorf("%s: line %d: %w", source, line, err)
		}
		first = false
	}
	if len(e.rows) == 0 {
		return nil, fmt.Errorf("%s expects nothing; write a row for each instance: model,property,verdict", source)
	}
	return e, nil
}

// expectedColumns returns where a header has the model, the property and the verdict, or nil if it lacks one.
func expectedColumns(cells []string) (places []int) {
	for _, name := range []string{"model", "property", "expected"} {
		at := slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(cell, name) })
		if at < 0 && name == "expected" { // beside that column, one of verdicts holds those that a run got
			at = slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(cell, "verdict") })
		}
		if at < 0 {
			return nil
		}
		places = append(places, at)
	}
	return places
}

// pick returns the cells at some places, or all of them if there are no places.
func pick(cells []string, places []int) []string {
	if places == nil {
		return cells
	}
	picked := make([]string, len(places))
	for i, at := range places {
		if at < len(cells) {
			picked[i] = cells[at]
		}
	}
	return picked
}

// add takes a row. Any cells after the verdict are the user's own.
func (e *Expectations) add(cells []string, line int) error {
	if len(cells) < 3 || cells[0] == "" || cells[1] == "" {
		return fmt.Errorf("expected model,property,verdict with commas between them, found %.200q",
			strings.Join(cells, ","))
	}
	row := &expectation{Instance: new(Instance), verdict: strings.ToLower(cells[2]), line: line}
	if !slices.Contains([]string{"sat", "unsat", "unknown"}, row.verdict) {
		return fmt.Errorf("%.200q is not a verdict; write sat, unsat, or unknown if any result will do", cells[2])
	}
	if row.verdict == "unknown" {
		row.verdict = ""
	}
	if err := row.parse([]string{fileio.FromText(cells[0]), fileio.FromText(cells[1])}); err != nil {
		return err
	}
	if earlier := e.byID[row.identity()]; earlier == nil {
		e.byID[row.identity()] = row
		e.rows = append(e.rows, row)
	} else if earlier.verdict != row.verdict {
		return fmt.Errorf("line %d expects another verdict of the same instance; keep one", earlier.line)
	}
	return nil
}

// Files returns the path that the expectations were read from, if any.
func (e *Expectations) Files() []string {
	if e == nil || e.path == "" {
		return nil
	}
	return []string{e.path}
}

// of returns the verdict that is expected of an instance, and whether the expectations speak of it at all.
func (e *Expectations) of(in *Instance) (verdict string, known bool) {
	switch {
	case e == nil:
		return "", true
	case e.all != "":
		return e.all, true
	}
	if row := e.byID[in.identity()]; row != nil {
		return row.verdict, true
	}
	return "", false
}

// absent returns the rows that expect a verdict of none of these instances.
func (e *Expectations) absent(list []*Instance) []*expectation {
	if e == nil {
		return nil
	}
	listed := map[identity]bool{}
	for _, in := range list {
		listed[in.identity()] = true
	}
	return slices.DeleteFunc(slices.Clone(e.rows), func(row *expectation) bool {
		return row.verdict == "" || listed[row.identity()]
	})
}

// fit refuses a list with other instances than the expectations have, lest a requirement drop out unnoticed.
func (e *Expectations) fit(path string, list []*Instance) error {
	for _, in := range list {
		if _, known := e.of(in); !known && in.err == nil {
			return e.silentOn(in)
		}
	}
	if rows := e.absent(list); len(rows) > 0 {
		return fmt.Errorf("%s: line %d: %s does not list %s with %s; add the instance, or remove the row",
			e.path, rows[0].line, path, rows[0].Model, rows[0].Property)
	}
	return nil
}

func (e *Expectations) silentOn(in *Instance) error {
	return fmt.Errorf("%s has no row for %s with %s; add one, with unknown if any result will do",
		e.path, in.Model, in.Property)
}

// EachUnsat calls visit with each instance of which a file expects unsat, and with j for the instance's files.
// Their paths lead from the file's folder.
func (e *Expectations) EachUnsat(j run.Job, visit func(*Instance, *run.Job) error) error {
	for _, row := range e.rows {
		if row.verdict != "unsat" {
			continue
		}
		if err := visit(row.Instance, row.job(filepath.Dir(e.path), j)); err != nil {
			return fmt.Errorf("%s: line %d: %w", e.path, row.line, err)
		}
	}
	return nil
}
