"""Profiles PyTorch modules in this process."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from opline._error import Error
from opline._profile import Profile
from opline._recording import record

# The hook reads shapes in the first three runs, which makes them slower.
USUAL_WARMUP = 3
FEWEST_RUNS, MOST_RUNS, USUAL_SECONDS = 10, 10_000, 1.0
# Turns are short, so that neighbours meet the same machine.
USUAL_ROUNDS, TURN_SECONDS = 24, 0.02


def bound(module: Callable[..., Any], inputs: Any) -> Callable[[], Any]:
    if "torch" not in sys.modules or inputs is None:
        raise Error(
            "a model must be a file, or a PyTorch module with its inputs",
            "give a tensor, a tuple of arguments or a dict of keyword arguments as inputs",
        )
    torch = sys.modules["torch"]
    leaves = torch.utils._pytree.tree_leaves(inputs)
    tensors = [one for one in leaves if isinstance(one, torch.Tensor) and not one.is_inference()]
    originals = [one.detach().clone() for one in tensors]

    def call() -> None:
        versions = [one._version for one in tensors]
        if isinstance(inputs, Mapping):
            module(**inputs)
        else:
            module(*(inputs if isinstance(inputs, tuple) else (inputs,)))
        # The model may have changed them in place.
        for tensor, original, version in zip(tensors, originals, versions):
            if tensor._version != version:
                tensor.copy_(original)

    return call


@contextlib.contextmanager
def for_inference(threads: int | None) -> Iterator[None]:
    torch = sys.modules["torch"]
    with contextlib.ExitStack() as restore:
        if threads is not None:
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        restore.enter_context(torch.no_grad())
        yield


def recorded(
    call: Callable[[], Any],
    fewest: int,
    seconds: float = 0,
    instruments: str | Sequence[str] | None = None,
) -> Profile:
    with record(instruments=instruments) as recording:
        deadline, done = time.monotonic() + seconds, 0
        while done < fewest or (done < MOST_RUNS and time.monotonic() < deadline):
            call()
            done += 1
    return recording.profile


def run_module(
    module: Callable[..., Any],
    inputs: Any,
    runs: int | None,
    warmup: int | None,
    threads: int | None,
    instruments: str | Sequence[str] | None,
) -> Profile:
    call = bound(module, inputs)
    with for_inference(threads):
        # In a recording too, so that the hook sees the model compile.
        recorded(call, USUAL_WARMUP if warmup is None else warmup)
        fewest, seconds = (FEWEST_RUNS, USUAL_SECONDS) if runs is None else (runs, 0)
        return recorded(call, fewest, seconds, instruments).select(warmup=0)


def record_in_turn(
    modules: tuple[Callable[..., Any], Callable[..., Any]],
    inputs: Any,
    threads: int | None,
    rounds: int | None,
) -> list[tuple[Profile, Profile]]:
    """The first run of each turn is not to be counted."""
    if rounds is not None and rounds < 2:
        raise Error("an interval needs at least two rounds", "give more, or leave rounds out")
    calls = [bound(module, inputs) for module in modules]
    turns = []
    with for_inference(threads):
        for call in calls:
            recorded(call, USUAL_WARMUP)
        for number in range(rounds or USUAL_ROUNDS):
            order = (0, 1) if number % 2 == 0 else (1, 0)
            profiles = {side: recorded(calls[side], 2, TURN_SECONDS) for side in order}
            turns.append((profiles[0], profiles[1]))
    return turns
