// Package provenance says what a result is about: which program asked what, of which files, and when. A process runs
// one command, so there is one record, which all of its outputs share.
package provenance

import (
	"bytes"
	"encoding/json"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Record is the provenance of a command's results.
type Record struct {
	Version  string   `json:"version"`
	Revision string   `json:"revision,omitempty"` // of the source, if the build knows it
	Date     string   `json:"date"`               // of the start, in UTC
	Command  []string `json:"command"`            // the arguments, and so each option that is not the default
	// Arithmetic is the one that was asked for, which may be "default". It is empty if the command proves nothing.
	Arithmetic string          `json:"arithmetic,omitempty"`
	Files      []fileio.Source `json:"files"`
}

var current Record

// Begin starts the record. From then on files are hashed as they are read, so call it only if an output needs it.
func Begin(version, arithmetic string, arguments []string) {
	current = Record{
		Version: version, Revision: revision(), Date: time.Now().UTC().Format(time.RFC3339), Command: arguments,
		Arithmetic: arithmetic,
	}
	fileio.Watch()
}

func revision() (text string) {
	if info, known := debug.ReadBuildInfo(); known {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				text = s.Value + text
			} else if s.Key == "vcs.modified" && s.Value == "true" {
				text += "+modified"
			}
		}
	}
	return text
}

// Current returns the record, with the files that have been read so far.
func Current() Record {
	r := current
	r.Files = fileio.Sources()
	return r
}

// AddTo returns the text of a JSON object with the record as its last member, and a newline.
func (r Record) AddTo(object []byte) []byte {
	text, _ := json.Marshal(r) // it holds only strings
	object = bytes.TrimSuffix(bytes.TrimSpace(object), []byte("}"))
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(append(append(object, `"provenance":`...), text...), "}\n"...)
}

// Facts returns all but the files, as names and values for people to read.
func (r Record) Facts() [][2]string {
	arguments := make([]string, len(r.Command))
	for i, word := range r.Command {
		arguments[i] = word
		if word == "" || strings.ContainsFunc(word, func(c rune) bool { return unicode.IsSpace(c) || c == '"' }) {
			arguments[i] = strconv.Quote(word)
		}
	}
	facts := [][2]string{
		{"version", strings.TrimSpace(r.Version + " " + r.Revision)},
		{"date", r.Date},
		{"command", strings.Join(arguments, " ")},
	}
	if r.Arithmetic != "" {
		facts = append(facts, [2]string{"arithmetic", r.Arithmetic})
	}
	return facts
}

// Pairs returns the facts, and then the hash of each file.
func (r Record) Pairs() [][2]string {
	pairs := r.Facts()
	for _, f := range r.Files {
		pairs = append(pairs, [2]string{"sha256 " + f.Path, f.SHA256})
	}
	return pairs
}
