"""Builds the programs in tests/programs/cuda, on the headers of two versions of CUDA."""

import functools
import subprocess

import pytest
from harness import BUILD, ROOT, SCRATCH
from hosts import FLAGS

SOURCES = ROOT / "tests/programs/cuda"
VERSIONS = [12, 13]


def wheels(version):
    folder = ROOT / f".peers/wheels/cuda{version}"
    if not folder.exists():
        pytest.skip("CUDA's headers are missing: scripts/test installs them")
    return folder


def compile_with(version, source, *flags):
    headers = [f"-isystem{folder}" for folder in wheels(version).glob("nvidia/*/include")]
    own = [f"-I{ROOT}/include", f"-I{ROOT}/src"]
    command = ["g++", "-std=c++20", "-w", *FLAGS, *headers, *own, SOURCES / source, *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@functools.cache
def simulation(version):
    """A folder with known_kernels and the simulated driver, and the simulated CUPTI below it."""
    folder = SCRATCH / f"cuda{version}"
    (folder / "cupti").mkdir(parents=True, exist_ok=True)
    for source, file in (
        ("simulated_driver.cc", folder / "libcuda.so.1"),
        ("simulated_cupti.cc", folder / f"cupti/libcupti.so.{version}"),
    ):
        compile_with(version, source, "-shared", "-fPIC", f"-Wl,-soname,{file.name}", "-o", file)
    libraries = folder / "libcuda.so.1", BUILD / "lib/libopline.so"
    places = f"-Wl,-rpath,{folder}:{BUILD}/lib"
    compile_with(version, "known_kernels.cc", *libraries, places, "-o", folder / "known_kernels")
    return folder


@functools.cache
def nvtx_ranges(version):
    SCRATCH.mkdir(parents=True, exist_ok=True)
    compile_with(version, "nvtx_ranges.cc", "-o", SCRATCH / f"nvtx_ranges{version}")
    return SCRATCH / f"nvtx_ranges{version}"
