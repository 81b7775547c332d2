"""What `scripts/package` makes, used where the checkout and its build cannot be seen."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/e2e"))
NOBODY = 65534
RECORDING = ROOT / "tests/pinned/format-1/onnxruntime.opline"
ENVIRONMENT = dict(os.environ)  # The harness moves the caches, and with them the compiler's.


def call(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def home():
    """Open to every user, and with a space in its path."""
    from builder import residual_cnn
    from hosts import opencl_with_steps

    with tempfile.TemporaryDirectory(prefix="opline home ", dir="/tmp") as directory:
        os.chmod(directory, 0o777)
        residual_cnn().save(Path(directory, "model.onnx"))
        shutil.copy(opencl_with_steps(), Path(directory, "app"))
        yield Path(directory)


def away(home, *command, user=None):
    """Runs it with the checkout hidden or, given a user, as that one."""
    before = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', ROOT]
    if user:
        before = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    env = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / f"cache-{user}"),
    }
    return call(*before, *command, cwd=home, env=env)


def check_command(home, opline, prefix, *flags, user=None):
    run = [opline, "run", "model.onnx", "--runs", 20, "--format", "json", *flags]
    rows = json.loads(away(home, *run, user=user).stdout)["rows"]
    assert max(rows, key=lambda row: row["per_run"]["median_ns"])["name"] == "/body/block1/conv2"
    program = ["env", f"LD_LIBRARY_PATH={prefix}/lib", "./app"]
    record = [opline, "record", "-o", f"app-{user}.opline", "--format", "json", "--", *program]
    assert json.loads(away(home, *record, user=user).stderr)["accounting"]["device_ns"] > 0
    assert (prefix / "include/opline/opline.h").exists()
    assert "Redistribution" in (prefix / "share/doc/opline/licences/libre2-dev").read_text()


def package(architecture, kind):
    name = f"py3-none-manylinux_2_28_{architecture}" if kind == "whl" else f"linux-{architecture}"
    (file,) = ROOT.glob(f"dist/opline-*-{name}.{kind}")
    return file


def unpacked(home, architecture):
    with tarfile.open(package(architecture, "tar.gz")) as archive:
        archive.extractall(home / "un packed")
    (prefix,) = (home / "un packed").glob(f"*{architecture}")
    return prefix


def environment(home, name, requirement, python=None):
    call(python or Path(sys.base_prefix, "bin/python3"), "-m", "venv", home / name)
    call(home / name / "bin/python", "-m", "pip", "install", "-q", requirement, env=ENVIRONMENT)
    return home / name


def check_environment(home, venv):
    (installed,) = venv.glob("lib/*/site-packages/opline")
    check_command(home, venv / "bin/opline", installed)
    code = "import opline; print(opline.run('model.onnx', runs=3).rows()[0]['calls'])"
    assert away(home, venv / "bin/python", "-c", code).stdout == "3\n"


@pytest.fixture(scope="module")
def from_wheel(home):
    return environment(home, "wheel", f"{package('x86_64', 'whl')}[onnxruntime]")


def test_the_wheel(home, from_wheel):
    check_environment(home, from_wheel)


# It needs no runtime, as there may be none yet for the newest Python.
USE_THE_PACKAGE = """
import opline, sys
profile = opline.load(sys.argv[1]).select(warmup=0)
assert opline.diff(profile, profile).ratio == 1 and "<html" in profile.to_html()
with opline.record() as recording, opline.scope("work"):
    pass
print(len(profile.rows()), recording.profile.report()["scopes"][0]["name"])
"""
USED = "3 work\n"


@pytest.mark.parametrize("peer", ["python3.9", "python-newest"])
def test_the_wheel_on_other_pythons(home, peer):
    python = ROOT / ".peers" / peer / "bin/python"
    venv = environment(home, peer, package("x86_64", "whl"), python)
    assert call(venv / "bin/python", "-c", USE_THE_PACKAGE, RECORDING, cwd=home).stdout == USED
    assert "Latency" in call(venv / "bin/opline", "report", RECORDING).stdout


def test_the_wheel_profiles_onnx_on_the_oldest_python(home):
    wheel = f"{package('x86_64', 'whl')}[onnxruntime,tables]"
    venv = environment(home, "oldest", wheel, ROOT / ".peers/python3.9/bin/python")
    code = """
