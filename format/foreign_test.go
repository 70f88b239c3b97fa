package format_test

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

func TestUnreadFormatsAreNamedWithTheirExport(t *testing.T) {
	const pipeline = "\x80\x04\x95\x20\x00\x00\x00\x00\x00\x00\x00\x8c\x10sklearn.pipeline\x94\x8c\x08Pipeline"
	var keras, packed bytes.Buffer
	archive := zip.NewWriter(&keras)
	for _, name := range []string{"metadata.json", "config.json", "model.weights.h5"} {
		fixture.Must(archive.Create(name))
	}
	packer := zlib.NewWriter(&packed)
	fixture.Must(packer.Write([]byte(pipeline)))
	if archive.Close() != nil || packer.Close() != nil {
		t.Fatal("cannot write the files")
	}
	for data, wants := range map[string][]string{
		"\x89HDF\r\n\x1a\n\x00\x00": {".h5", `format="onnx"`},
		keras.String():              {".keras", `format="onnx"`},
		"\x1c\x00\x00\x00TFL3\x14":  {"TFLite", "--tflite"},
		pipeline:                    {"scikit-learn", "skl2onnx.to_onnx"},
		packed.String():             {"joblib", "skl2onnx.to_onnx"},
		"version https://git-lfs.github.com/spec/v1\n": {"git lfs pull"},
	} {
		_, _, err := format.DecodeModel(t.Context(), "model", []byte(data), format.ModelOptions{})
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: the error %v lacks %q", data, err, want)
			}
		}
	}
}
