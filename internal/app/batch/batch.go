// Package batch verifies the instances of a VNN-COMP list in one process, saving results as it goes.
package batch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/dossier"
	"github.com/lodestar-verifier/lodestar/internal/app/kind"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// Config says how to run a list.
type Config struct {
	Job             run.Job // the settings of every instance; its Timeout caps theirs
	Results         string
	Counterexamples string        // a folder; by default, one named after Results
	Proofs          string        // a folder for a certificate of each unsat; empty for none
	Expected        *Expectations // nil for none
	// An existing results file is refused, unless it is resumed or overwritten. Resuming keeps the
	// verdicts that are of the same files and question, and runs the other instances.
	Resume, Overwrite bool
	Shard             lodestar.Shard
	// Start, if set, hands a job to others and returns a way to wait for it. All start before any is awaited.
	Start func(context.Context, *run.Job) (wait func(context.Context) *run.Outcome)
}

// A Batch is a list that is ready to run.
type Batch struct {
	Config
	Inputs []string // the list, and the files that it names
	Totals Totals   // of this list's instances so far, resumed ones too
	// These count the earlier rows that are run again: those of other files or of another question, and
	// those of which that cannot be told.
	Stale, Unchecked int
	Uncertified      int // earlier verdicts that are run again for their certificates or counterexamples

	folder, category string
	share            shard.Share
	instances, todo  []*Instance     // of this shard; and those that are to be run
	proofs           *dossier.Folder // nil for none
	witnesses        map[string]bool // the hashes of earlier counterexamples; nil until asked for
	journal          journal
	hasher           fileio.Hasher
	unlock           func()
}

// Open reads a list and any results to resume from. It claims the results file until [Batch.Close].
func Open(path string, config Config) (*Batch, error) {
	list, err := readList(path)
	if err != nil {
		return nil, err
	}
	b := &Batch{Config: config, folder: filepath.Dir(path), Totals: newTotals(config.Results)}
	if b.category, err = category(b.folder); err != nil {
		return nil, err
	}
	b.Counterexamples = cmp.Or(b.Counterexamples, shard.Folder(b.Results))
	b.Job.Recent = new(run.Recent)
	b.Inputs = []string{path}
	for _, in := range list {
		b.Inputs = append(b.Inputs, b.job(in).Files()...)
	}
	if err := b.Expected.fit(path, list); err != nil {
		return nil, err
	}
	b.Inputs = append(b.Inputs, b.Expected.Files()...)
	if err := b.openProofs(list); err != nil {
		return nil, err
	}
	if err := fileio.CheckOutput(b.Results, b.Inputs...); err != nil {
		return nil, err
	}
	b.instances = share(slices.Clone(list), b.Shard)
	b.todo = slices.Clone(b.instances)
	b.Totals.Instances = len(b.todo)
	b.share = shard.Share{
		Run: b.category + "/" + filepath.Base(path), Index: b.Shard.Index, Count: b.Shard.Count,
		Rows: len(b.todo), Total: len(list), List: digest(list), Counterexamples: b.Counterexamples,
		Proofs: b.Proofs,
	}
	for _, in := range b.todo {
		b.share.Owed = append(b.share.Owed, nameOf(resultRow(b.category, in, "", 0)))
	}
	if b.unlock, err = fileio.Lock(b.Results); err != nil {
		return nil, err
	}
	if err := b.plan(list); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// plan settles what is to be run, and refuses to save that over files of other kinds.
func (b *Batch) plan(list []*Instance) error {
	b.journal = journal{path: b.Results, entries: ledger{}}
	rows, err := b.earlierRows()
	if err != nil {
		return err
	}
	others, err := b.resume(rows)
	if err != nil {
		return err
	}
	nameWitnesses(b.category, append(list, others...))
	for _, in := range b.todo {
		if err := kind.Counterexample.Check(filepath.Join(b.Counterexamples, in.witness)); err != nil {
			return err
		}
	}
	return ledgerKind.Check(ledgerPath(b.Results))
}

// Close lets other runs have the results file.
func (b *Batch) Close() { b.unlock() }

// category names a benchmark after its folder, looking past one that only gives the VNN-LIB version.
func category(folder string) (string, error) {
	folder, err := filepath.Abs(folder)
	if name := filepath.Base(folder); name == "1.0" || name == "2.0" {
		folder = filepath.Dir(folder)
	}
	return filepath.Base(folder), err
}

// Remaining returns the number of instances that Run will verify.
func (b *Batch) Remaining() int { return len(b.todo) }

func (b *Batch) job(in *Instance) *run.Job {
	return in.job(b.folder, b.Job)
}

// job returns j with the instance's files and limit, for a list in folder.
func (in *Instance) job(folder string, j run.Job) *run.Job {
	j.Property = locate(folder, in.Property)
	j.Models = slices.Clone(in.models)
	j.AllowEqual = true
	for i := range j.Models {
		j.Models[i].Path = locate(folder, j.Models[i].Path)
	}
	if in.timeout > 0 && (j.Timeout == 0 || in.timeout < j.Timeout) {
		j.Timeout = in.timeout
	}
	return &j
}

// Run verifies the remaining instances in order, and calls report once each is saved. It stops early
// only if ctx ends or results cannot be saved. Its error also tells of instances that were bad.
func (b *Batch) Run(ctx context.Context, report func(*Instance, *run.Outcome)) (err error) {
	if err := b.withdrawProofs(); err != nil {
		return err
	}
	if err := shard.Record(b.Results, b.share, b.Resume); err != nil {
		return err
	}
	if err := b.journal.open(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.journal.close()) }()
	waits := b.start(ctx)
	for i, in := range b.todo {
		out := &run.Outcome{Err: in.err, Interrupted: ctx.Err() != nil}
		if in.err == nil && !out.Interrupted {
			out = waits[i](ctx)
		}
		if out.Interrupted {
			return errors.New("interrupted; run the same command with --resume to go on")
		}
		if err := b.save(in, out); err != nil {
			return err
		}
		b.Totals.add(out.Word(), findingOf(out))
		in.outcome = caseOf(out)
		report(in, out)
		out.Settle(ctx)
	}
	if n := b.Totals.Counts["error"]; n > 0 {
		return fmt.Errorf("%d of %d instances ended in an error; mend them and use --resume", n, b.Totals.Instances)
	}
	return nil
}