import numpy, opline, onnxruntime
feed = {"x": numpy.ones((1, 3, 32, 32), "f")}
opline.run(open("model.onnx", "rb").read(), feed, runs=3).save("three.opline")
opline.to_parquet("three.opline", "table")
with opline.record() as recording:
    onnxruntime.InferenceSession("model.onnx").run(None, feed)
names = [sorted(one.to_pandas().name) for one in (recording.profile, opline.load("three.opline"))]
print(names[0] == names[1])
"""
    assert call(venv / "bin/python", "-c", code, cwd=home).stdout == "True\n"


def test_the_wheel_for_aarch64_under_qemu(home):
    with zipfile.ZipFile(package("aarch64", "whl")) as wheel:
        wheel.extractall(home / "arm")
    root = ROOT / ".peers/debian/python-arm64"
    python = ["qemu-aarch64", "-L", root, root / "usr/bin/python3.11"]
    env = {**ENVIRONMENT, "PYTHONHOME": str(root / "usr"), "PYTHONPATH": str(home / "arm")}
    assert call(*python, "-c", USE_THE_PACKAGE, RECORDING, cwd=home, env=env).stdout == USED


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_the_tarball_on_the_oldest_c_library(home, architecture):
    """Each of its files loads there, and the command reads what a program records there."""
    prefix, tools = unpacked(home, architecture), ROOT / ".peers/portable"
    system = tools / f"{architecture}-conda-linux-gnu/sysroot"
    assert (system / "lib64/libc-2.28.so").exists()
    (loader,) = system.glob("lib64/ld-linux-*.so.?")
    old = [loader, "--library-path", f"{system}/lib64:{prefix}/lib"]
    if architecture == "aarch64":
        old = ["qemu-aarch64", *old]
    places = []
    for file in [prefix / "bin/opline", *prefix.glob("libexec/opline/*")]:
        libraries = call(*old, "--list", file).stdout.splitlines()
        places += [line.partition(" => ")[2] for line in libraries if " => " in line]
    assert places and all(place.startswith((str(system), str(prefix))) for place in places)
    program, flags = home / f"two_layers-{architecture}", [f"-I{prefix}/include", f"-L{prefix}/lib"]
    compiler = tools / f"bin/{architecture}-conda-linux-gnu-gcc"
    call(compiler, ROOT / "examples/c/two_layers.c", *flags, "-lopline", "-o", program)
    call(*old, program, env={**ENVIRONMENT, "OPLINE_OUTPUT": f"{program}.opline"})
    result = call(*old, prefix / "bin/opline", "report", f"{program}.opline", "--format", "json")
    assert len(json.loads(result.stdout)["rows"]) == 2 and json.loads(result.stdout)["complete"]


def test_pip_builds_it_from_git(home):
    source = f"git+file://localhost{ROOT}"  # Debian's pip takes no URL without a host.
    check_environment(home, environment(home, "git", f"opline[onnxruntime] @ {source}"))


def test_a_build_names_all_that_is_missing_in_one_message(tmp_path):
    nowhere = [
        f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")
    ]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", *nowhere]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0 and result.stderr.count("CMake Error") == 1
    named = set(result.stderr.partition("sudo apt-get install")[2].splitlines()[0].split())
    installed = (ROOT / "scripts/common.sh").read_text().partition("\nbuild() {")[2]
    assert named >= set(re.findall(r"[\w.-]+-dev\b", installed)) - {"libgtest-dev"}


def test_the_tarball_as_another_user(home, from_wheel):
    prefix = unpacked(home, "x86_64")
    (runtime,) = from_wheel.glob("lib/*/site-packages/onnxruntime")
    for user in (None, NOBODY) if os.geteuid() == 0 else (None,):
        check_command(home, prefix / "bin/opline", prefix, "--runtime-lib", runtime, user=user)
    assert "opline record" in (prefix / "share/man/man1/opline.1").read_text()
