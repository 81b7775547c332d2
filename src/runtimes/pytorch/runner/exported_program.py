"""Runs a file of torch.export.save for `opline run`. in_python.cc calls the methods of `Runner`."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import json
import logging
import os
import runpy
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterator
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

PACKAGE, HELPERS = map(Path, sys.argv[1:3])
driver = ctypes.PyDLL(str(HELPERS / "libopline-pytorch-runner.so"))


class Given(NamedTuple):
    data: bytearray
    shape: list[int]
    is_synthetic: bool


def types_in(spec: dict[str, Any]) -> Iterator[str]:
    if spec["type"]:
        yield spec["type"]
    for child in spec["children_spec"]:
        yield from types_in(child)


def stand_in_for_result_classes(path: str) -> None:
    """A result such as transformers' ModelOutput loads only if its class is registered."""
    from torch.utils import _pytree

    with zipfile.ZipFile(path) as archive:
        programs = ("models/model.json", "serialized_exported_program.json")
        name = next(name for name in archive.namelist() if name.endswith(programs))
        signature = json.loads(archive.read(name))["graph_module"]["module_call_graph"][0]
    specs = (json.loads(signature["signature"][key])[1] for key in ("in_spec", "out_spec"))
    arguments, results = (set(types_in(spec)) for spec in specs)
    for name in results - arguments - set(_pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE):
        kind = type("Result", (list,), {})
        _pytree.register_pytree_node(
            kind,
            lambda items: (list(items), None),
            lambda items, _context, kind=kind: kind(items),
            serialized_type_name=name,
        )


def resized(sample: Any, shape: list[int]) -> Any:
    """It is cut or repeated, so that token ids and masks stay valid."""
    torch = sys.modules["torch"]
    for axis, size in enumerate(shape):
        if size != sample.shape[axis]:
            sample = sample.index_select(axis, torch.arange(size) % sample.shape[axis])
    return sample


def tensor_of(given: Given, sample: Any) -> Any:
    if not given.data:
        return sample.new_empty(given.shape)
    return sys.modules["torch"].frombuffer(given.data, dtype=sample.dtype).view(given.shape)


def laid_out_as(sample: Any, values: Any) -> Any:
    """A copy. Kernels take other paths for channels that come last."""
    order = sample.dim_order()
    return (
        sys.modules["torch"].empty_permuted(values.shape, order, dtype=sample.dtype).copy_(values)
    )


class Refusal(Exception):
    """Its arguments are the cause and the remedy."""


