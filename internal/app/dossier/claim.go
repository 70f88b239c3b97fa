// Package dossier keeps a folder of certificates that stands alone. Each certificate lies beside a claim, which names
// the copies of the model and the property that it is about. The folder has no index, so runs can share it.
package dossier

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

const (
	claimFormat  = "lodestar-claim"
	claimVersion = 1
)

var claimKind = kind.Kind{Name: "a claim", Is: kind.JSON(`"` + claimFormat + `"`)}

// A Claim says what the certificate of the same name proves. Its paths lead from its folder, with slashes.
type Claim struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Name    string `json:"-"` // of its file, without the ending

	Models   []Model           `json:"models"`
	Property string            `json:"property"`
	Files    map[string]string `json:"files"` // the SHA-256 of those, and of external weights, as stored
	Reading  run.Reading       `json:"reading,omitzero"`
	// Arithmetic is the one that was asked for, if any. The checker holds the certificate to it.
	Arithmetic string `json:"arithmetic,omitempty"`
	// Question stands for all of the above that is no file. It only tells a later run that it asks the same.
	Question string `json:"question,omitempty"`
	// Empty tells which constraints clash, if no input is in the region. It is for people: the checker finds out itself.
	Empty string `json:"empty_region,omitempty"`
	// Certificate is the SHA-256 of that file as it was written, so that a later run can tell that it is whole.
	Certificate string `json:"certificate,omitempty"`
	// Missing tells why an unsat has no certificate.
	Missing string `json:"missing,omitempty"`
}

// A Model is the file for a declared network. A single model needs no name.
type Model struct {
	Network string `json:"network,omitempty"`
	Path    string `json:"path"`
}

// claim reads the claim of a name. It refuses one that leads out of the folder, or leaves a file without a hash.
func (f *Folder) claim(name string) (*Claim, error) {
	c, path := &Claim{Name: name}, f.claimPath(name)
	if err := fileio.ReadJSON(path, c); err != nil {
		return nil, err
	}
	if c.Format != claimFormat || c.Version != claimVersion {
		return nil, fmt.Errorf("%s is not a claim of format %d; use the version of Lodestar that wrote it",
			path, claimVersion)
	}
	outside := func(file string) bool { return !filepath.IsLocal(filepath.FromSlash(file)) }
	unhashed := func(m Model) bool { return c.Files[m.Path] == "" }
	if len(c.Models) == 0 || slices.ContainsFunc(c.Models, unhashed) || c.Files[c.Property] == "" ||
		slices.ContainsFunc(slices.Collect(maps.Keys(c.Files)), outside) {
		return nil, fmt.Errorf("%s must name a model and a property inside its folder, with their hashes; "+
			"write the folder again", path)
	}
	return c, nil
}

func (f *Folder) save(c *Claim) error {
	c.Format, c.Version = claimFormat, claimVersion
	text, _ := json.MarshalIndent(c, "", "  ") // strings and integers cannot fail
	return fileio.WriteFile(f.claimPath(c.Name), append(text, '\n'))
}

// job returns the one that checks a claim.
func (f *Folder) job(c *Claim) (j *run.Job, err error) {
	j = &run.Job{Property: f.file(c.Property), Proof: f.certificatePath(c.Name), AllowEqual: true}
	for _, m := range c.Models {
		j.Models = append(j.Models, run.Model{Name: m.Network, Path: f.file(m.Path)})
	}
	j.Read, err = c.Reading.Options()
	return j, err
}
