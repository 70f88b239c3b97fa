// Package replay runs models on inputs that users give, and checks counterexamples from any verifier.
package replay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/fileio"
	"github.com/lodestar-verifier/lodestar/internal/parallel"
	"github.com/lodestar-verifier/lodestar/network"
)

// ReadInputs returns one or more inputs of net, joined. The source is a list of numbers, a JSON
// file of lists nested in any way, or anything that package dataset reads.
func ReadInputs(source string, net *network.Network, opts dataset.Options) ([]float64, error) {
	values, err := parseNumbers(source)
	if _, missing := os.Stat(source); err == nil {
		source = "--input"
	} else if missing != nil {
		return nil, fmt.Errorf("--input %.60q is neither a file nor a list of numbers such as 0.5,-1", source)
	} else if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(source), ".gz"), ".json") {
		values, err = readJSON(source, net.Inputs())
	} else {
		values, err = readSamples(source, net, opts)
	}
	if err == nil && (len(values) == 0 || len(values)%net.Inputs() != 0 || source == "--input" && len(values) != net.Inputs()) {
		err = fmt.Errorf("%s has %d numbers, but the model takes %d", source, len(values), net.Inputs())
	}
	return values, err
}

func parseNumbers(text string) (values []float64, err error) {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",[] \t\r\n", r) }) {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil || x-x != 0 {
			return nil, errors.New("not a finite number")
		}
		values = append(values, x)
	}
	return values, nil
}

// readJSON reads a list, or the list under an object's key "inputs".
func readJSON(path string, size int) ([]float64, error) {
	var root any
	if err := fileio.ReadJSON(path, &root); err != nil {
		return nil, err
	}
	if object, ok := root.(map[string]any); ok {
		root = object["inputs"]
	}
	var values []float64
	whole := false // some list holds exactly one input
	var walk func(any) bool
	walk = func(value any) bool {
		if x, ok := value.(float64); ok {
			values, whole = append(values, x), whole || size == 1
			return true
		}
		list, ok := value.([]any)
		start := len(values)
		ok = ok && !slices.ContainsFunc(list, func(v any) bool { return !walk(v) })
		whole = whole || len(values)-start == size && start%size == 0
		return ok
	}
	if !walk(root) || !whole {
		return nil, fmt.Errorf(`%s: expected a list of the model's %d inputs, or a list of those, perhaps under the key "inputs"`, path, size)
	}
	return values, nil
}

func readSamples(path string, net *network.Network, opts dataset.Options) ([]float64, error) {
	opts.Unlabelled = true
	set, err := dataset.ReadTest(path, opts)
	if err != nil {
		return nil, err
	}
	if err := set.Match(network.Names{Columns: net.Names.Columns}); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	shape := network.Shape{net.Inputs()}
	if len(net.In) == 1 {
		shape = net.Layers[net.In[0]].Shape
	}
	if set.Size() != net.Inputs() && len(set.Inputs) == net.Inputs() { // one input, with no axis for the samples
		set.Shape = append([]int{set.Len()}, set.Shape...)
	}
	if set, err = set.Fit(shape); err != nil {
		return nil, fmt.Errorf("%s: %w; set aside any labels with --target", path, err)
	}
	return network.Tensor{F32: set.Inputs}.Float64s(), nil
}

// Outputs holds a model's outputs for each input.
type Outputs struct {
	Rows []Values `json:"outputs"`
}

// Run evaluates net on each of the joined inputs, on all cores. It fails only if ctx ends.
func Run(ctx context.Context, net *network.Network, inputs []float64) (Outputs, error) {
	size := net.Inputs()
	out := Outputs{make([]Values, len(inputs)/size)}
	parallel.For(runtime.GOMAXPROCS(0), len(out.Rows), func(_, i int) {
		if ctx.Err() == nil {
			out.Rows[i] = net.Eval(inputs[i*size:][:size])
		}
	})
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

// Values are numbers that may be infinite or NaN.
type Values []float64

// String puts commas between the values, with no more digits than tell float32 values apart if all are such.
func (v Values) String() string {
	bits := 32
	if slices.ContainsFunc(v, func(x float64) bool { return !math.IsNaN(x) && float64(float32(x)) != x }) {
		bits = 64
	}
	return v.join(func(x float64) string { return strconv.FormatFloat(x, 'g', -1, bits) })
}

// MarshalJSON gives each value exactly, or as null if it is not finite.
func (v Values) MarshalJSON() ([]byte, error) {
	return []byte("[" + v.join(func(x float64) string {
		if x-x != 0 {
			return "null"
		}
		return strconv.FormatFloat(x, 'g', -1, 64)
	}) + "]"), nil
}

func (v Values) join(spell func(float64) string) string {
	words := make([]string, len(v))
	for i, x := range v {
		words[i] = spell(x)
	}
	return strings.Join(words, ",")
}
