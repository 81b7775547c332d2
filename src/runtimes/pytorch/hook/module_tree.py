"""Which module is which, in the terms of its model.

It reads modules' dictionaries, and calls none of their methods, which the program may have changed.
"""

from __future__ import annotations

import functools
import inspect
import os
import sys
import weakref
from ctypes import c_bool, c_char_p, c_void_p, py_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

    from import_hook import native

MOST_MODULES = 200_000
MOST_STRANGERS = 1024
COMPILED_ORIGINAL = "_orig_mod"  # Where torch.compile's wrapper keeps the author's module.

add_model = native("opline_torch_add_model", c_void_p, c_void_p, *[c_char_p] * 5, c_bool)
root_of = native("opline_torch_root_of", c_void_p, c_void_p)
remove_model = native("opline_torch_remove_model", None, c_void_p, py_object)
forget_callees = native("opline_torch_forget_callees", None, c_void_p, py_object)
add_weight = native("opline_torch_add_weight", None, c_void_p, py_object, c_char_p)
add_module = native("opline_torch_add_module", c_void_p, c_void_p, *[c_char_p] * 3)
path_of = native("opline_torch_path_of", c_char_p, c_void_p)


def encoded(*texts: str) -> list[bytes]:
    return [text.encode(errors="replace") for text in texts]


def members(module: Any, kind: str) -> list[tuple[str, Any]]:
    return [item for item in vars(module).get(kind, {}).items() if item[1] is not None]


def original_of(module: Any) -> Any:
    return dict(members(module, "_modules")).get(COMPILED_ORIGINAL, module)


def joined(path: str, name: str) -> str:
    return path if name == COMPILED_ORIGINAL else f"{path}.{name}" if path else name


def walk(root: Any) -> Iterator[tuple[str, Any]]:
    """Each module at each of its paths. One that holds its own parent is not followed there."""
    pending: list[tuple[str, Any, tuple[int, ...]]] = [("", root, ())]
    for _ in range(MOST_MODULES):
        if not pending:
            return
        path, module, above = pending.pop()
        yield path, module
        above += (id(module),)
        for name, child in reversed(members(module, "_modules")):
            if id(child) not in above:
                pending.append((joined(path, name), child, above))


def is_the_authors(file: str) -> bool:
    home = os.path.dirname(sys.modules["torch"].__file__ or "") + os.sep
    # An export names files of the machine that made it.
    return not file.startswith((home, "<opline>", "<eval_with_key>")) and (
        "-packages/torch/" not in file
    )


def code_of_forward(module: Any) -> CodeType | None:
    return getattr(inspect.unwrap(getattr(type(module), "forward", len)), "__code__", None)


def authors_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe()
    while frame is not None and not is_the_authors(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def source_of(module: Any) -> str:
    """The author's own `forward` or, for a module of PyTorch's, the line that calls it."""
    code = code_of_forward(module)
    if code is not None and is_the_authors(code.co_filename):
        return f"{os.path.basename(code.co_filename)}:{code.co_firstlineno}"
    frame = authors_frame()
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}" if frame else ""


class Tree:
    """A model's modules. It keeps none of them alive."""

    def __init__(
        self, key: Any, root: Any, name: str | None = None, is_graph: bool = False
    ) -> None:
        """A root that `is_graph` is compiled, and no module."""
        self.key = id(key)
        self.root = weakref.ref(root)
        self.places: dict[int, tuple[weakref.ref[Any], list[str]]] = {}
        self.strangers: dict[int, weakref.ref[Any]] = {}
        self.misses = 0
        self.graphs: dict[tuple[int, int], tuple[weakref.ref[Any], int]] = {}
        original = original_of(root)
        code = code_of_forward(original)
        parameters = ",".join(code.co_varnames[1 : code.co_argcount]) if code else ""
        version = str(sys.modules["torch"].__version__)
        class_name = name or type(original).__name__
        title = vars(root).get("_opline_name", class_name)  # The runner names it after its file.
        texts = encoded(title, class_name, version, source_of(original), parameters)
        self.model: int = add_model(self.key, *texts, is_graph)
        self.exported: set[int] = set()
        # These callbacks are no Python functions, which torch.compile might trace.
        self.guards = [
            weakref.ref(key, functools.partial(forget, self.key))
            for forget in (remove_model, trees.pop)
        ]
        self.scan()

    def scan(self) -> None:
        on_death = functools.partial(forget_callees, self.key)
        on_death(None)
        places: dict[int, tuple[weakref.ref[Any], list[str]]] = {}
        root = self.root()
        found = list(walk(root)) if root is not None else []
        for path, module in found:
            places.setdefault(id(module), (weakref.ref(module, on_death), []))[1].append(path)
        # A shared weight gets the first of its names.
        for path, module in reversed(found):
            for name, weight in members(module, "_parameters"):
                if issubclass(type(weight), sys.modules["torch"].Tensor):
                    add_weight(self.model, weight, *encoded(joined(path, name)))
        self.places = places
        self.paths = {path for path, _ in found}

    def path_below(self, base: str, path: str) -> str:
        """Dynamo's paths begin with the name that `forward` has for `self`, if that is another."""
        whole, rest = (joined(base, one).strip(".") for one in (path, path.partition(".")[2]))
        is_of_self = "." in path and whole not in self.paths and rest in self.paths
        return rest if is_of_self else whole

    def add_graph(self, caller: int, graph: Any, compiled: int) -> None:
        on_death = functools.partial(forget_callees, self.key)
        self.graphs[caller, id(graph)] = weakref.ref(graph, on_death), compiled

    def find_graph(self, caller: int, graph: Any) -> int | None:
        reference, compiled = self.graphs.get((caller, id(graph)), (None, None))
        return compiled if reference is not None and reference() is graph else None

    def paths_of(self, module: Any) -> list[str]:
        reference, paths = self.places.get(id(module), (None, []))
        return paths if reference is not None and reference() is module else []

    def find(self, module: Any) -> list[str]:
        """It may have been added since the last scan, or be made anew in every call."""
        stranger = self.strangers.get(id(module))
        if not self.paths_of(module) and (stranger is None or stranger() is not module):
            if len(self.strangers) > MOST_STRANGERS:
                self.strangers.clear()
            self.strangers[id(module)] = weakref.ref(module)
            self.misses += 1
            if self.misses & (self.misses - 1) == 0 or (self.misses < 64 and has_weights(module)):
                self.scan()
        return self.paths_of(module)


trees: dict[int, Tree] = {}


def has_weights(module: Any) -> bool:
    return any(members(module, kind) for kind in ("_modules", "_parameters", "_buffers"))


def add_callee(tree: Tree, caller: int, module: Any) -> int:
    paths = tree.find(module)
    # The second is torch.export's check of the inputs, which the author never wrote.
    if not paths or type(module).__name__ == "GuardsFn":
        return 0
    # A shared module goes by the name that its caller has for it.
    inside = path_of(caller).decode().split(".")
    path = max(paths, key=lambda one: len(os.path.commonprefix([one.split("."), inside])))
    original = original_of(module)
    return int(add_module(tree.model, *encoded(path, type(original).__name__, source_of(original))))
