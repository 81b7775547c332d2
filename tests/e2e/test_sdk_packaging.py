"""Building against the SDK."""

import os
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, checked, report

EXAMPLES = ROOT / "examples"


def call(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", directory / "before")
    return (directory / "before").rename(directory / "moved")


def sdk_flags(prefix):
    return [f"-I{prefix}/include", f"-L{prefix}/lib", "-lopline", f"-Wl,-rpath,{prefix}/lib"]


def profile(prefix, *command):
    record = [prefix / "bin/opline", "record", "-o", "/dev/null", "--format", "json", "--"]
    return checked(call(*record, *command).stderr)


def test_find_package(prefix, tmp_path):
    call("cmake", "-S", EXAMPLES, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path)
    assert len(profile(prefix, tmp_path / "mini_runtime", tmp_path / "libnpu.so")["rows"]) == 3
    assert "opline" not in call("nm", "-D", "-u", tmp_path / "libnpu.so").stdout


def test_pkg_config(prefix, tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = call("pkg-config", "--cflags", "--libs", "opline", env=env).stdout.split()
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-Wl,-rpath,{prefix}/lib"]
    call("cc", EXAMPLES / "c/two_layers.c", "-o", tmp_path / "example", *strict, *flags)
    assert profile(prefix, tmp_path / "example")["runs"]["count"] == 95


def test_the_installed_command_finds_its_runner(prefix, cnn):
    assert "/body/block1/conv2" in call(prefix / "bin/opline", "run", cnn, "--runs", 1).stdout


@pytest.mark.parametrize("source", ["c/two_layers.c", "mini_runtime/main.cc"])
def test_disabled_code_refers_to_no_symbol(tmp_path, source):
    compiler = ["cc", "-std=c99"] if source.endswith(".c") else ["c++", "-std=c++17"]
    compiler += ["-c", EXAMPLES / source, "-o", tmp_path / "a.o", f"-I{ROOT}/include"]
    compiler += ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]

    def symbols(*flags):
        call(*compiler, *flags)
        return call("nm", tmp_path / "a.o").stdout

    assert " U opline_" in symbols()
    assert " opline_" not in symbols("-DOPLINE_DISABLE", "-O0")
    assert "opline" not in symbols("-DOPLINE_DISABLE", "-O2")


def test_the_manuals_first_program(prefix, tmp_path):
    source = tmp_path / "app.cc"
    source.write_text((ROOT / "docs/sdk.md").read_text().split("```cpp")[1].split("```")[0])
    call("c++", "-std=c++17", source, "-o", tmp_path / "app", *sdk_flags(prefix))
    (row,) = profile(prefix, tmp_path / "app")["rows"]
    assert (row["name"], len(row["layers"]), len(row["steps"])) == ("stem/conv", 2, 2)


def test_a_plug_in_with_large_thread_locals_loads(prefix, tmp_path):
    source = tmp_path / "plugin.c"
    source.write_text(
        "#include <opline/opline.h>\n"
        "__thread char own[8192];\n"
        "int work(void) { opline_step_begin(1); opline_step_end(1); return ++own[9]; }\n"
    )
    call("cc", "-shared", "-fPIC", source, "-o", tmp_path / "plugin.so", *sdk_flags(prefix))
    script = f"import ctypes; ctypes.CDLL('{tmp_path}/plugin.so').work()"
    assert profile(prefix, sys.executable, "-c", script)["rows"][0]["calls"] == 1


def test_malloc_may_report_its_allocations(prefix, tmp_path):
    call("cc", ROOT / "tests/programs/malloc_wrapper.c", "-o", tmp_path / "app", *sdk_flags(prefix))
    call(tmp_path / "app", env={"OPLINE_OUTPUT": str(tmp_path / "out.opline")}, timeout=60)
    assert report(tmp_path / "out.opline")["memory"]["peak_bytes"] >= 1 << 24
