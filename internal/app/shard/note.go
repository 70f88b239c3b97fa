// Package shard keeps track of runs that are cut into shards, or cut short, so that joining or resuming
// their results tells what is missing. A results file has no room for that, so a note lies beside it.
package shard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Share is what one shard of a run is to put in a results file.
type Share struct {
	Run   string `json:"run"` // the same words in all of its shards
	Index int    `json:"index"`
	Count int    `json:"count"` // of the shards; 0 if the run is whole
	Rows  int    `json:"rows"`
	Total int    `json:"total"` // the rows of all shards
	// Owed names each of the Rows. A note without it can only be held to their number.
	Owed []string `json:"owed,omitempty"`
	// List is a hash of the instances that a batch's list names.
	List string `json:"list,omitempty"`
	// Question is a hash of what a robustness run asks.
	Question string `json:"question,omitempty"`
	// Arithmetic is the one that a robustness run asks for: default, real, float32 or float64. The hash does not tell
	// the first two apart. In a note without it, they were the same.
	Arithmetic string `json:"arithmetic,omitempty"`
	// Sources are the files that a robustness run read.
	Sources []Source `json:"sources,omitempty"`
	// These are folders, or empty. A note has their paths, and the sources', from the note's own folder.
	Counterexamples string `json:"counterexamples,omitempty"`
	Suite           string `json:"suite,omitempty"`
	Proofs          string `json:"proofs,omitempty"`
}

// rewritePaths changes the path of each folder and source that s has.
func (s *Share) rewritePaths(change func(string) string) {
	s.Sources = slices.Clone(s.Sources)
	for i := range s.Sources {
		s.Sources[i].Path = change(s.Sources[i].Path)
	}
	for _, folder := range []*string{&s.Counterexamples, &s.Suite, &s.Proofs} {
		if *folder != "" {
			*folder = change(*folder)
		}
	}
}

type note struct {
	Version int     `json:"version"`
	Shares  []Share `json:"shares"`
}

const version = 1

// DefaultArithmetic stands for the arithmetic of a run that names none.
const DefaultArithmetic = "default"

var noteKind = kind.Kind{Name: "a note on shards", Is: kind.JSON(`"shares"`)}

// NotePath returns the place of the note that goes with a results file.
func NotePath(results string) string { return strings.TrimSuffix(results, ".gz") + ".shard" }

// Folder returns the usual place of the counterexamples that go with a results file.
func Folder(results string) string { return stem(results) + "-counterexamples" }

// ProofFolder returns the usual place of the certificates that go with merged results.
func ProofFolder(results string) string { return stem(results) + "-proofs" }

func stem(results string) string {
	results = strings.TrimSuffix(results, ".gz")
	return strings.TrimSuffix(results, filepath.Ext(results))
}

// Record notes that a results file is to hold a share. The file's other runs stay in the note if it is resumed.
func Record(results string, s Share, resumed bool) (err error) {
	var shares []Share
	if resumed {
		if shares, err = Read(results); err != nil {
			return err
		}
	}
	shares = slices.DeleteFunc(shares, func(old Share) bool {
		return old.Run == s.Run && (old.Count != s.Count || old.Index == s.Index)
	})
	if s.Count > 0 {
		shares = append(shares, s)
	}
	return write(results, shares)
}

// Read returns the shares that a results file is noted to hold.
func Read(results string) ([]Share, error) {
	var n note
	path := NotePath(results)
	if err := fileio.ReadJSON(path, &n); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if n.Version != version {
		return nil, fmt.Errorf("%s has format %d, but this Lodestar reads format %d; use the version that wrote it",
			path, n.Version, version)
	}
	for i, s := range n.Shares {
		if s.Index < 1 || s.Index > s.Count || s.Rows < 0 || s.Rows > s.Total {
			return nil, fmt.Errorf("%s is damaged; delete it, and run that shard again", path)
		}
		n.Shares[i].rewritePaths(func(folder string) string {
			if filepath.IsAbs(folder) {
				return folder
			}
			return filepath.Join(filepath.Dir(path), folder)
		})
	}
	return n.Shares, nil
}

// write replaces the note, or removes it if there are no shares.
func write(results string, shares []Share) error {
	path := NotePath(results)
	foreign := noteKind.Check(path)
	if len(shares) == 0 {
		if _, err := os.Lstat(path); err != nil || foreign != nil {
			return nil
		}
		return os.Remove(path)
	}
	if foreign != nil {
		return foreign
	}
	if fileio.IsStream(results) {
		return nil
	}
	n := note{version, slices.Clone(shares)}
	for i := range shares {
		n.Shares[i].rewritePaths(func(folder string) string { return Relative(filepath.Dir(path), folder) })
	}
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return fileio.WriteFile(path, append(data, '\n'))
}

// Relative returns the way from a folder to a path, or the whole path if there is none.
func Relative(folder, path string) string {
	folder, _ = filepath.Abs(folder)
	path, _ = filepath.Abs(path)
	if way, err := filepath.Rel(folder, path); err == nil {
		return filepath.ToSlash(way)
	}
	return path
}
