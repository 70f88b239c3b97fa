"""Steps of the differential test that jump: decisions, computed positions and quantisation.

They read a fresh input, since two runtimes may round a computed value to either side of a step.
"""

from typing import Any

import numpy as np
from model import Model
from onnx import TensorProto
from steps import broadcastable, step


def fresh(m: Model, shape: list[int] | None = None) -> str:
    return m.input(m.shape if shape is None else shape)


def floats(m: Model, x: str) -> str:
    return m.node("Cast", x, to=m.element)


def scalar(m: Model, value: Any, dtype: Any = None) -> str:
    return m.constant(np.array(value, dtype or m.dtype))


def positions(m: Model, shape: list[int], size: int) -> str:
    """Returns computed positions along an axis, of either sign."""
    whole = m.node("Cast", m.node("Add", fresh(m, shape), fresh(m, shape)), to=TensorProto.INT64)
    return m.node("Mod", whole, m.ints(size), fmod=m.rng.randint(0, 1))


@step(3)
def rounding(m: Model) -> str:
    op = m.rng.choice(["Sign", "Floor", "Ceil", "Round", "Hardmax", "Shrink", "ThresholdedRelu", "Cast"])
    if op == "Cast":
        y = floats(m, m.node(op, fresh(m), to=m.rng.choice([TensorProto.INT8, TensorProto.INT32, TensorProto.BOOL])))
    else:
        y = m.node(op, fresh(m), **({"Hardmax": {"axis": m.axis()}, "Shrink": {"bias": m.maybe(0.25)}}.get(op, {})))
    return m.node("Add", m.x, y)


@step(3)
def choice(m: Model) -> str:
    def comparison() -> str:
        op = m.rng.choice(["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"])
        return m.node(op, m.node("Floor", fresh(m, broadcastable(m))), m.node("Ceil", m.operand(broadcastable(m))))

    op = m.rng.choice(["And", "Or", "Xor", "Not"])
    condition = m.node(op, comparison(), None if op == "Not" else comparison())
    return m.node("Where", condition, *m.rng.sample([m.x, m.operand(broadcastable(m))], 2))


@step(3)
def ranking(m: Model) -> str:
    tied, op = m.node("Floor", fresh(m)), m.rng.choice(["ArgMax", "ArgMin"])
    top = m.node(op, tied, axis=m.axis(), keepdims=m.maybe(0), select_last_index=m.since(12, 0, 1))
    if m.rng.random() < 0.5:
        return floats(m, top)
    return m.node("OneHot", top, m.ints(m.rng.randint(1, 5)), m.weight([2]), axis=m.maybe(0))


@step(2)
def integers(m: Model) -> str:
    x, op = positions(m, m.shape, 7), m.rng.choice(["Add", "Mul", "Div", "Mod", "Max"])
    return floats(m, m.node(op, x, m.ints(m.rng.choice([-3, -2, 2, 3]))))


@step(4)
def computed_position(m: Model) -> str:
    axis, way = m.rng.randrange(m.rank), m.rng.randrange(5)
    reduction = m.since(18, "add", "max")
    if way == 0:
        data = m.rng.choice([m.x, m.weight(m.shape)])
        return m.node("Gather", data, positions(m, m.each(m.rng.randint(0, 2), 1, 2), m.shape[axis]), axis=axis)
    shape = [m.rng.randint(1, min(d, 2)) for d in m.shape]
    if way == 1:
        return m.node("GatherElements", m.x, positions(m, shape, m.shape[axis]), axis=axis)
    if way == 2:
        return m.node("ScatterElements", m.x, positions(m, shape, m.shape[axis]), m.operand(shape), axis=axis, reduction=reduction)
    count = 2 if way == 3 or reduction else 1
    tuples = m.node("Concat", *[positions(m, [count, 1], d) for d in m.shape[: axis + 1]], axis=1)
    if way == 3:
        return m.node("GatherND", m.x, tuples)
    return m.node("ScatterND", m.x, tuples, m.operand([count, *m.shape[axis + 1 :]]), reduction=reduction)


@step(2)
def computed_slice(m: Model) -> str:
    axis = m.rng.randrange(m.rank)
    size = m.shape[axis]
    length = m.rng.randint(1, size)
    if m.rng.random() < 0.5:
        start = m.node("Abs", positions(m, [1], size - length + 1))
        return m.node("Slice", m.x, start, m.node("Add", start, m.ints(length)), m.ints([axis]))
    start = positions(m, [1], 7)
    part = m.node("Slice", m.ints(list(range(size))), start, m.node("Add", start, m.ints(length)))
    mask = m.node("ScatterElements", m.ints([1] * size), part, m.node("Mul", part, m.ints(0)))
    return m.node("Mul", m.x, floats(m, m.node("Reshape", mask, m.ints([size] + [1] * (m.rank - axis - 1)))))


