"""What `opline record` does to programs that use no runtime, and its window."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, SCENARIOS, opline, refused, report
from hosts import alone, host, record, unsanitized_only

pytestmark = pytest.mark.asan

SCRIPTS = {
    "pipeline": "seq 1000 | sort -r | tr 1 x | head -n 3; ls /proc/self/fd; echo oops >&2; exit 3",
    "python": f"{sys.executable} -c 'import os, sys, ssl; print(sys.path, len(sys.meta_path),"
    ' sorted(sys.modules), os.listdir("/proc/self/fd"), len(os.listdir("/proc/self/task")))\'',
    "compiler": "echo 'int main() { return 4; }' | gcc -O2 -x c - -o out && md5sum out && ./out",
    "signals": "grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status; cat",
    "sanitized": "echo 'int main() {}' | gcc -fsanitize=address -x c - -o out && ./out",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_nothing_they_do_changes(tmp_path, name):
    options = {"cwd": tmp_path, "input": "typed\n"}
    expected = alone("sh", "-c", SCRIPTS[name], **options)
    files = set(tmp_path.iterdir())
    result = opline(
        "record", "--", "sh", "-c", SCRIPTS[name], status=expected.returncode, **options
    )
    assert result.stdout == expected.stdout and set(tmp_path.iterdir()) == files
    assert result.stderr.startswith(expected.stderr + "opline: warning: nothing was recorded")


def test_they_get_one_small_library_that_interposes_nothing(file):
    maps = record(file, "cat", "/proc/self/maps").stdout
    ours = {
        line.split("/")[-1] for line in maps.splitlines() if "libopline" in line or "++" in line
    }
    assert ours == {"libopline-preload.so"}
    library = BUILD / "libexec/opline/libopline-preload.so"
    assert subprocess.check_output(["nm", "-Dj", "--defined-only", library]) == b"__gmon_start__\n"


@unsanitized_only
def test_a_hook_is_loaded_only_with_its_runtime(file):
    script = """
import ctypes, re
for library in ("libm.so.6", "libpthreadpool.so.0", "libgomp.so.1"):
    ctypes.CDLL(library)
    print(*sorted(set(re.findall(r"libopline-hook-(\\w+)", open("/proc/self/maps").read()))))
"""
    lines = record(file, sys.executable, "-c", script).stdout.splitlines()
    assert lines == ["", "pthreadpool state", "openmp pthreadpool state"]


@unsanitized_only
def test_a_hook_needs_no_library_that_could_clash_with_the_hosts():
    modules = list(BUILD.glob("libexec/opline/libopline-hook-*.so"))
    assert len(modules) > 6
    for module in modules:
        headers = subprocess.check_output(["objdump", "-p", module], text=True)
        for needed in re.findall(r"NEEDED +(\S+)", headers):
            assert needed.startswith(("libc.", "libm.", "ld-", "libopline")), module
        symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", module], text=True)
        others = {symbol for symbol in symbols.split() if "opline" not in symbol}
        assert others <= {
            "InitializeInjection",
            "InitializeInjectionNvtx2",
            "RegisterCustomOps",
            "__itt_api_init",
            "clGetLayerInfo",
            "clInitLayer",
        }


def test_the_users_own_preload_stays_first(file):
    result = record(
        file,
        "sh",
        "-c",
        "echo $LD_PRELOAD",
        env={"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"},
    )
    assert result.stdout.startswith("libm.so.6:/")


def test_a_static_program_is_told_what_was_looked_for(file):
    program = host("openmp", "-fopenmp", "-l:libgomp.a", compiler="c++")
    message = record(file, program).stderr
    assert "linked statically" in message and (
        "llama.cpp and ggml, NVTX, ONE, ONNX Runtime, OpenCL, OpenCV, OpenMP, OpenVINO" in message
    )


@unsanitized_only
def test_an_unknown_version_is_named(file, tmp_path):
    real = Path(alone("g++", "-print-file-name=libopencv_dnn.so").stdout.strip()).read_bytes()
    (tmp_path / "libopencv_dnn.so.900").write_bytes(
        real.replace(b"Net14getLayerInputsEi", b"Net14getLayerInputsEj")
    )
    script = "import ctypes; ctypes.CDLL('./libopencv_dnn.so.900')"
    assert (
        "libopencv_dnn.so.900 are not recorded"
        in record(file, sys.executable, "-c", script, cwd=tmp_path).stderr
    )


def test_hooks_can_be_chosen(file):
    program = host("pthreadpool", "-lpthreadpool")
    assert "of: OpenMP, libopline" in record(file, program, flags=["--hooks", "openmp"]).stderr
    assert record(file, "sh", "-c", "echo $LD_PRELOAD", flags=["--hooks", "none"]).stdout == "\n"
    assert "opencl" in refused("record", "--hooks", "metal", "--", "true", status=125)


def test_children_are_followed(file):
    program = host("pthreadpool", "-lpthreadpool")
    record(file, "sh", "-c", f"{program} | cat; ls; {program}")
    assert {row["calls"] for row in report(file)["rows"]} == {10}


def test_an_installation_whose_path_has_a_space(file, tmp_path):
    prefix = tmp_path / "my tools"
    for part in ("bin", "lib", "libexec"):
        shutil.copytree(BUILD / part, prefix / part, symlinks=True)
    result = alone(
        prefix / "bin/opline", "record", "-o", file, "--", host("pthreadpool", "-lpthreadpool")
    )
    assert result.stderr.startswith("Model") and len(report(file)["rows"]) == 3


@pytest.mark.parametrize(
    "flags, calls",
    [(["--delay", "1.5"], {5}), (["--duration", "1500ms"], {5}), (["--delay", "0"], {10})],
)
def test_a_window_holds_only_its_part(file, flags, calls):
    script = f"{SCENARIOS} plain; sleep 2; {SCENARIOS} plain"
    record(file, "sh", "-c", script, flags=flags)
    result = report(file, "--warmup", 0)
    assert {sum(model["runs"] for model in result["models"])} == calls
    assert result["complete"] and result["warnings"] == []


def test_a_delay_that_never_passes_is_explained(file):
    assert (
        "before --delay had passed"
        in record(file, SCENARIOS, "plain", flags=["--delay", "60"]).stderr
    )
