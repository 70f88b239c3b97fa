package torch

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

const operatorNames = `alias dropout view flatten unflatten squeeze unsqueeze permute transpose t expand slice narrow select split unbind
	cat stack repeat flip index_select index pad pixel_shuffle zeros ones_like linear matmul addmm convolution conv_transpose1d batch_norm
	max_pool1d max_pool2d avg_pool1d adaptive_avg_pool1d adaptive_max_pool2d upsample_nearest1d upsample_bilinear2d
	add rsub pow mean max maximum prelu softmax clamp hardtanh elu rsqrt
	log_softmax celu glu softplus gelu layer_norm rms_norm group_norm instance_norm scaled_dot_product_attention
	sign trunc floor_divide remainder eq logical_and any argmax gather one_hot fake_quantize_per_channel_affine
	triu eye roll tile copy slice_scatter select_scatter atan2 linalg_norm var logsumexp cumsum outer lstm_cell gru_cell _safe_softmax`

// argumentNames lists arguments by the kind that they usually have.
var argumentNames = [...]string{
	"self weight bias other mat1 mat2 running_mean running_var query key src vec2 w_ih w_hh b_ih hx attn_mask",
	"dim dim0 dim1 start end step length index start_dim end_dim chunks split_size groups upscale_factor exponent value min max num_groups ord n",
	"size sizes dims repeats pad split_sizes stride padding dilation output_padding kernel_size output_size scale_factors normalized_shape shifts",
	"tensors indices",
	"ceil_mode keepdim align_corners",
	"mode padding_mode",
}

func randomArgument(r *rand.Rand, g *graph, kind int) any {
	list := make([]any, r.IntN(4))
	switch kind {
	case 0:
		shape := make(network.Shape, r.IntN(5))
		for a := range shape {
			shape[a] = 1 + r.IntN(2)
		}
		if x, _ := g.Input("x", g.Type, shape); r.IntN(2) == 0 {
			return x
		}
		return g.constant(network.Tensor{Shape: shape, F32: slices.Repeat([]float32{1}, shape.Size())})
	case 1:
		return []any{0, 0, 1, 1, 1, 2, 2, 3, -1, -1, -2, 7, network.MaxSize, math.MaxInt, math.MinInt, 0.5, math.NaN(), nil}[r.IntN(18)]
	case 2, 3:
		for i := range list {
			list[i] = randomArgument(r, g, 3-kind)
		}
		return list
	case 4:
		return r.IntN(2) == 0
	}
	return []string{"zeros", "constant", "reflect", "circular", "same"}[r.IntN(5)]
}

// TestOperatorsTakeAnyArguments reaches combinations that changing a file's bytes rarely does.
func TestOperatorsTakeAnyArguments(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for name := range strings.FieldsSeq(operatorNames) {
		for range 400 {
			g := newGraph(build.Float32, newBudget(t.Context(), 1<<16))
			c := g.newCall(name, name, map[string]any{})
			for kind, names := range argumentNames {
				for arg := range strings.FieldsSeq(names) {
					if r.IntN(20) == 0 {
						c.args[arg] = randomArgument(r, g, r.IntN(len(argumentNames)))
					} else if arg == "self" || r.IntN(2) == 0 {
						c.args[arg] = randomArgument(r, g, kind)
					}
				}
			}
			operatorNamed(name, "default").op(c)
			if !c.Failed() {
				accepted++
				exercise(g.network([]*tensor{c.results[0].(*tensor)}, []string{"y"}))
			}
		}
	}
	if accepted < 2000 {
		t.Errorf("only %d calls were accepted", accepted)
	}
}
