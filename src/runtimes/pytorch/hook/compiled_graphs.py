"""Times the kernels that torch.compile makes, and ties them to the author's modules.

All that it reads of Inductor is private. Whatever is missing leaves kernels timed, but unmapped.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import sys
import threading
import weakref
from ctypes import c_bool, c_char_p, c_size_t, c_uint32, c_void_p, py_object
from typing import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from import_hook import hide_frame, native
    from module_tree import Tree, encoded, is_the_authors, joined, path_of

add_graph = native("opline_torch_add_graph", c_void_p, c_void_p, c_void_p, c_bool)
add_layer = native("opline_torch_add_layer", c_uint32, c_void_p, *[c_char_p] * 4)
declare_site = native(
    "opline_torch_declare_site", None, c_void_p, c_void_p, c_char_p, c_void_p, c_size_t, c_bool
)
timed_kernel = native("opline_torch_timed_kernel", py_object, py_object)

# They do no work, and a kernel that listed them would claim its neighbours' layers.
VIEWS = (
    r"(_unsafe_)?view|alias|expand|flatten|getitem|permute|reshape|select|slice|split"
    r"|t|transpose|(un)?squeeze|unbind"
)
PRODUCTS = r"(add|b|badd|)b?mm|conv\w*|einsum|linear|matmul|scaled_dot_product_attention"
OPERATOR_NAMES = {"iadd": "add", "imul": "mul", "isub": "sub", "itruediv": "div", "truediv": "div"}
STATEMENT = (
    r"^(?P<function> *def )"
    r"|\[Provenance debug handles\] (?P<handle>\S+)"
    r"|^ +(?:\w+ = )?(?P<callee>cpp_\w+|triton_\w+(?=\.run\()"
    r"|extern_kernels\.\w+|(?:torch\.ops\.\w+|aten)\.\w+)[.\w]*\("
)


class Origin(NamedTuple):
    """A node of the graph that Dynamo traced."""

    path: str
    class_name: str
    source: str
    operator: str


def path_in(expression: str) -> str:
    """From "L['self']._modules['layers'][0].norm" to "layers.0.norm"."""
    while "getattr(" in expression:
        plain = re.sub(r"getattr\(([^()]*), '(\w+)'\)", r"\1.\2", expression)
        expression = plain if plain != expression else ""
    if not re.match(r"[LG]\[", expression):  # torch.export gives the path.
        return re.sub(r"\.(slice\(.*?\)|_modules\b)|@\d+", "", expression)
    expression = re.sub(r"^[LG]\['(self|fn)'\]|^L\['args'\]\[0\]|^[LG](?=\[)", "", expression)
    names = re.findall(
        r"\[['\"]([^'\"]*)['\"]\]|\[(\d+)\]|\.(\w+)", re.sub(r"\[slice\(.*?\)\]", "", expression)
    )
    return functools.reduce(
        joined, (name for one in names if (name := "".join(one)) != "_modules"), ""
    )


def authors_line(traceback: str) -> str:
    lines = re.findall(r'File "(.*)", line (\d+)', traceback)
    own = [
        f"{os.path.basename(file)}:{line}"
        for file, line in lines
        if is_the_authors(file) and file != "<string>"
    ]
    return own[-1] if own else ""


def origin_of(node: Any) -> Origin:
    expression, kind = [("", ""), *(node.meta.get("nn_module_stack") or {}).values()][-1]
    source = authors_line(node.meta.get("stack_trace") or "")
    name = str(getattr(node.target, "__name__", node.target)).partition(".")[0]
    class_name = str(getattr(kind, "__name__", kind)).rpartition(".")[2]
    return Origin(path_in(expression), class_name, source, OPERATOR_NAMES.get(name, name))


compiling = threading.local()
origins_by_graph: dict[int, dict[str, Origin]] = {}


def with_provenance(compile_fx: Callable[..., Any]) -> Callable[..., Any]:
    """Dynamo runs even when Inductor's cache has the graph, so its nodes are always at hand."""

    @functools.wraps(compile_fx)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        with contextlib.ExitStack() as restore:
            with contextlib.suppress(Exception):
                if getattr(compiling, "origins", None) is None:
                    restore.callback(setattr, compiling, "origins", None)
                    nodes = arguments[0].graph.nodes
                    compiling.origins = {
                        one.name: origin_of(one) for one in nodes if one.op.startswith("call_")
                    }
                    config = sys.modules["torch._inductor.config"]
                    if config.trace.provenance_tracking_level == 0:
                        restore.enter_context(config.patch({"trace.provenance_tracking_level": 1}))
            try:
                return compile_fx(*arguments, **keywords)
            except BaseException as error:
                hide_frame(error)
                raise

    return wrapper


