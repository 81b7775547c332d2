"""ONE, from PyPI: its programs, `opline run`, and the traces that it writes."""

import functools
import importlib.util
import json
import sys
from pathlib import Path

import pytest
from circle_schema.v0_10 import circle
from harness import (
    BUILD,
    ROOT,
    SANITIZED,
    members,
    not_when,
    opline,
    refused,
    report,
    row_named,
    run,
    shared,
)
from hosts import alone, assert_all_in_layers, host, recorded, unsanitized_only, with_symbol_renamed
from tflite_builder import SMALL_MODELS, Net, chain, convnet, loop

pytestmark = pytest.mark.asan

finds_backends = not_when(SANITIZED, "with the sanitizer's dlopen, ONE does not find its backends")

WIDE_FLOPS = 16 * 16 * 8 * (2 * 5 * 5 * 8 + 1)


@pytest.fixture(params=["1.30.0", "1.31.0"])
def version(request):
    return request.param


@pytest.fixture
def native(version):
    if version == "1.30.0":
        return Path(importlib.util.find_spec("onert").origin).parent / "native"
    if not (folder := ROOT / ".peers/wheels/onert/onert/native").exists():
        pytest.skip("the newer wheel of onert is missing: scripts/test installs it")
    return folder


@pytest.fixture
def settings(native):
    # A sanitizer intercepts dlopen, which then ignores the search path of the library that called.
    path = f"{native}:{native}/nnfw:{native}/nnfw/backend"
    return {"LD_LIBRARY_PATH": path, "NUM_THREADS": "1"}


@pytest.fixture
def program():
    native = Path(importlib.util.find_spec("onert").origin).parent / "native"
    return host("onert", f"-L{native}", "-lonert", "-Wl,--allow-shlib-undefined")


@pytest.fixture
def model(tmp_path):
    return convnet().save(tmp_path / "net.tflite")


@pytest.fixture
def record(file, program, settings):
    def every_run(*arguments, **more):
        recorded(file, program, *arguments, env=settings | more)
        return report(file, "--warmup", 0)

    return every_run


@pytest.fixture
def trace(program, settings, tmp_path):
    def of(*command):
        env = settings | {"TRACING_MODE": "1", "WORKSPACE_DIR": str(tmp_path)}
        result = alone(*command, env=env)
        assert result.returncode == 0, result.stderr
        return tmp_path / "trace.chrome.json"

    return of


def layer_rows(result):
    return {row["name"]: row for row in result["rows"] if row["kind"] == "layer"}


def package(folder, *models):
    (folder / "metadata").mkdir(parents=True)
    for name in models:
        convnet().save(folder / name)
    manifest = {"major-version": "1", "minor-version": "0", "patch-version": "0"}
    manifest |= {"models": models, "model-types": [name.split(".")[1] for name in models]}
    (folder / "metadata/MANIFEST").write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize("name", SMALL_MODELS)
def test_a_program_is_recorded_by_the_layers_of_its_file(record, tmp_path, version, name):
    net = SMALL_MODELS[name]()
    result = record(net.save(tmp_path / "m.tflite"), 7)
    assert_all_in_layers(result, 7)
    (warning,) = result["warnings"]
    assert result["source"]["runtime_version"] == version and "slowed 1 of these" in warning
    rows = layer_rows(result)
    assert {row["layers"][0]["index"]: name for name, row in rows.items()} == dict(
        enumerate(net.names)
    )
    assert {(row["calls"], row["backend"], row["link"]) for row in rows.values()} == {
        (7, "cpu", "exact")
    }
    assert all(row["flops"] is not None for row in rows.values())


@pytest.mark.parametrize("executor", ["Linear", "Dataflow", "Parallel"])
def test_each_executor(record, model, executor):
    result = record(model, 40, EXECUTOR=executor, BACKENDS="cpu;ruy", OP_BACKEND_Conv2D="ruy")
    assert_all_in_layers(result, 40)
    wide = row_named(result, "block/wide")
    assert (wide["backend"], wide["calls"], wide["flops"]) == ("ruy", 40, WIDE_FLOPS)
    assert row_named(result, "pool")["backend"] == "cpu"


@pytest.mark.parametrize("executor", ["Linear", "Parallel"])
def test_a_loop_holds_its_subgraphs(record, tmp_path, executor):
    result = record(loop(5).save(tmp_path / "loop.tflite"), 3, EXECUTOR=executor)
    assert_all_in_layers(result, 3)
    rows = layer_rows(result)
    assert {name: (row["id"], row["calls"]) for name, row in rows.items()} == {
        "loop": ("0:0", 3),
        "after": ("0:1", 3),
        "less": ("1:0", 18),
        "add": ("2:0", 15),
    }
    inside = rows["less"]["total_ns"] + rows["add"]["total_ns"]
    assert rows["loop"]["inclusive_ns"] >= rows["loop"]["total_ns"] + inside
    assert "backend-fallback" not in {finding["id"] for finding in result["findings"]}


def test_asynchronous_runs(record, model):
    result = record(model, 5, "async")
    assert_all_in_layers(result, 5)
    assert row_named(result, "block/wide")["calls"] == 5


