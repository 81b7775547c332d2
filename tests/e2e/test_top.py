"""`opline top`, in a pipe and in tmux."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from harness import OPLINE, refused, wait_for
from production import Recorded, children_named

pytestmark = pytest.mark.asan

WIDE = ("--window", "5m", "--interval", "200ms")


@pytest.fixture
def service(file):
    with Recorded(file, "--keep-last", "5m") as running:
        running.ask("usual", 30)
        running.ask("other", 5)
        yield running


def test_a_pipe_gets_a_table_for_each_interval_until_the_program_ends(file):
    with Recorded(file) as service:
        service.ask("usual", 7)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([OPLINE, "top", file, *WIDE], **pipes) as top:
            assert top.stdout.readline().startswith("Time ")
            assert "none in the last" in top.stdout.readline()
            service.ask("usual", 20)
            service.ask("layers")
            for _ in range(2):
                wait_for(lambda: top.stdout.readline().startswith("Slow run"))
            service.finish()
            tables, said = top.communicate()
    assert top.returncode == 0 and "the program has ended" in said and "\x1b" not in tables
    last = tables.split("Time ")[-1]
    rate, seconds = map(float, re.search(r"(\S+) runs/s in the last (\S+) s", last).groups())
    assert rate * seconds == pytest.approx(21, rel=0.02)
    assert re.search(r"p50, .* p99, .* max\n", last) and "'block/conv' took" in last
    assert re.search(r"Share\n *7  block/conv +Conv \+Relu", last)


def test_a_recording_that_is_not_being_made_is_refused(recording):
    assert f"opline report {recording}" in refused("top", recording)


class Tmux:
    def __init__(self, folder):
        self.socket = folder / "tmux"
        # Unlike bash, dash does not repair the terminal after a command.
        self("-f", "/dev/null", "new-session", "-d", "-x", 100, "-y", 20, "dash")

    def __call__(self, *words):
        command = ["tmux", "-u", "-S", self.socket, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def shows(self, text):
        wait_for(lambda: text in self("capture-pane", "-p"))
        return self("capture-pane", "-p")

    def state(self):
        flags = "#{alternate_on} #{cursor_flag} #{wrap_flag}"
        terminal = self("display", "-p", "#{pane_tty}")
        return self("display", "-p", flags), subprocess.check_output(["stty", "-g", "-F", terminal])

    def start_top(self, file):
        self("send-keys", f"{OPLINE} top {file} {' '.join(WIDE)}", "Enter")
        self.shows("m model: 1 of 2")
        return children_named(self("display", "-p", "#{pane_pid}"), "opline")[0]


@pytest.fixture
def tmux(tmp_path_factory):
    if not shutil.which("tmux"):
        pytest.skip("tmux is missing")
    terminal = Tmux(tmp_path_factory.mktemp("t"))
    yield terminal
    terminal("kill-server")


def test_keys_change_grouping_order_and_model(service, tmux):
    tmux.start_top(service.file)
    assert "Model      net" in tmux.shows("block/conv")
    for _ in range(3):
        tmux("send-keys", "s")
    assert re.search(r"Share\n *7  block/conv", tmux.shows("sort: index"))
    tmux("send-keys", "g", "Up")
    tmux.shows("g group: pattern")
    tmux("send-keys", "m")
    assert "Phase      side" in tmux.shows("Model      other net")
    tmux("resize-window", "-x", 50, "-y", 12)
    wait_for(lambda: re.search(r"\nKeys .*\n +\S", tmux("capture-pane", "-p")))
    assert tmux("capture-pane", "-p").startswith("Model ")


@pytest.mark.parametrize("end", ["q", "C-c", "C-z", signal.SIGTERM, signal.SIGKILL, "program"])
def test_the_terminal_is_restored(service, tmux, end):
    before = tmux.state()
    top = tmux.start_top(service.file)
    assert tmux.state()[0] == "1 0 0" and tmux.state()[1] != before[1]
    if end == "program":
        service.finish()
        tmux.shows("the program has ended")
    elif isinstance(end, str):
        tmux("send-keys", end)
    else:
        os.kill(top, end)
    wait_for(lambda: tmux.state() == before)
    if end == "C-z":
        tmux("send-keys", "fg", "Enter")
        tmux.shows("m model: 1 of 2")
    if end != "program":
        service.ask("usual")
        service.finish()
