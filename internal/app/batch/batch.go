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
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/app/shard"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// Config says how to run a list.
type Config struct {
	Job             run.Job // the settings of every instance; its Timeout caps theirs
	Results         string
	Counterexamples string // a folder; by default, one named after Results
	// An existing results file is refused, unless it is resumed or overwritten. Resuming keeps its
	// verdicts and runs the other instances, those that ended in an error among them.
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

	folder, category string
	share            shard.Share
	todo             []*Instance
	kept             [][]string // the rows that the results file starts with
}

// Open reads a list and any results to resume from. It writes nothing.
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
	b.Inputs = []string{path}
	for _, in := range list {
		b.Inputs = append(b.Inputs, b.job(in).Files()...)
	}
	if err := fileio.CheckOutput(b.Results, b.Inputs...); err != nil {
		return nil, err
	}
	rows, err := b.earlierRows()
	if err != nil {
		return nil, err
	}
	b.todo = share(slices.Clone(list), b.Shard)
	b.Totals.Instances = len(b.todo)
	b.share = shard.Share{
		Run: b.category + "/" + filepath.Base(path), Index: b.Shard.Index, Count: b.Shard.Count,
		Rows: len(b.todo), Total: len(list), Counterexamples: b.Counterexamples,
	}
	nameWitnesses(b.category, append(list, b.resume(rows)...))
	return b, nil
}

// earlierRows returns what the results file holds, if that is to be kept.
func (b *Batch) earlierRows() ([][]string, error) {
	data, err := shard.Earlier(b.Results, b.Resume, b.Overwrite)
	if data == nil || err != nil {
		return nil, err
	}
	rows, err := parseResults(data)
	if err != nil {
		return nil, fmt.Errorf("cannot resume %s: %w; name the earlier run's file with --results", b.Results, err)
	}
	return rows, nil
}

// category names a benchmark after its folder, looking past one that only gives the VNN-LIB version.
func category(folder string) (string, error) {
	folder, err := filepath.Abs(folder)
	if name := filepath.Base(folder); name == "1.0" || name == "2.0" {
		folder = filepath.Dir(folder)
	}
	return filepath.Base(folder), err
}

// resume sets aside the instances that have verdicts, and drops this category's errors, whose rows in
// the list may since have been mended. Other rows stay; it returns those that have counterexamples.
func (b *Batch) resume(rows [][]string) (others []*Instance) {
	type key [preparationColumn]string
	waiting := map[key][]*Instance{}
	for _, in := range b.todo {
		k := key(resultRow(b.category, in, "", 0))
		waiting[k] = append(waiting[k], in)
	}
	done := map[*Instance]bool{}
	for _, row := range rows {
		switch same, word := waiting[key(row)], row[wordColumn]; {
		case word == "error" && row[categoryColumn] == asText(b.category):
			continue
		case len(same) > 0:
			done[same[0]], waiting[key(row)] = true, same[1:]
			b.Totals.Counts[word]++
		case word == "sat":
			other := &Instance{Model: strings.TrimPrefix(row[modelColumn], "'"), Property: strings.TrimPrefix(row[propertyColumn], "'")}
			other.models, _ = ParseModels(other.Model) // it was read once before
			others = append(others, other)
		}
		b.kept = append(b.kept, row)
	}
	b.todo = slices.DeleteFunc(b.todo, func(in *Instance) bool { return done[in] })
	return others
}

// Remaining returns the number of instances that Run will verify.
func (b *Batch) Remaining() int { return len(b.todo) }

func (b *Batch) job(in *Instance) *run.Job {
	j := b.Job
	j.Property, j.Models, j.AllowEqual = locate(b.folder, in.Property), slices.Clone(in.models), true
	for i := range j.Models {
		j.Models[i].Path = locate(b.folder, j.Models[i].Path)
	}
	if in.timeout > 0 && (j.Timeout == 0 || in.timeout < j.Timeout) {
		j.Timeout = in.timeout
	}
	return &j
}

// Run verifies the remaining instances in order, and calls report once each is saved. It stops early
// only if ctx ends or results cannot be saved. Its error also tells of instances that were bad.
func (b *Batch) Run(ctx context.Context, report func(*Instance, *run.Outcome)) (err error) {
	if err := shard.Record(b.Results, b.share, b.Resume); err != nil {
		return err
	}
	if err := fileio.WriteCSV(b.Results, b.kept); err != nil {
		return err
	}
	results, err := os.OpenFile(b.Results, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, results.Close()) }()
	waits := b.start(ctx)
	for i, in := range b.todo {
		out := &run.Outcome{Err: in.err, Interrupted: ctx.Err() != nil}
		if in.err == nil && !out.Interrupted {
			out = waits[i](ctx)
		}
		if out.Interrupted {
			return errors.New("interrupted; run the same command with --resume to go on")
		}
		if err := b.saveWitness(in, out); err != nil {
			return err
		}
		if _, err := results.Write(fileio.EncodeCSV(resultRow(b.category, in, out.Word(), out.Elapsed))); err != nil {
			return err
		}
		b.Totals.Counts[out.Word()]++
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
		if j := b.job(in); b.Start == nil || in.err != nil || ctx.Err() != nil {
			waits = append(waits, j.Run)
		} else {
			waits = append(waits, b.Start(ctx, j))
		}
	}
	return waits
}

// saveWitness writes the counterexample, if there is one, without the verdict's line. A proof
// removes one that an earlier run left, which is of a model or a property that has changed.
func (b *Batch) saveWitness(in *Instance, out *run.Outcome) error {
	path := filepath.Join(b.Counterexamples, in.witness)
	if _, err := os.Lstat(path); err == nil && out.Word() == "unsat" {
		return os.Remove(path)
	}
	if out.Counterexample == nil {
		return nil
	}
	var text bytes.Buffer
	if err := errors.Join(os.MkdirAll(b.Counterexamples, 0o777), vnnlib.WriteAssignment(&text, out.Query, out.Values())); err != nil {
		return err
	}
	return fileio.WriteFile(path, text.Bytes())
}
