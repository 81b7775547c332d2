"""Output that has passed through a terminal, a CI service or a browser, and the wrong file."""

import json
import random
import re
from pathlib import Path

import foreign
import pytest
from harness import refused, report

pytestmark = pytest.mark.asan

SAMPLES = Path(__file__).with_name("samples")


def armnn():
    def event(**inner):
        time = {"type": "Measurement", "raw": [40.0, 50.0], "unit": "us"}
        return {"type": "Event", "Wall clock time_#1": time, **inner}

    inferences = event(**{"Execute_#2": event(**{"RefAdditionWorkload_Execute_#3": event()})})
    return json.dumps({"ArmNN": {"inference_measurements_#1": inferences}}, indent="\t") + "\n"


def acl(errors=""):
    times = '{"Wall clock/Wall clock time" : {"raw" : [10,11],"unit" : "us"}}'
    test = (
        f'{{"errors" : [{errors}], "expected_errors" : [], "infos" : [],"measurements" : {times}}}'
    )
    return f'{{"Version" : "v24.11",\n"Iterations" : "3","tests" : {{"net" : {test}}}}}\n'


LOGS = {
    "acl": acl(),
    "acl-pretty": foreign.acl_pretty(),
    "armnn": armnn(),
    "litert": (SAMPLES / "litert_summary.log").read_text(),
    "ncnn": (SAMPLES / "benchncnn.log").read_text(),
    "nntrainer": foreign.nntrainer(),
    "openvino-pc": foreign.openvino_pc(),
    "tflite": foreign.tflite("model/conv, model/bias"),
    "tflite-csv": foreign.tflite("model/conv\t model/bias", ", "),
    "trtexec-log": foreign.trtexec_log(),
    "trtexec-old-log": foreign.trtexec_log(name_last=False, median=False),
}
FILES = {
    "openvino": foreign.openvino(),
    "openvino-tabs": foreign.openvino().replace(";", "\t"),
    "trtexec": foreign.trtexec(),
}
PREFIXES = [
    "2026-01-02T10:00:{second:02}.{fraction}Z ",
    "build\tRun benchmark\t2026-01-02T10:00:{second:02}.{fraction}Z ",
    "[10:00:{second:02}] ",
    "01-02 10:00:{second:02}.{fraction}  4711  4712 I tflite  : ",
    "D/ArmnnDriver({fraction:>6}): ",
    "Jan 02 10:00:{second:02} board bench[{fraction}]: ",
    "bench_1  | ",
    "#12 {second}.{fraction} ",
    "{line:>6}\t",
    "> ",
]


def with_prefixes(text, rng):
    prefix = rng.choice(PREFIXES)
    return "".join(
        prefix.format(line=number, second=rng.randrange(60), fraction=rng.randrange(10**5)) + line
        for number, line in enumerate(text.splitlines(keepends=True), 5)
    )


def with_colours(text, rng):
    escape = rng.choice(["\x1b", "^[", "\u241b", "\ufffd", ""])
    codes = ["0;32m", "1;31m", "36m"] + ["38;5;208m", "2K"] * bool(escape)

    def colour(match):
        is_coloured = rng.random() < 0.3
        return f"{escape}[{rng.choice(codes)}{match[0]}{escape}[0m" if is_coloured else match[0]

    return re.sub(rng.choice([r".+", r"\S+"]), colour, text)


def with_spaces_for_tabs(text, rng):
    return rng.choice([text.expandtabs(8), text.expandtabs(4), text.replace("\t", "    ")])


def with_no_break_spaces(text, rng):
    return text.replace(*rng.choice([(" ", "\xa0"), ("  ", "\xa0 ")]))


FORMS = [with_spaces_for_tabs, with_prefixes, with_colours, with_no_break_spaces]


def posted(text, rng):
    """In each form alone, and then in mixtures."""
    for forms in [*([form] for form in FORMS), *(rng.sample(FORMS, 3) for _ in range(6))]:
        changed = text
        for form in sorted(forms, key=FORMS.index):
            changed = form(changed, rng)
        yield changed.replace("\n", rng.choice(["\n", "\r\n"]))


def read(file, text, *arguments):
    file.write_bytes(text.encode())
    return report(file, *arguments)


