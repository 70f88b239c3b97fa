"""Random uses of masks, and of the feed-forward operators that few models have."""

import math

import numpy as np
from model import Model
from steps import broadcastable, step


@step(3)
def elementary(m: Model) -> str:
    op = m.rng.choice(["Tan", "Atan", "Asin", "Acos", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"])
    if m.opset >= 24:  # so few models are this new that a share of them could leave it out
        op = "Swish"
    x = m.node("Mul", m.node("Tanh", m.x), m.weight([], 0.1, 0.9))
    if op == "Acosh":
        x = m.node("Add", x, m.weight([], 2, 3))
    return m.node(op, x, alpha=m.maybe(m.rng.uniform(-2, 2)) if op == "Swish" else None)


@step(4)
def masked_softmax(m: Model) -> str:
    assert m.dtype != np.float16 and m.opset >= 13
    shape = [*broadcastable(m)[:-1], m.shape[-1]]
    low = m.constant(np.array(m.rng.choice([-np.inf, -1e3, -1e9, np.finfo(m.dtype).min]), m.dtype))
    shown = np.broadcast_to(np.arange(shape[-1]) == m.rng.randrange(shape[-1]), shape)
    if m.rng.random() < 0.5:
        condition = m.node("Or", m.node("Greater", m.input(shape), m.weight([])), m.constant(shown))
    else:
        condition = m.constant(shown | (m.values(shape) > 0))
    if m.rng.random() < 0.5:
        scores = m.node("Where", condition, m.x, low)
    else:
        scores = m.node("Add", m.x, m.node("Where", condition, m.weight([], 0, 0), low))
    p = m.node("Softmax", m.node("Identity", scores))
    return m.node("Where", m.node("IsNaN", p), m.weight([], 0, 0), p) if m.rng.random() < 0.5 else p


@step(2)
def masked_attention(m: Model) -> str:
    assert m.dtype == np.float32
    batch, heads, length, size = m.shape
    shared, keys = m.rng.choice([1, heads]), m.rng.randint(1, 4)
    mask = m.rng.choice([None, m.values([length, keys]), (m.values([length, keys]) > 0) | (np.arange(keys) == 0)])
    key, value = m.operand([batch, shared, keys, size]), m.operand([batch, shared, keys, 2])
    return m.node("Attention", m.x, key, value, None if mask is None else m.constant(mask), is_causal=m.since(0, 0, 1))


@step(1)
def rotary(m: Model) -> str:
    batch, _, length, size = m.shape
    assert size > 1
    half = m.rng.randint(1, size // 2)
    ids = m.ints(np.reshape(m.each(batch * length, 0, 9), [batch, length]))
    caches = m.weight([10, half]), m.weight([10, half])
    return m.node("RotaryEmbedding", m.x, *caches, ids, interleaved=m.since(0, 0, 1), rotary_embedding_dim=2 * half)


@step(4)
def rare_norm(m: Model) -> str:
    op = m.rng.choice(["LRN", "LpPool", "GlobalLpPool", "MeanVarianceNormalization", "ReduceLogSum"])
    if op == "LRN":
        return m.node(op, m.x, size=m.rng.choice([1, 3, 5]), alpha=m.maybe(0.5), beta=m.maybe(0.6), bias=m.maybe(2.0))
    if op == "LpPool":
        axes = m.rank - 2
        assert min(m.shape[2:]) >= 3
        window = {"kernel_shape": m.each(axes, 2, 3), "strides": m.each(axes, 1, 2), "pads": m.each(2 * axes, 0, 1)}
        return m.node(op, m.x, p=m.since(0, 1, 2, 3), ceil_mode=m.since(18, 0, 1), **window)
    if op == "GlobalLpPool":
        return m.node(op, m.x, p=m.since(0, 1, 2, 3))
    if op == "ReduceLogSum":
        return m.node(op, m.node("Exp", m.x), keepdims=m.since(0, 0, 1))
    assert m.dtype == np.float32 and m.rank == 4 and math.prod(m.shape[2:]) > 6
    return m.node(op, m.node("Add", m.x, m.input(m.shape)))


@step(5)
def rare_move(m: Model) -> str:
    op = m.rng.choice(["CenterCropPad", "Col2Im", "EyeLike", "ReverseSequence", "Scatter"])
    if op == "CenterCropPad":
        axes = m.axes()
        return m.node(op, m.x, m.ints(m.each(len(axes), 1, 6)), axes=axes)
    if op == "Col2Im":
        image, stride = m.each(2, 3, 5), m.rng.randint(1, 2)
        blocks = math.prod((size - 2) // stride + 1 for size in image)
        return m.node(op, m.input([1, 8, blocks]), m.ints(image), m.ints([2, 2]), strides=[stride, stride])
    if op == "EyeLike":
        return m.node("Add", m.x, m.node(op, m.x, k=m.since(0, -1, 1, 2)))
    if op == "ReverseSequence":
        return m.node(op, m.x, m.ints(m.each(m.shape[1], 1, m.shape[0])))
    shape = [1, *m.shape[1:]]
    assert m.opset < 11
    return m.node(op, m.x, m.ints(np.reshape(m.each(math.prod(shape), 0, m.shape[0] - 1), shape)), m.operand(shape))
