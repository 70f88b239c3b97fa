package build

import (
	"math"

	"github.com/lodestar-verifier/lodestar/network"
)

// Attending holds the options of [Node.Attention]. The zero value is plain attention.
type Attending struct {
	Scale   *Tensor // nil for one over the root of a key's size
	Softcap float64 // if positive, the scores go through Softcap·tanh(score/Softcap)
	Mask    *Tensor // true where a key takes part, or numbers to add to the scores; may be nil
	Causal  bool    // query i sees the keys up to Past + i
	Past    int
	Safe    bool // a query that sees no key gives zeros
}

// Stages are the scores of an attention on their way to its weights.
type Stages struct{ Scaled, Capped, Masked, Weights *Tensor }

// Attention is softmax(scale·query·keyᵀ + mask)·value. Several heads of queries may share one of keys and values.
func (n *Node) Attention(query, key, value *Tensor, a Attending) (y *Tensor, s Stages) {
	if key.Rank() < 2 {
		return n.Fail("its key of shape %v is not a matrix", key.Shape), s
	}
	if a.Scale == nil {
		a.Scale = n.Apply(network.Power{Exponent: -0.5}, Scalar(key.Type, float64(key.Shape[key.Rank()-1])))
	}
	key, value = n.grouped(key, query), n.grouped(value, query)
	s.Scaled = n.Apply(network.Mul, n.MatMul(query, n.Swap(key, -2, -1)), a.Scale)
	s.Capped = s.Scaled
	if a.Softcap > 0 {
		s.Capped = n.Scale(n.Apply(network.Tanh, n.WithScalar(network.Div, s.Scaled, a.Softcap)), a.Softcap)
	}
	s.Masked = n.masked(s.Capped, a)
	s.Weights = n.Apply(network.Softmax{Axis: s.Masked.Rank() - 1}, s.Masked)
	if a.Safe {
		s.Weights, _ = n.SafeSoftmax(s.Weights)
	}
	return n.MatMul(s.Weights, value), s
}

// grouped repeats each head of x for the heads of queries that share it.
func (n *Node) grouped(x, query *Tensor) *Tensor {
	if x.Rank() < 3 || query.Rank() < 3 {
		return x
	}
	heads, wanted := x.Shape[x.Rank()-3], query.Shape[query.Rank()-3]
	if heads <= 1 || wanted <= heads || wanted%heads != 0 {
		return x
	}
	return n.Along("Expand", x, x.Rank()-3, wanted, func(i int) int { return i / (wanted / heads) })
}

func (n *Node) masked(scores *Tensor, a Attending) *Tensor {
	if a.Mask != nil && a.Mask.Type == Bool {
		scores = n.Hide(scores, a.Mask)
	} else if a.Mask != nil {
		scores = n.Apply(network.Add, scores, n.Cast(a.Mask, scores.Type))
	}
	if a.Causal && !n.Failed() {
		all := n.Expand(Scalar(Bool, 1), scores.Shape[max(scores.Rank()-2, 0):])
		scores = n.Hide(scores, n.Triangle(all, a.Past, false))
	}
	return scores
}

// Hide adds −Inf to the scores that are not to be shown.
func (n *Node) Hide(scores, shown *Tensor) *Tensor {
	return n.Apply(network.Add, scores, n.Where(shown, Scalar(scores.Type, 0), Scalar(scores.Type, math.Inf(-1))))
}
