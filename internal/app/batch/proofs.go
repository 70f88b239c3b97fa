package batch

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lodestar-verifier/lodestar/internal/app/dossier"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// openProofs refuses a folder that holds the claims of other lists, unless the run is resumed, as their rows then stay.
func (b *Batch) openProofs(list []*Instance) error {
	if b.Proofs == "" {
		return nil
	}
	if err := dossier.CheckMethod(b.Job.Options.Method); err != nil {
		return err
	}
	b.proofs = dossier.ForWriting(b.Proofs)
	listed := map[string]bool{}
	for _, in := range list {
		listed[in.uniqueStem(b.category)] = true
	}
	return b.proofs.Admit(func(name string) bool { return b.Resume || listed[name] })
}

// withdrawProofs removes the claims of the instances that are to be run, so that none outlives its verdict.
func (b *Batch) withdrawProofs() error {
	if b.proofs == nil {
		return nil
	}
	for _, in := range b.todo {
		if err := b.proofs.Withdraw(in.uniqueStem(b.category)); err != nil {
			return err
		}
	}
	return b.proofs.Create()
}

// certifiedIn reports whether a folder has a certificate for a row, of which e is the entry or nil.
func (e *entry) certifiedIn(f *dossier.Folder, row []string) bool {
	name := instanceOf(row).uniqueStem(fileio.FromText(row[categoryColumn]))
	return e != nil && f.Holds(name, e.question.String(), slices.Collect(maps.Values(e.Files)))
}

// witnessSum returns the hash of a counterexample's file, or "" if that cannot be read.
func witnessSum(path string) string {
	sum, _ := (&fileio.Hasher{Aside: true}).Sum(fileio.StampOf(path))
	return sum
}

// hasWitness reports whether some file among the counterexamples has a hash. A merge may have renamed it.
func (b *Batch) hasWitness(sum string) bool {
	if b.witnesses == nil {
		b.witnesses = map[string]bool{}
		files, _ := os.ReadDir(b.Counterexamples) // a missing folder has none
		for _, file := range files {
			b.witnesses[witnessSum(filepath.Join(b.Counterexamples, file.Name()))] = true
		}
	}
	return b.witnesses[sum]
}
