"""How `opline report` copes with a long recording of a real runtime, heavy models and large graphs.

Usage: large_inputs.py OPLINE DIRECTORY
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from deep_models import write_residual, write_unfusable
from measuring import measure

ROUNDS = 7
LAYERS = 1000


def record(opline: str, model: Path, runs: int) -> Path:
    recording = model.with_suffix(f".{runs}.opline")
    flags = ["--runs", str(runs), "--threads", "1", "--format", "json", "-o", str(recording)]
    result = json.loads(subprocess.check_output([opline, "run", model, *flags]))
    assert result["complete"] and result["accounting"]["unmapped_ns"] == 0
    return recording


def builtin_profile(model: Path, runs: int) -> Path:
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(model)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    for _ in range(runs):
        session.run(None, {"t0": np.ones((8, 16), np.float32)})
    return Path(session.end_profiling())


def seconds_to_parse(file: Path, events: int) -> float:
    """In a fresh interpreter, without its start and its clearing up."""
    script = (
        "import json, sys, time; begin = time.perf_counter(); kept = json.load(open(sys.argv[1])); "
        "print((time.perf_counter() - begin) / len(kept))"
    )
    return events * float(subprocess.check_output([sys.executable, "-c", script, file]))


def real_recording(opline: str, directory: Path) -> None:
    model = write_unfusable(directory / "long.onnx", LAYERS)
    trace = builtin_profile(model, 100_000 // LAYERS)
    recording = record(opline, model, 10**7 // LAYERS)
    ratios = []
    for _ in range(ROUNDS):
        seconds, memory = measure(opline, "report", recording)
        ratios.append(seconds / seconds_to_parse(trace, 100_000))
    print(
        f"  10 million steps: {statistics.median(ratios):.2f} of the time of json.load for 100,000 "
        f"events (target 1), in {memory / 1e6:.0f} MB"
    )


def heavy_model(opline: str, directory: Path) -> None:
    light = write_unfusable(directory / "light.onnx", 200)
    trace, heavy = builtin_profile(light, 3), directory / "heavy.onnx"
    model = onnx.load(light)
    for weight in model.graph.initializer:
        weight.dims[:] = [2500, 2000]
        weight.raw_data = bytes(20_000_000)
    onnx.save(model, heavy)
    del model
    ratios = []
    for _ in range(ROUNDS):
        seconds, memory = measure(opline, "report", trace, "--model", heavy)
        begin = time.perf_counter()
        subprocess.run([sys.executable, "-c", f"import onnx; onnx.load('{heavy}')"], check=True)
        ratios.append(seconds / (time.perf_counter() - begin))
    size = heavy.stat().st_size
    heavy.unlink()
    print(
        f"  a {size / 1e9:.1f} GB model: {statistics.median(ratios):.3f} of the time of onnx.load, "
        f"with {memory / size:.3f} of its size resident (target: no weight is read)"
    )


def large_graphs(opline: str, directory: Path) -> None:
    for named in (True, False):
        small, large = (
            record(opline, write_residual(directory / f"{layers}.onnx", layers, named), 1)
            for layers in (5000, 50_000)
        )
        growths = [
            measure(opline, "report", large)[0] / measure(opline, "report", small)[0]
            for _ in range(ROUNDS)
        ]
        print(
            f"  50,000 {'named' if named else 'unnamed'} layers: {statistics.median(growths):.1f}x "
            "the time of 5,000 (target 11)"
        )


def main() -> None:
    for benchmark in (real_recording, heavy_model, large_graphs):
        benchmark(sys.argv[1], Path(sys.argv[2]))


if __name__ == "__main__":
    main()
