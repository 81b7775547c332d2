"""Unmodified programs that run PyTorch eagerly."""

import pytest
from harness import report, row_named
from hosts import assert_all_in_layers
from torch_host import recorded_unharmed, run_alone, run_recorded

pytestmark = pytest.mark.pytorch


def linear_flops(rows, inputs, outputs):
    return rows * outputs * (2 * inputs + 1)


def names(result):
    return {row["name"] for row in result["rows"]}


def test_operators_lie_in_their_modules(file):
    body = """
        model, x = Encoder().eval(), torch.randn(1, 16, 32)
        for _ in range(70):
            show(model(x))
    """
    result = recorded_unharmed(file, body)
    assert_all_in_layers(result, 69)
    assert (result["models"][0]["name"], result["warnings"]) == ("Encoder", [])
    query = row_named(result, "layers.1.attention.q_proj/linear")
    (layer,) = query["layers"]
    assert (layer["module"], layer["module_class"]) == ("layers.1.attention.q_proj", "Linear")
    assert layer["source"].startswith("torch_models.py:")
    assert [one["shape"] for one in layer["inputs"]] == [[1, 16, 32], [32, 32], [32]]
    assert (query["calls"], query["flops"]) == (69, linear_flops(16, 32, 32))
    assert (query["parameters"], query["bytes"]) == (33 * 32, 4 * (33 * 32 + 2 * 16 * 32))
    assert row_named(result, "layers.0.attention/view_2")["bytes"] == 0
    assert row_named(result, "layers.0/(python)")["type"] == "Python"
    assert {"layers.0/add", "layers.0/add_1"} <= names(result)
    assert sum(row["parameters"] for row in result["rows"]) == 2 * (12 * 32 * 32 + 13 * 32)
    assert "layers.1.mlp.2" in names(report(file, "--by", "module"))


def test_costs_of_convolutions_and_of_the_fast_path(file):
    body = """
        nets = Convnet().eval(), nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).eval()
        for _ in range(3):
            show(nets[0](torch.ones(2, 3, 32, 32)))
            show(nets[1](torch.ones(1, 8, 32)))
    """
    result = recorded_unharmed(file, body, "--select-model", "Convnet")
    flops = {row["name"]: row["flops"] for row in result["rows"]}
    assert flops["conv/conv2d"] == 2 * 8 * 16 * 16 * 2 * 27
    assert flops["up/conv_transpose2d"] == 2 * 8 * 8 * 8 * 2 * 16 + 2 * 4 * 16 * 16
    assert flops["pool/max_pool2d"] == 2 * 8 * 16 * 16
    result = report(file, "--select-model", "TransformerEncoderLayer")
    fast = row_named(result, "_transformer_encoder_layer_fwd")
    assert fast["flops"] == 2 * 8 * (4 * 32 * 32 + 2 * 32 * 64 + 2 * 8 * 32)


def test_each_run_has_the_cost_of_its_own_shapes(file):
    body = """
        class Growing(nn.Module):
            def __init__(self):
                super().__init__()
                self.dense, self.past = nn.Linear(8, 8), torch.ones(0, 8)
            def forward(self, x):
                self.past = torch.cat([self.past, x])
                return self.dense(self.past)
        class Choosing(Growing):
            def forward(self, x):
                return self.dense(x[x[:, 0] > 0])
        class Plain(Growing):
            def forward(self, x):
                return self.dense(x)
        class Swapped(Plain):
            pass
        growing, choosing, plain, swapped = Growing(), Choosing(), Plain(), Swapped()
        for run in range(20):
            if run == 10:
                swapped.dense = nn.Linear(8, 24)
            swapped(torch.ones(1, 8))
            growing(torch.ones(1, 8))
            choosing((torch.arange(20) < (2 if run < 10 else 6)).float()[:, None].repeat(1, 8))
            plain(torch.ones(1 + 4 * (run % 2), 8))
    """
    run_recorded(file, body)
    for name, rows in {"Growing": 10.5, "Choosing": 4, "Plain": 3}.items():
        row = row_named(report(file, "--select-model", name, "--warmup", 0), "dense/linear")
        assert row["flops"] == linear_flops(rows, 8, 8)
        assert row["layers"][0]["outputs"][0]["shape"] == [None, 8]
    row = row_named(report(file, "--select-model", "Swapped", "--warmup", 0), "dense/linear")
    assert row["flops"] == linear_flops(1, 8, 16)


