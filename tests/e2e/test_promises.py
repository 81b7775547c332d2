"""What a release promised, as kept in tests/pinned. Files there are added to, and never renewed."""

import gzip
import inspect
import json
import re
import subprocess

import pytest
from harness import BUILD, ROOT, SANITIZED, members, not_when, opline, report, row_named

pytestmark = pytest.mark.asan

PINNED = ROOT / "tests/pinned"
RECORDINGS = sorted(PINNED.glob("format-*/*.opline"))
WORDING = {"message", "remedy", "warnings"}  # It may improve.
unsanitized = not_when(SANITIZED, "needs a build without sanitizers")


def differences(promised, given, where=""):
    """Later releases may add keys."""
    if isinstance(promised, dict) and isinstance(given, dict):
        for key, value in promised.items():
            if key not in given:
                yield f"{where}.{key} is gone"
            elif key not in WORDING:
                yield from differences(value, given[key], f"{where}.{key}")
    elif isinstance(promised, list) and isinstance(given, list) and len(promised) == len(given):
        for position, pair in enumerate(zip(promised, given, strict=True)):
            yield from differences(*pair, f"{where}[{position}]")
    elif given != (pytest.approx(promised) if isinstance(promised, float) else promised):
        yield f"{where} was {promised}, and is {given}"


def test_the_comparison_lets_only_new_keys_pass():
    promised = {"rows": [{"calls": 1, "ratio": 0.5}]}
    assert not list(differences(promised, {"rows": [{"calls": 1, "ratio": 0.5, "new": 0}]}))
    assert len(list(differences(promised, {"rows": [{"calls": 2}]}))) == 2
    assert list(differences(promised, {"rows": []}))


def test_every_kind_of_recording_is_pinned():
    kinds = """acl armnn armnn-hook converted converted-in-windows cuda decoder executorch killed
        last-seconds litert llama onert onnxruntime opencl opencv openvino pytorch pytorch-compiled
        sampled sdk snapshot tensorrt webgpu"""
    assert {file.stem for file in RECORDINGS} >= set(kinds.split())


@pytest.mark.parametrize("file", RECORDINGS, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_released_recording_gives_the_same_reports(file):
    promised = json.loads(file.with_suffix(".json").read_text())
    for command, expected in promised.items():
        words = [file if word == "FILE" else word for word in command.split()]
        given = json.loads(opline(*words, "--format", "json").stdout)
        if "findings" in expected:
            known = {one["id"] for one in expected["findings"]}  # A release may add others.
            given["findings"] = [one for one in given["findings"] if one["id"] in known]
        assert list(differences(expected, given)) == [], command
        assert len(given["warnings"]) == len(expected["warnings"]), command


def test_a_newer_major_format_is_refused_and_a_minor_one_read(file):
    whole = RECORDINGS[0].read_bytes()
    file.write_bytes(whole[:10] + b"\x09\x00" + whole[12:])
    assert report(file) == report(RECORDINGS[0])
    newer = whole[:8] + b"\x02\x00" + whole[10:]
    for content in (newer, gzip.compress(newer)):
        file.write_bytes(content)
        error = opline("report", file, status=2).stderr
        assert "format version 2" in error and "a newer opline" in error


def test_flags_and_columns_are_still_there():
    promised = json.loads((PINNED / "interface.json").read_text())
    for verb, words in promised["flags"].items():
        assert set(words.split()) <= set(re.findall(r"[\w-]+", opline(verb, "--help").stdout)), verb
    for command, header in promised["columns"].items():
        words = [RECORDINGS[0] if word == "FILE" else word for word in command.split()]
        assert opline(*words, "--format", "csv").stdout.startswith(header)


@unsanitized
def test_python_takes_the_same_arguments():
    import opline as package

    for name, promised in json.loads((PINNED / "interface.json").read_text())["python"].items():
        found = package
        for part in name.split("."):
            found = getattr(found, part)
        if promised is not None:
            assert list(inspect.signature(found).parameters)[: len(promised)] == promised, name


def abidiff(baseline):
    flags = ["--no-added-syms", "--no-architecture"]
    command = ["abidiff", *flags, baseline, BUILD / "lib/libopline.so"]
    return subprocess.run(command, capture_output=True, text=True)


@unsanitized
def test_the_abi_is_kept():
    result = abidiff(PINNED / "libopline.abi")
    assert result.returncode == 0, result.stdout + result.stderr


@unsanitized
@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("'opline_flush'", "'opline_gone'"),
        (r"(='192'>\s*<var-decl name='index')", r"='200'><var-decl name='index'"),
        (r"(<function-decl name='opline_flush'[^>]*>)", r"\1<parameter type-id='INT'/>"),
    ],
    ids=["a lost function", "a moved member", "another parameter"],
)
def test_abidiff_notices(tmp_path, pattern, replacement):
    baseline = (PINNED / "libopline.abi").read_text()
    integer = re.search(r"<type-decl name='int' .*id='(.*)'", baseline)[1]
    (tmp_path / "other.abi").write_text(
        re.sub(pattern, replacement.replace("INT", integer), baseline)
    )
    has_changed = 4
    assert abidiff(tmp_path / "other.abi").returncode & has_changed


@unsanitized
def test_a_c_program_of_the_first_release(tmp_path, file):
    flags = ["-std=gnu11", "-Wall", "-Werror", f"-I{ROOT}/include", f"-L{BUILD}/lib", "-lopline"]
    flags += [f"-Wl,-rpath,{BUILD}/lib", "-o", tmp_path / "program"]
    subprocess.run(["cc", PINNED / "first_release.c", *flags], check=True)
    subprocess.run([tmp_path / "program", file], check=True)
    result = report(file)
    row = row_named(result, "stem/conv")
    assert (members(row), row["calls"], row["device_ns"]) == (["stem/conv", "stem/relu"], 4, 3000)
    assert (row["counters"]["bytes"], row["jobs"] > 0, row["wait_ns"] > 0) == (400, True, True)
    assert row_named(result, "Copy for stem/conv")["allocated_bytes"] == 4 * 64
    assert len(result["runs"]["inputs"]) == 1
    assert row_named(result, "late")["host_ns"] == 20
    assert {scope["name"] for scope in result["scopes"]} == {"request", "queued"}
    assert {counter["name"]: counter["sum"] for counter in result["counters"]}["three"] == 12
    assert result["runs"]["count"] == 5 and "a doubt" in result["warnings"]
