package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// A member is an array in a folder or an archive. Its name tells whether it holds inputs or labels.
type member struct {
	path, name string
	read       func() ([]byte, error)
}

type role int

const (
	noRole role = iota
	inputRole
	labelRole
)

// role returns what the member holds, and the rest of its name, which it shares with its partner.
func (m member) role() (r role, key string) {
	switch m.name { // numpy.savez(file, x, y)
	case "arr_0":
		return inputRole, ""
	case "arr_1":
		return labelRole, ""
	}
	for _, word := range words(m.name) {
		switch word {
		case "x", "xs", "image", "images", "input", "inputs", "features", "data":
			r = max(r, inputRole)
		case "y", "ys", "label", "labels", "target", "targets", "outputs":
			r = labelRole
		case "idx", "idx1", "idx2", "idx3", "idx4", "ubyte", "npy", "gz":
		default:
			key += word + " "
		}
	}
	return r, key
}

func (m member) array() (*array, error) {
	data, err := m.read()
	if err != nil {
		return nil, err
	}
	return parseArray(data)
}

// arrayFiles returns the files that are named as IDX or .npy.
func arrayFiles(files []string) []member {
	var members []member
	for _, path := range files {
		name := filepath.Base(path)
		ext := extension(name)
		if strings.Contains(name, "ubyte") || strings.HasPrefix(ext, ".idx") || ext == ".npy" {
			members = append(members, member{path, name, func() ([]byte, error) { return fileio.ReadFile(path) }})
		}
	}
	return members
}

// pairArrays returns a source for each array of inputs.
func pairArrays(members []member) []source {
	var sources []source
	labels := labelsByKey(members)
	for _, m := range members {
		if r, key := m.role(); r == inputRole || len(members) == 1 {
			sources = append(sources, arraySource(m, labels[key]))
		}
	}
	return sources
}

func labelsByKey(members []member) map[string]*member {
	labels := map[string]*member{}
	for i, m := range members {
		if r, key := m.role(); r == labelRole && labels[key] == nil {
			labels[key] = &members[i]
		}
	}
	return labels
}

// arrayFileSource reads the inputs in data, with the labels that lie beside its file.
func arrayFileSource(path string, data []byte) ([]source, error) {
	inputs := member{path, filepath.Base(path), func() ([]byte, error) { return data, nil }}
	r, key := inputs.role()
	if r == labelRole {
		return nil, fmt.Errorf("%s: by its name it holds labels; name the file of inputs, or the folder", path)
	}
	files, _, _ := list(filepath.Dir(path)) // without a listing, the labels are reported missing
	return []source{arraySource(inputs, labelsByKey(arrayFiles(files))[key])}, nil
}

func arraySource(inputs member, labels *member) source {
	return source{inputs.path, partOf(inputs.name), func(opts Options) (*Set, error) {
		x, err := inputs.array()
		switch {
		case err != nil:
			return nil, err
		case opts.Target != "" && len(x.shape) == 2:
			return x.table(opts)
		case opts.Unlabelled:
			return x.samples(opts)
		case labels == nil:
			return nil, errors.New("it has no labels; put them beside it under a matching name " +
				"(x.npy and y.npy, or -images- and -labels-), or name their column with the option Target")
		}
		set, err := x.samples(opts)
		if err != nil {
			return nil, err
		}
		y, err := labels.array()
		if err == nil {
			err = y.label(set)
		}
		return set, inFile(labels.path, err)
	}}
}

// table reads a matrix that holds both inputs and targets.
func (a *array) table(opts Options) (*Set, error) {
	values, err := a.numbers()
	if err != nil {
		return nil, err
	}
	width := a.shape[1]
	cols, err := chooseColumns(make([]string, width), func() int { return width - 1 }, opts)
	if err != nil {
		return nil, err
	}
	var inputs, targets vector
	for start := 0; start < len(values.single); start += width {
		for _, c := range cols.inputs {
			inputs.add(values.at(start + c))
		}
		for _, c := range cols.targets {
			targets.add(values.at(start + c))
		}
	}
	set := numberSet([]int{len(cols.inputs)}, inputs)
	set.TargetPlaces = cols.places(0)
	set.setTargets(targets, len(cols.targets))
	return set, set.interpret(opts)
}
