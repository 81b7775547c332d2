"""What each of the other tools' formats means."""

import json

import foreign
import pytest
from harness import SHARED, members, opline, refused, report, row_named, shared

pytestmark = pytest.mark.asan


@pytest.fixture
def read(file):
    def read(text, *arguments):
        file.write_text(text)
        return report(file, "--warmup", 0, *arguments)

    return read


def times(result, key="total_ns"):
    return {row["name"]: row[key] and row[key] / 1000 for row in result["rows"]}


def test_chrome_spans_count_their_own_time(read):
    result = read(foreign.chrome())
    assert times(result) == {"outer": 70, "inner": 30, "beside": 5}
    assert row_named(result, "outer")["inclusive_ns"] == 100_000
    assert result["runs"]["count"] is None and result["complete"]


def test_chrome_events_that_do_not_pair_up_are_counted(read):
    strays = [{"ph": "E", "ts": 1}, {"ph": "B", "ts": 9, "name": "b"}, {"ph": "X", "ts": 1}]
    result = read(foreign.array([*strays, foreign.span("", "whole", 2, 3)]))
    assert times(result) == {"whole": 3} and not result["complete"]
    assert [warning.split(",")[0] for warning in result["warnings"]] == [
        "1 event skipped",
        "2 events skipped",
    ]


def test_chrome_spans_that_overlap_on_a_thread_keep_their_times(read):
    result = read(foreign.array([foreign.span("", "a", 0, 60), foreign.span("", "b", 40, 60)]))
    assert times(result) == {"a": 60, "b": 60} and result["accounting"]["overlap_ns"] == 20_000


def test_nanoseconds_since_1970_are_kept(read):
    text = """[{"ph": "B", "name": "a", "ts": 1700000000000000.001},
               {"ph": "E", "ts": 1700000000000000.008}]"""
    assert read(text)["rows"][0]["total_ns"] == 7


@pytest.mark.parametrize("parent_names", [True, False])
def test_onnxruntime_kernels_land_under_their_nodes(read, file, parent_names):
    result = read(foreign.onnxruntime(parent_names=parent_names))
    assert times(result) == times(result, "device_ns") == {"conv": 900, "relu": 60}
    assert times(result, "host_ns") == {"conv": 90, "relu": 90}
    assert report(file, "--by", "kernel")["rows"][0]["name"] == "conv/doConv"


def test_onnxruntime_is_known_to_stop_at_a_million_events(read):
    head = foreign.onnxruntime().removesuffix("\n]\n")
    for events, complete in [(999_999, True), (1_000_100, True), (1_000_000, False)]:
        result = read(head + ',\n{"ph":"M"}' * (events - 16) + "\n]\n")
        assert result["complete"] == complete
    assert "million events" in result["warnings"][0]


@pytest.mark.parametrize("old", [False, True])
def test_kineto_counts_outermost_operators_and_ties_kernels_to_them(read, old):
    result = read(foreign.kineto(old=old))
    assert (result["runs"]["count"], result["runs"]["wall"]["max_ns"]) == (3, 900_000)
    linear, item = "Block_0/Linear_0/linear", "Block_0/item"
    assert times(result, "device_ns") == {linear: 750, "replayed": 120, item: None}
    assert times(result, "host_ns") == {linear: 300, "replayed": 0, item: 60}
    assert row_named(result, item)["wait_ns"] == 390_000
    assert row_named(result, "replayed")["per_run"]["max_ns"] == 40_000


def test_kineto_modules_make_a_tree(read):
    result = read(foreign.kineto(), "--by", "module", "--depth", 2)
    assert times(result)["Block_0/Linear_0"] == 750


def test_one_gives_operator_indices_and_shapes(read):
    result = read(foreign.onert())
    top = result["rows"][0]
    (layer,) = top["layers"]
    assert (layer["index"], layer["type"], top["backend"]) == (3, "Conv2D", "cpu")
    assert layer["inputs"][0]["shape"] == [1, 56, 56, 32]
    assert (result["runs"]["count"], top["total_ns"]) == (3, 1_260_000)
    assert result["accounting"]["outside_steps_ns"] == 90_000