def noting_origins(post_compile: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(post_compile)
    def wrapper(graph: Any, *arguments: Any, **keywords: Any) -> Any:
        origins_by_graph[id(graph)] = getattr(compiling, "origins", None) or {}
        weakref.finalize(graph, origins_by_graph.pop, id(graph), None).atexit = False
        try:
            return post_compile(graph, *arguments, **keywords)
        except BaseException as error:
            hide_frame(error)
            raise

    return wrapper


def calls_in(source: str) -> Iterator[tuple[str, str]]:
    """Each call of a kernel, by the name that the hook will see, with its key in the provenance."""
    calls, handle, functions = [], "", [0]
    for found in re.finditer(STATEMENT, source, re.MULTILINE):
        if found["function"]:
            functions.append(0)
        elif found["handle"]:
            handle = found["handle"]
        else:
            name = re.sub(r"^extern_kernels\.(bias_)?", "aten.", found["callee"])
            calls.append((name.replace("torch.ops.", "").replace(".", "::"), handle))
            handle = ""
            functions[-1] += 1
    # With branches or loops, the order in the file is not that of the calls.
    return iter(calls if sum(map(bool, functions)) == 1 else ())


def nodes_of_kernel(mapping: dict[str, Any], origins: dict[str, Origin], handle: str) -> list[str]:
    lowered = mapping.get("cppCodeToPost", {}).get(handle, [])
    working = [one for one in lowered if not re.fullmatch(f"({VIEWS})(_\\d+)?", one)] or lowered
    traced = [node for one in working for node in mapping.get("postToPre", {}).get(one, [])]
    return [node for node in dict.fromkeys(traced) if node in origins]


def declare_kernels(
    tree: Tree,
    caller: int,
    compiled: int,
    calls: list[tuple[str, list[str], bool]],
    origins: dict[str, Origin],
) -> bool:
    """Each call has its name, its nodes, and whether it may multiply matrices."""
    sites = []
    for name, nodes, multiplies in calls:
        products = [node for node in nodes if re.fullmatch(PRODUCTS, origins[node].operator)]
        others = [node for node in nodes if node not in products]
        # A generated kernel lists the products whose operands it lays out, or whose bias it adds.
        chosen = (products or others) if multiplies else (others or products)
        sites.append((name, chosen, not multiplies and bool(products) and not others))
    used = {node for _, nodes, _ in sites for node in nodes}
    base = path_of(caller).decode()
    layers = {
        node: add_layer(
            tree.model,
            *encoded(
                tree.path_below(base, one.path),
                one.class_name,
                one.source,
                "aten::" + one.operator,
            ),
        )
        for node, one in origins.items()
        if node in used
    }
    for name, nodes, is_inserted in sites:
        ids = (c_uint32 * len(nodes))(*(layers[node] for node in nodes))
        declare_site(tree.model, compiled, name.encode(), ids, len(nodes), is_inserted)
    return bool(layers)


class TimedTritonKernel:
    def __init__(self, kernel: Any, name: str) -> None:
        self.kernel, self.run = kernel, timed_kernel((kernel.run, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.kernel, name)


def time_kernels(names: dict[str, Any]) -> None:
    """They are globals of the generated code, so they can be replaced without compiling again."""
    for name, kernel in list(names.items()):
        is_timed = type(getattr(kernel, "__self__", None)) is tuple
        if name.startswith("cpp_") and callable(kernel) and not is_timed:
            names[name] = timed_kernel((kernel, name))
        elif name.startswith("triton_") and type(kernel).__name__.endswith("Autotuner"):
            names[name] = TimedTritonKernel(kernel, name)


def link_graph(tree: Tree, caller: int, compiled: int, graph: Any) -> bool:
    time_kernels(getattr(graph.current_callable, "__globals__", {}))
    # With CUDA graphs, that is only a wrapper.
    if module := sys.modules.get(f"torch._inductor.runtime.compile_tasks.{graph.cache_key}"):
        time_kernels(vars(module))
    mapping = json.loads(getattr(graph, "inductor_provenance_mapping_str", None) or "{}")
    origins = origins_by_graph.get(id(graph), {})
    has_own_products = "micro_gemm" in graph.source_code
    calls = [
        (name, nodes_of_kernel(mapping, origins, handle), "::" in name or has_own_products)
        for name, handle in calls_in(graph.source_code)
    ]
    return declare_kernels(tree, caller, compiled, calls, origins)
