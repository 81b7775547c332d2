"""Runs scripts in the environment that has PyTorch."""

import os
import textwrap

import pytest
from harness import BUILD, ROOT, SCRATCH, report
from hosts import alone, record

PRELUDE = "import sys, torch\nfrom torch import nn\nfrom torch_models import *\n"
SETTINGS = {
    "PYTHONPATH": f"{ROOT}/tests/e2e:{BUILD}/python",
    "TORCHINDUCTOR_CACHE_DIR": str(SCRATCH.parent / "inductor"),
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


def python_with_torch():
    python = ROOT / ".peers" / os.environ.get("OPLINE_TORCH", "torch") / "bin/python"
    if not python.exists():
        pytest.skip("PyTorch is missing: scripts/test --pytorch installs it")
    return python


def command_for(file, body, before_import=""):
    script = file.with_name("app.py")
    script.write_text(textwrap.dedent(before_import) + PRELUDE + textwrap.dedent(body))
    return python_with_torch(), script


def run_alone(file, body):
    """What it prints."""
    result = alone(*command_for(file, body), env=SETTINGS, cwd=file.parent)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_recorded(file, *parts):
    return record(file, *command_for(file, *parts), env=SETTINGS, cwd=file.parent).stdout


def recorded_unharmed(file, body, *flags):
    assert run_recorded(file, body) == run_alone(file, body)
    return report(file, *flags)


def share_of(result, is_wanted):
    """Of the operators' time."""
    rows = [row for row in result["rows"] if row["type"] != "Python"]
    return sum(row["total_ns"] for row in rows if is_wanted(row)) / sum(
        row["total_ns"] for row in rows
    )
