"""Records the Interpreters and CompiledModels of an unmodified Python program.

python.cc runs it as one of the compiled modules is imported. CONTEXT is that module's entry point.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import weakref
from ctypes import c_char_p, c_size_t, c_void_p, py_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from import_hook import CONTEXT, hide_frame, native, when_import_ends, when_imported

    Function = Callable[..., Any]

warn = native("opline_litert_warn", None, c_char_p)
onlooker = native("opline_litert_onlooker", c_void_p)
load = native("opline_litert_load", py_object, py_object, c_char_p, c_char_p, c_size_t, c_char_p)
close = native("opline_litert_close", None, c_void_p)
timed_method = native("opline_litert_timed_method", py_object, py_object)


def source_of(model: Any, is_path: bool) -> tuple[bytes | None, bytes | None, int]:
    """What LiteRT cannot take is left for it to refuse."""
    try:
        if is_path:
            return os.fsencode(model), None, 0
        content = model if isinstance(model, bytes) else bytes(memoryview(model))
    except (TypeError, ValueError):
        return None, None, 0
    return None, content, len(content)


def creating(real: Function, position: int, is_path: bool, version: str) -> Function:
    """`position` is that of the model among the arguments."""

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        def create() -> Any:
            made = real(*arguments, **keywords)
            # It must come before the program's delegates, which may make the graph immutable.
            if hasattr(made, "ModifyGraphWithDelegate"):
                with contextlib.suppress(Exception):  # Its runs then say that they have no steps.
                    made.ModifyGraphWithDelegate(onlooker())
            return made

        model = arguments[position] if position < len(arguments) else None
        try:
            made = load(create, *source_of(model, is_path), version.encode())
        except BaseException as error:
            hide_frame(error)
            raise
        if made is not None:
            # The program's own exit handlers may still run it.
            weakref.finalize(made, close, id(made)).atexit = False
        return made

    return wrapper


def install(public: Any) -> None:
    try:
        module = getattr(public, COMPILED_MODULE)
        owner = getattr(module, OWNER)
        package = sys.modules[public.__name__.partition(".")[0]]
        version = str(getattr(package, "__version__", ""))
        # All are looked up first, so that a version that lacks one is left untouched.
        changes = [(owner, name, timed_method(getattr(owner, name))) for name in RUNS]
        for ending in ("File", "Buffer"):
            real = getattr(module, CREATE + ending)
            position = POSITION if hasattr(public, "Environment") else 0
            changes.append(
                (module, CREATE + ending, creating(real, position, ending == "File", version))
            )
    except (AttributeError, KeyError) as error:
        warn(f"{public.__name__} is not recorded, as this version is not known: {error}".encode())
        return
    if not vars(module).get("_opline_is_installed"):
        module._opline_is_installed = True
        for target, name, wrapper in changes:
            setattr(target, name, wrapper)


PUBLIC: tuple[str, ...]
RUNS: tuple[str, ...]
if b"compiled_model" in ctypes.string_at(CONTEXT):
    PUBLIC = ("ai_edge_litert.compiled_model",)
    COMPILED_MODULE, OWNER = "_cm", "CompiledModelWrapper"
    CREATE, POSITION, RUNS = "CreateCompiledModelFrom", 1, ("RunByIndex", "RunByName")
else:
    PUBLIC = (
        "ai_edge_litert.interpreter",
        "tflite_runtime.interpreter",
        "tensorflow.lite.python.interpreter",
    )
    COMPILED_MODULE, OWNER = "_interpreter_wrapper", "InterpreterWrapper"
    CREATE, POSITION, RUNS = "CreateWrapperFrom", 0, ("Invoke",)

# It is nearly always the public module that imports the compiled one.
importers = [sys.modules[name] for name in PUBLIC if name in sys.modules]
for importer in importers:
    when_import_ends(importer, install)
if not importers:
    when_imported(PUBLIC[0], COMPILED_MODULE, install)
