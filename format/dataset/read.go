package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lodestar-verifier/lodestar/feature"
	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
	"github.com/lodestar-verifier/lodestar/network"
)

// Options settle what the files leave open. The zero value suits most data.
type Options struct {
	// Target lists a table's target columns, by name or by number from 1, as in "price", "9-14" or
	// "x,y". The default is the column named label, class or target, or else the last one.
	Target string
	// Ignore lists columns to leave out, in the same way.
	Ignore string
	// Decimal is a table's decimal mark, '.' or ',', or 0 to tell it from the numbers.
	Decimal byte
	// Header tells whether a table's first row names its columns. It is needed only if they are named
	// by numbers, such as the 0,1,2 that pandas writes.
	Header Header
	// Pixels tells what the inputs of a table or an array are. If it is empty, the Model's record does.
	// With neither, they are plain numbers, and are refused if their shape and values fit an image.
	Pixels Pixels
	// Model, if set, is the network that the samples are for.
	Model *network.Network
	// Unperturbed promises that the samples will only be evaluated as they are. It then makes no
	// difference whether values in [0, 1] are pixels, and Pixels is not needed for them.
	Unperturbed bool
	// Shape is the shape of one sample as a table or an array stores it, such as 32,32,3.
	Shape []int
	// Classes numbers the classes that the files give by name. The default is alphabetical order.
	Classes []string
	// Unlabelled asks for inputs alone: a table has no target unless Target names one, and arrays
	// and images need no labels.
	Unlabelled bool
	// Features, or else those that the Model carries, tell more of a table with a header. A column with the name
	// of a one-hot group holds its categories, and columns with the names of the outputs are the default Target.
	Features *feature.Table

	drafting bool // every column of text is a one-hot group
}

// recorded returns how the model's training data stored its inputs, or "" if that is not known.
func (o Options) recorded() Pixels {
	if o.Model == nil {
		return ""
	}
	return Pixels(o.Model.Names.Pixels)
}

// modelShape returns the shape of the model's only input, without its sizes of 1, or nil.
func (o Options) modelShape() []int {
	if o.Model == nil || len(o.Model.In) != 1 {
		return nil
	}
	return squeeze(o.Model.Layers[o.Model.In[0]].Shape)
}

func (o Options) check() error {
	switch {
	case !slices.Contains([]Pixels{"", BytePixels, UnitPixels, NoPixels}, o.Pixels):
		return fmt.Errorf("the option Pixels is %.20q; give 255, 1 or none", o.Pixels)
	case !slices.Contains([]Header{"", WithHeader, NoHeader}, o.Header):
		return fmt.Errorf("the option Header is %.20q; give yes or no", o.Header)
	}
	return nil
}

// A source reads one part of a data set when asked.
type source struct {
	path string
	part part
	read func(Options) (*Set, error)
}

// Read reads a file or a folder. If it holds a training and a test part, both are returned.
// Otherwise train is all that it holds and test is nil.
func Read(path string, opts Options) (train, test *Set, err error) {
	first, second, err := locate(path)
	if err != nil {
		return nil, nil, err
	}
	train, err = first.load(opts)
	if err != nil || second == nil {
		return train, nil, err
	}
	if train.namesClasses() {
		opts.Classes = train.Classes
	}
	test, err = second.load(opts)
	if err != nil {
		return nil, nil, err
	}
	if !slices.Equal(train.Shape, test.Shape) || train.Image != test.Image {
		return nil, nil, fmt.Errorf("%s: the training samples (shape %v) and the test samples (shape %v) "+
			"are not of one kind; name one file", path, train.Shape, test.Shape)
	}
	named := train.InputColumns != nil && test.InputColumns != nil
	if named && !slices.Equal(train.InputColumns, test.InputColumns) {
		return nil, nil, fmt.Errorf("%s: its input columns are not those of %s; "+
			"give both the same header, in the same order", second.path, first.path)
	}
	return train, test, nil
}

