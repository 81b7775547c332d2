"""Nothing of the user's is replaced unasked."""

import os
import shutil
import signal
import stat
import subprocess
import sys

import numpy as np
import onnx
import pytest
from harness import OPLINE, SCENARIOS, checked, opline, refused, report, wait_for
from hosts import alone, record

QUICK = ("--runs", 2, "--threads", 1)


@pytest.fixture
def folder(tmp_path, cnn, recording, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(cnn), "model.onnx", save_as_external_data=True, location="weights")
    np.save("x.npy", np.ones((1, 3, 32, 32), "f"))
    shutil.copy(recording, "old.opline")
    os.symlink("weights", "link")
    os.link("weights", "same")
    return tmp_path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        "run model.onnx -o model.onnx",
        "run model.onnx -o weights",
        "run model.onnx -o link",
        "run model.onnx -o x.npy",
        "run model.onnx --input x=x.npy -o x.npy",
        "record -o model.onnx -- true",
        "record -o old.opline -- cat old.opline",
        "listen -o weights",
        "tune model.onnx -o same",
        "export old.opline --to chrome -o old.opline",
        "export old.opline --model model.onnx --to chrome -o weights",
        "export - --to chrome -o old.opline",
    ],
)
def test_what_is_no_recording_or_is_an_input_is_refused(folder, command):
    before = contents(folder)
    with open("old.opline") as given:
        refused(*command.split(), status=125 if command.startswith("record") else 2, stdin=given)
    assert contents(folder) == before


def test_a_recording_gives_way_only_to_one_with_a_good_run(folder):
    before = contents(folder)
    assert "left as it was" in record("old.opline", "true").stderr
    assert contents(folder) == before
    fails = "import onnxruntime, numpy; onnxruntime.InferenceSession('model.onnx')"
    fails += ".run(None, {'x': numpy.ones(1, 'f')})"
    assert "no run succeeded" in record("old.opline", sys.executable, "-c", fails, status=1).stderr
    assert contents(folder).items() > before.items() and os.path.exists("old-2.opline")
    record("old.opline", SCENARIOS, "plain")
    assert report("old.opline")["source"]["runtime"] == "toy"


def test_a_file_that_the_program_puts_in_its_place_stays(folder):
    record("new.opline", "sh", "-c", f"echo mine > new.opline; {SCENARIOS} plain")
    assert (folder / "new.opline").read_text() == "mine\n" and report("new-2.opline")["complete"]


def test_a_default_name_replaces_nothing(folder):
    """In a container, the process id is the same each time."""
    script = 'cp old.opline scenarios-$$.opline; exec "$0" record -- "$1" plain'
    assert alone("sh", "-c", script, OPLINE, SCENARIOS).returncode == 0
    made = {report(file)["source"]["runtime"] for file in folder.glob("scenarios-*.opline")}
    assert made == {"onnxruntime", "toy"}


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(folder, recording, mode):
    for command in (
        ["run", "model.onnx", *QUICK],
        ["record", SCENARIOS, "plain"],
        ["export", recording, "--to", "opline"],
    ):
        os.chmod("old.opline", mode)
        opline(command[0], "-o", "old.opline", *command[1:])
        assert stat.S_IMODE(os.stat("old.opline").st_mode) == mode


def test_streams_are_written_to_and_never_replaced(folder):
    export = ["export", "old.opline", "--to", "folded"]
    expected = opline(*export).stdout
    assert opline(*export, "-o", "/dev/stdout").stdout == expected
    (folder / "log").write_text("earlier\n")
    alone("sh", "-c", '"$@" -o /dev/stdout >> log', "sh", OPLINE, *export, check=True)
    assert (folder / "log").read_text() == "earlier\n" + expected
    for command in ("run model.onnx -o /dev/stdout", f"record -o /dev/stdout {SCENARIOS} plain"):
        piped = alone("sh", "-c", f'"$0" {command} | "$0" report - --format json', OPLINE)
        assert checked(piped.stdout)["complete"]


def test_what_is_printed_stays_out_of_a_piped_recording(folder):
    command = f'"$0" record -o /dev/stdout sh -c "echo printed; {SCENARIOS} plain"'
    piped = alone("sh", "-c", f'{command} | "$0" report - --format json', OPLINE)
    assert checked(piped.stdout)["complete"] and piped.stderr.startswith("printed\n")
    merged = alone("sh", "-c", f"{command} 2>&1", OPLINE)
    assert merged.returncode == 125 and "standard error goes too" in merged.stdout


def test_a_link_to_a_new_file_is_written_through(folder):
    os.symlink("target", "first")
    os.symlink("first", "second")
    record("second", SCENARIOS, "plain")
    assert os.path.islink("first") and os.path.islink("second") and report("target")["complete"]


@pytest.mark.parametrize("words", ["--help", "--version", "doctor", "report old.opline"])
def test_a_full_disk_is_an_error(folder, words):
    result = alone("sh", "-c", f'"$0" {words} > /dev/full', OPLINE)
    assert result.returncode == 2 and "No space left" in result.stderr


def test_a_run_that_could_not_be_recorded_fails(folder):
    before = contents(folder)
    result = alone("prlimit", "--fsize=3000", OPLINE, "run", "model.onnx", "-o", "old.opline")
    assert result.returncode in (2, 3) and "opline: error" in result.stderr
    assert contents(folder) == before


@pytest.mark.parametrize("flags", [[], ["--no-hook"]])
def test_a_killed_runtime_leaves_no_temporary_file(folder, flags):
    (scratch := folder / "scratch").mkdir()
    command = [OPLINE, "run", "model.onnx", "--runs", "100000", "-o", "new.opline", *flags]
    env = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        children = f"/proc/{process.pid}/task/{process.pid}/children"
        wait_for(lambda: os.path.exists("new.opline") or list(scratch.glob("*/*.json")))
        size = os.path.getsize("weights")
        assert all(file.lstat().st_size < size for file in scratch.rglob("*.onnx*"))
        with open(children) as listed:
            for child in listed.read().split():
                os.kill(int(child), signal.SIGKILL)
        wait_for(lambda: process.terminate() or process.poll() is not None)
    assert list(scratch.iterdir()) == []
