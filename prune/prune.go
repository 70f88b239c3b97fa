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

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// A Method is a way to prune.
type Method string

// The methods.
const (
	// ByWeights zeroes the weights of dense layers and convolutions that are smallest in the whole
	// network, and any that tie with them. Biases stay.
	ByWeights Method = "weights"
	// BySlimming removes the neurons, or channels, whose batch-norm scales are smallest in the whole
	// network. Each layer keeps at least one. A batch norm counts if it follows a dense layer or a
	// convolution, and leads to just one other through only activations, pooling, dropout and flattening.
	BySlimming Method = "slim"
)

// Options tell how to prune.
type Options struct {
	Method   Method  // empty for ByWeights
	Sparsity float64 // the share to remove, from 0 to below 1

	Pretrain int     // epochs under the penalty, before pruning
	Penalty  float64 // on the sum of the magnitudes; 0 for 1e-4 on weights and 1e-3 on scales
	Finetune int     // epochs after pruning

	// Training serves both stages, apart from its Epochs and its two penalties. Its Checkpoint holds both.
	Training train.Options
	// Test is the data on which each stage is scored; nil for the training data.
	Test *dataset.Set
	// Progress, if set, takes the place of Training's. The activity is "pre-training" or "fine-tuning".
	Progress func(activity string, p train.Progress)
}

// A Stage is the state of the network after one step.
type Stage struct {
	Name string `json:"name"` // "original", "pre-trained", "pruned" or "fine-tuned"
	Size
	Test     train.Evaluation `json:"test,omitzero"`      // zero without data
	Training *train.Result    `json:"training,omitempty"` // if the step trained
}

// A Result is a pruned network, and the stages that led to it.
type Result struct {
	Network *network.Network `json:"-"`
	Stages  []Stage          `json:"stages"`
}

// Prune pre-trains, prunes and fine-tunes. If there is no training to do, data may be nil. If ctx
// ends during fine-tuning, it returns the cause and also the best pruned network so far.
func Prune(ctx context.Context, net *network.Network, data *dataset.Set, opts Options) (*Result, error) {
	cut, pre, fine, err := opts.plan()
	if err != nil {
		return nil, err
	}
	if data == nil && opts.Pretrain+opts.Finetune > 0 {
		return nil, errors.New("pre-training and fine-tuning need data")
	}
	if opts.Pretrain > 0 { // learn that it can be cut before any time goes into training
		if _, err := cut(net, opts.Sparsity); err != nil {
			return nil, err
		}
	}
	p := pipeline{Result: Result{Network: net}, data: data, opts: opts}
	if err := p.record(ctx, "original", nil); err != nil {
		return nil, err
	}
	if err := p.train(ctx, "pre-training", "pre-trained", pre); err != nil {
		return nil, err
	}
	if p.Network, err = cut(p.Network, opts.Sparsity); err != nil {
		return nil, err
	}
	if err := p.record(ctx, "pruned", nil); err != nil {
		return nil, err
	}
	if err = p.train(ctx, "fine-tuning", "fine-tuned", fine); err != nil && ctx.Err() == nil {
		return nil, err
	}
	return &p.Result, err
}

// Validate returns the error that [Prune] would give for options that are out of range or at odds.
func (o Options) Validate() error {
	_, _, _, err := o.plan()
	return err
}

// plan returns the method's cut, and the options of the training before and after it.
func (o Options) plan() (
	cut func(*network.Network, float64) (*network.Network, error), pre, fine train.Options, err error,
) {
	fine = o.Training
	fine.WeightPenalty = 0
	fine.ScalePenalty = 0
	fine.KeepZeros = true
	pre = fine
	pre.Epochs = o.Pretrain
	pre.KeepLast = true
	pre.Patience = 0
	fine.Epochs = o.Finetune
	pre.Ramp, fine.Ramp = min(pre.Ramp, pre.Epochs), min(fine.Ramp, fine.Epochs)
	switch cmp.Or(o.Method, ByWeights) {
	case ByWeights:
		cut, pre.WeightPenalty = zeroWeights, cmp.Or(o.Penalty, 1e-4)
	case BySlimming:
		cut, pre.ScalePenalty = slimNeurons, cmp.Or(o.Penalty, 1e-3)
	default:
		err = fmt.Errorf("there is no method %q; choose weights or slim", o.Method)
	}
	if !(o.Sparsity >= 0 && o.Sparsity < 1) {
		err = fmt.Errorf("the sparsity is %v; give a share from 0 to below 1, such as 0.9", o.Sparsity)
	}
	return cut, pre, fine, cmp.Or(err, pre.Validate(), fine.Validate())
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
	if result != nil {
		p.Network = result.Network
	}
	if err != nil {
		return err
	}
	return p.record(ctx, name, result)
}

func (p *pipeline) record(ctx context.Context, name string, training *train.Result) (err error) {
	s := Stage{Name: name, Size: measure(p.Network), Training: training}
	if test := cmp.Or(p.opts.Test, p.data); test != nil {
		s.Test, err = train.Evaluate(ctx, p.Network, test, p.opts.Training)
	}
	p.Stages = append(p.Stages, s)
	return err
}
