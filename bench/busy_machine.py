"""How right opline is beside three busy loops on each core that it uses."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from diff_power import products

SPINS = 100_000


class Bench:
    def __init__(self, given: argparse.Namespace, directory: Path) -> None:
        self.build = Path(given.build)
        self.cores = sorted(os.sched_getaffinity(0))[: given.threads]
        self.trials: int = given.trials
        self.directory = directory
        self.threads = ["--threads", str(given.threads)]
        sandbox = [str(self.build / "bench/without_perf"), "refuse"] * given.without_perf
        pinned = ["taskset", "-c", ",".join(map(str, self.cores))]
        self.command = [*pinned, *sandbox, str(self.build / "bin/opline")]
        self.model = products(directory / "base.onnx")

    @contextlib.contextmanager
    def machine(self, is_busy: bool) -> Iterator[None]:
        loops = [
            subprocess.Popen(["taskset", "-c", str(core), "sh", "-c", "while :; do :; done"])
            for core in self.cores * 3 * is_busy
        ]
        try:
            yield
        finally:
            for loop in loops:
                loop.kill()
                loop.wait()

    def opline(self, *words: str | Path, is_busy: bool = False) -> tuple[int, str]:
        with self.machine(is_busy):
            result = subprocess.run([*self.command, *words], capture_output=True, text=True)
        if result.returncode not in (0, 1, 4):
            raise SystemExit(result.stderr)
        return result.returncode, result.stdout

    def gate(self, a: Path, b: Path) -> int:
        return self.opline("diff", a, b, "--fail-on", "5%")[0]

    def layer_times(self, file: Path, is_busy: bool) -> list[int]:
        words = ["--format", "json", *self.threads]
        report = json.loads(self.opline("run", self.model, "-o", file, *words, is_busy=is_busy)[1])
        return [row["typical_ns"] for row in report["rows"] if row["type"] == "MatMul"]

    def layers(self) -> None:
        spreads, offsets, statuses = [], [], []
        quiet_file, busy_file = self.directory / "quiet.opline", self.directory / "busy.opline"
        for trial in range(self.trials):
            quiet, busy = self.layer_times(quiet_file, False), self.layer_times(busy_file, True)
            spreads.append(max(busy) / min(busy))
            offsets.append(statistics.mean(busy) / statistics.mean(quiet))
            statuses.append(self.gate(*[quiet_file, busy_file][:: 1 if trial % 2 else -1]))
        show_ratios("The slowest of ten equal layers over the fastest", spreads)
        show_ratios("Their time over that on the quiet machine", offsets)
        show_statuses("A quiet and a busy recording (target: no exit 1)", statuses)

    def models(self) -> None:
        heavier = products(self.directory / "heavier.onnx", layers=11)
        for title, other in [
            ("A model with itself (target: 90% exit 0, no exit 1)", self.model),
            ("With 10% more work (target: 95% exit 1, no exit 0)", heavier),
        ]:
            statuses, seconds = [], []
            for _ in range(self.trials):
                begin = time.monotonic()
                words = ["--fail-on", "5%", *self.threads]
                statuses.append(self.opline("diff", self.model, other, *words, is_busy=True)[0])
                seconds.append(time.monotonic() - begin)
            show_statuses(title, statuses)
            print(f"    the median diff takes {statistics.median(seconds):.1f} s (target 15)")

    def twofold(self) -> None:
        statuses = []
        for trial in range(self.trials):
            files = [self.directory / f"{side}.opline" for side in "ab"]
            # A is busy, or B, or both.
            for side, file in enumerate(files):
                program = [str(self.build / "bench/spinning_layers"), str(SPINS << side)]
                self.opline("record", "-o", file, "--", *program, is_busy=trial % 3 != side)
            statuses.append(self.gate(*files))
        show_statuses("Recordings, with every layer twice as slow (target: no exit 0)", statuses)


def show_ratios(title: str, ratios: list[float]) -> None:
    within = sum(1 / 1.15 <= ratio <= 1.15 for ratio in ratios)
    print(
        f"  {title}: median {statistics.median(ratios):.3f}, {min(ratios):.2f} to "
        f"{max(ratios):.2f}; {within} of {len(ratios)} are within the target of 15%",
        flush=True,
    )


def show_statuses(title: str, statuses: list[int]) -> None:
    counts = Counter(statuses)
    print(f"  {title}:", ", ".join(f"{counts[one]} exit {one}" for one in (0, 1, 4)), flush=True)


def main() -> None:
    parts = {"layers": Bench.layers, "models": Bench.models, "twofold": Bench.twofold}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--without-perf", action="store_true", help="refuse it by seccomp")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(given, Path(directory))
        for part in given.only:
            parts[part](bench)


if __name__ == "__main__":
    main()
