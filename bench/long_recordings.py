"""Memory and time of every command on recordings of up to 100 million steps.

Usage: long_recordings.py BUILD DIRECTORY
"""

import statistics
import subprocess
import sys
from pathlib import Path

from measuring import measure

ROUNDS = 5
EXPORTS = ("perfetto", "chrome", "folded", "model-explorer", "acl-json", "acl-pretty", "opline")
# What goes with each step, how many steps there are, and how many make a run.
RECORDINGS = (
    ("steps", 10**8, 1000),
    ("steps", 10**8, 10),
    ("kernels", 10**7, 1000),
    ("jobs", 10**7, 1000),
    ("overlapping", 10**7, 1000),
    ("scopes", 10**7, 1000),
    ("allocations", 10**7, 1000),
)


def write(build: Path, directory: Path, kind: str, steps: int, in_run: int) -> Path:
    file = directory / f"{kind}-{steps}-{in_run}.opline"
    subprocess.run(
        [build / "bench/long_recording", file, kind, str(steps), str(in_run)], check=True
    )
    return file


def frames_of(recording: Path) -> Path:
    """Its Zstandard frames without the chunks' headers, which is a file that zstd reads."""
    file_header, chunk_header, size_at = 12, 36, 20
    frames = recording.with_suffix(".zst")
    with recording.open("rb") as chunks, frames.open("wb") as out:
        chunks.seek(file_header)
        while header := chunks.read(chunk_header):
            out.write(chunks.read(int.from_bytes(header[size_at : size_at + 4], "little")))
    return frames


def speed(build: Path, directory: Path) -> None:
    opline = build / "bin/opline"
    short, long = (write(build, directory, "steps", steps, 1000) for steps in (10**7, 10**8))
    frames = frames_of(long)
    rates, growths, ratios = [], [], []
    for _ in range(ROUNDS):
        seconds = measure(opline, "report", long)[0]
        rates.append(100 / seconds)
        growths.append(seconds / measure(opline, "report", short)[0])
        ratios.append(seconds / measure("zstd", "-dc", frames)[0])
    print(
        f"  report: {statistics.median(rates):.1f} million steps a second (target 10), in "
        f"{statistics.median(ratios):.1f}x the time of zstd -d\n"
        f"  100 million steps: {statistics.median(growths):.1f}x the time of 10 million "
        "(target 10.5)"
    )
    for file in (short, long, frames):
        file.unlink()


def many_models(build: Path, directory: Path) -> None:
    few, many = (write(build, directory, "models", 30 * models, 10) for models in (1000, 10_000))
    for name in ("folded", "perfetto", "acl-json"):
        growth = statistics.median(
            measure(build / "bin/opline", "export", many, "--to", name)[0]
            / measure(build / "bin/opline", "export", few, "--to", name)[0]
            for _ in range(ROUNDS)
        )
        print(f"  --to {name} of 10,000 models: {growth:.1f}x the time of 1,000 (target 10.5)")


def memory(build: Path, directory: Path) -> None:
    print("  Most resident MB (target 128)")
    for kind, steps, in_run in RECORDINGS:
        file = write(build, directory, kind, steps, in_run)
        commands: dict[str, tuple[str | Path, ...]] = {
            "report": ("report", file),
            "by thread": ("report", file, "--by", "thread"),
            "by module": ("report", file, "--by", "module"),
            "html": ("report", file, "--format", "html"),
            "diff": ("diff", file, file),
        }
        commands |= {name: ("export", file, "--to", name) for name in EXPORTS}
        peaks = (
            f"{name} {measure(build / 'bin/opline', *words)[1] / 1e6:.0f}"
            for name, words in commands.items()
        )
        print(f"  {steps:,} steps, {in_run} a run, {kind}: {', '.join(peaks)}", flush=True)
        file.unlink()


if __name__ == "__main__":
    for benchmark in (speed, many_models, memory):
        benchmark(Path(sys.argv[1]), Path(sys.argv[2]))
