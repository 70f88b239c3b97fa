package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A Store is a folder that every machine can reach, with files named by the hashes of their contents.
type Store string

// A Hash is the SHA-256 of a file, in hexadecimal.
type Hash string

func hashOf(data []byte) Hash {
	sum := sha256.Sum256(data)
	return Hash(hex.EncodeToString(sum[:]))
}

// Create makes the folder if it is missing.
func (s Store) Create() error { return os.MkdirAll(string(s), 0o777) }

// path stays inside the folder whatever h is.
func (s Store) path(h Hash) string { return filepath.Join(string(s), filepath.Clean("/"+string(h))) }

// put also mends a file that is damaged.
func (s Store) put(data []byte) (Hash, error) {
	h := hashOf(data)
	if _, err := s.get(h); err == nil {
		return h, nil
	}
	return h, fileio.WriteFile(s.path(h), data)
}

func (s Store) get(h Hash) ([]byte, error) {
	data, err := os.ReadFile(s.path(h))
	if err != nil {
		return nil, fmt.Errorf("%w; give the submitter and every worker the same shared folder as --store", err)
	}
	if hashOf(data) != h {
		return nil, fmt.Errorf("%s is damaged: its contents do not have that hash; submit the query again", s.path(h))
	}
	return data, nil
}

// lacks reports whether a part is missing or damaged. The whole query needs no file.
func (s Store) lacks(part Hash) bool {
	_, err := s.get(part)
	return part != "" && err != nil
}

// putReading stores the options with which models are read. The defaults need no file.
func (s Store) putReading(o format.ModelOptions) (Hash, error) {
	text := run.ReadingOf(o).String()
	if text == "" {
		return "", nil
	}
	return s.put([]byte(text))
}

func (s Store) getReading(h Hash) (o format.ModelOptions, _ error) {
	if h == "" {
		return o, nil
	}
	data, err := s.get(h)
	if err != nil {
		return o, err
	}
	var r run.Reading
	if err := json.Unmarshal(data, &r); err != nil {
		return o, err
	}
	return r.Options()
}
