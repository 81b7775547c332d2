"""Runs models and scripts on OpenVINO's wheel."""

import sys
import textwrap

import pytest
from harness import ROOT, report, run, within_reach
from hosts import alone, recorded

WHEEL = ROOT / ".peers/wheels/benchmark_app"
PRELUDE = """
import hashlib, sys
sys.modules["openvino.tools.ovc"] = None  # It has telemetry.
import numpy as np, openvino as ov
core, path = ov.Core(), sys.argv[1]
SETTINGS = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
def show(results):
    print([hashlib.sha256(one.tobytes()).hexdigest() for one in results.values()])
def ones(*shape):
    return [np.ones(shape, "f4")]
"""


def wheel(name=WHEEL.name):
    place = WHEEL.with_name(name)
    if not place.exists():
        pytest.skip("scripts/test could not install OpenVINO's wheel")
    return {"PYTHONPATH": str(place)}


def command(model, body):
    return sys.executable, "-c", PRELUDE + textwrap.dedent(body), model


def script_alone(model, body):
    result = alone(*command(model, body), env=wheel())
    assert result.returncode == 0, result.stderr


def script(file, model, body, env=None):
    """The report. The script must print the same without opline."""
    recorded(file, *command(model, body), env=wheel() | (env or {}))
    return within_reach(report(file))


def run_on_openvino(model, *flags, backend="cpu-f32", env=None, **options):
    flags = ("--runtime", "openvino", "--backend", backend, *flags)
    return run(model, *flags, env=wheel() | (env or {}), **options)


def as_ir(model):
    script_alone(model, "ov.save_model(core.read_model(path), path + '.xml', False)")
    return model.with_name(model.name + ".xml")
