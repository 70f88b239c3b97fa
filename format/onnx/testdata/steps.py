"""Random uses of every supported operator. A step that does not fit may raise any exception."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from model import Model
from onnx import GraphProto, TensorProto, helper, numpy_helper

STEPS: list[Callable[[Model], str]] = []


def step(weight: int) -> Callable[[Callable[[Model], str]], Callable[[Model], str]]:
    def register(function: Callable[[Model], str]) -> Callable[[Model], str]:
        STEPS.extend([function] * weight)
        return function

    return register


def broadcastable(m: Model) -> list[int]:
    shape = [m.rng.choice([1, d if d > 1 else 2]) for d in [1] + m.shape]
    return shape[m.rng.randint(0, len(shape)) :]


@step(4)
def unary(m: Model) -> str:
    op = m.rng.choice(["Abs", "Neg", "Relu", "Sigmoid", "Tanh", "Exp", "Identity", "Reciprocal", "LeakyRelu"])
    x = m.node("Exp", m.x) if op == "Reciprocal" else m.x
    return m.node(op, x, alpha=m.maybe(m.rng.uniform(-2, 2)) if op == "LeakyRelu" else None)


@step(6)
def smooth(m: Model) -> str:
    op = m.rng.choice(["Sin", "Cos", "Erf", "Gelu", "Softplus", "HardSwish", "Elu", "Selu", "HardSigmoid", "Log", "Sqrt", "Celu", "Mish", "Softsign"])
    names = {"Elu": ["alpha"], "Celu": ["alpha"], "Selu": ["alpha", "gamma"], "HardSigmoid": ["alpha", "beta"]}.get(op, [])
    attributes: dict[str, Any] = {name: m.maybe(m.rng.uniform(0.1, 2)) for name in names}
    x = m.node("Exp", m.x) if op in ("Log", "Sqrt") else m.node("Tanh", m.x) if op in ("Sin", "Cos") else m.x
    return m.node(op, x, approximate=m.since(20, "none", "tanh") if op == "Gelu" else None, **attributes)


@step(1)
def power(m: Model) -> str:
    exponent = m.rng.choice([0, 1, 2, 3, -1, -2, 0.5, -0.5, 1.5])
    x = m.x if exponent in (0, 1, 2, 3) else m.node("Exp", m.x)
    return m.node("Pow", x, m.constant(np.full_like(m.values(broadcastable(m)), exponent)))


@step(2)
def layer_norm(m: Model) -> str:
    axis = m.maybe(m.axis())
    shape = m.shape[-1 if axis is None else axis :]
    return m.node("LayerNormalization", m.x, m.weight(shape), m.maybe(m.weight(shape)), axis=axis, epsilon=m.rng.uniform(0.01, 1))


@step(4)
def other_norm(m: Model) -> str:
    op, epsilon = m.rng.choice(["Instance", "Group", "RMS", "Lp"]) + "Normalization", m.rng.uniform(0.01, 1)
    if op == "LpNormalization":
        return m.node(op, m.node("Sigmoid", m.x), axis=m.maybe(m.axis()), p=m.since(0, 1, 2))
    if op == "RMSNormalization":
        axis = m.axis()
        return m.node(op, m.x, m.weight(m.shape[axis:]), axis=axis, epsilon=epsilon)
    groups = m.rng.randint(1, m.shape[1]) if op == "GroupNormalization" else None
    size = groups if groups and m.opset < 21 else m.shape[1]
    return m.node(op, m.x, m.weight([size]), m.weight([size]), epsilon=epsilon, num_groups=groups)


@step(1)
def attention(m: Model) -> str:
    keys = m.shape[:2] + [m.rng.randint(1, 3)]
    return m.node("Attention", m.x, m.operand(keys + m.shape[3:]), m.operand(keys + [2]), scale=m.since(0, 0.25, 1.5))


@step(1)
def pytorch_softplus(m: Model) -> str:
    beta = m.rng.choice([None, 0.5, 16])
    z = m.node("Mul", m.x, m.weight([], beta, beta)) if beta else m.x
    y = m.node("Div", m.node("Softplus", z), m.weight([], beta, beta)) if beta else m.node("Softplus", z)
    return m.node("Where", m.node("Greater", z, m.weight([], 20, 20)), m.x, y)


@step(2)
def bilinear(m: Model) -> str:
    if m.rank == 2 and m.rng.random() < 0.5:
        return m.node("Gemm", m.x, m.node("Tanh", m.x), **{m.rng.choice(["transA", "transB"]): 1})
    order = list(range(m.rank))
    return m.node("MatMul", m.x, m.node("Transpose", m.node("Tanh", m.x), perm=order[:-2] + order[:-3:-1]))


@step(5)
def arithmetic(m: Model) -> str:
    op = m.rng.choice(["Add", "Sub", "Mul", "Div", "Min", "Max", "Sum", "Mean"])
    count = m.rng.randint(0, 2) if op in ("Min", "Max", "Sum", "Mean") else 1
    args = [m.x] + [m.rng.choice([m.x, m.operand(broadcastable(m))]) for _ in range(count)]
    m.rng.shuffle(args)
    if op == "Div":
        args[1] = m.node("Exp", args[1])
    return m.node(op, *args)


@step(1)
def prelu(m: Model) -> str:
    return m.node("PRelu", m.x, m.operand([m.rng.choice([1, d]) for d in m.shape][m.rng.randint(0, m.rank) :]))


@step(1)
def clip(m: Model) -> str:
    if m.opset < 11:
        return m.node("Clip", m.x, min=m.maybe(m.rng.uniform(-1, 0)), max=m.maybe(m.rng.uniform(0, 1)))
    return m.node("Clip", m.x, m.maybe(m.operand([])), m.maybe(m.operand([])))


@step(1)
def softmax(m: Model) -> str:
    return m.node(m.rng.choice(["Softmax", "LogSoftmax"]), m.x, axis=m.maybe(m.axis()))


@step(1)
def dropout(m: Model) -> str:
    if m.opset < 12:
        y = m.node("Dropout", m.x, ratio=m.maybe(0.25))
    else:
        y = m.node("Dropout", m.x, m.maybe(m.weight([], 0, 0.9)), m.maybe(m.constant(np.array(False))), seed=m.maybe(1))
    m.nodes[-1].output.extend(m.maybe([m.name()]) or [])
    return y


@step(1)
def cast(m: Model) -> str:
    wide = m.node("Cast", m.x, to=m.rng.choice([TensorProto.DOUBLE, TensorProto.FLOAT]), saturate=m.since(19, 1))
    return m.node("CastLike", wide, m.x) if m.opset >= 15 else m.node("Cast", wide, to=m.element)


@step(2)
def gemm(m: Model) -> str:
    trans, args, size = m.each(2, 0, 1), [m.x], m.rng.randint(1, 5)
    if m.rng.random() < 0.7:
        rows, inner = m.shape[::-1] if trans[0] else m.shape
        args, shape = [m.x, m.weight([size, inner] if trans[1] else [inner, size])], [rows, size]
    else:
        inner, cols = m.shape[::-1] if trans[1] else m.shape
        args, shape = [m.weight([inner, size] if trans[0] else [size, inner]), m.x], [size, cols]
    bias = m.maybe(m.operand([m.rng.choice([1, d]) for d in shape][m.rng.randint(0, 2) :]))
    alpha, beta = m.maybe(m.rng.uniform(-2, 2)), m.maybe(m.rng.choice([0.0, m.rng.uniform(-2, 2)]))
    return m.node("Gemm", *args, bias, transA=trans[0] or None, transB=trans[1] or None, alpha=alpha, beta=beta)


@step(3)
def matmul(m: Model) -> str:
    batch, size, right = broadcastable(m)[:-2], m.rng.randint(1, 9), m.rng.random() < 0.6
    inner = m.shape[-1 if right or m.rank == 1 else -2]
    weight = m.values([inner] if m.rng.random() < 0.2 else batch + ([inner, size] if right else [size, inner]))
    if m.rng.random() < 0.3:
        weight[weight < 0.85] = 0
    return m.node("MatMul", *[m.x, m.constant(weight)][:: 1 if right else -1])


@step(3)
def einsum(m: Model) -> str:
    own = "aBcdef"[: m.rank]
    sizes = dict(zip(own, m.shape)) | {"x": 2, "Y": 3}
    terms = [own] + ["".join(m.rng.choices(list(sizes), k=m.rng.randint(1, 3))) for _ in range(m.rng.randint(0, 2))]
    args = [m.x] + [m.weight([sizes[label] for label in term]) for term in terms[1:]]
    used = sorted(set("".join(terms)))
    output = "".join(m.rng.sample(used, m.rng.randint(0, len(used))))
    if m.rng.random() < 0.4 and not set(own[:2]) & set("".join(terms[1:])):
        terms[0], output = "..." + own[2:], output.replace("a", "").replace("B", "") + "..."
    order = m.rng.sample(range(len(args)), len(args))
    equation = ", ".join(terms[i] for i in order) + (m.maybe("->" + output) or "")
    return m.node("Einsum", *[args[i] for i in order], equation=equation)


@step(1)
def branch(m: Model) -> str:
    def graph(op: str) -> GraphProto:
        nodes = [helper.make_node("Mul", [m.x, "factor"], ["scaled"]), helper.make_node(op, ["scaled"], ["result"])]
        outputs = [helper.make_tensor_value_info("result", m.element, None)]
        return helper.make_graph(nodes, op, [], outputs, [numpy_helper.from_array(m.values([]), "factor")])

    condition = m.node("Greater", m.node("Size", m.x), m.ints(20))
    return m.node("If", condition, then_branch=graph("Relu"), else_branch=graph("Tanh"))


@step(1)
def batch_norm(m: Model) -> str:
    spatial = m.maybe(m.rng.randint(0, 1)) if m.opset < 9 else None
    shape = m.shape[1:] if spatial == 0 else [m.shape[1]]
    args = [m.weight(shape), m.weight(shape), m.weight(shape), m.weight(shape, 0.1, 2)]
    attributes = {"epsilon": m.maybe(0.1), "momentum": m.maybe(0.5), "training_mode": m.since(14, 0)}
    return m.node("BatchNormalization", m.x, *args, spatial=spatial, **attributes)


def window(m: Model, dilations_since: int) -> dict[str, Any]:
    axes = m.rank - 2
    assert axes > 0
    auto_pad = m.maybe(m.rng.choice(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]))
    return {
        "kernel_shape": m.each(axes, 1, 4),
        "strides": m.maybe(m.each(axes, 1, 3)),
        "dilations": m.since(dilations_since, m.each(axes, 1, 2)),
        "auto_pad": auto_pad,
        "pads": m.maybe(m.each(2 * axes, 0, 2)) if auto_pad in (None, "NOTSET") else None,
    }


def convolve(m: Model, op: str, attributes: dict[str, Any]) -> str:
    groups, size = m.rng.choice([g for g in range(1, 5) if m.shape[1] % g == 0]), m.rng.randint(1, 5)
    channels = [size * groups, m.shape[1] // groups] if op == "Conv" else [m.shape[1], size]
    weight = m.weight(channels + attributes["kernel_shape"], -0.5, 0.5)
    attributes |= {"kernel_shape": m.maybe(attributes["kernel_shape"]), "group": groups if groups > 1 else None}
    return m.node(op, m.x, weight, m.maybe(m.weight([size * groups])), **attributes)


@step(4)
def conv(m: Model) -> str:
    return convolve(m, "Conv", window(m, 0))


@step(4)
def conv_transpose(m: Model) -> str:
    attributes = window(m, 0)
    strides = attributes["strides"] or [1] * (m.rank - 2)
    attributes["output_padding"] = m.maybe([m.rng.randrange(s) for s in strides])
    if m.rng.random() < 0.3:
        attributes["output_shape"] = [d * s + m.rng.randint(0, 2) for d, s in zip(m.shape[2:], strides)]
    return convolve(m, "ConvTranspose", attributes)


def pool(m: Model, op: str, **attributes: Any) -> str:
    for a, kernel in enumerate(attributes["kernel_shape"]):  # onnxruntime lets a kernel exceed its input
        span = (kernel - 1) * (attributes["dilations"] or [1] * 3)[a] + 1
        padded = m.shape[a + 2] + sum((attributes["pads"] or [])[a :: m.rank - 2])
        assert span <= padded or "SAME" in str(attributes["auto_pad"])
    return m.node(op, m.x, ceil_mode=m.since(10, 0, 1, 1), **attributes)


@step(4)
def max_pool(m: Model) -> str:
    return pool(m, "MaxPool", storage_order=m.since(8, 0), **window(m, 10))


@step(4)
def average_pool(m: Model) -> str:
    return pool(m, "AveragePool", count_include_pad=m.since(7, 0, 1, 1), **window(m, 19))


@step(1)
def global_pool(m: Model) -> str:
    return m.node(m.rng.choice(["GlobalAveragePool", "GlobalMaxPool"]), m.x)


@step(4)
def reduce(m: Model) -> str:
    op = "Reduce" + m.rng.choice(["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"])
    since = 13 if op == "ReduceSum" else 18
    return m.listed(op, since, "axes", m.maybe(m.axes()), keepdims=m.since(0, 0, 1), noop_with_empty_axes=m.since(since, 0, 1))


@step(1)
def cum_sum(m: Model) -> str:
    return m.node("CumSum", m.x, m.ints(m.axis()), exclusive=m.since(0, 0, 1), reverse=m.since(0, 0, 1))


@step(3)
def pad(m: Model) -> str:
    axes, mode = m.since(18, m.axes()), m.since(0, "constant", "reflect", "edge", "wrap" if m.opset >= 19 else "edge")
    pads = [m.rng.choice([0, 0, 1, 2, 3, -1]) for _ in range(2 * len(axes or m.shape))]
    # onnxruntime reads out of bounds when it wraps round more than once.
    assert mode != "wrap" or all(pads[i] <= m.shape[a] - 1 for i, a in enumerate(axes or range(m.rank)))
    if m.opset < 11:
        return m.node("Pad", m.x, pads=pads, mode=mode, value=m.maybe(1.5))
    return m.node("Pad", m.x, m.ints(pads), m.maybe(m.operand([])), m.ints(axes), mode=mode)


@step(8)
def resize(m: Model) -> str:
    count = min(m.rank, 2) if m.rank < 5 else 3
    mode = m.rng.choice([None, "nearest", "linear", "linear", "cubic" if m.opset >= 11 else "nearest"])
    scales = [1.0] * (m.rank - count) + [m.rng.choice([1, 2, 3, 0.5, 0.6, 1.5, m.rng.uniform(0.4, 3)]) + 0.0 for _ in range(count)]
    if m.opset < 9:
        return m.node("Upsample", m.x, mode=mode, scales=scales)
    if m.opset < 11:
        return m.node("Upsample" if m.opset == 9 else "Resize", m.x, m.constant(np.float32(scales)), mode=mode)
    transforms = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
    transforms += ["tf_half_pixel_for_nn"] * (m.opset < 13) + ["half_pixel_symmetric"] * (m.opset >= 19)
    transform, axes = m.since(0, *transforms), m.since(18, m.rng.sample(range(m.rank - count, m.rank), count))
    listed = axes or range(m.rank)
    roi = [0 if scales[a] == 1 else m.rng.uniform(-0.2, 0.4) for a in listed]
    roi += [1 if scales[a] == 1 else m.rng.uniform(0.6, 1.2) for a in listed]
    args: list[str | None] = [m.constant(np.float32(roi if transform == "tf_crop_and_resize" else []))]
    by_size = transform == "tf_crop_and_resize" or m.rng.random() < 0.5
    if by_size:
        args += [m.constant(np.float32([])) if m.opset < 13 else None, m.ints([math.ceil(m.shape[a] * scales[a]) for a in listed])]
    else:
        args += [m.constant(np.float32([scales[a] for a in listed]))]
    return m.node(
        "Resize", m.x, *args, mode=mode, axes=axes, coordinate_transformation_mode=transform,
        nearest_mode=m.since(0, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        cubic_coeff_a=m.maybe(-0.5), exclude_outside=m.since(0, 0, 1), extrapolation_value=m.maybe(3.0),
        antialias=m.since(18, 0, 1, 1),
        keep_aspect_ratio_policy=m.since(18, "stretch", "not_larger", "not_smaller") if by_size and axes else None,
    )


@step(2)
def reshape(m: Model) -> str:
    op = m.rng.choice(["Reshape", "Flatten", "Squeeze", "Unsqueeze"])
    if op == "Flatten":
        return m.node(op, m.x, axis=m.since(0, m.axis(), m.rank))
    if op == "Reshape":
        return m.node(op, m.x, m.ints(m.rng.choice([[0, -1], [-1, 2], [0, 0, -1, 1], m.shape[::-1]])), allowzero=m.since(14, 0, 1))
    axes = m.maybe([m.signed(m.shape.index(1), m.rank)]) if op == "Squeeze" else m.axes()
    return m.listed(op, 13, "axes", axes)


@step(3)
def rearrange(m: Model) -> str:
    op = m.rng.choice(["Transpose", "Expand", "Tile", "DepthToSpace", "SpaceToDepth", "Trilu"])
    if op == "Transpose":
        return m.node(op, m.x, perm=m.maybe(m.rng.sample(range(m.rank), m.rank)))
    if op == "Trilu":
        return m.node(op, m.x, m.ints(m.maybe(m.rng.randint(-3, 3))), upper=m.since(0, 0, 1))
    if op in ("Expand", "Tile"):
        return m.node(op, m.x, m.ints(broadcastable(m) if op == "Expand" else m.each(m.rank, 1, 2)))
    x = m.node("Concat", m.x, m.operand(m.shape), axis=1)
    x = m.node("Tile", x, m.ints([1, 2, 1, 1] if op == "DepthToSpace" else [1, 1, 2, 2]))
    return m.node(op, x, blocksize=2, mode=m.since(11, "DCR", "CRD") if op == "DepthToSpace" else None)


@step(2)
def slices(m: Model) -> str:
    axes = m.maybe(m.axes())
    count = len(axes) if axes else m.rng.randint(1, m.rank)
    starts, ends = ([m.rng.choice([m.rng.randint(-5, 5), 0, -(2**63), 2**63 - 1]) for _ in range(count)] for _ in range(2))
    if m.opset < 10:
        return m.node("Slice", m.x, starts=starts, ends=ends, axes=axes)
    steps = m.maybe([m.rng.choice([1, 2, 3, -1, -2]) for _ in range(count)])
    return m.node("Slice", m.x, *map(m.ints, (starts, ends, axes, steps)))


@step(2)
def split_and_concat(m: Model) -> str:
    axis, count = m.axis(), m.rng.randint(1, 3)
    cuts = [0] + sorted(m.each(count - 1, 0, m.shape[axis])) + [m.shape[axis]]
    sizes = m.maybe(np.diff(cuts).tolist())
    m.listed("Split", 13, "split", sizes, axis=axis or None, num_outputs=count if m.opset >= 18 and not sizes else None)
    m.nodes[-1].output.extend(m.name() for _ in range(count - 1))
    parts = list(m.nodes[-1].output) + [m.operand(m.shape)]
    return m.node("Concat", *m.rng.sample(parts, len(parts)), axis=axis)


def indices(m: Model, shape: list[int], size: int) -> Any:
    return np.reshape([m.signed(m.rng.randrange(size), size) for _ in range(math.prod(shape))], shape)


@step(1)
def gather(m: Model) -> str:
    axis = m.axis()
    return m.node("Gather", m.x, m.ints(indices(m, m.each(m.rng.randint(0, 2), 1, 3), m.shape[axis])), axis=axis or None)


@step(2)
def elements(m: Model) -> str:
    axis, shape = m.axis(), [m.rng.randint(1, d) for d in m.shape]
    reduction = m.since(18, "add", "mul", "max", "min")
    if m.rng.random() < 0.5:
        return m.node("GatherElements", m.x, m.ints(indices(m, shape, m.shape[axis])), axis=axis or None)
    shape[axis] = 3 if reduction else 1
    args = [m.x, m.ints(indices(m, shape, m.shape[axis])), m.operand(shape)]
    return m.node("ScatterElements", *args, axis=axis or None, reduction=reduction)


@step(2)
def tuples(m: Model) -> str:
    scatter, reduction = m.rng.random() < 0.5, m.since(18, "add", "mul", "max", "min")
    batch = 0 if scatter else m.since(12, m.rng.randrange(m.rank)) or 0
    shape = m.shape[:batch] + m.each(m.rng.randint(0, 2), 1, 1 if scatter and not reduction else 3)
    end = m.rng.randint(batch + 1, m.rank)
    index = m.ints(np.stack([indices(m, shape, d) for d in m.shape[batch:end]], -1))
    if scatter:
        return m.node("ScatterND", m.x, index, m.operand(shape + m.shape[end:]), reduction=reduction)
    return m.node("GatherND", m.x, index, batch_dims=batch or None)


@step(4)
def where(m: Model) -> str:
    def comparison() -> str:
        op = m.rng.choice(["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"])
        return m.node(op, m.ints(indices(m, broadcastable(m), 2)), m.ints(0))

    op = m.rng.choice(["And", "Or", "Xor", "Not"])
    condition = m.node(op, comparison(), None if op == "Not" else comparison())
    return m.node("Where", condition, *m.rng.sample([m.x, m.operand(broadcastable(m))], 2))


def attach(m: Model, constant: str) -> str:
    """Joins the entries of a constant to those of x."""
    parts = [m.node("Reshape", x, m.ints([-1])) for x in (m.x, m.node("Cast", constant, to=m.element))]
    return m.node("Concat", *parts, axis=0)


@step(4)
def shape_arithmetic(m: Model) -> str:
    dims = m.node("Shape", m.x, start=m.since(15, 0, 1, -2, -9), end=m.since(15, -1, 2, 9))
    op = m.rng.choice(["Add", "Sub", "Mul", "Div", "Div", "Mod", "Min", "Max", "Size", "Range", "ConstantOfShape", "ReduceProd"])
    if op == "Size":
        return attach(m, m.node(op, m.x))
    if op == "Range":
        return attach(m, m.node(op, m.ints(m.rng.randint(-4, 9)), m.node("Size", dims), m.ints(m.rng.choice([-2, 1, 3]))))
    if op in ("ConstantOfShape", "ReduceProd"):
        value = m.maybe(numpy_helper.from_array(np.int32([3]))) if op == "ConstantOfShape" else None
        return attach(m, m.node(op, dims, value=value))
    return attach(m, m.node(op, dims, m.ints(m.rng.choice([-3, -2, 2])), fmod=m.since(0, 0, 1) if op == "Mod" else None))


@step(4)
def folding(m: Model) -> str:
    op = m.rng.choice(["Floor", "Ceil", "Round", "Sqrt", "Pow", "ReduceL2", "Cast", "Transpose"])
    weight = m.weight([2, 3], 0 if op in ("Sqrt", "Pow") else -4, 4)
    to = m.rng.choice([TensorProto.INT32, TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.INT8]) if op == "Cast" else None
    return attach(m, m.node(op, weight, m.weight([3]) if op == "Pow" else None, to=to))
