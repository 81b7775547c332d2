"""What the hook adds to decoding, and how much of each phase is in layers.

Usage: llama_overhead.py OPLINE LLAMA_PREFIX DIRECTORY
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

PAIRS = 9
MAKE_MODEL = "import sys, gguf_builder as g; g.llama(sys.argv[1], *map(int, sys.argv[2:]), 'Q4_0')"


def output(*command: object, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True, cwd=cwd).stdout


def report(opline: str, recording: Path, phase: str) -> Any:
    return json.loads(output(opline, "report", recording, "--phase", phase, "--format", "json"))


def in_one_process(opline: str, prefix: Path, model: Path, threads: int, tokens: int) -> float:
    """Generations with and without the hook take turns."""
    flags = ["--prompt-tokens", 0, "--decode-tokens", tokens, "--runs", 100, "--threads", threads]
    text = output(opline, "run", model, "--runtime-lib", prefix, *flags, "--format", "json")
    return float(json.loads(text)["overhead"]["ratio"])


def against_no_opline(opline: str, bench: list[object], recording: Path) -> float:
    """By llama-bench's own clock, with the best repetition of each process."""
    ratios = []
    for pair in range(PAIRS):
        times = {}
        for recorded in (pair % 2 == 0, pair % 2 != 0):
            before = [opline, "record", "-o", recording, "--"] if recorded else []
            times[recorded] = min(json.loads(output(*before, *bench))[0]["samples_ns"])
        ratios.append(times[True] / times[False])
    return float(statistics.median(ratios))


def main() -> None:
    opline, prefix, directory = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]).resolve()
    model, recording = directory / "llama.gguf", directory / "llama.opline"
    for blocks, width, tokens in [(4, 256, 8), (8, 1024, 1)]:
        tests = Path(__file__).resolve().parents[1] / "tests/e2e"
        output(sys.executable, "-c", MAKE_MODEL, model, blocks, width, cwd=tests)
        for threads in (1, 2):
            bench: list[object] = [
                prefix / "bin/llama-bench",
                "-m",
                model,
                "-t",
                threads,
                "-o",
                "json",
            ]
            output(opline, "record", "-o", recording, "--", *bench, "-p", 64, "-n", 32, "-r", 2)
            accounts = [
                report(opline, recording, one)["accounting"] for one in ("prefill", "decode")
            ]
            prefill, decode = (one["layers_ns"] / one["wall_ns"] for one in accounts)
            inside = in_one_process(opline, prefix, model, threads, tokens)
            apart = against_no_opline(
                opline, [*bench, "-p", 0, "-n", 4 * tokens, "-r", 8], recording
            )
            print(
                f"  {blocks} blocks of {width}, {threads} thread(s): decode {inside:.3f}x in one"
                f" process, {apart:.3f}x apart (target 1.02); in layers: prefill {prefill:.1%},"
                f" decode {decode:.1%} (target 95%)"
            )


if __name__ == "__main__":
    main()
