"""Costs are for the shapes of the runs that count, whatever the file or the warm-up says."""

import sys

import onnx
import pytest
from builder import BOOL, INT64, Net, value
from harness import report, row_named, run
from hosts import record
from python_host import PRELUDE

CONVOLUTION = 2 * 16 * 32 * 32 * 16 * 9
SESSION = "session = ort.InferenceSession(path, options)\n"


def declare(path, **shapes):
    model = onnx.load(path)
    model.graph.value_info.extend(value(name, shape) for name, shape in shapes.items())
    onnx.save(model, path)
    return path


def opened_afterwards(path, batch):
    """Its inner shapes are still those of a batch of one."""
    net, stale = Net(x=[batch, 16, 32, 32]), [1, 16, 32, 32]
    y = net.conv("second", net.op("Relu", "relu", net.conv("first", "x", 16, 16, 3)), 16, 16, 3)
    return declare(net.save(path, value(y, stale)), t0=stale, t1=stale)


@pytest.mark.asan
@pytest.mark.parametrize("timer", [[], ["--no-hook"]])
def test_stale_shapes_in_the_file(path, timer):
    row = row_named(run(opened_afterwards(path, "n"), "--dim", "n=8", *timer), "first")
    assert (row["flops"], row["bytes"]) == (8 * (CONVOLUTION + 16 * 32 * 32), 1_057_792)
    assert [layer["outputs"][0]["shape"] for layer in row["layers"]] == [[8, 16, 32, 32]] * 2


def test_stale_shapes_do_not_stand_in_for_those_that_vary(python, path):
    script = "for n in 1, 1, 2, 3: session.run(None, {'x': np.ones((n, 16, 32, 32), 'f')})"
    result = python(opened_afterwards(path, "n"), SESSION + script)
    assert row_named(result, "second")["flops"] == (1 + 2 + 3) / 3 * CONVOLUTION


def test_sound_shapes_in_the_file_fill_in_what_no_run_shows(python, path):
    net = Net(x=["n", 8])
    net.op("MatMul", "head", net.op("Einsum", "pool", "x", equation="ij->j"), net.weight(8, 4))
    script = "for n in 1, 2, 3: session.run(None, {'x': np.ones((n, 8), 'f')})"
    result = python(declare(net.save(path), t0=[8]), SESSION + script)
    assert row_named(result, "head")["flops"] == 2 * 8 * 4


@pytest.mark.parametrize("declared", [{}, {"t0": [1, 256]}])
def test_shapes_that_follow_from_values(python, path, declared):
    net = Net(x=[100, 256], keep=([100], BOOL))
    net.op("MatMul", "head", net.op("Compress", "select", "x", "keep", axis=0), net.weight(256, 8))
    script = """for kept in 1, 100, 30, 20:
    session.run(None, {'x': np.ones((100, 256), 'f'), 'keep': np.arange(100) < kept})"""
    result = python(declare(net.save(path), **declared), SESSION + script)
    assert row_named(result, "head")["flops"] == 2 * (100 + 30 + 20) / 3 * 256 * 8


def test_a_warm_up_of_another_size(python, path):
    net = Net(x=["n", 64])
    net.op("Tanh", "tanh", net.linear("dense", "x", 64, 64))
    script = "for n in 1, 512, 512, 512: session.run(None, {'x': np.ones((n, 64), 'f')})"
    result = python(net.save(path), SESSION + script)
    assert sum(row["flops"] for row in result["rows"]) == 512 * 64 * (2 * 64 + 2)


@pytest.mark.asan
def test_the_last_seconds_have_the_shapes_that_were_read_before_them(file, path):
    net = Net(x=["n", 8])
    net.op("MatMul", "head", "x", net.weight(8, 4))
    script = """
def run(sizes):
    for n in sizes: session.run(None, {'x': np.ones((n, 8), 'f')})
run(range(1, 50))
import time; time.sleep(4)
run([37, 12, 44])"""
    command = [sys.executable, "-c", PRELUDE + SESSION + script, net.save(path)]
    record(file, *command, flags=["--keep-last", "2s"])
    result = report(file, "--warmup", 0)
    assert result["runs"]["count"] == 3
    assert row_named(result, "head")["flops"] == 2 * (37 + 12 + 44) / 3 * 8 * 4


def loop(path, grows=False, declared=None):
    inner = Net("in_", i=([], INT64), go=([], BOOL), v=declared)
    go = value(inner.op("Identity", "go", "go"), [], BOOL)
    carried = inner.op("Concat", "grow", "v", "v", axis=0) if grows else "v"
    body = inner.graph(go, inner.op("MatMul", "step", carried, inner.weight(16, 16)))
    net = Net(x=[2, 16], rounds=([], INT64))
    net.op("Sin", "after", net.op("Loop", "loop", "rounds", "", "x", body=body))
    return net.save(path)


@pytest.mark.asan
@pytest.mark.parametrize("timer", [[], ["--no-hook"]])
def test_a_loops_body_counts_in_each_round(path, timer):
    result = run(loop(path), "--input", "rounds=5", *timer)
    step = row_named(result, "step")
    assert (step["flops"], step["bytes"]) == (5 * 2 * 32 * 16, 5 * 4 * (2 * 32 + 256))
    assert row_named(result, "loop")["flops"] == 0


@pytest.mark.parametrize("declared", [None, [2, 16]])
def test_a_body_that_grows_has_no_cost(path, declared):
    step = row_named(run(loop(path, True, declared), "--input", "rounds=4"), "step")
    assert (step["flops"], step["bytes"], step["bound"]) == (None, None, None)


@pytest.mark.parametrize("grows", [False, True])
def test_a_program_chooses_the_number_of_rounds(python, path, grows):
    script = """for rounds in 1, 2, 3, 7:
    session.run(None, {'x': np.ones((2, 16), 'f'), 'rounds': np.array(rounds)})"""
    result = python(loop(path, grows), SESSION + script)
    flops = [row_named(result, name)["flops"] for name in ("step", "after")]
    assert flops == ([None, None] if grows else [4 * 2 * 32 * 16, 32])


def test_a_scan_and_a_branch_cost_what_is_inside_them(path):
    inner = Net("in_", state=[1, 16], item=[1, 16])
    total = inner.op(
        "Mul", "mix", inner.op("MatMul", "step", "state", inner.weight(16, 16)), "item"
    )
    net = Net(x=[1, 16], items=[10, 1, 16], choice=([], BOOL))
    last = net.op("Scan", "scan", "x", "items", body=inner.graph(total), num_scan_inputs=1)
    branches = {}
    for name in ("then", "else"):
        branch = Net(name)
        branches[f"{name}_branch"] = branch.graph(branch.op("Sin", name, last))
    net.op("If", "if", "choice", **branches)
    rows = run(net.save(path))["rows"]
    assert sum(row["flops"] for row in rows) == 10 * (2 * 256 + 16) + 16
