"""Samples of the code under layers, and ONNX Runtime's workers."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from builder import Net
from harness import (
    BUILD,
    OPLINE,
    ROOT,
    conda_onnxruntime,
    not_when,
    opline,
    refused,
    report,
    row_named,
    run,
)
from hosts import alone, host, record
from onnx import TensorProto
from openvino_host import run_on_openvino

can_sample = not_when(
    "context switches place" not in opline("doctor", status=None).stdout, "perf events are refused"
)
has_two_cores = not_when(len(os.sched_getaffinity(0)) < 2, "there is one processor")
WIDE = ("vector256", "vector512")


def share(row, *kinds):
    assert sum(row["code"]["kinds"].values()) == pytest.approx(1)
    return sum(row["code"]["kinds"][kind] for kind in kinds)


def findings(result):
    return {finding["id"]: finding for finding in result["findings"]}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Layers whose code is known, each long enough for many samples."""
    net = Net(x=[1, 64, 96, 96], a=[512, 512], u=([2048, 512], TensorProto.UINT8))
    scales = net.constant([1, 1, 1.5, 1.5], np.float32)
    outputs = [
        net.op("MatMul", "matmul", "a", net.weight(512, 512)),
        net.op("Resize", "resize", "x", "", scales, mode="linear"),
        net.op("Mod", "mod", "a", net.constant(1.7, np.float32), fmod=1),
        net.op("Concat", "concat", *["x"] * 12, axis=1),
    ]
    product = net.op("MatMulInteger", "int8", "u", net.constant(np.ones((512, 512)), np.int8))
    outputs.append(net.op("Cast", "cast", product, to=TensorProto.FLOAT))
    return net.save(tmp_path_factory.mktemp("code") / "mixed.onnx", *outputs)


@can_sample
def test_the_kinds_of_code_in_a_stripped_wheel(mixed, file):
    result = run(mixed, "-o", file, runs=40)
    expected = {
        "matmul": WIDE,
        "resize": ["scalar"],
        "mod": ["scalar"],
        "concat": ["copy"],
        "int8": ["matrix"],
    }
    for name, kinds in expected.items():
        assert share(row_named(result, name), *kinds) >= 0.8, name
    assert result["runs"]["count"] == row_named(result, "mod")["calls"] == 40
    assert {layer["name"] for layer in findings(result)["scalar-code"]["layers"]} == {
        "mod",
        "resize",
    }
    assert "scalar" in opline("report", file, "--filter", "mod").stdout.split("Wall time")[0]
    by_type = row_named(report(file, "--by", "type"), "Mod")
    assert by_type["code"] == row_named(result, "mod")["code"]
    opline("export", file, "--to", "opline", "-o", file.with_name("converted.opline"))
    converted = report(file.with_name("converted.opline"))
    assert all(converted[key] == result[key] for key in ("rows", "memory", "load", "runs"))


@can_sample
def test_scalar_code_is_not_found_in_vector_code(path):
    net = Net(a=[512, 512])
    net.op("Mul", "square", *[net.op("MatMul", "matmul", "a", net.weight(512, 512))] * 2)
    assert not {"scalar-code", "narrow-vectors"} & set(findings(run(net.save(path), runs=20)))


@can_sample
def test_a_runtime_held_to_narrow_vectors_is_found(path):
    net = Net(x=[1, 64, 56, 56])
    net.op("Conv", "conv", "x", net.weight(64, 64, 3, 3), kernel_shape=[3, 3])
    for widest, is_narrow in (("SSE41", True), ("ALL", False)):
        result = run_on_openvino(net.save(path), env={"ONEDNN_MAX_CPU_ISA": widest}, runs=20)
        assert ("narrow-vectors" in findings(result)) == is_narrow


@can_sample
def test_assembly_without_a_size_has_its_name(mixed):
    result = run(mixed, "--runtime-lib", conda_onnxruntime(), runs=20)
    first = row_named(result, "matmul")["code"]["functions"][0]
    assert first["name"].startswith("MlasGemmFloatKernel") and first["share"] > 0.7