def test_trtexec_splits_fused_names_but_not_their_time(read):
    result = read(foreign.trtexec())
    fused = row_named(result, foreign.TRT_FUSED)
    assert members(fused) == ["Conv_2", "Mul_4", "QuantizeLinear_1", "Sigmoid_3"]
    assert (fused["type"], fused["link"], fused["total_ns"]) == ("Conv", "inferred", 25_000_000)
    assert (fused["calls"], fused["per_run"]["max_ns"]) == (10, None)
    copy = row_named(result, foreign.TRT_COPY)
    assert (copy["kind"], copy["serves"]) == ("inserted", fused["id"])
    assert row_named(result, foreign.TRT_FOREIGN)["kind"] == "unmapped"


@pytest.mark.parametrize("name", ["data to nvm", "out from nvm", "data copy finish", "fc finish"])
def test_trtexec_copies_for_the_dla_are_inserted(read, name):
    assert row_named(read(foreign.trtexec(name)), name)["kind"] == "inserted"


def test_trtexec_layer_information_names_the_sources(read, file, tmp_path):
    output = {"Name": "y", "Dimensions": [1, 8], "Format/Datatype": "Row major linear FP16 format"}
    sources = "[ONNX Layer: Add_5]\x1e[ONNX Layer: Gemm_9]"
    described = {"Name": foreign.TRT_FOREIGN, "Metadata": sources, "Outputs": [output]}
    info = tmp_path / "layers.json"
    text = json.dumps({"Layers": [foreign.TRT_COPY, foreign.TRT_FUSED, described, "idle"]})
    for written in (text, text.replace("\\u001e", "\x1e")):
        info.write_text(written)
        row = row_named(read(foreign.trtexec(), "--layer-info", info), foreign.TRT_FOREIGN)
        assert (members(row), row["link"]) == (["Add_5", "Gemm_9"], "exact")
        assert row["layers"][0]["outputs"][0]["shape"] == [1, 8]
    assert "--layer-info" in refused("report", info)
    info.write_text('{"Layers": ["other"]}')
    assert "one engine" in refused("report", file, "--layer-info", info)


def test_trtexec_logs_give_their_table(read):
    result = read("""[01/02/2026-10:00:00] [I] === Profile (10 iterations ) ===
[01/02/2026-10:00:00] [I]    Time(ms)     Avg.(ms)   Median(ms)   Time(%)   Layer
[01/02/2026-10:00:00] [I]       25.00       2.5000       2.4000      83.3   Conv_0 + Relu_1
[01/02/2026-10:00:00] [I]        5.00       0.5000       0.5000      16.7   Gemm_2
[01/02/2026-10:00:00] [I]       30.00       3.0000       2.9000     100.0   Total
""")
    assert times(result) == {"Conv_0 + Relu_1": 25_000, "Gemm_2": 5000} and result["complete"]


@pytest.mark.parametrize("separator", ["\t", ", ", ";"])
def test_tflite_takes_the_run_order_of_the_regular_runs(read, separator):
    result = read(foreign.tflite(separator=separator))
    assert times(result) == {"[stem/conv/Relu6]:0": 100_000, "[sum]:7": 1200}
    last = result["rows"][1]
    assert (result["runs"]["count"], last["calls"], last["layers"][0]["index"]) == (40, 80, 7)


def test_openvino_has_means_and_no_runs(read):
    result = read(foreign.openvino())
    kinds = [(row["name"], row["kind"], row["total_ns"]) for row in result["rows"]]
    assert kinds == [
        ("conv1", "layer", 2_375_000),
        ("<Extra>", "unmapped", 500_000),
        ("data_abcd_acdb_conv1", "inserted", 125_000),
    ]
    assert result["runs"]["count"] is None
    assert [(layer["name"], layer["reason"]) for layer in result["removed"]] == [
        ("relu1", "optimized out")
    ]


