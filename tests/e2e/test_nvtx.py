"""NVTX's ranges, through its real headers and its Python package."""

import sys

import pytest
from cuda_hosts import VERSIONS, nvtx_ranges, wheels
from harness import members, report, row_named
from hosts import recorded, unsanitized_only

pytestmark = [pytest.mark.asan, pytest.mark.tsan]


def scopes_of(result):
    return {scope["name"]: scope["calls"] for scope in result["scopes"]}


@pytest.mark.parametrize("version", VERSIONS)
def test_ranges_are_scopes(file, version):
    result = recorded(file, nvtx_ranges(version), "scopes")
    names = ["request", "request/décode", "library: crossing", "handed over"]
    assert (scopes_of(result), result["warnings"]) == (dict.fromkeys(names, 3), [])


@unsanitized_only
def test_pythons_ranges(file):
    script = """
import nvtx
for _ in range(4):
    with nvtx.annotate("outer", domain="app"), nvtx.annotate("inner", domain="app"):
        pass
"""
    result = recorded(file, sys.executable, "-c", script, env={"PYTHONPATH": str(wheels(13))})
    assert scopes_of(result) == {"app: outer": 4, "app: outer/app: inner": 4}


def test_names_with_counters_are_bounded(file):
    scopes = scopes_of(recorded(file, nvtx_ranges(13), "counters"))
    assert (len(scopes), scopes["(other ranges)"]) == (4097, 5000 - 4096)


def test_tensorrts_ranges_are_steps_with_their_layers(file, cnn):
    import onnx

    nodes = onnx.load(cnn).graph.node
    fused = f"{nodes[0].name} + {nodes[1].name}"
    copy = f"Reformatting CopyNode for Input Tensor 0 to {fused}"
    result = recorded(file, nvtx_ranges(13), "engine", copy, fused, "{ForeignNode[a...b]}")
    assert (result["source"]["runtime"], result["runs"]["count"]) == ("TensorRT", 3)
    assert list(scopes_of(result)) == ["TensorRT: ExecutionContext::enqueue"]
    assert sorted(row["kind"] for row in result["rows"]) == ["inserted", "layer", "unmapped"]
    assert members(row_named(result, fused)) == [nodes[0].name, nodes[1].name]
    linked = row_named(report(file, "--model", cnn), nodes[0].name)
    assert [layer["type"] for layer in linked["layers"]] == [node.op_type for node in nodes[:2]]
    assert linked["flops"] > 0 and linked["launch_only"] and linked["flops_per_second"] is None


def test_each_engine_is_a_model(file):
    result = recorded(file, nvtx_ranges(13), "two engines", "first", "second")
    assert sorted(model["name"] for model in result["models"]) == ["engine", "engine #2"]


@pytest.mark.parametrize("scene", ["same start", "same start in turn"])
def test_engines_that_begin_alike_are_told_apart(file, scene):
    recorded(file, nvtx_ranges(13), scene, "a", "b", "c")
    steps = set()
    for name in "engine", "engine #2":
        result = report(file, "--select-model", name, "--warmup", 0)
        runs = result["runs"]["count"]
        assert 8 <= runs <= 10 and {row["calls"] for row in result["rows"]} == {runs}
        assert runs == 10 or any("another engine" in one for one in result["warnings"])
        steps.add("".join(sorted(row["name"] for row in result["rows"])))
    assert steps == {"ab", "abc"}
