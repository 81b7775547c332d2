"""Kills, scribbles, other users and other locales."""

import contextlib
import os
import random
import re
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import foreign
import pytest
from harness import (
    OPLINE,
    SANITIZED,
    SCENARIOS,
    checked,
    opline,
    report,
    root_only,
    row_named,
    run,
    wait_for,
)

pytestmark = pytest.mark.asan

SMALL_RINGS = {"OPLINE_RING_EVENTS": "4096"}  # So that chunks are being written all the time.


def processes_in(directory):
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if link.readlink() == directory:
                found.append(int(link.parent.name))
    return found


def start(directory, *command, **env):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    environment = {**os.environ, **SMALL_RINGS, **env}
    return subprocess.Popen(
        list(map(str, command)), cwd=directory, env=environment, text=True, umask=0o022, **pipes
    )


def start_recording(directory, way):
    """The outermost process, and the id of the program's."""
    program = [SCENARIOS, "until_told"]
    if way == "by itself":
        process = start(directory, *program, OPLINE_OUTPUT="out.opline")
    else:
        process = start(directory, OPLINE, "record", "-o", "out.opline", "--", *program)
    return process, int(process.stdout.readline())


def kill_once(directory, victim, pause, model):
    if victim in ("opline run", "runner"):
        flags = ["--runs", 10**7, "--threads", 1, "-o", "out.opline"]
        process = start(directory, OPLINE, "run", model, *flags, TMPDIR=str(directory.parent))
        if victim == "runner" or pause > 0.05:
            wait_for((directory / "out.opline").exists)
        others = [pid for pid in processes_in(directory) if pid != process.pid]
        target = others[0] if victim == "runner" else process.pid
    else:
        process, program = start_recording(directory, victim)
        target = process.pid if victim == "opline record" else program
    time.sleep(pause)
    os.kill(target, signal.SIGKILL)
    return process.communicate(timeout=60)[0]


@pytest.mark.parametrize(
    "victim", ["program", "by itself", "opline record", "runner", "opline run"]
)
def test_kills_at_random_moments(tmp_path, cnn, victim):
    rng, in_shm = random.Random(victim), set(os.listdir("/dev/shm"))
    runs = []
    for attempt in range(3 if SANITIZED else 20):
        directory = tmp_path / str(attempt)
        directory.mkdir()
        pause = rng.uniform(0, 0.2) if attempt > 0 else 1.5
        output = kill_once(directory, victim, pause, cnn)
        # Rings have no name, so they end with the last process that holds them.
        wait_for(lambda: not processes_in(directory))  # noqa: B023
        assert victim != "opline record" or output == "done\n"
        left = os.listdir(directory)
        assert left == ["out.opline"] or (left == [] and victim != "runner")
        if left and (directory / "out.opline").stat().st_size > 0:
            result = report(directory / "out.opline")
            assert not result["complete"]
            runs.append(result["runs"]["count"] or 0)
    assert max(runs) > 0
    assert not [name for name in set(os.listdir("/dev/shm")) - in_shm if "opline" in name]


@pytest.mark.parametrize("seed", range(12))
def test_a_program_that_scribbles_on_its_ring(file, seed):
    program = [SCENARIOS, "scribbles", seed]
    result = opline("record", "-o", file, "--format", "json", "--", *program, env=SMALL_RINGS)
    assert not checked(result.stderr)["complete"]
    for by in ("kernel", "thread"):
        opline("report", file, "--by", by)
    assert opline("export", file, "--to", "chrome").stdout


@pytest.mark.parametrize("way", ["by itself", "opline record"])
def test_what_is_being_written_is_private(tmp_path, file, way):
    process, program = start_recording(tmp_path, way)
    wait_for(lambda: file.exists() and file.read_bytes().startswith(b"\x89OPLINE"))
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    if way == "opline record":
        shared = Path(f"/proc/{program}/maps").read_text()
        assert set(re.findall(r" rw-s .* (/\S+)", shared)) == {
            "/memfd:opline-ring",
            "/memfd:opline-mailbox",
        }
    process.communicate(timeout=60)
    assert stat.S_IMODE(file.stat().st_mode) == (0o600 if way == "by itself" else 0o644)


@root_only
def test_another_user_cannot_join_a_recording(file):
    connect = """if True:
        import os, socket
        os.setuid(65534)
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            client.connect("\\0" + os.environ["OPLINE_COLLECTOR"])
            client.send(b"it does not know the key")
            client.settimeout(60)
            print(client.recv(1))"""
    result = opline("record", "--hooks", "none", "-o", file, "--", sys.executable, "-c", connect)
    assert result.stdout == "b''\n" and "was not recorded" not in result.stderr


def test_a_library_of_another_release_is_named_as_the_cause(file):
    # The first release begins with its descriptions, and knows only this variable.
    connect = """if True:
        import os, socket
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            client.connect("\\0" + os.environ["OPLINE_COLLECTOR"])
            client.send(b"D")"""
    result = opline("record", "--hooks", "none", "-o", file, "--", sys.executable, "-c", connect)
    assert "its libopline does not match this opline" in result.stderr


def test_commands_say_the_same_in_german(german, recording, cnn, tmp_path):
    table = tmp_path / "counters.csv"
    table.write_text(foreign.openvino())
    for file in (recording, table):
        commands = [("report", file, "--format", kind) for kind in ("table", "json", "csv")]
        commands += [("diff", file, file, "--fail-on", "0.5%"), ("export", file, "--to", "chrome")]
        for command in commands:
            assert opline(*command, env=german).stdout == opline(*command).stdout
    assert run(cnn, "--input", "x=0.5", env=german)["complete"]


def test_a_program_that_takes_on_a_german_locale(german, file):
    environment = german | {"ASAN_OPTIONS": "detect_leaks=0"}  # glibc leaks its copy of LOCPATH.
    result = opline("record", "-o", file, "--", SCENARIOS, "in_own_locale", env=environment)
    assert "1200" in result.stdout and not re.search(r"\d,\d", result.stdout)
    assert row_named(report(file, "--warmup", 0), "block/conv")["calls"] == 1200
