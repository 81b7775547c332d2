"""What `opline record` adds to a Python program on OpenVINO, beside its own counters.

openvino_overhead.py OPLINE SCRATCH

Two processes take turns on one core, as in program_overhead.py.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

from program_overhead import ROUNDS, latency, ratio_of_pair

PAIRS = 9
MODELS = """
import sys
from builder import Net, residual_cnn
residual_cnn().save(sys.argv[1] + "/cnn.onnx")
net, x = Net(x=[1, 4, 8]), "x"
for i in range(200):
    x = net.op("Softmax", f"softmax{i}", x, axis=1 + i % 2)
net.save(sys.argv[1] + "/tiny.onnx")
"""
PROGRAM = """
import statistics, sys, time
sys.modules["openvino.tools.ovc"] = None
import openvino as ov
settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
settings["PERF_COUNT"] = len(sys.argv) > 2
request = ov.Core().compile_model(sys.argv[1], "CPU", settings).create_infer_request()
request.get_input_tensor().data[:] = 1
for line in sys.stdin:
    times = []
    for _ in range(int(line)):
        begin = time.perf_counter_ns()
        request.infer(share_outputs=True)
        times.append(time.perf_counter_ns() - begin)
    print(statistics.median(times), flush=True)
"""


def ratio_with_counters(program: list[str]) -> float:
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *program]
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(pinned, stdin=pipe, stdout=pipe, text=True) as plain,
        subprocess.Popen([*pinned, "counters"], stdin=pipe, stdout=pipe, text=True) as counted,
    ):
        return statistics.median(latency(counted) / latency(plain) for _ in range(ROUNDS))


def main(opline: str, scratch: str) -> None:
    root = Path(__file__).parents[1]
    os.environ["PYTHONPATH"] = f"{root}/tests/e2e:{root}/.peers/wheels/benchmark_app"
    subprocess.run([sys.executable, "-c", MODELS, scratch], check=True)
    recorder = [opline, "record", "-o", os.devnull, "--format", "json", "--top", "1", "--"]
    for title, name in (("A 1 ms CNN (target 1.02)", "cnn"), ("200 tiny nodes (1.05)", "tiny")):
        program = [sys.executable, "-c", PROGRAM, f"{scratch}/{name}.onnx"]
        ours = statistics.median(ratio_of_pair(recorder, program, "kernel") for _ in range(PAIRS))
        own = statistics.median(ratio_with_counters(program) for _ in range(PAIRS))
        print(f"  {title}: {ours:.3f}; with PERF_COUNT instead, {own:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
