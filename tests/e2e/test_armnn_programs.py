"""Arm NN in programs that know nothing of profiling, and under `opline run`."""

import json

import pytest
from debian import BOOKWORM_ARM64, SYSTEM, TRIXIE, TRIXIE_ARM64, on
from harness import ROOT, checked, members, refused, report, row_named
from hosts import assert_all_in_layers, with_symbol_renamed
from tflite_builder import SMALL_MODELS, chain, convnet, loop

pytestmark = pytest.mark.asan

everywhere = on(SYSTEM, TRIXIE, BOOKWORM_ARM64, TRIXIE_ARM64)
WIDE_FLOPS = 16 * 16 * 8 * (2 * 5 * 5 * 8 + 1)


@pytest.fixture
def model(tmp_path):
    return convnet().save(tmp_path / "net.tflite")


def backend_of(debian):
    return "CpuAcc" if debian.is_emulated else "CpuRef"


def version_of(debian):
    return "33.0.0" if debian.is_newer else "22.0"


def command(debian, model, runs, *mode):
    program = debian.host("armnn_parser", "armnn", "armnnTfLiteParser")
    folder = debian.libraries / f"armnn{version_of(debian)[:2]}"
    return [program, model, folder, backend_of(debian), runs, *mode]


def row_with(result, layer):
    (row,) = [row for row in result["rows"] if row["kind"] == "layer" and layer in members(row)]
    return row


@on(SYSTEM, TRIXIE)
def test_our_structs_agree_with_its_headers(debian, tmp_path):
    assert debian.compile("check_armnn_abi.cc", tmp_path / "abi.o", f"-I{ROOT}/src").exists()


@everywhere
@pytest.mark.parametrize("name", SMALL_MODELS)
def test_a_program_is_recorded_by_the_layers_of_its_file(debian, file, tmp_path, name):
    net = SMALL_MODELS[name]()
    result = debian.recorded(file, *command(debian, net.save(tmp_path / "m.tflite"), 5))
    assert_all_in_layers(result, 5)
    assert (result["models"][0]["name"], result["source"]["runtime_version"]) == (
        "m.tflite",
        version_of(debian),
    )
    rows = [row for row in result["rows"] if row["kind"] == "layer"]
    removed = [layer["name"] for layer in result["removed"]]
    assert sorted(sum(map(members, rows), removed)) == sorted(net.names)
    assert {(row["calls"] / len(row["steps"]), row["link"]) for row in rows} == {(5, "exact")}
    for copy in ("CopyInputs", "CopyOutputs"):
        assert (row_named(result, copy)["kind"], row_named(result, copy)["calls"]) == (
            "inserted",
            5,
        )


@everywhere
def test_layers_have_their_workloads_backends_and_costs(debian, file, model):
    result = debian.recorded(file, *command(debian, model, 3, "bytes"))
    wide = row_named(result, "block/wide")
    prefix = "Neon" if debian.is_emulated else "Ref"
    assert [step["type"] for step in wide["steps"]] == [f"{prefix}Convolution2dWorkload"]
    assert (wide["backend"], wide["flops"]) == (backend_of(debian), WIDE_FLOPS)
    assert "stem/pad" in members(row_with(result, "stem/conv"))
    constants = [row for row in result["rows"] if row["type"] == "Constant"]
    assert {row["kind"] for row in constants} == ({"inserted"} if debian.is_newer else set())


@on(BOOKWORM_ARM64, TRIXIE_ARM64)
def test_neon_kernels_lie_under_their_layers(debian, file, model):
    debian.recorded(file, *command(debian, model, 3))
    kernels = debian.report(file, "--by", "kernel")["rows"]
    under = {row["kernel"]: row["layers"][0]["name"] for row in kernels if row["layers"]}
    assert [layer for kernel, layer in under.items() if "Pool" in kernel] == ["pool"]
    assert {layer for kernel, layer in under.items() if "Add" in kernel} == {"block/add"}


@on(SYSTEM, TRIXIE)
def test_runs_on_two_threads(debian, file, model):
    result = debian.recorded(file, *command(debian, model, 4, "threads"))
    assert_all_in_layers(result, 8)
    assert row_named(result, "block/wide")["calls"] == 8


@on(SYSTEM, TRIXIE)
def test_each_load_is_a_model(debian, file, model):
    result = debian.recorded(file, *command(debian, model, 2, "again"))
    assert sorted((one["name"], one["runs"]) for one in result["models"]) == [
        ("net.tflite", 2),
        ("net.tflite #2", 2),
        ("net.tflite #3", 2),
    ]


