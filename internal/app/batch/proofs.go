package batch

import (
	"maps"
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
