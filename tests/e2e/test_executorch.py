"""ExecuTorch's wheel: programs under `record`, and files under `run`."""

import json
import shutil

import pytest
from harness import ROOT, opline, refused, report, row_named, run, within_reach
from hosts import alone, host, record, recorded
from torch_host import SETTINGS, python_with_torch

pytestmark = pytest.mark.pytorch

WHEEL = ROOT / ".peers/wheels/executorch"
ENVIRONMENT = SETTINGS | {"PYTHONPATH": f"{WHEEL}:{SETTINGS['PYTHONPATH']}"}
LIBRARY = ("--runtime-lib", WHEEL / "executorch")
PROGRAM = """
import hashlib, threading, torch
from executorch.runtime import Runtime
load = lambda file, method="forward": Runtime.get().load_program(file).load_method(method)
show = lambda outputs: print(hashlib.sha256(outputs[0].numpy().tobytes()).hexdigest())
torch.manual_seed(0)
for _ in range(2):
    small = load("small.pte")
    for _ in range(5):
        show(small.execute([torch.randn(1, 3, 32, 32)]))
try:
    small.execute([torch.ones(1)])
except ValueError:
    print("refused")
branching, encode = load("methods.pte"), load("methods.pte", "encode")
for sign in (1, 1, -1, 1, -1):
    show(branching.execute([sign * torch.ones(2, 8)]))
for length in (3, 3, 9, 9, 9):
    show(encode.execute([torch.randn(1, length, 8)]))
show(load("int8.pte").execute([torch.randn(1, 3, 32, 32)]))
"""


