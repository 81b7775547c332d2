"""peak.py OPLINE: the calibrated peak over the best large matrix product, taking turns."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

SIDE = 1536


def best_rate(multiply: Callable[[], object]) -> float:
    best, deadline = 0.0, time.monotonic() + 1
    while (begin := time.monotonic()) < deadline:
        multiply()
        best = max(best, 2 * SIDE**3 / (time.monotonic() - begin))
    return best


def session_for(matrix: np.ndarray, threads: int) -> onnxruntime.InferenceSession:
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in "xy")
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph([node], "product", [x], [y], [numpy_helper.from_array(matrix, "w")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def compare(threads: int) -> None:
    matrix = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
    session = session_for(matrix, threads)
    peers = {"ONNX Runtime": lambda: session.run(None, {"x": matrix})}
    if threads == 1:
        peers["NumPy's OpenBLAS"] = lambda: matrix @ matrix.copy()
    command = [sys.argv[1], "calibrate", "--threads", str(threads), "--format", "json"]
    peaks, rates = [], dict.fromkeys(peers, 0.0)
    for _ in range(5):
        peaks.append(json.loads(subprocess.check_output(command))["flops_per_second"])
        rates = {name: max(rates[name], best_rate(peer)) for name, peer in peers.items()}
    others = ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in rates.items())
    print(
        f"  {threads} thread(s): the lowest of 5 peaks is {min(peaks) / max(rates.values()):.2f}"
        f" times the best product (target 0.90); GFLOP/s: opline {min(peaks) / 1e9:.0f}, {others}"
    )


if __name__ == "__main__":
    for count in sorted({1, len(os.sched_getaffinity(0))}):
        compare(count)
