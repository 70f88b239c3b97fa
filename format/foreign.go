package format

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lodestar-verifier/lodestar/format/onnx"
)

// The lines of Python that export a model which is in a format that is not read.
const (
	fromKeras   = `keras.saving.load_model(PATH).export("model.onnx", format="onnx")`
	fromSklearn = `open("model.onnx", "wb").write(skl2onnx.to_onnx(joblib.load(PATH), X[:1].astype("float32"))` +
		`.SerializeToString())`
	fromTFLite     = `python -m tf2onnx.convert --tflite PATH --output model.onnx`
	fromSavedModel = `python -m tf2onnx.convert --saved-model FOLDER --output model.onnx`
)

// headerSize is how much of a file is searched for the names that tell its kind.
const headerSize = 1 << 10

// foreign returns an error that says how to export the model, if data is in a known format that is not read.
func foreign(data []byte) error {
	header := data[:min(len(data), headerSize)]
	starts := func(at int, magic string) bool { return bytes.HasPrefix(header[min(at, len(header)):], []byte(magic)) }
	holds := func(text string) bool { return bytes.Contains(header, []byte(text)) }
	var kind, remedy string
	switch {
	case starts(0, "\x89HDF\r\n\x1a\n"):
		kind, remedy = "an HDF5 file, as Keras's .h5 is", fromKeras
	case starts(0, "PK\x03\x04") && zipHolds(data, "config.json", "model.weights.h5"):
		kind, remedy = "a .keras archive", fromKeras
	case starts(4, "TFL3"):
		kind, remedy = "a TFLite model", fromTFLite
	case starts(0, "\x08\x01\x12") && holds("serve") && !onnx.Recognize(data):
		kind, remedy = "a TensorFlow SavedModel", fromSavedModel
	case isPlainPickle(header) && holds("sklearn."):
		kind, remedy = "a pickled scikit-learn model", fromSklearn
	case isPlainPickle(header) && holds("keras."):
		kind, remedy = "a pickled Keras model", `joblib.load(PATH).export("model.onnx", format="onnx")`
	case starts(0, "\x78") && isPackedPickle(data):
		kind, remedy = "a compressed pickle, as joblib writes for scikit-learn", fromSklearn
	case starts(0, "version https://git-lfs"):
		return errors.New("it is a Git LFS pointer, not the model; fetch that with: git lfs pull")
	default:
		return nil
	}
	return fmt.Errorf("it is %s, which Lodestar does not read; export it to ONNX with: %s", kind, remedy)
}

// isPlainPickle reports whether a file starts as a pickle does, and not as PyTorch's legacy format.
func isPlainPickle(header []byte) bool {
	const torchMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
	return len(header) > 2 && header[0] == 0x80 && header[1] >= 2 && header[1] <= 5 &&
		!bytes.Contains(header, []byte(torchMagic))
}

func isPackedPickle(data []byte) bool {
	r, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return false
	}
	header, _ := io.ReadAll(io.LimitReader(r, headerSize)) // what came before any error tells enough
	return isPlainPickle(header)
}

func zipHolds(data []byte, names ...string) bool {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	lacks := func(name string) bool {
		return !slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == name })
	}
	return err == nil && !slices.ContainsFunc(names, lacks)
}
