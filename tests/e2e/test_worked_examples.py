"""Runs the commands of docs/examples.md, on the published models that they name."""

import os
import re
import subprocess

import pytest
from harness import OPLINE, ROOT
from torch_host import python_with_torch

pytestmark = pytest.mark.pytorch

SECTIONS = (ROOT / "docs/examples.md").read_text().split("\n## ")[1:]
# What the page says of each, as far as it does not depend on the machine's speed.
SAID = [
    ["/encoder/layer.*/output/dense", "Outputs"],
    ["lm_head", "1x128x50257", "1x1x50257"],
    ["maxpool/max_pool2d", "bn1/batch_norm", "cosine similarity 1.0000"],
]


@pytest.mark.parametrize("number", range(3))
def test_an_example_ends_in_a_diff(number, tmp_path):
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", SECTIONS[number], re.M | re.S))
    commands = re.sub(r"opline diff(?= \S+\.(onnx|pt2))", "opline diff --rounds 2", commands)
    commands = re.sub(r"opline (run|record|diff) ", r"opline \1 --top 0 ", commands)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join(
        [str(OPLINE.parent), str(python_with_torch().parent), os.environ["PATH"]]
    )
    result = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", commands],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    assert [words for words in [*SAID[number], "Verdict"] if words not in result.stdout] == []
