// Package prune makes networks smaller, and so easier to verify: by zeroing the smallest weights
// (Han et al., "Learning both Weights and Connections for Efficient Neural Networks", NeurIPS 2015),
// or by removing the neurons with the smallest batch-norm scales (Liu et al., "Learning Efficient
// Convolutional Networks through Network Slimming", ICCV 2017).
package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// A Method is a way to prune.
type Method string

// The methods.
const (
	ByWeights  Method = "weights" // see [Weights]
	BySlimming Method = "slim"    // see [Slim]
)

// Options tell how to prune.
type Options struct {
	Method   Method  // empty for ByWeights
	Sparsity float64 // the share to remove, from 0 to below 1

	Pretrain int     // epochs under the penalty, before pruning
	Penalty  float64 // on the sum of the magnitudes; 0 for 1e-4 on weights and 1e-3 on scales
	Finetune int     // epochs after pruning

	// Training serves both stages, apart from its Epochs, its Checkpoint and its two penalties.
	Training train.Options
	// Test is the data on which each stage is scored; nil for the training data.
	Test *dataset.Set
	// Progress, if set, takes the place of Training's. The activity is "pre-training" or "fine-tuning".
	Progress func(activity string, p train.Progress)
}

// The names of the stages.
const (
	Original   = "original"
	Pretrained = "pre-trained"
	Pruned     = "pruned"
	Finetuned  = "fine-tuned"
)

// A Stage is the state of the network after one step.
type Stage struct {
	Name string `json:"name"`
	Size
	Test     train.Evaluation `json:"test,omitzero"`      // zero without data
	Training *train.Result    `json:"training,omitempty"` // if the step trained
}

// A Result is a pruned network, and the stages that led to it.
type Result struct {
	Network *network.Network `json:"-"`
	Stages  []Stage          `json:"stages"`
}

// Prune pre-trains, prunes and fine-tunes. If there is no training to do, data may be nil.
func Prune(ctx context.Context, net *network.Network, data *dataset.Set, opts Options) (*Result, error) {
	cut, pre, fine, err := opts.plan()
	if err != nil {
		return nil, err
	}
	if data == nil && opts.Pretrain+opts.Finetune > 0 {
		return nil, errors.New("pre-training and fine-tuning need data")
	}
	if _, err := cut(net, opts.Sparsity); err != nil { // before any time goes into training
		return nil, err
	}
	p := pipeline{Result: Result{Network: net}, data: data, opts: opts}
	if err := p.record(ctx, Original, nil); err != nil {
		return nil, err
	}
	if err := p.train(ctx, "pre-training", Pretrained, pre); err != nil {
		return nil, err
	}
	if p.Network, err = cut(p.Network, opts.Sparsity); err != nil {
		return nil, err
	}
	if err := p.record(ctx, Pruned, nil); err != nil {
		return nil, err
	}
	if err := p.train(ctx, "fine-tuning", Finetuned, fine); err != nil {
		return nil, err
	}
	return &p.Result, nil
}

// plan returns the method's cut, and the options of the training before and after it.
func (o Options) plan() (cut func(*network.Network, float64) (*network.Network, error), pre, fine train.Options, err error) {
	fine = o.Training
	fine.Checkpoint, fine.WeightPenalty, fine.ScalePenalty, fine.KeepZeros = "", 0, 0, true
	pre = fine
	pre.Epochs, pre.KeepLast, pre.Patience, fine.Epochs = o.Pretrain, true, 0, o.Finetune
	pre.Ramp, fine.Ramp = min(pre.Ramp, pre.Epochs), min(fine.Ramp, fine.Epochs)
	switch cmp.Or(o.Method, ByWeights) {
	case ByWeights:
		cut, pre.WeightPenalty = Weights, cmp.Or(o.Penalty, 1e-4)
	case BySlimming:
		cut, pre.ScalePenalty = Slim, cmp.Or(o.Penalty, 1e-3)
	default:
		err = fmt.Errorf("there is no method %q; choose weights or slim", o.Method)
	}
	if o.Pretrain < 0 || o.Finetune < 0 {
		err = errors.New("a number of epochs cannot be negative")
	}
	return cut, pre, fine, err
}

type pipeline struct {
	Result
	data *dataset.Set
	opts Options
}

// train runs one stage of training, whose result is recorded under name.
func (p *pipeline) train(ctx context.Context, activity, name string, opts train.Options) error {
	if opts.Epochs == 0 {
		return nil
	}
	if p.opts.Progress != nil {
		opts.Progress = func(progress train.Progress) { p.opts.Progress(activity, progress) }
	}
	result, err := train.Train(ctx, p.Network, p.data, opts)
	if err != nil {
		return err
	}
	p.Network = result.Network
	return p.record(ctx, name, result)
}

func (p *pipeline) record(ctx context.Context, name string, training *train.Result) (err error) {
	s := Stage{Name: name, Size: Measure(p.Network), Training: training}
	if test := cmp.Or(p.opts.Test, p.data); test != nil {
		s.Test, err = train.Evaluate(ctx, p.Network, test, p.opts.Training)
	}
	p.Stages = append(p.Stages, s)
	return err
}

// threshold returns the magnitude at or below which things go: that at the given share of the
// sorted list, or none for a share of 0. It sorts the list, which is not empty.
func threshold(magnitudes []float64, sparsity float64) (float64, error) {
	if !(sparsity >= 0 && sparsity < 1) {
		return 0, fmt.Errorf("the sparsity is %v; give a share from 0 to below 1, such as 0.9", sparsity)
	}
	if sparsity == 0 {
		return math.Inf(-1), nil
	}
	return ranked(magnitudes, int(sparsity*float64(len(magnitudes)))), nil
}

// ranked returns what sorting would put at place k, in linear time, and overwrites the magnitudes.
// Their bits are in the same order as they are, so it settles those a byte at a time.
func ranked(magnitudes []float64, k int) float64 {
	for shift := 56; shift >= 0; shift -= 8 {
		var counts [256]int
		for _, m := range magnitudes {
			counts[byte(math.Float64bits(m)>>shift)]++
		}
		digit := byte(0)
		for ; k >= counts[digit]; digit++ {
			k -= counts[digit]
		}
		magnitudes = slices.DeleteFunc(magnitudes, func(m float64) bool { return byte(math.Float64bits(m)>>shift) != digit })
	}
	return magnitudes[0]
}

func appendMagnitudes(list []float64, t network.Tensor) []float64 {
	list = slices.Grow(list, t.Len())
	for i := range t.Len() {
		list = append(list, math.Abs(t.At(i)))
	}
	return list
}