def test_means_can_fail_a_gate(file, tmp_path):
    file.write_text(foreign.trtexec())
    (slower := tmp_path / "slower.json").write_text(foreign.trtexec().replace("25.0", "50.0"))
    result = json.loads(
        opline("diff", file, slower, "--fail-on", "5%", "--format", "json", status=1).stdout
    )
    top = result["rows"][0]
    assert (top["b_ns"] - top["a_ns"], result["verdict"]) == (2_500_000, "slower")


def public_samples():
    if not SHARED.exists():
        return [pytest.param("", None, id="none")]  # It is there to be skipped.
    expected = json.loads(shared("data/profiles/expected.json").read_text())
    return [pytest.param(*item, id=item[0]) for item in expected.items() if item[1].get("basis")]


@pytest.mark.parametrize(("name", "expected"), public_samples())
def test_public_samples_give_their_computed_totals(name, expected):
    file = shared(f"data/profiles/{name}")
    result = report(file, "--warmup", 0)
    rows = result["rows"]
    runs = (expected["runs"] or 1) if expected["basis"] == "mean per run" else 1
    assert result["runs"]["count"] == expected["runs"]
    # That file rounds a sum where opline rounds each of its terms.
    near = {"abs": expected["layer_events"] * (expected["format"] in ("armnn", "chrome"))}
    total = sum(row["host_ns"] + row["wait_ns"] for row in rows)
    assert total == pytest.approx(expected["total_ns"] * runs, **near)
    if expected["format"] == "kineto":  # That file pools the operators of one name.
        rows = report(file, "--warmup", 0, "--by", "type")["rows"]
    top = max(rows, key=lambda row: row["inclusive_ns"])
    # That file keeps the tab that TFLite's CSV has for a comma.
    assert top["name"] == expected["top_layer"]["name"].replace("\t", ",")
    assert top["inclusive_ns"] == pytest.approx(expected["top_layer"]["total_ns"] * runs, **near)
    if "run_wall_ns" in expected:
        assert result["accounting"]["wall_ns"] == expected["run_wall_ns"]
    if expected.get("kernel_events"):
        device = sum(row["device_ns"] or 0 for row in rows)
        assert device == pytest.approx(expected["kernel_total_ns"], **near)
        top = max((row for row in rows if row["steps"]), key=lambda row: row["device_ns"] or 0)
        assert top["name"] == expected["top_layer_by_kernel_time"]["name"]
        strays = sum(row["calls"] for row in result["rows"] if not row["steps"])
        assert strays == expected.get("kernels_without_layer", 0)
    if expected["format"] == "armnn":
        assert rows[0]["type"] == "Convolution2d"
    if expected["format"] == "trtexec":
        described = report(file, "--layer-info", str(file).replace(".profile.", ".graph."))
        assert times(described) == times(result) and not described["warnings"]
        assert described["rows"][0]["layers"][0]["outputs"][0]["shape"]


def test_a_last_step_that_takes_no_time_is_in_its_run(file):
    events = [
        foreign.span("user_annotation", "ProfilerStep#1", 10, 5),
        foreign.span("cpu_op", "aten::mm", 10, 4),
        foreign.span("cpu_op", "aten::view", 15, 0),
    ]
    file.write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    assert row_named(report(file), "aten::view")["calls"] == 1


def test_a_real_gpu_trace_has_a_roof_and_the_causes_of_idle_time():
    result = report(shared("data/profiles/kineto/tracelens_bert_small_h100.stripped.json.gz"))
    roof, use = result["nominal_gpu_roof"], result["device_use"]
    assert (roof["name"], roof["float32_flops_per_second"]) == (
        "NVIDIA H100 80GB HBM3",
        132 * 1.98e9 * 256,
    )
    assert use["computing_ns"] == result["accounting"]["device_ns"]
    assert sum(use.values()) == result["accounting"]["wall_ns"]
    assert [finding["id"] for finding in result["findings"]] == ["launch-bound"]
    rated = [row for row in result["rows"] if row["bound"]]
    assert rated and all(row["headroom_ns"] > 0 for row in rated)
