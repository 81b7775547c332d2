"""Runs a model through the `opline` program, so that a runtime's crash is not Python's."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opline._error import Error
from opline._modules import run_module
from opline._profile import Profile, load

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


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
def flags_for(
    options: Mapping[str, Any], inputs: Mapping[str, ArrayLike] | None
) -> Iterator[list[str]]:
    """An option that is a mapping is given once for each entry."""
    flags = []
    for flag, value in options.items():
        if isinstance(value, Mapping):
            flags += [f"--{flag}={name}={one}" for name, one in value.items()]
        elif value is not None:
            flags.append(f"--{flag}={value}")
    remedy = "give a dict of NumPy arrays, by the inputs' names"
    if inputs is not None and not isinstance(inputs, Mapping):
        raise Error("a model's file takes its inputs by name", remedy)
    with tempfile.TemporaryDirectory(prefix="opline-") as directory:
        for position, (name, values) in enumerate((inputs or {}).items()):
            import numpy

            file = Path(directory) / f"{position}.npy"
            try:
                numpy.save(file, values, allow_pickle=False)
            except (RuntimeError, TypeError, ValueError) as error:
                raise Error(f"the input '{name}' is no array: {error}", remedy) from error
            flags.append(f"--input={name}={file}")
        yield flags


def run(
    model: str | os.PathLike[str] | Callable[..., Any],
    inputs: Mapping[str, ArrayLike] | Any = None,
    *,
    dims: Mapping[str, int] | None = None,
    runs: int | None = None,
    warmup: int | None = None,
    threads: int | None = None,
    backend: str | None = None,
    runtime_lib: str | os.PathLike[str] | None = None,
    prompt_tokens: int | None = None,
    decode_tokens: int | None = None,
    tags: Mapping[str, str] | None = None,
    runtime: str | None = None,
) -> Profile:
    """Profiles a model's file as `opline run` does, or a PyTorch module in this process."""
    if callable(model):
        if any((dims, backend, runtime_lib, prompt_tokens, decode_tokens, tags, runtime)):
            raise Error("a module takes only runs, warmup and threads", "leave the others out")
        return run_module(model, inputs, runs, warmup, threads)
    options = {
        "runtime": runtime,
        "runs": runs,
        "warmup": warmup,
        "threads": threads,
        "backend": backend,
        "runtime-lib": runtime_lib and os.fspath(runtime_lib),
        "prompt-tokens": prompt_tokens,
        "decode-tokens": decode_tokens,
        "dim": dims,
        "tag": tags,
    }
    with (
        flags_for(options, inputs) as flags,
        tempfile.TemporaryDirectory(prefix="opline-") as directory,
    ):
        recording = Path(directory) / "run.opline"
        call(["run", *flags, "--top=1", "-o", str(recording), "--", os.fspath(model)])
        return load(recording)
