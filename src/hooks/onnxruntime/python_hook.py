"""Records the InferenceSessions of an unmodified Python program. python.cc runs it.

Each wrapper takes its own frame out of tracebacks, so that the program's errors read as before.
"""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import os
import struct
import sys
import threading
import warnings
import weakref
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_uint32, c_void_p, py_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    Function = Callable[..., Any]
    Shape = tuple[int, ...] | None

HOOKS_PATH: bytes
RUNTIME: int

SESSION_MODULE = "onnxruntime.capi.onnxruntime_inference_collection"
WEIGHTS_OPTION = "session.optimized_model_external_initializers_file_name"


library = ctypes.PyDLL(os.fsdecode(HOOKS_PATH))  # noqa: F821


def native(name: str, result: Any, *parameters: Any) -> Function:
    function = library["opline_ort_" + name]
    function.restype, function.argtypes = result, parameters
    return function


warn = native("warn", None, c_char_p)
watches_sessions = native("watches_sessions", c_bool)
begin_load = native(
    "begin_load", c_void_p, c_void_p, *[c_char_p] * 3, c_size_t, c_bool, c_bool, c_int, c_char_p
)
profile_prefix = native("profile_prefix", c_char_p, c_void_p)
optimized_path = native("optimized_path", c_char_p, c_void_p)
separates_weights = native("separates_weights", c_bool, c_void_p)
step_down = native("step_down", None, c_void_p)
end_load = native("end_load", None, c_void_p)
open_session = native("open", None, c_void_p, py_object, py_object)
read_profile = native("read_profile", None, py_object, c_char_p)
close_session = native("close", None, py_object)
add_inputs = native("inputs", c_uint32, c_char_p, c_size_t)
timed_method = native("timed_method", py_object, py_object)
begin_async_run = native("begin_async_run", c_void_p, py_object)
end_async_run = native("end_async_run", None, c_void_p, c_uint32, c_bool)


def hide_frame(error: BaseException) -> None:
    while error.__traceback__ is not None and error.__traceback__.tb_frame.f_globals is globals():
        error.__traceback__ = error.__traceback__.tb_next


# ---- Inputs ----

bound_shapes: weakref.WeakKeyDictionary[Any, dict[str, Shape]] = weakref.WeakKeyDictionary()


def shape_of(value: Any) -> Shape:
    try:
        shape = value.shape
        return tuple(map(int, shape() if callable(shape) else shape))
    except Exception:  # A list, a map or a sequence.
        return None


def id_of_shapes(shapes: Iterable[tuple[str, Shape]]) -> int:
    """The layout is that of input_shapes.h."""
    packed = b""
    for name, shape in shapes:
        numbers = (-1,) if shape is None else (len(shape), *shape)
        packed += str(name).encode(errors="replace").partition(b"\0")[0] + b"\0"
        packed += struct.pack(f"={len(numbers)}q", *numbers)
    return int(add_inputs(packed, len(packed)))


def id_of_feed(feed: Any) -> int:
    items = feed.items() if isinstance(feed, dict) else ()
    return id_of_shapes((name, shape_of(value)) for name, value in items)


def id_of_binding(binding: Any) -> int:
    return id_of_shapes(bound_shapes.get(binding, {}).items())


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


# Whether the program itself profiles each of the module's sessions that we record, by its id.
program_profiles: dict[int, bool] = {}
# The files of profiles that we ended at exit, before the program's own handler could.
ended_early: dict[int, str] = {}
real_end_profiling: list[Function] = []
# The program's options are changed while a session is made from them.
options_lock = threading.RLock()
os.register_at_fork(after_in_child=options_lock._at_fork_reinit)  # type: ignore[attr-defined]


def add_our_options(load: int, options: Any) -> None:
    if prefix := profile_prefix(load):
        options.enable_profiling = True
        options.profile_file_prefix = os.fsdecode(prefix)
    if path := optimized_path(load):
        options.optimized_model_filepath = os.fsdecode(path)
    if separates_weights(load):
        options.add_session_config_entry(WEIGHTS_OPTION, "weights")


def settings_of(options: Any) -> dict[str, Any]:
    names = ("enable_profiling", "profile_file_prefix", "optimized_model_filepath")
    return {name: getattr(options, name) for name in names}


def restore(options: Any, as_given: dict[str, Any]) -> None:
    for name, value in as_given.items():
        setattr(options, name, value)


def end_real_profiling(inner: Any) -> bytes:
    path: str = real_end_profiling[0](inner)
    if program_profiles.get(id(inner)):
        ended_early[id(inner)] = path
    return os.fsencode(path)


def close(inner: Any) -> None:
    close_session(inner)
    del program_profiles[id(inner)]


class Lease:
    """Kept in a session, and so in its copies. When the last of them goes, we close it."""

    def __init__(self, inner: Any) -> None:
        ended_early.pop(id(inner), None)
        weakref.finalize(self, close, inner)


def quietly(call: Function) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        call()