// ReadTest reads the test part of a file or a folder, or all of it if it has no such part.
func ReadTest(path string, opts Options) (*Set, error) {
	first, second, err := locate(path)
	if err != nil {
		return nil, err
	}
	if second == nil {
		return first.load(opts)
	}
	test, err := second.load(opts)
	if err != nil || !test.namesClasses() || opts.Classes != nil {
		return test, err
	}
	// A class may be missing from the test part, so the training part numbers them.
	train, err := first.load(opts)
	if err != nil {
		return nil, err
	}
	if train.namesClasses() {
		err = test.renumber(train.Classes)
	}
	return test, inFile(second.path, err)
}

// namesClasses reports whether the files give each sample's class by name, not by number.
func (s *Set) namesClasses() bool { return s.Classes != nil && s.Targets == nil }

func (s *source) load(opts Options) (*Set, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	set, err := s.read(opts)
	switch {
	case err != nil:
	case set.TargetPlaces == nil && (opts.Target != "" || opts.Ignore != "" && !opts.Unlabelled):
		err = errors.New("it is not a table, and so has no columns; " +
			"leave out the option Target and the option Ignore")
	case opts.Classes == nil || opts.Unlabelled:
	case set.namesClasses():
		err = set.renumber(opts.Classes)
	default:
		err = errors.New("its classes are numbers, where names are expected; " +
			"leave out the option Classes, and label all parts alike")
	}
	if err != nil {
		return nil, inFile(s.path, err)
	}
	return set, nil
}

// inFile prefixes err with path, unless it already names it or a file in it.
func inFile(path string, err error) error {
	if err == nil || strings.HasPrefix(err.Error(), path) {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// locate returns the training and the test source at path, or its only source and nil.
func locate(path string) (first, second *source, err error) {
	sources, err := sourcesAt(filepath.Clean(path), 0)
	if err != nil {
		return nil, nil, err
	}
	switch len(sources) {
	case 0:
		return nil, nil, fmt.Errorf("%s: no data set here; expected IDX, CIFAR .bin, .csv, .tsv, .npy or .npz files, "+
			"or a folder of images for each class", path)
	case 1:
		return &sources[0], nil, nil
	}
	var byPart [partCount][]*source
	names := make([]string, len(sources))
	for i := range sources {
		byPart[sources[i].part] = append(byPart[sources[i].part], &sources[i])
		names[i] = filepath.Base(sources[i].path)
	}
	train, test := byPart[trainPart], byPart[testPart]
	if train == nil {
		train = byPart[noPart]
	}
	if test == nil {
		test = byPart[validationPart]
	}
	if len(train) != 1 || len(test) != 1 {
		return nil, nil, fmt.Errorf("%s: it holds %d data sets (%s) that are not one training and one test part; "+
			"name one file", path, len(sources), strings.Join(names[:min(len(names), 6)], ", "))
	}
	return train[0], test[0], nil
}

func sourcesAt(path string, depth int) ([]source, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return folderSources(path, depth)
	}
	return fileSources(path)
}

// fileSources recognises one file by its content.
func fileSources(path string) ([]source, error) {
	data, err := fileio.ReadFile(path)
	if err != nil {
		return nil, err
	}
	one := source{path: path, part: partOf(filepath.Base(path))}
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		sources, err := npzSources(path, data)
		return sources, inFile(path, err)
	case isNPY(data) || isIDX(data) && extension(path) != ".bin":
		return arrayFileSource(path, data)
	case extension(path) == ".bin":
		one.read = func(opts Options) (*Set, error) { return parseCIFAR(data, filepath.Dir(path), opts) }
	case isImageName(path):
		one.read = func(opts Options) (*Set, error) { return singleImage(data, opts) }
	case bytes.HasPrefix(data, []byte{0x80}):
		return nil, fmt.Errorf("%s: a Python pickle is not read as data; save the arrays with numpy.savez, "+
			"or use CIFAR's binary version", path)
	default:
		one.read = func(opts Options) (*Set, error) { return parseTable(data, opts) }
	}
	return []source{one}, nil
}

var errNoSamples = errors.New("it holds no samples")

var errTooLarge = fmt.Errorf("it holds more than the limit of %d numbers; use a part of it", MaxValues)

// extension returns the lower-case extension of name, looking past a final .gz.
func extension(name string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}
