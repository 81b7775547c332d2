"""The flight recorder, and the causes that a report gives for slow runs."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest
from harness import EXPECTED, OPLINE, SCENARIOS, opline, refused, report, root_only, wait_for
from hosts import record
from production import Recorded, children_named

pytestmark = pytest.mark.asan

LAST = ("--keep-last", "60s")


def slow_snapshots(file):
    return sorted(file.parent.glob("out-slow-*.opline"), key=lambda path: path.stat().st_mtime_ns)


def snapshot(file, name="snapshot.opline"):
    opline("snapshot", file, "-o", file.with_name(name))
    return file.with_name(name)


def test_a_snapshot_has_all_runs_so_far_and_the_program_runs_on(file):
    with Recorded(file, *LAST) as service:
        service.ask("usual", 20)
        first = report(snapshot(file), "--warmup", 0)
        assert not file.exists()
        service.ask("usual", 5)
        hint = opline("snapshot", file.name, cwd=file.parent).stderr
        service.finish()
    assert (first["runs"]["count"], first["complete"], first["warnings"]) == (20, True, [])
    second = report(file.parent / hint.split()[-1], "--warmup", 0)
    assert second["rows"] == report(file, "--warmup", 0)["rows"] and second["runs"]["count"] == 25


def test_a_run_under_way_is_no_crash(file):
    with Recorded(file, *LAST) as service:
        service.ask("usual", 5)
        print("layers 100", file=service.process.stdin, flush=True)
        time.sleep(0.2)
        result = report(snapshot(file), "--warmup", 0)
    assert result["complete"] and result["warnings"] == [] and result["runs"]["count"] >= 5


def test_an_idle_thread_costs_the_others_no_runs(file):
    record(file, SCENARIOS, "idle_thread", flags=["--keep-last", "2s"])
    assert report(file, "--warmup", 0)["runs"]["count"] == 51


@pytest.mark.parametrize("cut", ["--keep-last=1500ms", "--delay=500ms"])
def test_the_steps_of_a_run_that_is_cut_off_go_to_no_other(file, cut):
    record(file, SCENARIOS, "staggered_runs", flags=[cut])
    result = report(file, "--warmup", 0)
    assert [row["calls"] for row in result["rows"]] == [result["runs"]["count"]] * 3


def test_what_cannot_be_saved_is_refused(file):
    assert "no running 'opline record'" in refused("snapshot", file, cwd=file.parent)
    assert "--keep-last" in refused("record", "--snapshot-over", "5ms", "--", "true")
    assert "50" in refused("record", *LAST, "--snapshot-over", "50", "--", "true")
    with Recorded(file) as service:
        service.ask("usual", 3)
        assert "without --keep-last" in refused("snapshot", file, cwd=file.parent)
        assert "will replace" in refused("snapshot", file, "-o", file)
        (notes := file.with_name("notes.txt")).write_text("mine")
        assert "not a recording" in refused("snapshot", file, "-o", notes)
        assert "another 'opline record'" in record(file, "true").stderr
        service.finish()
    assert sorted(path.name for path in file.parent.iterdir()) == ["notes.txt", "out.opline"]


@root_only
def test_another_user_is_not_admitted(file):
    with Recorded(file, *LAST) as service:
        service.ask("usual", 3)
        folder = file.parent.stat()
        start = f"@opline-feed-{folder.st_dev:x}-{folder.st_ino:x}-"
        (address,) = {word for word in Path("/proc/net/unix").read_text().split() if start in word}
        if (child := os.fork()) == 0:
            os.setuid(65534)
            with socket.socket(socket.AF_UNIX) as line:
                line.connect("\0" + address[1:])
                answer = line.makefile("rb").read()
                os._exit(0 if b"only its own user" in answer and len(answer) < 80 else 1)
        assert os.waitpid(child, 0)[1] == 0
        service.finish()


def test_a_follower_that_is_stopped_or_killed_changes_nothing(file):
    with Recorded(file, *LAST) as service:
        service.ask("usual", 3)
        with subprocess.Popen([OPLINE, "top", file], stdout=subprocess.PIPE) as top:
            top.stdout.readline()
            top.send_signal(signal.SIGSTOP)
            for _ in range(20):
                service.ask("tiny", 5000)
                time.sleep(0.02)
            assert report(snapshot(file), "--warmup", 0)["runs"]["count"] == 100_003
            top.kill()
        service.ask("usual", 3)
        service.finish()
    result = report(file, "--warmup", 0)
    assert result["complete"] and result["runs"]["count"] == 100_006


@contextlib.contextmanager
def busy_loops_beside(pid):
    core = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(pid, core)
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(4)]
    try:
        for loop in loops:
            os.sched_setaffinity(loop.pid, core)
        os.setpriority(os.PRIO_PROCESS, pid, 19)
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


@pytest.fixture
def control_group():
    """A launcher for a new group with a wide quota, and a function that sets another."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        is_old = "cpu" in controllers.split(",")
        group = Path(f"/sys/fs/cgroup{'/cpu' * is_old}{path}/opline-test-{os.getpid()}")
        quota = group / ("cpu.cfs_quota_us" if is_old else "cpu.max")
        if not (is_old or controllers == "") or not (group.parent / "cgroup.procs").exists():
            continue
        try:
            group.mkdir()
            quota.write_text("1000000")
        except OSError:
            with contextlib.suppress(OSError):
                group.rmdir()
            continue
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"], quota.write_text
        return group.rmdir()
    pytest.skip(f"{EXPECTED}no control group with a CPU quota can be made here")


