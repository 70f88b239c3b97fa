package serve

import (
	"cmp"
	"errors"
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
	"github.com/lodestar-verifier/lodestar/property"
)

// A study is what is asked about the samples of a data set.
type study struct {
	Model            handle
	Inputs, Labels   part
	Pixels           bool // the inputs lie in [0, 1], and stay there
	Columns, Classes []string
	Shape            []int // of one sample, as the user has it
	Epsilon          *float64
	lodestar.Perturbation
	Target *int
}

func (s *study) options() lodestar.RobustnessOptions {
	return lodestar.RobustnessOptions{
		Epsilon: *cmp.Or(s.Epsilon, new(0.0)), Perturbation: s.Perturbation, Target: s.Target,
	}
}

// maxChannels is the most that an image is taken to have.
const maxChannels = 4

// layOut gives samples that are in the model's order the shape of a data set's images, if theirs is plain.
func (s *study) layOut(data *dataset.Set, model network.Shape) {
	squeeze := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
	}
	shape := squeeze(model)
	isFlat := len(shape) < 2
	if isFlat {
		shape = squeeze(s.Shape)
	}
	switch {
	case network.Shape(shape).Size() != data.Size():
	case len(shape) == 2:
		data.Shape = []int{1, shape[0], shape[1]}
	case len(shape) == 3 && shape[0] <= maxChannels && shape[2] > maxChannels:
		data.Shape = shape
	case len(shape) == 3 && shape[0] > maxChannels && shape[2] == 3 && !isFlat: // the study moves the channels back
		data.Shape = []int{3, shape[0], shape[1]}
		size, last := data.Size(), slices.Clone(data.Inputs64)
		for i, x := range last {
			sample, pixel := i/size, i%size/3
			data.Inputs64[sample*size+i%3*size/3+pixel] = x
		}
	}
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
	if s.Epsilon == nil && s.Perturbation == (lodestar.Perturbation{Norm: s.Norm}) && !m.network.Names.Features.HasEpsilons() {
		return nil, nil, errors.New("say how far the inputs may move: give epsilon, patch, brightness or contrast")
	}
	if s.Pixels && s.Norm == property.LInf && s.options().Epsilon > 1 {
		return nil, nil, fmt.Errorf("the inputs are clipped to [0, 1], so an epsilon of %v covers them all; "+
			"for that many grey levels write %[1]v / 255", *s.Epsilon)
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
		Shape: []int{size}, Inputs64: inputs, Image: s.Pixels,
		InputColumns: s.Columns, Classes: s.Classes,
	}
	if s.Pixels && len(m.network.In) == 1 {
		s.layOut(data, m.network.Layers[m.network.In[0]].Shape)
	}
	data.Inputs = network.Tensor{F64: data.Inputs64}.Float32s()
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
	o := a.Study.options()
	o.RadiusOptions = lodestar.RadiusOptions{Options: options, Timeout: a.Timeout.duration(), Precision: a.Precision}
	o.Radius, o.Progress = a.Radius, func(lodestar.Sample) { count() }
	r, err := m.compiled.Robustness(c.ctx, data, o)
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
	text := fmt.Sprintf("Certified %s of %s within %s; %s (%.2f s).", words.Whole(r.Count(lodestar.Certified)),
		words.Count(len(r.Samples), "sample"), r.Within(), strings.Join(counts, ", "), r.Seconds)
	if n := r.Proofs[lodestar.ArithmeticReal]; n > 0 {
		text += fmt.Sprintf(" For %s the proof is in real arithmetic only. %s", words.Count(n, "sample"), run.RealCaveat)
	}
	if r.Fixed != nil {
		text += " These features could not move: " + strings.Join(r.Fixed, ", ") + "."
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
	r, err := lodestar.NewRobustnessReport(m.network, data, a.Study.options())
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
