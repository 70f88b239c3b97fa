"""Random uses of recurrent layers, loops, sequences and local functions."""

import numpy as np
from model import Model
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, helper
from steps import step


def several(m: Model, op: str, count: int, *inputs: str | None, **attributes: object) -> str:
    """Applies an operator with so many outputs, and joins them all."""
    m.node(op, *inputs, **attributes)
    node = m.nodes[-1]
    node.output.extend(m.name() for _ in range(count - 1))
    return m.node("Concat", *(m.node("Reshape", y, m.ints([-1])) for y in node.output), axis=0)


@step(4)
def recurrent(m: Model) -> str:
    op, gates, functions = m.rng.choice([("LSTM", 4, 3), ("GRU", 3, 2), ("RNN", 1, 1)])
    length, batch, width = m.shape
    direction = m.maybe(m.rng.choice(["forward", "reverse", "bidirectional"]))
    passes, size = 2 if direction == "bidirectional" else 1, m.rng.randint(1, 4)
    inputs = [
        m.operand([passes, gates * size, width]),
        m.weight([passes, gates * size, size]),
        m.maybe(m.weight([passes, 2 * gates * size])),
        m.maybe(m.constant(np.full(batch, length, np.int32))),
        m.maybe(m.operand([passes, batch, size])),
    ]
    if op == "LSTM":
        inputs += [m.maybe(m.operand([passes, batch, size])), m.maybe(m.weight([passes, 3 * size]))]
    return several(
        m, op, 3 if op == "LSTM" else 2, m.x, *inputs, hidden_size=size, direction=direction,
        activations=m.maybe([m.rng.choice(["Sigmoid", "Tanh", "Relu"]) for _ in range(passes * functions)]),
        linear_before_reset=m.since(0, 0, 1) if op == "GRU" else None,
    )


def body(nodes: list[NodeProto], inputs: dict[str, int], outputs: dict[str, int]) -> GraphProto:
    def infos(types: dict[str, int]) -> list[object]:
        scalars = (TensorProto.INT64, TensorProto.BOOL)
        return [helper.make_tensor_value_info(name, t, [] if t in scalars else None) for name, t in types.items()]

    return helper.make_graph(nodes, "body", infos(inputs), infos(outputs))


@step(2)
def loop(m: Model) -> str:
    nodes = [
        helper.make_node("Cast", ["turn"], ["time"], to=m.element),
        helper.make_node("Mul", ["state", m.x], ["scaled"]),
        helper.make_node("Sub", ["scaled", "time"], ["seen"]),
        helper.make_node("Tanh", ["seen"], ["next"]),
        helper.make_node("Less", ["turn", m.ints(m.rng.randint(0, 3))], ["more"]),
    ]
    inputs = {"turn": TensorProto.INT64, "going": TensorProto.BOOL, "state": m.element}
    graph = body(nodes, inputs, {"more": TensorProto.BOOL, "next": m.element, "seen": m.element})
    count = m.maybe(m.ints(m.rng.randint(1, 3)))
    return several(m, "Loop", 2, count, m.constant(np.array(True)), m.operand(m.shape), body=graph)


@step(2)
def scan(m: Model) -> str:
    assert m.opset >= 9
    nodes = [helper.make_node("Sub", ["part", "state"], ["seen"]), helper.make_node("Tanh", ["seen"], ["next"])]
    graph = body(nodes, {"state": m.element, "part": m.element}, {"next": m.element, "seen": m.element})
    axis = m.axis()
    return several(
        m, "Scan", 2, m.operand(list(map(int, np.delete(m.shape, axis)))), m.x, body=graph, num_scan_inputs=1,
        scan_input_axes=[axis], scan_input_directions=m.since(0, [0], [1]),
        scan_output_axes=m.maybe([m.axis()]), scan_output_directions=m.since(0, [0], [1]),
    )


@step(2)
def sequence(m: Model) -> str:
    axis = m.axis()
    if m.rng.random() < 0.5:
        parts = m.node("SplitToSequence", m.x, m.maybe(m.ints(2)), axis=axis)
        last = m.node("Sub", m.node("SequenceLength", parts), m.ints(1))
        return m.node("SequenceAt", parts, m.rng.choice([last, m.ints(0), m.ints(-1)]))
    parts = m.node("SequenceConstruct", m.x) if m.rng.random() < 0.5 else m.node("SequenceEmpty", dtype=m.element)
    parts = m.node("SequenceInsert", parts, m.node("Relu", m.x))
    parts = m.node("SequenceInsert", parts, m.operand(m.shape), m.maybe(m.ints(m.rng.randint(-1, 1))))
    return m.node("ConcatFromSequence", parts, axis=axis, new_axis=m.since(0, 0, 1))


@step(2)
def function(m: Model) -> str:
    """Calls one function twice through another. Their tensors have names that the model uses too."""

    def referring(op: str, x: str, y: str, domain: str = "") -> NodeProto:
        node = helper.make_node(op, [x], [y], domain=domain)
        node.attribute.append(AttributeProto(name="alpha", ref_attr_name="alpha", type=AttributeProto.FLOAT))
        return node

    inner, outer = m.name(), m.name()
    opsets = [helper.make_opsetid("", m.opset), helper.make_opsetid("local", 1)]
    bodies = {
        inner: [referring("LeakyRelu", "t1", "t2"), helper.make_node("Neg", ["t2"], ["t3"])],
        outer: [referring(inner, "t1", "t2", "local"), referring(inner, "t2", "t3", "local")],
    }
    m.functions += [helper.make_function("local", f, ["t1"], ["t3"], bodies[f], opsets, ["alpha"]) for f in bodies]
    return m.node(outer, m.x, domain="local", alpha=m.maybe(m.rng.uniform(-2, 2)))
