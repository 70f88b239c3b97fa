package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A ledger tells what each row of a results file answers, for which VNN-COMP's columns have no room. Its
// file lies beside the results, with a line of JSON for each entry.
type ledger map[claim]*entry

// A claim is a row without its times. The cells are as the results file has them.
type claim struct {
	Category string `json:"category"`
	Model    string `json:"model"`
	Property string `json:"property"`
	Result   string `json:"result"`
}

func claimOf(row []string) claim {
	return claim{row[categoryColumn], row[modelColumn], row[propertyColumn], row[wordColumn]}
}

// An entry says that a claim was found true of a question about certain files.
type entry struct {
	claim
	question
	finding
	Folder string            `json:"folder"` // of the list; the file has its path from the ledger's own folder
	Files  map[string]string `json:"files"`  // the SHA-256 of each that was read, by its path from Folder
	// Witness is the SHA-256 of the file of a sat's counterexample.
	Witness string `json:"counterexample,omitempty"`
}

// A finding is what an unsat amounts to. It is zero for any other result.
type finding struct {
	Proved lodestar.Arithmetic `json:"proved,omitempty"`
	Empty  bool                `json:"empty_region,omitempty"`
}

func findingOf(out *run.Outcome) finding {
	switch {
	case out.Word() != "unsat":
		return finding{}
	case out.Empty != "":
		return finding{Empty: true}
	}
	return finding{Proved: out.Arithmetic}
}

// finding returns that of a row, or the zero one if the row has no entry.
func (l ledger) finding(row []string) finding {
	if e := l[claimOf(row)]; e != nil {
		return e.finding
	}
	return finding{}
}

const (
	ledgerFormat  = `"lodestar-sources"`
	ledgerVersion = 1
)

var ledgerKind = kind.Kind{Name: "a record of what results were found for", Is: kind.JSON(ledgerFormat)}

func ledgerPath(results string) string { return results + ".sources" }

// readLedger returns the ledger of a results file, which is empty if there is none. It leaves out lines
// that were cut short or damaged: their rows then count as unchecked.
func readLedger(results string) (ledger, error) {
	l, path := ledger{}, ledgerPath(results)
	text, err := fileio.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	var header struct{ Version int }
	if json.Unmarshal(first, &header) == nil && header.Version != ledgerVersion {
		return nil, fmt.Errorf("%s has format %d, but this Lodestar reads format %d; use the version that wrote it",
			path, header.Version, ledgerVersion)
	}
	for line := range bytes.Lines(rest) {
		if e := new(entry); json.Unmarshal(line, e) == nil && len(e.Files) > 0 {
			if !filepath.IsAbs(e.Folder) {
				e.Folder = filepath.Join(filepath.Dir(path), e.Folder)
			}
			l[e.claim] = e
		}
	}
	return l, nil
}

// line returns e as it stands in the ledger of a results file.
func (e entry) line(results string) []byte {
	e.Folder = shard.Relative(filepath.Dir(results), e.Folder)
	data, _ := json.Marshal(e) // it holds only strings
	return append(data, '\n')
}

// save replaces a results file with rows, and its ledger with their entries.
func (l ledger) save(results string, rows [][]string) error {
	if err := fileio.WriteCSV(results, rows); err != nil || fileio.IsStream(results) {
		return err
	}
	text := fmt.Appendf(nil, `{"format":%s,"version":%d}`+"\n", ledgerFormat, ledgerVersion)
	for _, row := range rows {
		if e := l[claimOf(row)]; e != nil {
			text = append(text, e.line(results)...)
		}
	}
	return fileio.WriteFile(ledgerPath(results), text)
}
