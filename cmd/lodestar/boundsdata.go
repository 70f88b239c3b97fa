package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/evidence"
	"github.com/lodestar-verifier/lodestar/internal/app/replay"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// sampleFlags are the flags of bounds that go with --data.
type sampleFlags struct {
	data    dataFlags
	scale   train.Scale
	opts    lodestar.SampleBoundsOptions
	count   int
	results string
	report  reportFlag
}

// register adds the flags, and returns their names.
func (f *sampleFlags) register(cmd *cobra.Command) (names []string) {
	own := &cobra.Command{}
	f.data.register(own)
	addPerturbationFlags(own, &f.opts.Epsilon, &f.opts.Perturbation)
	addScaleFlags(own, &f.scale)
	own.Flags().IntVar(&f.count, "samples", 0, "take only the first `n` samples (default: all)")
	own.Flags().StringVar(&f.results, "results", "", "save the range of each output of each sample to a CSV `file`")
	cli.Writes(own, "results", evidence.RangesKind)
	own.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	cmd.Flags().AddFlagSet(own.Flags())
	cli.AcceptAliases(cmd, map[string]string{"epsilon": "eps", "minimize": "minimise", "maximize": "maximise"})
	f.report.registerForVerdicts(cmd)
	return append(names, "report")
}

// boundSamples runs bounds --data.
func (f *boundsFlags) boundSamples(cmd *cobra.Command, model string) error {
	s := &f.samples
	if s.count < 0 {
		return errors.New("--samples cannot be negative")
	}
	if err := cli.CheckOutputs(cmd, []string{model, s.data.path}, "results", "report"); err != nil {
		return err
	}
	if s.results != "" {
		if err := s.data.checkNotData(s.results); err != nil {
			return err
		}
	}
	var net *network.Network
	var data *dataset.Set
	err := run.Within(cmd.Context(), func() (err error) {
		net, data, err = s.load(cmd, model, f.job.Read)
		return err
	})
	if err != nil {
		return err
	}
	if err := evidence.MakeFolder(f.saved, ""); err != nil {
		return err
	}
	s.opts.BoundsOptions, s.opts.Timeout = f.opts, f.job.Timeout
	done := 0
	found := make(chan *lodestar.SampleBoundsReport, 1)
	err = run.WithinAtFirst(cmd.Context(), func(keep func()) error {
		s.opts.Progress = func(lodestar.SampleRange) {
			keep()
			done++
			status.count("samples", done, data.Len())
		}
		result, err := lodestar.SampleBounds(cmd.Context(), net, data, s.opts)
		found <- result
		return err
	})
	if len(found) == 0 {
		return err
	}
	result := <-found
	if result == nil {
		return fmt.Errorf("%s on %s: %w", model, s.data.path, err)
	}
	if err != nil {
		err = fmt.Errorf("interrupted; the table covers only %s of %s", words.Whole(done),
			words.Count(data.Len(), "sample"))
	}
	ranges := evidence.Ranges{SampleBoundsReport: result, Network: net}
	err = errors.Join(err, f.printer.Print(cmd, samplesObject(f.opts.Domain, ranges), ranges.Print),
		f.saveSamples(model, ranges))
	if loose := ranges.Loose(); err == nil && loose > 0 {
		return cli.Unexpected{Err: fmt.Errorf("the bounds hold, but for %s more time, or a wider --gap, may "+
			"give what was asked", words.Count(loose, "sample"))}
	}
	return err
}

func (f *sampleFlags) load(
	cmd *cobra.Command, model string, read format.ModelOptions,
) (*network.Network, *dataset.Set, error) {
	net, err := format.ReadModel(model, read)
	if err == nil {
		net, err = train.Normalize(net, f.scale)
	}
	if err != nil {
		return nil, nil, err
	}
	if !isPerturbed(cmd, net) {
		return nil, nil, errUnperturbed
	}
	data, err := replay.ReadSamples(f.data.path, net, f.data.opts)
	if err != nil {
		return nil, nil, err
	}
	if t := net.Names.Features; t != nil && t.Observed {
		cmd.PrintErrln(run.BoundedBy(t))
	}
	err = checkEpsilon(f.opts.Epsilon, f.opts.Norm, data)
	return net, data.Slice(0, min(cmp.Or(f.count, data.Len()), data.Len())), err
}

// reportedRanges is the most rows that a page is given.
const reportedRanges = 400

func (f *boundsFlags) saveSamples(model string, r evidence.Ranges) (err error) {
	s := &f.samples
	if s.results != "" {
		err = r.Save(s.results)
	}
	if f.saved != "" {
		err = errors.Join(err, r.SaveRegions(f.saved))
	}
	return errors.Join(err, s.report.write(func() []byte {
		widths, _, _ := r.Widths()
		return report.Ranges{
			SampleBoundsReport: r.SampleBoundsReport, Subject: model + " on " + s.data.path, Network: r.Network,
			Rows: r.Rows(reportedRanges), Widths: widths,
		}.Page()
	}))
}

type jsonSample struct {
	Index   int           `json:"index"`
	Outputs replay.Values `json:"outputs"`
	Lower   replay.Values `json:"lower"`
	Upper   replay.Values `json:"upper"`
	Targets replay.Values `json:"targets,omitempty"`
	Loose   bool          `json:"loose,omitempty"`
}

func samplesObject(domain lodestar.Domain, r evidence.Ranges) any {
	samples := []jsonSample{}
	for _, s := range r.Samples {
		samples = append(samples, jsonSample{s.Index, s.Outputs, s.Lower, s.Upper, s.Targets, s.Loose})
	}
	return struct {
		Domain  lodestar.Domain `json:"domain"`
		Within  string          `json:"within"`
		Names   []string        `json:"names,omitempty"`
		Fixed   []string        `json:"fixed,omitempty"`
		Seconds float64         `json:"seconds"`
		Samples []jsonSample    `json:"samples"`
	}{domain, r.Within(), outputNames(r.Network), r.Fixed, r.Seconds, samples}
}
