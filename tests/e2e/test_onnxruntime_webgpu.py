"""An asynchronous provider for real: the WebGPU wheel, on a Vulkan device in software."""

import json
import sys
from collections import Counter

import pytest
from builder import Net
from harness import ROOT, conda, opline, report, row_named, run
from hosts import alone, unsanitized_only

WHEEL = ROOT / ".peers/wheels/webgpu"
PROFILE = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.enable_profiling = True
options.profile_file_prefix = sys.argv[1]
session = onnxruntime.InferenceSession(sys.argv[1], options, ["WebGpuExecutionProvider"])
for _ in range(4):
    session.run(None, {"x": numpy.ones((16, 16), "f")})
print(session.end_profiling())
"""


@pytest.fixture(scope="module")
def env():
    vulkan = conda("vulkan")
    if not WHEEL.exists():
        pytest.skip("the WebGPU wheel is missing: scripts/test installs it")
    (driver,) = vulkan.glob("share/vulkan/icd.d/lvp_icd*")
    return {
        "PYTHONPATH": str(WHEEL),
        "LD_LIBRARY_PATH": str(vulkan / "lib"),
        "VK_DRIVER_FILES": str(driver),
    }


def network(path, *names):
    net, y = Net(x=[16, 16]), "x"
    for name, kind in zip(names, ["MatMul", "Erf", "Erf", "MatMul"], strict=False):
        y = net.op(kind, name, y, *([net.weight(16, 16)] if kind == "MatMul" else []))
    return net.save(path)


def profile(model, env):
    result = alone(sys.executable, "-c", PROFILE, model, env=env)
    assert result.returncode == 0, result.stderr
    with open(result.stdout.strip()) as file:
        return json.load(file)


@pytest.fixture(scope="module")
def events(env, tmp_path_factory):
    """Two neighbours have no name, and a name holds the mark that parts a kernel's."""
    return profile(network(tmp_path_factory.mktemp("webgpu") / "m.onnx", "a&b", "", "", "c"), env)


def read(events, tmp_path, *flags):
    (tmp_path / "profile.json").write_text(json.dumps(events))
    return report(tmp_path / "profile.json", *flags)


def kernels(events):
    return [event for event in events if event["cat"] == "Api"]


def device_times(result):
    return {row["name"]: row["device_ns"] for row in result["rows"]}


def expected(events, first_run=0):
    totals = Counter()
    for position, kernel in list(enumerate(kernels(events)))[4 * first_run :]:
        totals[["a&b", "Erf_1", "Erf_2", "c"][position % 4]] += 1000 * kernel["dur"]
    return totals


@pytest.mark.asan
@pytest.mark.parametrize("warmup", [0, 1, 3])
def test_its_profile_gives_each_row_its_device_time(events, tmp_path, warmup):
    result = read(events, tmp_path, "--warmup", warmup)
    assert device_times(result) == expected(events, warmup)
    assert result["complete"] and result["warnings"] == []
    assert not any(row["launch_only"] for row in result["rows"])


def test_kernels_lie_within_their_runs_on_a_timeline(events, tmp_path):
    read(events, tmp_path)
    opline("export", tmp_path / "profile.json", "--to", "chrome", "-o", tmp_path / "chrome.json")
    spans = json.loads((tmp_path / "chrome.json").read_text())["traceEvents"]
    runs = [one for one in spans if one.get("cat") == "run"]
    placed = [one for one in spans if one.get("cat") == "kernel"]
    assert len(placed) == 4 * len(runs) > 0
    for position, kernel in enumerate(sorted(placed, key=lambda one: one["ts"])):
        around = runs[position // 4]
        assert around["ts"] <= kernel["ts"] <= around["ts"] + around["dur"]


@pytest.mark.asan
@pytest.mark.parametrize(
    "times", [{"ts": 0, "dur": 0}, {"dur": 17 * 10**14}, {"ts": 2**64 // 1000}]
)
def test_a_kernel_with_impossible_times_shifts_no_other(events, tmp_path, times):
    spoilt = kernels(events)[5]
    result = read(
        [one | times if one is spoilt else one for one in events], tmp_path, "--warmup", 0
    )
    totals = expected(events)
    totals["Erf_1"] -= 1000 * spoilt["dur"]
    assert device_times(result) == totals
    assert not result["complete"] and "1 event left out, for impossible" in result["warnings"][0]


@pytest.mark.asan
def test_nameless_neighbours_with_an_odd_kernel_are_not_guessed_at(events, tmp_path):
    odd = kernels(events)[5]
    result = read([one for one in events if one is not odd], tmp_path, "--warmup", 0)
    assert row_named(result, "Erf")["device_ns"] == 1000 * kernels(events)[6]["dur"]
    assert "1 WebGPU kernel could not be tied" in result["warnings"][0]


def test_with_one_node_each_run_has_its_own_kernel(env, path, tmp_path):
    events = profile(network(path, "only"), env)
    last = 1000 * kernels(events)[-1]["dur"]
    assert device_times(read(events, tmp_path, "--warmup", 3)) == {"only": last}


@unsanitized_only
def test_run_gives_layers_their_device_time(env, path, file):
    flags = ["--backend", "webgpu", "--runtime-lib", WHEEL / "onnxruntime", "-o", file]
    result = run(network(path, "a", "", "", "c"), *flags, env=env)
    by_kernel = report(file, "--by", "kernel")["rows"]
    assert {row["name"]: row["calls"] for row in by_kernel} == dict.fromkeys(
        ["a/MatMul", "Erf#1/Erf", "Erf#2/Erf", "c/MatMul"], 3
    )
    rows = [row for row in result["rows"] if row["kind"] == "layer"]
    assert sorted(row["id"] for row in rows) == ["0:0", "0:1", "0:2", "0:3"]
    for row in rows:
        assert row["device_ns"] == row["total_ns"] > 0 and not row["launch_only"]
    assert result["accounting"]["device_ns"] == sum(row["device_ns"] for row in rows)
    assert result["complete"] and not any("launch only" in one for one in result["warnings"])
