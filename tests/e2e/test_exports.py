"""Exports for Perfetto, Chrome's viewer, flame graphs and Model Explorer."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

import foreign
import pytest
from builder import chain
from harness import BUILD, opline, refused, report, row_named, run, shared
from hosts import opencl_with_steps, record
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

pytestmark = pytest.mark.asan


@dataclass
class Slice:
    track: str
    name: str
    category: str
    begin: int
    arguments: dict
    end: int = 0
    nested: int = 0
    flows: list = field(default_factory=list)


def export(file, to, *flags):
    output = file.with_name("exported")
    opline("export", file, "--to", to, "-o", output, *flags)
    return output.read_bytes()


def read_perfetto(data):
    """The slices, and the values of each counter."""
    trace = Trace.FromString(data)
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    tracks, names, texts, latest = {}, {}, {}, {}
    slices, counters, stacks = [], defaultdict(list), defaultdict(list)
    for packet in trace.packet:
        interned, event = packet.interned_data, packet.track_event
        names |= {one.iid: one.name for one in interned.debug_annotation_names}
        texts |= {one.iid: one.str.decode() for one in interned.debug_annotation_string_values}
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            continue
        track, stack = tracks[event.track_uuid], stacks[event.track_uuid]
        assert packet.timestamp >= latest.get(track.uuid, 0)
        latest[track.uuid] = packet.timestamp
        assert track.HasField("counter") == (event.type == TrackEvent.TYPE_COUNTER)
        if event.type == TrackEvent.TYPE_COUNTER:
            counters[track.name].append(event.double_counter_value)
        elif event.type == TrackEvent.TYPE_SLICE_BEGIN:
            arguments = {
                names[one.name_iid]: texts.get(one.string_value_iid, one.int_value)
                for one in event.debug_annotations
            }
            stack.append(
                Slice(track.name, event.name, *event.categories, packet.timestamp, arguments)
            )
            stack[-1].flows = [*event.flow_ids, *event.terminating_flow_ids]
            slices.append(stack[-1])
        else:
            ended = stack.pop()
            ended.end = packet.timestamp
            if stack:
                stack[-1].nested += ended.end - ended.begin
    assert not any(stacks.values())
    return slices, counters


def read_chrome(data):
    events = json.loads(data, parse_float=Decimal)["traceEvents"]
    tracks = {one["tid"]: one["args"]["name"] for one in events if one["name"] == "thread_name"}
    slices, counters, stacks = [], defaultdict(list), defaultdict(list)
    for event in events:
        time = int(event.get("ts", 0) * 1000)
        if event["ph"] == "C":
            counters[event["name"]] += map(float, event["args"].values())
        elif event["ph"] == "X":
            end, stack = time + int(event["dur"] * 1000), stacks[event["tid"]]
            while stack and stack[-1].end <= time:
                stack.pop()
            if stack:
                assert stack[-1].begin <= time and end <= stack[-1].end
                stack[-1].nested += end - time
            stack.append(
                Slice(tracks[event["tid"]], event["name"], event["cat"], time, event["args"], end)
            )
            slices.append(stack[-1])
        elif event["ph"] in "sf":
            around = [
                s for s in slices if s.track == tracks[event["tid"]] and s.begin <= time < s.end
            ]
            around[-1].flows.append(event["id"])
    return slices, counters


@pytest.fixture(params=["perfetto", "chrome"])
def trace(request):
    read = {"perfetto": read_perfetto, "chrome": read_chrome}[request.param]
    return lambda file, *flags: read(export(file, request.param, *flags))


def assert_sums(slices, result):
    by_category, host, device = Counter(), Counter(), Counter()
    for one in slices:
        by_category[one.category] += one.end - one.begin - one.nested
        if one.category in ("layer", "inserted", "unmapped", "wait"):
            host[one.arguments["row"]] += one.end - one.begin - one.nested
        if one.category == "kernel":
            device[one.arguments.get("row")] += one.end - one.begin
    account = result["accounting"]
    assert by_category["run"] in (account["wall_ns"], 0)
    assert by_category["kernel"] == (account["device_ns"] or 0)
    assert by_category["wait"] == account["wait_ns"]
    for row in result["rows"]:
        assert host[row["id"]] == row["host_ns"] + row["wait_ns"]
        assert device[row["id"]] == (row["device_ns"] or 0) or not row["steps"]


@pytest.mark.parametrize(("flags", "runs"), [((), 20), (("--warmup", 0), 21)])
def test_slices_sum_to_the_report(trace, recording, flags, runs):
    slices, _ = trace(recording, *flags)
    assert_sums(slices, report(recording, *flags))
    assert sum(one.category == "run" for one in slices) == runs
    heavy = next(one for one in slices if one.name == "/body/block1/conv2")
    assert heavy.arguments["type"] == "Conv" and "/body/block1/bn2" in heavy.arguments["fused"]
    assert "float32[32x32x9x9]" in heavy.arguments["inputs"] and heavy.track.startswith("thread")


def test_nested_steps(trace, file):
    run(shared("data/models/edge_cases.onnx"), "-o", file)
    slices, _ = trace(file)
    assert any(one.nested for one in slices)
    assert_sums(slices, report(file))


@pytest.mark.parametrize("name", foreign.WRITERS)
def test_other_tools_profiles(trace, file, name):
    file.write_text(foreign.WRITERS[name]())
    slices, _ = trace(file)
    assert_sums(slices, report(file))
    assert ("durations only" in slices[0].track) == (name in (*foreign.OF_MEANS, "ncnn"))


def test_flows_lead_from_a_step_to_its_kernels(trace, file):
    record(file, opencl_with_steps())
    slices, _ = trace(file, "--select-model", "main")
    assert_sums(slices, report(file, "--select-model", "main"))
    launchers = {flow: one for one in slices if one.category != "kernel" for flow in one.flows}
    kernels = [one for one in slices if one.category == "kernel" and "row" in one.arguments]
    assert kernels
    for kernel in kernels:
        (launcher,) = [launchers[flow] for flow in kernel.flows]
        assert launcher.arguments["row"] == kernel.arguments["row"]


def test_overlapping_kernels_spill_and_each_comes_from_its_own_launch(trace, file):
    events = []
    for i, (begin, duration) in enumerate([(100, 50), (110, 10), (115, 60), (150, 5)]):
        events += [
            foreign.span("cpu_op", "aten::mm", 10 * i, 8),
            foreign.span("cuda_runtime", "cudaLaunchKernel", 10 * i + 1, 2, correlation=i + 1),
            foreign.span(
                "kernel", "gemm", begin, duration, 7, correlation=i + 1, device=0, stream=7
            ),
        ]
    file.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    slices, _ = trace(file)
    kernels = sorted((s for s in slices if s.category == "kernel"), key=lambda one: one.begin)
    first = kernels[0].track
    assert [one.track for one in kernels] == [first, f"{first} (2)", f"{first} (3)", first]
    assert [one.flows for one in kernels] == [s.flows for s in slices if s.name == "aten::mm"]
    assert all(len(one.flows) == 1 for one in kernels)


def test_counters_memory_jobs_and_scopes(trace, file):
    examples = BUILD / "examples"
    record(file, examples / "mini_runtime", examples / "libnpu.so", flags=["--counters", "all"])
    slices, counters = trace(file, "--warmup", 0)
    result = report(file, "--warmup", 0)
    assert_sums(slices, result)
    assert max(counters["Memory in use"]) == result["memory"]["peak_bytes"]
    assert sum(counters["multiply_adds"]) == 50 * 512 * 128
    assert {"job", "scope"} <= {one.category for one in slices}


def folded(file, *flags):
    lines = export(file, "folded", *flags).decode().splitlines()
    return {stack: int(total) for stack, total in (line.rsplit(" ", 1) for line in lines)}


def test_folded_stacks(recording):
    stacks, rows = folded(recording), report(recording)["rows"]
    assert stacks["cnn.onnx;body;block1;conv2"] == rows[0]["total_ns"]
    assert sum(stacks.values()) == sum(row["total_ns"] for row in rows)


def test_an_operator_in_several_modules_is_folded_into_each(file):
    events = []
    for i, duration in enumerate([10, 70]):
        events += [
            foreign.span("python_function", f"nn.Module: Conv2d_{i}", 100 * i, 90),
            foreign.span("cpu_op", "aten::conv2d", 100 * i + 1, duration),
        ]
    file.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    assert folded(file) == {
        "out.opline;Conv2d_0;conv2d": 10_000,
        "out.opline;Conv2d_1;conv2d": 70_000,
    }


def test_folded_kernels_and_odd_names(file, path):
    record(file, opencl_with_steps())
    stacks = folded(file, "--select-model", "other")
    kernels = report(file, "--select-model", "other", "--by", "kernel")
    assert (
        stacks["other;first;half_as_heavy"]
        == row_named(kernels, "first/half_as_heavy")["device_ns"]
    )
    run(chain("a;b\nc 7").save(path), "-o", file)
    assert list(folded(file)) == ["model.onnx;a:b\\x0ac_7"]


@pytest.mark.parametrize("name", ["encoder_static", "ultraface_rfb320", "edge_cases"])
def test_model_explorer_finds_every_node(file, name):
    data = pytest.importorskip("model_explorer.node_data_builder")
    adapter = pytest.importorskip("model_explorer_onnx.main").ONNXAdapter()
    model = shared(f"data/models/{name}.onnx")
    result = run(model, "-o", file)
    converted = adapter.convert(str(model), {"const_element_count_limit": 16})
    nodes = {
        graph.id: {node.id: node.label for node in graph.nodes} for graph in converted["graphs"]
    }
    total, layers = 0, [row for row in result["rows"] if row["kind"] == "layer"]
    for graph, overlay in json.loads(export(file, "model-explorer")).items():
        assert [data.GradientItem(**item).stop for item in overlay["gradient"]] == [0, 1]
        assert set(data.GraphNodeData(**overlay).results) <= set(nodes[graph])
        if name != "edge_cases":
            heaviest = max(overlay["results"], key=lambda key: overlay["results"][key]["value"])
            top = max(layers, key=lambda row: row["typical_ns"])
            operators = [key for key in nodes[graph] if not key.startswith("[value]")]
            assert operators.index(heaviest) == top["layers"][0]["index"]
        total += sum(data.NodeDataResult(**one).value for one in overlay["results"].values())
    assert total == pytest.approx(sum(row["typical_ns"] for row in layers) / 1000, abs=0.2)


def test_model_explorer_needs_layers(file):
    file.write_text(foreign.onnxruntime())
    assert "--model" in refused("export", file, "--to", "model-explorer")


def test_a_folded_name_never_ends_in_a_number_of_its_own(file):
    """flamegraph.pl would take it for a count."""
    file.write_text(foreign.trtexec("reformatter 1"))
    assert f"{file.name};reformatter_1" in folded(file)
