package fileio

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A draft is a new file that may come to replace its target. Where the system allows, it has no name
// until then, so a process that is killed leaves nothing behind.
type draft struct {
	*os.File
	target string
	name   string // empty while it has none
}

func newDraft(target string) (*draft, error) {
	if f, err := openUnnamed(filepath.Dir(target)); err == nil {
		return &draft{File: f, target: target}, nil
	}
	return newNamedDraft(target)
}

func newNamedDraft(target string) (d *draft, err error) {
	d = &draft{target: target, name: nameBeside(target)}
	d.File, err = os.OpenFile(d.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return d, err
}

func nameBeside(path string) string {
	return filepath.Join(filepath.Dir(path), fmt.Sprintf(".lodestar-%x.tmp", rand.Uint64()))
}

// commit puts the draft in its target's place.
func (d *draft) commit() (err error) {
	if d.name == "" {
		d.name = nameBeside(d.target) // a link cannot replace a file
		err = link(d.File, d.name)
	}
	if err = cmp.Or(err, d.Close()); err == nil {
		err = os.Rename(d.name, d.target)
	}
	if err == nil {
		d.name = ""
	}
	return err
}

// discard removes the draft, unless it was committed.
func (d *draft) discard() {
	d.Close()
	if d.name != "" {
		os.Remove(d.name)
	}
}
