"""Programs on Compute Library's graph API: on Neon under qemu, and on OpenCL with PoCL."""

import json

import pytest
from debian import BOOKWORM_ARM64, TRIXIE, TRIXIE_ARM64, on
from harness import members, opline, row_named, shared
from hosts import assert_all_in_layers, with_symbol_renamed

on_neon = on(BOOKWORM_ARM64, TRIXIE_ARM64)
LIBRARIES = ("arm_compute_graph", "arm_compute", "arm_compute_core")


def record(debian, file, network, runs=3, threads=1, **options):
    program = debian.host("acl_graph", *LIBRARIES)
    return debian.recorded(file, program, network, "neon", runs, threads, **options)


def version_of(debian):
    return "v24.11" if debian.is_newer else "v20.08"


def kernels_by_layer(debian, file, *flags):
    found = {}
    for row in debian.report(file, "--by", "kernel", *flags)["rows"]:
        if row["kernel"]:
            layer = row["layers"][0]["name"] if row["layers"] else None
            found.setdefault(layer, set()).add(row["kernel"])
    return found


@on_neon
def test_nodes_are_the_layers_as_written(debian, file):
    result = record(debian, file, "convnet")
    assert_all_in_layers(result, 3)
    assert (result["models"][0]["name"], result["source"]["runtime_version"]) == (
        "convnet",
        version_of(debian),
    )
    assert sorted(map(members, result["rows"])) == [
        [""],
        ["block/add"],
        ["block/conv", "block/relu"],
        ["block/depthwise"],
        ["head/fc"],
        ["head/softmax"],
        ["stem/bn", "stem/conv", "stem/relu"],
    ]
    outputs = 16 * 16 * 16
    assert {row["name"]: row["flops"] for row in result["rows"]} == {
        "stem/conv": outputs * (2 * 27 + 1 + 2 + 1),
        "block/depthwise": outputs * (2 * 9 + 1),
        "block/conv": outputs * (2 * 9 * 16 + 1 + 1),
        "block/add": outputs,
        "Pooling#7": outputs,
        "head/fc": 10 * (2 * 1024 + 1),
        "head/softmax": 50,
    }
    fc = row_named(result, "head/fc")
    assert (fc["parameters"], fc["bytes"]) == (10250, 4 * (10250 + 1024 + 10))


@on_neon
def test_groups_uneven_windows_and_unnamed_layers(debian, file):
    result = record(debian, file, "grouped")
    assert_all_in_layers(result, 3)
    grouped = row_named(result, "grouped")
    (layer,) = grouped["layers"]
    assert layer["outputs"][0]["shape"] == [2, 12, 13, 10]
    wanted = {"stride": "[2,1]", "pad": "[1,0,3,2]", "data_layout": "NCHW", "num_groups": "2"}
    assert wanted.items() <= layer["attributes"].items()
    assert grouped["flops"] == 2 * 12 * 13 * 10 * 2 * (5 * 3 * 4)
    assert row_named(result, "right")["flops"] == 2 * 13 * 10 * (2 * 12 + 1)
    fused = row_named(result, "Convolution#4")
    assert [one["type"] for one in fused["layers"]] == [
        "Convolution",
        "BatchNormalization",
        "Activation",
    ]


@on_neon
def test_quantized_tensors(debian, file):
    result = record(debian, file, "quantized")
    assert_all_in_layers(result, 3)
    (layer,) = row_named(result, "conv")["layers"]
    assert [one["dtype"] for one in layer["inputs"]] == ["uint8", "uint8", "int32"]
    assert row_named(result, "mean")["flops"] == 16 * 16 * 8


@on_neon
def test_threads(debian, file):
    result = record(debian, file, "convnet", threads=3)
    assert 1 <= row_named(result, "block/conv")["imbalance"] <= 3
    assert len(debian.report(file, "--by", "thread")["rows"]) == 3


@on_neon
def test_weights_are_reordered_outside_runs_under_their_nodes_name(debian, file):
    record(debian, file, "convnet")
    rows = debian.report(file, "--select-model", "(outside runs)")["rows"]
    assert any(row["name"].startswith("head/fc/") and "Transpose" in row["name"] for row in rows)


@on_neon
def test_a_run_that_throws_is_left_out(debian, file):
    result = record(debian, file, "throws")
    assert (result["runs"]["count"], result["warnings"][0]) == (2, "1 failed run left out")


@on_neon
def test_kernels_agree_with_the_librarys_own_framework(debian, file):
    listed = shared(f"data/on-device/acl/acl-{version_of(debian)[1:]}-kernels-by-node.txt")
    lines = [line for line in listed.read_text().splitlines() if line.startswith("kernel")]
    first = next(i for i, line in enumerate(lines) if "stem" in line)
    expected = {}
    for line in lines[first:]:
        node, kernel = line.removeprefix("kernel [").split("] ")
        # What follows the slash depends on the processor.
        expected.setdefault(node.split("+")[0], set()).add(kernel.split("/")[0])
    record(debian, file, "convnet")
    assert {
        layer: {kernel.split("/")[0] for kernel in kernels}
        for layer, kernels in kernels_by_layer(debian, file).items()
    } == expected


@on_neon
def test_so_do_shapes_strides_and_pads(debian, file):
    def layer_data(text):
        (test,) = [
            one for one in json.loads(text)["tests"].values() if "head/fc" in one["layer_data"]
        ]
        return {name.split("+")[0]: data for name, data in test["layer_data"].items()}

    theirs = layer_data(shared("data/on-device/acl/acl-24.11-neon.json").read_text())
    record(debian, file, "convnet")
    ours = layer_data(opline("export", file, "--to", "acl-json").stdout)
    for position in range(3, 7):  # Those of the batch normalization, which is a layer of its own.
        del theirs["stem/conv"][f"input_shape{position}"]
    assert len(theirs) == 6
    for name, data in theirs.items():
        assert data.items() <= ours[name].items()


@on(TRIXIE_ARM64)
@pytest.mark.parametrize(
    ("library", "symbol", "loss"),
    [
        ("libarm_compute_graph", "13ExecutionTaskclEv", "not shown under their nodes"),
        ("libarm_compute_graph", "18get_dimension_size", "those are left out"),
        ("libarm_compute", "CPPUpsampleKernel4name", "named after their classes"),
    ],
)
def test_a_version_of_another_layout_runs_unharmed(debian, file, tmp_path, library, symbol, loss):
    other = with_symbol_renamed(debian.libraries / f"{library}.so.43", symbol, tmp_path / "other")
    result = record(debian, file, "convnet", first=[other])
    (warning,) = [one for one in result["warnings"] if "Compute Library v24.11" in one]
    assert result["runs"]["count"] == 3 and result["rows"] and loss in warning


@on(TRIXIE)
def test_opencl_kernels_lie_under_their_nodes(debian, file):
    program = debian.host("acl_graph", *LIBRARIES, more=("acl_on_pocl",))
    result = debian.recorded(file, program, "convnet", "cl", 2, 1)
    assert (result["runs"]["count"], result["complete"]) == (2, True)
    layers = [row for row in result["rows"] if row["kind"] == "layer"]
    assert len(layers) == 7 and all(
        row["backend"] == "OpenCL" and row["device_ns"] for row in layers
    )
    assert kernels_by_layer(debian, file)["block/add"] == {"elementwise_operation_ADD"}