def in_python(folder, *arguments):
    if not WHEEL.exists():
        pytest.skip("ExecuTorch is missing: scripts/test --pytorch installs it")
    result = alone(python_with_torch(), *arguments, env=ENVIRONMENT, cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


def exported(folder, *names):
    in_python(folder, ROOT / "tests/e2e/executorch_models.py", *names)
    return folder


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return exported(
        tmp_path_factory.mktemp("executorch"), "small", "wide", "methods", "joined", "int8"
    )


def run_named(made, name, *flags, **options):
    return run(
        made / f"{name}.pte", *LIBRARY, "--model", made / f"{name}.etrecord", *flags, **options
    )


def modules(result):
    return {
        row["name"]: [layer["module"] for layer in row["layers"]]
        for row in result["rows"]
        if row["kind"] == "layer"
    }


SMALL = {
    "stem.0/convolution": ["stem.0", "stem.1", "stem.2"],
    "norm/native_group_norm": ["norm"],
    "head.0/linear": ["head.0", "head.1"],
    "head.2/linear": ["head.2"],
}


def test_run_has_the_authors_modules_and_the_files_costs(made, file):
    result = run_named(made, "small", "-o", file)
    assert modules(result) == SMALL == modules(report(file))
    assert result["warnings"] == [] and result["accounting"]["unmapped_ns"] == 0
    convolution = row_named(result, "stem.0/convolution")
    assert convolution["flops"] == 7200 * (2 * 27 + 1)
    assert convolution["bytes"] == 4 * (3 * 32 * 32 + 8 * 27 + 8 + 7200)
    assert convolution["layers"][0]["source"].startswith("executorch_models.py:")
    assert row_named(result, "norm/native_group_norm")["backend"] == "CPU"
    assert {row["serves"] for row in result["rows"] if "Transpose" in row["name"]} == {
        convolution["id"]
    }
    # XNNPACK's own times are whole microseconds.
    assert any(row["total_ns"] % 1000 for row in result["rows"] if row["backend"] == "XNNPACK")


def test_a_dump_has_the_same_modules(made):
    assert modules(report(made / "small.etdp", "--model", made / "small.etrecord")) == SMALL


def test_a_concatenation_and_a_lone_batch_norm_are_one_row_each(made):
    result = run_named(made, "joined", runs=5)
    assert row_named(result, "cat")["calls"] == row_named(result, "head.2/linear")["calls"] == 5
    for one in (result, report(made / "joined.etdp", "--model", made / "joined.etrecord")):
        assert modules(one)["norm/_native_batch_norm_legit_no_training"] == ["norm"]
        assert modules(one)["sigmoid"] == [None]


def test_quantized_weights_count_as_stored(made):
    row = row_named(run_named(made, "int8"), "head.2/linear")
    assert row["bytes"] == 240 * 16 + 16 * 4 + 4 * 4 + 240 * 4


def test_another_models_record_is_not_used(made, file):
    run(made / "small.pte", *LIBRARY, "-o", file)
    for other in ("wide", "methods", "int8"):
        assert "saved with this .pte" in refused(
            "report", file, "--model", made / f"{other}.etrecord"
        )
    result = run(made / "small.pte", *LIBRARY, "--model", made / "wide.etrecord")
    assert "is another in the ETRecord" in result["warnings"][0]
    cut = file.with_suffix(".etrecord")
    cut.write_bytes((made / "small.etrecord").read_bytes()[:5000])
    assert "not a whole zip" in refused("run", made / "small.pte", *LIBRARY, "--model", cut)


def test_a_method_with_dynamic_shapes_runs_within_its_bounds(made):
    flags = ("--signature", "encode", "--shape")
    result = run_named(made, "methods", *flags, "input0=1x7x8")
    assert result["runs"]["inputs"][0]["tensors"][0]["shape"] == [1, 7, 8]
    assert row_named(result, "0/linear")["flops"] is None
    message = refused("run", made / "methods.pte", *LIBRARY, *flags, "input0=1x65x8")
    assert "at most 1x64x8" in message


def test_a_cpp_program_with_two_models_finds_the_one_of_the_record(made, file):
    root = WHEEL / "executorch"
    flags = [f"-I{root}/include", f"-I{root}/include/executorch/runtime/core/portable_type/c10"]
    flags += ["-DC10_USING_CUSTOM_GENERATED_MACROS", f"-L{root}/lib", f"-Wl,-rpath,{root}/lib"]
    parts = ("", "_kernels_optimized", "_kernels_quantized", "_backend_xnnpack")
    flags += ["-Wl,--no-as-needed", *(f"-lexecutorch{part}" for part in parts)]
    recorded(file, host("executorch_program", *flags), made / "small.pte", made / "int8.pte")
    names = ("--model", made / "small.etrecord")
    assert "stem.0/convolution" in opline("report", file, *names).stdout
    result = report(file, *names, "--select-model", "small.pte")
    assert modules(result) == SMALL and result["runs"]["count"] == 3


def test_a_program_is_recorded_and_unharmed(made, file):
    command = ("-c", PROGRAM)
    printed = record(file, python_with_torch(), *command, env=ENVIRONMENT, cwd=made).stdout
    assert printed == in_python(made, *command) and "refused" in printed

    def of(name, *flags):
        return report(file, "--select-model", name, "--warmup", 0, *flags)

    small = of("small.pte", "--model", made / "small.etrecord")
    assert modules(small) == SMALL and small["runs"]["count"] == 10 and small["complete"]
    assert all(row["calls"] == 10 for row in small["rows"] if row["kind"] == "layer")
    calls = {row["type"]: row["calls"] for row in of("methods.pte")["rows"]}
    assert (calls["aten::sin"], calls["aten::cos"], calls["aten::linear"]) == (3, 2, 5)
    lengths = {one["tensors"][0]["shape"][1] for one in of("methods.pte:encode")["runs"]["inputs"]}
    assert lengths == {3, 9}
    assert of("int8.pte")["runs"]["count"] == 1 and len(small["models"]) == 4


def test_resnet_and_minilm_lie_in_layers(tmp_path):
    exported(tmp_path, "resnet", "minilm")
    for name, multiply_adds in [("resnet", 1.814e9), ("minilm", 0.6985e9)]:
        dump = report(tmp_path / f"{name}.etdp", "--model", tmp_path / f"{name}.etrecord")
        for result in (run_named(tmp_path, name), within_reach(dump)):
            account = result["accounting"]
            assert account["unmapped_ns"] < 0.05 * account["layers_ns"]
            assert not [layer for layer in result["removed"] if layer["reason"] == "untraced"]
            products = ("aten::convolution", "aten::linear", "aten::bmm")
            flops = sum(row["flops"] for row in result["rows"] if row["type"] in products)
            assert flops == pytest.approx(2 * multiply_adds, rel=0.01)
    shutil.rmtree(tmp_path)


def test_eager_onnx_and_pte_align_by_module(made, tmp_path):
    eager = """
import torch
from executorch_models import IMAGE, Small
torch.manual_seed(0)
model = Small().eval()
with torch.no_grad():
    for _ in range(9):
        model(*IMAGE)
torch.onnx.export(model, IMAGE, "small.onnx")
"""
    files = [tmp_path / f"{name}.opline" for name in ("eager", "onnx", "pte")]
    record(files[0], python_with_torch(), "-c", eager, env=ENVIRONMENT, cwd=tmp_path)
    run(tmp_path / "small.onnx", "-o", files[1])
    run_named(made, "small", "-o", files[2])
    for other in files[:2]:
        result = json.loads(opline("diff", other, files[2], "--format", "json").stdout)
        rows = [row for row in result["rows"] if row["type"] != "Python"]
        lone = [row["name"] for row in rows if row["verdict"] in ("added", "removed")]
        assert lone == ["Delegate call"] and len(rows) >= len(SMALL)


def test_a_diff_of_files_takes_the_record_and_compares_outputs(made):
    flags = ["--rounds", 2, "--threads", 1, "--format", "json", *LIBRARY]
    flags += ["--model", made / "small.etrecord", "--b-model", made / "int8.etrecord"]
    result = json.loads(opline("diff", made / "small.pte", made / "int8.pte", *flags).stdout)
    assert "head.2/linear" in {row["name"] for row in result["rows"]}
    assert result["outputs"]["largest_difference"] > 0 and result["outputs"]["cosine"] > 0.5
