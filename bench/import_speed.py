"""How fast `opline report` reads large traces, against Python's json.load, and in what memory.

Usage: import_speed.py OPLINE DIRECTORY
"""

import json
import random
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import measure

ROUNDS = 5
SMALL, LARGE = 200_000_000, 2_000_000_000
LOAD = "import json, sys, os; kept = json.load(open(sys.argv[1])); os._exit(0)"
Events = Callable[[random.Random], Iterator[str]]


def onnxruntime_runs(rng: random.Random) -> Iterator[str]:
    now = 1000
    while True:
        begin, events = now, []
        for node in range(200):
            shape = [{"float": [1, 64 + node, 56, 56]}]
            pool = {"thread_pool_name": "session-1-intra-op", "thread_id": "140234", "core": 1}
            arguments = {
                "thread_scheduling_stats": {"main_thread": pool | {"block_size": [], "Run": 0}},
                "output_type_shape": shape,
                "output_size": "802816",
                "parameter_size": "147712",
                "activation_size": "802816",
                "node_index": str(node),
                "input_type_shape": shape * 2,
                "provider": "CPUExecutionProvider",
                "op_name": "Conv",
            }
            duration = rng.randrange(20, 400)
            events.append(
                f'{{"cat" : "Node","pid" :41,"tid" :41,"dur" :{duration},"ts" :{now},"ph" : "X",'
                f'"name" :"/block{node}/conv/Conv_kernel_time","args" : {json.dumps(arguments)}}}'
            )
            now += duration + 5
        events.append(
            f'{{"cat" : "Session","pid" :41,"tid" :41,"dur" :{now - begin},"ts" :{begin},'
            '"ph" : "X","name" :"model_run","args" : {}}'
        )
        now += 50
        yield ",\n".join(events)


def kineto_runs(rng: random.Random) -> Iterator[str]:
    def event(category: str, name: str, begin: float, length: float, arguments: str) -> str:
        return (
            f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": 41, "tid": 41,\n'
            f'    "ts": {begin:.3f}, "dur": {length:.3f},\n    "args": {{\n      {arguments}\n'
            "    }\n  }"
        )

    now, ticket = 5_000_000_000_000.0, 0
    for run in range(sys.maxsize):
        begin, events = now, []
        for layer in range(100):
            ticket += 1
            own = f'"External id": {ticket}, "Record function id": 0, "Ev Idx": {ticket}'
            launch = f'"External id": {ticket}, "cbid": 211, "correlation": {ticket}'
            for depth, name in enumerate([f"aten::op{layer % 12}", "aten::t", "aten::addmm"]):
                events.append(event("cpu_op", name, now + depth, 30 - 2 * depth, own))
            events.append(event("cuda_runtime", "cudaLaunchKernel", now + 10, 5, launch))
            launch += (
                ', "queued": 0, "device": 0, "context": 1, "stream": 7, "shared memory": 4096, '
                '"registers per thread": 64, "blocks per SM": 0.5, "grid": [8, 4, 1], '
                '"block": [128, 1, 1], "est. achieved occupancy %": 3'
            )
            name = f"void kernel<float, {layer % 20}>(float const*, float*, int)"
            events.append(event("kernel", name, now + 16, rng.uniform(2, 30), launch))
            now += 35
        yield ",\n".join(
            [*events, event("user_annotation", f"ProfilerStep#{run}", begin, now - begin, "")]
        )
        now += 50


def write(file: Path, runs: Events, size: int) -> None:
    is_object = runs is kineto_runs
    with file.open("w") as out:
        written = out.write('{"schemaVersion": 1, "traceEvents": [\n' if is_object else "[\n")
        for number, text in enumerate(runs(random.Random(1))):
            written += out.write((",\n" if number else "") + text)
            if written >= size:
                break
        out.write("\n]}\n" if is_object else "\n]\n")


def main() -> None:
    opline, small, large = sys.argv[1], Path(sys.argv[2], "small"), Path(sys.argv[2], "large")
    for name, runs in [("ONNX Runtime", onnxruntime_runs), ("Kineto", kineto_runs)]:
        write(small, runs, SMALL)
        write(large, runs, LARGE)
        speeds, growths = [], []
        for _ in range(ROUNDS):
            seconds, memory = measure(opline, "report", small)
            speeds.append(measure(sys.executable, "-c", LOAD, small)[0] / seconds)
            large_seconds, large_memory = measure(opline, "report", large)
            growths.append(large_seconds / seconds)
        print(
            f"  {name}, 200 MB: {statistics.median(speeds):.1f}x json.load (target 8), "
            f"in {memory / SMALL:.2f} of the file's size (target 0.5); at 2 GB, "
            f"{statistics.median(growths):.1f}x the time and {large_memory / memory:.1f}x the "
            "memory (target 10)"
        )


if __name__ == "__main__":
    main()
