"""Profiles a PyTorch module in this process."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from opline._error import Error
from opline._profile import Profile
from opline._recording import record

# The hook reads shapes in the first three runs, which makes them slower.
USUAL_WARMUP = 3
FEWEST_RUNS, MOST_RUNS, USUAL_SECONDS = 10, 10_000, 1.0


def bound(module: Callable[..., Any], inputs: Any) -> Callable[[], Any]:
    if isinstance(inputs, Mapping):
        return lambda: module(**inputs)
    return lambda: module(*inputs) if isinstance(inputs, tuple) else module(inputs)


@contextlib.contextmanager
def for_inference(threads: int | None) -> Iterator[None]:
    torch = sys.modules["torch"]
    with contextlib.ExitStack() as restore:
        if threads is not None:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        restore.enter_context(torch.no_grad())
        yield


def run_module(
    module: Callable[..., Any],
    inputs: Any,
    runs: int | None,
    warmup: int | None,
    threads: int | None,
) -> Profile:
    if "torch" not in sys.modules or inputs is None:
        raise Error(
            "run takes a model's file, or a PyTorch module with its inputs",
            "give a tensor, a tuple of arguments or a dict of keyword arguments after the module",
        )
    call = bound(module, inputs)
    with for_inference(threads):
        # In a recording too, so that the hook sees the model compile.
        with record():
            for _ in range(USUAL_WARMUP if warmup is None else warmup):
                call()
        with record() as recording:
            deadline = time.monotonic() + USUAL_SECONDS
            for done in range(MOST_RUNS if runs is None else runs):
                if runs is None and done >= FEWEST_RUNS and time.monotonic() > deadline:
                    break
                call()
    return recording.profile.select(warmup=0)
