"""The Python package, from the build tree."""

import json
import os
import pickle
import subprocess
import sys

import duckdb
import foreign
import harness
import numpy as np
import opline
import pytest
from builder import BOOL, FLOAT, INT64, Net, value
from harness import BUILD, ROOT, members, refused, report, row_named
from onnx import TensorProto, helper

HEAVY = "/body/block1/conv2"


def two_products(path):
    """The size of `y` decides the time of one layer alone."""
    net = Net(x=[64, 128], y=["rows", 128])
    outputs = [net.op("MatMul", f"of_{name}", name, net.weight(128, 512)) for name in "xy"]
    return net.save(path, *outputs)


def test_run_takes_arrays_and_tags(path):
    inputs = {"y": np.ones((5, 128))}
    profile = opline.run(two_products(path), inputs, runs=4, threads=1, tags={"a": "b=c"})
    result = profile.report()
    assert (result["runs"]["count"], result["source"]["properties"]["tag.a"]) == (4, "b=c")
    assert row_named(result, "of_y")["flops"] == 2 * 5 * 128 * 512


def test_run_takes_a_models_bytes_and_instruments(cnn):
    profile = opline.run(cnn.read_bytes(), runs=2, instruments=["page_faults"])
    assert "(from memory)" in repr(profile) and HEAVY in repr(profile)
    assert profile.to_pandas()["counters.page_faults"].notna().all()
    assert opline.diff(cnn.read_bytes(), os.fsencode(cnn), rounds=2).report()["interleaved"]
    with pytest.raises(opline.Error, match="no model format") as error:
        opline.run(b"secret weights")
    assert "secret" not in str(error.value)


def test_run_takes_strings_and_sequences(path):
    net = Net(words=(["n"], TensorProto.STRING), plain=["a", "b"])
    net.inputs.append(helper.make_tensor_sequence_value_info("parts", FLOAT, [None]))
    copy = value(net.op("Identity", "copy", "words"), dtype=TensorProto.STRING)
    net.save(path, copy, net.op("ConcatFromSequence", "join", "parts", axis=0))
    inputs = {
        "words": np.array(["one", "two"], object),
        "plain": [np.ones(3), np.ones(3)],
        "parts": [np.ones(4), np.ones(5)],
    }
    properties = opline.run(path, inputs, runs=1).report()["source"]["properties"]
    assert properties["inputs"] == "words=2 plain=2x3 parts[0]=4 parts[1]=5"


def test_run_takes_a_runtime(cnn):
    assert opline.run(cnn, runs=1, runtime="onnxruntime").rows()
    with pytest.raises(opline.Error, match="'litert' cannot run"):
        opline.run(cnn, runtime="litert")


@pytest.mark.parametrize("by", ["layer", "type", "module"])
def test_it_says_what_the_command_says(recording, by):
    profile, expected = opline.load(recording), report(recording, "--by", by)
    assert profile.report(by) == expected and profile.rows(by) == expected["rows"]
    frame = profile.to_pandas(by)
    assert list(frame["name"]) == [row["name"] for row in expected["rows"]]
    assert list(frame["median_ns"]) == [row["per_run"]["median_ns"] for row in expected["rows"]]
    inclusive = [row["inclusive_ns"] for row in expected["rows"]]
    assert profile.to_arrow(by)["inclusive_ns"].to_pylist() == inclusive
    assert profile.to_arrow(by)["device_ns"].null_count == len(frame)


def test_selecting_saving_showing_and_comparing(recording, file):
    profile = opline.load(recording)
    assert profile.select(warmup=0).report() == report(recording, "--warmup", 0)
    assert repr(profile) == harness.opline("report", recording).stdout
    assert profile._repr_html_().startswith("<iframe") and "<script" not in profile._repr_html_()
    profile.save(file)
    assert report(file)["rows"] == profile.rows()
    same = opline.diff(profile, file, fail_on=0.05)
    flags = ["--fail-on", "5%", "--format", "json"]
    assert same.report() == json.loads(harness.opline("diff", recording, file, *flags).stdout)
    assert (same.verdict, same.ratio, same.failed) == ("same", 1, False)


def test_two_models_are_run_in_turn(cnn, recording):
    diff = opline.diff(cnn, cnn, threads=1, rounds=2, fail_on=10)
    assert diff.report()["interleaved"] and diff.report()["outputs"]["largest_difference"] == 0
    assert "cnn.onnx" in repr(diff) and diff.gate is not None and diff.to_html().startswith("<!")
    with pytest.raises(opline.Error, match="two profiles, two models"):
        opline.diff(cnn, recording)


def test_errors_have_the_commands_words(path, file, recording):
    file.write_text("nothing")
    for call, arguments in [
        (lambda: opline.load(file), ["report", file]),
        (lambda: opline.run(two_products(path), dims={"no": 1}), ["run", path, "--dim", "no=1"]),
        (opline.load(recording).select(phase="no").rows, ["report", recording, "--phase", "no"]),
    ]:
        with pytest.raises(opline.Error) as raised:
            call()
        assert f"opline: error: {raised.value}\n" == refused(*arguments)
        assert pickle.loads(pickle.dumps(raised.value)).hint == raised.value.hint
    with pytest.raises(opline.Error, match="layer, step"):
        opline.load(recording).rows("colour")


