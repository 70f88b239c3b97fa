package evidence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/app/dossier"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
)

// Certify gives each proof of a report a certificate in the study's folder, unless an earlier run has. It proves
// the query again from the files that it saves there, since those are what a checker will read.
func (s *Study) Certify(ctx context.Context, r *lodestar.RobustnessReport, progress func(done, due int)) error {
	c := certifier{study: s, report: r, folder: dossier.ForWriting(s.Proofs), recent: new(run.Recent)}
	var first error
	lacking := 0
	for i, sample := range r.Samples {
		progress(i, len(r.Samples))
		for _, q := range queries(r, sample) {
			if q.verdict != lodestar.Unsat {
				continue
			}
			err := c.certify(fileio.Aside(ctx), sample, q)
			if ctx.Err() != nil {
				return errors.New("interrupted before each proof had its certificate")
			}
			if err == nil {
				continue
			}
			if lacking++; first == nil {
				first = fmt.Errorf("sample %d: %w", sample.Index, err)
			}
		}
	}
	if first != nil {
		return fmt.Errorf("%s lacks %s; %w", s.Proofs, words.Count(lacking, "certificate"), first)
	}
	return nil
}

type certifier struct {
	study  *Study
	report *lodestar.RobustnessReport
	folder *dossier.Folder
	recent *run.Recent

	net             *network.Network // the last one stored
	model, modelSum string           // its file
}

func (c *certifier) certify(ctx context.Context, s lodestar.Sample, q query) error {
	net, query, err := c.report.Query(s.Index, q.epsilon)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := errors.Join(c.store(net), vnnlib.Write(&text, query)); err != nil {
		return err
	}
	name, o := q.name(c.report, s), c.study.Options
	property, sum, err := c.folder.Store(name+".vnnlib", text.Bytes())
	if err != nil || c.folder.Holds(name, string(o.Arithmetic), []string{c.modelSum, sum}) {
		return err
	}
	out := c.folder.Prove(ctx, name, string(o.Arithmetic), &run.Job{
		Property: property, Models: []run.Model{{Path: c.model}}, Timeout: ample(o.Timeout), Options: o.Options,
		Recent: c.recent,
	})
	defer out.Settle(ctx)
	if out.Err == nil && out.Word() != "unsat" {
		return fmt.Errorf("the search that was to write it ended in %s", out.Word())
	}
	return errors.Join(out.Err, out.Unsaved)
}

func (c *certifier) store(net *network.Network) error {
	if net == c.net {
		return nil
	}
	data, err := onnx.Encode(net)
	if err != nil {
		return err
	}
	if c.model, c.modelSum, err = c.folder.Store(suiteModel, data); err == nil {
		c.net = net
	}
	return err
}

// CheckProofs refuses a folder that lacks an intact certificate for some sample that the tables have a proof for.
func (t Totals) CheckProofs(f *dossier.Folder) error {
	names, err := f.Names()
	if err != nil {
		return err
	}
	certified := map[int]bool{}
	for _, name := range names {
		var index int
		if _, err := fmt.Sscanf(name, "sample_%d_", &index); err == nil && f.Intact(name) {
			certified[index] = true
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(t.proved), func(index int) bool { return certified[index] })
	if len(lacking) == 0 {
		return nil
	}
	return fmt.Errorf("%s lacks %s, such as that of %s; resume each shard with --proofs, and merge again", f.Path,
		words.Count(len(lacking), "certificate"), nameOf(lacking[0]))
}
