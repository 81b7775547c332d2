"""A server with four workers under `opline record`, beside the same server without it.

Usage: soak.py OPLINE DIRECTORY MODEL [MINUTES]

The model's inputs have their length as their second axis. Two clients send the same requests to
each server in turn. The recorded one is scraped every second, and gives a snapshot every minute.
Its collector is stopped during the other's turns, or both would pay for that.
"""

import json
import os
import random
import re
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

SERVER = Path(__file__).parents[1] / "tests/programs/prefork_server.py"
TURN_SECONDS = 6
# opline reads a run 1.5 s after it, so only later in a turn does it work as it always would.
UNCOUNTED_SECONDS = 2
CLIENTS = 2
MEAN_PAUSE = 0.004


def get(port: int, path: str) -> str:
    with socket.create_connection(("127.0.0.1", port)) as line:
        line.sendall(f"GET /{path} HTTP/1.0\r\n\r\n".encode())
        return line.makefile().read()


def family(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(one for child in children for one in family(int(child)))]


def resident_megabytes(pids: list[int]) -> float:
    return sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids) * 4096 / 1e6


def processor_seconds(pids: list[int]) -> float:
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9


@dataclass
class Server:
    process: subprocess.Popen[str]
    port: int
    turns: list[list[float]] = field(default_factory=list)
    requests: int = 0
    opline_seconds: float = 0  # Of opline's own processes, during its turns.

    @classmethod
    def start(cls, *command: str | Path, log: Path) -> "Server":
        with log.open("w") as errors:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
        assert process.stdout is not None
        return cls(process, int(process.stdout.readline()))

    def client(self, seed: int) -> list[tuple[float, float]]:
        chance, start, timed = random.Random(seed), time.perf_counter(), []
        while (begin := time.perf_counter()) < start + TURN_SECONDS:
            assert get(self.port, str(chance.randint(8, 128))).startswith("HTTP/1.0 200")
            timed.append((begin - start, time.perf_counter() - begin))
            time.sleep(chance.expovariate(1 / MEAN_PAUSE))
        return timed

    def take_turn(self, number: int) -> None:
        with ThreadPoolExecutor(CLIENTS) as pool:
            seeds = range(CLIENTS * number, CLIENTS * (number + 1))
            timed = [one for client in pool.map(self.client, seeds) for one in client]
        self.requests += len(timed)
        self.turns.append([latency for at, latency in timed if at > UNCOUNTED_SECONDS])


def percentile(turns: list[list[float]], percent: int) -> float:
    return statistics.quantiles([one for turn in turns for one in turn], n=100)[percent - 1]


def compare_latency(recorded: Server, plain: Server, percent: int, target: float) -> str:
    def ratio(chosen: list[int]) -> float:
        ours, theirs = ([server.turns[i] for i in chosen] for server in (recorded, plain))
        return percentile(ours, percent) / percentile(theirs, percent)

    every, chance = list(range(len(plain.turns))), random.Random(0)
    resampled = sorted(ratio(chance.choices(every, k=len(every))) for _ in range(200))
    return (
        f"  p{percent}: {ratio(every):.3f}x ({resampled[5]:.3f} to {resampled[-6]:.3f}; "
        f"target {target}x) of {1e3 * percentile(plain.turns, percent):.1f} ms"
    )


def repeat(seconds: float, done: threading.Event, work: Callable[[], object]) -> None:
    due = time.monotonic()
    while not done.wait(max((due := due + seconds) - time.monotonic(), 0)):
        work()


def main(opline: str, folder: Path, model: str, minutes: float) -> None:
    file, log = folder / "soak.opline", folder / "soak.log"
    server = [sys.executable, str(SERVER), model, "--reload-after", "47"]
    flags = ["--keep-last", "30s", "--snapshot-over", "1s", "--metrics", "0"]
    recorded = Server.start(opline, "record", "-o", file, *flags, "--", *server, log=log)
    plain = Server.start(*server, log=folder / "plain.log")
    port = int(re.findall(r":(\d+)/metrics", log.read_text())[0])
    collector, monitor, *host = family(recorded.process.pid)
    groups = {
        "collector": [collector],
        "monitor": [monitor],
        "recorded server": host,
        "plain server": family(plain.process.pid),
    }
    memory: list[dict[str, float]] = []

    def scrape() -> None:
        assert "opline_build_info" in get(port, "metrics")
        memory.append({name: resident_megabytes(pids) for name, pids in groups.items()})

    def snapshot() -> None:
        time.sleep(UNCOUNTED_SECONDS + 1)
        words = [opline, "snapshot", str(file), "-o", str(folder / "snapshot.opline")]
        subprocess.run(words, check=True, capture_output=True)

    done = threading.Event()
    with ThreadPoolExecutor(2) as pool:
        chores = [pool.submit(repeat, 1, done, scrape)]
        try:
            for number in range(round(minutes * 60 / TURN_SECONDS / 2)):
                for one in (recorded, plain) if number % 2 else (plain, recorded):
                    os.kill(collector, signal.SIGCONT if one is recorded else signal.SIGSTOP)
                    if one is recorded and 2 * TURN_SECONDS * (number + 1) % 60 == 0:
                        chores.append(pool.submit(snapshot))
                    before = processor_seconds([collector, monitor])
                    one.take_turn(number)
                    one.opline_seconds += processor_seconds([collector, monitor]) - before
            os.kill(collector, signal.SIGCONT)
            time.sleep(3)
            metrics = get(port, "metrics")
        finally:
            os.kill(collector, signal.SIGCONT)
            done.set()
            for one in (recorded, plain):
                one.process.terminate()
                one.process.wait()
    for chore in chores:
        chore.result()

    print(compare_latency(recorded, plain, 50, 1.02))
    print(compare_latency(recorded, plain, 99, 1.05))
    counted = sum(map(int, re.findall(r"duration_seconds_count\S* (\d+)", metrics)))
    drops = sum(map(int, re.findall(r"^opline_dropped_\w+ (\d+)", metrics, re.MULTILINE)))
    last = subprocess.check_output([opline, "report", folder / "snapshot.opline", "--format=json"])
    print(
        f"  {recorded.requests} requests and {counted - recorded.requests} loads counted; "
        f"{drops} drops (target 0); the last snapshot is complete: {json.loads(last)['complete']}"
    )
    busy, idle = (100 * one.opline_seconds / (30 * minutes) for one in (recorded, plain))
    print(f"  opline's processes: {busy:.1f}% of a core in its turns, {idle:.1f}% in the others")
    settled = memory[min(120, len(memory) // 2) :]
    third = len(settled) // 3
    for name in groups:
        early, late = (
            statistics.median(one[name] for one in part)
            for part in (settled[:third], settled[-third:])
        )
        print(
            f"  {name}: {early:.1f} MB in the first third after two minutes, {late:.1f} in the last"
        )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], float((sys.argv[4:] or ["20"])[0]))
