"""Traces of other devices than NVIDIA's, with damaged times, and TensorFlow's."""

import json
from pathlib import Path

import foreign
import pytest
from foreign import span
from harness import opline, report, row_named

pytestmark = pytest.mark.asan

NOW = 1_700_000_000_000_000


def read(file, events, *arguments):
    file.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    return report(file, *arguments)


def launch(name, at, duration, call="cudaLaunchKernel", category="kernel", begin=None, **more):
    """An operator, its call of the driver, and what that makes the device do."""
    work = more.pop("work", "work")
    on_device = {"correlation": at, "device": 0, "stream": 7} | more
    return [
        span("cpu_op", name, NOW + at, 40),
        span("cuda_runtime", call, NOW + at + 5, 30, correlation=at),
        span(category, work, NOW + at + 50 if begin is None else begin, duration, 7, **on_device),
    ]


def device_times(result):
    return {row["name"]: row["device_ns"] and row["device_ns"] / 1000 for row in result["rows"]}


@pytest.mark.parametrize("category", ["mtia_ccp_events", "collective_comm", "a_new_device"])
def test_what_has_a_device_and_a_stream_is_a_kernel(file, category):
    events = launch("aten::linear", 0, 900, category=category)
    for repeated in "gpu_user_annotation", "cuda_sync", "mlu_notifier", "GCU_MEMCPY":
        events.append(events[2] | {"cat": repeated})
    result = read(file, events)
    assert device_times(result) == {"aten::linear": 900} and result["warnings"] == []


def test_spans_of_an_unknown_category_are_counted(file):
    result = read(file, [*launch("aten::mm", 0, 9), span("novel", "a", NOW, 5)])
    assert result["warnings"] == ["1 event of unknown categories left out, such as 'novel'"]


@pytest.mark.parametrize(("begin", "duration"), [(0, 0), (0, NOW), (NOW, NOW), (2 * NOW // 3, 5)])
def test_a_kernel_with_impossible_times_is_not_measured(file, begin, duration):
    events = launch("aten::conv2d", 100, 400) + launch("aten::relu", 700, duration, begin=begin)
    result = read(file, events)
    assert device_times(result) == {"aten::conv2d": 400, "aten::relu": None}
    assert row_named(result, "aten::relu")["launch_only"] and not result["complete"]
    assert result["accounting"]["wall_ns"] == 640_000
    assert result["warnings"][0].startswith("1 event left out")


def test_nor_is_a_span_of_any_trace(file):
    spans = [span("", "sound", NOW, 5), span("", "sound", NOW + 9, 5), span("", "bad", 0, NOW)]
    file.write_text(foreign.array(spans))
    result = report(file)
    assert [row["name"] for row in result["rows"]] == ["sound"] and not result["complete"]


@pytest.mark.parametrize(
    ("call", "size"), [("hipExtModuleLaunchKernel", 1024), ("hipLaunchKernel", 1024 * 256)]
)
def test_one_of_rocms_calls_gives_the_global_size(file, call, size):
    events = launch("aten::mm", 0, 9, call, grid=[1024, 1, 1], block=[256, 1, 1])
    (launched,) = read(file, events, "--by", "kernel")["rows"][0]["launches"]
    assert launched["global_size"][0] == size


@pytest.mark.parametrize(
    ("call", "copy", "waits"),
    [
        ("hipMemcpyWithStream", "Memcpy DtoH", True),
        ("cudaMemcpy", "Memcpy DtoH (Device -> Pinned)", True),
        ("cudaMemcpyAsync", "Memcpy DtoH (Device -> Pageable)", True),
        ("cudaMemcpyAsync", "Memcpy DtoH (Device -> Pinned)", False),
    ],
)
def test_a_copy_that_blocks_is_waiting(file, call, copy, waits):
    result = read(file, launch("aten::to", 0, 5, call, "gpu_memcpy", work=copy))
    assert row_named(result, "aten::to")["wait_ns"] == 30_000 * waits


def test_top_limits_the_scopes_too(file):
    events = [span("cpu_op", "aten::mm", NOW, 5), span("user_annotation", "all", NOW, 999)]
    events += [span("user_annotation", f"part{i}", NOW + 50 * i, 10 + i) for i in range(12)]
    assert len(read(file, events)["scopes"]) == 13
    text = opline("report", file, "--top", 2).stdout
    assert "part11" in text and text.count("part") == 1 and "11 scopes" in text


def test_tensorflows_rows_are_its_nodes():
    sample = Path(__file__).with_name("samples") / "tensorflow_timeline.json"
    events = json.loads(sample.read_text())["traceEvents"]
    nodes = {one["args"]["name"]: 1000 * one["dur"] for one in events if one["ph"] == "X"}
    assert {row["name"]: row["total_ns"] for row in report(sample)["rows"]} == nodes
    assert report(sample, "--by", "module")["rows"][0]["name"] == "encoder/dense"


def test_tensorflows_kernels_count_once(file):
    file.write_text(foreign.tensorflow())
    (row,) = report(file)["rows"]
    assert (row["host_ns"], row["device_ns"], row["type"]) == (20_000, 700_000, "MatMul")
