package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/internal/base/words"
	"github.com/lodestar-verifier/lodestar/network"
)

func TestErrorsNameOptionsAndCommandsNameFlags(t *testing.T) {
	const onnx, torch = "../testdata/pytorch/mlp.legacy.onnx", "../testdata/pytorch/cnn.full.pt"
	for _, c := range []struct {
		path, option, flag string
		opts               format.ModelOptions
	}{
		{onnx, "Physical", "--nnet-physical", format.ModelOptions{Physical: true}},
		{onnx, "CheckpointKey", "--checkpoint-key", format.ModelOptions{CheckpointKey: "ema"}},
		{onnx, "InputShapes", "--input-shape,", format.ModelOptions{InputShapes: []network.Shape{{77}}}},
		{torch, "InputShape", "--input-shape", format.ModelOptions{}},
	} {
		_, err := format.ReadModel(c.path, c.opts)
		if text := fmt.Sprint(err); !strings.Contains(text, "the option "+c.option) || strings.Contains(text, "--") {
			t.Errorf("%s: %v", c.option, err)
		}
		if text := fmt.Sprint(words.WithFlags(err)); !strings.Contains(text, c.flag) || strings.Contains(text, "the option") {
			t.Errorf("%s: %s", c.flag, text)
		}
	}
}
