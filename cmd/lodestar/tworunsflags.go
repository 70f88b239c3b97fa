package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/app/cli"
	"github.com/lodestar-verifier/lodestar/internal/app/pairwise"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/question/nearby"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/property"
	"github.com/lodestar-verifier/lodestar/train"
)

// pairwiseFlags are the flags that the commands about two runs share.
type pairwiseFlags struct {
	question pairwise.Question
	job      run.Job
	expect   string
	printer  cli.Printer
	report   reportFlag
	evidence pairwiseEvidence

	data    dataFlags
	scale   train.Scale
	epsilon float64
	samples int
}

// The default limits, where an answer could take for ever and a partial one is of use.
const (
	bracketTimeout = time.Minute
	sampleTimeout  = 10 * time.Second
)

func newPairwiseFlags(kind pairwise.Kind) *pairwiseFlags {
	return &pairwiseFlags{question: pairwise.Question{Kind: kind}}
}

func (f *pairwiseFlags) register(cmd *cobra.Command) *cobra.Command {
	cmd.RunE = f.run
	flags, o := cmd.Flags(), &f.question.Options
	flags.StringArrayVar(&f.question.Scores, "score", nil,
		"an `output` that counts: its name, or Y_j; repeat it for several (default: all)")
	cli.AddChoiceFlag(cmd, &f.expect, "expect", "exit with status 3 unless this is the `verdict`: holds or fails",
		pairwise.Holds, pairwise.Fails)
	cli.AddSecondsFlag(cmd, &f.job.Timeout, "timeout",
		"limit on solving, or 0 for none (default: 10 for each sample, 60 for a bracket, and otherwise none)")
	f.printer.Register(cmd)
	f.report.registerForVerdicts(cmd)
	flags.Var((*fraction)(&f.epsilon), "eps", "how far each input may move from a sample, such as 0.1 or 2/255")
	flags.IntVar(&f.samples, "samples", 0, "take only the first `n` samples (default: all)")
	f.data.register(cmd)
	addScaleFlags(cmd, &f.scale)
	if f.question.Kind != pairwise.Lipschitz {
		cli.AddArithmeticFlag(cmd, o)
		f.evidence.register(cmd)
	}
	cli.AddLimitFlags(cmd, o)
	flags.Uint64Var(&o.Seed, "seed", 0, "seed of the search, which repeats exactly with --threads 1 on the CPU")
	cli.AddModelFlags(cmd, &f.job.Read)
	cli.AcceptAliases(cmd, map[string]string{"epsilon": "eps"})
	return cmd
}

