"""Unmodified programs on LiteRT: Python's Interpreter and CompiledModel, and libLiteRt.so."""

import json
import re
import sys
import textwrap

import pytest
from harness import ROOT, members, opline, report, row_named, shared, within_reach
from hosts import alone, assert_all_in_layers, record, recorded, unsanitized_only
from litert_hosts import WHEEL, c_program, tanh_delegate
from test_litert import linked_share
from test_litert_calls import output_shape, selecting, sign
from tflite_builder import Net, cnn, loop

pytestmark = unsanitized_only

PRELUDE = """
import hashlib, sys, threading
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate
path = sys.argv[1]
random = np.random.default_rng(0)

def show(array):
    print(hashlib.sha256(array.tobytes()).hexdigest())

def invoke(interpreter, times=1):
    interpreter.allocate_tensors()
    for _ in range(times):
        for one in interpreter.get_input_details():
            interpreter.set_tensor(one["index"], random.random(one["shape"]).astype(one["dtype"]))
        interpreter.invoke()
        for one in interpreter.get_output_details():
            show(interpreter.get_tensor(one["index"]))
"""

COMPILED = """
from ai_edge_litert.compiled_model import CompiledModel
model = CompiledModel.{}
for _ in range(4):
    for position in range(model.get_num_signatures()):
        inputs = model.create_input_buffers(position)
        outputs = model.create_output_buffers(position)
        inputs[0].write(random.random(32, np.float32))
        {}
        show(outputs[0].read(10, np.float32))
"""
BY_INDEX = "model.run_by_index(position, inputs, outputs)"
BY_NAME = "model.run_by_name(('long', 'short')[position], {'in0': inputs[0]}, {'out0': outputs[0]})"
HEAVY_FLOPS = 32 * 32 * 32 * (2 * 81 * 32 + 1)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.tflite"


def record_script(file, model, body, env=None):
    """The script must print the same, on both streams, as it does alone."""
    script = file.with_name("script.py")
    script.write_text(PRELUDE + textwrap.dedent(body))
    expected = alone(sys.executable, script, model, env=env)
    assert expected.returncode == 0, expected.stderr
    result = record(file, sys.executable, script, model, env=env)
    own_errors = re.split(r"^(?:Model  |Pipeline  |opline: )", result.stderr, flags=re.MULTILINE)[0]
    assert result.stdout == expected.stdout
    assert re.sub(r"0x\w+", "", own_errors) == re.sub(r"0x\w+", "", expected.stderr)
    return within_reach(report(file))


def assert_is_cnn(result, runs):
    assert_all_in_layers(result, runs)
    assert (result["source"]["runtime"], result["warnings"]) == ("LiteRT", [])
    heavy = row_named(result, "block1/wide")
    assert (heavy["flops"], heavy["calls"]) == (HEAVY_FLOPS, runs)
    assert heavy is max(result["rows"], key=lambda row: row["per_run"]["min_ns"])
    assert row_named(result, "middle/norm")["backend"] == "CPU"


def with_signatures():
    net = Net([16, 32])
    net.dense("long/dense", net.input, 64)
    sign(net, "long")
    x = net.dense("short/dense", net.subgraph("second", [1, 32]), 16)
    net.op("L2_NORMALIZATION", "short/norm", [x], None, "L2Norm")
    sign(net, "short", 1)
    return net


def assert_has_signatures(file, runs):
    for key, names in (("long", {"long/dense"}), ("short", {"short/dense", "short/norm"})):
        result = report(file, "--select-model", f"model.tflite:{key}")
        assert_all_in_layers(result, runs)
        assert {row["name"] for row in result["rows"]} == names


@pytest.mark.parametrize(
    ("arguments", "name", "backend"),
    [
        ("path, num_threads=2", "model.tflite", "XNNPACK"),
        ("model_content=open(path, 'rb').read()", "(from memory)", "XNNPACK"),
        ("path, experimental_op_resolver_type=OpResolverType(3)", "model.tflite", "CPU"),
    ],
)
def test_an_interpreter(file, model, arguments, name, backend):
    result = record_script(file, cnn().save(model), f"invoke(Interpreter({arguments}), 5)")
    assert_is_cnn(result, 4)
    assert result["models"][0]["name"] == name
    assert row_named(result, "block1/wide")["backend"] == backend
    assert result["source"]["properties"]["threads"] == ("2" if "threads" in arguments else "1")


