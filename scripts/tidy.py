"""Runs clang-tidy on every unit of a build, and on the programs that the tests compile themselves.

A unit that has passed is not checked again until its command, the checks or a file that it
includes has changed.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PEERS_HEADERS = {
    "onnxruntime": ROOT / ".peers/onnxruntime/include/onnxruntime/core/session",
    "ggml": ROOT / ".peers/llama/include",
    "openvino_program": ROOT / ".peers/wheels/benchmark_app/openvino/include",
    "executorch_program": ROOT / ".peers/wheels/executorch/executorch/include",
    "llama_batches": ROOT / ".peers/llama-newest/include",
    "whisper_calls": ROOT / ".peers/whisper/include",
    "acl_graph": ROOT / ".peers/debian/trixie-amd64/usr/include/x86_64-linux-gnu",
}
HOST_FLAGS = ["-std=c++20", "-fopenmp", f"-I{ROOT}/include", f"-I{ROOT}/src"]
HOST_FLAGS += [f"-isystem{path}" for path in ("/usr/include/opencv4", *PEERS_HEADERS.values())]
HOST_FLAGS += [f"-idirafter{PEERS_HEADERS['acl_graph'].parent}"]
HOST_FLAGS += [
    f"-isystem{PEERS_HEADERS['executorch_program']}/executorch/runtime/core/portable_type/c10",
    "-DC10_USING_CUSTOM_GENERATED_MACROS",
]
CUDA_FLAGS = [*HOST_FLAGS, f"-isystem{ROOT}/.peers/wheels/cuda13/nvidia/cu13/include"]
# Older releases also search the system's headers, and take four times as long.
TIDY = ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy"]


class Unit(NamedTuple):
    source: str
    compiler: str
    flags: list[str]


def built_units(build: Path) -> list[Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        if Path(entry["file"]).is_relative_to(ROOT / ".venv"):  # nanobind's own sources
            continue
        units[entry["file"]] = Unit(entry["file"], compiler, words[: words.index("-o")])
    return list(units.values())


def other_units() -> list[Unit]:
    sources = sorted(ROOT.glob("tests/programs/hosts/*.cc"))
    return [
        *(
            # Two peers may have headers of one name, so a program's own come first.
            Unit(
                str(source), "c++", [f"-isystem{PEERS_HEADERS.get(source.stem, ROOT)}", *HOST_FLAGS]
            )
            for source in sources
            if PEERS_HEADERS.get(source.stem, ROOT).exists()
        ),
        *(Unit(str(source), "c++", CUDA_FLAGS) for source in ROOT.glob("tests/programs/cuda/*.cc")),
        *(Unit(str(source), "cc", [f"-I{ROOT}/include"]) for source in ROOT.glob("tests/*/*.c")),
    ]


@functools.cache
def digest_of_file(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def fingerprint(unit: Unit, version: str) -> str:
    rule = output_of(unit.compiler, *unit.flags, "-M", "-MT", "unit", unit.source)
    digest = hashlib.sha256(repr((unit, version)).encode())
    for path in [f"{ROOT}/.clang-tidy", *shlex.split(rule.replace("\\\n", " "))[1:]]:
        digest.update(digest_of_file(path))
    return digest.hexdigest()


def passes(unit: Unit, passed: Path, version: str) -> bool:
    stamp = passed / fingerprint(unit, version)
    if stamp.exists():
        return True
    result = subprocess.run([*TIDY, unit.source, "--", *unit.flags], capture_output=True, text=True)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main(build: Path) -> bool:
    passed = build / "tidy-passed"
    passed.mkdir(exist_ok=True)
    version = output_of(TIDY[0], "--version")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        units = built_units(build) + other_units()
        return all(list(pool.map(lambda unit: passes(unit, passed, version), units)))


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else 1)
