"""A module from torch.export calls no modules, but each of its nodes names its own."""

from __future__ import annotations

import operator
import sys
from ctypes import c_char_p, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from compiled_graphs import add_graph, origin_of
    from import_hook import native
    from module_tree import Tree, add_module, encoded, path_of

declare_operator = native(
    "opline_torch_declare_operator", None, c_void_p, c_void_p, c_char_p, c_void_p
)


def exported_operators(module: Any) -> list[Any]:
    """Its nodes that call an operator. None, if anything else in it may call one too."""
    torch = sys.modules["torch"]
    if not issubclass(type(module), torch.fx.GraphModule):
        return []
    operators = []
    for node in vars(module)["_graph"].nodes:
        if isinstance(node.target, torch._ops.OpOverload):
            operators.append(node)
        elif (
            node.op in ("call_function", "call_method")
            and node.target is not operator.getitem
            and not isinstance(node.target, torch._ops.HigherOrderOperator)
            and isinstance(node.meta.get("val"), torch.Tensor)
        ):
            return []
    return operators


def exported_class(module: Any) -> str | None:
    """The name of the class that was exported."""
    for node in exported_operators(module):
        for _, kind in (node.meta.get("nn_module_stack") or {}).values():
            return str(kind).rpartition(".")[2]
    return None


def declare_operators(tree: Tree, graph: int, module: Any) -> None:
    base = path_of(graph).decode()
    for node in exported_operators(module):
        one = origin_of(node)
        path = tree.path_below(base, one.path)
        owner = add_module(tree.model, *encoded(path, one.class_name, one.source))
        declare_operator(tree.model, graph, *encoded(node.target._schema.name), owner)


def add_exported_callee(tree: Tree, caller: int, place: int, module: Any) -> int:
    """A branch, or a block without gradients, is a graph inside a graph, and shares its paths."""
    if (known := tree.find_graph(caller, module)) is not None:
        return known
    graph = int(add_graph(tree.model, caller if caller in tree.exported else place, False))
    tree.add_graph(caller, module, graph)
    tree.exported.add(graph)
    declare_operators(tree, graph, module)
    return graph
