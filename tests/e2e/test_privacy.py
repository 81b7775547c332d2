"""Nothing of the user's is revealed unasked."""

import base64
import json
import re
import zlib

import onnx
import pytest
from builder import Net, chain, value
from harness import ROOT, SCENARIOS, opline, report, row_named, run
from hosts import alone, record

SECRET = "made-up-secret"
REPORTS = ["table", "json", "csv", "markdown", "html"]


def command_of(file, *flags):
    return report(file, *flags)["source"]["properties"].get("command")


def all_text(*arguments):
    """With the page's packed data, where a search of the file would miss it."""
    text = opline(*arguments, errors="replace").stdout
    packed = re.findall(r">([A-Za-z0-9+/=]{200,})<", text)
    assert packed or "html" not in arguments
    return text + "".join(
        zlib.decompress(base64.b64decode(one + "=="), 47).decode() for one in packed
    )


def test_only_the_names_of_files_are_kept(file, cnn):
    words = [SCENARIOS, "plain", "--api-key", SECRET, cnn, f"--model={cnn}", f"a://u:{SECRET}@b/c"]
    record(file, *words)
    assert command_of(file, "--keep-command") == "scenarios cnn.onnx cnn.onnx"
    alone(*words, env={"OPLINE_OUTPUT": str(file)})
    assert command_of(file, "--keep-command") == "scenarios cnn.onnx cnn.onnx"
    record(file, *words, flags=["--keep-command"])
    assert SECRET in command_of(file) and command_of(file, "--anonymize") is None
    run(cnn, "--input", "x=0.125", "-o", file)
    assert command_of(file) == "opline cnn.onnx out.opline"
    assert str(cnn.parent) not in all_text("report", file, "--format", "html")


def test_an_older_recording_shows_only_its_programs_name(file):
    older = ROOT / "tests/pinned/format-1/onnxruntime.opline"
    program, arguments = command_of(older, "--keep-command").split(" ", 1)
    assert (command_of(older), program) == ("opline", "/opt/opline/build/bin/opline")
    assert arguments.startswith("run cnn.onnx --runs 4")
    for kind in ("acl-json", "acl-pretty", "chrome"):
        assert arguments not in all_text("export", older, "--to", kind)
    assert arguments not in all_text("report", older, "--format", "html")
    opline("export", older, "--to", "opline", "-o", file)
    assert " " not in command_of(file, "--keep-command")


@pytest.fixture
def classifier(path):
    net = Net(x=[1, 3])
    weights = {"coefficients": [0.8125] * 3, "intercepts": [0.6875]}
    score = net.op("LinearRegressor", "score", "x", domain="ai.onnx.ml", **weights)
    text = net.op("Constant", "label", value_string=SECRET)
    soft = net.op("Softmax", "soft", net.op("LeakyRelu", "leaky", score, alpha=0.4375), axis=1)
    model = onnx.load(net.save(path, soft, value(text, [], onnx.TensorProto.STRING)))
    model.opset_import.add(domain="ai.onnx.ml", version=2)
    model.graph.name = SECRET
    onnx.save(model, path)
    return path


def test_anonymize_drops_what_attributes_hold(classifier, file, tmp_path):
    run(classifier, "-o", file, "--tag", f"customer={SECRET}", "--keep-command")
    assert "0.8125" in all_text("report", file, "--format", "json")
    shared = tmp_path / "shared.opline"
    opline("export", file, "--to", "opline", "--anonymize", "-o", shared)
    for kind in REPORTS:
        for command in (
            ["report", shared],
            ["report", file, "--anonymize"],
            ["diff", file, file, "--anonymize"],
        ):
            text = all_text(*command, "--format", kind)
            assert not re.search(f"{SECRET}|0\\.8125|0\\.6875|{tmp_path}", text), command
    assert row_named(report(shared), "soft")["layers"][0]["attributes"] == {"axis": 1}


def test_anonymize_keeps_costs(recording):
    def costs(*flags):
        return [(row["flops"], row["bytes"]) for row in report(recording, *flags)["rows"]]

    assert costs("--anonymize") == costs()


def test_json_holds_no_control_that_a_terminal_obeys(path, file):
    name = "a\u009b2J\u202eb\x7f"
    run(chain(name).save(path), "-o", file)
    for command in (["report", file, "--format", "json"], ["export", file, "--to", "chrome"]):
        text = opline(*command).stdout
        assert (
            text.isascii()
            and "\x7f" not in text
            and name in json.dumps(json.loads(text), ensure_ascii=False)
        )