@pytest.mark.parametrize("name", LOGS | FILES)
def test_every_form_reads_as_the_clean_text(file, name):
    text = (LOGS | FILES)[name]
    clean = read(file, text)
    assert clean["complete"] and clean["accounting"]["wall_ns"] > 0
    for changed in posted(text, random.Random(name)):
        assert read(file, changed) == clean, changed


@pytest.mark.parametrize("name", LOGS)
def test_each_of_several_profiles_is_a_model(file, name):
    alone = read(file, LOGS[name])
    for changed in list(posted(LOGS[name] * 2, random.Random(name)))[::3]:
        models = [model["name"] for model in read(file, changed)["models"]]
        assert len(set(models)) == 2, changed
        for model in models:
            result = report(file, "--select-model", model)
            assert result["accounting"] == alone["accounting"] and result["complete"]


def test_a_prefix_is_cleaned_all_through_a_long_log(file):
    text = foreign.ncnn(runs=4000)
    rng = random.Random(0)
    assert read(file, with_colours(with_prefixes(text, rng), rng)) == read(file, text)


def test_a_name_that_begins_like_a_colour_stays(file):
    for name in "model/conv", "3m/conv":
        assert read(file, foreign.tflite(name))["rows"][0]["name"] == f"[{name}]:0"


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (foreign.trtexec_log(), "stem"),
        (foreign.tflite(), "stem"),
        (foreign.openvino_pc(), "conv1"),
        (LOGS["litert"], "IGEMM"),
    ],
)
@pytest.mark.parametrize("in_its_place", ["", "...\n"])
def test_a_lost_row_is_noticed_by_the_total(file, text, row, in_its_place):
    result = read(file, re.sub(f".*{row}.*\n", in_its_place, text))
    assert not result["complete"]
    assert any("rows are missing: the rows add up to" in one for one in result["warnings"])


@pytest.mark.parametrize(
    ("text", "time"),
    [(foreign.trtexec_log(), "40.00"), (foreign.openvino_pc(), "0.900"), (foreign.ncnn(), "4.00")],
)
def test_rows_that_exceed_the_total_are_refused(file, text, time):
    file.write_text(text.replace(time, f"9{time}"))
    assert "but the total is" in refused("report", file)


def test_an_error_with_quotes_leaves_a_benchmark_readable(file):
    result = read(file, acl('"EXPECT(name == "x" && a["b"], 1) failed"'))
    assert result["accounting"] == read(file, acl())["accounting"]
    assert "the test reported errors" in result["warnings"]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("&&&& RUNNING TensorRT.trtexec # trtexec --onnx=m.onnx\n", "--dumpProfile"),
        ('[\n { "startEnqMs" : 1, "computeMs" : 2, "latencyMs" : 3 }\n]\n', "--exportProfile"),
        ("ftrt\0\0\0\0", "--loadEngine"),
        ("INFO: Inference timings in us: Init: 500\n", "--enable_op_profiling"),
        ("loop_count = 4\n  squeezenet  min = 1.00  max = 1.00  avg = 1.00\n", "NCNN_BENCHMARK"),
        ("[I]     1707.30       5.8873       5.8619     100.0   Total\n", "=== Profile"),
        ("Failed to apply NNAPI delegate.\nBenchmarking failed.\n", "that failed"),
        ("\x14\0\0\0ORTM", "opline run"),
        ("7767517\n8 9\n", "NCNN_BENCHMARK"),
        ("Name    Self CPU %      Self CPU\n", "export_chrome_trace"),
        ("Info: ArmNN v33.0.0\nInfo: Inference time: 3.1 ms\n", "--event-based-profiling"),
        ("Total inference requests: 10\nAverage inference time cost: 3.1 ms\n", "-p NAME"),
    ],
)
def test_a_neighbouring_file_gets_the_name_of_the_right_one(file, text, remedy):
    file.write_text(text)
    assert remedy in refused("report", file)


def wrapped(text, width):
    lines = text.splitlines()
    return "".join(
        line[at : at + width] + "\n" for line in lines for at in range(0, len(line), width)
    )


def test_lines_that_a_terminal_wrapped_are_named_as_the_cause(file):
    file.write_text(wrapped(foreign.openvino_pc(), 100))
    assert "wrapped its lines" in refused("report", file)
    file.write_text(
        wrapped(foreign.trtexec_log("stem + relu" * 8).replace("head", "head" * 9), 110)
    )
    result = report(file)
    assert not result["complete"] and "wrapped its lines" in result["warnings"][-1]
