package fileio

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// A Stamp is the state of a file at one time. It takes no reading.
type Stamp struct {
	path string
	info fs.FileInfo // nil unless it was a regular file
}

// StampOf returns the present state of the file at path.
func StampOf(path string) Stamp {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return Stamp{path, info}
	}
	return Stamp{path: path}
}

// Path returns that of the file.
func (s Stamp) Path() string { return s.path }

// IsFile reports whether it was a regular file.
func (s Stamp) IsFile() bool { return s.info != nil }

// Current reports whether the file is a regular one that has not changed since.
func (s Stamp) Current() bool {
	now := StampOf(s.path).info
	return s.info != nil && now != nil &&
		os.SameFile(s.info, now) && s.info.Size() == now.Size() && s.info.ModTime().Equal(now.ModTime())
}

// A Hasher hashes files, each once for as long as it stays the same. The zero value is ready.
type Hasher struct {
	Aside bool // keeps the files out of the [Sources]
	known map[string]stampedSum
}

type stampedSum struct {
	Stamp
	sum string
}

// Sum returns the SHA-256 of the bytes that a file held when it was stamped. It fails if those are gone.
func (h *Hasher) Sum(s Stamp) (string, error) {
	known := h.known[s.path]
	if s.info != nil && !known.Current() {
		sum, err := sumOf(s.path)
		if err != nil {
			return "", err
		}
		known = stampedSum{s, sum}
	}
	if !s.Current() {
		return "", fmt.Errorf("%s is missing, has changed, or is not a regular file", s.path)
	}
	if h.known == nil {
		h.known = map[string]stampedSum{}
	}
	h.known[s.path] = known
	if !h.Aside {
		noteSource(s, known.sum)
	}
	return known.sum, nil
}

func sumOf(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), err
}
