"""diff_power.py OPLINE [--recordings] [--trials N] [OPTION...]: how often `opline diff` is right.

Other options go to opline. With --recordings, each side is recorded by `opline run` first.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

PLANTED = "block4/MatMul"


def products(path: Path, layers: int = 10, planted_width: int = 256) -> Path:
    """Equal matmuls, each followed by a small layer."""
    random = np.random.default_rng(0)
    nodes, weights, outputs = [], [], []
    for i in range(layers):
        name = f"block{i}/MatMul"
        weight = random.random((256, planted_width if name == PLANTED else 256), np.float32)
        weights.append(numpy_helper.from_array(weight, f"w{i}"))
        nodes.append(helper.make_node("MatMul", ["x", f"w{i}"], [f"product{i}"], name))
        nodes.append(helper.make_node("ReduceMax", [f"product{i}"], [f"y{i}"], f"block{i}/Max"))
        outputs.append(helper.make_tensor_value_info(f"y{i}", onnx.TensorProto.FLOAT, None))
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [240, 256])
    graph = helper.make_graph(nodes, "products", [x], outputs, weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opline")
    parser.add_argument("--recordings", action="store_true")
    parser.add_argument("--trials", type=int, default=20)
    given, options = parser.parse_known_args()

    def diff(a: Path, b: Path) -> Any:
        files: list[str | Path] = [a, b, *options]
        if given.recordings:
            files = [a.with_name("a.opline"), a.with_name("b.opline")]
            for model, file in zip((a, b), files, strict=True):
                run = [given.opline, "run", model, "-o", file, *options]
                subprocess.run(run, check=True, capture_output=True)
        command = [given.opline, "diff", *files, "--fail-on", "5%", "--format", "json"]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode not in (0, 1, 4):
            raise SystemExit(result.stderr)
        return json.loads(result.stdout)

    def report(title: str, results: list[Any], checks: dict[str, Callable[[Any], bool]]) -> None:
        ratio = statistics.median(result["wall"]["ratio"] for result in results)
        print(f"  {title} (median ratio {ratio:.3f})")
        for check, holds in checks.items():
            print(f"    {sum(map(holds, results))} of {len(results)} {check}", flush=True)

    with tempfile.TemporaryDirectory() as directory:
        base = products(Path(directory, "base.onnx"))
        slower = products(Path(directory, "slower.onnx"), layers=11)
        planted = products(Path(directory, "planted.onnx"), planted_width=384)
        report(
            "A model against itself",
            [diff(base, base) for _ in range(given.trials)],
            {
                "fail the gate (target: at most 5%)": lambda r: r["failed"],
                "say same (target: at least 75%)": lambda r: r["verdict"] == "same",
                "call any layer changed": lambda r: any(
                    row["verdict"] in ("slower", "faster") for row in r["rows"]
                ),
            },
        )
        report(
            "Eleven layers for ten",
            [diff(base, slower) for _ in range(given.trials)],
            {"fail the gate (target: at least 95%)": lambda r: r["failed"]},
        )
        report(
            "50% more work in one layer of ten",
            [diff(base, planted) for _ in range(given.trials)],
            {
                "name it first (target: at least 95%)": lambda r: r["rows"][0]["name"] == PLANTED,
                "also call it slower": lambda r: (
                    (r["rows"][0]["name"], r["rows"][0]["verdict"]) == (PLANTED, "slower")
                ),
            },
        )


if __name__ == "__main__":
    main()
