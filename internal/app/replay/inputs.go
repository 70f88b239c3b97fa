package replay

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/dataset"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/internal/compute/roundoff"
	"github.com/lodestar-verifier/lodestar/network"
)

func parseNumbers(text string) (values []float64, err error) {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",[] \t\r\n", r) }) {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil || !roundoff.Finite(x) {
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
		return nil, fmt.Errorf(`%s: expected a list of the model's %d inputs, or a list of those, `+
			`perhaps under the key "inputs"`, path, size)
	}
	return values, nil
}

// ReadSamples reads the test part of a data set as inputs of a network. They need no labels.
func ReadSamples(path string, net *network.Network, opts dataset.Options) (*dataset.Set, error) {
	opts.Model = net
	opts.Unlabelled = true
	set, err := dataset.ReadTest(path, opts)
	if err != nil {
		return nil, err
	}
	if err := set.Match(network.Names{Columns: net.Names.Columns, Features: net.Names.Features}); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if _, err := set.Slice(0, 0).Fit(inputShape(net)); err != nil {
		return nil, fmt.Errorf("%s: %w; set aside any labels with --target", path, err)
	}
	return set, nil
}

// inputShape returns that of all the network's inputs together.
func inputShape(net *network.Network) network.Shape {
	if len(net.In) == 1 {
		return net.Layers[net.In[0]].Shape
	}
	return network.Shape{net.Inputs()}
}
