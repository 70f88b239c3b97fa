package batch

import (
	"errors"
	"os"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A journal is a results file and its ledger, which grow a row at a time.
type journal struct {
	path    string
	rows    [][]string // nil where one was withdrawn
	entries ledger

	results, sources *os.File // the second is nil if the first is a stream
}

// open starts the files with the rows so far.
func (j *journal) open() (err error) {
	if err := j.entries.save(j.path, j.rows); err != nil {
		return err
	}
	j.results, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil || fileio.IsStream(j.path) {
		return err
	}
	if j.sources, err = os.OpenFile(ledgerPath(j.path), os.O_WRONLY|os.O_APPEND, 0); err != nil {
		j.results.Close()
	}
	return err
}

// add saves a row, after its entry if it has one.
func (j *journal) add(row []string, e *entry) error {
	if e != nil {
		j.entries[e.claim] = e
		if _, err := j.sources.Write(e.line(j.path)); err != nil {
			return err
		}
	}
	j.rows = append(j.rows, row)
	_, err := j.results.Write(fileio.EncodeCSV(row))
	return err
}

// close takes the rows that were withdrawn out of the file.
func (j *journal) close() error {
	err := j.results.Close()
	if j.sources != nil {
		err = errors.Join(err, j.sources.Close())
	}
	left := slices.DeleteFunc(slices.Clone(j.rows), func(row []string) bool { return row == nil })
	if len(left) < len(j.rows) {
		err = errors.Join(err, j.entries.save(j.path, left))
	}
	return err
}
