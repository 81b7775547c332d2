"""Bad input gets one message with its remedy, and costs the user nothing."""

import resource

import pytest
from builder import INT64, Net, chain, function, residual_cnn
from harness import opline, refused, report, run
from onnx import helper

pytestmark = pytest.mark.asan


def test_missing_empty_and_foreign_files(path, tmp_path):
    assert "No such file" in refused("run", path)
    assert "is a directory" in refused("run", tmp_path)
    for content, message in [
        (b"", "it is empty"),
        (b"<html>not found</html>", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]:
        path.write_bytes(content)
        assert message in refused("run", path)


def test_a_model_cut_anywhere_is_called_cut_off(cnn, path):
    whole = cnn.read_bytes()
    for size in (2, 30, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        assert "cut off" in refused("run", path)


def test_missing_or_cut_external_data(path):
    residual_cnn().save(path, save_as_external_data=True, location="weights.bin")
    weights = path.with_name("weights.bin")
    assert run(path.name, cwd=path.parent)["accounting"]["unmapped_ns"] == 0
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "weights.bin', which is cut off" in refused("run", path)
    weights.unlink()
    assert "weights.bin', which is missing" in refused("run", path)


def test_functions_that_expand_without_end_are_refused(path):
    def calls(callee):
        return [helper.make_node(callee, [a], [b], domain="local") for a, b in ("ab", "bc")]

    net = Net(x=[1])
    net.op("F0", "call", "x", domain="local")
    doubling = [function(f"F{i}", ["a"], calls(f"F{i + 1}")) for i in range(50)]
    for functions in (doubling, [function("F0", ["a"], calls("F0"))]):
        assert "past the limit" in refused("run", net.save(path, functions=functions))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "colour"], "layer, step, kernel, type, module, pattern, role, backend"),
        (["--format", "xml"], "table, json, csv, markdown"),
        (["--sort", "size"], "total, median"),
        (["--runs", "0"], "from 1 to"),
        (["--threads", "two"], "whole number"),
        (["--filter", "("], "not a regular expression"),
        (["--depth", "2"], "--by module"),
        (["--fast"], "--fast"),
        (["--counter-period", "10"], "500us, 10ms or 2s"),
    ],
)
def test_bad_flags(cnn, options, message):
    assert message in refused("run", cnn, *options)


def test_bad_verbs():
    assert "profile" in refused("profile")
    assert "MODEL" in refused("run")
    assert "run" in opline(status=2).stderr


def test_an_existing_recording_survives_runs_that_fail_to_start(cnn, recording, path, tmp_path):
    kept = tmp_path / "kept.opline"
    kept.write_bytes(recording.read_bytes())
    refused("run", tmp_path / "absent.onnx", "-o", kept)
    refused("run", cnn, "-o", kept, "--shape", "x=1")
    refused("run", cnn, "-o", kept, "--backend", "tpu")
    refused("run", cnn, "-o", kept, env={"PATH": ""}, status=3)

    net = Net(x=[1])
    net.op("Unheard", "odd", "x", domain="local")
    assert "Unheard" in refused("run", net.save(path), "-o", kept, status=3)
    net = Net(i=([1], INT64))
    net.op("Gather", "pick", net.weight(4), "i")
    assert "'pick'" in refused("run", net.save(path), "--input", "i=9", "-o", kept, status=3)

    refused("record", "-o", kept, "--", tmp_path / "absent", status=127)
    opline("record", "-o", kept, "--", "true")
    assert kept.read_bytes() == recording.read_bytes()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["kept.opline", "model.onnx"]
    assert run(cnn, "-o", kept) == report(kept)


def test_outputs_that_cannot_or_must_not_be_written(path, tmp_path):
    before = chain("sin").save(path).read_bytes()
    assert "one of the inputs" in refused("run", path, "-o", path)
    assert "cannot write" in refused("run", path, "-o", tmp_path / "no/such.opline")
    assert "not a regular file" in refused("run", path, "-o", tmp_path)
    assert path.read_bytes() == before


def test_a_recording_that_cannot_be_finished_is_an_error(path, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    chain(*map(str, range(200))).save(path)
    options = {"preexec_fn": limit_file_size, "env": {"OPLINE_RING_EVENTS": "16384"}}
    message = refused("run", path, "--runs", 100000, "-o", tmp_path / "r.opline", **options)
    assert "cannot write the recording" in message
    assert not report(tmp_path / "r.opline")["complete"]


def test_report_of_the_wrong_file(cnn, recording, tmp_path):
    assert "opline run" in refused("report", cnn)
    (tmp_path / "notes.txt").write_text("hello")
    assert "ONNX Runtime profile" in refused("report", tmp_path / "notes.txt")
    (tmp_path / "empty.json").touch()
    assert "end_profiling" in refused("report", tmp_path / "empty.json")
    other = chain("a", "b").save(tmp_path / "other.onnx")
    assert "leave out --model" in refused("report", recording, "--model", other)
    assert "it has: cnn.onnx" in refused("report", recording, "--select-model", "other")
    assert "leaves none" in refused("report", recording, "--warmup", 99)