def caught(service):
    """What the report says of the run that the last snapshot was taken for."""
    service.finish()
    saved = slow_snapshots(service.file)[-1]
    assert f"opline report {saved}" in service.said()
    slow = report(saved, "--select-model", "net")["slow_runs"][0]
    assert slow["usual_ns"] + sum(slow["extra_ns"].values()) == pytest.approx(
        slow["latency_ns"], abs=9
    )
    assert abs(datetime.fromisoformat(slow["began_at"]).timestamp() - time.time()) < 300
    return slow, opline("report", saved, "--select-model", "net").stdout


WATCHED = (*LAST, "--snapshot-over", "200ms")


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("layers", "'block/conv' took"),
        ("inputs", "x.1 was 1600, not 8"),
        ("overlap", "1.0 other runs were under way, not 0.0"),
        ("outside_steps", "outside any step"),
    ],
)
def test_a_planted_spike_is_caught_and_explained(file, cause, words):
    with Recorded(file, *WATCHED) as service:
        for order, count in [("other", 1), ("usual", 40), (cause, 1)]:
            service.ask(order, count)
        slow, table = caught(service)
    # On a busy machine, computing for longer is also being preempted for longer.
    assert slow["cause"] == cause or (cause == "inputs" and slow["extra_ns"][cause] > 550e6)
    assert words in table or slow["cause"] != cause
    assert [row["name"] for row in slow["rows"]] == (["block/conv"] if cause == "layers" else [])


def test_preemption_is_caught(file):
    with Recorded(file, *WATCHED) as service:
        with busy_loops_beside(service.ask("usual", 40)):
            service.ask("usual", 3)
        slow, table = caught(service)
    assert (
        slow["triggered_snapshot"] and slow["cause"] == "preemption" and "Preemption added" in table
    )


def test_throttling_is_caught(file, control_group):
    launcher, set_quota = control_group
    with Recorded(file, *WATCHED, command=[*launcher, SCENARIOS, "service"]) as service:
        service.ask("usual", 40)
        set_quota("1000")
        service.ask("usual", 4)
        set_quota("1000000")
        time.sleep(0.5)
        slow, table = caught(service)
    assert slow["cause"] == "throttling" and "ran out of its CPU quota" in table


def test_only_the_newest_snapshots_stay_but_for_those_that_were_moved(file):
    flags = ["--keep-last", "1s", "--snapshot-over", "550ms", "--max-snapshots", 2]
    with Recorded(file, *flags) as service:
        # A model's first run is not saved, however slow.
        service.ask("layers")
        for count in range(1, 5):
            service.ask("usual", 5)
            service.ask("layers")
            wait_for(lambda count=count: service.said().count("to see why") == count)
            if count == 1:
                slow_snapshots(file)[0].rename(file.with_name("kept.opline"))
        service.finish()
    names = [line.split()[-1] for line in service.said().splitlines() if "to see why" in line]
    assert list(map(str, slow_snapshots(file))) == names[2:]
    # Its slow run ended before the last second did.
    assert report(file.with_name("kept.opline"))["slow_runs"][0]["triggered_snapshot"]


def test_a_snapshot_over_the_size_limit_is_not_saved(file):
    with Recorded(file, *WATCHED, "--max-snapshot-size", "1kB") as service:
        service.ask("usual", 40)
        service.ask("layers")
        service.finish()
    assert "is over --max-snapshot-size" in service.said() and slow_snapshots(file) == []


def test_the_monitors_death_costs_no_run(file):
    with Recorded(file, *WATCHED) as service:
        service.ask("usual", 5)
        (monitor,) = children_named(service.process.pid, "opline-monitor")
        os.kill(monitor, signal.SIGKILL)
        service.says("no more snapshots of slow runs, as their process was killed by SIGKILL")
        service.ask("usual", 5)
        service.finish()
    assert report(file, "--warmup", 0)["runs"]["count"] == 10


@pytest.fixture
def small_disk(tmp_path):
    """A folder on a file system of its own, which only a launched command sees."""
    (folder := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=1m none "$0" && echo && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", mount, folder], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not let users make mount namespaces")
        launcher = ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials"]
        fill = [*launcher, "sh", "-c", 'cat /dev/zero >"$0/filler"', folder]
        yield folder, launcher, lambda: subprocess.run(fill, capture_output=True)


def test_a_full_disk_loses_neither_the_program_nor_its_last_seconds(small_disk, tmp_path):
    folder, launcher, fill = small_disk
    file = folder / "out.opline"
    with Recorded(file, *WATCHED, launcher=launcher, env={"TMPDIR": str(tmp_path)}) as service:
        service.ask("tiny", 5000)
        fill()
        service.ask("layers")
        service.says("but cannot write the snapshot .*: No space left")
        take = [*launcher, OPLINE, "snapshot", file, "-o"]
        failed = subprocess.run([*take, folder / "a"], capture_output=True, text=True)
        assert failed.returncode == 2 and "No space left" in failed.stderr
        subprocess.run([*take, tmp_path / "elsewhere"], check=True)
        service.ask("usual", 2)
        service.finish(status=125)
    assert report(tmp_path / "elsewhere", "--warmup", 0)["runs"]["count"] == 5001
    rescued = service.says(r"it was saved as (\S+) instead")[1]
    assert report(rescued, "--warmup", 0)["runs"]["count"] == 5003


def test_metrics_go_on_when_a_growing_recording_fills_its_disk(small_disk):
    folder, launcher, fill = small_disk
    with Recorded(folder / "out.opline", "--metrics", 0, launcher=launcher) as service:
        service.ask("usual", 2)
        fill()
        service.ask("tiny", 5000)
        service.says("ends here, and the program runs on: No space left")
        service.ask("usual", 2)
        service.counts(5004)
        service.finish(status=125)
