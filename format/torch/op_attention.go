package torch

import (
	"github.com/lodestar-verifier/lodestar/network"
)

// attention is softmax(scale·query·keyᵀ)·value, with no mask.
func attention(c *call) {
	query, key, value := c.tensor("query"), c.tensor("key"), c.tensor("value")
	if c.number("dropout_p", 0) != 0 {
		c.check(errTraining)
	}
	if c.has("attn_mask") || c.flag("is_causal", false) || c.flag("enable_gqa", false) {
		c.fail("attention with a mask or with grouped queries is not supported")
	}
	rank := len(key.shape)
	if c.ignore("attn_mask"); rank < 2 {
		c.invalid("key")
		return
	}
	scale := c.add(network.Power{Exponent: -0.5}, c.scalar(float64(key.shape[rank-1])))
	if c.has("scale") {
		scale = c.tensor("scale")
	}
	scores := c.add(network.Mul, c.product(query, c.swapped(key, rank-2, rank-1)), scale)
	c.yield(c.product(c.add(network.Softmax{Axis: len(scores.shape) - 1}, scores), value))
}
