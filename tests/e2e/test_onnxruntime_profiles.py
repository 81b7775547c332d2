"""The JSON files of ONNX Runtime's own profiler."""

import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from builder import Net, chain, residual_cnn
from harness import assert_well_linked, members, opline, refused, report, row_named, shared

pytestmark = pytest.mark.asan


def profile(model, runs=4, shape=(1, 3, 32, 32)):
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    options.log_severity_level = 3
    options.profile_file_prefix = str(model)
    options.optimized_model_filepath = str(model.with_suffix(".optimized.onnx"))
    session = onnxruntime.InferenceSession(model, options)
    for _ in range(runs):
        session.run(None, {"x": np.ones(shape, np.float32)})
    file = Path(session.end_profiling())
    return file, ["--model", model, "--optimized-model", options.optimized_model_filepath]


@pytest.fixture
def files(path):
    return profile(residual_cnn().save(path))


def test_without_the_model_each_step_name_is_an_unmapped_row(files):
    events = json.loads(files[0].read_text())
    expected = {}
    for event in (event for event in events if event["name"].endswith("_kernel_time")):
        name = event["name"].removesuffix("_kernel_time")
        expected[name] = expected.get(name, 0) + 1000 * event["dur"]
    result = report(files[0], "--warmup", 0)
    assert {row["name"]: row["total_ns"] for row in result["rows"]} == expected
    assert {row["kind"] for row in result["rows"]} == {"unmapped"}
    assert result["overhead"] is None and result["source"]["runtime_version"] is None
    runs = report(files[0])["runs"]
    assert (runs["count"], runs["warmup"]) == (3, 1)


@pytest.mark.parametrize("named", [True, False])
def test_with_both_graphs_links_are_exact(path, named):
    net = residual_cnn()
    index = net.index("/body/block1/conv2")
    net.op("Transpose", "own", net.op("Sin", "a", net.op("Sin", "b", net.nodes[-1].output[0])))
    for node in [] if named else net.nodes:
        node.name = ""
    file, options = profile(net.save(path))
    result = report(file, *options)
    assert_well_linked(result)
    groups = [[layer["index"] for layer in row["layers"]] for row in result["rows"]]
    assert list(range(index, index + 4)) in groups
    assert sorted(sum(groups, [])) == list(range(len(net.nodes)))


@pytest.mark.parametrize(("names", "link"), [(("a", "b"), "exact"), (("", ""), "inferred")])
def test_with_the_model_alone_only_an_unchanged_name_is_exact(path, names, link):
    file, options = profile(chain(*names).save(path), shape=(1, 8))
    result = report(file, *options[:2])
    assert sorted((row["id"], row["link"]) for row in result["rows"]) == [
        ("0:0", link),
        ("0:1", link),
    ]
    assert "without --optimized-model" in result["warnings"][0]


def groups(result):
    return {row["id"]: members(row) for row in result["rows"] if row["kind"] == "layer"}


def test_with_the_model_alone_fused_neighbours_are_inferred(files):
    result = report(files[0], *files[1][:2])
    assert groups(result) == groups(report(files[0], *files[1]))
    assert {row["link"] for row in result["rows"] if len(row["layers"]) > 1} == {"inferred"}


@pytest.mark.parametrize("parallel", [False, True])
def test_steps_without_a_layers_name_go_by_order_if_there_is_only_one(path, parallel):
    net, outputs = Net(x=[4, 8]), []
    for i in range(2):
        x = net.op(["Sin", "Cos"][i], f"wave{i}", "x" if parallel or i == 0 else outputs.pop())
        erf = net.op(
            "Erf", f"erf{i}", net.op("Div", f"div{i}", x, net.constant(2**0.5, np.float32))
        )
        y = net.op("Mul", f"mul{i}", x, net.op("Add", f"add{i}", erf, net.constant(1, np.float32)))
        outputs.append(
            net.op("Neg", f"neg{i}", net.op("Mul", f"half{i}", y, net.constant(0.5, np.float32)))
        )
    file, options = profile(net.save(path, *outputs), shape=(4, 8))
    result = report(file, *options[:2])
    if parallel:
        assert [row["type"] for row in result["rows"] if row["kind"] == "unmapped"] == ["Gelu"] * 2
    else:
        assert groups(result) == groups(report(file, *options))


def test_graphs_of_another_model_are_noticed(files, tmp_path):
    file, options = files
    other = chain("a").save(tmp_path / "other.onnx")
    assert "other inputs or outputs" in refused("report", file, "--model", other, *options[2:])
    assert "add --model" in refused("report", file, *options[2:])
    result = report(file, "--model", other, "--optimized-model", other)
    assert result["accounting"]["layers_ns"] == 0 and "graph lacks" in result["warnings"][0]


def test_a_cut_off_file_gives_its_whole_runs(files):
    text = files[0].read_text()
    files[0].write_text(text[: text.rindex("_kernel_time")])
    result = report(files[0], "--warmup", 0)
    assert not result["complete"] and result["runs"]["count"] == 3
    assert {row["calls"] for row in result["rows"]} == {3}


@pytest.mark.parametrize("indent", [None, 2])
def test_a_file_that_was_saved_again_reads_the_same(files, indent):
    before = report(files[0])
    events = sorted(json.loads(files[0].read_text()), key=lambda event: event["ts"])
    text = json.dumps(events, indent=indent, sort_keys=True)
    files[0].write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert report(files[0]) == before


