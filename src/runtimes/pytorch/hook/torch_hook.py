"""Starts the hook when torch is imported, and answers it when it meets something new."""

from __future__ import annotations

import contextlib
import inspect
import sys
from ctypes import c_char_p, c_void_p, py_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from aoti_packages import link_package, noting_library
    from compiled_graphs import add_graph, link_graph, noting_origins, with_provenance
    from exported_graphs import (
        add_exported_callee,
        declare_operators,
        exported_class,
        exported_operators,
    )
    from import_hook import native, when_import_ends, when_imported
    from module_tree import Tree, add_callee, authors_frame, encoded, has_weights, root_of, trees

warn = native("opline_torch_warn", None, c_char_p)
check = native("opline_torch_check", None, c_char_p, py_object, c_void_p, c_void_p, py_object)
start = native("opline_torch_start", None, py_object)
watch_calls = native("opline_torch_watch_calls", None, py_object)

PROVENANCE_NOTE = (
    b"to link compiled kernels to modules, opline turns on Inductor's provenance, which misses the "
    b"compile cache once"
)
NO_PROVENANCE = b"Inductor does not say which modules some of its kernels come from"
NO_PACKAGE_PROVENANCE = (
    b"not all kernels of an AOTInductor package could be linked to modules; build it with "
    b"INDUCTOR_PROVENANCE=1"
)

kept: list[Any] = []
warned: set[bytes] = set()


def is_module(called: Any) -> bool:
    return issubclass(type(called), sys.modules["torch"].nn.Module)


def is_package(called: Any) -> bool:
    return type(called).__name__ == "AOTICompiledModel"


def find_model(_model: int, _caller: int, root: Any) -> int:
    try:
        if not is_module(root):
            frame = authors_frame()
            name = frame.f_code.co_name if frame else "compiled graph"
            trees[id(root)] = Tree(root, root, "AOTInductor" if is_package(root) else name, True)
            return id(root)
        # Modules such as a loss are often made for one call, so those of a class are one model.
        key = root if has_weights(root) else type(root)
        if id(key) not in trees:
            tree = trees[id(key)] = Tree(key, root, exported_class(root))
            if exported_operators(root):
                tree.exported.add(root_of(tree.model))
                declare_operators(tree, root_of(tree.model), root)
        return id(key)
    except Exception as error:  # No failure of ours may reach the program.
        warn_once(*encoded(f"a {type(root).__name__} was not recorded: {type(error).__name__}"))
        return 0


def warn_once(message: bytes) -> None:
    if message not in warned:
        warned.add(message)
        warn(message)


def find_callee(model: int, caller: int, called: Any) -> int:
    tree = trees[model]
    if not is_module(called):
        return tree.find_graph(caller, called) or add_compiled_callee(tree, caller, called)
    place = add_callee(tree, caller, called)
    if place and exported_operators(called):
        return add_exported_callee(tree, caller, place, called)
    return place


def add_compiled_callee(tree: Tree, caller: int, graph: Any) -> int:
    compiled = int(add_graph(tree.model, caller, True))
    tree.add_graph(caller, graph, compiled)
    is_linked = False
    with contextlib.suppress(Exception):
        is_linked = (link_package if is_package(graph) else link_graph)(
            tree, caller, compiled, graph
        )
    if not is_package(graph):
        warn_once(PROVENANCE_NOTE if is_linked else NO_PROVENANCE)
    elif not is_linked:
        warn_once(NO_PACKAGE_PROVENANCE)
    return compiled


def install_in_packages(loader: Any) -> None:
    with contextlib.suppress(Exception):
        package = loader.AOTICompiledModel
        watch_calls(inspect.getattr_static(package, "__call__"))
        package.__init__ = noting_library(package.__init__)


def install_in_inductor(compiler: Any) -> None:
    with contextlib.suppress(Exception):
        graph = compiler.CompiledFxGraph
        watch_calls(inspect.getattr_static(graph, "__call__"))
        graph.post_compile = noting_origins(graph.post_compile)
        compiler.compile_fx = with_provenance(compiler.compile_fx)


def install(torch: ModuleType) -> None:
    try:
        x = torch.empty(3, 5, 7, dtype=torch.float64, device="cpu")
        known = x, x._cdata, x.untyped_storage()._cdata
        version = encoded(str(torch.__version__))
        check(*version, *known, lambda: (x.transpose(1, 2), torch.broadcast_tensors(x)))
        set_evaluator = torch._C._dynamo.eval_frame.set_eval_frame
        script = find_model, find_callee, set_evaluator, Exception, True, "training"
        kept.append((*script, torch.Tensor, float, None))
        start(kept[-1])
        watch_calls(inspect.getattr_static(torch.nn.Module, "__call__"))
        when_imported("torch._inductor.compile_fx", "compile_fx", install_in_inductor)
        when_imported("torch.export.pt2_archive._package", "AOTICompiledModel", install_in_packages)
    except Exception as error:
        warn(*encoded(f"this version of PyTorch is not known, and not recorded: {error!r}"))


when_import_ends(sys.modules["torch"], install)