def test_an_older_wheel(file, model):
    wheel = ROOT / ".peers/wheels/litert1"
    if not wheel.is_dir():
        pytest.skip("scripts/test installs it")
    body = "invoke(Interpreter(path), 3)"
    result = record_script(file, cnn().save(model), body, {"PYTHONPATH": str(wheel)})
    assert_all_in_layers(result, 2)
    assert result["source"]["runtime_version"] == "1.4.0"
    assert row_named(result, "block1/wide")["backend"] == "XNNPACK"


def test_a_public_model(file):
    model = shared("data/models/mobilenet_v2_quantized_1x3x224x224.tflite")
    result = record_script(file, model, "invoke(Interpreter(path), 4)")
    assert linked_share(result) >= 0.95 and result["warnings"] == []


def test_a_single_run_has_its_steps(file, model):
    assert_is_cnn(record_script(file, cnn().save(model), "invoke(Interpreter(path))"), 1)


def test_steps_have_nanoseconds_and_a_concatenation_is_one(file, model):
    net = Net([1, 4])
    parts = [net.dense(f"part{i}", net.input, 4) for i in range(3)]
    x = net.op("CONCATENATION", "join", parts, [1, 12], "Concatenation", axis=1)
    net.op("TANH", "last", [net.dense("heavy", x, 65536)])
    result = record_script(file, net.save(model), "invoke(Interpreter(path), 50)")
    assert_all_in_layers(result, 49)
    assert {row["calls"] for row in result["rows"]} == {49}
    least = {row["name"]: row["per_run"]["min_ns"] for row in result["rows"]}
    assert all(least.values()) and any(one % 1000 for one in least.values())
    assert least["join"] < least["heavy"]
    assert row_named(result, "part0")["flops_per_second"] is not None


def test_signatures_are_models_of_their_own(file, model):
    body = """
    interpreter = Interpreter(path)
    for _ in range(4):
        for key, rows in (("long", 16), ("short", 1)):
            run = interpreter.get_signature_runner(key)
            show(run(in0=random.random((rows, 32), np.float32))["out0"])
    """
    record_script(file, with_signatures().save(model), body)
    assert_has_signatures(file, 3)


@pytest.mark.parametrize(("batches", "shape"), [((3, 3), 3), ((1, 2, 3, 1), None)])
def test_resized_inputs_never_get_the_cost_of_other_shapes(file, model, batches, shape):
    body = f"""
    interpreter = Interpreter(path)
    for batch in {batches}:
        interpreter.resize_tensor_input(0, [batch, 32, 32, 3])
        invoke(interpreter, 2)
    """
    result = record_script(file, cnn(signature=[-1]).save(model), body)
    assert_all_in_layers(result, 2 * len(batches) - 1)
    assert output_shape(result, "middle/norm") == [shape, 32, 32, 32]
    assert row_named(result, "block1/wide")["flops"] is None
    assert report(file, "--dim", "x.0=3")["runs"]["count"] == (3 if shape else 2)


def test_a_size_that_depends_on_values_is_unknown_once_it_varies(file, model):
    result = record_script(file, selecting().save(model), "invoke(Interpreter(path), 10)")
    assert output_shape(result, "places") == [None, 1]


def test_a_loop_has_the_steps_of_its_body(file, model):
    result = record_script(file, loop().save(model), "invoke(Interpreter(path), 4)")
    assert_all_in_layers(result, 3)
    assert (row_named(result, "loop")["calls"], row_named(result, "add")["calls"]) == (3, 15)


def test_a_delegate_of_the_programs_with_resizing(file, model):
    net = Net([1, 64], signature=[-1])
    x = net.op("TANH", "squash", [net.dense("before", net.input, 64)])
    net.op("L2_NORMALIZATION", "norm", [net.dense("after", x, 64)], None, "L2Norm")
    body = f"""
    interpreter = Interpreter(path, experimental_delegates=[load_delegate("{tanh_delegate()}")])
    for batch in (1, 4, 2):
        interpreter.resize_tensor_input(0, [batch, 64])
        invoke(interpreter, 2)
    """
    result = record_script(file, net.save(model), body)
    assert_all_in_layers(result, 5)
    assert {row["name"]: (row["backend"], row["calls"]) for row in result["rows"]} == {
        "before": ("XNNPACK", 5),
        "squash": ("TanhDelegate", 5),
        "after": ("XNNPACK", 5),
        "norm": ("CPU", 5),
    }


