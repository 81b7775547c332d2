"""Files as they really come, in any format, and their conversion."""

import csv
import gzip
import io
import json
import socket
import subprocess

import foreign
import pytest
import zstandard
from harness import OPLINE, ROOT, checked, opline, refused, report

pytestmark = pytest.mark.asan

every_format = pytest.mark.parametrize("write", foreign.WRITERS.values(), ids=foreign.WRITERS)
TRACES = [foreign.chrome, foreign.kineto, foreign.onert, foreign.onnxruntime, foreign.tensorflow]
TABLES = [foreign.acl_pretty, foreign.nntrainer, foreign.openvino, foreign.tflite]
TABLES += [foreign.ncnn, foreign.openvino_pc, foreign.trtexec_log]


def read(file, data, *arguments):
    file.write_bytes(data if isinstance(data, bytes) else data.encode())
    return report(file, "--warmup", 0, *arguments)


@every_format
def test_how_a_file_was_saved_makes_no_difference(file, write):
    text = write("größe層")
    clean = read(file, text)
    assert any("größe層" in row["name"] for row in clean["rows"]) and clean["complete"]
    packed = gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode())
    for saved in (text.replace("\n", "\r\n"), "\ufeff" + text, text.replace("\n", "\n\n"), packed):
        assert read(file, saved) == clean
    command = [OPLINE, "report", "-", "--warmup", "0", "--format", "json"]
    piped = subprocess.run(command, input=packed, capture_output=True, check=True)
    assert checked(piped.stdout)["rows"] == clean["rows"]


@pytest.mark.parametrize("write", [*TRACES, foreign.trtexec])
def test_a_code_fence_around_a_trace_makes_no_difference(file, write):
    assert read(file, f"```json\n{write()}\n```\n") == read(file, write())


def test_nor_does_a_prompt_before_one(file):
    assert read(file, f"[me@box]$ cat t.json\n{foreign.onert()}$ ") == read(file, foreign.onert())


@pytest.mark.parametrize("write", TABLES)
def test_a_log_around_a_table_makes_no_difference(file, write):
    log = "[ INFO ] Loading; please wait\n"
    assert read(file, log + write() + log) == read(file, write())


