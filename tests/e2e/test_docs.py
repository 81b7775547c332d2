"""Runs the examples of the README and the docs, among files with the names that they use."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import foreign
import onnxruntime
import pytest
import test_acl
import test_litert
from builder import Net
from decoder_builder import Decoder
from gguf_builder import llama
from harness import BUILD, OPLINE, ROOT, conda, run
from hosts import host
from openvino_host import wheel
from tflite_builder import Net as TfLiteNet

# The worked examples need published models, and have tests of their own.
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/examples.md"})]
# They set up the very tests, or need a service, a GPU or PyTorch.
NOT_RUN = re.compile(
    r"scripts/|source \.venv|pip install|git worktree|gh pr|-- trtexec|\.pt[2e]|\.etrecord|webgpu"
    r"|opline (top|snapshot)|^pprof"
)
APP = """
import numpy, onnxruntime
inputs = {"x": numpy.ones((1, 16, 64), "f")}
onnxruntime.InferenceSession("model.onnx").run(None, inputs)
"""


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    home = tmp_path_factory.mktemp("docs")
    for name, length in [("open", "seq"), ("fixed", 16)]:
        net = Net(x=[1, length, 64])
        net.op("Relu", "/relu", net.linear("/dense", "x", 64, 256))
        net.save(home / f"{name}.onnx")
    Decoder().save(home / "decoder.onnx")
    for name in ("run", "monday", "friday"):
        run(home / "fixed.onnx", "-o", home / f"{name}.opline")
    net = TfLiteNet([1, 8, 8, 4])
    net.conv("conv", net.input, 4, 3)
    net.save(home / "model.tflite")
    net.save(home / "model.circle")
    tracing = {**os.environ, "TRACING_MODE": "1", "WORKSPACE_DIR": str(home)}
    infer = "import onert, numpy; onert.infer.session('model.tflite').infer([numpy.ones(%s, 'f')])"
    subprocess.run(
        [sys.executable, "-c", infer % "(1, 8, 8, 4)"], cwd=home, env=tracing, check=True
    )
    for name, kind in [("model", "F16"), ("f16", "F16"), ("q4_k_m", "Q4_0")]:
        llama(home / f"{name}.gguf", 1, 64, kind)
    texts = {
        "app.py": APP,
        "serve.py": APP,
        "trace.json": foreign.kineto(),
        "profile.json": foreign.trtexec(),
        "layers.json": json.dumps(
            {"Layers": [foreign.TRT_COPY, foreign.TRT_FUSED, foreign.TRT_FOREIGN, "idle"]}
        ),
        "benchmark.log": test_litert.benchmark_log(("CONV_2D", "[conv]:0")),
        "net.json": test_acl.sample(test_acl.WALL | test_acl.SCHEDULER),
    }
    for name, text in texts.items():
        (home / name).write_text(text)
    (home / "trace.json.gz").write_bytes(gzip.compress(texts["trace.json"].encode()))
    script(home / "adb", "cat benchmark.log")
    script(home / "benchmark_graph_net", f"cat <<'END'\n{foreign.acl_pretty()}END")
    script(home / "graph_mobilenet", f"exec {BUILD}/examples/two_layers")
    script(home / "app", f"exec {host('armnn', '-larmnn')} 3")
    links = {
        "build": BUILD,
        "examples": ROOT / "examples",
        "new": Path(onnxruntime.__file__).parent,
    }
    for name, target in links.items():
        (home / name).symlink_to(target)
    return home


def as_script(language, code):
    if language == "yaml":
        code = "\n".join(re.findall(r"run: (.*)", code))
    lines = [line for line in code.splitlines() if not NOT_RUN.search(line)]
    text = "\n".join(lines).replace("PROFILE.json", "onnxruntime_profile_*.json")
    # What would wait for Ctrl-C or take minutes is cut short, and a gate need not pass.
    text = text.replace("opline listen", "opline listen --duration 10ms")
    text = re.sub(r"opline (tune|diff)(?= \S+\.(onnx|tflite|gguf))", r"opline \1 --rounds 2", text)
    return re.sub(r"(--fail-on 5%[^#\n]*)", r"\1 || [[ $? = [14] ]] ", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of(page, files, network, tmp_path):
    home = shutil.copytree(files, tmp_path / "home", symlinks=True)
    blocks = re.findall(r"^```(sh|python|cpp|yaml)\n(.*?)^```", page.read_text(), re.M | re.S)
    places = [home, OPLINE.parent, Path(sys.executable).parent, conda("llama") / "bin"]
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    if page.stem == "openvino":
        env |= wheel()
    env["PATH"] = os.pathsep.join([*map(str, places[:3]), env["PATH"], str(places[3])])
    (tmp_path / "base").symlink_to(home)
    for language, code in blocks:
        # An example that says nothing of the length means a model that has it fixed.
        model = "open.onnx" if "seq" in code or language == "python" else "fixed.onnx"
        for name in ("model", "changed", "model_int8", "a", "b"):
            shutil.copy(home / model, home / f"{name}.onnx")
        if language == "python":
            command = [sys.executable, "-c", APP + code]
        elif language == "cpp" and "int main" in code:
            (home / "app.cc").write_text(code)
            continue
        elif language == "cpp":
            names = ("opline/opline.hpp", "armnn/ArmNN.hpp", "cstdio", "thread")
            headers = "".join(f"#include <{name}>\n" for name in names)
            (home / "part.cc").write_text(f"{headers}void Part() {{\n{code}}}\n")
            command = ["c++", "-fsyntax-only", f"-I{ROOT}/include", "part.cc"]
        else:
            command = ["bash", "-exo", "pipefail", "-c", as_script(language, code)]
        result = subprocess.run(
            [*network.enter, *command], cwd=home, env=env, capture_output=True, timeout=280
        )
        assert result.returncode == 0, result.stderr.decode(errors="replace")[-2000:]


def test_links_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_completion_knows_verbs_flags_and_choices():
    def complete(*words):
        code = f'source <({OPLINE} completion); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
        code += '_opline; echo "${COMPREPLY[@]}"'
        return subprocess.check_output(
            ["bash", "-c", code, "-", "opline", *words], text=True
        ).split()

    assert complete("re") == ["record", "report"]
    assert complete("run", "model.onnx", "--pr") == ["--prompt-tokens"]
    assert complete("diff", "--b-runtime", "l") == ["litert", "llama"]
    assert complete("export", "--to", "p") == ["perfetto", "pprof"]
    assert complete("run", "mod") == []  # Which leaves it to bash, for files.
