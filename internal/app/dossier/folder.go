package dossier

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

const (
	claimEnding       = ".claim"
	certificateEnding = ".cert"
	copies            = "files" // holds a folder for each copy, named after its contents
	tagLength         = 16      // of those names, in hex digits
)

// A Folder holds claims, their certificates, and one copy of each file that they are about.
type Folder struct {
	Path   string
	hasher fileio.Hasher
}

func (f *Folder) file(name string) string { return filepath.Join(f.Path, filepath.FromSlash(name)) }

func (f *Folder) claimPath(name string) string { return f.file(name + claimEnding) }

func (f *Folder) certificatePath(name string) string { return f.file(name + certificateEnding) }

// ForWriting returns a folder whose files stay out of the run's provenance.
func ForWriting(path string) *Folder { return &Folder{Path: path, hasher: fileio.Hasher{Aside: true}} }

// Names returns those of the claims, in order. A folder that does not exist has none.
func (f *Folder) Names() (names []string, _ error) {
	entries, err := os.ReadDir(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if name, isClaim := strings.CutSuffix(e.Name(), claimEnding); isClaim {
			names = append(names, name)
		}
	}
	return names, err
}

// Admit refuses a folder with claims other than those that belong, which would be taken for this run's.
func (f *Folder) Admit(belongs func(name string) bool) error {
	names, err := f.Names()
	for _, name := range names {
		if !belongs(name) {
			return fmt.Errorf("%s holds %s, which is of another run; delete the folder, "+
				"or name a new one with --proofs", f.Path, name+claimEnding)
		}
	}
	return err
}

// Create makes the folder, unless it exists.
func (f *Folder) Create() error { return os.MkdirAll(f.Path, 0o777) }

// Withdraw removes a claim and its certificate, if the folder has them. It refuses to remove other kinds of file.
func (f *Folder) Withdraw(name string) error {
	claim, certificate := f.claimPath(name), f.certificatePath(name)
	err := claimKind.Check(claim)
	if !fileio.StampOf(claim).IsFile() { // else the other file is this claim's, however damaged
		err = cmp.Or(err, kind.Certificate.Check(certificate))
	}
	if err != nil {
		return err
	}
	for _, path := range []string{certificate, claim} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// intact returns the claim of a name, or nil unless its certificate and its copies are as they were written.
func (f *Folder) intact(name string) *Claim {
	c, err := f.claim(name)
	if err != nil || c.Missing != "" || !f.has(f.certificatePath(name), c.Certificate) || f.checkCopies(c) != nil {
		return nil
	}
	return c
}

// Intact reports whether a claim, its certificate and its copies are as they were written.
func (f *Folder) Intact(name string) bool { return f.intact(name) != nil }

// Holds reports whether the folder has an intact claim of that name, for a question about files with these hashes.
// It does not check the certificate.
func (f *Folder) Holds(name, question string, sums []string) bool {
	c := f.intact(name)
	if c == nil || c.Question != question {
		return false
	}
	distinct := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	return slices.Equal(distinct(slices.Collect(maps.Values(c.Files))), distinct(sums))
}

// CheckMethod refuses a method that writes no certificates.
func CheckMethod(m lodestar.Method) error {
	if !m.GrowsTree() {
		return fmt.Errorf("--method %s writes no certificates; leave out that or --proofs", m)
	}
	return nil
}

// Prove runs a job. After an unsat the folder has its claim and, unless the outcome is Unsaved, its certificate.
// A job that no certificate can cover still gets its verdict.
func (f *Folder) Prove(ctx context.Context, name, question string, j *run.Job) *run.Outcome {
	var stamps []fileio.Stamp
	for _, path := range j.Files() {
		stamps = append(stamps, fileio.StampOf(path))
	}
	certified := *j
	certified.Proof = f.certificatePath(name)
	out := certified.Run(ctx)
	if refusal := out.Err; refusal != nil && out.Query != nil {
		if out = j.Run(ctx); out.Word() == "unsat" {
			out.Unsaved = fmt.Errorf("%w: %w", lodestar.ErrNoCertificate, refusal)
		}
	}
	if out.Word() != "unsat" {
		return out
	}
	c := &Claim{
		Name: name, Question: question, Reading: run.ReadingOf(j.Read), Arithmetic: string(j.Options.Arithmetic),
		Files: map[string]string{}, Empty: out.Empty,
	}
	if out.Unsaved != nil {
		c.Missing = out.Unsaved.Error()
	}
	if err := f.lodge(c, j, stamps, out.Weights); err != nil {
		out.Unsaved = fmt.Errorf("%w: %w", lodestar.ErrNoCertificate, err)
	}
	return out
}

// lodge copies the files of a job, which had these stamps, and then saves their claim.
func (f *Folder) lodge(c *Claim, j *run.Job, stamps []fileio.Stamp, weights []run.Weights) (err error) {
	if c.Property, err = f.keep(c, stamps[0], nil); err != nil {
		return err
	}
	for i, m := range j.Models {
		own := slices.DeleteFunc(slices.Clone(weights), func(w run.Weights) bool { return w.Model != i })
		copied, err := f.keep(c, stamps[1+i], own)
		if err != nil {
			return err
		}
		c.Models = append(c.Models, Model{m.Name, copied})
	}
	if c.Missing == "" {
		c.Certificate, err = f.hasher.Sum(fileio.StampOf(f.certificatePath(c.Name)))
	}
	if err != nil {
		return err
	}
	return f.save(c)
}

// keep copies a file with the weights that lie beside it, adds them to a claim, and returns the copy's path.
func (f *Folder) keep(c *Claim, main fileio.Stamp, weights []run.Weights) (string, error) {
	group := append([]run.Weights{{Name: filepath.Base(main.Path()), Stamp: main}}, weights...)
	sums := make([]string, len(group))
	for i, member := range group {
		var err error
		if sums[i], err = f.hasher.Sum(member.Stamp); err != nil {
			return "", err
		}
	}
	home := homeOf(sums...)
	for i, member := range group {
		name := path.Join(home, filepath.ToSlash(member.Name))
		c.Files[name] = sums[i]
		if err := f.copyIn(member.Stamp.Path(), name, sums[i]); err != nil {
			return "", err
		}
	}
	return path.Join(home, group[0].Name), nil
}

// homeOf returns the place for files that have these hashes. For one file it is the start of its own hash.
func homeOf(sums ...string) string {
	tag := sums[0]
	if len(sums) > 1 {
		tag = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(sums, ""))))
	}
	return path.Join(copies, tag[:tagLength])
}

