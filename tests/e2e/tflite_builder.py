"""Generates small float TFLite models."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

TYPES = {
    "float32": 0,
    "float16": 1,
    "int32": 2,
    "int64": 4,
    "string": 5,
    "bool": 6,
    "int8": 9,
    "resource": 13,
}


class Net:
    """A tensor is its position. An operator's output is called after it."""

    def __init__(self, shape, signature=None):
        self.model = schema.ModelT()
        self.model.version = 3
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.model.subgraphs = []
        self.names = []
        self.random = np.random.default_rng(0)
        self.input = self.subgraph("main", shape, signature)

    def subgraph(self, name, shape, signature=None):
        """Operators go into it from now on. Returns its input."""
        self.graph = schema.SubGraphT()
        self.graph.name, self.graph.tensors, self.graph.operators = name, [], []
        self.model.subgraphs.append(self.graph)
        self.signature = signature
        self.graph.inputs = [self.tensor("x", shape)]
        return self.graph.inputs[0]

    def tensor(self, name, shape, dtype="float32"):
        tensor = schema.TensorT()
        tensor.name, tensor.shape, tensor.type = name, list(shape), TYPES[dtype]
        if self.signature and name:
            tensor.shapeSignature = [self.signature[0], *shape[1:]]
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def shape(self, tensor):
        return self.graph.tensors[tensor].shape

    def constant(self, values, dtype="int32"):
        values = np.asarray(values, dtype)
        tensor = self.tensor("", values.shape, dtype)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(values.tobytes(), np.uint8)
        self.graph.tensors[tensor].buffer = len(self.model.buffers) - 1
        return tensor

    def weight(self, *shape, stored="float32"):
        values = self.random.uniform(-0.1, 0.1, shape)
        if stored == "float16":
            return self.op("DEQUANTIZE", "", [self.constant(values, stored)])
        tensor = self.constant(values * 1000 if stored == "int8" else values, stored)
        if stored == "int8":
            quantization = self.graph.tensors[tensor].quantization = (
                schema.QuantizationParametersT()
            )
            quantization.scale, quantization.zeroPoint = [0.001] * shape[0], [0] * shape[0]
        return tensor

    def op(self, kind, name, inputs, shape=None, options=None, **values):
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        self.model.operatorCodes.append(code)
        operator = schema.OperatorT()
        operator.opcodeIndex, operator.inputs = len(self.model.operatorCodes) - 1, inputs
        operator.outputs = self.graph.outputs = [self.tensor(name, shape or self.shape(inputs[0]))]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")()
            vars(operator.builtinOptions).update(values)
        self.graph.operators.append(operator)
        self.names.append(name)
        return operator.outputs[0]

    def conv(self, name, x, outputs, side=1, valid=False, stored="float32"):
        batch, height, width, channels = self.shape(x)
        less = side - 1 if valid else 0
        inputs = [
            x,
            self.weight(outputs, side, side, channels, stored=stored),
            self.weight(outputs),
        ]
        shape = [batch, height - less, width - less, outputs]
        return self.op(
            "CONV_2D", name, inputs, shape, "Conv2D", padding=int(valid), strideW=1, strideH=1
        )

    def depthwise(self, name, x):
        channels = self.shape(x)[-1]
        inputs = [x, self.weight(1, 3, 3, channels), self.weight(channels)]
        options = {"strideW": 1, "strideH": 1, "depthMultiplier": 1}
        return self.op("DEPTHWISE_CONV_2D", name, inputs, None, "DepthwiseConv2D", **options)

    def dense(self, name, x, outputs, stored="float32"):
        *outer, width = self.shape(x)
        inputs = [x, self.weight(outputs, width, stored=stored), self.weight(outputs)]
        return self.op(
            "FULLY_CONNECTED", name, inputs, [*outer, outputs], "FullyConnected", keepNumDims=True
        )

    def save(self, path):
        """Circle's schema is TFLite's, as far as these operators go."""
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"CIR0" if path.suffix == ".circle" else b"TFL3")
        path.write_bytes(builder.Output())
        return path