def test_shared_added_and_passing_modules(file):
    body = """
        class Odd(nn.Module):
            def __init__(self):
                super().__init__()
                shared = nn.Tanh()
                self.a, self.b = (nn.Sequential(nn.Linear(4, 4), shared) for _ in "ab")
                self.a[0].parent = [self]
            def forward(self, x):
                return nn.Softmax(1)(self.b(self.a(x)))
        model = Odd()
        for run in range(6):
            if run == 3:
                model.b[0] = nn.Sequential(nn.Linear(4, 2), nn.Linear(2, 4))
            show(nn.MSELoss()(model(torch.ones(1, 4)), torch.ones(1, 4)))
    """
    result = recorded_unharmed(file, body, "--select-model", "Odd", "--warmup", 0)
    calls = {row["name"]: row["calls"] for row in result["rows"] if row["type"] != "Python"}
    assert calls == {
        **dict.fromkeys(["a.0/linear", "a.1/tanh", "b.1/tanh", "softmax"], 6),
        **dict.fromkeys(["b.0/linear", "b.0.0/linear", "b.0.1/linear"], 3),
    }
    assert row_named(result, "b.0.0/linear")["parameters"] == 10
    assert sorted(one["name"] for one in result["models"]) == ["MSELoss", "Odd"]


def test_threads_workers_and_exceptions(file):
    body = """
        import gc, threading, traceback, weakref
        model = Encoder().eval()
        work = lambda: [model(torch.ones(1, 8, 32)) for _ in range(25)]
        threads = [threading.Thread(target=work) for _ in range(4)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        try:
            model(torch.ones(1, 8, 5))
        except RuntimeError:
            print(traceback.format_exc())
        class Features(torch.utils.data.Dataset):
            __len__ = lambda self: 6
            __getitem__ = lambda self, i: model(torch.ones(1, 8, 32))
        for batch in torch.utils.data.DataLoader(Features(), num_workers=2):
            show(batch)
        reference = weakref.ref(model)
        del model
        gc.collect()
        print(reference())
    """
    result = recorded_unharmed(file, body, "--warmup", 0)
    assert result["runs"]["count"] == row_named(result, "layers.1/add_1")["calls"] == 106
    assert "1 failed run left out" in result["warnings"]


def test_thread_pools_jobs_lie_under_their_layers(file):
    body = """
        torch.set_num_threads(2)
        model = nn.Sequential(nn.GELU(), nn.LayerNorm(512))
        for _ in range(4):
            model(torch.ones(512, 512))
    """
    run_recorded(file, body)
    assert row_named(report(file, "--select-model", "Sequential"), "1/layer_norm")["jobs"] >= 3


def test_the_backward_pass_is_a_phase_of_the_same_layers(file):
    body = """
        from torch.utils.checkpoint import checkpoint
        class Twice(torch.autograd.Function):
            forward = staticmethod(lambda context, x: 2 * x)
            backward = staticmethod(lambda context, gradient: 2 * gradient)
        class Net(Encoder):
            def forward(self, x):
                x = checkpoint(self.layers[1], self.layers[0](x), use_reentrant=False)
                return Twice.apply(x)
        torch.set_grad_enabled(True)
        model = Net()
        for _ in range(4):
            model(torch.ones(1, 8, 32)).sum().backward()
        show(model.layers[0].norm1.weight.grad)
    """
    forward = recorded_unharmed(file, body, "--phase", "forward")
    backward = report(file, "--phase", "backward")
    for result in (forward, backward):
        assert_all_in_layers(result, 3)
    name = "layers.0.mlp.0/linear"
    assert row_named(forward, name)["flops"] == linear_flops(8, 32, 128)
    row = row_named(backward, name)
    assert row["flops"] is None and "AddmmBackward0" in {step["type"] for step in row["steps"]}
    assert row_named(backward, "autograd.Function")["steps"][0]["type"] == "TwiceBackward"
    again = row_named(backward, "layers.1.mlp.0/linear")["steps"]
    assert "aten::linear" in {step["type"] for step in again}


