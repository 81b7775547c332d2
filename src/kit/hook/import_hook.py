"""What a hook's Python source can use. python_script.cc runs both in one namespace.

That source imports these names only under TYPE_CHECKING, as nothing is added to Python's path.
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

HOOK_PATH: bytes
CONTEXT: int

# The hook's own module. Calls into it keep the GIL.
library = ctypes.PyDLL(os.fsdecode(HOOK_PATH))  # noqa: F821


def native(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    function = library[name]
    function.restype, function.argtypes = result, parameters
    return function


def hide_frame(error: BaseException) -> None:
    """Takes a wrapper out of the traceback, so that the program's errors read as before."""
    while error.__traceback__ is not None and error.__traceback__.tb_frame.f_globals is globals():
        error.__traceback__ = error.__traceback__.tb_next


class Finder:
    """Waits for the import of one module, and leaves the finding to the others."""

    def __init__(self, wanted: str, install: Callable[[ModuleType], None]) -> None:
        self.wanted, self.install, self.done = wanted, install, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self.wanted or self.done:
            return None
        self.done = True
        spec = importlib.util.find_spec(name)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_install(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == self.wanted:
                self.install(module)

        spec.loader.exec_module = execute_and_install  # type: ignore[method-assign]
        return spec


def when_imported(name: str, attribute: str, install: Callable[[ModuleType], None]) -> None:
    """Calls `install` at once if the module has the attribute, and otherwise after its import."""
    if hasattr(sys.modules.get(name), attribute):
        install(sys.modules[name])
    else:
        sys.meta_path.insert(0, Finder(name, install))


def when_import_ends(module: ModuleType, install: Callable[[ModuleType], None]) -> None:
    """For a module that is being imported. importlib marks the end in the module's spec."""
    spec: Any = module.__spec__
    if not getattr(spec, "_initializing", False):
        return install(module)
    plain = type(spec)

    def notice(self: Any, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        if name == "_initializing" and not value:
            object.__setattr__(self, "__class__", plain)
            if sys.modules.get(module.__name__) is module:
                install(module)

    spec.__class__ = type(plain.__name__, (plain,), {"__setattr__": notice})
