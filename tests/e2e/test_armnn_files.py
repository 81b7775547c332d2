"""Arm NN's captured streams and JSON profiles."""

import json
import random
import resource
import struct
import subprocess

import armnn_wire as wire
import pytest
from harness import (
    BUILD,
    OPLINE,
    SANITIZED,
    checked,
    members,
    opline,
    refused,
    report,
    row_named,
    shared,
)

pytestmark = pytest.mark.asan

CONVNET = "data/armnn/armnn-20.08-convnet.bin"
FILE_ONLY = "data/armnn/edge/file-only.bin"


def edge(name):
    return report(shared(f"data/armnn/edge/{name}.bin"), "--warmup", 0)


@pytest.fixture
def stream():
    return shared(CONVNET).read_bytes()


def link(name, of_layers="exact"):
    """The copies of inputs and outputs are inserted steps, which have none."""
    return None if name in ("input", "output") else of_layers


def read(file, data):
    file.write_bytes(data)
    return report(file, "--warmup", 0)


def test_the_capture_gives_exactly_what_was_decoded_elsewhere():
    expected = json.loads(shared("data/armnn/expected.json").read_text())
    result = report(shared(CONVNET), "--warmup", 0)
    assert result["complete"] and result["warnings"] == []
    assert {
        row["name"]: (row["total_ns"], row["calls"], row["backend"], row["link"])
        for row in result["rows"]
    } == {
        layer["name"]: (
            layer["total_ns"],
            layer["executions"],
            layer["backend"],
            link(layer["name"]),
        )
        for layer in expected["layers"]
    }
    times, wall = expected["inference_ns"], result["runs"]["wall"]
    assert (result["runs"]["count"], result["accounting"]["wall_ns"]) == (10, sum(times))
    assert (wall["min_ns"], wall["max_ns"]) == (min(times), max(times))
    assert {counter["name"]: counter["sum"] for counter in result["counters"]} == {
        counter["name"]: expected["counter_sums"][str(counter["uid"])]
        for counter in expected["counter_directory"]["counters"]
    }


def test_the_other_byte_order(file, stream):
    assert read(file, wire.big_endian(stream))["rows"] == read(file, stream)["rows"]


def test_on_a_gpu_steps_only_launch_and_the_output_waits(file, stream):
    result = read(file, stream.replace(b"CpuRef", b"GpuAcc"))
    *launches, output = result["rows"]
    assert all(row["launch_only"] for row in launches)
    assert (output["name"], output["total_ns"]) == ("output", 0)
    assert output["wait_ns"] == row_named(read(file, stream), "output")["total_ns"]
    assert any("does not mark waiting" in warning for warning in result["warnings"])


def test_late_activation_charges_the_layers_that_ran():
    data = shared("data/armnn/edge/late-activation.bin").read_bytes()
    times = [fields[1] for fields in wire.messages(data) if fields[0] == wire.EVENT]
    expected = json.loads(shared("data/armnn/expected.json").read_text())
    order = [layer["name"] for layer in expected["layers"]]
    runs = [times[at : at + 24] for at in range(0, len(times), 24)]
    result = edge("late-activation")
    assert result["complete"] and result["runs"]["count"] == len(runs) == 3
    for k, name in enumerate(order):
        row = row_named(result, name)
        assert row["total_ns"] == sum(run[2 * k + 2] - run[2 * k + 1] for run in runs)
        assert row["link"] == link(name, "inferred")


def test_a_stalled_capture_is_incomplete_and_counts_only_whole_runs():
    result = edge("stalled-server")
    assert not result["complete"] and "packets of 'client' are missing" in result["warnings"][0]
    assert {row["calls"] for row in result["rows"]} == {result["runs"]["count"]} == {37}


def test_no_lost_packet_leaves_a_partial_run(file, stream):
    timeline = [(at, body) for at, kind, body in wire.packets(stream) if kind == wire.MESSAGES]
    for at, body in timeline[8:14]:
        result = read(file, stream[:at] + stream[at + 8 + len(body) :])
        assert not result["complete"]
        assert {row["calls"] for row in result["rows"]} == {result["runs"]["count"]}
        assert {row["kind"] for row in result["rows"]} == {"layer", "inserted"}


