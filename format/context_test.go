package format_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/lodestar-verifier/lodestar/format"
	"github.com/lodestar-verifier/lodestar/format/nnet"
	"github.com/lodestar-verifier/lodestar/format/onnx"
	"github.com/lodestar-verifier/lodestar/format/torch"
	"github.com/lodestar-verifier/lodestar/format/vnnlib"
	"github.com/lodestar-verifier/lodestar/internal/model/graph"
	"github.com/lodestar-verifier/lodestar/internal/testkit/fixture"
)

func TestEachPhaseOfLoadingStops(t *testing.T) {
	const folder = "../testdata/cases/external_data/"
	const model = folder + "model.onnx"
	net, external, err := format.ReadModelContext(t.Context(), model, format.ModelOptions{})
	if err != nil || !slices.Equal(external, []string{"weights.bin"}) {
		t.Fatalf("external data %v, error %v", external, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	errs := map[string]error{}
	_, _, errs["reading"] = format.ReadModelContext(ctx, model, format.ModelOptions{})
	_, errs["VNN-LIB"] = vnnlib.ReadFileContext(ctx, folder+"sat.vnnlib")
	_, _, errs["ONNX"] = onnx.DecodeFileContext(ctx, model, fixture.Must(os.ReadFile(model)))
	saved := fixture.Must(os.ReadFile("../testdata/pytorch/mlp.pt2"))
	_, errs["PyTorch"] = torch.DecodeContext(ctx, saved, torch.Options{})
	_, errs[".nnet"] = nnet.DecodeContext(ctx, []byte("1,1,1,1,\n"), nnet.Options{})
	_, errs["lowering"] = graph.Lower(graph.Source{Network: net, Stop: ctx.Err})
	for phase, err := range errs {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s ends with %v", phase, err)
		}
	}
}
