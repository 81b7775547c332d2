"""Models with very many small layers."""

from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper


def save(path: Path, nodes: list[NodeProto], weights: list[TensorProto], shape: list[int]) -> Path:
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name in (nodes[0].input[0], nodes[-1].output[0])
    ]
    graph = helper.make_graph(nodes, "deep", ends[:1], ends[1:], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def weight(name: str, seed: int, *shape: int) -> TensorProto:
    values = np.random.default_rng(seed).uniform(0.01, 0.1, shape).astype(np.float32)
    return numpy_helper.from_array(values, name)


def write_unfusable(path: Path, layers: int) -> Path:
    """Each layer is a step, and has a row."""
    nodes, weights = [], []
    for i in range(layers):
        kind = ("MatMul", "Tanh")[i % 2]
        inputs = [f"t{i}"]
        if kind == "MatMul":
            weights.append(weight(f"w{i}", i, 16, 16))
            inputs.append(f"w{i}")
        name = f"/model/stage.{i // 500}/block.{i // 10}/dense.{i // 2 % 5}/{kind}"
        nodes.append(helper.make_node(kind, inputs, [f"t{i + 1}"], name))
    return save(path, nodes, weights, [8, 16])


def write_residual(path: Path, layers: int, named: bool) -> Path:
    """Blocks of five layers, which the runtime fuses and renames."""
    nodes: list[NodeProto] = []
    weights = []

    def add(kind: str, *inputs: str) -> str:
        name = f"/block.{len(nodes) // 5}/{kind}_{len(nodes) % 5}" if named else ""
        nodes.append(helper.make_node(kind, inputs, [f"t{len(nodes) + 1}"], name))
        return f"t{len(nodes)}"

    x = "t0"
    for block in range(layers // 5):
        weights += [weight(f"w{block}", block, 16, 16), weight(f"b{block}", block, 16)]
        dense = add("Relu", add("Add", add("MatMul", x, f"w{block}"), f"b{block}"))
        x = add("Tanh", add("Add", dense, x))
    return save(path, nodes, weights, [8, 16])
