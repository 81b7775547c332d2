"""--runtime, and how a model file's format is told."""

import json
import shutil

import pytest
import tflite_builder
from harness import opline, refused, run

pytestmark = pytest.mark.asan


@pytest.fixture
def tflite(tmp_path):
    return tflite_builder.cnn().save(tmp_path / "cnn.tflite")


def test_the_named_runtime_is_the_one_that_the_file_gets_anyway(cnn, tflite):
    for file, name, spelt in [(cnn, "onnxruntime", "onnxruntime"), (tflite, "litert", "LiteRT")]:
        assert run(file)["source"]["runtime"] == spelt
        assert run(file, "--runtime", name)["source"]["runtime"] == spelt


@pytest.mark.parametrize("verb", ["run", "tune", "diff"])
def test_a_runtime_that_cannot_take_the_file_says_which_can(cnn, verb):
    files = [cnn, cnn] if verb == "diff" else [cnn]
    message = refused(verb, *files, "--runtime", "llama")
    assert "'llama' cannot run" in message and "ONNX" in message and "choose onnxruntime" in message
    assert "llama, onert, onnxruntime" in refused(verb, *files, "--runtime", "caffe")


def test_a_sweep_heeds_it_too(tflite):
    flags = ["--sweep", "threads=1,2", "--runtime", "onnxruntime"]
    assert "choose litert" in refused("tune", tflite, *flags)


def test_tune_says_which_runtimes_have_remedies(tflite):
    message = refused("tune", tflite, "--runtime", "litert")
    assert "for ONNX Runtime, and none for LiteRT" in message


def test_each_side_of_a_diff_can_have_its_own(cnn, tflite):
    flags = ["--threads", 1, "--rounds", 2, "--format", "json"]
    both = ["--runtime", "onnxruntime"]
    assert "--b-runtime" in refused("diff", cnn, tflite, *both, *flags)
    # The library is A's alone, as LiteRT could not load it.
    library = run(cnn)["source"]["properties"]["runtime_library"]
    flags += ["--runtime-lib", library]
    for choice in ([], [*both, "--b-runtime", "litert"]):
        result = json.loads(opline("diff", cnn, tflite, *flags, *choice).stdout)
        assert [result[side]["runtime"] for side in "ab"] == ["onnxruntime", "LiteRT"]


def test_profiles_take_no_runtime(recording):
    for flag in ("--runtime", "--b-runtime"):
        assert f"{flag} is for models" in refused("diff", recording, recording, flag, "litert")


def test_content_decides_the_format_before_the_name(cnn, tflite, tmp_path):
    assert run(shutil.copy(cnn, tmp_path / "weights"))["source"]["runtime"] == "onnxruntime"
    assert run(shutil.copy(tflite, tmp_path / "wrong.onnx"))["source"]["runtime"] == "LiteRT"


def test_an_unknown_file_is_taken_for_no_format(cnn, recording, tmp_path):
    file = tmp_path / "model.pt"
    for content, message in [
        (
            b"PK\3\4 an archive",
            "opline knows (Circle, ETRecord, genai, GGUF, nnpackage, ONNX, OpenVINO IR, "
            "torch.export, ExecuTorch, TFLite)",
        ),
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (cnn.read_bytes()[:100], "cut off"),
        (b"\x14\0\0\0ORTM", "no whole .ort model"),
    ]:
        file.write_bytes(content)
        assert message in refused("run", file)
        assert message in refused("report", recording, "--model", file)
