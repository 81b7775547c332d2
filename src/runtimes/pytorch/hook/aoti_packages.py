"""Times the kernels of an AOTInductor package, and ties them to the author's modules.

PyTorch unpacks a package's library with its source beside it and, if it was built with provenance,
an account of its kernels.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import weakref
from ctypes import c_bool, c_char_p, c_size_t

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from compiled_graphs import VIEWS, Origin, authors_line, declare_kernels
    from import_hook import hide_frame, native
    from module_tree import Tree

time_native_kernel = native("opline_torch_time_native_kernel", c_bool, c_char_p, c_char_p, c_size_t)

NATIVE_CALL = (
    r"\[Provenance debug handles\] (?P<handle>\S+)"
    r"|^ +(?:AOTI_TORCH_ERROR_CODE_CHECK\()?(?P<callee>cpp_\w+|aoti_torch_cpu_\w+)\((?P<rest>[^;]*)"
)

libraries_by_package: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()


def package_libraries() -> set[str]:
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        return set(re.findall(r"(/.*/aotinductor/.*\.so)$", maps.read(), re.MULTILINE))


def noting_library(initialize: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialize)
    def wrapper(package: Any, *arguments: Any, **keywords: Any) -> None:
        with contextlib.suppress(Exception):
            libraries_by_package[package] = unclaimed_libraries()
        try:
            initialize(package, *arguments, **keywords)
        except BaseException as error:
            hide_frame(error)
            raise

    return wrapper


def unclaimed_libraries() -> set[str]:
    return package_libraries().difference(*libraries_by_package.values())


def origin_in(path: str, node: str, traces: list[str]) -> Origin:
    source = authors_line(traces[0]) if len(traces) == 1 else ""
    return Origin(path, "", source, re.sub(r"_\d+$", "", node))


def origins_of_kernels(kernels: dict[str, Any]) -> tuple[dict[str, list[str]], dict[str, Origin]]:
    """Each kernel's nodes, and where each of those is from.

    A kernel lists its nodes, and in the same order their modules. But it lists a module only once,
    and the outermost one never.
    """
    nodes_by_handle: dict[str, list[str]] = {}
    origins: dict[str, Origin] = {}
    for handle, kernel in kernels.items():
        nodes, modules = kernel["pre_grad_nodes"], kernel["module_fqns"]
        if handle.startswith("aoti_"):  # The rest only made views of its operands.
            nodes, modules = nodes[:1], modules[:1]
        nodes_by_handle[handle] = nodes
        if len(nodes) == len(modules) or not modules:
            for i, node in enumerate(nodes):
                path = modules[i] if modules else ""
                origins.setdefault(node, origin_in(path, node, kernel["stack_traces"]))
    for handle, nodes in nodes_by_handle.items():
        unknown = [node for node in nodes if node not in origins]
        nodes = nodes_by_handle[handle] = [node for node in nodes if node in origins]
        explained = {origins[node].path for node in nodes}
        for path in kernels[handle]["module_fqns"] if unknown else []:
            if path not in explained:
                nodes.append(f"{handle} {path}")
                origins[nodes[-1]] = origin_in(
                    path, unknown[0] if len(unknown) == 1 else "fused", []
                )
    return nodes_by_handle, origins


def link_package(tree: Tree, caller: int, compiled: int, package: Any) -> bool:
    (library,) = libraries_by_package.setdefault(package, unclaimed_libraries())
    with open(library[: -len("so")] + "cpp", errors="replace") as file:
        source = file.read().partition("::run_impl(")[2]
    calls, handle = [], ""
    most_arguments: dict[str, int] = {}
    for found in re.finditer(NATIVE_CALL, source, re.MULTILINE):
        if name := found["callee"]:
            calls.append((name, handle))
            most_arguments[name] = max(most_arguments.get(name, 0), found["rest"].count(",") + 1)
        handle = found["handle"] or ""
    timed = [
        time_native_kernel(os.fsencode(library), name.encode(), count)
        for name, count in most_arguments.items()
    ]
    with open(os.path.join(os.path.dirname(library), "kernel_information.json"), "rb") as account:
        nodes_by_handle, origins = origins_of_kernels(json.load(account))
    sites = []
    for name, handle in calls:
        nodes = nodes_by_handle.get(handle, [])
        working = [node for node in nodes if not re.fullmatch(VIEWS, origins[node].operator)]
        sites.append((name, working or nodes, name.startswith("aoti_") or "micro_gemm" in source))
    return declare_kernels(tree, caller, compiled, sites, origins) and all(timed)