def creating(create: Function, module: Any) -> Function:
    def start(owner: Any, options: Any) -> int:
        model = owner._model_bytes or b""
        return int(
            begin_load(
                RUNTIME,  # noqa: F821
                sys.modules["onnxruntime"].__version__.encode(),
                os.fsencode(owner._model_path or ""),
                model,
                len(model),
                options.enable_profiling,
                int(options.execution_mode) != 0,
                options.intra_op_num_threads,
                os.fsencode(options.optimized_model_filepath),
            )
        )

    def load_stepping_down(load: int, owner: Any, options: Any, call: Function) -> None:
        given, as_given = owner._sess_options, settings_of(options)
        while profile_prefix(load) or optimized_path(load):
            add_our_options(load, options)
            owner._sess_options = options
            try:
                call()
                return
            except Warning:  # The program has made warnings errors.
                owner._sess_options = given
                raise
            except Exception:
                owner._sess_options = given
            finally:
                restore(options, as_given)
                # An entry cannot be removed, but an empty one has no effect.
                if separates_weights(load):
                    options.add_session_config_entry(WEIGHTS_OPTION, "")
            step_down(load)
            call = functools.partial(quietly, call)  # It has given its warnings.
        call()

    @functools.wraps(create)
    def wrapper(owner: Any, *arguments: Any, **keywords: Any) -> None:
        call = functools.partial(create, owner, *arguments, **keywords)
        options = owner._sess_options or module.SessionOptions()
        vars(owner).pop("_opline_lease", None)
        try:
            if not watches_sessions() or not isinstance(options, module.SessionOptions):
                call()
                return
            with options_lock:
                as_given = settings_of(options)
                load = start(owner, options)
                try:
                    load_stepping_down(load, owner, options, call)
                    open_session(load, owner._sess, end_real_profiling)
                    program_profiles[id(owner._sess)] = as_given["enable_profiling"]
                    vars(owner)["_opline_lease"] = Lease(owner._sess)
                finally:
                    end_load(load)
        except BaseException as error:
            hide_frame(error)
            raise
        restore(owner._sess_options, as_given)

    return wrapper


def running_async(run: Function) -> Function:
    def wrapper(inner: Any, names: Any, feed: Any, callback: Function, *rest: Any) -> Any:
        inputs = id_of_feed(feed)
        started = begin_async_run(inner)

        def finish(outputs: Any, user: Any, error: str) -> Any:
            end_async_run(started, inputs, not error)
            return callback(outputs, user, error)

        try:
            return run(inner, names, feed, finish, *rest)
        except BaseException as error:
            end_async_run(started, inputs, False)
            hide_frame(error)
            raise

    return wrapper


def profiler_is_ours(inner: Any) -> bool:
    return not program_profiles.get(id(inner), True)


def end_profiling(inner: Any) -> Any:
    if id(inner) in ended_early:
        return ended_early.pop(id(inner))
    if profiler_is_ours(inner):
        return ""
    path = real_end_profiling[0](inner)
    read_profile(inner, os.fsencode(path))
    return path


def hiding_start_time(real: Any) -> Any:
    return property(lambda inner: 0 if profiler_is_ours(inner) else real.fget(inner))


def install(wrappers: Any) -> None:
    module = wrappers.C
    outer, inner, binding = (
        wrappers.InferenceSession,
        module.InferenceSession,
        module.SessionIOBinding,
    )
    changes: list[tuple[Any, str, Callable[[Function], Function]]] = [
        (outer, "_create_inference_session", lambda real: creating(real, module)),
        (inner, "run", lambda real: timed_method((real, 2, id_of_feed))),
        (inner, "run_with_ort_values", lambda real: timed_method((real, 1, id_of_feed))),
        (inner, "run_with_ortvaluevector", lambda real: timed_method((real, 1, id_of_feed))),
        (inner, "run_with_iobinding", lambda real: timed_method((real, 1, id_of_binding))),
        (inner, "run_async", running_async),
        (inner, "end_profiling", lambda real: end_profiling),
        (inner, "get_profiling_start_time_ns", hiding_start_time),
        (binding, "bind_input", noting_shape),
        (binding, "bind_ortvalue_input", noting_shape),
    ]
    # All are looked up first, so that a version that lacks one is left untouched.
    wrapped = [(owner, name, wrap(getattr(owner, name))) for owner, name, wrap in changes]
    real_end_profiling.append(inner.end_profiling)
    for owner, name, wrapper in wrapped:
        setattr(owner, name, wrapper)


def install_or_warn(wrappers: ModuleType) -> None:
    try:
        install(wrappers)
    except AttributeError as error:
        warn(f"this version of ONNX Runtime's Python module is not known: {error}".encode())


class Finder:
    """Waits for the import of InferenceSession, which follows that of the compiled module."""

    done = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != SESSION_MODULE or self.done:
            return None
        self.done = True
        spec = importlib.util.find_spec(name)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_install(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == SESSION_MODULE:
                install_or_warn(module)

        spec.loader.exec_module = execute_and_install  # type: ignore[method-assign]
        return spec


if hasattr(sys.modules.get(SESSION_MODULE), "InferenceSession"):
    install_or_warn(sys.modules[SESSION_MODULE])
else:
    sys.meta_path.insert(0, Finder())
