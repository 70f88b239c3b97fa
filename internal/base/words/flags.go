package words

import "strings"

// The library's errors name an option by its field, as in "the option Layers".
var flags = [...]string{
	"the option InputShapes", "--input-shape",
	"the option InputShape", "--input-shape",
	"the option Outputs", "--output",
	"the option Layers", "--layers",
	"the option CheckpointKey", "--checkpoint-key",
	"the option Physical", "--nnet-physical",
	"the option IgnoreLimits", "--ignore-limits",
	"the option Pixels", "--pixels",
	"the option Header", "--header",
	"the option Target", "--target",
	"the option Ignore", "--ignore",
	"the option Decimal", "--decimal",
	"the option Shape", "--shape",
	"the option Classes", "--classes",
	"the option Within", "--within",
	"the option Score", "--score",
	"the option Features", "--features",
}

// WithFlags returns an error that wraps err, and names the flag of each option of a reader. Nil stays nil.
func WithFlags(err error) error {
	if err == nil {
		return nil
	}
	return flagged{err}
}

type flagged struct{ error }

func (f flagged) Error() string { return strings.NewReplacer(flags[:]...).Replace(f.error.Error()) }

func (f flagged) Unwrap() error { return f.error }