class Runner:
    def __init__(self) -> None:
        self.given: list[Given] = []
        self.definitions: list[Any] = []  # An operator lasts only as long as its Library does.

    def open(self) -> None:
        """Importing torch takes seconds, and `opline doctor` needs only its version."""
        found = importlib.util.find_spec("torch")
        if found is None or Path(found.origin or "").parent.resolve() != PACKAGE.resolve():
            sys.path.insert(0, str(PACKAGE.parent))
        version = runpy.run_path(str(PACKAGE / "version.py"))["__version__"]
        driver.opline_runner_opened(version.encode())

    def add_input(self, data: int, size: int, shape: Any, rank: int, is_synthetic: bool) -> None:
        self.given.append(
            Given(bytearray(ctypes.string_at(data, size)), shape[:rank], is_synthetic)
        )

    def add_operators(self, path: bytes) -> None:
        import torch

        if path.endswith(b".py"):
            self.definitions.append(runpy.run_path(os.fsdecode(path)))
        else:
            torch.ops.load_library(os.fsdecode(path))

    def load(self, path: bytes, threads: int) -> None:
        import torch

        torch.set_grad_enabled(False)
        if threads > 0:
            torch.set_num_threads(threads)
        with contextlib.suppress(Exception):  # Loading then says what is wrong.
            stand_in_for_result_classes(os.fsdecode(path))
        with open(path, "rb") as file:
            program = torch.export.load(file)
        if program.example_inputs is None:
            raise Refusal("the file has no sample inputs", "save it again with its example_inputs")
        self.samples, self.structure = torch.utils._pytree.tree_flatten(program.example_inputs)
        self.module = program.module()
        self.module._opline_name = os.path.basename(os.fsdecode(path))
        self.arguments, self.keywords = self.inputs(takes_samples=True)
        leaves = torch.utils._pytree.tree_leaves((self.arguments, self.keywords))
        self.originals = [(one, one.clone()) for one in leaves if isinstance(one, torch.Tensor)]
        self.versions = [one._version for one, _ in self.originals]
        hook = ctypes.PyDLL(str(HELPERS / "libopline-hook-pytorch.so"))
        hook.opline_torch_run_flags.restype = c_void_p
        flags = c_void_p(hook.opline_torch_run_flags())
        driver.opline_runner_loaded(torch.get_num_threads(), flags)

    def inputs(self, takes_samples: bool) -> Any:
        torch = sys.modules["torch"]
        leaves = list(self.samples)
        places = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
        for place, given in zip(places, self.given, strict=True):
            sample = leaves[place]
            is_usable = takes_samples and given.is_synthetic and sample.numel() > 0
            values = resized(sample, given.shape) if is_usable else tensor_of(given, sample)
            leaves[place] = laid_out_as(sample, values)
        return torch.utils._pytree.tree_unflatten(leaves, self.structure)

    def restore_inputs(self) -> None:
        """The model may have changed them in place."""
        for i, (tensor, original) in enumerate(self.originals):
            if tensor._version != self.versions[i]:
                self.versions[i] = tensor.copy_(original)._version

    def run(self) -> None:
        self.module(*self.arguments, **self.keywords)

    def compute_outputs(self) -> None:
        """The model that it is compared with has other samples, but the same synthetic values."""
        torch = sys.modules["torch"]
        arguments, keywords = self.inputs(takes_samples=False)
        for leaf in torch.utils._pytree.tree_leaves(self.module(*arguments, **keywords)):
            if isinstance(leaf, torch.Tensor):
                dense, shape = leaf.contiguous(), (c_int64 * leaf.dim())(*leaf.shape)
                data = c_void_p(dense.data_ptr()), c_size_t(dense.nbytes)
                driver.opline_runner_add_output(*data, shape, c_size_t(leaf.dim()))


def callback(method: Callable[..., None], task: str, hint: str, *parameters: Any) -> Any:
    def call(*arguments: Any) -> None:
        try:
            method(*arguments)
        except Refusal as refusal:
            driver.opline_runner_fail(*(text.encode() for text in refusal.args))
        except BaseException as error:
            cause = f"{type(error).__name__}: {error}".strip().partition("\n")[0][:400]
            what = f"PyTorch could not {task}: {cause}"
            driver.opline_runner_fail(what.encode(errors="replace"), hint.encode())

    return ctypes.PYFUNCTYPE(None, *parameters)(call)


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    runner = Runner()
    sizes = (
        "give sizes and values that it was exported for; "
        "--shape sets a size that follows from another"
    )
    version = (
        "name the PyTorch that exported it with --runtime-lib, and what defines its custom "
        "operators with --custom-ops; or profile a program that runs it with 'opline record'"
    )
    operators = "give --custom-ops a library built for this PyTorch, or a .py file"
    tensor = c_void_p, c_size_t, POINTER(c_int64), c_size_t, c_bool
    driver.opline_runner_serve(
        callback(runner.open, "be found", "name its libtorch_cpu.so with --runtime-lib"),
        callback(runner.add_input, "take an input", "choose smaller sizes", *tensor),
        callback(runner.add_operators, "load the custom operators", operators, c_char_p),
        callback(runner.load, "load the model", version, c_char_p, c_int),
        callback(runner.restore_inputs, "restore the inputs", sizes),
        callback(runner.run, "run the model", sizes),
        callback(runner.compute_outputs, "run the model", sizes),
    )


main()