RECORDS_ITSELF = """
import json, sys, numpy, onnxruntime, opline
feed = {"x": numpy.ones((1, 3, 32, 32), "f")}
earlier = onnxruntime.InferenceSession(sys.argv[1])
expected = earlier.run(None, feed)[0]

def infer(session, runs):
    for _ in range(runs):
        with opline.scope("preprocess"):
            given = dict(feed)
        assert (session.run(None, given)[0] == expected).all()

with opline.record() as first:
    inside = onnxruntime.InferenceSession(sys.argv[1])
    infer(inside, 6)
infer(inside, 2)
try:
    with opline.record():
        raise KeyError
except KeyError:
    pass
with opline.record() as second:
    infer(inside, 4)
with opline.record() as third:
    infer(earlier, 2)
print(json.dumps([one.profile.select(warmup=0).report() for one in (first, second, third)]))
"""


def python(*arguments):
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    result = subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_program_records_itself(cnn, recording):
    first, second, third = json.loads(python("-c", RECORDS_ITSELF, cnn))
    for result, runs in [(first, 6), (second, 4)]:
        assert result["runs"]["count"] == result["scopes"][0]["calls"] == runs
        assert members(row_named(result, HEAVY)) == members(row_named(report(recording), HEAVY))
    assert members(row_named(third, HEAVY)) == members(row_named(first, HEAVY))
    assert third["runs"]["count"] == 2


def test_scopes_under_the_command(file):
    code = "import opline\nwith opline.scope('outer'), opline.scope('inner'): pass"
    env = {"PYTHONPATH": str(BUILD / "python")}
    harness.opline("record", "-o", file, "--", sys.executable, "-c", code, env=env)
    assert len(report(file)["scopes"]) == 2


def test_a_block_gives_way_to_the_command(file):
    code = "import opline\nwith opline.record() as block, opline.scope('work'): pass\n"
    code += "try: block.profile\nexcept opline.Error as error: print(error)"
    env = {"PYTHONPATH": str(BUILD / "python")}
    result = harness.opline("record", "-o", file, "--", sys.executable, "-c", code, env=env)
    assert "went to the recording of 'opline record'" in result.stdout
    assert len(report(file)["scopes"]) == 1


def layers_in(directory):
    database = duckdb.connect()
    database.read_parquet(f"{directory}/*/*/*.parquet", hive_partitioning=True).create_view(
        "layers"
    )
    return database


def test_a_hundred_profiles_show_which_layer_regressed_where(path, tmp_path):
    inner = Net("in_", i=([], INT64), go=([], BOOL), v=[64, 64])
    body = inner.graph(
        value(inner.op("Identity", "go", "go"), [], BOOL), inner.op("Sin", "work", "v")
    )
    net = Net(x=["rows", 64], y=[64, 64], rounds=([], INT64))
    outputs = net.op("Cos", "other", "x"), net.op("Loop", "loop", "rounds", "", "y", body=body)
    net.save(path, *outputs)
    files = []
    for device in range(10):
        for night in range(10):
            # On the last night one device does more work, and another gets a larger input.
            rounds = 2000 if (device, night) == (6, 9) else 1
            rows = 65536 if (device, night) == (3, 9) else 64
            flags = ["--dim", f"rows={rows}", "--input", f"rounds={rounds}", "--threads", 1]
            flags += ["--tag", f"device=d{device}", "--tag", f"night={night}"]
            files.append(tmp_path / f"{device}-{night}.opline")
            harness.opline("run", path, *flags, "--runs", 5, "-o", files[-1])
    opline.to_parquet(files, tmp_path / "fleet")
    opline.to_parquet(files[:3], tmp_path / "fleet")
    database = layers_in(tmp_path / "fleet")
    counts = "SELECT count(*), count(DISTINCT profile), count(DISTINCT model_hash) FROM layers"
    assert database.sql(counts).fetchall() == [(100 * 5 * len(report(files[0])["rows"]), 100, 1)]
    found = database.sql((ROOT / "examples/fleet/regressions.sql").read_text()).fetchall()
    assert found[0][:3] == ("d6", "model.onnx", "work")
    assert ("d3", "model.onnx", "other") not in [one[:3] for one in found]


def test_a_profile_that_was_copied_later_is_in_the_table_once(file, tmp_path):
    file.write_text(foreign.openvino())
    for day in (20_000, 20_001):
        os.utime(file, (day * 86_400,) * 2)
        opline.to_parquet(file, tmp_path / "table")
    assert len(list(tmp_path.glob("table/*/*/*.parquet"))) == 1


def test_the_table_sums_to_the_reports(recording, file, tmp_path):
    file.write_text(foreign.openvino())
    opline.to_parquet([recording, file], tmp_path / "table")
    query = "SELECT model, layer_id, sum(time_ns), count(run) FROM layers GROUP BY ALL"
    assert set(layers_in(tmp_path / "table").sql(query).fetchall()) == {
        (source["models"][0]["name"], row["id"], row["total_ns"], source["runs"]["count"] or 0)
        for source in (report(recording), report(file))
        for row in source["rows"]
    }
