"""Generates small ONNX models."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


def value(name, shape=None, dtype=FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


class Net:
    """A graph under construction. A node's output is called after the node."""

    def __init__(self, prefix="", **inputs):
        self.prefix = prefix
        self.inputs = [
            value(name, *spec) if isinstance(spec, tuple) else value(name, spec)
            for name, spec in inputs.items()
        ]
        self.nodes = []
        self.weights = []
        self.random = np.random.default_rng(0)

    def constant(self, array, dtype=None):
        name = f"{self.prefix}w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(array, dtype), name))
        return name

    def weight(self, *shape):
        return self.constant(self.random.uniform(0.01, 0.1, shape), np.float32)

    def op(self, kind, name, *inputs, **attributes):
        output = f"{self.prefix}t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], name, **attributes))
        return output

    def op_with_outputs(self, count, kind, name, *inputs, **attributes):
        first = self.op(kind, name, *inputs, **attributes)
        self.nodes[-1].output.extend(f"{first}_{i}" for i in range(1, count))
        return list(self.nodes[-1].output)

    def conv(self, name, x, inputs, outputs, kernel=1):
        weight = self.weight(outputs, inputs, kernel, kernel)
        return self.op("Conv", name, x, weight, kernel_shape=[kernel] * 2, pads=[kernel // 2] * 4)

    def batch_norm(self, name, x, channels):
        return self.op("BatchNormalization", name, x, *[self.weight(channels) for _ in range(4)])

    def linear(self, name, x, inputs, outputs):
        product = self.op("MatMul", f"{name}/MatMul", x, self.weight(inputs, outputs))
        return self.op("Add", f"{name}/Add", product, self.weight(outputs))

    def index(self, name):
        return [node.name for node in self.nodes].index(name)

    def graph(self, *outputs):
        declared = [value(out) if isinstance(out, str) else out for out in outputs]
        return helper.make_graph(
            self.nodes, self.prefix or "g", self.inputs, declared, self.weights
        )

    def save(self, path, *outputs, functions=(), opset=17, **options):
        domains = {"": opset, "local": 1, "com.microsoft": 1}
        opsets = [helper.make_opsetid(*pair) for pair in domains.items()]
        graph = self.graph(*(outputs or self.nodes[-1].output))
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8, functions=functions)
        onnx.save(model, path, **options)
        return path


def function(name, inputs, nodes):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, nodes[-1].output, nodes, opsets)


def residual_cnn(heavy=1):
    """Three residual blocks. The second convolution of block `heavy` does 81 times the work."""
    net = Net(x=[1, 3, 32, 32])
    x = net.op("Relu", "/stem/Relu", net.conv("/stem/Conv", "x", 3, 32))
    for block in range(3):
        name = f"/body/block{block}"
        y = net.batch_norm(f"{name}/bn1", net.conv(f"{name}/conv1", x, 32, 32), 32)
        y = net.op("Relu", f"{name}/relu1", y)
        y = net.conv(f"{name}/conv2", y, 32, 32, 9 if block == heavy else 1)
        y = net.op("Add", f"{name}/add", net.batch_norm(f"{name}/bn2", y, 32), x)
        x = net.op("Relu", f"{name}/relu2", y)
    net.conv("/head/Conv", x, 32, 10)
    return net


def chain(*names, shape=(1, 8)):
    net = Net(x=list(shape))
    x = "x"
    for position, name in enumerate(names):
        x = net.op(["Sin", "Cos"][position % 2], name, x)
    return net


def every_node(graph):
    """(subgraph, index, node), numbered as opline numbers them."""
    found, count = [], [0]

    def visit(current):
        number = count[0]
        count[0] += 1
        for index, node in enumerate(current.node):
            found.append((number, index, node))
            for attribute in node.attribute:
                if attribute.type == attribute.GRAPH:
                    visit(attribute.g)

    visit(graph)
    return found


def with_weights_as_inputs(net):
    net.inputs += [value(weight.name, weight.dims, weight.data_type) for weight in net.weights]
    return net
