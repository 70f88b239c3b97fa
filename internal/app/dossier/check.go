package dossier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
)

// A Finding is what the checker makes of one claim.
type Finding struct {
	Name       string      `json:"name"`
	Valid      bool        `json:"valid"`
	Reason     string      `json:"reason,omitempty"`     // why not
	Arithmetic string      `json:"arithmetic,omitempty"` // that the certificate covers
	Steps      int64       `json:"steps,omitempty"`
	Models     []Model     `json:"models,omitempty"`
	Property   string      `json:"property,omitempty"`
	Reading    run.Reading `json:"reading,omitzero"`
	Empty      string      `json:"empty_region,omitempty"` // found afresh, whatever the claim says

	files   map[string]string
	weights []run.Weights // that the check read
}

// String returns a line that names the files which were checked, and another for any reason or options.
func (d Finding) String() string {
	var files []string
	for _, m := range d.Models {
		files = append(files, words.Printable(m.Path))
	}
	files = append(files, words.Printable(cmp.Or(d.Property, d.Name)))
	text := fmt.Sprintf("valid     %-7s  %s", d.Arithmetic, strings.Join(files, "  "))
	if !d.Valid {
		text = fmt.Sprintf("rejected  %-7s  %s\n  %s", "", strings.Join(files, "  "), words.Printable(d.Reason))
	}
	if d.Empty != "" {
		text += "\n  the input region is empty: " + words.Printable(d.Empty)
	}
	if options := d.Reading.String(); options != "" {
		text += "\n  read with " + options
	}
	return text
}

// Check checks each claim against the folder's own copies, and calls report as it goes. The certificates must cover
// the given arithmetic, if any. The error is for a folder that cannot be checked at all, or the end of ctx.
func (f *Folder) Check(ctx context.Context, arithmetic lodestar.Arithmetic, report func(Finding)) ([]Finding, error) {
	names, err := f.Names()
	if err != nil {
		return nil, err
	} else if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no claims; batch --proofs and robustness --proofs write one for each unsat",
			f.Path)
	}
	c := &checker{Folder: f, arithmetic: arithmetic}
	var findings []Finding
	for _, name := range names {
		d := Finding{Name: name}
		err := c.check(ctx, &d)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if d.Valid = err == nil; !d.Valid {
			d.Reason = err.Error()
		}
		findings = append(findings, d)
		report(d)
	}
	return findings, nil
}

type checker struct {
	*Folder
	arithmetic lodestar.Arithmetic
	recent     *run.Recent
	reading    string // with which the recent models were read
}

func (k *checker) check(ctx context.Context, d *Finding) error {
	c, err := k.claim(d.Name)
	if err != nil {
		return err
	}
	d.Models, d.Property, d.Reading, d.files = c.Models, c.Property, c.Reading, c.Files
	if c.Missing != "" {
		return errors.New(c.Missing)
	}
	j, err := k.job(c)
	if err := cmp.Or(err, k.checkCopies(c)); err != nil {
		return err
	}
	if k.recent == nil || k.reading != c.Reading.String() {
		k.recent, k.reading = new(run.Recent), c.Reading.String()
	}
	j.Recent = k.recent
	j.Options.Arithmetic = cmp.Or(k.arithmetic, lodestar.Arithmetic(c.Arithmetic))
	checked, err := j.Check(ctx)
	d.Arithmetic, d.Steps = checked.Arithmetic, checked.Steps
	d.Empty, d.weights = checked.Empty, checked.Weights
	return err
}

func (f *Folder) checkCopies(c *Claim) error {
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		if !f.has(f.file(name), c.Files[name]) {
			return fmt.Errorf("%s is missing, or is not the file that the claim was made for", f.file(name))
		}
	}
	return nil
}

// Covers reports whether some valid finding is about files with the same bytes as a job's, external weights
// included, read in the same way. It goes by no name in the folder. A proof of an empty region covers nothing.
func (f *Folder) Covers(findings []Finding, j *run.Job) (bool, error) {
	var sums []string
	for _, file := range j.Files() {
		sum, err := f.hasher.Sum(fileio.StampOf(file))
		if err != nil {
			return false, err
		}
		sums = append(sums, sum)
	}
	reading := run.ReadingOf(j.Read).String()
	for _, d := range findings {
		if !d.Valid || d.Empty != "" || len(d.Models) != len(j.Models) {
			continue
		}
		same := d.files[d.Property] == sums[0] && d.Reading.String() == reading
		for i, m := range d.Models {
			same = same && m.Network == j.Models[i].Name && d.files[m.Path] == sums[1+i] &&
				f.sameWeights(d, i, j.Models[i])
		}
		if same {
			return true, nil
		}
	}
	return false, nil
}

// sameWeights reports whether a model has beside it the external weights that a finding's i-th model read.
func (f *Folder) sameWeights(d Finding, i int, m run.Model) bool {
	return !slices.ContainsFunc(d.weights, func(w run.Weights) bool {
		if w.Model != i {
			return false
		}
		sum, err := f.hasher.Sum(w.Stamp)
		return err != nil || !f.has(m.Beside(w.Name), sum)
	})
}
