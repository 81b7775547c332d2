"""Under `opline record`, a program's signals, streams and status are as they would be alone."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import OPLINE, SCENARIOS, report, root_only, wait_for
from hosts import alone, record, unsanitized_only

pytestmark = pytest.mark.asan
PIPE = subprocess.PIPE
# Signals stay blocked, so it sees each that arrives, real-time ones however close together.
PRINTS_SIGNALS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print("ready", flush=True)
while (number := signal.sigwait(signal.valid_signals())) != signal.SIGRTMAX:
    print(int(number), flush=True)
"""


def start(file, *command, **options):
    words = [OPLINE, "record", "-o", file, "--", *command]
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(words, text=True, start_new_session=True, **pipes | options)


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_arrives_once(file, send):
    names = "HUP INT QUIT USR1 USR2 ALRM TERM VTALRM WINCH PIPE XCPU RTMIN"
    with start(file, sys.executable, "-c", PRINTS_SIGNALS) as process:
        process.stdout.readline()
        for number in (getattr(signal, f"SIG{name}") for name in names.split()):
            send(process.pid, number)
            assert process.stdout.readline() == f"{int(number)}\n"
        process.send_signal(signal.SIGRTMAX)  # It follows any that opline has held back.
        assert process.stdout.read() == "" and process.wait() == 0


def test_ctrl_c_ends_the_script_around_it(file):
    script = """ "$0" record -o "$1" -- sh -c 'echo ready; exec sleep 100'; exit 7"""
    terminal, line = pty.openpty()
    words = ["setsid", "--ctty", "bash", "-c", script, OPLINE, file]
    with subprocess.Popen(words, stdin=line, stdout=PIPE, stderr=subprocess.DEVNULL) as shell:
        assert shell.stdout.readline() == b"ready\n"
        os.write(terminal, b"\x03")
        assert shell.wait(timeout=60) == -signal.SIGINT
    os.close(terminal)
    os.close(line)


def test_a_stop_and_a_continuation_reach_both(file):
    # In a group of its own, whose parent is outside it, as a shell's job is.
    words = [OPLINE, "record", "-o", file, "--", "sh", "-c", "echo $$; read line; exit 4"]
    with subprocess.Popen(words, stdin=PIPE, stdout=PIPE, preexec_fn=os.setpgrp) as process:
        program = int(process.stdout.readline())
        for send in (os.kill, os.killpg):
            send(process.pid, signal.SIGTSTP)
            wait_for(lambda: state_of(program) == state_of(process.pid) == "T")
            send(process.pid, signal.SIGCONT)
            wait_for(lambda: "T" not in (state_of(program), state_of(process.pid)))
        process.communicate(timeout=60)
    assert process.returncode == 4


def test_it_inherits_ignored_and_blocked_signals_and_its_limits(file):
    def prepare():
        for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    command = ["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"]
    for options in ({}, {"preexec_fn": prepare}):
        assert record(file, *command, **options).stdout == alone(*command, **options).stdout


def test_a_stream_that_it_closes_is_closed(file):
    reader, writer = os.pipe()
    script = f"import os; os.close(1); os.close({writer}); os.read(0, 1)"
    with start(file, sys.executable, "-c", script, pass_fds=[writer]) as process:
        os.close(writer)
        assert process.stdout.read() == "" and os.read(reader, 1) == b""
        assert process.poll() is None
        process.stdin.write("\n")
    assert process.returncode == 0


def test_its_status_survives_a_report_that_nobody_reads(file):
    reader, writer = os.pipe()
    os.close(reader)
    with start(file, "sh", "-c", f"{SCENARIOS} plain; exit 9", stderr=writer) as process:
        assert process.wait() == 9
    assert report(file)["complete"]


def test_the_report_never_lands_in_the_recording(file, cnn):
    closed = ["sh", "-c", 'exec "$@" >&- 2>&-', "sh", OPLINE]
    for command in (["record", "-o", file, "--", SCENARIOS, "plain"], ["run", cnn, "-o", file]):
        alone(*closed, *command)
        assert b"Latency" not in file.read_bytes() and report(file)["complete"]


@unsanitized_only  # The sanitizers object to what such a handler does.
@pytest.mark.parametrize("way", ["exit", "fork"])
def test_it_may_leave_from_a_handler(file, way):
    for _ in range(8):
        assert alone(SCENARIOS, "leaves_from_a_handler", way, timeout=60).returncode == 5
        record(file, SCENARIOS, "leaves_from_a_handler", way, status=5)


@pytest.mark.parametrize(("runs", "are_kept"), [(200, True), (8000, False)])
def test_it_never_waits_for_opline(file, runs, are_kept):
    record(file, SCENARIOS, "stops_the_collector", runs)
    result = report(file, "--warmup", 0)
    dropped = re.findall(r"(\d+) reported runs dropped", str(result["warnings"]))
    assert result["runs"]["count"] + sum(map(int, dropped)) == runs + 1
    assert result["complete"] == are_kept == (not dropped)
    assert "later" in [model["name"] for model in result["models"]]


@root_only
def test_a_worker_of_another_user_is_recorded(file):
    record(file, SCENARIOS, "worker_gives_up_root")
    result = report(file, "--warmup", 0)
    assert sum(model["runs"] for model in result["models"]) == 4 and result["complete"]


@unsanitized_only  # The sanitizers need descriptors too.
def test_a_process_that_cannot_be_recorded_is_named_with_the_cause(file, network):
    record(file, SCENARIOS, "worker_without_descriptors")
    result = report(file)
    assert not result["complete"] and "Too many open files" in result["warnings"][0]
    errors = record(file, "unshare", "-rn", SCENARIOS, "plain").stderr
    assert "another network namespace" in errors and "statically" not in errors


@unsanitized_only
def test_hooks_are_chosen_by_their_whole_names(file, cnn):
    script = f"import onnxruntime; onnxruntime.InferenceSession('{cnn}');"
    script += "print('libopline-hook-onnxruntime' in open('/proc/self/maps').read())"
    for hooks, is_loaded in [("opencl,onnxruntime", True), ("xonnxruntimex", False)]:
        command = ["env", f"OPLINE_HOOKS={hooks}", sys.executable, "-c", script]
        assert record(file, *command).stdout == f"{is_loaded}\n"


def test_a_diff_outlives_its_shell(cnn):
    """The kernel hangs up on a group that loses its parent while a member is stopped."""
    flags = ["--threads", "1", "--rounds", "3", "--format", "json"]
    shell = "import os, subprocess, sys\n"
    shell += "print(subprocess.Popen(sys.argv[1:], preexec_fn=os.setpgrp).pid, flush=True); input()"
    words = [sys.executable, "-c", shell, OPLINE, "diff", cnn, cnn, *flags]
    with subprocess.Popen(words, stdin=PIPE, stdout=PIPE, start_new_session=True) as process:
        job = int(process.stdout.readline())

        def has_stopped_runner():
            try:
                return "T" in map(state_of, children_of(job))
            except OSError:
                return False

        wait_for(has_stopped_runner)
        assert json.loads(process.communicate(b"\n", timeout=200)[0])["verdict"]
