"""PyTorch models that are compiled, exported to ONNX, or in torch.profiler's traces."""

import json

import pytest
from harness import opline, report, row_named, run
from torch_host import recorded_unharmed, run_alone, run_recorded, share_of

pytestmark = pytest.mark.pytorch

COUNT_GRAPHS = """
        from torch._dynamo.utils import counters
        print(counters["stats"], counters["frames"], counters["graph_break"])
"""


def modules_of(row):
    return {layer["module"] for layer in row["layers"]}


def test_compiled_kernels_are_linked_to_their_modules(file):
    body = """
        model, x = torch.compile(Encoder(depth=1).eval(), fullgraph=True), torch.randn(1, 16, 32)
        for _ in range(6):
            show(model(x))
    """
    fresh = recorded_unharmed(file, body.rstrip() + COUNT_GRAPHS)
    run_recorded(file, body)  # From Inductor's cache.
    for result in (fresh, report(file)):
        assert (result["models"][0]["name"], result["runs"]["count"]) == ("Encoder", 4)
        assert result["accounting"]["unmapped_ns"] == 0
        assert any("compiled or traced" in warning for warning in result["warnings"])
        widening = row_named(result, "layers.0.mlp.0/linear")
        assert (widening["calls"], widening["flops"]) == (4, 16 * 128 * (2 * 32 + 1))
        gelu = row_named(result, "layers.0.mlp.1/gelu")
        assert gelu["steps"][0]["name"].startswith("cpp_fused") and gelu["flops"] is None
        assert modules_of(row_named(result, "layers.0.norm2/layer_norm")) == {
            "layers.0",
            "layers.0.norm2",
        }


def test_a_compiled_function_and_a_graph_break(file):
    body = """
        class Broken(nn.Module):
            def __init__(self):
                super().__init__()
                self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 16)
            def forward(me, x):
                x = me.first(x)
                torch._dynamo.graph_break()
                return me.second(x)
        class Outer(nn.Module):
            def __init__(self):
                super().__init__()
                self.inner = torch.compile(Broken())
            def forward(self, x):
                return self.inner(x)
        model, head = Outer(), nn.Linear(16, 2)
        @torch.compile
        def classify(x):
            return head(x)
        for _ in range(5):
            show(classify(model(torch.ones(4, 8))))
    """
    result = recorded_unharmed(file, body.rstrip() + COUNT_GRAPHS, "--select-model", "Outer")
    assert row_named(result, "inner.second/linear")["flops"] == 4 * 16 * (2 * 8 + 1)
    assert row_named(result, "inner.first/linear")["calls"] == 3
    assert row_named(report(file, "--select-model", "classify"), "head/linear")["calls"] == 4


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A recording of a model, with its export beside it."""
    file = tmp_path_factory.mktemp("exported") / "eager.opline"
    body = """
        model, x = Convnet().eval(), torch.ones(8, 3, 32, 32)
        torch.onnx.export(model, (x,), "Convnet.onnx", verbose=False)
        for _ in range(12):
            model(x)
    """
    run_recorded(file, body)
    return file


def test_an_export_has_its_modules_and_none_of_the_authors_paths(exported, file):
    result = run(exported.with_name("Convnet.onnx"), "-o", file)
    layers = {one["type"]: one for row in result["rows"] for one in row["layers"]}
    assert {name: (one["module"], one["module_class"]) for name, one in layers.items()} == {
        "Conv": ("conv", "Conv2d"),
        "Relu": ("act", "ReLU"),
        "MaxPool": ("pool", "MaxPool2d"),
        "ConvTranspose": ("up", "ConvTranspose2d"),
        "Reshape": (None, "Convnet"),
        "Gemm": ("head", "Linear"),
    }
    assert layers["Gemm"]["source"].startswith("torch_models.py:")
    assert "head/node_" in opline("report", file).stdout
    assert "up" in {row["name"] for row in report(file, "--by", "module")["rows"]}
    assert "tests/e2e" not in opline("report", file, "--format", "json").stdout


def test_a_recording_lines_up_with_its_export(exported, file):
    run(exported.with_name("Convnet.onnx"), "-o", file, runs=10)
    result = json.loads(opline("diff", exported, file, "--format", "json").stdout)
    assert (result["a"]["runs"], result["a"]["aligned"] > 0.5, result["b"]["aligned"]) == (
        11,
        True,
        1,
    )
    pairs = {
        row["type"]: [{one["type"] for one in row[side]} for side in ("layers", "b_layers")]
        for row in result["rows"]
    }
    assert pairs["aten::conv2d"] == [
        {"aten::conv2d", "aten::batch_norm", "aten::relu"},
        {"Conv", "Relu"},
    ]
    assert pairs["aten::linear"] == [{"aten::linear"}, {"Gemm"}]


def test_traces_give_what_pytorchs_own_tables_do(file):
    body = """
        import json
        from torch.profiler import profile, schedule
        model, x = Convnet().eval(), torch.ones(2, 3, 32, 32)
        options = dict(record_shapes=True, with_flops=True, profile_memory=True)
        for name, more in ("shapes", {}), ("modules", dict(with_stack=True)):
            with profile(schedule=schedule(wait=0, warmup=1, active=9), **options, **more) as trace:
                for _ in range(4):
                    model(x)
                    trace.step()
            trace.export_chrome_trace(name + ".json")
        table = trace.key_averages()
        print(json.dumps({one.key: [one.flops, one.cpu_memory_usage] for one in table}))
        compiled = torch.compile(model, backend="aot_eager")
        compiled(x)
        with profile() as trace:
            compiled(x)
        trace.export_chrome_trace("compiled.json")
    """
    own = json.loads(run_alone(file, body))
    for name, row in {
        "shapes": "aten::conv2d 2x3x32x32 8x3x3x3",
        "modules": "Convnet_0/Conv2d_0/conv2d",
    }.items():
        result = report(file.with_name(f"{name}.json"), "--warmup", 0)
        assert (result["runs"]["count"], result["accounting"]["unmapped_ns"]) == (3, 0)
        convolution = row_named(result, row)
        assert 3 * convolution["flops"] == own["aten::conv2d"][0]
        assert convolution["allocated_bytes"] >= own["aten::conv2d"][1] > 0
    result = report(file.with_name("compiled.json"))
    assert row_named(result, "aten::convolution")["calls"] == 2
    assert "Torch-Compiled Region" in str(result["scopes"])
    assert share_of(result, lambda row: "Compiled" in row["name"]) == 0
