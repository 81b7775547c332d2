"""Checks the CUDA hook on a GPU. It needs only the driver, CUPTI and PyTorch.

    check.py OPLINE KNOWN_KERNELS [--no-pytorch]

The tests run the first half against a simulated driver too.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

OPLINE, KNOWN_KERNELS = sys.argv[1:3]
COUNTED = 10


def record(*command, by="layer"):
    """The report, and what the program printed."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "run.opline"
        words = [OPLINE, "record", "--hooks", "cuda", "-o", file, "--", *command]
        ran = subprocess.run(words, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        shown = subprocess.run(
            [OPLINE, "report", file, "--format", "json", "--by", by], capture_output=True
        )
        assert shown.returncode == 0, ran.stderr
    return json.loads(shown.stdout), ran.stdout


def scene(name):
    result, _ = record(KNOWN_KERNELS, name)
    assert (result["complete"], result["runs"]["count"]) == (True, COUNTED), result["warnings"]
    return result, {row["name"]: row for row in result["rows"]}


def assert_lasts(row, microseconds):
    measured = row["device_ns"] / COUNTED / 1000
    assert abs(measured / microseconds - 1) < 0.03, f"{row['name']} took {measured} us"


def check_kernels_have_their_layers():
    for name in "layers", "failed launch", "graph", "graph in runs", "engine", "engine in a graph":
        result, rows = scene(name)
        assert_lasts(rows["short"], 1000)
        assert_lasts(rows["long"], 5000)
        assert rows["short"]["calls"] == rows["long"]["calls"] == COUNTED, name
        assert result["runs"]["wall"]["min_ns"] > 5.9e6, "a run ended before its kernels"


def check_two_streams_overlap():
    result, rows = scene("streams")
    assert_lasts(rows["left"], 20_000)
    assert_lasts(rows["right"], 20_000)
    assert result["device_use"]["computing_ns"] < result["accounting"]["device_ns"]


def check_transfers_have_their_bytes():
    result, rows = scene("transfers")
    assert rows["read"]["wait_ns"] > 0 == result["device_use"]["computing_ns"]
    kernels = record(KNOWN_KERNELS, "transfers", by="kernel")[0]["rows"]
    moved = {row["name"]: row["transferred_bytes"] / COUNTED for row in kernels}
    assert moved == {"clear/(set)": 64 << 20, "read/(copy to host)": 64 << 20}, moved


def check_idle_time_has_its_cause():
    causes = {"slow host": "launching", "synchronizing": "synchronizing", "slow end": "finished"}
    for name, cause in causes.items():
        use = scene(name)[0]["device_use"]
        assert use[cause + "_ns"] > COUNTED * 4e6, use
        assert name == "synchronizing" or use["synchronizing_ns"] == 0, use


def check_the_gpu_has_a_roof():
    roof = scene("layers")[0]["nominal_gpu_roof"]
    assert roof["float32_flops_per_second"] > 1e12 and roof["bytes_per_second"] > 1e10
    print(roof)


def models(*words):
    return [sys.executable, Path(__file__).with_name("models.py"), *words]


def alone(command):
    return json.loads(subprocess.check_output(command))


def compare_with_pytorch(form):
    plain, theirs = alone(models(form, "plain")), alone(models(form, "profiled"))
    result, printed = record(*models(form, "plain"))
    ours = json.loads(printed)
    assert ours["output"] == plain["output"]
    rows = [row for row in result["rows"] if row["device_ns"]]
    runs = result["runs"]["count"]
    total = sum(row["device_ns"] for row in rows)
    linked = sum(row["device_ns"] for row in rows if row["layers"] and row["type"] != "Python")
    overheads = [one["latency_ns"] / plain["latency_ns"] - 1 for one in (ours, theirs)]
    print(f"{form}: {linked / total:.1%} under layers; overhead {overheads[0]:.1%}, ", end="")
    print(f"torch.profiler's {overheads[1]:.1%} (target: under half)")
    assert linked / total >= 0.99
    for module, expected in theirs["device_ns"].items():
        inside = [
            row["device_ns"]
            for row in rows
            if not module or f"{(row['layers'] or [{}])[0].get('module')}.".startswith(module + ".")
        ]
        ratio = sum(inside) / runs / expected
        assert abs(ratio - 1) < 0.03, f"'{module}' has {ratio:.3f} of torch.profiler's time"


def pytorch_eager():
    compare_with_pytorch("eager")


def pytorch_compiled():
    compare_with_pytorch("compiled")


def pytorch_graph():
    compare_with_pytorch("graph")


def pytorch_profiler_keeps_its_kernels():
    result, printed = record(*models("eager", "profiled"))
    assert json.loads(printed)["kernels"] == alone(models("eager", "profiled"))["kernels"]
    assert any("uses CUPTI itself" in warning for warning in result["warnings"])


def use_pytorchs_cupti():
    """The machine may have no other."""
    packages = Path(importlib.util.find_spec("torch").origin).parents[1]
    folders = [str(file.parent) for file in packages.glob("nvidia/*/lib/libcupti.so*")]
    given = os.environ.get("LD_LIBRARY_PATH")
    os.environ["LD_LIBRARY_PATH"] = ":".join([given, *folders] if given else folders)


def main():
    has_pytorch = "--no-pytorch" not in sys.argv
    if has_pytorch:
        use_pytorchs_cupti()
    failures = 0
    for name, check in list(globals().items()):
        if name.startswith(("check_", "pytorch_") if has_pytorch else "check_"):
            try:
                check()
                print("passed:", name, flush=True)
            except Exception:
                failures += 1
                print("FAILED:", name, traceback.format_exc(), flush=True)
    return failures


sys.exit(main())
