"""Exports models for ExecuTorch: executorch_models.py NAME...

Each gives NAME.pte, NAME.etrecord and, from four runs on inputs of ones, NAME.etdp.
"""

import sys
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch import nn
from torch.export import Dim, export


class Small(nn.Module):
    """XNNPACK has no GroupNorm, so that falls back between two partitions."""

    def __init__(self, width=8):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, width, 3), nn.BatchNorm2d(width), nn.ReLU())
        self.norm = nn.GroupNorm(2, width)
        self.head = nn.Sequential(nn.Linear(30, 16), nn.ReLU(), nn.Linear(16, 4))

    def forward(self, x):
        return self.head(self.norm(self.stem(x)))


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.dense = nn.Linear(8, 8)

    def forward(self, x):
        return self.dense(torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)))


IMAGE = (torch.ones(1, 3, 32, 32),)


def small():
    return {"forward": export(Small().eval(), IMAGE)}


def wide():
    return {"forward": export(Small(16).eval(), IMAGE)}


def methods():
    """The second has a dynamic length."""
    block = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8))
    sizes = ({1: Dim("length", min=2, max=64)},)
    return {
        "forward": export(Branching(), (torch.ones(2, 8),)),
        "encode": export(block, (torch.ones(1, 5, 8),), dynamic_shapes=sizes),
    }


def joined():
    """A concatenation is several of XNNPACK's operators, and this batch norm cannot be folded."""

    class Joined(Small):
        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm2d(3)

        def forward(self, x):
            return self.head(torch.cat([self.stem(x), self.norm(x[:, :, 2:, 2:].sigmoid())], 1))

    return {"forward": export(Joined().eval(), IMAGE)}


def int8():
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    settings = xnnpack.get_symmetric_quantization_config(is_per_channel=True)
    model = prepare_pt2e(
        small()["forward"].module(), xnnpack.XNNPACKQuantizer().set_global(settings)
    )
    model(*IMAGE)
    return {"forward": export(convert_pt2e(model), IMAGE)}


def resnet():
    from torchvision.models import resnet18

    return {"forward": export(resnet18().eval(), (torch.ones(1, 3, 224, 224),))}


def minilm():
    """With the sizes of all-MiniLM-L6-v2, but for its vocabulary."""
    from transformers import BertConfig, BertModel

    sizes = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
    model = BertModel(BertConfig(vocab_size=1000, return_dict=False, **sizes)).eval()
    return {"forward": export(model, tuple(torch.ones(1, 64, dtype=torch.long) for _ in "ab"))}


def save(name, programs):
    partitioner = [XnnpackPartitioner()]
    edge = to_edge_transform_and_lower(programs, partitioner=partitioner, generate_etrecord=True)
    lowered = edge.to_executorch()
    Path(f"{name}.pte").write_bytes(lowered.buffer)
    lowered.get_etrecord().save(f"{name}.etrecord")
    program = Runtime.get().load_program(f"{name}.pte", enable_etdump=True, debug_buffer_size=0)
    for method, exported in programs.items():
        loaded = program.load_method(method)
        for _ in range(4):
            loaded.execute(exported.example_inputs[0])
    program.write_etdump_result_to_file(f"{name}.etdp", f"{name}.bin")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        torch.manual_seed(0)
        save(name, globals()[name]())
