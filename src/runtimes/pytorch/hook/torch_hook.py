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

    from compiled_graphs import add_compiled_callee, noting_origins, with_provenance
    from import_hook import native, when_import_ends, when_imported
    from module_tree import Tree, add_callee, authors_frame, encoded, has_weights, trees

warn = native("opline_torch_warn", None, c_char_p)
check = native("opline_torch_check", None, c_char_p, py_object, c_void_p, c_void_p, py_object)
start = native("opline_torch_start", None, py_object)
watch_calls = native("opline_torch_watch_calls", None, py_object)

PROVENANCE_NOTE = (
    b"to link compiled kernels to modules, opline turns on Inductor's provenance, which misses the "
    b"compile cache once"
)
NO_PROVENANCE = b"Inductor does not say which modules some of its kernels come from"

kept: list[Any] = []
warned: set[bytes] = set()


def is_module(called: Any) -> bool:
    return issubclass(type(called), sys.modules["torch"].nn.Module)


def find_model(_model: int, _caller: int, root: Any) -> int:
    try:
        if not is_module(root):
            frame = authors_frame()
            trees[id(root)] = Tree(root, root, frame.f_code.co_name if frame else "compiled graph")
            return id(root)
        # Modules such as a loss are often made for one call, so those of a class are one model.
        key = root if has_weights(root) else type(root)
        if id(key) not in trees:
            trees[id(key)] = Tree(key, root)
        return id(key)
    except Exception as error:  # No failure of ours may reach the program.
        warn_once(*encoded(f"a {type(root).__name__} was not recorded: {type(error).__name__}"))
        return 0


def warn_once(message: bytes) -> None:
    if message not in warned:
        warned.add(message)
        warn(message)


def find_callee(model: int, caller: int, called: Any) -> int:
    if is_module(called):
        return add_callee(trees[model], caller, called)
    compiled, is_linked = add_compiled_callee(trees[model], caller, called)
    warn_once(PROVENANCE_NOTE if is_linked else NO_PROVENANCE)
    return compiled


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
    except Exception as error:
        warn(*encoded(f"this version of PyTorch is not known, and not recorded: {error!r}"))


when_import_ends(sys.modules["torch"], install)
