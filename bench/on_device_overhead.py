"""What `opline record` adds to 500 tiny layers on Arm NN and on ONE, beside their own profilers.

Usage: on_device_overhead.py DIRECTORY

The programs and the model are those of the tests. Three processes take turns on one core.
"""

import importlib.util
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/e2e"))
debian, harness, hosts, tflite_builder = map(
    importlib.import_module, ("debian", "harness", "hosts", "tflite_builder")
)

LAYERS = 500
GROUPS = 11
ROUNDS = 20
RUNS = 9

Command = Sequence[str | Path | int]


def latency(process: subprocess.Popen[str]) -> float:
    assert process.stdin and process.stdout
    print(RUNS, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def compare(program: Command, with_own_profiler: Command) -> tuple[float, float, float]:
    """Recorded over plain, the nanoseconds that it adds to a step, and its own over plain."""
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    recorder = [harness.OPLINE, "record", "-o", os.devnull, "--format", "json", "--top", 1, "--"]
    pipe = subprocess.PIPE
    processes = [
        subprocess.Popen(list(map(str, words)), stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        for words in (
            [*pinned, *program],
            [*recorder, *pinned, *program],
            [*pinned, *with_own_profiler],
        )
    ]
    rounds = [[latency(process) for process in processes] for _ in range(ROUNDS)]
    report = [process.communicate()[1] for process in processes][1]
    if '"complete": true' not in report or '"link' not in report:
        sys.exit(report)
    return (
        statistics.median(recorded / plain for plain, recorded, _ in rounds),
        statistics.median((recorded - plain) / LAYERS for plain, recorded, _ in rounds),
        statistics.median(own / plain for plain, _, own in rounds),
    )


def show(name: str, target: str, program: Command, with_own_profiler: Command) -> None:
    groups = [compare(program, with_own_profiler) for _ in range(GROUPS)]
    ratio, added, own = map(statistics.median, zip(*groups, strict=True))
    print(
        f"  {name}: {ratio:.3f}x, or {added:.0f} ns a step (target {target}); "
        f"its own profiler {own:.1f}x"
    )


def main(directory: Path) -> None:
    model = tflite_builder.chain(LAYERS).save(directory / "chain.tflite")
    for name, system, major in (("20.08", debian.SYSTEM, 22), ("23.08", debian.TRIXIE, 33)):
        host = system.host("armnn_parser", "armnn", "armnnTfLiteParser")
        words = [*system.launcher(), host, model, system.libraries / f"armnn{major}", "CpuRef", 0]
        show(f"Arm NN {name}", "1.10x", [*words, "timed"], [*words, "timed=json"])
    native = harness.ROOT / ".peers/wheels/onert/onert/native"
    host = hosts.host("onert", f"-L{native}", "-lonert", "-Wl,--allow-shlib-undefined")
    words = [f"LD_LIBRARY_PATH={native}", host, model, 0, "timed"]
    tracing = ["TRACING_MODE=1", f"WORKSPACE_DIR={directory}"]
    show("ONE 1.31", "40 ns", ["env", *words], ["env", *tracing, *words])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
