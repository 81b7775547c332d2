"""What `opline record` adds to the latency of a C++ and a Python program that use ONNX Runtime.

    program_overhead.py BUILD MODEL TARGET [DIM=N...]

A recorded and an unrecorded process take turns on one core. Where memory happens to lie changes a
process's speed by a few percent, so the figure is the median over many such pairs.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

PAIRS = 15
ROUNDS = 30
RUNS = 7

PYTHON_PROGRAM = """
import statistics, sys, time
import numpy as np, onnxruntime as ort
options = ort.SessionOptions()
options.intra_op_num_threads = 1
session = ort.InferenceSession(sys.argv[1], options)
sizes = dict(word.split("=") for word in sys.argv[2:])
feed = {
    one.name: np.full(
        [d if isinstance(d, int) else int(sizes.get(d, 1)) for d in one.shape],
        16000 if one.name == "sr" else 1,
        "q" if "int64" in one.type else "f",
    )
    for one in session.get_inputs()
}
for line in sys.stdin:
    times = []
    for _ in range(int(line)):
        begin = time.perf_counter_ns()
        session.run(None, feed)
        times.append(time.perf_counter_ns() - begin)
    print(statistics.median(times), flush=True)
"""


def latency(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    print(RUNS, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def on_one_core(program: list[str]) -> list[str]:
    return ["taskset", "-c", str(min(os.sched_getaffinity(0))), *program]


def ratio_of_pair(recorder: list[str], program: list[str], sign: str = "dispatch hook") -> float:
    return ratio_in_turn(on_one_core(program), recorder + on_one_core(program), sign)


def ratio_in_turn(baseline: list[str], command: list[str], sign: str) -> float:
    """`sign` is in the command's report only if the hook worked."""
    pipe = subprocess.PIPE
    plain = subprocess.Popen(baseline, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    recorded = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    ratios = [latency(recorded) / latency(plain) for _ in range(ROUNDS)]
    plain.communicate()
    report = recorded.communicate()[1]
    if '"complete": true' not in report or sign not in report:
        sys.exit(report)
    return statistics.median(ratios)


def main(build: str, model: str, target: str, *sizes: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    recorder = [f"{build}/bin/opline", "record", "-o", os.devnull, "--format", "json", "--top", "1"]
    programs = {
        "C++": [f"{build}/bench/ort_program"],
        "Python": [sys.executable, "-c", PYTHON_PROGRAM],
    }
    print(Path(model).name)
    for name, program in programs.items():
        ratios = [ratio_of_pair([*recorder, "--"], [*program, model, *sizes]) for _ in range(PAIRS)]
        low, median, high = statistics.quantiles(ratios)
        verdict = "met" if median <= float(target) else "MISSED"
        print(f"  {name:<7} {median:.3f} ({low:.3f} to {high:.3f})  target {target}: {verdict}")


if __name__ == "__main__":
    main(*sys.argv[1:])