func (f *pairwiseFlags) run(cmd *cobra.Command, args []string) error {
	models := args[:1]
	if f.question.Kind == pairwise.Equivalent {
		models = args[:2]
	}
	if len(args) > len(models) {
		f.job.Property = args[len(models)]
	}
	if err := f.check(cmd, args); err != nil {
		return err
	}
	if f.data.path == "" { // else the limit is for each sample
		ctx, cancel := f.job.Limit(cmd.Context())
		defer cancel()
		cmd.SetContext(ctx)
	}
	var nets []*network.Network
	var region *property.Query
	err := run.Within(cmd.Context(), func() (err error) {
		nets, region, err = f.load(cmd.Context(), models)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errReadingTooLong
	}
	if err != nil {
		return err
	}
	page := report.TwoRuns{Question: &f.question, Subject: strings.Join(args, ", "), Network: nets[0]}
	var verdict string
	if f.data.path != "" {
		verdict, err = f.askSamples(cmd, nets, page)
	} else {
		verdict, err = f.askOnce(cmd, nets, region, page)
	}
	switch {
	case err != nil:
		return err
	case f.expect != "" && f.expect != verdict:
		return cli.Unexpected{Err: fmt.Errorf("expected %s, but the verdict is %s", f.expect, verdict)}
	case !f.question.HasVerdict() && verdict != pairwise.Bracketed:
		return cli.Unexpected{Err: errors.New("the bracket holds, but is wider than --gap")}
	}
	return nil
}

// check refuses flags that are at odds, and sets the default time limit.
func (f *pairwiseFlags) check(cmd *cobra.Command, args []string) error {
	given, sampled := cmd.Flags().Changed, f.data.path != ""
	switch {
	case sampled && f.job.Property != "":
		return errors.New("a property and --data each give a region; leave one out")
	case !sampled && slices.ContainsFunc([]string{"eps", "samples", "mean", "std"}, given):
		return errors.New("--eps, --samples, --mean and --std are for samples; name them with --data")
	case f.samples < 0:
		return errors.New("--samples cannot be negative")
	case given("gap") && (f.question.HasVerdict() || !(f.question.Gap > 0)):
		return errors.New("--gap takes a positive share, and is for a bracket alone")
	case f.expect != "" && !f.question.HasVerdict():
		return errors.New("a bracket neither holds nor fails; for --expect, give a limit too")
	case f.evidence != pairwiseEvidence{} && (sampled || !f.question.HasVerdict()):
		return errors.New("a certificate is for one claim on one region; give a limit, and leave out --data")
	case given("timeout"):
	case sampled:
		f.job.Timeout = sampleTimeout
	case f.question.Brackets():
		f.job.Timeout = bracketTimeout
	}
	outputs := []string{"report"}
	if f.evidence.proof != "" {
		outputs = append(outputs, "proof")
	}
	return cli.CheckOutputs(cmd, append(slices.Clone(args), f.data.path, f.evidence.check), outputs...)
}

// load reads the models, and the property if there is one.
func (f *pairwiseFlags) load(ctx context.Context, models []string) ([]*network.Network, *property.Query, error) {
	var nets []*network.Network
	var region *property.Query
	if f.job.Property != "" {
		f.job.Models = []run.Model{{Path: models[0]}}
		q, loaded, err := f.job.Load(ctx)
		if err != nil {
			return nil, nil, err
		}
		nets, region = loaded[:1], q
	}
	for _, path := range models[len(nets):] {
		net, _, err := format.ReadModelContext(ctx, path, f.job.Read)
		if err != nil {
			return nil, nil, err
		}
		nets = append(nets, net)
	}
	return nets, region, nil
}

// featureRegion returns the query that gives every valid input of a model.
func featureRegion(net *network.Network) (*property.Query, error) {
	t := net.Names.Features
	if t == nil {
		return nil, errors.New("give the region: a property, --features with a range for each input, or --data with --eps")
	}
	var b property.Builder
	valid, err := t.Region(&b, property.X)
	if err != nil {
		return nil, err
	}
	q, err := b.Build(property.Flat(net.Inputs(), net.Outputs()), valid)
	if err != nil {
		return nil, err
	}
	return t.Label(q, 0), nil
}

func (f *pairwiseFlags) askOnce(
	cmd *cobra.Command, nets []*network.Network, region *property.Query, page report.TwoRuns,
) (verdict string, err error) {
	if region == nil {
		region, err = featureRegion(nets[0])
	}
	if err := cmp.Or(err, f.question.Prepare(lodestar.Compile(nets...), nets[0].Features())); err != nil {
		return "", err
	}
	if !f.question.Brackets() {
		f.question.Options.Progress = status.solver()
	}
	a, err := f.evidence.around(&f.question, func() (*pairwise.Answer, error) { return f.ask(cmd.Context(), region) })
	if errors.Is(err, lodestar.ErrRejected) {
		object := map[string]any{"valid": false, "reason": err.Error()}
		return "", errors.Join(cli.Unexpected{Err: err}, f.printer.Print(cmd, object, cli.Line("rejected")))
	}
	if a == nil {
		return "", fmt.Errorf("%s: %w", page.Subject, err)
	}
	printed := f.printer.Print(cmd, a, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s\n%s\n", a.Verdict, a.Sentence)
		cmd.PrintErrf("(%.3f s, %s)\n", a.Seconds, words.Count(a.Nodes, "subproblem"))
		return cmp.Or(err, f.question.WritePairs(w, a))
	})
	return a.Verdict, errors.Join(err, printed, f.report.write(func() []byte { return page.Page(region, a) }))
}