@on(SYSTEM, TRIXIE)
def test_more_layers_than_its_own_timeline_can_take(debian, file, tmp_path):
    result = debian.recorded(file, *command(debian, chain(500).save(tmp_path / "m.tflite"), 200))
    assert_all_in_layers(result, 200)
    assert [row["calls"] for row in result["rows"]] == [200] * 502


@on(SYSTEM, TRIXIE)
def test_a_version_of_another_layout_runs_unharmed(debian, file, model, tmp_path):
    library = debian.libraries / f"libarmnn.so.{version_of(debian)[:2]}"
    other = with_symbol_renamed(library, "CopyMemGenericWorkload7Execute", tmp_path / "other")
    result = debian.recorded(file, *command(debian, model, 3), first=[other])
    assert (result["runs"]["count"], result["rows"]) == (3, [])
    assert f"does not know the layout of Arm NN {version_of(debian)}" in result["warnings"][0]


@on(TRIXIE, TRIXIE_ARM64)
def test_its_json_profile_names_the_layers(debian, file, model, tmp_path):
    """It is written under opline, whose hooks must leave Arm NN's own timers working."""
    profile = tmp_path / "profile.json"
    debian.recorded(file, *command(debian, model, 3, f"json={profile}"))
    assert "Graph" in json.loads(profile.read_text())["ArmNN"]
    assert ("NeonKernelTimer" in profile.read_text()) == debian.is_emulated
    wide = row_named(report(profile, "--warmup", 0), "Conv2D:0:4")
    assert (wide["flops"], wide["parameters"]) == (WIDE_FLOPS, None)
    result = report(profile, "--warmup", 0, "--model", model)
    assert_all_in_layers(result, 3)
    assert row_named(result, "block/wide")["total_ns"] == wide["total_ns"]


@on(SYSTEM)
def test_a_network_that_was_built_in_code(debian, file):
    result = debian.recorded(file, debian.host("armnn", "armnn"), 3, "json=/dev/null")
    assert_all_in_layers(result, 3)
    (layer,) = row_named(result, "Conv2D:0:5")["layers"]
    assert (layer["type"], layer["outputs"][0]["shape"]) == ("Convolution2d", [1, 12, 12, 8])
    # This version keeps the weights inside the layer.
    assert row_named(result, "Conv2D:0:5")["bytes"] is None


def run(debian, model, *flags, status=0):
    library = [] if debian == SYSTEM else ["--runtime-lib", debian.libraries]
    flags = ["--runtime", "armnn", *library, "--runs", 6, "--warmup", 1, "--format", "json", *flags]
    result = debian.opline("run", model, *flags, status=status)
    return checked(result.stdout) if status == 0 else result.stderr


@everywhere
def test_run(debian, model):
    result = run(debian, model, "--threads", 2 if debian.is_emulated else 1)
    assert_all_in_layers(result, 6)
    wide = row_named(result, "block/wide")
    assert (wide["backend"], wide["flops"], wide["calls"]) == (backend_of(debian), WIDE_FLOPS, 6)
    assert (result["runs"]["warmup"], result["overhead"] is None) == (1, False)
    assert (wide["imbalance"] is not None) == debian.is_emulated


@on(SYSTEM, TRIXIE)
def test_run_says_what_it_cannot_do(debian, tmp_path):
    model = loop().save(tmp_path / "loop.tflite")
    assert "Arm NN could not load the model" in run(debian, model, status=3)
    model = convnet(signature=[-1]).save(tmp_path / "net.tflite")
    assert "only with the shapes" in run(debian, model, "--shape", "x=2x16x16x3", status=2)
    assert "one of cpuref" in run(debian, model, "--backend", "npu", status=2)


@on(SYSTEM)
def test_run_refuses_a_version_that_it_cannot_drive(debian, model, tmp_path):
    with_symbol_renamed(debian.libraries / "libarmnn.so.22", "GetSoftwareVersion", tmp_path)
    message = refused("run", model, "--runtime", "armnn", "--runtime-lib", tmp_path, status=3)
    assert "versions 22 and 33" in message and "opline record" in message


@on(BOOKWORM_ARM64)
def test_the_processor_is_named(debian, file, model):
    result = debian.recorded(file, *command(debian, model, 1))
    assert result["source"]["properties"]["cpu"] == "Arm Cortex-A76"
