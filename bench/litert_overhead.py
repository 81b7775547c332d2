"""What `opline record` adds to a model of about 1 ms on LiteRT, beside LiteRT's own profiler.

Usage: litert_overhead.py DIRECTORY [MODEL]

A model needs one float input and one float output. Three processes take turns on one core.
"""

import importlib
import statistics
import sys
from pathlib import Path

from on_device_overhead import GROUPS, Command, compare, tflite_builder

litert_hosts = importlib.import_module("litert_hosts")

IN_PYTHON = """
import statistics, sys, time
from ai_edge_litert.interpreter import Interpreter
interpreter = Interpreter(sys.argv[1])
interpreter.allocate_tensors()
for line in sys.stdin:
    times = []
    for _ in range(int(line)):
        begin = time.perf_counter_ns()
        interpreter.invoke()
        times.append(time.perf_counter_ns() - begin)
    print(statistics.median(times), flush=True)
"""


def blocks_of_a_mobilenet(path: Path) -> Path:
    """Sixty operators of XNNPACK's, and one that it does not take."""
    net = tflite_builder.Net([1, 20, 20, 32])
    x = net.input
    for block in range(12):
        y = net.depthwise(f"link{block}/depthwise", net.conv(f"link{block}/wide", x, 128))
        y = net.conv(f"link{block}/narrow", net.op("HARD_SWISH", f"link{block}/swish", [y]), 32)
        x = net.op("ADD", f"link{block}/add", [x, y], None, "Add")
    net.op("L2_NORMALIZATION", "norm", [x], None, "L2Norm")
    return Path(net.save(path))


def medians(program: Command, other: Command) -> tuple[float, float]:
    groups = [compare(program, other) for _ in range(GROUPS)]
    recorded, _, of_other = map(statistics.median, zip(*groups, strict=True))
    return recorded, of_other


def main(directory: Path, model: Path | None) -> None:
    model = model or blocks_of_a_mobilenet(directory / "blocks.tflite")
    in_c = [litert_hosts.c_program(), model, 0, "timed"]
    recorded, own = medians(in_c, [*in_c, "profiler"])
    print(f"  libLiteRt.so: {recorded:.3f}x (target 1.02x); its own profiler {own:.3f}x")
    # Python offers no profiler, so the third process shows the noise.
    in_python: Command = [sys.executable, "-c", IN_PYTHON, model]
    recorded, plain = medians(in_python, in_python)
    print(f"  Python's Interpreter: {recorded:.3f}x (target 1.02x); plain again {plain:.3f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if len(sys.argv) > 2 else None)