func (f *pairwiseFlags) ask(ctx context.Context, region *property.Query) (*pairwise.Answer, error) {
	ctx, cancel := f.job.Limit(ctx)
	defer cancel()
	var a *pairwise.Answer
	err := run.Within(ctx, func() (err error) {
		a, err = f.question.Ask(ctx, region)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("the time ran out before there was anything to report; raise --timeout")
	} else if err != nil {
		return nil, err
	}
	return a, nil
}

// askSamples asks about the ball round each sample. If it is interrupted, it reports those that are done.
func (f *pairwiseFlags) askSamples(cmd *cobra.Command, nets []*network.Network, page report.TwoRuns) (string, error) {
	space, err := f.space(cmd, nets)
	if err != nil {
		return "", err
	}
	count := min(cmp.Or(f.samples, math.MaxInt), space.Data.Len())
	var answers []*pairwise.Answer
	for index := 0; index < count && err == nil; index++ {
		status.count("samples", index, count)
		var a *pairwise.Answer
		a, err = f.askSample(cmd.Context(), space, index)
		if err == nil {
			answers = append(answers, a)
		} else {
			err = fmt.Errorf("sample %d: %w", index, err)
		}
	}
	if len(answers) == 0 {
		return "", cmp.Or(err, fmt.Errorf("%s has no samples", f.data.path))
	}
	study := pairwise.NewStudy(answers)
	if err != nil && study.Verdict != pairwise.Fails {
		study.Verdict = pairwise.Unknown
	}
	printed := f.printer.Print(cmd, study, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s\n%s\n", study.Verdict, study.Sentence)
		return cmp.Or(err, pairwise.WriteTable(w, study.Table()))
	})
	page.Subject += " on " + f.data.path
	return study.Verdict, errors.Join(err, printed, f.report.write(func() []byte { return page.StudyPage(study) }))
}

func (f *pairwiseFlags) askSample(ctx context.Context, space *nearby.Space, index int) (*pairwise.Answer, error) {
	around, err := space.Around(index)
	if err != nil {
		return nil, err
	}
	region, err := around.Query(space.Limit(), nearby.Anything)
	if err != nil {
		return nil, err
	}
	a, err := f.ask(ctx, region)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	a.Sample = &index
	return a, nil
}

// space reads the data, puts its scale before each of the networks, and prepares the question.
func (f *pairwiseFlags) space(cmd *cobra.Command, nets []*network.Network) (*nearby.Space, error) {
	if !cmd.Flags().Changed("eps") && !nets[0].Names.Features.HasEpsilons() {
		return nil, errors.New("say how far a sample may move: give --eps, or --features with an epsilon for some inputs")
	}
	first, data, err := withData(cmd, nets[0], f.scale, f.data)
	if err != nil {
		return nil, err
	}
	scaled := []*network.Network{first}
	for _, net := range nets[1:] {
		net, err = train.Normalize(net, f.scale)
		if err != nil {
			return nil, err
		}
		scaled = append(scaled, net)
	}
	space := &nearby.Space{Network: first, Epsilon: f.epsilon, Data: data}
	if f.question.Kind == pairwise.Fair {
		space.Network, err = withFreeFeatures(first, f.question.Features)
	}
	if err := cmp.Or(err, checkEpsilon(f.epsilon, property.LInf, data)); err != nil {
		return nil, err
	}
	if err := space.Fit(data); err != nil {
		return nil, err
	}
	return space, f.question.Prepare(lodestar.Compile(scaled...), space.Names())
}

// withFreeFeatures returns a network whose features let some move over their whole ranges from any sample.
func withFreeFeatures(net *network.Network, names []string) (*network.Network, error) {
	if net.Names.Features == nil {
		return nil, errors.New("the range of a protected feature is not known; give it with --features")
	}
	free, table := *net, *net.Names.Features
	table.Inputs = slices.Clone(table.Inputs)
	free.Names.Features = &table
	for _, name := range names {
		inputs, err := pairwise.FindInputs(net, &table, name)
		if err != nil {
			return nil, err
		}
		for _, i := range inputs {
			in := &table.Inputs[i]
			width := in.Max - in.Min
			if math.IsInf(width, 0) {
				return nil, fmt.Errorf("%.40q has no finite range; give it one with --features", in.Name)
			}
			width *= 2 // so that rounding leaves out neither end
			in.Epsilon = &width
		}
	}
	return &free, nil
}