def test_interpreters_on_several_threads_and_one_after_another(file, model):
    body = """
    def work():
        for _ in range(3):
            interpreter = Interpreter(path)
            interpreter.allocate_tensors()
            for _ in range(5):
                interpreter.invoke()
    threads = [threading.Thread(target=work) for _ in range(3)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    """
    record_script(file, cnn(heavy=None).save(model), body)
    result = report(file, "--warmup", 0)
    assert result["complete"] and sum(one["runs"] for one in result["models"]) == 45


def test_errors_read_as_before_and_failed_runs_do_not_count(file, model):
    net = Net([1])
    net.graph.tensors[net.input].type = 2
    net.op("GATHER", "pick", [net.weight(4), net.input], [1], "Gather")
    body = """
    import traceback
    def attempt(call):
        try:
            call()
        except Exception:
            traceback.print_exc()
    attempt(lambda: Interpreter("missing.tflite"))
    attempt(lambda: Interpreter(model_content=b"no model at all"))
    attempt(lambda: Interpreter(model_content=["no", "bytes"]))
    interpreter = Interpreter(path)
    attempt(interpreter.invoke)
    interpreter.allocate_tensors()
    for index in (0, 1, 99, 2):
        interpreter.set_tensor(0, np.array([index], np.int32))
        attempt(interpreter.invoke)
    """
    result = record_script(file, net.save(model), body)
    assert row_named(result, "pick")["calls"] == result["runs"]["count"] == 2


@pytest.mark.parametrize("load", ["from_file(path)", "from_buffer(open(path, 'rb').read())"])
def test_a_compiled_model_in_python(file, model, load):
    assert_is_cnn(record_script(file, cnn().save(model), COMPILED.format(load, BY_INDEX)), 3)


def test_a_compiled_models_signatures_by_name(file, model):
    record_script(file, with_signatures().save(model), COMPILED.format("from_file(path)", BY_NAME))
    assert_has_signatures(file, 3)


@pytest.mark.parametrize("words", [[], ["buffer", "async"], ["descriptor"]])
def test_the_shared_library(file, model, words):
    result = recorded(file, c_program(), cnn().save(model), 4, *words)
    assert_is_cnn(result, 3)
    assert result["source"]["runtime_version"] in str(*WHEEL.parent.glob("ai_edge_litert-*"))


def test_the_shared_library_with_signatures_and_resizing(file, model):
    recorded(file, c_program(), with_signatures().save(model), 5, "batch=2", "batch=5")
    assert_has_signatures(file, 4)
    assert (
        row_named(report(file, "--select-model", "model.tflite:long"), "long/dense")["flops"]
        is None
    )


def test_the_programs_own_profiler_keeps_its_events(file, model):
    result = recorded(file, c_program(), cnn().save(model), 4, "profiler")
    assert_all_in_layers(result, 3)
    assert "slowed" in " ".join(result["warnings"])


def test_a_compiled_model_without_xnnpack_says_what_it_lacks(file, model):
    result = recorded(file, c_program(), cnn().save(model), 4, "builtin")
    assert (result["runs"]["count"], result["rows"]) == (3, [])
    assert "have no steps" in " ".join(result["warnings"])


def test_a_library_whose_clock_is_not_seen_has_whole_partitions(file, model, tmp_path):
    """Its import of the clock is turned into that of a function with the same parameters."""
    data = (WHEEL / "libLiteRt.so").read_bytes()
    (tmp_path / "libLiteRt.so").write_bytes(
        data.replace(b"\0clock_gettime\0", b"\0clock_getres\0\0")
    )
    env = {"LD_LIBRARY_PATH": str(tmp_path)}
    result = recorded(file, c_program(), cnn().save(model), 4, env=env)
    assert_all_in_layers(result, 3)
    assert "one step" in " ".join(result["warnings"]) and len(result["rows"]) == 3
    assert any("block1/wide" in members(row) and len(members(row)) > 9 for row in result["rows"])


def test_a_runs_overhead_is_interleaved(model):
    result = json.loads(opline("run", cnn().save(model), "--runs", 20, "--format", "json").stdout)
    assert (
        result["overhead"]["interleaved"] and result["source"]["properties"]["timer"] == "node hook"
    )