@can_sample
def test_a_program_is_sampled_without_a_signal(file):
    sdk = (f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lopline")
    interruptions, its_map = record(
        file, host("kinds_of_code", *sdk), flags=["--sample=5000"]
    ).stdout.split()
    Path(its_map).unlink()
    result = report(file)
    assert interruptions == "0" and result["complete"]
    kinds = {"narrow": "vector128", "wide": "vector256", "int8": "matrix", "generated": "vector128"}
    for row in result["rows"]:
        assert share(row, kinds.get(row["name"], row["name"])) >= 0.8, row["name"]
    names = {row["name"]: row["code"]["functions"][:1] for row in result["rows"]}
    assert (names["wide"][0]["name"], names["generated"][0]["name"]) == (
        "kernels::Wide",
        "made_up_kernel",
    )


def test_samples_are_taken_only_when_wanted(python, cnn):
    body = (
        "session = ort.InferenceSession(path, options)\nfor _ in range(50): session.run(None, feed)"
    )
    for result in (run(cnn, "--sample=0"), python(cnn, body)):
        assert all(row["code"] is None for row in result["rows"])
    assert "from 0 to" in refused("run", cnn, "--sample=often")


@pytest.mark.parametrize("perf", ["refuse", "kill"])
def test_without_perf_events_the_rest_is_reported(cnn, perf):
    printed = alone(host("without_perf"), perf, OPLINE, "run", cnn, "--runs", 3, "--format", "json")
    result = json.loads(printed.stdout)
    assert sum("kinds of code" in warning for warning in result["warnings"]) == 1
    assert result["complete"] and result["rows"] and result["memory"]["basis"] == "measured"


@has_two_cores
def test_onnx_runtimes_workers_are_timed_and_counted(mixed):
    result = run(mixed, "--threads", 2, "--instruments", "cpu_time", runs=20)
    shared, serial = row_named(result, "matmul"), row_named(result, "mod")
    assert shared["jobs"] == 20 and shared["imbalance"] >= 1
    assert (serial["jobs"], serial["workers_ns"]) == (0, None)
    assert not any("calling thread" in warning for warning in result["warnings"])
    assert 0 < shared["workers_ns"] <= 2 * shared["total_ns"] and len(shared["threads"]) <= 2


@has_two_cores
def test_instruments_count_what_workers_do(path, file):
    """Whichever thread first writes a page of the result takes its fault."""
    net = Net(x=[4096, 256])
    net.op("MatMul", "matmul", "x", net.weight(256, 1024))
    script = f"""
import ctypes, numpy, onnxruntime as ort
ctypes.CDLL(None).prctl(41, 1, 0, 0, 0)  # No huge pages.
options = ort.SessionOptions()
options.intra_op_num_threads = 2
ort.InferenceSession("{net.save(path)}", options).run(None, {{"x": numpy.ones((4096, 256), "f")}})
"""
    record(file, sys.executable, "-c", script, flags=["--instruments", "page_faults"])
    assert row_named(report(file), "matmul")["counters"]["page_faults"] >= 4096


def with_serial_layer(tiles):
    net = Net(a=[512, 512])
    product = net.op("MatMul", "matmul", "a", net.weight(512, 128))
    tiled = net.op("Tile", "tile", product, net.constant([tiles, tiles]))
    net.op("Mod", "mod", tiled, net.constant(1.7, np.float32), fmod=1)
    return net


@has_two_cores
def test_one_serial_layer_is_found(path):
    result = run(with_serial_layer(4).save(path), "--threads", 2, runs=10)
    assert findings(result)["idle-threads"]["layers"][0]["name"] == "mod"
    assert "idle-threads" not in findings(run(path, runs=10))


def test_spinning_is_found_on_a_shared_core(file, path):
    net = with_serial_layer(2)
    script = f"""
import sys, numpy, onnxruntime as ort
options = ort.SessionOptions()
options.intra_op_num_threads = 2
options.add_session_config_entry("session.intra_op.allow_spinning", sys.argv[1])
session = ort.InferenceSession("{net.save(path)}", options)
for _ in range(200):
    session.run(None, {{"a": numpy.ones((512, 512), "f")}})
"""
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    for spins in (1, 0):
        record(file, *one_core, sys.executable, "-c", script, spins)
        assert ("spinning" in findings(report(file))) == bool(spins)
