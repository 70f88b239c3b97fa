package serve

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/app/report"
	"github.com/lodestar-verifier/lodestar/internal/app/run"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
)

// A study is what is asked about the samples of a data set.
type study struct {
	Model            handle
	Inputs, Labels   part
	Pixels           bool // the inputs lie in [0, 1], and stay there
	Columns, Classes []string
	Epsilon          float64
	Target           *int
}

// load returns the model and the data.
func (s *study) load(c *call) (*model, *dataset.Set, error) {
	m, err := c.model(s.Model)
	if err != nil {
		return nil, nil, err
	}
	inputs, labels := c.floats(s.Inputs), c.floats(s.Labels)
	size := m.network.Inputs()
	if len(inputs) != len(labels)*size {
		return nil, nil, fmt.Errorf("there are %s but %s",
			words.Count(len(inputs)/size, "sample"), words.Count(len(labels), "label"))
	}
	if s.Pixels && s.Epsilon > 1 {
		return nil, nil, fmt.Errorf("the inputs are clipped to [0, 1], so an epsilon of %v covers them all; "+
			"for that many grey levels write %[1]v / 255", s.Epsilon)
	}
	for i, x := range inputs {
		if rounded := m.network.Type.Round(x); math.IsNaN(x) || math.IsInf(rounded, 0) {
			return nil, nil, fmt.Errorf("input %d of sample %d is %v; fill it in, or leave the sample out", i%size, i/size, x)
		} else if s.Pixels && (x < 0 || x > 1) {
			return nil, nil, fmt.Errorf("input %d of sample %d is %v, outside the range from 0 to 1 that it is "+
				"clipped to; give the samples in that range, or leave out clip", i%size, i/size, x)
		}
	}
	data := &dataset.Set{
		Shape: []int{size}, Inputs: network.Tensor{F64: inputs}.Float32s(), Inputs64: inputs, Image: s.Pixels,
		InputColumns: s.Columns, Classes: s.Classes,
	}
	if len(m.network.In) == 1 {
		data.Shape = m.network.Layers[m.network.In[0]].Shape
	}
	for i, label := range labels {
		if label != math.Trunc(label) || label < 0 || label >= dataset.MaxClasses {
			return nil, nil, fmt.Errorf("the label of sample %d is %v; number the classes from 0", i, label)
		}
		data.Labels = append(data.Labels, int(label))
	}
	return m, data, nil
}

type robustnessArgs struct {
	Study study
	solverOptions
	Radius    bool
	Precision float64
}

// An examination is the record of a study, from which its page is drawn.
type examination struct {
	Samples []lodestar.Sample
	Seconds float64
}

func robustness(c *call, a *robustnessArgs) (object, error) {
	options, invalid := a.options(c)
	m, data, err := a.Study.load(c)
	if err := cmp.Or(invalid, err); err != nil {
		return nil, err
	}
	due := data.Len()
	for _, label := range data.Labels {
		if a.Study.Target != nil && label == *a.Study.Target {
			due--
		}
	}
	count := c.counter("samples", due)
	r, err := m.compiled.Robustness(c.ctx, data, lodestar.RobustnessOptions{
		RadiusOptions: lodestar.RadiusOptions{Options: options, Timeout: a.Timeout.duration(), Precision: a.Precision},
		Epsilon:       a.Study.Epsilon, Target: a.Study.Target, Radius: a.Radius,
		Progress: func(lodestar.Sample) { count() },
	})
	if err != nil {
		return nil, err
	}
	var inputs, outputs []float64
	for _, s := range r.Samples {
		if s.Counterexample != nil {
			inputs = append(inputs, s.Counterexample.Inputs...)
			outputs = append(outputs, s.Counterexample.Outputs...)
		}
	}
	reply := object{"report": r, "sentence": summary(r), "inputs": c.attach(inputs...), "outputs": c.attach(outputs...)}
	reply["record"], err = c.keep(examination{withoutPoints(r.Samples), r.Seconds})
	return reply, err
}

// withoutPoints returns samples without their counterexamples, which the client has already.
func withoutPoints(samples []lodestar.Sample) []lodestar.Sample {
	samples = slices.Clone(samples)
	for i, s := range samples {
		samples[i].Counterexample = nil
		if s.Bracket != nil {
			bracket := *s.Bracket
			bracket.Counterexample = nil
			samples[i].Bracket = &bracket
		}
	}
	return samples
}

func summary(r *lodestar.RobustnessReport) string {
	var counts []string
	for _, status := range []lodestar.Status{lodestar.Attacked, lodestar.Undecided, lodestar.Misclassified} {
		counts = append(counts, words.Whole(r.Count(status))+" "+string(status))
	}
	text := fmt.Sprintf("Certified %s of %s within %.6g; %s (%.2f s).", words.Whole(r.Count(lodestar.Certified)),
		words.Count(len(r.Samples), "sample"), r.Epsilon, strings.Join(counts, ", "), r.Seconds)
	if n := r.Proofs[lodestar.ArithmeticReal]; n > 0 {
		text += fmt.Sprintf(" For %s the proof is in real arithmetic only. %s", words.Count(n, "sample"), run.RealCaveat)
	}
	return text
}

type robustnessPageArgs struct {
	Study           study
	Record          part
	Inputs, Outputs part // of the counterexamples, in order
}

func robustnessPage(c *call, a *robustnessPageArgs) (object, error) {
	var record examination
	m, data, err := a.Study.load(c)
	if err := cmp.Or(err, c.recall(a.Record, &record)); err != nil {
		return nil, err
	}
	options := lodestar.RobustnessOptions{Epsilon: a.Study.Epsilon, Target: a.Study.Target}
	r, err := lodestar.NewRobustnessReport(m.network, data, options)
	if err != nil {
		return nil, err
	}
	r.Samples, r.Seconds = record.Samples, record.Seconds
	inputs, outputs := c.floats(a.Inputs), c.floats(a.Outputs)
	for i, s := range r.Samples {
		if s.Status == lodestar.Attacked {
			found := &lodestar.Counterexample{Inputs: inputs[:m.network.Inputs()], Outputs: outputs[:m.network.Outputs()]}
			inputs, outputs = inputs[len(found.Inputs):], outputs[len(found.Outputs):]
			r.Samples[i].Counterexample = found
		}
	}
	r.Total()
	page := report.Robustness{RobustnessReport: r, Subject: m.name, Network: m.network, Data: data, Target: a.Study.Target}
	return object{"page": c.attachBytes(page.Page())}, nil
}
