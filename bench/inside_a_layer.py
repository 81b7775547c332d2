"""What timing workers and sampling cost, and how true the figures for memory and loading are.

    inside_a_layer.py OPLINE MODEL_FOR_OVERHEAD MODEL_FOR_FIGURES...

A dimension without a size gets 128, or 1 if it is first.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from program_overhead import on_one_core, ratio_in_turn

PAIRS = 9
LOADS = 15
PRELUDE = """
import json, statistics, sys, time
import numpy as np, onnxruntime as ort
ort.set_default_logger_severity(3)
options = ort.SessionOptions()
options.intra_op_num_threads = int(sys.argv[2])
options.enable_profiling, options.profile_file_prefix = len(sys.argv) > 3, sys.argv[-1]
begin = time.perf_counter_ns()
session = ort.InferenceSession(sys.argv[1], options)
load_ns = time.perf_counter_ns() - begin
feed = {
    one.name: np.ones(
        [d if isinstance(d, int) else 128 if axis else 1 for axis, d in enumerate(one.shape)],
        "q" if "int64" in one.type else "f",
    )
    for one in session.get_inputs()
}
"""
# Workers spin for a while after a run, which would slow the other process's turn.
TAKES_TURNS = """
for line in sys.stdin:
    times = []
    for _ in range(4 * int(line)):
        begin = time.perf_counter_ns()
        session.run(None, feed)
        times.append(time.perf_counter_ns() - begin)
    used = 0
    while time.process_time() - used > 0.002:
        used = time.process_time()
        time.sleep(0.01)
    print(statistics.median(times), flush=True)
"""
TIMES_ITS_LOAD = """
session.run(None, feed)
print(load_ns)
"""
# The bytes that were asked for: the arena hands out larger blocks.
COUNTS_ITS_MEMORY = """
session.run(None, feed)
events = json.load(open(session.end_profiling()))
counts = [one["args"] for one in events if "mem_requested_in_use_delta" in one["args"]]
before = int(counts[0]["mem_bytes_requested_in_use"]) - int(counts[0]["mem_requested_in_use_delta"])
print(max(int(one["mem_bytes_requested_in_use"]) for one in counts) - before)
"""


def program(body: str, model: str, threads: int = 1) -> list[str]:
    return [sys.executable, "-c", PRELUDE + body, model, str(threads)]


def show(what: str, ratios: list[float], lowest: float, highest: float) -> None:
    median = statistics.median(ratios)
    verdict = "met" if lowest <= median <= highest else "MISSED"
    spread = f"({min(ratios):.3f} to {max(ratios):.3f})"
    target = f"{lowest} to {highest}" if lowest else highest
    print(f"  {what:<44} {median:.3f} {spread}  target {target}: {verdict}")


def compare_overhead(record: list[str], model: str) -> None:
    team = program(TAKES_TURNS, model, threads=2)
    ratios = [ratio_in_turn(team, [*record, "--", *team], '"imbalance": 1') for _ in range(PAIRS)]
    show("two threads, recorded over alone", ratios, 0, 1.02)
    single = ["--", *on_one_core(program(TAKES_TURNS, model))]
    sampled = [*record, "--sample", *single]
    ratios = [ratio_in_turn([*record, *single], sampled, '"kinds"') for _ in range(PAIRS)]
    show("one thread, sampled over recorded", ratios, 0, 1.02)


def compare_figures(record: list[str], model: str) -> None:
    loads, unrecorded_loads, peaks = [], [], []
    for _ in range(LOADS):
        command = [*record, "--", *program(TIMES_ITS_LOAD, model)]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        report = json.loads(result.stderr)
        phases = sum(one["total_ns"] for one in report["load"]["phases"])
        loads.append(phases / int(result.stdout))
        unrecorded_loads.append(
            phases / int(subprocess.check_output(program(TIMES_ITS_LOAD, model)))
        )
        peaks.append(report["memory"]["activation_bytes"])
    with tempfile.TemporaryDirectory() as scratch:
        counted = subprocess.check_output([*program(COUNTS_ITS_MEMORY, model), f"{scratch}/own"])
    print(Path(model).name)
    show("load phases over the program's own timing", loads, 0.95, 1.05)
    show("...over its timing when not recorded", unrecorded_loads, 0.95, 1.05)
    show(
        "activations over the runtime's own count", [one / int(counted) for one in peaks], 0.9, 1.1
    )


def main(opline: str, light_model: str, *models: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    record = [opline, "record", "-o", os.devnull, "--format", "json", "--top", "1"]
    compare_overhead(record, light_model)
    for model in models:
        compare_figures(record, model)


if __name__ == "__main__":
    main(*sys.argv[1:])
