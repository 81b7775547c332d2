"""Generates small transformers in ONNX, with and without the faults that findings name."""

from dataclasses import dataclass

import numpy as np
from builder import INT64, Net, value

HEADS = 2


@dataclass
class Decoder:
    """A language model with a key-value cache."""

    blocks: int = 3
    width: int = 64
    vocabulary: int = 100
    is_fused: bool = False  # With GroupQueryAttention, which writes its cache in place.
    keeps_last: bool = False  # Only the last position has logits.
    wide_block: int | None = None  # Its feed-forward layer is 64 times as wide.
    past: str = "past_key_values.{}.{}"
    present: str = "present.{}.{}"
    has_names: bool = True

    def weight_flops(self, tokens):
        """Of the matmuls with weights."""
        return 2 * tokens * (self.blocks * 8 * self.width**2 + self.width * self.vocabulary)

    def save(self, path):
        net = Net(input_ids=(["batch", "seq"], INT64), attention_mask=(["batch", "total"], INT64))
        self.net, self.outputs = net, []
        table = net.weight(self.vocabulary, self.width)
        x = net.op("Gather", "/embed_tokens/Gather", table, "input_ids")
        for block in range(self.blocks):
            name = f"/layers.{block}"
            mixed = self.attention(f"{name}/attn", self.norm(f"{name}/norm1", x), block)
            x = net.op("Add", f"{name}/Add", x, mixed)
            hidden = self.width * (128 if block == self.wide_block else 2)
            y = self.dense(f"{name}/mlp/up", self.norm(f"{name}/norm2", x), self.width, hidden)
            y = net.op("Relu", f"{name}/mlp/Relu", y)
            x = net.op("Add", f"{name}/Add_1", x, self.dense(f"{name}/mlp/down", y, hidden))
        x = self.norm("/norm", x)
        if self.keeps_last:
            bounds = (net.constant([number]) for number in (-1, 2**62, 1))
            x = net.op("Slice", "/Slice", x, *bounds)
        logits = self.dense("/lm_head", x, self.width, self.vocabulary)
        for node in [] if self.has_names else net.nodes:
            node.name = ""
        return net.save(path, logits, *self.outputs)

    def dense(self, name, x, inputs=None, outputs=None):
        weight = self.net.weight(inputs or self.width, outputs or self.width)
        return self.net.op("MatMul", f"{name}/MatMul", x, weight)

    def norm(self, name, x):
        kind = "LayerNormalization"
        return self.net.op(kind, f"{name}/{kind}", x, self.net.weight(self.width))

    def cache(self, block, part):
        shape = ["batch", HEADS, "past", self.width // HEADS]
        self.net.inputs.append(value(self.past.format(block, part), shape))
        self.outputs.append(
            value(self.present.format(block, part), [*shape[:2], "total", shape[3]])
        )
        return self.net.inputs[-1].name, self.outputs[-1].name

    def attention(self, name, x, block):
        net = self.net
        q, k, v = (self.dense(f"{name}/{part}_proj", x) for part in "qkv")
        pasts, presents = zip(*(self.cache(block, part) for part in ("key", "value")), strict=True)
        if self.is_fused:
            mixed = net.op(
                "GroupQueryAttention",
                f"{name}/GroupQueryAttention",
                *(q, k, v, *pasts, *self.lengths(name)),
                domain="com.microsoft",
                num_heads=HEADS,
                kv_num_heads=HEADS,
            )
            net.nodes[-1].output.extend(presents)
            return self.dense(f"{name}/o_proj", mixed)
        q, k, v = (split_heads(net, name, one) for one in (q, k, v))
        for past, new, present in zip(pasts, (k, v), presents, strict=True):
            net.op("Concat", f"{name}/Concat_{len(net.nodes)}", past, new, axis=2)
            net.nodes[-1].output[0] = present
        return self.dense(f"{name}/o_proj", attend(net, name, q, *presents))

    def lengths(self, name):
        net, int32 = self.net, 6
        total = net.op(
            "ReduceSum", f"{name}/ReduceSum", "attention_mask", net.constant([1]), keepdims=0
        )
        total = net.op("Cast", f"{name}/Cast", total, to=int32)
        last = net.op("Sub", f"{name}/Sub", total, net.constant(1, np.int32))
        return last, net.op("ReduceMax", f"{name}/ReduceMax", total, keepdims=0)


def split_heads(net, name, x):
    x = net.op("Reshape", f"{name}/Reshape_{len(net.nodes)}", x, net.constant([0, 0, HEADS, -1]))
    return net.op("Transpose", f"{name}/Transpose_{len(net.nodes)}", x, perm=[0, 2, 1, 3])


def attend(net, name, q, k, v):
    k = net.op("Transpose", f"{name}/Transpose", k, perm=[0, 1, 3, 2])
    weights = net.op("Softmax", f"{name}/Softmax", net.op("MatMul", f"{name}/MatMul", q, k))
    mixed = net.op("MatMul", f"{name}/MatMul_1", weights, v)
    mixed = net.op("Transpose", f"{name}/Transpose_1", mixed, perm=[0, 2, 1, 3])
    return net.op("Reshape", f"{name}/Reshape", mixed, net.constant([0, 0, -1]))


def cross_attention(path, projects):
    """A decoder without a cache. Unless it `projects`, it is given its keys and values."""
    width = 256
    sources = ["audio"] * 2 if projects else ["keys", "values"]
    net = Net(input_ids=([1, "seq"], INT64), **dict.fromkeys(sources, [1, 600, width]))
    x = net.op("Gather", "/embed/Gather", net.weight(100, width), "input_ids")
    if projects:
        sources = [
            net.op("MatMul", f"/cross_attn/{part}_proj/MatMul", "audio", net.weight(width, width))
            for part in "kv"
        ]
    attend(net, "/cross_attn", *(split_heads(net, "/cross_attn", one) for one in (x, *sources)))
    return net.save(path)