def test_circle_from_a_file_a_buffer_and_a_package(record, tmp_path):
    model = convnet().save(tmp_path / "net.circle")
    for arguments in ([model, 2], [model, 2, "buffer"], [package(tmp_path / "p", "m.circle"), 2]):
        result = record(*arguments)
        assert_all_in_layers(result, 2)
        assert row_named(result, "block/wide")["flops"] == WIDE_FLOPS


def test_a_resized_model_does_not_get_the_costs_of_its_file(record, tmp_path):
    model = convnet(signature=[-1]).save(tmp_path / "net.tflite")
    assert row_named(record(model, 2, "batch=1"), "block/wide")["flops"] == WIDE_FLOPS
    result = record(model, 2, "batch=3")
    wide = row_named(result, "block/wide")
    assert (wide["flops"], wide["layers"][0]["outputs"][0]["shape"]) == (None, None)
    assert "other sizes" in result["warnings"][0]


def test_its_own_tracing_goes_on(record, model, tmp_path):
    assert_all_in_layers(record(model, 4, TRACING_MODE="1", WORKSPACE_DIR=str(tmp_path)), 4)
    assert report(tmp_path / "trace.chrome.json", "--warmup", 0)["runs"]["count"] == 4


def test_a_version_of_another_layout_runs_unharmed(record, model, native, tmp_path, version):
    core = native / "nnfw/libonert_core.so"
    other = with_symbol_renamed(core, "TracingObserver14handleJobBegin", tmp_path / "nnfw")
    (other / "backend").symlink_to(native / "nnfw/backend")
    result = record(model, 3, LD_LIBRARY_PATH=f"{other}:{other}/backend:{native}")
    assert (result["runs"]["count"], result["rows"]) == (3, [])
    assert f"does not know the layout of ONE {version}" in result["warnings"][0]


INFER = """
import sys, numpy, onert
session = onert.infer.session(sys.argv[1])
for _ in range(4):
    print(session.infer([numpy.ones((1, 16, 16, 3), "f")])[0].tolist())
"""
TRAIN = """
import sys, numpy
from onert.experimental import train
session = train.session(sys.argv[1], "train")
session.compile(train.optimizer.SGD(0.01), train.losses.MeanSquaredError(), [], batch_size=1)
for _ in range(3):
    step = session.train_step([numpy.ones((1, 16, 16, 3), "f")], [numpy.ones((1, 10), "f")])
    print(step["loss"], file=sys.stderr)
"""


@unsanitized_only
def test_from_python(file, model, native):
    recorded(file, sys.executable, "-c", INFER, model, env={"PYTHONPATH": str(native.parents[1])})
    result = report(file, "--warmup", 0)
    assert_all_in_layers(result, 4)
    assert row_named(result, "block/wide")["flops"] == WIDE_FLOPS


def assert_two_phases(read):
    forward, backward = (read("--warmup", 0, "--phase", one) for one in ("forward", "backward"))
    for result in (forward, backward):
        assert (result["runs"]["count"], result["accounting"]["unmapped_ns"]) == (3, 0)
        assert row_named(result, "block/wide")["calls"] == 3
    assert row_named(forward, "block/wide")["flops"] == WIDE_FLOPS
    assert row_named(backward, "block/wide")["flops"] is None
    for phase in ("forward", "backward"):
        counts = [read("--phase", phase, *more)["runs"]["count"] for more in ([], ["--warmup", 2])]
        assert counts == [2, 1]


@unsanitized_only
def test_training_has_two_phases(file, model, native):
    recorded(file, sys.executable, "-c", TRAIN, model, env={"PYTHONPATH": str(native.parents[1])})
    assert_two_phases(functools.partial(report, file))


@unsanitized_only
def test_so_has_its_trace(trace, model, native):
    file = trace("env", f"PYTHONPATH={native.parents[1]}", sys.executable, "-c", TRAIN, model)
    assert_two_phases(functools.partial(report, file, "--model", model))


@pytest.mark.parametrize("name", ["net.tflite", "net.circle"])
def test_a_trace_is_linked_to_its_model(trace, program, tmp_path, name):
    model = convnet().save(tmp_path / name)
    file = trace(program, model, 4)
    alone_row = row_named(report(file, "--warmup", 0), "@4 Conv2D")
    assert alone_row["layers"][0]["inputs"][1]["shape"] == [8, 5, 5, 8]
    result = report(file, "--warmup", 0, "--model", model)
    assert_all_in_layers(result, 4)
    wide = row_named(result, "block/wide")
    assert (wide["total_ns"], wide["flops"]) == (alone_row["total_ns"], WIDE_FLOPS)
    assert "the very file" in refused("report", file, "--model", convnet(3).save(model))


def test_a_trace_of_a_loop_advises_no_other_backend(trace, program, tmp_path):
    result = report(trace(program, loop().save(tmp_path / "loop.tflite"), 3))
    assert "builtin" in {row["backend"] for row in result["rows"]}
    assert "backend-fallback" not in {finding["id"] for finding in result["findings"]}