def test_times_on_an_asynchronous_provider_are_launch_only(files):
    """No such device is at hand, so a real profile is relabelled."""
    text = files[0].read_text().replace("CPUExecutionProvider", "CUDAExecutionProvider")
    files[0].write_text(text.replace("ReorderOutput", "MemcpyToHost"))
    result = report(files[0])
    assert all(row["launch_only"] for row in result["rows"])
    copy = row_named(result, "MemcpyToHost")
    assert copy["total_ns"] == 0 and copy["wait_ns"] == result["accounting"]["wait_ns"] > 0
    assert result["accounting"]["device_ns"] is None
    assert opline("report", files[0]).stdout.count("launch only") == len(result["rows"]) + 1


def with_integers(text, write):
    return re.sub(r'(?<=" :)\d+', lambda number: write(int(number[0])), text)


@pytest.mark.parametrize("separator", [".", ",", "'", " "])
@pytest.mark.parametrize("process", [7, 1234567])
def test_digits_grouped_by_a_locale_read_as_the_integers_they_are(path, separator, process):
    file, _ = profile(chain('a":1.234,567', "b").save(path), shape=(1, 8))
    text = with_integers(file.read_text(), lambda number: str(number * 1001))
    text = re.sub(r'(?<=id" :)\d+', str(process), text)
    file.write_text(text)
    clean = report(file)
    statistics = f'"args" : {{"statistics" : {{"num_run": 1{separator}234{separator}567}},"'
    text = with_integers(text, lambda number: f"{number:,}".replace(",", separator))
    file.write_text(text.replace('"args" : {"', statistics))
    assert report(file) == clean and row_named(clean, 'a":1.234,567')["total_ns"] > 1e6


def test_fractions_of_a_microsecond_stay_fractions(files):
    whole = report(files[0])
    text = re.sub(r'(?<=id" :)\d+', "7", files[0].read_text())
    files[0].write_text(re.sub(r'"(dur|ts)" :\d+', r"\g<0>.000", text))
    assert report(files[0])["rows"] == whole["rows"]


def test_an_unescaped_quote_is_mended():
    result = report(shared("data/onnxruntime/resblock_quotename.INVALID.profile.json"))
    assert result["complete"] and any('"' in row["name"] for row in result["rows"])


def durations(file, type_name):
    """By output shape, straight from the file."""
    totals = {}
    for event in json.loads(file.read_text()):
        if event["args"].get("op_name") == type_name:
            shape = tuple(event["args"]["output_type_shape"][0]["float"])
            totals[shape] = totals.get(shape, 0) + 1000 * event["dur"]
    return totals


def test_parallel_unnamed_nodes_keep_their_own_times(path):
    net = Net(x=[64, 64])
    outputs = [net.op("MatMul", "", "x", net.weight(64, width)) for width in (16, 256, 2048)]
    file, options = profile(net.save(path, *outputs), shape=(64, 64))
    result = report(file, *options, "--warmup", 0)
    assert_well_linked(result)
    found = [row_named(result, f"MatMul#{index}")["total_ns"] for index in range(3)]
    assert found == [durations(file, "MatMul")[64, width] for width in (16, 256, 2048)]


def test_branches_that_share_names_keep_their_own_times(path):
    def branch(prefix, activation):
        body = Net(prefix)
        return body.graph(
            body.op(activation, "act", body.op("MatMul", "mm", "x", body.weight(8, 8)))
        )

    net = Net(x=[8, 8])
    coin = net.op("RandomUniform", "coin", shape=[1], seed=1.0)
    flag = net.op("Less", "less", coin, net.constant(0.5, np.float32))
    net.op("If", "if", flag, else_branch=branch("e", "Sin"), then_branch=branch("t", "Cos"))
    file, options = profile(net.save(path), runs=40, shape=(8, 8))
    calls = {row["id"]: row["calls"] for row in report(file, *options, "--warmup", 0)["rows"]}
    assert (calls["1:0"], calls["2:0"]) == (calls["1:1"], calls["2:1"])
    assert calls["1:0"] + calls["2:0"] == 40


def test_nodes_without_a_name_or_an_index_go_by_their_order(path):
    """As versions of 2019 wrote them."""
    net, y = Net(x=[64, 64]), "x"
    for width in (64, 512):
        y = net.op("Sin", "", net.op("MatMul", "", y, net.weight(64, width)))
    file, options = profile(net.save(path), shape=(64, 64))
    expected = [durations(file, "MatMul")[64, width] for width in (64, 512)]
    events = json.loads(file.read_text())
    for event in events:
        if event["cat"] == "Node":
            event.update(name="_kernel_time", args={"op_name": event["args"]["op_name"]})
    file.write_text(json.dumps(events))
    result = report(file, "--warmup", 0)
    assert [row["calls"] for row in result["rows"]] == [4] * 4
    assert [row_named(result, f"unnamed MatMul #{n}")["total_ns"] for n in (1, 2)] == expected
    linked = report(file, *options, "--warmup", 0)
    assert [row_named(linked, f"MatMul#{index}")["total_ns"] for index in (0, 2)] == expected


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"ts": 0, "dur": 0}, "1 event left out, for impossible times"),
        ({"dur": 17 * 10**14}, "1 event left out, for impossible times"),
        ({"ts": 17 * 10**14}, "1 event left out, for impossible times"),
        ({"cat": "Npu"}, "1 unknown event of category 'Npu' left out"),
        ({"name": "conv_device_time"}, "1 unknown event of category 'Node' left out"),
    ],
)
def test_an_event_that_is_not_used_is_counted(files, change, warning):
    whole = report(files[0], "--warmup", 0)
    events = json.loads(files[0].read_text())
    event = [one for one in events if one["cat"] == "Node"][-2]
    lost = 1000 * event["dur"]
    event.update(change)
    files[0].write_text(json.dumps(events))
    result = report(files[0], "--warmup", 0)
    assert whole["complete"] and not result["complete"] and warning in result["warnings"][0]
    assert result["accounting"]["unmapped_ns"] == whole["accounting"]["unmapped_ns"] - lost
