"""Compares two profiles, or two models that it runs in turn."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from opline import _core
from opline._command import call, file_of, flags_for, libraries
from opline._error import Error
from opline._modules import record_in_turn
from opline._profile import Diff, Profile, load

if TYPE_CHECKING:
    from typing import TypeGuard

    Side = Profile | str | os.PathLike[str] | bytes | Callable[..., Any]


def is_model_file(side: Side) -> TypeGuard[str | os.PathLike[str] | bytes]:
    if isinstance(side, bytes):
        return not os.path.exists(side) or _core.is_model(os.fsdecode(side))
    return isinstance(side, (str, os.PathLike)) and _core.is_model(side)


def profile_of(side: Side) -> Profile:
    if callable(side) or is_model_file(side):
        raise Error(
            "diff takes two profiles, two models' files or two PyTorch modules",
            "make a profile of the model with opline.run",
        )
    return side if isinstance(side, Profile) else load(os.fsdecode(side))


def diff(
    a: Side,
    b: Side,
    *,
    fail_on: float | None = None,
    inputs: Any = None,
    dims: Mapping[str, int] | None = None,
    threads: int | None = None,
    rounds: int | None = None,
    by: str = "layer",
    prompt_tokens: int | None = None,
    decode_tokens: int | None = None,
    signature: str | None = None,
    custom_ops: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
) -> Diff:
    """Profiles count as far as they are selected. `fail_on` is a fraction."""
    if is_model_file(a) and is_model_file(b):
        percentage = None if fail_on is None else f"{100 * fail_on:f}%"
        options = {
            "fail-on": percentage,
            "dim": dims,
            "threads": threads,
            "rounds": rounds,
            "by": by,
            "prompt-tokens": prompt_tokens,
            "decode-tokens": decode_tokens,
            "signature": signature,
            "custom-ops": libraries(custom_ops),
        }
        with file_of(a) as x, file_of(b) as y, flags_for(options, inputs, [x, y]) as flags:
            return Diff(*call(["diff", *flags, "--for-python", "--", x, y]).split("\0")[:3])
    if prompt_tokens is not None or decode_tokens is not None:
        raise Error("prompt_tokens and decode_tokens are for models' files", "leave them out")
    if callable(a) and callable(b):
        if signature or custom_ops:
            raise Error("signature and custom_ops are for models' files", "leave them out")
        if dims:
            raise Error("modules take no dims", "give inputs of that size")
        turns = record_in_turn((a, b), inputs, threads, rounds)
        return Diff(*_core.diff_of_turns([(x._loaded, y._loaded) for x, y in turns], fail_on, by))
    first, second = profile_of(a), profile_of(b)
    if any(option is not None for option in (inputs, dims, threads, rounds, signature, custom_ops)):
        raise Error("profiles take only fail_on and by", "leave the others out")
    return Diff(
        *_core.diff(first._loaded, first._selection, second._loaded, second._selection, fail_on, by)
    )
