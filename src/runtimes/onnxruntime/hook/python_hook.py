"""Records the InferenceSessions of an unmodified Python program. python.cc runs it.

Each wrapper takes its own frame out of tracebacks, so that the program's errors read as before.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import struct
import sys
import weakref
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p, py_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import ModuleType
    from typing import Any

    from import_hook import CONTEXT, HOOK_PATH, hide_frame, native, when_imported

    Function = Callable[..., Any]
    Shape = tuple[int, ...] | None

SESSION_MODULE = "onnxruntime.capi.onnxruntime_inference_collection"

warn = native("opline_ort_warn", None, c_char_p)
watches_sessions = native("opline_ort_watches_sessions", c_bool)
on_watch = native("opline_ort_on_watch", None, py_object)
prepare_runtime = native("opline_ort_prepare", None, c_void_p, c_char_p)
begin_load = native("opline_ort_begin_load", c_void_p)
end_load = native("opline_ort_end_load", None, c_void_p)
open_session = native(
    "opline_ort_open",
    None,
    c_void_p,
    py_object,
    c_void_p,
    c_char_p,
    c_char_p,
    c_size_t,
    c_bool,
    c_bool,
    c_int,
)
note_end_of_profiling = native("opline_ort_end_profiling", None, py_object)
close_session = native("opline_ort_close", None, py_object)
timed_method = native("opline_ort_timed_method", py_object, py_object)
begin_async_run = native("opline_ort_begin_async_run", c_void_p, py_object, c_char_p, c_size_t)
end_async_run = native("opline_ort_end_async_run", None, c_void_p, c_bool)


# ---- Inputs ----

bound_shapes: weakref.WeakKeyDictionary[Any, dict[str, Shape]] = weakref.WeakKeyDictionary()


def shape_of(value: Any) -> Shape:
    try:
        shape = value.shape
        return tuple(map(int, shape() if callable(shape) else shape))
    except Exception:  # A list, a map or a sequence.
        return None


def pack_shapes(shapes: Iterable[tuple[str, Shape]]) -> bytes:
    """The layout is that of kit/hook/input_shapes.h."""
    packed = b""
    for name, shape in shapes:
        numbers = (-1,) if shape is None else (len(shape), *shape)
        packed += str(name).encode(errors="replace").partition(b"\0")[0] + b"\0"
        packed += struct.pack(f"={len(numbers)}q", *numbers)
    return packed


def pack_feed(feed: Any) -> bytes:
    items = feed.items() if isinstance(feed, dict) else ()
    return pack_shapes((name, shape_of(value)) for name, value in items)


def pack_binding(binding: Any) -> bytes:
    return pack_shapes(bound_shapes.get(binding, {}).items())


def noting_shape(bind: Function) -> Function:
    def wrapper(binding: Any, name: str, *rest: Any) -> Any:
        try:
            result = bind(binding, name, *rest)
        except BaseException as error:
            hide_frame(error)
            raise
        # Either a value, or a device, a type, a shape and an address.
        shape = tuple(rest[2]) if len(rest) == 4 else shape_of(rest[0])
        bound_shapes.setdefault(binding, {})[name] = shape
        return result

    return wrapper


# ---- Sessions ----


class Lease:
    """Kept in a session, and so in its copies. When the last of them goes, we close it."""

    def __init__(self, inner: Any) -> None:
        # The program's own exit handlers may still run the session.
        weakref.finalize(self, close_session, inner).atexit = False


@functools.lru_cache(maxsize=None)  # noqa: UP033 - functools.cache needs Python 3.9.
def prepare(module: Any) -> None:
    # Without the C API steps have only names, and the report says so.
    with contextlib.suppress(Exception):
        module.SessionOptions().register_custom_ops_library(os.fsdecode(HOOK_PATH))
    prepare_runtime(CONTEXT, str(getattr(sys.modules["onnxruntime"], "__version__", "")).encode())


def watch(owner: Any, module: Any, load: int | None = None) -> None:
    prepare(module)
    options = owner._sess.session_options
    model = owner._model_bytes or b""
    open_session(
        CONTEXT,
        owner._sess,
        load,
        os.fsencode(owner._model_path or ""),
        model,
        len(model),
        options.enable_profiling,
        int(options.execution_mode) != 0,
        options.intra_op_num_threads,
    )
    vars(owner)["_opline_lease"] = Lease(owner._sess)


def watch_earlier_sessions() -> None:
    wrappers = sys.modules[SESSION_MODULE]
    for found in gc.get_objects():
        if issubclass(type(found), wrappers.InferenceSession) and "_opline_lease" not in vars(
            found
        ):
            with contextlib.suppress(Exception):  # Its runs then say that it is unknown.
                watch(found, wrappers.C)


def creating(create: Function, module: Any) -> Function:
    @functools.wraps(create)
    def wrapper(owner: Any, *arguments: Any, **keywords: Any) -> None:
        vars(owner).pop("_opline_lease", None)
        load = None
        if watches_sessions():
            prepare(module)
            load = begin_load()
        try:
            create(owner, *arguments, **keywords)
        except BaseException as error:
            end_load(load)
            hide_frame(error)
            raise
        try:
            if watches_sessions():
                watch(owner, module, load)
        except Exception as error:  # No failure of ours may reach the program.
            warn(f"a session was not recorded: {error!r}".encode(errors="replace"))
        finally:
            end_load(load)

    return wrapper


def running_async(run: Function) -> Function:
    def wrapper(inner: Any, names: Any, feed: Any, callback: Function, *rest: Any) -> Any:
        shapes = pack_feed(feed)
        started = begin_async_run(inner, shapes, len(shapes))

        def finish(outputs: Any, user: Any, error: str) -> Any:
            end_async_run(started, not error)
            return callback(outputs, user, error)

        try:
            return run(inner, names, feed, finish, *rest)
        except BaseException as error:
            end_async_run(started, False)
            hide_frame(error)
            raise

    return wrapper


def ending_profiling(end: Function) -> Function:
    def wrapper(inner: Any) -> Any:
        note_end_of_profiling(inner)
        return end(inner)

    return wrapper


def install(wrappers: Any) -> None:
    module = wrappers.C
    outer, inner, binding = (
        wrappers.InferenceSession,
        module.InferenceSession,
        module.SessionIOBinding,
    )
    changes: list[tuple[Any, str, Callable[[Function], Function]]] = [
        (outer, "_create_inference_session", lambda real: creating(real, module)),
        (inner, "run", lambda real: timed_method((real, 2, pack_feed))),
        (inner, "run_with_ort_values", lambda real: timed_method((real, 1, pack_feed))),
        (inner, "run_with_ortvaluevector", lambda real: timed_method((real, 1, pack_feed))),
        (inner, "run_with_iobinding", lambda real: timed_method((real, 1, pack_binding))),
        (inner, "run_async", running_async),
        (inner, "end_profiling", ending_profiling),
        (binding, "bind_input", noting_shape),
        (binding, "bind_ortvalue_input", noting_shape),
    ]
    # All are looked up first, so that a version that lacks one is left untouched.
    wrapped = [(owner, name, wrap(getattr(owner, name))) for owner, name, wrap in changes]
    for owner, name, wrapper in wrapped:
        setattr(owner, name, wrapper)


def install_or_warn(wrappers: ModuleType) -> None:
    try:
        install(wrappers)
        on_watch(watch_earlier_sessions)
    except AttributeError as error:
        warn(f"this version of ONNX Runtime's Python module is not known: {error}".encode())


# It is imported after the compiled module.
when_imported(SESSION_MODULE, "InferenceSession", install_or_warn)