def scales(m: Model, shape: list[int]) -> str:
    """Returns powers of two, with which no runtime rounds before it takes the nearest level."""
    return m.constant((0.5 ** np.array(m.each(int(np.prod(shape)), 5, 7))).astype(m.dtype).reshape(shape))


def grid(m: Model, dtype: Any, shape: list[int]) -> list[str]:
    """Returns a scale and a zero point. That is even, so it may be added before a tie is settled."""
    low = 50 if dtype == np.uint8 else -10
    zeros = 2 * np.array(m.each(int(np.prod(shape)), low, low + 20), dtype).reshape(shape)
    return [scales(m, shape), m.constant(np.array(zeros, dtype))]


def levels(m: Model, dtype: Any, shape: list[int]) -> str:
    low = 80 if dtype == np.uint8 else -40
    return m.constant(np.array(m.each(int(np.prod(shape)), low, low + 80), dtype).reshape(shape))


@step(3)
def quantized(m: Model) -> str:
    if m.rng.random() < 0.3:
        q, scale, zero = m.node("DynamicQuantizeLinear", fresh(m)), m.name(), m.name()
        m.nodes[-1].output.extend([scale, zero])
        return m.node("DequantizeLinear", q, scale, zero)
    axis = m.since(13, m.rng.randrange(m.rank))
    both = grid(m, m.rng.choice([np.uint8, np.int8]), [] if axis is None else [m.shape[axis]])
    return m.node("DequantizeLinear", m.node("QuantizeLinear", fresh(m), *both, axis=axis), *both, axis=axis)


@step(4)
def quantized_product(m: Model) -> str:
    op, outputs = m.rng.choice(["QLinearMatMul", "MatMulInteger", "QLinearConv", "ConvInteger"]), m.rng.randint(1, 3)
    left, result = grid(m, np.uint8, []), grid(m, np.uint8, [])
    q = m.node("QuantizeLinear", fresh(m), *left)
    right = grid(m, np.uint8, [])
    attributes: dict[str, Any] = {}
    if "Conv" in op:
        w = levels(m, np.uint8, [outputs, m.shape[1], *[2] * (m.rank - 2)])
        attributes["pads"] = m.each(2 * (m.rank - 2), 0, 1)
    else:
        w = levels(m, np.uint8, [m.shape[-1], outputs])
    if "Integer" in op:
        return m.node("Mul", floats(m, m.node(op, q, w, left[1], right[1], **attributes)), scalar(m, 1e-4))
    if m.rng.random() < 0.5:
        right[0] = scales(m, [outputs])
    bias = [m.constant(np.array(m.each(outputs, -500, 500), np.int32))] * ("Conv" in op)
    return m.node("DequantizeLinear", m.node(op, q, *left, w, *right, *result, *bias, **attributes), *result)


@step(3)
def runtime_quantized(m: Model) -> str:
    """Adds an operator of onnxruntime's own."""
    op = m.rng.choice(["QLinearAdd", "QLinearMul", "QLinearConcat", "QLinearLeakyRelu", "QLinearSigmoid", "QLinearAveragePool", "QGemm"])
    left, right, result = (grid(m, np.uint8, []) for _ in range(3))
    a, b = [m.node("QuantizeLinear", fresh(m), *left), *left], [levels(m, np.uint8, m.shape), *right]
    bias = m.constant(np.array(m.each(m.shape[0], -500, 500), np.int32))
    inputs = {"QLinearAdd": a + b + result, "QLinearMul": a + b + result, "QLinearConcat": result + a + b, "QGemm": [*a, *b, bias, *result]}
    attributes: dict[str, dict[str, Any]] = {
        "QLinearConcat": {"axis": 0},
        "QLinearLeakyRelu": {"alpha": 0.25},
        "QLinearAveragePool": {"kernel_shape": [2] * (m.rank - 2)},
        "QGemm": {"transB": 1, "alpha": 0.5},
    }
    y = m.node(op, *inputs.get(op, a + result), domain="com.microsoft", **attributes.get(op, {}))
    return m.node("DequantizeLinear", y, *result)
