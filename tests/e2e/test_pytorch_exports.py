"""Files of torch.export and of AOTInductor."""

import json
import zipfile

import numpy
import pytest
from harness import opline, refused, row_named, run
from torch_host import python_with_torch, recorded_unharmed, run_alone

pytestmark = pytest.mark.pytorch

EXPORT = """
    from torch.export import Dim, export, save
    sizes = [{1: Dim("tokens", max=512)}]
    short, long = (
        export(Encoder(depth=1), (torch.ones(1, length, 32),), dynamic_shapes=sizes)
        for length in (16, 24))
    save(short, "enc.pt2")
    save(long.run_decompositions(), "decomposed.pt2")

    class Changing(nn.Module):
        def forward(self, x):
            flat = x.contiguous().flatten().clone()
            x.sub_(1)
            return flat[flat > 0] * 2
    image = torch.ones(2, 3, 4, 4, dtype=torch.bfloat16).to(memory_format=torch.channels_last)
    save(export(Changing(), (image,), dynamic_shapes=[{0: Dim.DYNAMIC}]), "changing.pt2")

    class Result(list):
        pass
    torch.utils._pytree.register_pytree_node(
        Result, lambda one: (list(one), None), lambda items, _: Result(items),
        serialized_type_name="elsewhere.Result")

    class Picker(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.frozen = nn.Embedding(10, 4), nn.Linear(4, 8)
        def forward(self, ids, scale, *, keep):
            with torch.no_grad():
                x = self.frozen(self.table(ids))
            return Result([x[keep] * scale])
    keep = torch.tensor([True, False, False, True, False, False])
    with torch.enable_grad():
        save(export(Picker(), (torch.arange(6), 2), {"keep": keep}), "picker.pt2")
"""


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    file = tmp_path_factory.mktemp("exports") / "unused"
    run_alone(file, EXPORT)
    return file.parent


def library():
    (found,) = python_with_torch().parents[1].glob("lib/*/site-packages/torch/lib")
    return "--runtime-lib", found


def symbol_in(model):
    hint = refused("run", model, "--dim", "tokens=8", *library())
    return hint.partition("it has: ")[2].split()[0]


def test_an_export_runs_by_its_modules_at_any_size(exports):
    model = exports / "enc.pt2"
    for tokens, flags in (16, []), (40, ["--dim", f"{symbol_in(model)}=40"]):
        result = run(model, *library(), *flags, runs=5)
        assert (result["models"][0]["name"], result["runs"]["count"]) == ("enc.pt2", 5)
        assert (result["warnings"], result["overhead"]["samples"]) == ([], 5)
        assert result["source"]["properties"]["threads"] == "1"
        row = row_named(result, "layers.0.mlp.2/linear")
        assert (row["flops"], row["parameters"]) == (tokens * 32 * (2 * 128 + 1), 129 * 32)
        (layer,) = row["layers"]
        assert (layer["module"], layer["module_class"]) == ("layers.0.mlp.2", "Linear")
        assert layer["source"].startswith("torch_models.py:")
        assert row_named(result, "layers.0/add_1")["calls"] == 5


def test_its_own_samples_are_used_unless_others_are_given(exports, tmp_path):
    def kept(*flags):
        result = run(exports / "picker.pt2", *library(), *flags)
        assert row_named(result, "frozen/linear")["flops"] == 6 * 8 * (2 * 4 + 1)
        return row_named(result, "mul")["flops"] / 8

    numpy.save(tmp_path / "keep.npy", numpy.arange(6) > 0)
    assert (kept(), kept("--input", f"keep={tmp_path}/keep.npy")) == (2, 5)


def test_samples_keep_their_values_and_their_layout(exports):
    model = exports / "changing.pt2"
    result = run(model, *library(), "--shape", "x=5x3x4x4")
    assert row_named(result, "mul")["flops"] == 5 * 48
    assert row_named(result, "contiguous")["bytes"] > 0


