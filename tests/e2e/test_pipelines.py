"""Programs with several models, and with inputs of many lengths."""

import json
import subprocess
import sys

import pytest
from builder import Net
from harness import BUILD, opline, refused, report, row_named

SERVICE = """
    session = ort.InferenceSession(path, options)
    for length in [16, 64, 256, 512] * 6:
        session.run(None, {"x": np.ones((length, 128), "f4")})
"""


def service(path):
    net = Net(x=["seq", 128])
    x = net.op("MatMul", "linear", "x", net.weight(128, 128))
    net.op("Gemm", "pairs", x, x, transB=1)
    return net.save(path)


@pytest.mark.asan
def test_runs_are_chosen_by_a_dimension(python, path, file):
    python(service(path), SERVICE)
    for choice, runs, length in [("seq=64", 6, 64), ("x.0=256", 6, 256), ("seq=64..256", 12, 160)]:
        result = report(file, "--dim", choice, "--warmup", 0)
        assert result["runs"]["count"] == runs
        assert row_named(result, "linear")["flops"] == 2 * length * 128 * 128
    assert "seq" in refused("report", file, "--dim", "length=64")
    assert "16" in refused("report", file, "--dim", "seq=65")
    assert "NAME=128" in refused("report", file, "--dim", "seq")


def test_growth_with_a_dimension(python, path, file):
    python(service(path), SERVICE)
    result = report(file, "--warmup", 4)
    growth = result["growth"]
    assert growth["dimension"] == "seq"
    assert [(one["from"], one["runs"]) for one in growth["ranges"]] == [
        (length, 5) for length in (16, 64, 256, 512)
    ]
    linear, pairs = (row_named(result, name) for name in ("linear", "pairs"))
    assert pairs["flops"] == 2 * 128 * (16**2 + 64**2 + 256**2 + 512**2) / 4
    assert len(pairs["growth"]["mean_ns"]) == 4
    assert 0 < linear["growth"]["exponent"] < pairs["growth"]["exponent"]


def test_several_models_open_with_one_tree(python, path, file):
    body = """
        import opline, shutil, time
        first, second = (
            ort.InferenceSession(shutil.copy(path, name), options) for name in ("a.onnx", "b.onnx")
        )
        x = {"x": np.ones((8, 128), "f4")}
        for _ in range(3):
            with opline.scope("request"):
                first.run(None, x)
                with opline.scope("loop"):
                    second.run(None, x), second.run(None, x)
                time.sleep(0.01)
    """
    pipeline = python(service(path), body, env={"PYTHONPATH": str(BUILD / "python")})["pipeline"]
    rows = {(row["depth"], row["name"]): row for row in pipeline["rows"]}
    assert {key: row["calls"] for key, row in rows.items()} == {
        (0, "request"): 3,
        (1, "a.onnx"): 3,
        (1, "loop"): 3,
        (2, "b.onnx"): 6,
        (2, "(outside models)"): 0,
        (1, "(outside models)"): 0,
    }
    inside = sum(row["total_ns"] for row in rows.values() if row["depth"] == 1)
    assert inside == rows[0, "request"]["total_ns"]
    in_models = rows[1, "a.onnx"]["total_ns"] + rows[2, "b.onnx"]["total_ns"]
    assert pipeline["outside_models_ns"] == pipeline["total_ns"] - in_models >= 30e6
    assert opline("report", file).stdout.startswith("Pipeline   2 models in ")
    trace = file.with_name("trace.json")
    opline("export", file, "--to", "chrome", "-o", trace)
    names = {event["name"] for event in json.loads(trace.read_text())["traceEvents"]}
    assert {"a.onnx", "b.onnx"} <= names


def test_a_later_recording_of_one_process_has_the_tree_too(path, file):
    script = f"""
import numpy, onnxruntime, opline
session = onnxruntime.InferenceSession("{service(path)}")
for _ in range(2):
    with opline.record() as recording, opline.scope("request"):
        session.run(None, {{"x": numpy.ones((8, 128), "f4")}})
recording.profile.save("{file}")
"""
    subprocess.run([sys.executable, "-c", script], cwd=BUILD / "python", check=True)
    assert report(file)["pipeline"]["rows"][0]["name"] == "request"
