"""Builds and records the programs in tests/programs/hosts, which know nothing of the hooks."""

import functools
import os
import shutil
import subprocess

from harness import BUILD, ROOT, SANITIZED, SCRATCH, not_when, opline, report

# The hooks of a sanitized build can be loaded only into a sanitized program.
unsanitized_only = not_when(SANITIZED, "the program is not built with the sanitizer")
LENIENT = {"ASAN_OPTIONS": "detect_leaks=0"} if SANITIZED else {}  # The runtimes leak.
FLAGS = {"asan": ["-fsanitize=address,undefined"], "tsan": ["-fsanitize=thread"]}.get(
    BUILD.name, []
)


def with_sanitizer(prefix):
    """The words to put before a program from conda-forge, so that it can take sanitized hooks."""
    if not SANITIZED:
        return []
    runtime = subprocess.check_output(["gcc", f"-print-file-name=lib{BUILD.name}.so"], text=True)
    # The sanitizer looks for C++'s functions as it starts.
    libraries = f"{runtime.strip()}:{prefix}/lib/libstdc++.so.6"
    return ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"', libraries]


@functools.cache
def host(name, *flags, compiler="g++"):
    directory = SCRATCH / "hosts"
    directory.mkdir(parents=True, exist_ok=True)
    program = directory / f"{name}-{compiler}"
    source = ROOT / f"tests/programs/hosts/{name}.cc"
    cache = ["ccache"] if shutil.which("ccache") else []
    common = [compiler, "-O1", "-pthread", *FLAGS]
    # ThreadSanitizer cannot see how OpenMP orders the program's own accesses.
    own = ["-fno-sanitize=thread"] if "-fopenmp" in flags else []
    for command in (
        [*cache, *common, *own, "-std=c++20", "-w", "-c", source, "-o", f"{program}.o", *flags],
        [*common, f"{program}.o", "-o", program, *flags],
    ):
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
    return program


def opencv_dnn():
    flags = ("-I/usr/include/opencv4", f"-I{ROOT}/src", "-lopencv_dnn", "-lopencv_core")
    return host("opencv_dnn", *flags)


def opencl_with_steps():
    sdk = (f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lopline")
    return host("opencl_with_steps", "-fopenmp", "-lOpenCL", *sdk)


def alone(*command, env=None, **options):
    environment = {**os.environ, **LENIENT, **(env or {})}
    words = list(map(str, command))
    return subprocess.run(words, capture_output=True, text=True, env=environment, **options)


def record(file, *command, flags=(), env=None, **options):
    return opline(
        "record", "-o", file, *flags, "--", *command, env={**LENIENT, **(env or {})}, **options
    )


def recorded(file, *command, env=None, **options):
    """The report, having checked that the program printed what it prints without opline."""
    expected = alone(*command, env=env, **options)
    assert "Sanitizer:" not in expected.stderr  # Or the same status would hide a report on a hook.
    result = record(file, *command, env=env, status=expected.returncode, **options)
    assert result.stdout == expected.stdout
    return report(file)


def with_symbol_renamed(library, part, folder):
    """A copy of a library in which one symbol's name differs, as it might in another version.

    The new name has the same hash, so the library's own calls still find it.
    """
    old = part.encode()
    new = old[:-2] + bytes([old[-2] + 1, old[-1] - 33])
    data = library.read_bytes()
    assert old in data
    folder.mkdir(exist_ok=True)
    (folder / library.name).write_bytes(data.replace(old, new))
    return folder


def assert_all_in_layers(result, runs):
    """What each hook owes to a program's every run."""
    assert (result["runs"]["count"], result["complete"]) == (runs, True)
    account = result["accounting"]
    assert account["layers_ns"] > 0 and account["unmapped_ns"] == 0
    assert [layer for layer in result["removed"] if layer["reason"] == "untraced"] == []
