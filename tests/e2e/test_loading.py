"""Where the time goes before a model's first result."""

import mmap
import sys

import numpy as np
import onnxruntime
import tflite_builder
from builder import Net
from harness import ROOT, opline, report, row_named, run
from hosts import alone, record
from openvino_host import script


def phases(result):
    load = result["load"]
    assert sum(phase["total_ns"] for phase in load["phases"]) == load["total_ns"] > 0
    return {phase["name"]: phase["total_ns"] for phase in load["phases"]}


def with_folding(size, steps=3):
    net = Net(x=[1, size])
    folded = net.weight(size, size)
    for step in range(steps):
        folded = net.op("Pow", f"fold{step}", folded, net.constant(0.999, np.float32))
    net.op("MatMul", "use", "x", folded)
    return net


def test_each_pass_has_its_time(path, file):
    result = run(with_folding(1024).save(path), "-o", file)
    times = phases(result)
    assert {"reading", "packing weights", "optimizing: NchwcTransformer"} <= set(times)
    passes = [name for name in times if name.startswith("optimizing")]
    assert max(passes, key=times.get) == "optimizing: ConstantFolding"
    assert result["load"]["page_faults"] > 0
    assert 0 < row_named(result, "use")["first_run_ns"] <= result["load"]["first_run_ns"]
    table = opline("report", file, "--sort", "first-run").stdout
    assert "(ConstantFolding " in table and table.count("First run") == 2


def test_a_slow_optimizer_is_found(path):
    for size, steps, is_slow in ((1024, 200, True), (8, 1, False)):
        findings = run(with_folding(size, steps).save(path))["findings"]
        assert ("slow-load" in {one["id"] for one in findings}) == is_slow


def test_a_programs_load_lies_within_its_own_timing(cnn, file):
    program = f"""
import time, numpy, onnxruntime
try:
    onnxruntime.InferenceSession(b"no model")
except Exception:
    pass
begin = time.monotonic_ns()
session = onnxruntime.InferenceSession("{cnn}")
loaded = time.monotonic_ns()
session.run(None, {{"x": numpy.ones((1, 3, 32, 32), "f")}})
print(loaded - begin, time.monotonic_ns() - loaded)
"""
    for wheel in ("", ROOT / ".peers/wheels/1.22"):
        printed = record(file, sys.executable, "-c", program, env={"PYTHONPATH": str(wheel)}).stdout
        loading, first = map(int, printed.split())
        result = report(file)
        assert result["load"]["total_ns"] <= loading and result["load"]["first_run_ns"] <= first
        assert {"reading", "making kernels", "optimizing: ConstantFolding"} <= set(phases(result))
        assert result["memory"]["basis"] == "measured"


def test_the_first_run_does_not_pay_for_the_ring(cnn, file):
    program = f"""
import resource, numpy, onnxruntime
session = onnxruntime.InferenceSession("{cnn}")
before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
session.run(None, {{"x": numpy.ones((1, 3, 32, 32), "f")}})
print(resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before)
"""
    faults = int(record(file, sys.executable, "-c", program).stdout)
    pages_of_ring = (8 << 20) // mmap.PAGESIZE
    assert faults < int(alone(sys.executable, "-c", program).stdout) + pages_of_ring / 2
    assert report(file)["complete"]


def test_onnx_runtimes_own_profile_has_its_load(cnn, tmp_path):
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "own")
    session = onnxruntime.InferenceSession(cnn, options)
    session.run(None, {"x": np.ones((1, 3, 32, 32), "f")})
    assert list(phases(report(session.end_profiling()))) == ["reading", "initializing"]


def test_other_runtimes_have_phases_too(cnn, file, tmp_path):
    body = """
        compiled = core.compile_model(core.read_model(path), "CPU", SETTINGS)
        show(compiled(ones(1, 3, 32, 32)))
    """
    assert list(phases(script(file, cnn, body))) == ["reading", "compiling"]
    result = run(tflite_builder.cnn().save(tmp_path / "model.tflite"))
    assert list(phases(result)) == ["reading", "compiling", "allocating tensors"]
    assert result["load"]["first_run_ns"] > 0 and result["runs"]["count"] == 3
