"""A random ONNX model under construction. onnxruntime itself works out the shapes."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

T = TypeVar("T")
Array = NDArray[Any]
onnxruntime.set_default_logger_severity(4)


def run(proto: onnx.ModelProto, x: list[float]) -> list[Array]:
    """Runs a model on its inputs, flattened and joined."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options, providers=["CPUExecutionProvider"])
    feeds = {}
    for info in proto.graph.input:
        shape = [d.dim_value or 1 for d in info.type.tensor_type.shape.dim]
        dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
        feeds[info.name], x = np.array(x[: math.prod(shape)], dtype).reshape(shape), x[math.prod(shape) :]
    return session.run(None, feeds)


class Model:
    """Steps read the latest tensor x, of the given shape, and return the name of the next."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.opset = rng.choice([7, 8, 9, 10, 11, 12, 13, 13, 14, 16, 17, 18, 18, 19, 19, 20, 21, 22, 23, 24, 25])
        self.dtype: DTypeLike = rng.choice([np.float32] * 8 + [np.float64, np.float16])
        self.nodes: list[onnx.NodeProto] = []
        self.functions: list[onnx.FunctionProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.samples: list[list[float]] = [[], []]
        self.results: list[str] = []
        self.names = 0
        self.shape = self.dims(rng.choice([1, 2, 2, 3, 3, 4, 4, 4, 4, 5]))
        self.x = self.input(self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def element(self) -> int:
        return helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))

    def dims(self, rank: int) -> list[int]:
        return [self.rng.randint(1, [2, 4, 7, 6, 4][a] if rank > 2 else 6) for a in range(rank)]

    def each(self, count: int, low: int, high: int) -> list[int]:
        return [self.rng.randint(low, high) for _ in range(count)]

    def maybe(self, value: T) -> T | None:
        return value if self.rng.random() < 0.6 else None

    def since(self, opset: int, *choices: T) -> T | None:
        """Returns one of the choices or None, and always None before the opset."""
        return self.maybe(self.rng.choice(choices)) if self.opset >= opset else None

    def signed(self, i: int, size: int) -> int:
        return i - size if self.opset >= 11 and self.rng.random() < 0.5 else i

    def axis(self) -> int:
        return self.signed(self.rng.randrange(self.rank), self.rank)

    def axes(self) -> list[int]:
        return [self.signed(a, self.rank) for a in self.rng.sample(range(self.rank), self.rng.randint(1, self.rank))]

    def name(self) -> str:
        self.names += 1
        return f"t{self.names}"

    def values(self, shape: Sequence[int], low: float = -1, high: float = 1) -> Array:
        return np.array([self.rng.uniform(low, high) for _ in range(math.prod(shape))], self.dtype).reshape(shape)

    def input(self, shape: list[int]) -> str:
        declared = [self.rng.choice([1, "batch", None]) if d == 1 else d for d in shape]
        self.inputs.append(helper.make_tensor_value_info(self.name(), self.element, declared))
        self.samples = [x + self.values(shape, -2, 2).ravel().tolist() for x in self.samples]
        return self.inputs[-1].name

    def constant(self, value: Array) -> str:
        """Stores a constant in one of the ways that ONNX allows."""
        name, way = self.name(), self.rng.randrange(4)
        tensor = numpy_helper.from_array(value, name)
        if way == 0:
            tensor = helper.make_tensor(name, tensor.data_type, value.shape, value.ravel().tolist())
        if way == 1 and self.opset >= 12 and value.ndim < 2 and value.size and value.dtype in (np.float32, np.int64):
            kind = ("value_int" if value.dtype == np.int64 else "value_float") + "s" * value.ndim
            return self.node("Constant", **{kind: value.tolist()})
        if way == 2 and self.opset >= 9:
            return self.node("Constant", value=tensor)
        self.weights.append(tensor)
        return name

    def weight(self, shape: Sequence[int], low: float = -1, high: float = 1) -> str:
        return self.constant(self.values(shape, low, high))

    def operand(self, shape: list[int]) -> str:
        return self.input(shape) if self.rng.random() < 0.4 else self.weight(shape)

    def ints(self, value: Any) -> str | None:
        return None if value is None else self.constant(np.array(value, np.int64))

    def node(self, op: str, *inputs: str | None, **attributes: Any) -> str:
        names = [name or "" for name in inputs]
        while names and not names[-1]:
            names.pop()
        self.nodes.append(helper.make_node(op, names, [self.name()], **attributes))
        return self.nodes[-1].output[0]

    def listed(self, op: str, opset: int, name: str, value: list[int] | None, **attributes: Any) -> str:
        """Applies an operator whose list became an input at the given opset."""
        if self.opset >= opset:
            return self.node(op, self.x, self.ints(value), **attributes)
        return self.node(op, self.x, **{name: value}, **attributes)

    def proto(self, outputs: list[str]) -> onnx.ModelProto:
        infos = [helper.make_tensor_value_info(name, self.element, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "random", self.inputs, infos, self.weights)
        opsets = [helper.make_opsetid("", self.opset), *[helper.make_opsetid("local", 1)] * bool(self.functions)]
        opsets += [helper.make_opsetid("com.microsoft", 1)] * any(node.domain == "com.microsoft" for node in self.nodes)
        return helper.make_model(graph, opset_imports=opsets, functions=self.functions, ir_version=10)

    def attempt(self, step: Callable[["Model"], str]) -> bool:
        """Adds a step, unless onnxruntime rejects it or its result is empty, large or extreme."""
        saved = [list(self.nodes), list(self.weights), list(self.inputs), self.samples, list(self.functions)]
        try:
            x = step(self)
            ys = [run(self.proto([x]), sample)[0] for sample in self.samples]
            good = 0 < ys[0].size <= 3000 and ys[0].ndim <= 6 and np.abs(ys).max() < 20
        except Exception:  # noqa: BLE001 - steps may not fit the shape, the type or the opset
            good = False
        if good:
            self.x, self.shape = x, list(ys[0].shape)
            self.results.append(x)
        else:
            self.nodes, self.weights, self.inputs, self.samples, self.functions = saved
        return bool(good)

    def finish(self) -> onnx.ModelProto:
        if self.rng.random() < 0.1 and not any(a.HasField("g") for node in self.nodes for a in node.attribute):
            self.rng.shuffle(self.nodes)
        return self.proto(self.results if self.rng.random() < 0.5 else [self.x])