// Store puts a file that exists only in memory where its copy would go, and returns its path and its hash.
func (f *Folder) Store(name string, data []byte) (file, sum string, err error) {
	sum = fmt.Sprintf("%x", sha256.Sum256(data))
	file = f.file(path.Join(homeOf(sum), name))
	if f.has(file, sum) {
		return file, sum, nil
	}
	return file, sum, cmp.Or(os.MkdirAll(filepath.Dir(file), 0o777), fileio.WriteFile(file, data))
}

func (f *Folder) has(file, sum string) bool {
	found, err := f.hasher.Sum(fileio.StampOf(file))
	return err == nil && found == sum
}

// copyIn copies a file to a place in the folder, unless that has the given hash already.
func (f *Folder) copyIn(from, name, sum string) error {
	to := f.file(name)
	if sum != "" && f.has(to, sum) {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return fileio.Stream(to, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

// Gather copies in the claims of other folders, with all that they need. It refuses to hold any others.
func (f *Folder) Gather(paths []string) error {
	sources := map[string]*Folder{}
	for _, path := range paths {
		from := &Folder{Path: path}
		names, err := from.Names()
		if err != nil {
			return err
		}
		for _, name := range names {
			if sources[name] == nil || fileio.Same(sources[name].Path, f.Path) { // a shard's is the newer
				sources[name] = from
			}
		}
	}
	if err := cmp.Or(f.Admit(func(name string) bool { return sources[name] != nil }), f.Create()); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if from := sources[name]; !fileio.Same(from.Path, f.Path) {
			if err := f.adopt(from, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Folder) adopt(from *Folder, name string) error {
	c, err := from.claim(name)
	if err != nil {
		return err
	}
	if err := f.Withdraw(name); err != nil {
		return err
	}
	files := maps.Clone(c.Files)
	if c.Missing == "" {
		files[name+certificateEnding] = ""
	}
	for file, sum := range files {
		if err := f.copyIn(from.file(file), file, sum); err != nil {
			return err
		}
	}
	return f.save(c)
}
