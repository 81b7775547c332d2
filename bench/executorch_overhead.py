"""What opline and an ETDump each add to the latency of a 1 ms model on ExecuTorch.

executorch_overhead.py OPLINE PYTHON SCRATCH

`opline run` interleaves its own runs. A recorded and an unrecorded program take turns on one core,
as in program_overhead.py. A method with an ETDump and one without take turns in one process.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from program_overhead import ratio_of_pair

PAIRS = 15
TARGET = 1.02
EXPORT = """
from executorch_models import *
layer = lambda: nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
model = nn.Sequential(layer(), layer()).eval()
save("timed", {"forward": export(model, (torch.ones(1, 40, 256),))})
"""
PRELUDE = """
import statistics, sys, time, torch
from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
from executorch.runtime import Runtime
_unsafe_reset_threadpool(1)
x = [torch.ones(1, 40, 256)]
load = lambda **options: Runtime.get().load_program("timed.pte", **options).load_method("forward")
def latency(method, runs):
    times = []
    for _ in range(runs):
        begin = time.perf_counter_ns()
        method.execute(x)
        times.append(time.perf_counter_ns() - begin)
    return statistics.median(times)
plain = load()
"""
TIMED = """
for line in sys.stdin:
    print(latency(plain, int(line)), flush=True)
"""
WITH_DUMP = """
traced = load(enable_etdump=True, debug_buffer_size=0)
ratios = [latency(traced, 7) / latency(plain, 7) for _ in range(100)]
print(latency(plain, 100) / 1e6, statistics.median(ratios))
"""


def show(title: str, ratios: list[float]) -> None:
    low, median, high = statistics.quantiles(ratios)
    verdict = "met" if median <= TARGET else "MISSED"
    print(f"  {title:<14} {median:.3f} ({low:.3f} to {high:.3f})  target {TARGET}: {verdict}")


def main(opline: str, python: str, scratch: str) -> None:
    root = Path(__file__).resolve().parents[1]
    opline, python = os.path.abspath(opline), os.path.abspath(python)
    os.environ["PYTHONPATH"] = f"{root}/.peers/wheels/executorch:{root}/tests/e2e"
    os.chdir(scratch)
    subprocess.run([python, "-c", EXPORT], capture_output=True, check=True)
    recorder = [opline, "record", "-o", os.devnull, "--format", "json", "--"]
    program = [python, "-c", PRELUDE + TIMED]
    ratios = [ratio_of_pair(recorder, program, "XNNPACK") for _ in range(PAIRS)]
    dumped = subprocess.run([python, "-c", PRELUDE + WITH_DUMP], capture_output=True, check=True)
    milliseconds, with_dump = map(float, dumped.stdout.split())
    run = [opline, "run", "timed.pte", "--threads", "1", "--runs", "1000", "--format", "json"]
    run += ["--runtime-lib", f"{root}/.peers/wheels/executorch/executorch"]
    interleaved = [json.loads(subprocess.check_output(run))["overhead"]["ratio"] for _ in range(5)]
    print(f"  Two transformer blocks, {milliseconds:.1f} ms")
    show("opline run", interleaved)
    show("opline record", ratios)
    print(f"  {'ETDump':<14} {with_dump:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