def test_torch_profiler_keeps_all_its_events(file):
    body = """
        model, x = Encoder().eval(), torch.ones(1, 8, 32)
        model(x)
        with torch.profiler.profile(record_shapes=True) as profile:
            for _ in range(5):
                model(x)
        print(sorted((one.key, one.count) for one in profile.key_averages()))
    """
    assert row_named(recorded_unharmed(file, body), "layers.1/add_1")["calls"] == 5


def test_unusual_tensors_get_no_cost_and_print_nothing(file):
    body = """
        import os, warnings
        warnings.simplefilter("ignore")
        os.dup2(1, 2)
        class Odd(nn.Linear):
            def forward(self, nested, sparse):
                return super().forward(nested), torch.mm(sparse, self.weight)
        model = Odd(4, 4)
        nested = torch.nested.nested_tensor([torch.ones(2, 4), torch.ones(3, 4)])
        for _ in range(3):
            show(model(nested, torch.eye(4).to_sparse())[1])
    """
    result = recorded_unharmed(file, body)
    assert [row_named(result, name)["flops"] for name in ("linear", "mm")] == [None, None]


def test_a_version_that_fails_the_check_has_only_its_modules_timed(file):
    """Here the check's own tensor comes out with another shape."""
    script = """
        import sys
        class Meddler:
            def find_spec(self, name, *rest):
                if name == "torch._meta_registrations":
                    real, other = sys.modules["torch"].empty, {(3, 5, 7): (2, 2, 2)}
                    sys.modules["torch"].empty = lambda *sizes, **more: real(
                        *(other[sizes] if sizes in list(other) else sizes), **more)
        sys.meta_path.insert(0, Meddler())
    """
    body = """
        model = Encoder()
        for _ in range(3):
            show(model(torch.ones(1, 8, 32)))
    """
    assert run_recorded(file, body, script) == run_alone(file, body)
    result = report(file)
    assert "only its modules are timed" in result["warnings"][0]
    assert {(row["type"], row["flops"]) for row in result["rows"]} == {("Module", None)}
    assert row_named(result, "layers.1.mlp.0/(module)")["calls"] == 2


def test_from_python(file):
    body = """
        model, x = Encoder().eval(), torch.ones(1, 8, 32)
        model(x)
        import opline
        with opline.record() as recording:
            for _ in range(4):
                model(x)
        model(x)
        for profile in recording.profile, opline.run(model, {"x": x}, runs=7):
            (row,) = [row for row in profile.rows() if row["name"] == "layers.0.mlp.0/linear"]
            print(row["calls"], row["flops"], "<iframe" in profile._repr_html_())
    """
    flops = linear_flops(8, 32, 128)
    assert run_alone(file, body).split() == f"3 {flops} True 7 {flops} True".split()


def test_two_modules_are_compared_in_turn(file):
    body = """
        import opline
        small, large = Encoder(depth=1), Encoder(depth=8)
        diff = opline.diff(small, large, inputs=torch.ones(1, 8, 32), fail_on=0.05, rounds=10)
        added = {row["name"].split(".")[1][0] for row in diff.rows() if row["verdict"] == "added"}
        print(diff.gate, diff.report()["interleaved"], *sorted(added))
    """
    assert run_alone(file, body) == "failed True 1 2 3 4 5 6 7\n"
