package train

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/compute/kernel"
	"github.com/lodestar-verifier/lodestar/network"
)

// A Loss measures how wrong an output is.
type Loss string

// The losses. With none given, a network that has an output for each class uses CrossEntropy, and
// any other SquaredError.
const (
	CrossEntropy  Loss = "cross-entropy"
	SquaredError  Loss = "mse" // the mean over the outputs
	AbsoluteError Loss = "mae" // the mean over the outputs
)

// A Score sums up how a network does on some samples.
type Score struct {
	Samples int     `json:"samples"`
	Loss    float64 `json:"loss"`
	// Accuracy is the share of samples whose label scores above every other class. It is 0 in regression.
	Accuracy float64 `json:"accuracy"`
	// RobustAccuracy is the share that the attack or the intervals of robust training left correct.
	// It is an estimate, not a proof.
	RobustAccuracy float64 `json:"robust_accuracy,omitempty"`
}

func (s *Score) add(t Score) {
	*s = Score{s.Samples + t.Samples, s.Loss + t.Loss, s.Accuracy + t.Accuracy, s.RobustAccuracy + t.RobustAccuracy}
}

// mean turns sums over the samples into means.
func (s Score) mean() Score {
	n := float64(max(s.Samples, 1))
	return Score{s.Samples, s.Loss / n, s.Accuracy / n, s.RobustAccuracy / n}
}

// A task is a data set that fits a network, and the loss between them.
type task struct {
	*dataset.Set
	loss   Loss
	scores network.Value // the tensor that the loss reads
	wide   bool          // the network takes its targets from Targets64
}

func newTask(net *network.Network, data *dataset.Set, loss Loss) (t task, err error) {
	if data.Len() == 0 || data.Labels == nil && data.Targets == nil {
		return t, errors.New("the data set has no labelled samples")
	}
	if t.Set, err = fit(net, data); err != nil {
		return t, err
	}
	t.scores = net.Out[0]
	t.wide = net.Type == network.Float64 && data.Targets64 != nil
	t.loss, err = chooseLoss(loss, data, net.Outputs())
	if t.loss == CrossEntropy {
		if logits, ok := net.Logits(); ok {
			t.scores = logits
		}
	}
	return t, err
}

func chooseLoss(loss Loss, data *dataset.Set, outputs int) (Loss, error) {
	if loss == "" {
		loss = SquaredError
		if data.Labels != nil && (outputs > 1 || data.Targets == nil) {
			loss = CrossEntropy
		}
	}
	switch {
	case !slices.Contains([]Loss{CrossEntropy, SquaredError, AbsoluteError}, loss):
		return "", fmt.Errorf("there is no loss %q; choose cross-entropy, mse or mae", loss)
	case loss == CrossEntropy && data.Labels == nil:
		return "", errors.New("cross-entropy needs classes, but the targets are not whole numbers from 0; use the loss mse")
	case loss == CrossEntropy && outputs < max(2, data.ClassCount()):
		return "", fmt.Errorf("the data has %d classes, but the last layer has %d outputs; give it one for each class",
			max(2, data.ClassCount()), outputs)
	case loss != CrossEntropy && data.Targets == nil:
		return "", fmt.Errorf("the loss %s needs numbers as targets, but the data has named classes; use cross-entropy",
			loss)
	case loss != CrossEntropy && outputs != data.TargetSize:
		return "", fmt.Errorf("each sample has %d targets, but the last layer has %d outputs; "+
			"give it one for each target", data.TargetSize, outputs)
	}
	return loss, nil
}

// judge returns the loss of a sample's outputs y, and 1 if they classify it correctly. It replaces
// y by the gradient.
func (t task) judge(y []float64, sample int) (loss, correct float64) {
	if t.loss == CrossEntropy {
		return crossEntropy(y, t.Labels[sample])
	}
	n := float64(len(y))
	for j := range y {
		miss := y[j] - t.target(sample, j)
		if t.loss == SquaredError {
			loss, y[j] = loss+miss*miss/n, 2*miss/n
		} else {
			loss, y[j] = loss+math.Abs(miss)/n, sign(miss)/n
		}
	}
	return loss, 0
}

// target returns what output j should be for a sample.
func (t task) target(sample, j int) float64 {
	if t.wide {
		return t.Targets64[sample*t.TargetSize+j]
	}
	return float64(t.Target(sample)[j])
}

// negligible is a probability that counts as zero, so that gradients do not become subnormal and slow.
const negligible = 1e-12

func crossEntropy(y []float64, label int) (loss, correct float64) {
	top := slices.Max(y)
	own := y[label]
	sum := 0.0
	correct = 1
	for j, v := range y {
		if j != label && !(v < own) {
			correct = 0
		}
		y[j] = math.Exp(v - top)
		sum += y[j]
	}
	for j := range y {
		y[j] /= sum
		if y[j] < negligible {
			y[j] = 0
		}
	}
	y[label]--
	return math.Log(sum) + top - own, correct
}

// worse returns the direction in which the loss of output j rises most from y.
func (t task) worse(y float64, j, sample int) float64 {
	if t.loss == CrossEntropy && j == t.Labels[sample] || t.loss != CrossEntropy && y < t.target(sample, j) {
		return -1
	}
	return 1
}

// score returns the sums of a batch's losses and correct answers, at the worst corner of out if it
// has a radius. It adds scale times the gradient to that of out, unless scale is 0.
func score[T kernel.Float](m *machine[T], t task, batch []int, out box[T], scale float64) (loss, correct float64) {
	y, sides := make([]float64, out[point].rows), make([]float64, out[point].rows)
	for lane, sample := range batch {
		for j := range y {
			y[j] = float64(out[point].value[j*m.width+lane])
			if out[radius] != nil {
				sides[j] = t.worse(y[j], j, sample)
				y[j] += sides[j] * float64(out[radius].value[j*m.width+lane])
			}
		}
		l, c := t.judge(y, sample)
		loss, correct = loss+l, correct+c
		for j := 0; j < len(y) && scale != 0; j++ {
			out[point].grad[j*m.width+lane] += T(scale * y[j])
			if out[radius] != nil {
				out[radius].grad[j*m.width+lane] += T(scale * y[j] * sides[j])
			}
		}
	}
	return loss, correct
}