def test_backend_counters_by_core_and_with_their_multiplier():
    counters = {counter["key"]: counter for counter in edge("backend-counters")["counters"]}
    assert [counters[f"NpuB busy[{core}]"]["max"] for core in range(4)] == [55, 55.5, 56, 56.5]
    data = shared("data/armnn/edge/backend-counters.bin").read_bytes()
    assert counters["NpuA cycles"]["sum"] == wire.counter_sums(data)[5]


@pytest.mark.parametrize(("name", "runs"), [("file-only", 3), ("commands", 1)])
def test_other_captures(name, runs):
    result = edge(name)
    assert result["complete"] and (result["runs"]["count"], len(result["rows"])) == (runs, 11)


def test_a_greeting_alone():
    assert "no server acknowledged" in refused("report", shared("data/armnn/edge/no-ack.bin"))


def test_every_prefix_opens_or_is_refused():
    program = BUILD / "tests/prefixes"
    result = subprocess.run([program, shared(FILE_ONLY)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == ["refused", "0", "1", "2", "3"]


def test_prefixes_through_the_command(file, stream):
    for size in [1, 12, 150, *random.Random(5).sample(range(len(stream)), 12)]:
        file.write_bytes(stream[:size])
        result = subprocess.run([OPLINE, "report", file, "--format", "json"], capture_output=True)
        if result.returncode == 0:
            assert not checked(result.stdout)["complete"]
        else:
            assert result.returncode == 2 and b"hint: " in result.stderr


DAMAGE = {
    "a packet's length": (wire.MESSAGES, -4, "the limit is 16 MiB"),
    "the offset of a text": (wire.METADATA, 16, "points outside"),
    "the offset of the version table": (wire.METADATA, 32, "points outside"),
    "the number of categories": (wire.DIRECTORY, 16, "runs past|points outside|more"),
    "the offset of the categories": (wire.DIRECTORY, 20, "points outside"),
    "the offset of a category": (wire.DIRECTORY, 24, "points outside"),
    "the number of declarations": (wire.DECLARATIONS, 3, "runs past"),
    "a label's length": (wire.MESSAGES, 12, "runs past"),
    "a message's kind": (wire.MESSAGES, 0, "undeclared kind"),
    "the version": (wire.METADATA, 4, "version 1023"),
}


@pytest.mark.parametrize("field", DAMAGE)
def test_a_number_that_points_outside_its_packet(file, stream, field):
    wanted, offset, causes = DAMAGE[field]
    start = next(at for at, kind, _ in wire.packets(stream) if kind == wanted)
    damaged = bytearray(stream)
    struct.pack_into("<I", damaged, start + 8 + offset, 0xFFFFFFF0)
    file.write_bytes(damaged)

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20,) * 2)

    message = refused("report", file, preexec_fn=None if SANITIZED else limit_memory)
    assert f"the packet at byte {start} is damaged" in message
    assert any(cause in message for cause in causes.split("|"))


def test_the_json_profile():
    file = shared("data/armnn/armnn-20.08-convnet.profiler.json")
    root = json.loads(file.read_text())["ArmNN"]["inference_measurements_#1"]

    def total(key, event):
        return round(1000 * sum(event[f"Wall clock time_#{key.split('#')[1]}"]["raw"]))

    result = report(file, "--warmup", 0)
    assert {row["name"]: row["total_ns"] for row in result["rows"]} == {
        key: total(key, event) for key, event in root["Execute_#4"].items() if "_Execute" in key
    }
    assert (result["runs"]["count"], result["accounting"]["wall_ns"]) == (10, total("#1", root))
    assert {(row["name"].startswith("Copy"), row["kind"]) for row in result["rows"]} == {
        (True, "inserted"),
        (False, "unmapped"),
    }


