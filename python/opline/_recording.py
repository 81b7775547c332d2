"""Records the program that calls it."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.util
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opline._error import Error
from opline._profile import Profile, load

HOME = Path(__file__).parent
# libopline reads these once, and then has no room for a second recording.
RECORDED_FROM_OUTSIDE = bool(os.environ.get("OPLINE_COLLECTOR") or os.environ.get("OPLINE_OUTPUT"))


class Options(ctypes.Structure):
    """The beginning of opline_options."""

    _fields_ = (("size", ctypes.c_size_t), ("output", ctypes.c_char_p))


@functools.cache
def sdk() -> ctypes.PyDLL:
    library = ctypes.PyDLL(f"{HOME}/lib/libopline.so.0")
    library.opline_start.restype = library.opline_stop.restype = ctypes.c_char_p
    return library


@functools.cache
def hook() -> ctypes.PyDLL:
    return ctypes.PyDLL(f"{HOME}/libexec/opline/libopline-hook-onnxruntime.so")


def check(failure: bytes | None) -> None:
    if failure is not None:
        raise Error(failure.decode(errors="replace"))


class Recording:
    """What `record` gives. It has the profile once its block has ended."""

    _profile: Profile | None = None

    @property
    def profile(self) -> Profile:
        if RECORDED_FROM_OUTSIDE:
            raise Error(
                "this block's work went to the recording of 'opline record' or OPLINE_OUTPUT",
                "read it from that file, or start the program without them",
            )
        if self._profile is None:
            raise Error("the recording has not ended", "read the profile after the 'with' block")
        return self._profile


@contextmanager
def record() -> Iterator[Recording]:
    """Records ONNX Runtime, and scopes. Make each InferenceSession inside such a block."""
    recording = Recording()
    if RECORDED_FROM_OUTSIDE:
        yield recording
        return
    if importlib.util.find_spec("onnxruntime") is not None:
        importlib.import_module("onnxruntime")
    with tempfile.TemporaryDirectory(prefix="opline-") as directory:
        file = Path(directory) / "recording.opline"
        output = os.fsencode(file)
        check(sdk().opline_start(ctypes.byref(Options(ctypes.sizeof(Options), output))))
        try:
            hook().opline_ort_watch_sessions(True)
            yield recording
        finally:
            hook().opline_ort_watch_sessions(False)
            failure = sdk().opline_stop()
        check(failure)
        recording._profile = load(file)


@contextmanager
def scope(name: str) -> Iterator[None]:
    """Times a stretch of code, under `record` or `opline record`. It must end on its own thread."""
    library = sdk()
    known = library.opline_name(name.encode(errors="replace"))
    library.opline_scope_begin(known)
    try:
        yield
    finally:
        library.opline_scope_end(known)
