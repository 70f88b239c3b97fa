package onnx

import (
	"math"

	"github.com/lodestar-verifier/lodestar/format/internal/build"
	"github.com/lodestar-verifier/lodestar/network"
)

const attentionAttributes = "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"

// The inputs of Attention after the query, the key and the value.
const (
	attentionMask = 3 + iota
	attentionPastKey
	attentionPastValue
	attentionLengths
)

func attention(n *node) *value {
	query := n.headed(n.in[0], "q_num_heads")
	key, v := n.headed(n.in[1], "kv_num_heads"), n.headed(n.in[2], "kv_num_heads")
	a := build.Attending{Softcap: n.float("softcap", 0), Causal: n.flag("is_causal", false)}
	if n.has("scale") {
		a.Scale = build.Scalar(query.Type, n.float("scale", 0))
	}
	if precision := build.Type(n.int("softmax_precision", int(query.Type))); precision != query.Type {
		n.Refuse("Attention whose softmax works in %v", precision)
	}
	pastKey, pastValue := n.in[attentionPastKey], n.in[attentionPastValue]
	n.Require((pastKey == nil) == (pastValue == nil), "it has only half of a cache")
	if pastKey != nil && !n.Failed() {
		a.Past = -key.Shape[2]
		key, v = n.Concat(2, pastKey, key), n.Concat(2, pastValue, v)
	}
	if n.Failed() {
		return nil
	}
	if pastKey != nil {
		a.Past += key.Shape[2]
	}
	if a.Causal && query.Shape[2] == 1 && key.Shape[2] > a.Past+1 {
		// The specification hides the later keys, and onnxruntime shows them.
		return n.Refuse("causal Attention of one query on several new keys; give a mask in place of is_causal")
	}
	a.Mask = n.attentionMask(query.Type, key.Shape[2], a.Causal)
	y, stages := n.Attention(query, key, v, a)
	if n.in[0].Rank() == 3 && !n.Failed() {
		y = n.Reshape(n.Swap(y, 1, 2), network.Shape{y.Shape[0], y.Shape[2], -1})
	}
	results := []*value{y, key, v}
	if len(n.outputs) > len(results) {
		byMode := []*value{stages.Scaled, stages.Capped, stages.Masked, stages.Weights}
		results = append(results, byMode[n.Position(n.int("qk_matmul_output_mode", 0), len(byMode))])
	}
	return n.yield(results)
}

// headed returns x with the shape [batch, heads, length, size]. One of three axes has its heads side by side.
func (n *node) headed(x *value, heads string) *value {
	if x.Rank() == 3 {
		return n.Swap(n.Reshape(x, network.Shape{x.Shape[0], x.Shape[1], n.requiredInt(heads), -1}), 1, 2)
	}
	n.Require(x.Rank() == 4, "its input of shape %v has neither three nor four axes", x.Shape)
	return x
}

// attentionMask returns the mask on all the keys, or nil. It hides those that the node's own does not reach, and
// those beyond the length of their sequence.
func (n *node) attentionMask(typ build.Type, keys int, causal bool) *value {
	mask, lengths := n.in[attentionMask], n.in[attentionLengths]
	if mask != nil && mask.Type == build.Bool {
		mask = n.Hide(build.Scalar(typ, 0), mask)
	}
	if mask != nil && mask.Rank() > 0 && !n.Failed() && mask.Shape[mask.Rank()-1] < keys {
		own := mask.Shape
		if own[len(own)-1] == 1 && n.r.opset < 24 { // it broadcasts
			return mask
		}
		mask = n.Take("Pad", n.Cast(mask, typ), build.With(own, len(own)-1, keys),
			func(a, i int) int { return build.Filled.Source(i, own[a]) }, build.Scalar(typ, math.Inf(-1)))
	}
	switch {
	case lengths == nil:
		return mask
	case causal: // runtimes differ on where the diagonal lies
		return n.Refuse("causal Attention with nonpad_kv_seqlen")
	case mask == nil:
		mask = build.Scalar(typ, 0)
	}
	whole := func(k int) *value { return build.Scalar(lengths.Type, float64(k)) }
	places := n.Range(whole(0), whole(keys), whole(1))
	shown := n.Compare(network.Less, places, n.Reshape(lengths, network.Shape{-1, 1, 1, 1}))
	return n.Hide(mask, shown)
}

// rotaryEmbedding turns pairs of the first entries of each head by the angle of their position.
func rotaryEmbedding(n *node) *value {
	x, cos := n.headed(n.in[0], "num_heads"), n.in[1]
	sin := n.in[2]
	if n.in[3] != nil {
		n.Require(cos.Rank() == 2 && sin.Rank() == 2, "its caches are not matrices")
		cos, sin = n.Gather(cos, 0, n.integer(3)), n.Gather(sin, 0, n.in[3])
	}
	n.Require(cos.Rank() == 3 && sin.Rank() == 3, "its caches do not have an angle for each position")
	if n.Failed() {
		return nil
	}
	size, interleaved := x.Shape[3], n.flag("interleaved", false)
	turned := n.int("rotary_embedding_dim", 0)
	if turned == 0 {
		turned = size
	}
	half := turned / 2
	n.Require(0 < half && turned == 2*half && turned <= size, "it cannot turn %d of %d entries", turned, size)
	// place gives the position in a head of each first entry of a pair, and then of each second.
	place := func(i int) int {
		if interleaved {
			return i%half*2 + i/half
		}
		return i
	}
	first := n.Along(n.op, x, 3, half, place)
	second := n.Along(n.op, x, 3, half, func(i int) int { return place(half + i) })
	cos, sin = n.Unsqueeze(cos, 1), n.Unsqueeze(sin, 1)
	y := n.Concat(3,
		n.Apply(network.Sub, n.Apply(network.Mul, cos, first), n.Apply(network.Mul, sin, second)),
		n.Apply(network.Add, n.Apply(network.Mul, sin, first), n.Apply(network.Mul, cos, second)),
		n.Part(x, 3, turned, size-turned))
	if interleaved {
		y = n.Along(n.op, y, 3, size, func(i int) int {
			if i >= turned {
				return i
			}
			return i%2*half + i/2
		})
	}
	if n.in[0].Rank() == 3 {
		return n.Reshape(n.Swap(y, 1, 2), n.in[0].Shape)
	}
	return y
}
