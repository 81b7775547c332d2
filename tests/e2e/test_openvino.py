"""What OpenVINO's benchmark_app writes and prints."""

import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import foreign
import pytest
from builder import Net, residual_cnn
from harness import members, opline, refused, report, row_named
from openvino_host import WHEEL

pytestmark = pytest.mark.asan

COUNTERS = "benchmark_average_counters_report.csv"


def benchmark_app(model, *flags):
    """What it prints. Its files go beside the model."""
    if not WHEEL.exists():
        pytest.skip("scripts/test could not install OpenVINO's wheel")
    fixed = ["-m", model, "-d", "CPU", "-niter", 4, "-hint", "none", "-infer_precision", "f32"]
    return subprocess.run(
        [sys.executable, WHEEL / "bin/benchmark_app", *map(str, [*fixed, *flags])],
        cwd=model.parent,
        env=os.environ | {"PYTHONPATH": str(WHEEL)},
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def total(result):
    return sum(row["total_ns"] for row in result["rows"])


def branches():
    """Parallel convolutions, with and without an activation that tells which is which."""
    net = Net(x=[1, 8, 32, 32])

    def unit(name, x, channels, kernel):
        return net.batch_norm(f"{name}/bn", net.conv(name, x, channels, 16, kernel), 16)

    x = net.op("Relu", "relu0", unit("stem", "x", 8, 3))
    left = unit("left2", net.op("Relu", "relu1", unit("left1", x, 16, 3)), 16, 5)
    x = net.op("Relu", "relu2", net.op("Add", "add", left, unit("shortcut", x, 16, 1)))
    x = unit("plain2", unit("plain1", x, 16, 1), 16, 3)
    net.op("MaxPool", "pool", x, kernel_shape=[2, 2])
    return net


@pytest.mark.parametrize(("build", "least"), [(residual_cnn, 8), (branches, 4)])
def test_renamed_convolutions_are_those_of_the_executed_graph(path, build, least):
    benchmark_app(
        build().save(path), "-report_type", "average_counters", "-exec_graph_path", "g.xml"
    )
    sources = {
        layer.get("name"): layer.find("data").get("originalLayersNames").split(",")
        for layer in ElementTree.parse(path.with_name("g.xml")).iter("layer")
    }
    result = report(path.with_name(COUNTERS), "--model", path)
    linked = [row for row in result["rows"] if row["type"] == "Conv"]
    assert len(linked) >= least and all(row["flops"] for row in linked)
    for row in linked:
        (step,) = row["steps"]
        # It forgets the name of the convolution itself, and keeps that of its norm.
        absorbed = set(members(row)) - {row["name"]}
        assert absorbed <= set(sources[step["name"]]), row["name"]
        assert absorbed or row["link"] == "exact"
    reasons = {layer["name"]: layer["reason"] for layer in result["removed"]}
    unmapped = [row for row in result["rows"] if row["type"] == "Convolution"]
    assert "not run" not in reasons.values()
    assert bool(unmapped) == ("untraced" in reasons.values()) == bool(result["warnings"])


def test_a_pattern_that_is_fused_is_in_its_row(path):
    net = Net(x=[8, 64])
    x = net.linear("dense", "x", 64, 64)
    root, one, half = (net.constant(number, "float32") for number in (2**0.5, 1, 0.5))
    gate = net.op("Add", "shift", net.op("Erf", "erf", net.op("Div", "scale", x, root)), one)
    net.op("Mul", "gelu", net.op("Mul", "gate", x, gate), half)
    benchmark_app(net.save(path), "-report_type", "average_counters")
    result = report(path.with_name(COUNTERS), "--model", path)
    assert sum(len(row["layers"]) for row in result["rows"]) == len(net.nodes)
    assert result["removed"] == []


@pytest.mark.parametrize("flags", [["-pc"], ["-pc", "-nireq", 2], ["-pcsort", "sort"]])
def test_the_console_has_the_times_of_the_file(path, file, flags):
    printed = benchmark_app(residual_cnn().save(path), "-report_type", "detailed_counters", *flags)
    file.write_text(printed)
    (written,) = path.parent.glob("benchmark_*_counters_report.csv")
    console, counters = report(file), report(written)
    assert console["complete"] and counters["complete"] and counters["warnings"] == []
    assert len(console["models"]) == 1 and len(console["rows"]) == len(counters["rows"])
    assert total(console) == total(counters) > 0
    assert "Reorder" not in {layer["type"] for layer in counters["removed"]}
    if "-pcsort" in flags:
        rows = report(written, "--model", path)["rows"]
        assert all(row["kind"] == "unmapped" for row in rows if row["name"].startswith("Multiply_"))


def test_its_other_output_gets_the_missing_flag(path, file):
    file.write_text(benchmark_app(residual_cnn().save(path), "-report_type", "no_counters"))
    assert "add -pc" in refused("report", file)
    assert COUNTERS in refused("report", path.with_name("benchmark_report.csv"))


@pytest.mark.parametrize(
    ("row", "end"),
    [
        (
            "{:<30}{:<15}layerType: {:<19}realTime: {:<10}cpu: 7   execType: jit",
            "1000 microseconds",
        ),
        (
            "{:<30}Status.{}layerType: {:<19}realTime: 0:00:00.{:06}cpu: 0:00:00execType: jit",
            "0:00:00.001000 seconds",
        ),
    ],
)
def test_older_versions_print_microseconds(file, row, end):
    rows = [("conv1", "EXECUTED", "Convolution", 900), ("relu1", "NOT_RUN", "ReLU", 0)]
    rows.append(("head", "EXECUTED", "FullyConnected", 100))
    file.write_text("".join(row.format(*one) + "\n" for one in rows) + f"Total time: {end}\n")
    result = report(file)
    assert (row_named(result, "conv1")["total_ns"], total(result)) == (900_000, 1_000_000)
    assert [layer["name"] for layer in result["removed"]] == ["relu1"] and result["complete"]


def test_names_that_are_cut_alike_stay_rows_of_their_own(file):
    file.write_text(re.sub("conv1|head", "/encoder/layer.1...", foreign.openvino_pc()))
    result = report(file)
    assert [row["total_ns"] for row in result["rows"]] == [900_000, 100_000]
    assert "cut 2 names short" in result["warnings"][0]


def test_a_kernel_in_another_type_does_not_have_the_bytes_of_the_models(path, file):
    net = Net(x=[8, 64])
    net.linear("head", "x", 64, 64)
    name, model = net.nodes[0].name, net.save(path)
    for kernel, has_bytes in ("gemm_f32", True), ("gemm_bf16", False):
        file.write_text(
            foreign.openvino(name).replace("Convolution;jit_avx2_FP32", f"FullyConnected;{kernel}")
        )
        row = row_named(report(file, "--model", model), name)
        assert row["flops"] > 0 and (row["bytes"] is not None) == has_bytes
    assert "no times of kernels" in opline("report", file, "--by", "kernel").stdout


def test_an_order_by_what_no_row_has_is_by_time_and_says_so(file):
    file.write_text(foreign.openvino())
    result = report(file, "--sort", "headroom")
    assert result["rows"] == report(file)["rows"] and "order of time" in result["warnings"][-1]
