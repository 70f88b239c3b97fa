package run

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/progress"
	"github.com/lodestar-verifier/lodestar/internal/model/problem"
	"github.com/lodestar-verifier/lodestar/internal/solve"
	"github.com/lodestar-verifier/lodestar/proof"
)

// loadWithSources is load, and hashes the files meanwhile. The models' sums are sorted, so that the
// order in which they were named does not matter.
func (j *Job) loadWithSources(ctx context.Context, out *Outcome) (s proof.Sources, err error) {
	if l := j.Loaded; l != nil {
		out.Query, out.Networks = l.Query, l.Networks
		return l.Sources, nil
	}
	files := j.Files()
	sums := make([]string, len(files))
	var group errgroup.Group
	for i, path := range files {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			const remedy = "save it as a file"
			return s, fmt.Errorf("%s can be read only once, so no certificate can be bound to it; %s", path, remedy)
		}
		group.Go(func() (err error) {
			sums[i], err = sum(ctx, path)
			return err
		})
	}
	err = j.load(ctx, out)
	if unread := group.Wait(); err == nil {
		err = unread
	}
	slices.Sort(sums[1:])
	return proof.Sources{Property: sums[0], Models: slices.Compact(sums[1:])}, err
}

func sum(ctx context.Context, path string) (string, error) {
	f, err := fileio.OpenContext(fileio.Aside(ctx), path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// runWithProof is Run for a job with a Proof file, which only an unsat replaces. If the file cannot be
// written, the verdict stands.
func (j *Job) runWithProof(ctx context.Context) *Outcome {
	var out *Outcome
	unproved := errors.New("no proof")
	err := fileio.Stream(j.Proof, func(w io.Writer) error {
		streaming, file := *j, &patientWriter{w: w}
		streaming.Options.Proof = file
		out = streaming.run(ctx)
		if out.Word() != "unsat" || out.Unsaved != nil {
			return unproved
		}
		return file.err
	})
	if out == nil { // the file did not open
		out = j.run(ctx)
	}
	if err != nil && err != unproved && out.Word() == "unsat" {
		out.Unsaved = fmt.Errorf("%w: %w", lodestar.ErrNoCertificate, err)
	}
	return out
}

// A patientWriter keeps its first error for later, so that a full disk does not end the search.
type patientWriter struct {
	w   io.Writer
	err error
}

func (p *patientWriter) Write(data []byte) (int, error) {
	if p.err == nil {
		_, p.err = p.w.Write(data)
	}
	return len(data), nil
}

// ErrRejected is in the error for a certificate that was read, and does not prove the property.
var ErrRejected = errors.New("is not accepted")

// A Checked is what an accepted certificate proves.
type Checked struct {
	proof.Summary
	// Empty tells which constraints clash, if no input is in the region. The proof then says nothing of the model.
	Empty   string
	Weights []Weights // the external data of the models
}

// Check loads the job's files and checks the certificate in its Proof file against them.
func (j *Job) Check(ctx context.Context) (Checked, error) {
	f, err := os.Open(j.Proof)
	if err != nil {
		return Checked{}, err
	}
	defer f.Close()
	fileio.Note(j.Proof)
	var in Outcome
	sources, err := j.loadWithSources(ctx, &in)
	if err != nil {
		return Checked{}, err
	}
	progress.Report(ctx, "checking", 0, 0)
	o := lodestar.Options{Sources: sources, Arithmetic: j.Options.Arithmetic}
	summary, err := lodestar.CheckAll(ctx, in.Networks, in.Query, f, o)
	if _, unread := errors.AsType[*os.PathError](err); unread || err != nil && ctx.Err() != nil {
		return Checked{}, err
	} else if err != nil {
		return Checked{}, fmt.Errorf("%s %w: %w", j.Proof, ErrRejected, err)
	}
	empty, err := emptyRegion(ctx, &in, j.Options.Arithmetic)
	return Checked{summary, empty, in.Weights}, err
}

// emptyRegion returns what a verification of the same files finds of their region.
func emptyRegion(ctx context.Context, in *Outcome, asked lodestar.Arithmetic) (string, error) {
	arithmetic := cmp.Or(problem.Arithmetic(asked), problem.Strongest)
	set, err := problem.NewIn(ctx, in.Networks, in.Query, arithmetic, runtime.GOMAXPROCS(0))
	if err != nil {
		return "", err
	}
	return solve.EmptyRegion(ctx, set), context.Cause(ctx)
}
