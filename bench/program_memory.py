"""What `opline record` adds to the memory and the load time of a program that uses ONNX Runtime.

program_memory.py OPLINE SCRATCH_DIRECTORY
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROUNDS = 101
PRELUDE = """
import ctypes, json, sys, time
import numpy as np, onnxruntime as ort
def status(file, key):
    return int(open(f"/proc/self/{file}").read().split(f"{key}:")[1].split()[0])
def use():
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(sys.argv[1], options)
    session.run(None, {"t0": np.ones(session.get_inputs()[0].shape, "f")})
"""
# The graph is read in the first run, so that counts as loading.
# What glibc can reuse during a load depends on the holes in its heap, and that moves the peak by
# over half, recorded or not. So each round starts with holes of its own.
LOADS_ONCE = """
libc, random = ctypes.CDLL(None), np.random.default_rng(int(sys.argv[2]))
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
for block in [libc.malloc(int(2**bits)) for bits in random.uniform(4, 14, random.integers(3000))]:
    if random.random() < 0.5: libc.free(block)
written, begin = status("io", "wchar"), time.perf_counter()
use()
seconds, written = time.perf_counter() - begin, status("io", "wchar") - written
peak = status("status", "VmHWM") * 1024
print(json.dumps({"seconds": seconds, "peak": peak, "written": written}))
"""
LOADS_OFTEN = """
resident = {}
for count in range(1, 1001):
    use()
    resident[count] = status("status", "VmRSS") * 1024
print(json.dumps({"growth": resident[1000] - resident[100]}))
"""


def save_products(path: Path, count: int, width: int) -> Path:
    random = np.random.default_rng(0)
    nodes = [helper.make_node("MatMul", [f"t{i}", f"w{i}"], [f"t{i + 1}"]) for i in range(count)]
    weights = [
        numpy_helper.from_array(random.random((width, width), np.float32) / width, f"w{i}")
        for i in range(count)
    ]
    first, last = (helper.make_tensor_value_info(f"t{i}", 1, [1, width]) for i in (0, count))
    graph = helper.make_graph(nodes, "products", [first], [last], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def figures(recorder: list[str], program: str, *arguments: object) -> dict[str, float]:
    command = [*recorder, sys.executable, "-c", PRELUDE + program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    if recorder and not json.loads(result.stderr)["complete"]:
        sys.exit(result.stderr)
    return dict(json.loads(result.stdout))


def show(what: str, figure: float, target: float) -> None:
    print(f"  {what:<44} {figure:7.3f}  target {target}: {'met' if figure <= target else 'MISSED'}")


def compare_loads(recorder: list[str], model: Path, rounds: int) -> None:
    pairs = [
        [figures(one, LOADS_ONCE, model, seed) for one in ([], recorder)] for seed in range(rounds)
    ]

    def medians(key: str) -> list[float]:
        return [statistics.median(pair[side][key] for pair in pairs) for side in (0, 1)]

    peaks = [alone["peak"] / 1e6 for alone, _ in pairs]
    print(f"  unrecorded peaks: {min(peaks):.0f} to {max(peaks):.0f} MB")
    alone, recorded = medians("peak")
    show("peak memory, ratio of medians", recorded / alone, 1.05)
    show("added, MB", (recorded - alone) / 1e6, 30)
    times = [pair[1]["seconds"] / pair[0]["seconds"] for pair in pairs]
    show("load and first run, ratio", statistics.median(times), 1.10)
    alone, recorded = medians("written")
    show("written by the program, added MB", (recorded - alone) / 1e6, 0)


def main(opline: str, scratch: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    recorder = [opline, "record", "-o", os.devnull, "--format", "json", "--top", "1", "--"]
    heavy = save_products(Path(scratch, "heavy.onnx"), 48, 1024)
    print("201 MB of weights, with glibc's defaults")
    compare_loads(recorder, heavy, ROUNDS)
    print("The same with large blocks kept off the heap, which makes the peak repeatable")
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "131072"
    compare_loads(recorder, heavy, ROUNDS // 5)
    del os.environ["MALLOC_MMAP_THRESHOLD_"]
    heavy.unlink()
    light = save_products(Path(scratch, "light.onnx"), 200, 8)
    growth = figures(recorder, LOADS_OFTEN, light)["growth"]
    print("Sessions of 200 nodes, made and freed")
    show("after 1000 over after 100, MB", growth / 1e6, 5)


if __name__ == "__main__":
    main(*sys.argv[1:])
