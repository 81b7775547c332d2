"""The memory of a run, by layer."""

import json

import numpy as np
import onnxruntime
import pytest
import tflite_builder
from builder import Net
from gguf_builder import llama
from harness import conda, opline, report, row_named, run
from torch_host import run_alone, run_recorded

MEGA = 1 << 20


def with_skip(length=256):
    """The first result is still needed when the largest is made."""
    net = Net(x=[length, 1024])
    first = net.op("MatMul", "first", "x", net.weight(1024, 1024))
    wide = net.op("Concat", "wide", first, first, first, first, axis=1)
    narrow = net.op("MatMul", "narrow", wide, net.weight(4096, 512))
    net.op("Concat", "join", net.op("ReduceSum", "sum", narrow, net.constant([1])), first, axis=1)
    return net


def test_the_peak_has_its_layer_and_what_is_alive(path, file):
    result = run(with_skip().save(path), "-o", file)
    memory = result["memory"]
    assert (memory["basis"], memory["peak_layer"], memory["activation_bytes"]) == (
        "measured",
        "narrow",
        5.5 * MEGA,
    )
    assert [(one["name"], one["bytes"] / MEGA) for one in memory["at_peak"]] == [
        ("wide", 4),
        ("first", 1),
        ("narrow", 0.5),
    ]
    assert memory["weight_bytes"] == 12 * MEGA + 8
    assert row_named(result, "wide")["memory"] == {
        "held_bytes": 5 * MEGA,
        "output_bytes": 4 * MEGA,
        "scratch_bytes": 0,
    }
    table = opline("report", file, "--sort", "memory", "--top", 1).stdout
    assert "Held" in table and "wide 4 MiB, first 1 MiB" in table
    planned = run(path, "--no-hook")["memory"]
    assert (planned["basis"], planned["activation_bytes"], planned["scratch_bytes"]) == (
        "planned",
        5.5 * MEGA,
        None,
    )


def test_scratch_is_told_from_activations(path):
    net = Net(x=[1, 8, 4000])
    net.op("Conv", "conv", "x", net.weight(8, 8, 9), kernel_shape=[9], dilations=[2])
    memory = run(net.save(path))["memory"]
    assert memory["activation_bytes"] == 4 * 8 * 3984 and memory["scratch_bytes"] > 0
    assert memory["peak_bytes"] == memory["activation_bytes"] + memory["scratch_bytes"]


def test_the_peak_is_what_onnx_runtime_itself_counts(cnn, tmp_path):
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "own")
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(cnn, options)
    session.run(None, {"x": np.ones((1, 3, 32, 32), "f")})
    with open(session.end_profiling()) as events:
        counts = [
            one["args"] for one in json.load(events) if "mem_requested_in_use_delta" in one["args"]
        ]
    before = int(counts[0]["mem_bytes_requested_in_use"]) - int(
        counts[0]["mem_requested_in_use_delta"]
    )
    theirs = max(int(one["mem_bytes_requested_in_use"]) for one in counts) - before
    assert run(cnn)["memory"]["peak_bytes"] == pytest.approx(theirs, rel=0.1)


def test_a_program_has_the_memory_of_the_runs_that_count(python, path, file):
    body = """
        session = ort.InferenceSession(path, options)
        for length in (1024, 64, 64, 256, 256, 64):
            session.run(None, {"x": np.ones((length, 1024), "f")})
    """
    assert python(with_skip("length").save(path), body)["memory"]["activation_bytes"] == 5.5 * MEGA
    assert report(file, "--dim", "length=64")["memory"]["activation_bytes"] == 5.5 * MEGA / 4
    assert report(file, "--warmup", 0)["memory"]["activation_bytes"] == 22 * MEGA
    assert "measured for x=256x1024" in opline("report", file).stdout


def test_litert_has_a_plan(tmp_path):
    net = tflite_builder.Net([1, 16, 16, 4])
    net.conv("second", net.conv("first", net.input, 32, 1), 8, 1)
    memory = run(net.save(tmp_path / "model.tflite"))["memory"]
    assert (memory["basis"], memory["peak_layer"], memory["peak_bytes"]) == (
        "planned",
        "second",
        4 * 256 * 40,
    )


def test_llama_has_a_plan_for_each_phase(tmp_path, file):
    tokens = ("--prompt-tokens", 64, "--decode-tokens", 4)
    run(llama(tmp_path / "tiny.gguf"), "--runtime-lib", conda("llama"), *tokens, "-o", file)
    prefill, decode = (report(file, "--phase", phase) for phase in ("prefill", "decode"))
    assert prefill["memory"]["basis"] == "planned" and prefill["memory"]["weight_bytes"] > 0
    assert (
        8 * decode["memory"]["peak_bytes"]
        < prefill["memory"]["peak_bytes"]
        <= 64 * decode["memory"]["peak_bytes"]
    )
    assert [phase["name"] for phase in prefill["load"]["phases"]] == [
        "reading",
        "making the context",
    ]


@pytest.mark.pytorch
def test_the_peak_is_what_pytorch_itself_counts(file):
    model = """
        net = nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 64)).eval()
        x = torch.ones(256, 256)
        torch.set_grad_enabled(False)
    """
    run_recorded(file, model + "    for _ in range(3): net(x)")
    memory = report(file)["memory"]
    profiled = """
        with torch.profiler.profile(profile_memory=True) as profile:
            net(x)
        profile.export_chrome_trace("trace.json")
    """
    run_alone(file, model + profiled)
    events = json.loads(file.with_name("trace.json").read_text())["traceEvents"]
    theirs = max(one["args"]["Total Allocated"] for one in events if one["name"] == "[memory]")
    assert (memory["basis"], memory["peak_bytes"], theirs) == ("measured", 2 * MEGA, 2 * MEGA)
    assert memory["weight_bytes"] == 4 * (257 * 1024 + 1025 * 64)
    assert [one["name"].split("/")[0] for one in memory["at_peak"]] == ["0", "1"]
