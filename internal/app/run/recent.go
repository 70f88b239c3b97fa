package run

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/lodestar-verifier/lodestar"
	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
)

// Recent holds the models of the last job, read and compiled, for a next job that has the same files. The jobs
// that share one must read models with the same options. The zero value is empty, and nil keeps nothing.
type Recent struct {
	mu    sync.Mutex
	files map[string]*modelFile
	model *lodestar.Model
}

// A modelFile is a model as it was read without regard to the property.
type modelFile struct {
	net     *network.Network
	err     error
	stamp   fileio.Stamp
	weights []Weights // without their Model
}

func readModel(ctx context.Context, m Model, o format.ModelOptions) *modelFile {
	f := &modelFile{stamp: fileio.StampOf(m.Path)}
	var external []string
	f.net, external, f.err = format.ReadModelContext(ctx, m.Path, o)
	f.weights = weightsOf(m, external)
	return f
}

func weightsOf(m Model, external []string) (weights []Weights) {
	for _, name := range external {
		weights = append(weights, Weights{Name: name, Stamp: fileio.StampOf(m.Beside(name))})
	}
	return weights
}

// reusable reports whether reading the file again would give the same network.
func (f *modelFile) reusable() bool {
	changed := func(w Weights) bool { return !w.Stamp.Current() }
	return f.err == nil && f.stamp.Current() && !slices.ContainsFunc(f.weights, changed)
}

// read returns each of the models by its path. It first lets go of all that they cannot reuse.
func (r *Recent) read(ctx context.Context, models []Model, o format.ModelOptions) map[string]*modelFile {
	if r == nil {
		r = new(Recent)
	}
	files := r.keepOnly(models)
	for _, m := range models {
		if files[m.Path] == nil {
			files[m.Path] = readModel(ctx, m, o)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files = maps.Clone(files)
	return files
}

func (r *Recent) keepOnly(models []Model) map[string]*modelFile {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := map[string]*modelFile{}
	for _, m := range models {
		if f := r.files[m.Path]; f != nil && f.reusable() {
			kept[m.Path] = f
		}
	}
	if len(kept) < len(r.files) {
		r.model = nil
	}
	r.files = nil
	return kept
}

// compile returns the model of the networks: the last one, if they are the same.
func (r *Recent) compile(nets []*network.Network) *lodestar.Model {
	if r == nil {
		return lodestar.Compile(nets...)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.model == nil || !slices.Equal(r.model.Networks(), nets) {
		r.model = lodestar.Compile(nets...)
	}
	return r.model
}
