"""What `opline record` adds to a PyTorch program's latency, and to its memory over time.

pytorch_overhead.py OPLINE PYTHON

A recorded and an unrecorded process take turns on one core, as in program_overhead.py.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

from program_overhead import ratio_of_pair

PAIRS = 7
MODELS = {
    "A transformer of 80 operators (target 1.08)": "Encoder(32, 4), torch.ones(1, 16, 32)",
    "ResNet-18 (target 1.01)": "timm.create_model('resnet18'), torch.ones(1, 3, 224, 224)",
}
TIMED = """
import statistics, sys, time, timm
from torch_models import *
model, x = {}
model.eval()
for line in sys.stdin:
    times = []
    for _ in range(int(line)):
        begin = time.perf_counter_ns()
        model(x)
        times.append(time.perf_counter_ns() - begin)
    print(statistics.median(times), flush=True)
"""
GROWING = """
from torch_models import *
model = nn.Sequential(nn.Linear(2, 2), nn.ReLU(), nn.LayerNorm(2))
for call in range(1, 100_001):
    model(torch.ones(0, call, 2))  # A new shape, with no work in it.
    if call in (20_000, 100_000):
        print(next(line.split()[1] for line in open("/proc/self/status") if "RssAnon" in line))
"""


def main(opline: str, python: str) -> None:
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "tests/e2e")
    recorder = [opline, "record", "-o", os.devnull, "--format", "json", "--"]
    for title, model in MODELS.items():
        program = [python, "-c", TIMED.format(model)]
        ratios = [ratio_of_pair(recorder, program, "aten::") for _ in range(PAIRS)]
        print(f"  {title}: {statistics.median(ratios):.3f}, {min(ratios):.3f} to {max(ratios):.3f}")
    for title, command in (("recorded", recorder), ("alone", [])):
        result = subprocess.run([*command, python, "-c", GROWING], capture_output=True, check=True)
        early, late = (int(word) / 1024 for word in result.stdout.split())
        print(f"  Memory after 20,000 and 100,000 shapes, {title}: {early:.1f} and {late:.1f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
