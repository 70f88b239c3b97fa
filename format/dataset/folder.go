package dataset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/lodestar-verifier/lodestar/internal/base/fileio"
)

// maxDepth is how many folders deep a data set is looked for.
const maxDepth = 3

// A part is the use for which a file's name marks its samples.
type part int

const (
	noPart part = iota
	trainPart
	testPart
	validationPart
	partCount
)

// words splits a name such as X_train.npy or trainX into lower-case words.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.FieldsFunc(spaced.String(), isGap)
}

func partOf(name string) part {
	for _, word := range words(name) {
		switch word {
		case "train", "training":
			return trainPart
		case "test", "testing", "t10k":
			return testPart
		case "val", "valid", "validation":
			return validationPart
		}
	}
	return noPart
}

// list returns the paths of the files and folders in dir, in order. It leaves out hidden entries,
// and a gzipped file that lies beside its unpacked twin.
func list(dir string) (files, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name, isDir := entry.Name(), entry.IsDir()
		if strings.HasPrefix(name, ".") || name == "__MACOSX" {
			continue
		}
		path := filepath.Join(dir, name)
		if entry.Type()&os.ModeSymlink != 0 {
			info, err := os.Stat(path)
			isDir = err == nil && info.IsDir()
		}
		if isDir {
			folders = append(folders, path)
		} else if _, twin := slices.BinarySearch(files, strings.TrimSuffix(path, ".gz")); !twin {
			files = append(files, path)
		}
	}
	return files, folders, err
}

// folderSources recognises the data sets in a folder by the names in it.
func folderSources(dir string, depth int) ([]source, error) {
	files, folders, err := list(dir)
	if err != nil {
		return nil, err
	}
	split := isSplit(folders)
	if !split && slices.ContainsFunc(folders, holdsImages) {
		read := func(opts Options) (*Set, error) { return readClassFolders(folders, opts) }
		return []source{{path: dir, read: read}}, nil
	}
	sources, err := sourcesAmong(files)
	if err != nil || len(sources) > 0 || depth == maxDepth {
		return sources, err
	}
	if images := imagesAmong(files); len(images) > 0 && !split {
		read := func(opts Options) (*Set, error) { return looseImages(images, opts) }
		return []source{{path: dir, read: read}}, nil
	}
	for _, folder := range folders {
		inner, err := folderSources(folder, depth+1)
		if err != nil {
			return nil, err
		}
		for _, s := range inner {
			if s.part == noPart {
				s.part = partOf(filepath.Base(folder))
			}
			sources = append(sources, s)
		}
	}
	return sources, nil
}

// isSplit reports whether folders are the parts of a data set rather than its classes, one of
// which may well be called "train".
func isSplit(folders []string) bool {
	named := 0
	for _, folder := range folders {
		if partOf(filepath.Base(folder)) != noPart {
			named++
		}
	}
	return named > 1
}

func sourcesAmong(files []string) ([]source, error) {
	var sources []source
	var batches []string
	for _, path := range files {
		switch name := filepath.Base(path); extension(path) {
		case ".csv", ".tsv":
			sources = append(sources, lazySource(path, parseTable))
		case ".npz":
			inner, err := fileSources(path)
			if err != nil {
				return nil, err
			}
			sources = append(sources, inner...)
		case ".bin":
			if strings.HasPrefix(name, "data_batch_") {
				batches = append(batches, path)
			} else {
				sources = append(sources, cifarSource([]string{path}, partOf(name)))
			}
		}
	}
	if batches != nil {
		sources = append(sources, cifarSource(batches, trainPart))
	}
	return append(sources, pairArrays(arrayFiles(files))...), nil
}

func lazySource(path string, parse func([]byte, Options) (*Set, error)) source {
	return source{path, partOf(filepath.Base(path)), func(opts Options) (*Set, error) {
		data, err := fileio.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return parse(data, opts)
	}}
}
