// Package replay runs models on inputs that users give, and checks counterexamples from any verifier.
package replay

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/internal/compute/parallel"
	"github.com/lodestar-verifier/lodestar/network"
	"github.com/lodestar-verifier/lodestar/train"
)

// Outputs holds a model's outputs for each input.
type Outputs struct {
	Rows []Values `json:"outputs"`
	// Undefined tells why the first row with a NaN has it, if that comes of integers.
	Undefined error `json:"-"`
}

// fewSamples is the most samples of a data set that are run one by one, exactly as a counterexample is.
const fewSamples = 16

// Run evaluates net on one or more inputs. Their source is a list of numbers, a JSON file of lists nested
// in any way, or anything that package dataset reads.
func Run(ctx context.Context, net *network.Network, source string, opts dataset.Options) (out Outputs, _ error) {
	values, err := parseNumbers(source)
	if _, missing := os.Stat(source); err == nil {
		if len(values) != net.Inputs() {
			err = fmt.Errorf("--input has %s, but the model takes %d", words.Count(len(values), "number"), net.Inputs())
		}
	} else if missing != nil {
		err = fmt.Errorf("--input %.60q is neither a file nor a list of numbers such as 0.5,-1", source)
	} else if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(source), ".gz"), ".json") {
		values, err = readJSON(source, net.Inputs())
	} else {
		return runSamples(ctx, net, source, opts)
	}
	if err != nil {
		return out, err
	}
	return oneByOne(ctx, net, source, values)
}

func runSamples(ctx context.Context, net *network.Network, path string, opts dataset.Options) (out Outputs, _ error) {
	opts.Unperturbed = true
	set, err := ReadSamples(path, net, opts)
	if err == nil {
		set, err = set.Fit(inputShape(net))
	}
	if err != nil {
		return out, err
	}
	if set.Len() <= fewSamples || len(net.In) != 1 || len(net.Out) != 1 {
		var inputs []float64
		for i := range set.Len() {
			inputs = append(inputs, set.InputFor(net.Type, i)...)
		}
		return oneByOne(ctx, net, path, inputs)
	}
	rows, err := train.Predict(ctx, net, set, train.Options{})
	for _, row := range rows {
		out.Rows = append(out.Rows, row)
	}
	return out, err
}

// oneByOne gives each of the joined inputs to the reference evaluation, on all cores.
func oneByOne(ctx context.Context, net *network.Network, source string, inputs []float64) (Outputs, error) {
	size := net.Inputs()
	if len(inputs) == 0 || len(inputs)%size != 0 {
		return Outputs{}, fmt.Errorf("%s has %s, but the model takes %d", source, words.Count(len(inputs), "number"),
			size)
	}
	out := Outputs{Rows: make([]Values, len(inputs)/size)}
	parallel.For(runtime.GOMAXPROCS(0), len(out.Rows), func(_, i int) {
		if ctx.Err() == nil {
			out.Rows[i] = net.Eval(inputs[i*size:][:size])
		}
	})
	if i := slices.IndexFunc(out.Rows, func(row Values) bool { return slices.ContainsFunc(row, math.IsNaN) }); i >= 0 {
		out.Undefined = net.Undefined(inputs[i*size:][:size])
	}
	return out, context.Cause(ctx)
}

// String returns a line for each input.
func (o Outputs) String() string {
	var text strings.Builder
	for _, row := range o.Rows {
		fmt.Fprintln(&text, row)
	}
	return text.String()
}
