"""Runs a model through the `opline` program, so that a runtime's crash is not Python's."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opline import _core
from opline._error import Error
from opline._modules import run_module
from opline._profile import Profile, load
from opline._recording import names_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    FileName = str | os.PathLike[str]


def call(arguments: list[str]) -> str:
    # It loads the runtime of the python3 on PATH, which should be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    result = subprocess.run(
        [Path(__file__).parent / "bin" / "opline", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={**os.environ, "PATH": path},
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0:
        what, _, hint = result.stderr.rpartition("opline: error: ")[2].partition("\n  hint: ")
        raise Error(what.strip() or f"opline ended with status {result.returncode}", hint.strip())
    return result.stdout


@contextmanager
def file_of(model: FileName | bytes) -> Iterator[str]:
    """Bytes are the model itself, unless they name a file."""
    if isinstance(model, (str, os.PathLike)) or (
        isinstance(model, bytes) and os.path.exists(model)
    ):
        yield os.fsdecode(model)
        return
    if not isinstance(model, (bytes, bytearray, memoryview)):
        raise Error(
            f"a model cannot be a {type(model).__name__}",
            "give its file's name or its bytes, such as an ONNX model's SerializeToString()",
        )
    with tempfile.TemporaryDirectory(prefix="opline-") as directory:
        file = Path(directory) / "(from memory)"
        file.write_bytes(model)
        yield str(file)


def libraries(given: FileName | Sequence[FileName] | None) -> list[str]:
    several = [given] if isinstance(given, (str, os.PathLike)) else given or []
    return [os.fspath(one) for one in several]


def tensors_in(inputs: Mapping[str, Any], models: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """A list is one tensor, unless the model takes a sequence there."""
    has_lists = any(isinstance(values, (list, tuple)) for values in inputs.values())
    sequences = {name for model in models if has_lists for name in _core.sequence_inputs(model)}
    for name, values in inputs.items():
        if name in sequences and isinstance(values, (list, tuple)):
            if not values:
                raise Error(f"the sequence '{name}' is empty", "give it at least one array")
            yield from ((f"{name}[{position}]", one) for position, one in enumerate(values))
        elif values is not None:
            yield name, values


def save_array(file: Path, values: ArrayLike) -> None:
    import numpy

    array = numpy.asarray(values)
    # Runtimes take strings as objects, which a file could hold only as a pickle.
    for kind in (str, bytes):
        if array.dtype == object and all(isinstance(one, kind) for one in array.flat):
            array = array.astype(kind)
    numpy.save(file, array, allow_pickle=False)


@contextmanager
def flags_for(
    options: Mapping[str, Any], inputs: Mapping[str, ArrayLike] | None, models: Sequence[str]
) -> Iterator[list[str]]:
    """An option that is a mapping or a list is given once for each entry."""
    flags = []
    for flag, value in options.items():
        if isinstance(value, Mapping):
            flags += [f"--{flag}={name}={one}" for name, one in value.items()]
        elif isinstance(value, list):
            flags += [f"--{flag}={one}" for one in value]
        elif value is not None:
            flags.append(f"--{flag}={value}")
    remedy = "give a dict of NumPy arrays, by the inputs' names"
    if inputs is not None and not isinstance(inputs, Mapping):
        raise Error("a model's file takes its inputs by name", remedy)
    with tempfile.TemporaryDirectory(prefix="opline-") as directory:
        for position, (name, values) in enumerate(tensors_in(inputs or {}, models)):
            file = Path(directory) / f"{position}.npy"
            try:
                save_array(file, values)
            except (RuntimeError, TypeError, ValueError) as error:
                raise Error(f"the input '{name}' is no array: {error}", remedy) from error
            flags.append(f"--input={name}={file}")
        yield flags


def run(
    model: FileName | bytes | Callable[..., Any],
    inputs: Mapping[str, ArrayLike] | Any = None,
    *,
    dims: Mapping[str, int] | None = None,
    runs: int | None = None,
    warmup: int | None = None,
    threads: int | None = None,
    backend: str | None = None,
    runtime_lib: FileName | None = None,
    prompt_tokens: int | None = None,
    decode_tokens: int | None = None,
    tags: Mapping[str, str] | None = None,
    runtime: str | None = None,
    signature: str | None = None,
    custom_ops: FileName | Sequence[FileName] | None = None,
    instruments: str | Sequence[str] | None = None,
) -> Profile:
    """Profiles a model's file or bytes as `opline run` does, or a PyTorch module in place."""
    if callable(model):
        tokens = prompt_tokens, decode_tokens
        if any((dims, backend, runtime_lib, *tokens, tags, runtime, signature, custom_ops)):
            raise Error(
                "a module takes only runs, warmup, threads and instruments", "leave the others out"
            )
        return run_module(model, inputs, runs, warmup, threads, instruments)
    options = {
        "runtime": runtime,
        "runs": runs,
        "warmup": warmup,
        "threads": threads,
        "backend": backend,
        "runtime-lib": runtime_lib and os.fspath(runtime_lib),
        "prompt-tokens": prompt_tokens,
        "decode-tokens": decode_tokens,
        "signature": signature,
        "custom-ops": libraries(custom_ops),
        "instruments": names_of(instruments) or None,
        "dim": dims,
        "tag": tags,
    }
    with (
        file_of(model) as file,
        flags_for(options, inputs, [file]) as flags,
        tempfile.TemporaryDirectory(prefix="opline-") as directory,
    ):
        recording = Path(directory) / "run.opline"
        call(["run", *flags, "--top=1", "-o", str(recording), "--", file])
        return load(recording)
