package run

import (
	"context"
	"errors"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/proof"
	"github.com/lodestar-verifier/lodestar/property"
)

// Loaded is what a job would read from its files, for one that has it in memory. Its paths are then only names.
type Loaded struct {
	Query    *property.Query
	Networks []*network.Network // one for each that Query declares
	Model    *lodestar.Model    // of those
	Bounded  bool               // as in an [Outcome]
	Sources  proof.Sources      // for a certificate
}

func (l *Loaded) solve(ctx context.Context, out *Outcome, o lodestar.Options) (err error) {
	out.Query, out.Networks = l.Query, l.Networks
	out.Bounded = l.Bounded
	o.Sources = l.Sources
	out.Result, err = l.Model.Verify(ctx, l.Query, o)
	if errors.Is(err, lodestar.ErrNoCertificate) {
		out.Unsaved = err
		return nil
	}
	return err
}
