"""OpenCV's wheels, which are linked statically."""

import sys
import textwrap

import pytest
from harness import ROOT, members, report, row_named, shared, within_reach
from hosts import alone, assert_all_in_layers, record, unsanitized_only

pytestmark = unsanitized_only

PRELUDE = """
import hashlib, sys, traceback
import cv2
import numpy as np
path = sys.argv[1]

def forward(net, times, shape=(1, 3, 32, 32)):
    for seed in range(times):
        net.setInput(np.random.default_rng(seed).random(shape, np.float32))
        for output in net.forward(net.getUnconnectedOutLayersNames()):
            print(hashlib.sha256(output.tobytes()).hexdigest())
"""
HEAVY = "/body/block1/conv2"


@pytest.fixture(params=["opencv", "opencv4"])
def record_script(request, file):
    wheel = ROOT / ".peers/wheels" / request.param
    if not wheel.is_dir():
        pytest.skip("scripts/test installs it")

    def record_it(model, body):
        script = file.with_name("script.py")
        script.write_text(PRELUDE + textwrap.dedent(body))
        env = {"PYTHONPATH": str(wheel), "OPENCV_LOG_LEVEL": "SILENT"}
        expected = alone(sys.executable, script, model, env=env)
        assert expected.returncode == 0, expected.stderr
        result = record(file, sys.executable, script, model, env=env)
        assert result.stdout == expected.stdout and result.stderr.startswith(expected.stderr)
        return within_reach(report(file))

    return record_it


@pytest.mark.parametrize(
    ("read", "name"),
    [("readNet(path)", "cnn.onnx"), ("readNetFromONNX(np.fromfile(path, 'u1'))", "(from memory)")],
)
def test_layers_are_the_onnx_files(record_script, cnn, read, name):
    result = record_script(cnn, f"forward(cv2.dnn.{read}, 6)")
    assert_all_in_layers(result, 5)
    assert (result["models"][0]["name"], result["warnings"], result["removed"]) == (name, [], [])
    heavy = row_named(result, HEAVY)
    assert heavy is max(result["rows"], key=lambda row: row["per_run"]["min_ns"])
    assert "/body/block1/bn2" in members(heavy)
    assert members(row_named(result, "/body/block2/conv1")) == [
        "/body/block2/bn1",
        "/body/block2/conv1",
        "/body/block2/relu1",
    ]
    assert sum(len(row["layers"]) for row in result["rows"]) == 24


def test_a_detector_whose_nodes_have_no_names(record_script):
    model = shared("data/models/ultraface_rfb320.onnx")
    result = record_script(model, "forward(cv2.dnn.readNet(path), 3, (1, 3, 240, 320))")
    assert_all_in_layers(result, 2)
    for row in result["rows"]:
        assert [layer["type"] for layer in row["layers"]].count("Conv") == (row["type"] == "Conv")


def test_errors_read_as_before_and_failed_runs_do_not_count(record_script, cnn):
    body = """
    net = cv2.dnn.readNet(path)
    forward(net, 3)
    for call in (lambda: cv2.dnn.readNet("missing.onnx"), lambda: net.forward("missing")):
        try:
            call()
        except cv2.error:
            traceback.print_exc()
    """
    assert_all_in_layers(record_script(cnn, body), 2)


def test_another_target_has_runs_without_steps(record_script, cnn):
    body = """
    net = cv2.dnn.readNet(path)
    net.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
    forward(net, 3)
    """
    result = record_script(cnn, body)
    assert (result["runs"]["count"], result["rows"]) == (2, [])
    assert "on the CPU" in " ".join(result["warnings"])