def test_the_summaries_point_to_the_trace(trace, program, model):
    folder = trace(program, model, 2).parent
    for name in ("trace.json", "trace.table.md"):
        assert "give trace.chrome.json" in refused("report", folder / name)


@finds_backends
def test_run_takes_each_kind_of_model(tmp_path, model, native, version):
    others = [convnet().save(tmp_path / "net.circle"), package(tmp_path / "p", "m.tflite")]
    for arguments in ([model, "--runtime", "onert"], *([other] for other in others)):
        result = run(*arguments, "--runtime-lib", native, runs=12)
        assert_all_in_layers(result, 12)
        assert (result["source"]["runtime_version"], result["runs"]["warmup"]) == (version, 1)
        assert row_named(result, "block/wide")["flops"] == WIDE_FLOPS
        assert result["overhead"] is not None


@finds_backends
def test_run_with_another_backend_and_batch(tmp_path):
    model = convnet(signature=[-1]).save(tmp_path / "net.circle")
    result = run(model, "--backend", "ruy", "--shape", "x=2x16x16x3")
    backends = [row_named(result, name)["backend"] for name in ("block/wide", "pool")]
    assert (backends, row_named(result, "block/wide")["flops"]) == (["ruy", "cpu"], None)


@finds_backends
def test_diff_against_litert(model):
    flags = ["--b-runtime", "onert", "--rounds", 2, "--threads", 1, "--format", "json"]
    result = json.loads(opline("diff", model, model, *flags).stdout)
    assert [result[side]["runtime"] for side in "ab"] == ["LiteRT", "onert"]


def test_what_run_cannot_take(tmp_path, model):
    assert "end its name with .tflite" in refused(
        "run", model.rename(tmp_path / "net.bin"), "--runtime", "onert"
    )
    assert "package of 2 models" in refused("run", package(tmp_path / "p", "a.tflite", "b.tflite"))
    (tmp_path / "p/metadata/MANIFEST").write_text("{")
    assert "not JSON" in refused("run", tmp_path / "p")
    assert "choose onert" in refused(
        "run", convnet().save(tmp_path / "net.circle"), "--runtime", "litert"
    )


def test_circles_own_operators_have_their_names(tmp_path):
    """Its schema's own numbers, in a layer that an SDK's step is named after."""
    own = {name: code for name, code in vars(circle.BuiltinOperator.BuiltinOperator).items()}
    own = {name: code for name, code in own.items() if isinstance(code, int) and code < 0}
    net = Net([1, 4])
    for name, code in own.items():
        net.op("ADD", name, [net.input])
        net.model.operatorCodes[-1].builtinCode = net.model.operatorCodes[
            -1
        ].deprecatedBuiltinCode = code
    events = [
        {"ph": "X", "name": name, "ts": 9 * i, "dur": 5, "pid": 1, "tid": 1}
        for i, name in enumerate(own)
    ]
    (tmp_path / "trace.json").write_text(json.dumps(events))
    result = report(tmp_path / "trace.json", "--model", net.save(tmp_path / "own.circle"))
    assert len(own) >= 8 and {row["name"]: row["type"] for row in result["rows"]} == {
        name: name for name in own
    }


@finds_backends
def test_a_model_from_its_own_converter():
    result = run(shared("data/on-device/models/tico.circle"))
    assert_all_in_layers(result, 3)
    assert len(layer_rows(result)) == 7 and all(members(row) for row in layer_rows(result).values())


def test_a_package_of_two_models_is_recorded_without_its_files(record, tmp_path, version):
    folder = package(tmp_path / "p", "a.tflite", "b.tflite")
    for name in "ab":
        chain(3).save(folder / f"{name}.tflite")
    manifest = json.loads((folder / "metadata/MANIFEST").read_text())
    manifest |= {"minor-version": "3", "pkg-inputs": ["0:0:0"], "pkg-outputs": ["1:0:0"]}
    manifest["model-connect"] = [{"from": "0:0:0", "to": ["1:0:0"]}]
    (folder / "metadata/MANIFEST").write_text(json.dumps(manifest))
    result = record(folder, 2)
    if version == "1.30.0":
        assert result["rows"] == [] and "does not trace this model" in result["warnings"][1]
        return
    assert {row["id"]: row["calls"] for row in result["rows"] if row["layers"]} == {
        f"{model}:{index}": 2 for model in range(2) for index in range(3)
    }
    assert "several models" in result["warnings"][0]


def test_a_recording_by_the_sdk_takes_a_model_too(file, tmp_path):
    opline("record", "-o", file, "--", BUILD / "examples/two_layers")
    net = Net([1, 256])
    net.op("RELU", "head/relu", [net.dense("head/dense", net.input, 256)])
    result = report(file, "--model", net.save(tmp_path / "m.tflite"))
    assert {row["name"]: row["flops"] for row in result["rows"]} == {
        "head/dense": 256 * (2 * 256 + 1),
        "head/relu": 256,
    }
    assert "the very file" in refused(
        "report", file, "--model", chain(2).save(tmp_path / "m.tflite")
    )
