package train

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
)

// An Optimizer turns gradients into steps.
type Optimizer string

// The optimizers.
const (
	Adam Optimizer = "adam"
	SGD  Optimizer = "sgd"
)

// A Schedule changes the learning rate from one epoch to the next.
type Schedule string

// The schedules.
const (
	Plateau  Schedule = "plateau" // falls to 0.3 of itself after two epochs and 500 batches without improvement
	Cosine   Schedule = "cosine"  // falls along half a cosine, towards 0 after the last epoch
	Constant Schedule = "constant"
)

// A Method is what the loss is taken on.
type Method string

// The methods.
const (
	Plain       Method = "plain"       // the samples
	Adversarial Method = "adversarial" // the worst inputs that an attack finds within Epsilon
	Interval    Method = "interval"    // the samples, and interval bounds over all inputs within Epsilon
)

// Options tell how to train. The zero value is ten epochs of Adam on all of the data.
type Options struct {
	Epochs    int // 0 for 10
	BatchSize int // 0 for 128. An epoch's batches are of nearly equal size, and no larger than this
	Loss      Loss
	Optimizer Optimizer // empty for Adam
	Rate      float64   // the first learning rate; 0 for 0.001 with Adam and 0.01 with SGD
	Momentum  float64   // of SGD
	Schedule  Schedule  // empty for Plateau

	// Validation is the share of the samples that is held out. Their loss steers the plateau schedule,
	// early stopping and the choice of the best epoch. With none, the training loss steers the first
	// two, and the last epoch counts as the best.
	Validation float64
	Patience   int  // stop after more than this many epochs without improvement; 0 for never
	KeepLast   bool // return the last epoch's weights instead of the best one's

	WeightDecay   float64 // this times each weight of a dense layer or convolution is added to its gradient
	WeightPenalty float64 // likewise this times its sign, which drives weights to zero
	ScalePenalty  float64 // likewise for each scale of batch normalisation
	KeepZeros     bool    // weights that start as zero stay zero

	Method Method // empty for Plain, or for Interval if Epsilon is set
	// Epsilon is how far each input may move, in the data's units. Pixels stay in [0, 1]. It grows from
	// 0 during the first Ramp epochs: by default half of them but at least one, and none if Ramp is negative.
	Epsilon float64
	// Reach, if set, has for each input the multiple of Epsilon by which it moves.
	Reach       []float64 `json:",omitempty"`
	Ramp        int
	AttackSteps int // of Adversarial; 0 for 7

	Seed uint64 // with the same seed and kernels, any number of threads gives the same weights

	Checkpoint *Checkpoint    `json:"-"` // if set, training goes on from it and is kept in it
	Threads    int            `json:"-"` // 0 for all
	Progress   func(Progress) `json:"-"` // if set, it is called after each batch and each epoch
}

// Validate returns the error that [Train] would give for options that are out of range or at odds.
func (o Options) Validate() error {
	_, err := o.filled()
	return err
}

// filled checks the options, and returns them with their defaults.
func (o Options) filled() (Options, error) {
	o.Epochs = cmp.Or(o.Epochs, 10)
	o.BatchSize = cmp.Or(o.BatchSize, 128)
	o.AttackSteps = cmp.Or(o.AttackSteps, 7)
	o.Optimizer, o.Schedule = cmp.Or(o.Optimizer, Adam), cmp.Or(o.Schedule, Plateau)
	o.Rate = cmp.Or(o.Rate, map[Optimizer]float64{Adam: 0.001, SGD: 0.01}[o.Optimizer])
	if o.Epsilon != 0 {
		o.Method, o.Ramp = cmp.Or(o.Method, Interval), max(0, cmp.Or(o.Ramp, o.Epochs/2, 1))
	} else {
		o.Method, o.Ramp = cmp.Or(o.Method, Plain), 0
	}
	if (o.Method == Plain) != (o.Epsilon == 0) {
		return o, errors.New("adversarial and interval training need an epsilon above 0, and plain training takes none")
	}
	inf := math.Inf(1)
	return o, cmp.Or(
		oneOf("optimizer", o.Optimizer, Adam, SGD),
		oneOf("schedule", o.Schedule, Plateau, Cosine, Constant),
		oneOf("method", o.Method, Plain, Adversarial, Interval),
		below("number of epochs", float64(o.Epochs), inf), below("batch size", float64(o.BatchSize), inf),
		below("learning rate", o.Rate, inf), below("momentum", o.Momentum, 1),
		below("validation share", o.Validation, 1), below("patience", float64(o.Patience), inf),
		below("weight decay", o.WeightDecay, inf), below("weight penalty", o.WeightPenalty, inf),
		below("scale penalty", o.ScalePenalty, inf), below("epsilon", o.Epsilon, inf),
		below("number of ramp epochs", float64(o.Ramp), float64(o.Epochs)+1),
		below("number of attack steps", float64(o.AttackSteps), inf),
	)
}

// threads returns how many to use when asked for n.
func threads(n int) int {
	if all := runtime.GOMAXPROCS(0); n <= 0 || n > all {
		return all
	}
	return n
}

func oneOf[S ~string](what string, value S, choices ...S) error {
	if !slices.Contains(choices, value) {
		return fmt.Errorf("there is no %s %q; choose one of %v", what, value, choices)
	}
	return nil
}

func below(what string, value, limit float64) error {
	switch {
	case value >= 0 && value < limit:
		return nil
	case math.IsInf(limit, 1):
		return fmt.Errorf("the %s is %v, but must be finite and not negative", what, value)
	}
	return fmt.Errorf("the %s is %v, but must be at least 0 and below %v", what, value, limit)
}
