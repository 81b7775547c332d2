"""OpenCV's DNN module, on the CPU and on PoCL."""

import os
import subprocess

import pytest
from builder import Net, chain, value
from harness import members, report, row_named, shared
from hosts import opencv_dnn, record, recorded

pytestmark = pytest.mark.asan

ON_POCL = {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1"}
HEAVY = "/body/block1/conv2"

PROTOTXT = """
input: "x"
input_shape { dim: 1 dim: 3 dim: 32 dim: 32 }
layer { name: "pool" type: "Pooling" bottom: "x" top: "pool" pooling_param { kernel_size: 3 } }
layer { name: "norm" type: "LRN" bottom: "pool" top: "norm" }
layer { name: "scores" type: "Softmax" bottom: "norm" top: "scores" }
"""


@pytest.fixture
def program():
    return opencv_dnn()


def test_layers_on_the_cpu_are_the_onnx_files(file, program, cnn):
    result = recorded(file, program, cnn, 32, 5)
    assert (result["runs"]["count"], result["warnings"], result["removed"]) == (4, [], [])
    assert (result["models"][0]["name"], result["source"]["runtime"]) == ("cnn.onnx", "OpenCV DNN")
    heavy = row_named(result, HEAVY)
    assert (heavy["id"], heavy["type"], heavy["link"], heavy["backend"]) == (
        "0:12",
        "Conv",
        "exact",
        "CPU",
    )
    assert members(heavy) == ["/body/block1/bn2", HEAVY]
    assert members(row_named(result, "/body/block1/add")) == [
        "/body/block1/add",
        "/body/block1/relu2",
    ]
    assert heavy["jobs"] == 4 and heavy["workers_ns"] > 0
    assert sum(len(row["layers"]) for row in result["rows"]) == 24
    assert report(file, "--model", cnn)["rows"] == result["rows"]
    (kernel,) = [row for row in report(file, "--by", "kernel")["rows"] if HEAVY in row["name"]]
    assert kernel["name"] == f"{HEAVY}/{kernel['kernel']}" and "Conv" in kernel["kernel"]


def test_on_opencl_kernels_rank_their_layers_and_the_wait_ranks_none(file, program, cnn):
    record(file, program, cnn, 32, "opencl", 4, env=ON_POCL, flags=["--model", cnn])
    result = report(file)
    assert result["complete"] and result["warnings"] == []
    assert result["rows"][0]["name"] == HEAVY and result["rows"][0]["backend"] == "OpenCL"
    assert members(result["rows"][0]) == [
        "/body/block1/add",
        "/body/block1/bn2",
        HEAVY,
        "/body/block1/relu2",
    ]
    assert all(row["device_ns"] for row in result["rows"] if row["type"] == "Conv")
    assert row_named(result, "/head/Conv")["wait_ns"] == 0
    copy = row_named(result, "CopyOutputs")
    assert (
        copy["kind"] == "inserted" and copy["wait_ns"] > 0 and copy["total_ns"] == copy["device_ns"]
    )
    for row in report(file, "--by", "kernel", "--warmup", 0)["rows"]:
        assert row["kind"] == "layer" or (row["kind"] == "inserted" and "(" in row["kernel"]), row[
            "name"
        ]
    (build,) = result["scopes"]
    assert build["name"] == "clBuildProgram" and build["warmup_ns"] > 0


def test_without_the_opencl_hook_times_are_launch_only(file, program, cnn):
    record(file, program, cnn, 32, "opencl", 2, env=ON_POCL, flags=["--hooks", "opencv"])
    assert row_named(report(file), HEAVY)["launch_only"]


def test_another_target_is_another_model_and_a_failed_run_is_left_out(file, program, cnn):
    record(file, program, cnn, 32, 2, "bad-input", "cpu", 2, "opencl", 1, env=ON_POCL)
    result = report(file, "--warmup", 0)
    assert {model["name"]: model["runs"] for model in result["models"]} == {
        "cnn.onnx": 4,
        "cnn.onnx #2": 1,
    }
    assert result["complete"] and result["warnings"] == ["1 failed run left out"]


def test_layers_after_the_one_asked_for_are_not_taken_to_be_fused(file, program, cnn):
    result = recorded(file, program, cnn, 32, "to:onnx_node!/stem/Conv")
    assert [members(row) for row in result["rows"]] == [["/stem/Conv"]]
    assert {layer["reason"] for layer in result["removed"]} == {"not run"}


def test_nodes_without_names_and_nodes_that_become_several_layers(file, program, path):
    net = Net(x=[1, 3, 32, 32])
    x = net.op("Relu", "", net.conv("", "x", 3, 4))
    x = net.op("Flatten", "flat", net.op("GlobalAveragePool", "", x))
    net.save(path, value(net.op("Softmax", "scores", x), [1, 4]), opset=11)
    rows = recorded(file, program, path, 32, 1)["rows"]
    assert {row["name"]: len(row["layers"]) for row in rows} == {
        "Conv#0": 2,
        "GlobalAveragePool#2": 1,
        "flat": 1,
        "scores": 1,
        "Identity for scores": 0,
    }


def test_other_formats_have_opencvs_own_layers(file, program, tmp_path, path):
    (tmp_path / "net.prototxt").write_text(PROTOTXT)
    result = recorded(file, program, tmp_path / "net.prototxt", 32, 1)
    assert {(row["name"], row["type"]) for row in result["rows"]} == {
        ("pool", "Pooling"),
        ("norm", "LRN"),
        ("scores", "Softmax"),
    }
    linked = report(file, "--model", chain("pool", "norm", "scores").save(path))
    assert {row["type"] for row in linked["rows"]} == {"Sin", "Cos"}
    ignored = report(file, "--model", chain("a").save(path.with_name("other.onnx")))
    assert "was ignored" in ignored["warnings"][0] and ignored["models"][0]["name"] != "other.onnx"


def test_a_real_model(file, program):
    result = recorded(file, program, shared("data/models/yunet_n_320.onnx"), 320, 2)
    others = {(row["kind"], row["type"]) for row in result["rows"] if row["kind"] != "layer"}
    assert others == {("inserted", "Identity")} and result["warnings"] == []
    assert [layer for layer in result["removed"] if layer["type"] == "Conv"] == []


def ending_in_relu(path):
    net = Net(x=[1, 3, 32, 32])
    x = net.conv("second", net.op("Relu", "middle", net.conv("first", "x", 3, 4)), 4, 4)
    return net.save(path, value(net.op("Relu", "last", x), [1, 4, 32, 32]), opset=11)


def layer_rows(result):
    return sorted(members(row) for row in result["rows"] if row["kind"] == "layer")


def test_the_copy_of_an_output_is_no_second_row_for_its_layer(file, program, path):
    result = recorded(file, program, ending_in_relu(path), 32, 2)
    assert layer_rows(result) == [["first", "middle"], ["last", "second"]]


def test_a_fusion_that_is_undone(file, program, path):
    result = recorded(file, program, ending_in_relu(path), 32, 1, "keep:onnx_node!first")
    assert layer_rows(result) == [["first"], ["last", "second"], ["middle"]]


def test_a_node_with_the_name_of_an_unnamed_nodes_output(file, program, path):
    net = Net(x=[1, 3, 32, 32])
    x = net.conv("", "x", 3, 4)
    net.save(path, value(net.op("MaxPool", x, x, kernel_shape=[1, 1]), [1, 4, 32, 32]), opset=11)
    rows = recorded(file, program, path, 32, 1)["rows"]
    assert {row["type"]: row["steps"][0]["type"] for row in rows if row["kind"] == "layer"} == {
        "Conv": "Convolution",
        "MaxPool": "Pooling",
    }


def test_layers_added_after_a_run_make_another_model(file, program, path):
    record(file, program, ending_in_relu(path), 32, 1, "extend", 2)
    assert row_named(report(file, "--select-model", "model.onnx #2"), "extra")["calls"] == 2


def test_a_model_from_a_pipe(file, program, path, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.onnx")
    with subprocess.Popen(["cp", ending_in_relu(path), pipe]):
        record(file, program, pipe, 32, 1)
    assert row_named(report(file), "first")["calls"] == 1


def test_a_layer_that_runs_outside_its_network_is_warned_of(file, program, tmp_path):
    (tmp_path / "net.prototxt").write_text(
        PROTOTXT + 'layer { name: "act" type: "TanH" bottom: "scores" top: "act" }'
    )
    result = recorded(file, program, tmp_path / "net.prototxt", 32, 3, "alone:act", "alone:act")
    assert sum("outside Net::forward" in warning for warning in result["warnings"]) == 1
