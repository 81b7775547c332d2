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

ROUNDS = 31
PRELUDE = """
import json, sys, time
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
# The peak moves by 8% with what the heap held before, recorded or not, so each round has its own.
LOADS_ONCE = """
sizes = np.random.default_rng(int(sys.argv[2])).integers(600, 20000, 100)
held = [bytearray(int(size)) for size in sizes][::2]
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


def main(opline: str, scratch: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    recorder = [opline, "record", "-o", os.devnull, "--format", "json", "--top", "1", "--"]
    heavy = save_products(Path(scratch, "heavy.onnx"), 48, 1024)
    pairs = [
        [figures(one, LOADS_ONCE, heavy, seed) for one in ([], recorder)] for seed in range(ROUNDS)
    ]
    heavy.unlink()

    def ratio(key: str) -> float:
        return statistics.median(recorded[key] / alone[key] for alone, recorded in pairs)

    def added_mb(key: str) -> float:
        return statistics.median(recorded[key] - alone[key] for alone, recorded in pairs) / 1e6

    show("201 MB of weights: peak memory, ratio", ratio("peak"), 1.05)
    show("  added, MB", added_mb("peak"), 30)
    show("  load and first run, ratio", ratio("seconds"), 1.10)
    show("  written by the program, added MB", added_mb("written"), 0)
    light = save_products(Path(scratch, "light.onnx"), 200, 8)
    growth = figures(recorder, LOADS_OFTEN, light)["growth"]
    show("Session 1000 over session 100, 200 nodes, MB", growth / 1e6, 5)


if __name__ == "__main__":
    main(*sys.argv[1:])
