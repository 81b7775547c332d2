"""Calls the C++ analysis, whose functions are in python/core.cc. Other threads run meanwhile."""

from __future__ import annotations

import ctypes
import json
import operator
import os
import weakref
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_double, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn, TypedDict

from opline._error import Error

if TYPE_CHECKING:
    FileName = str | os.PathLike[str]

library = ctypes.CDLL(str(Path(__file__).parent / "libexec/opline/libopline-python.so"))
library.opline_python_version.restype = c_char_p
library.opline_python_has_failed.restype = ctypes.c_bool
library.opline_python_part.restype = c_void_p
version: str = library.opline_python_version().decode()


def call(name: str, *arguments: object) -> list[bytes]:
    function = getattr(library, f"opline_python_{name}")
    function.restype = c_void_p
    reply, size = c_void_p(function(*arguments)), c_size_t()
    parts: list[bytes] = []
    try:
        while start := library.opline_python_part(reply, c_size_t(len(parts)), byref(size)):
            parts.append(bytes((ctypes.c_char * size.value).from_address(start)))
        if library.opline_python_has_failed(reply):
            raise Error(*(part.decode() for part in parts))
        return parts
    finally:
        library.opline_python_free_reply(reply)


def texts(name: str, *arguments: object) -> list[str]:
    return [part.decode() for part in call(name, *arguments)]


def encoded(text: FileName | None) -> bytes | None:
    """C would stop reading at a null, and so open another file than the one that was named."""
    if text is not None and b"\0" in os.fsencode(text):
        raise Error(f"{text!r} has a null character", "leave it out")
    return None if text is None else os.fsencode(text)


def count(name: str, number: int | None) -> int:
    if number is not None and not 0 <= operator.index(number) < 2**31:
        raise Error(f"{name} cannot be {number}", "give a whole number from 0 on")
    return -1 if number is None else operator.index(number)


def fraction(number: float | None) -> object:
    return None if number is None else byref(c_double(number))


class Selection(ctypes.Structure):
    _fields_ = (
        ("model", c_char_p),
        ("phase", c_char_p),
        ("warmup", c_int64),
        ("process", c_int64),
        ("dims", POINTER(c_char_p)),
    )

    def __init__(
        self,
        model: str | None = None,
        phase: str | None = None,
        warmup: int | None = None,
        process: int | None = None,
        dims: Sequence[str] = (),
    ) -> None:
        numbers = count("warmup", warmup), count("process", process)
        sizes = (c_char_p * (len(dims) + 1))(*map(encoded, dims))
        super().__init__(encoded(model), encoded(phase), *numbers, sizes)


class About(TypedDict):
    model: str
    model_hash: str
    phase: str
    runtime: str
    runtime_version: str
    complete: bool
    properties: dict[str, str]
    inputs: list[str]
    rows: list[list[str]]


class Times(NamedTuple):
    """Of one model and phase. The numbers are float64: each run's, and each row's in each run."""

    about: About
    wall: bytes
    rows: bytes


class Loaded:
    def __init__(self, path: FileName, *model_files: FileName) -> None:
        """The model's files are the original, the optimized one, and the layer info."""
        self._as_parameter_ = c_void_p()
        files = map(encoded, (path, *(model_files or ("", "", ""))))
        call("load", *files, byref(self._as_parameter_))
        # At exit, a thread may still be reading it.
        weakref.finalize(
            self, library.opline_python_free_profile, self._as_parameter_
        ).atexit = False

    def __reduce__(self) -> NoReturn:
        raise TypeError("a profile cannot be pickled or copied; save it, and load that file")

    def report(self, format: str, by: str | None, depth: int, selection: Selection) -> str:
        view = encoded(format), encoded(by), count("depth", depth)
        return texts("report", self, byref(selection), *view)[0]

    def times(self) -> list[Times]:
        parts = call("times", self)
        return [Times(json.loads(parts[i]), *parts[i + 1 : i + 3]) for i in range(0, len(parts), 3)]

    def save(self, path: FileName) -> None:
        call("save", self, encoded(path))


def diff(
    a: Loaded, of_a: Selection, b: Loaded, of_b: Selection, fail_on: float | None, by: str
) -> list[str]:
    return texts("diff", a, byref(of_a), b, byref(of_b), fraction(fail_on), encoded(by))


def diff_of_turns(rounds: list[tuple[Loaded, Loaded]], fail_on: float | None, by: str) -> list[str]:
    turns = [side._as_parameter_ for pair in rounds for side in pair]
    return texts(
        "diff_of_turns", (c_void_p * (len(turns) + 1))(*turns), fraction(fail_on), encoded(by)
    )


def is_model(path: FileName) -> bool:
    return bool(call("model_format", encoded(path)))


def sequence_inputs(path: FileName) -> list[str]:
    return texts("sequence_inputs", encoded(path))
