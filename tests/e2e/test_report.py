"""Groupings, formats and the terminal."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from builder import Net, chain
from harness import OPLINE, opline, refused, report, row_named, run

pytestmark = pytest.mark.asan


def on_terminal(*arguments, columns=80, **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    command = [OPLINE, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
        while True:  # Until the other side closes.
            output += screen.read(65536)
    assert process.wait() == 0
    return output.decode().replace("\r\n", "\n")


def test_types_backends_and_steps(recording):
    layers = report(recording)["rows"]
    convolutions = [row for row in layers if row["type"] == "Conv"]
    by_type = row_named(report(recording, "--by", "type"), "Conv")
    assert by_type["total_ns"] == sum(row["total_ns"] for row in convolutions)
    assert (by_type["calls"], by_type["kind"]) == (8 * 20, None)
    assert [row["name"] for row in report(recording, "--by", "backend")["rows"]] == ["CPU"]
    steps = {step["name"] for row in layers for step in row["steps"]}
    assert {row["name"] for row in report(recording, "--by", "step")["rows"]} == steps


def test_modules_form_a_tree(recording):
    layers = report(recording)["rows"]
    body = sum(row["total_ns"] for row in layers if row["name"].startswith("/body/"))
    whole = report(recording, "--by", "module")
    assert row_named(whole, "/body")["inclusive_ns"] == body
    assert row_named(whole, "/body/block1")["parent"] == row_named(whole, "/body")["id"]
    cut = report(recording, "--by", "module", "--depth", 1)
    assert {row["name"] for row in cut["rows"]} == {"/stem", "/body", "/head"}
    assert row_named(cut, "/body")["total_ns"] == body
    table = opline("report", recording, "--by", "module").stdout
    assert re.search(r"^body .*\n  block1 .*\n  block[02] ", table, re.MULTILINE)


def test_top_sort_and_filter(recording):
    def names(*options):
        output = opline("report", recording, "--format", "json", *options).stdout
        return [row["name"] for row in json.loads(output)["rows"]]

    assert names("--top", 2) == names()[:2]
    assert names("--sort", "name") == sorted(names())
    assert names("--sort", "index")[:2] == ["/stem/Conv", "/body/block0/conv1"]
    assert names("--filter", "block2/bn1$") == ["/body/block2/conv1"]
    assert "7 rows" in opline("report", recording, "--top", 2).stdout


def test_warm_up_runs_are_kept_and_left_out(recording):
    def counts(*options):
        runs = report(recording, *options)["runs"]
        return runs["count"], runs["warmup"]

    assert [counts(), counts("--warmup", 0), counts("--warmup", 5)] == [(20, 1), (21, 0), (16, 5)]


def test_no_warm_up_means_none(cnn):
    runs = run(cnn, "--warmup", 0, runs=4)["runs"]
    assert (runs["count"], runs["warmup"]) == (4, 0)


def test_csv_has_the_numbers_of_json(recording):
    rows = list(csv.DictReader(io.StringIO(opline("report", recording, "--format", "csv").stdout)))
    expected = report(recording)["rows"]
    assert [(r["id"], int(r["total_ns"]), int(r["p90_ns"]), r["device_ns"]) for r in rows] == [
        (r["id"], r["total_ns"], r["per_run"]["p90_ns"], "") for r in expected
    ]


def test_names_stay_text(path, tmp_path):
    names = ["=cmd|'/c calc'!A1", "\x1b[2Jclear", 'a,"b"\n<i>`c`']
    file = tmp_path / "r.opline"
    run(chain(*names).save(path), "-o", file)
    output = {
        kind: opline("report", file, "--format", kind).stdout
        for kind in ("table", "csv", "markdown")
    }
    assert all("\x1b" not in text for text in output.values())
    cells = {row["name"] for row in csv.DictReader(io.StringIO(output["csv"]))}
    assert cells == {"'" + names[0], "\\x1b[2Jclear", 'a,"b"\\x0a<i>`c`'}
    table = [line for line in output["markdown"].splitlines() if line.startswith("|")]
    assert len(table) == 5 and len({len(re.findall(r"(?<!\\)\|", line)) for line in table}) == 1
    assert "\\<i\\>" in output["markdown"]


@pytest.mark.parametrize("columns", [40, 60, 80, 100, 140])
def test_the_table_fits_the_terminal(path, columns):
    name = "/start/" + "long_module_name/" * 12 + "end"
    text = on_terminal(
        "run", chain(name, "short").save(path), "--runs", 3, columns=columns, NO_COLOR="1"
    )
    text = text.split("\r\x1b[K")[-1]  # A slow start shows the progress bar.
    assert "\x1b" not in text and max(map(len, text.splitlines())) <= columns
    assert re.search(r"/st\S*…\S*end ", text)
    rows = [line for line in text.splitlines() if re.search(r"(short|end) .*%", line)]
    assert len(rows) == 2 and len({line.rindex("%") for line in rows}) == 1


def test_colour_is_for_terminals_only(recording):
    assert "\x1b[1m" in on_terminal("report", recording)
    piped = opline("report", recording).stdout
    assert "\x1b" not in piped and "…" not in piped and "█" in piped
    for label in ("cnn.onnx", "onnxruntime", "1 thread", "median", "Overhead"):
        assert label in piped


def test_long_runs_show_progress_and_erase_it(path):
    net = Net(x=[256, 256])
    net.op("MatMul", "product", "x", "x")
    text = on_terminal("run", net.save(path), NO_COLOR="1")
    before, _, after = text.rpartition("\r\x1b[K")
    assert "░" in before and after.startswith("Model")


def test_a_recording_needs_nothing_else_and_holds_no_weights(path, tmp_path):
    net = Net(x=[1, 1024])
    net.op("MatMul", "product", "x", net.weight(1024, 1024))
    file = tmp_path / "r.opline"
    result = run(net.save(path), "-o", file, "--sample=0")
    path.unlink()
    assert report(file) == result and file.stat().st_size < 10_000
    assert "model.onnx" in result["source"]["properties"]["command"]


def test_cut_and_damaged_recordings_open(recording, tmp_path):
    whole = recording.read_bytes()
    file = tmp_path / "broken.opline"
    for at in range(13, len(whole), len(whole) // 25):
        file.write_bytes(whole[:at])
        assert not report(file)["complete"]
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        result = report(file)
        assert result["warnings"] and result["accounting"]["unmapped_ns"] == 0
        assert all(row["calls"] == result["runs"]["count"] for row in result["rows"])


def test_another_model_of_the_same_size_is_refused(path, file, tmp_path):
    run(chain("a", "b").save(path), "-o", file)
    assert report(file, "--model", path)["rows"] == report(file)["rows"]
    assert "not this one" in refused(
        "report", file, "--model", chain("c", "d").save(tmp_path / "other.onnx")
    )


def test_rows_in_the_order_of_an_instrument(cnn, file):
    run(cnn, "-o", file, "--instruments", "cpu_time")
    sort = ["--sort", "cpu_time", "--format", "json"]
    rows = json.loads(opline("report", file, *sort).stdout)["rows"]
    times = [row["counters"]["cpu_time"] for row in rows]
    assert times == sorted(times, reverse=True) and times[0] > times[-1]
    assert "one of cpu_time" in refused("report", file, "--sort", "page_faults")


def test_a_model_without_roles_is_told_what_else_to_group_by(recording):
    (warning,) = report(recording, "--by", "role")["warnings"]
    assert "--by type" in warning