// start returns for each remaining instance a way to get its outcome.
func (b *Batch) start(ctx context.Context) (waits []func(context.Context) *run.Outcome) {
	for _, in := range b.todo {
		in.stamps = b.stamps(in) // all first, since Start may read a file once for many jobs
	}
	for _, in := range b.todo {
		switch j := b.job(in); {
		case b.proofs != nil:
			waits = append(waits, func(ctx context.Context) *run.Outcome {
				return b.proofs.Prove(ctx, in.uniqueStem(b.category), questionOf(j).String(), j)
			})
		case b.Start == nil || in.err != nil || ctx.Err() != nil:
			waits = append(waits, j.Run)
		default:
			waits = append(waits, b.Start(ctx, j))
		}
	}
	return waits
}

// save puts an outcome in the place of the instance's earlier row. An error, as when a file is out of
// reach, does not replace a verdict that may still hold.
func (b *Batch) save(in *Instance, out *run.Outcome) error {
	if in.earlier.stays() && out.Err != nil {
		return nil
	}
	if err := b.saveWitness(in, out); err != nil {
		return err
	}
	row := resultRow(b.category, in, out.Word(), out.Elapsed)
	if err := b.journal.add(row, b.entry(in, out, row)); err != nil {
		return err
	}
	if in.earlier.stays() {
		b.journal.rows[in.row] = nil
	}
	return nil
}

// saveWitness writes the counterexample, if there is one, without the verdict's line. It removes one that
// an earlier run left, if a proof or a change shows that to be of other files.
func (b *Batch) saveWitness(in *Instance, out *run.Outcome) error {
	path := filepath.Join(b.Counterexamples, in.witness)
	outdated := out.Word() == "unsat" || in.earlier == stale && out.Counterexample == nil
	if _, err := os.Lstat(path); err == nil && outdated {
		return os.Remove(path)
	}
	if out.Counterexample == nil {
		return nil
	}
	var text bytes.Buffer
	if err := errors.Join(os.MkdirAll(b.Counterexamples, 0o777),
		vnnlib.WriteAssignment(&text, out.Query, out.Values())); err != nil {
		return err
	}
	return fileio.WriteFile(path, text.Bytes())
}