def cnn(heavy=1, stored="float32", signature=None):
    """Four blocks. One convolution does far more work, and one operator is not XNNPACK's."""
    net = Net([1, 32, 32, 3], signature)
    padding = net.constant([[0, 0], [1, 1], [1, 1], [0, 0]])
    x = net.op("PAD", "stem/pad", [net.input, padding], [1, 34, 34, 3])
    x = net.op("RELU", "stem/relu", [net.conv("stem/conv", x, 32, 3, valid=True)])
    for block in range(4):
        name = f"block{block}"
        y = net.conv(f"{name}/wide", x, 32, 9 if block == heavy else 3, stored=stored)
        y = net.op("HARD_SWISH", f"{name}/swish", [net.depthwise(f"{name}/depthwise", y)])
        x = net.op("ADD", f"{name}/add", [x, net.conv(f"{name}/narrow", y, 32)], None, "Add")
        if block == 1:
            x = net.op("L2_NORMALIZATION", "middle/norm", [x], None, "L2Norm")
    x = net.op("MEAN", "head/mean", [x, net.constant([1, 2])], [1, 32], "Reducer")
    net.op("SOFTMAX", "head/softmax", [net.dense("head/dense", x, 10)], None, "Softmax", beta=1)
    return net


def encoder(stored="float32"):
    """Attention, with its norm and activation spelt out."""
    net = Net([1, 64, 128])
    x = net.input
    for block in range(2):
        name = f"block{block}"
        q, k, v = (net.dense(f"{name}/{part}", x, 128, stored) for part in "qkv")
        y = net.op("BATCH_MATMUL", f"{name}/scores", [q, k], [1, 64, 64], "BatchMatMul", adjY=True)
        y = net.op("SOFTMAX", f"{name}/softmax", [y], None, "Softmax", beta=1)
        y = net.op("BATCH_MATMUL", f"{name}/mix", [y, v], [1, 64, 128], "BatchMatMul")
        y = net.op("MUL", f"{name}/square", [y, y], None, "Mul")
        y = net.op(
            "MEAN", f"{name}/mean", [y, net.constant([2])], [1, 64, 1], "Reducer", keepDims=True
        )
        y = net.op("RSQRT", f"{name}/rsqrt", [y])
        x = net.op("MUL", f"{name}/scale", [x, y], None, "Mul")
        y = net.op("GELU", f"{name}/gelu", [net.dense(f"{name}/up", x, 1024, stored)], None, "Gelu")
        x = net.op(
            "ADD", f"{name}/add", [x, net.dense(f"{name}/down", y, 128, stored)], None, "Add"
        )
    return net


# These have only operators that Arm NN 20.08 and ONE have too.


def convnet(side=5, signature=None):
    """The convolution "block/wide" does most of the work."""
    net = Net([1, 16, 16, 3], signature)
    padding = net.constant([[0, 0], [1, 1], [1, 1], [0, 0]])
    x = net.op("PAD", "stem/pad", [net.input, padding], [1, 18, 18, 3], "Pad")
    x = net.op("RELU", "stem/relu", [net.conv("stem/conv", x, 8, 3, valid=True)])
    y = net.conv("block/wide", net.depthwise("block/depthwise", x), 8, side)
    x = net.op("ADD", "block/add", [x, y], None, "Add")
    window = {"filterWidth": 2, "filterHeight": 2, "strideW": 2, "strideH": 2, "padding": 1}
    x = net.op("MAX_POOL_2D", "pool", [x], [1, 8, 8, 8], "Pool2D", **window)
    flat = [-1, 512]
    x = net.op("RESHAPE", "flat", [x, net.constant(flat)], [1, 512], "Reshape", newShape=flat)
    net.op("SOFTMAX", "head/softmax", [net.dense("head/dense", x, 10)], None, "Softmax", beta=1)
    return net


def perceptron():
    net = Net([4, 64])
    x = net.input
    for block in range(3):
        x = net.op("TANH", f"block{block}/tanh", [net.dense(f"block{block}/dense", x, 64)])
    return net


def chain(length=500):
    net = Net([1, 16])
    x = net.input
    for link in range(length):
        x = net.op("TANH" if link % 2 else "LOGISTIC", f"link{link}", [x])
    return net


def loop(rounds=5):
    """Adds 1 until a value that starts between 0 and 1 has reached `rounds`."""
    net = Net([1])
    x = net.op(
        "WHILE", "loop", [net.input], None, "While", condSubgraphIndex=1, bodySubgraphIndex=2
    )
    net.op("TANH", "after", [x])
    x = net.subgraph("condition", [1])
    net.op("LESS", "less", [x, net.constant([rounds], "float32")], None, "Less")
    net.graph.tensors[-1].type = schema.TensorType.BOOL
    x = net.subgraph("body", [1])
    net.op("ADD", "add", [x, net.constant([1], "float32")], None, "Add")
    return net


SMALL_MODELS = {"convnet": convnet, "perceptron": perceptron, "chain": lambda: chain(40)}
