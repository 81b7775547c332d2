"""Records the program that calls it."""

from __future__ import annotations

import ctypes
import functools
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from opline._error import Error
from opline._profile import Profile, load

HOME = Path(__file__).parent
# libopline reads these once, and then has no room for a second recording.
RECORDED_FROM_OUTSIDE = bool(os.environ.get("OPLINE_COLLECTOR") or os.environ.get("OPLINE_OUTPUT"))


class Options(ctypes.Structure):
    """The beginning of opline_options."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("output", ctypes.c_char_p),
        ("instruments", ctypes.c_char_p),
    )


@functools.cache
def sdk() -> ctypes.PyDLL:
    library = ctypes.PyDLL(f"{HOME}/lib/libopline.so.0")
    library.opline_start.restype = library.opline_stop.restype = ctypes.c_char_p
    return library


@functools.cache
def start_hooks() -> None:
    """It loads the hook of each runtime that is in the process, and of any that comes later."""
    ctypes.PyDLL(f"{HOME}/libexec/opline/libopline-preload.so", os.RTLD_GLOBAL)


def tell_hooks(is_recording: bool) -> None:
    """Those that work inside Python have missed their runtime's import."""
    for module in HOME.glob("libexec/opline/libopline-hook-*.so"):
        with suppress(OSError, AttributeError):  # It is not loaded, or has no need to know.
            ctypes.PyDLL(str(module), os.RTLD_NOLOAD).opline_hook_watch(is_recording)


def check(failure: bytes | None) -> None:
    if failure is not None:
        raise Error(failure.decode(errors="replace"))


def names_of(instruments: str | Sequence[str] | None) -> str:
    return instruments if isinstance(instruments, str) else ",".join(instruments or ())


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
def record(*, instruments: str | Sequence[str] | None = None) -> Iterator[Recording]:
    """Records the runtimes that `opline record` does, and scopes."""
    recording = Recording()
    if RECORDED_FROM_OUTSIDE:
        yield recording
        return
    with tempfile.TemporaryDirectory(prefix="opline-") as directory:
        file = Path(directory) / "recording.opline"
        names = names_of(instruments).encode() or None
        options = Options(ctypes.sizeof(Options), os.fsencode(file), names)
        check(sdk().opline_start(ctypes.byref(options)))
        try:
            start_hooks()
            tell_hooks(True)
            yield recording
        finally:
            tell_hooks(False)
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
