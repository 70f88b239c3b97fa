package torch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestar-verifier/lodestar/format/torch/internal/pickle"
	"github.com/lodestar-verifier/lodestar/network"
)

// A candidate is a module or a state dict, under a dotted path of keys.
type candidate struct {
	key   string
	value *pickle.Object
}

// saved reads the model in what was given to torch.save.
func (d *decoder) saved(root any) (*network.Network, error) {
	s := search{seen: map[*pickle.Object]bool{}}
	s.walk(root, nil)
	found := s.found
	var keys []string
	for _, c := range found[:min(len(found), 8)] {
		keys = append(keys, strconv.Quote(c.key))
	}
	if d.CheckpointKey != "" {
		found = slices.DeleteFunc(found, func(c candidate) bool { return c.key != d.CheckpointKey })
	}
	switch {
	case s.steps > pickle.MaxSteps || len(s.found) > maxLayers:
		return nil, errors.New("the checkpoint is too large to search; save the model's state dict alone")
	case keys == nil:
		return nil, errors.New("it holds neither a model nor a state dict; " + exportAdvice)
	case len(found) != 1:
		return nil, fmt.Errorf("it holds models under the keys %s; choose one with the option CheckpointKey",
			strings.Join(keys, ", "))
	case isModule(found[0].value):
		return d.model(found[0].value)
	}
	var views []namedView
	for _, item := range items(found[0].value) {
		if name, _ := item.Key.(string); isTensor(item.Value) {
			views = append(views, namedView{name, viewOf(item.Value)})
		}
	}
	return d.state(views, true)
}

// A search looks through a checkpoint's dicts and lists for models, visiting each once.
type search struct {
	seen  map[*pickle.Object]bool
	steps int
	found []candidate
}

func (s *search) walk(value any, path []string) {
	o := object(value)
	if len(path) > maxNesting || s.seen[o] || s.steps > pickle.MaxSteps || len(s.found) > maxLayers {
		return
	}
	// A tuple has no identity by which to visit it once, so only the outermost counts.
	s.seen[o] = true
	if o == nil && path != nil || o != nil && o.Class == "torch.Size" {
		return
	}
	s.steps += len(items(value)) + len(elements(value))
	if o != nil {
		s.steps += len(items(o.State))
	}
	if isModule(o) || slices.ContainsFunc(items(o), isWeight) {
		s.found = append(s.found, candidate{strings.Join(path, "."), o})
		return
	}
	for _, item := range items(value) {
		if name, ok := item.Key.(string); ok {
			s.walk(item.Value, append(path, name[:min(len(name), 64)]))
		}
	}
	for i, element := range elements(value) {
		s.walk(element, append(path, strconv.Itoa(i)))
	}
}

// isWeight tells the items of a state dict from an optimiser's tensors.
func isWeight(item pickle.Item) bool {
	name, _ := item.Key.(string)
	return isTensor(item.Value) && (name == "weight" || strings.HasSuffix(name, ".weight") ||
		strings.HasSuffix(name, ".bias") || strings.HasSuffix(name, ".weight_orig"))
}

func isModule(o *pickle.Object) bool { return o != nil && object(o.State).Get("_modules") != nil }