def test_a_console_log_with_kernel_timers():
    file = shared("data/profiles/armnn/vison_gpuacc.prof")
    result = report(file, "--warmup", 0)
    account, top = result["accounting"], result["rows"][0]
    assert account["unmapped_ns"] + account["inserted_ns"] + account["wait_ns"] == 556800500
    assert (account["wall_ns"], account["device_ns"]) == (557918542, 546727719)
    assert (top["name"], top["device_ns"]) == ("ClConvolution2dWorkload_Execute_#69", 59489948)
    assert row_named(result, "CopyMemGeneric_Execute_#73")["inclusive_ns"] == 543894625
    assert "does not mark waiting" in result["warnings"][0]
    assert (
        sum(row["calls"] for row in report(file, "--by", "kernel")["rows"] if row["device_ns"])
        == 102
    )


def test_names_that_hold_operator_indices(file):
    def event(microseconds, **more):
        time = {"type": "Measurement", "raw": [microseconds], "unit": "us"}
        return {"type": "Event", "Wall clock time_#1": time, **more}

    workloads = {
        "folded-Pad:0:4-into-Conv2D:0:5_NeonConvolution2dWorkload_Execute_#3": event(7),
        "fused-ReLu:8-into-Convolution2d:7_NeonConvolution2dWorkload_Execute_#4": event(3),
        "my_head_NeonSoftmaxWorkload_Execute_#5": event(2, GUID="41"),
        "Constant:w:0_NeonConstantWorkload_Execute_#6": event(1),
    }
    root = {
        "optimize_measurements_#1": event(900),
        "Graph": [{"Name": "NeonSoftmaxWorkload_Construct", "GUID": "41"}],
        "inference_measurements_#2": event(20, **workloads),
    }
    fused, delegated, softmax, constant = read(file, json.dumps({"ArmNN": root}).encode())["rows"]
    assert (fused["id"], members(fused)) == ("0:5", ["Conv2D:0:5", "Pad:0:4"])
    assert (delegated["id"], members(delegated)) == ("0:7", ["Convolution2d:7", "ReLu:8"])
    assert (softmax["name"], softmax["total_ns"], softmax["backend"]) == ("my_head", 2000, "CpuAcc")
    assert constant["kind"] == "inserted"


@pytest.mark.parametrize("backend", ["cpuacc", "cpuref"])
def test_a_profile_with_details_is_linked(backend):
    file = shared(f"data/on-device/armnn/armnn-23.08-{backend}.json")
    result = report(file, "--model", shared("data/on-device/models/convnet.tflite"))
    assert result["accounting"]["unmapped_ns"] == 0
    assert members(row_named(result, "stem/conv")) == ["stem/conv", "stem/pad"]


def test_details_give_the_cost_of_a_convolution_with_its_activation():
    result = report(shared("data/on-device/armnn/armnn-23.08-cpuacc.json"))
    assert row_named(result, "Conv2D:0:3")["flops"] == 16 * 16 * 16 * (2 * 3 * 3 * 16 + 2)


@pytest.mark.parametrize("change", ["weights", "operator"])
def test_another_model_with_operators_in_the_same_places_is_refused(file, tmp_path, change):
    text = shared("data/on-device/armnn/armnn-23.08-cpuacc.json").read_text()
    old, new = ("[16,3,3,16]", "[16,5,5,16]") if change == "weights" else ("Add:0:5", "Softmax:0:5")
    file.write_text(text.replace(old, new))
    model = shared("data/on-device/models/convnet.tflite")
    assert "the very file" in refused("report", file, "--model", model)


def test_a_diff_with_another_runtimes_trace_pairs_the_same_operators():
    ours = shared("data/on-device/armnn/armnn-23.08-cpuacc.json")
    theirs = shared("data/on-device/one/convnet-0.2.0.chrome.json")
    rows = json.loads(opline("diff", ours, theirs, "--format", "json").stdout)["rows"]
    pairs = {tuple(sorted(row["a_rows"])): sorted(row["b_rows"]) for row in rows}
    assert pairs[("0:1",)] == ["0:0", "0:1"] and pairs[("0:2",)] == ["0:2"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"ArmNN": {}}', "holds no inference"),
        ('{"ArmNN": {"inference_measurements_#1": {"type": "Ev', "cut off"),
        ('{"ArmNN": {"inference_measurements_#1": {\n"a"b": {}}}}', "line 2"),
    ],
)
def test_json_that_cannot_be_used(file, text, cause):
    file.write_text(text)
    assert cause in refused("report", file)
