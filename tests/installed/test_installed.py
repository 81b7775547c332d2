"""What `scripts/package` makes, used where the checkout and its build cannot be seen."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/e2e"))
NOBODY = 65534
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


def environment(home, name, requirement):
    call(Path(sys.base_prefix, "bin/python3"), "-m", "venv", home / name)
    call(home / name / "bin/python", "-m", "pip", "install", "-q", requirement, env=ENVIRONMENT)
    return home / name


def check_environment(home, venv):
    (package,) = venv.glob("lib/*/site-packages/opline")
    check_command(home, venv / "bin/opline", package)
    code = "import opline; print(opline.run('model.onnx', runs=3).rows()[0]['calls'])"
    assert away(home, venv / "bin/python", "-c", code).stdout == "3\n"
    return package


@pytest.fixture(scope="module")
def from_wheel(home):
    (wheel,) = ROOT.glob("dist/opline-*.whl")
    return environment(home, "wheel", f"{wheel}[onnxruntime]")


def assert_needs_only_a_bare_system(program):
    needed = [line.split()[:3] for line in call("ldd", program).stdout.splitlines() if "=>" in line]
    of_system = {
        name.split(".")[0] for name, _, path in needed if path.startswith(("/lib", "/usr"))
    }
    assert of_system <= {"libc", "libm", "libz", "libgcc_s", "libstdc++"}


def test_the_wheel(home, from_wheel):
    package = check_environment(home, from_wheel)
    for program in (package / "bin/opline", *package.glob("_core*.so")):
        assert_needs_only_a_bare_system(program)


def test_pip_builds_it_from_git(home):
    source = f"git+file://localhost{ROOT}"  # Debian's pip takes no URL without a host.
    check_environment(home, environment(home, "git", f"opline[onnxruntime] @ {source}"))


def test_the_tarball_as_another_user(home, from_wheel):
    (tarball,) = ROOT.glob("dist/opline-*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(home / "un packed")
    (prefix,) = (home / "un packed").iterdir()
    (runtime,) = from_wheel.glob("lib/*/site-packages/onnxruntime")
    for user in (None, NOBODY) if os.geteuid() == 0 else (None,):
        check_command(home, prefix / "bin/opline", prefix, "--runtime-lib", runtime, user=user)
    assert_needs_only_a_bare_system(prefix / "bin/opline")
    assert "opline record" in (prefix / "share/man/man1/opline.1").read_text()