@pytest.mark.parametrize("write", TABLES)
def test_nor_does_a_missing_last_line_end(file, write):
    assert read(file, write().rstrip("\n")) == read(file, write())


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(("write", "was"), [(foreign.openvino, ";"), (foreign.tflite, "\t")])
def test_a_table_from_a_spreadsheet_reads_the_same(file, write, was, separator):
    def cell(text):
        is_number = text.replace(".", "").isdigit()
        return (
            f"{float(text):g}".replace(".", "," if separator == ";" else ".") if is_number else text
        )

    saved = io.StringIO()
    rows = [[*map(cell, line.split(was)), *[""] * 8][:8] for line in write().splitlines()]
    csv.writer(saved, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    assert read(file, saved.getvalue()) == read(file, write())


@pytest.mark.parametrize(
    ("write", "time"), [(foreign.openvino, "2.375"), (foreign.tflite, "2.500")]
)
def test_a_decimal_point_that_a_spreadsheet_dropped_is_noticed(file, write, time):
    file.write_text(write().replace(time, time.replace(".", "")))
    assert "mark of thousands" in refused("report", file)


@pytest.mark.parametrize("ending", ["", ",", ",\n"])
def test_a_chrome_array_may_stay_open(file, ending):
    assert read(file, foreign.chrome().removesuffix("\n]\n") + ending) == read(
        file, foreign.chrome()
    )


@every_format
def test_a_cut_off_file_is_marked_or_refused_and_never_adds_time(file, write):
    text = write()
    whole = read(file, text)
    most = {row["name"]: row["inclusive_ns"] for row in whole["rows"]}
    partial = 0
    for size in range(1, len(text), len(text) // 40):
        file.write_text(text[:size])
        command = [OPLINE, "report", file, "--warmup", "0", "--format", "json"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0 or (done.returncode == 2 and "hint: " in done.stderr)
        if done.returncode == 0:
            result = checked(done.stdout)
            assert all(row["inclusive_ns"] <= most.get(row["name"], 0) for row in result["rows"])
            may_be_open = write is foreign.chrome and text[:size].rstrip(",\n").endswith("}")
            # Older reports have no memory table, and people often post only the times.
            lacks_memory = write is foreign.nntrainer and result["memory"] is None
            has_all_times = lacks_memory and result["accounting"] == whole["accounting"]
            assert not result["complete"] or result == whole or may_be_open or has_all_times
            partial += not result["complete"]
    assert partial > 0


def test_cut_off_or_damaged_gzip_is_told(file):
    packed = gzip.compress(foreign.onnxruntime(runs=200).encode())
    result = read(file, packed[: len(packed) // 2])
    assert not result["complete"] and 50 < result["runs"]["count"] < 200
    file.write_bytes(packed[:-8] + bytes(8))
    assert "gzip data is damaged" in refused("report", file)


@pytest.mark.parametrize("write", TRACES)
def test_a_damaged_event_costs_only_itself(file, write):
    whole = read(file, write())
    result = read(file, write().replace(",\n", ',\n{"ph": "X", "name": ?},\n', 1))
    assert result["rows"] == whole["rows"] and "1 event could not be read" in result["warnings"]


def test_a_long_trace_loses_nothing_between_the_pieces_it_is_read_in(file):
    decoy = {"list": [{"a": 1}, {"b": '"}, {"'}], "large": "x" * 300}
    events = [foreign.span("", f"n{i % 7}", 10 * i, i % 9, **decoy) for i in range(20_000)]
    events[5000]["args"] = {"large": "y" * 1_000_000}
    for indent in (None, 1):
        rows = read(file, json.dumps({"traceEvents": events}, indent=indent))["rows"]
        assert sum(row["calls"] for row in rows) == len(events)
        assert sum(row["total_ns"] for row in rows) == 1000 * sum(one["dur"] for one in events)


@pytest.mark.parametrize("data", [b"", b"hello\n", b'{"a": 1}', gzip.compress(b"", mtime=0)])
def test_an_unknown_file_gets_the_list_of_formats(file, data):
    file.write_bytes(data)
    message = refused("report", file)
    assert all(name in message for name in ("PyTorch", "trtexec", "OpenVINO", "Chrome"))


def test_input_past_a_limit_is_refused(file):
    file.write_bytes(gzip.compress(foreign.chrome()[:-3].encode() + b" " * (200 << 20)))
    assert "500 times its size" in refused("report", file)
    file.write_text('[{"count": 1}, ' + "[" * 100_000 + "]" * 100_001)
    assert "256" in refused("report", file)
    file.write_text(foreign.chrome()[:-3] + ',{"name": "' + "x" * (140 << 20))
    assert "64 MiB" in refused("report", file)


@every_format
def test_names_stay_text(file, write):
    name = "=1-1|\x1b[31m\x9b`*b*<i>"
    is_table = write in TABLES
    file.write_text(write(name) if is_table else write(name).replace("\x1b", "\\u001b"))
    for form in ("table", "markdown", "csv"):
        text = opline("report", file, "--format", form).stdout
        assert "=1-1" in text.replace("\\", "") and "\x1b" not in text and "\x9b" not in text
    assert not any(
        cell.startswith(("=", "@")) for row in csv.reader(io.StringIO(text)) for cell in row
    )
    lines = opline("report", file, "--format", "markdown").stdout.replace("\\|", "").splitlines()
    assert len({line.count("|") for line in lines if line.startswith("|")}) == 1


def assert_converts(source, converted, *options):
    opline("export", source, "--to", "opline", "-o", converted, *options)
    for view in (["--format", "json"], ["--by", "kernel", "--warmup", 0], ["--by", "module"], []):
        before = opline("report", source, *view, *options).stdout
        assert opline("report", converted, *view).stdout == before


@every_format
def test_a_converted_file_gives_the_same_report(file, tmp_path, write):
    file.write_text(write())
    assert_converts(file, tmp_path / "converted.opline")


SHARED = ROOT.parent / "shared/data"
SAMPLES = [
    file
    for pattern in ("profiles/*/*", "armnn/*convnet.bin", "onnxruntime/*.profile.json")
    for file in sorted(SHARED.glob(pattern))
    if file.parent.name != "licenses" and ".graph." not in file.name
]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_so_does_a_public_sample(sample, file):
    assert_converts(sample, file)


def test_so_does_a_recording_and_what_was_made_of_it(recording, file, tmp_path):
    assert_converts(recording, file)
    assert_converts(file, tmp_path / "again.opline")
    opline("export", recording, "--to", "acl-json", "-o", tmp_path / "acl.json")
    assert_converts(tmp_path / "acl.json", tmp_path / "acl.opline")


def test_times_that_cannot_be_summed_are_refused(file):
    year_us = 365 * 86_400 * 10**6
    spans = [foreign.span("", "long", 0, year_us, thread=thread) for thread in range(400)]
    file.write_text(foreign.array(spans))
    assert "over a century" in refused("report", file)


def unpacked(file):
    """What the chunks of a recording hold."""
    magic = b"\x28\xb5\x2f\xfd"
    frames = [magic + frame for frame in file.read_bytes().split(magic)[1:]]
    return b"".join(zstandard.ZstdDecompressor().decompressobj().decompress(f) for f in frames)


def test_what_is_not_understood_is_not_carried_over(file, tmp_path):
    file.write_text(foreign.kineto())
    opline("export", file, "--to", "opline", "-o", tmp_path / "converted")
    held = unpacked(tmp_path / "converted")
    assert b"aten::linear" in held and b"secret" not in held and b"someone" not in held


def test_anonymize_drops_the_command_paths_and_host(cnn, file):
    recording = file.with_name("whole.opline")
    opline("run", cnn, "--runs", 3, "--keep-command", "-o", recording)
    private = [str(cnn.parent).encode(), str(OPLINE.parent).encode(), socket.gethostname().encode()]
    opline("export", recording, "--to", "opline", "-o", file)
    assert private[0] in unpacked(file)
    opline("export", recording, "--to", "opline", "--anonymize", "-o", file)
    assert not [text for text in private if len(text) > 4 and text in unpacked(file)]
    assert report(file)["rows"] == report(recording)["rows"]