def test_two_exports_are_compared_at_one_size(exports):
    flags = ["--rounds", 2, "--threads", 1, "--format", "json", *library()]
    result = json.loads(
        opline("diff", exports / "enc.pt2", exports / "decomposed.pt2", *flags).stdout
    )
    assert min(result["a"]["aligned"], result["b"]["aligned"]) > 0.9
    assert result["setup"] == [] and result["outputs"]["largest_difference"] > 0


def test_bad_exports_and_sizes_are_refused(exports, tmp_path):
    model, bad = exports / "enc.pt2", tmp_path / "bad.pt2"
    message = opline("run", model, "--shape", "x=1x600x32", *library(), status=3).stderr
    assert "could not run the model" in message and "512" in message
    bad.write_bytes(model.read_bytes()[:-100])
    assert "not a whole zip archive" in refused("run", bad)
    with zipfile.ZipFile(bad, "w") as archive:
        archive.writestr("bad/data.pkl", "")
    assert "torch.export.save" in refused("run", bad)


def test_an_export_inside_a_program(exports, file):
    body = f"""
        model = nn.Sequential(nn.Tanh(), torch.export.load("{exports}/enc.pt2").module())
        for _ in range(6):
            show(model(torch.ones(1, 8, 32)))
    """
    row = row_named(recorded_unharmed(file, body), "1.layers.0.attention.k_proj/linear")
    assert (row["calls"], row["flops"]) == (5, 8 * 32 * (2 * 32 + 1))


def test_a_packages_kernels_are_linked_to_their_modules(file):
    build = """
        program = torch.export.export(Encoder(depth=1), (torch.ones(1, 16, 32),))
        torch._inductor.aoti_compile_and_package(
            program, package_path="aoti.pt2",
            inductor_configs={"trace.provenance_tracking_level": 1})
    """
    body = """
        import zipfile
        with zipfile.ZipFile("aoti.pt2") as whole, zipfile.ZipFile("bare.pt2", "w") as bare:
            for name in whole.namelist():
                if "kernel_information" not in name:
                    bare.writestr(name, whole.read(name))
        class Both(nn.Module):
            def forward(self, x):
                return linked(x) + bare(x)
        linked, bare = map(torch._inductor.aoti_load_package, ("aoti.pt2", "bare.pt2"))
        for _ in range(6):
            show(Both()(torch.randn(1, 16, 32)))
    """
    run_alone(file, build)
    result = recorded_unharmed(file, body)
    assert "INDUCTOR_PROVENANCE=1" in result["warnings"][0]
    for name in "attention.v_proj/linear", "attention/scaled_dot_product_attention", "mlp.1/gelu":
        assert row_named(result, "layers.0." + name)["calls"] == 5
    unmapped = {row["name"]: row["calls"] for row in result["rows"] if row["kind"] == "unmapped"}
    assert unmapped["aoti_torch_cpu_addmm_out"] == 6 * 5
    assert "holds no inputs" in refused("run", file.with_name("aoti.pt2"))


OPERATORS = """
import torch

@torch.library.custom_op("ours::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x + x

twice.register_fake(torch.empty_like)
"""


def test_custom_operators_come_from_a_file(file):
    operators, model = file.with_name("ours.py"), file.with_name("doubler.pt2")
    operators.write_text(OPERATORS)
    run_alone(
        file,
        """
        import ours
        class Doubler(nn.Module):
            def forward(self, x):
                return ours.twice(x).relu()
        torch.export.save(torch.export.export(Doubler(), (torch.ones(4),)), "doubler.pt2")
        """,
    )
    assert "--custom-ops" in opline("run", model, *library(), status=3).stderr
    result = run(model, *library(), "--custom-ops", operators)
    # Newer versions call such an operator's function without the dispatcher.
    assert {"ours::twice", "aten::add"} & {row["type"] for row in result["rows"]}
