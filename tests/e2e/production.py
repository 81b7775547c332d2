"""Programs that a test watches while they are recorded, and Debian's monitoring tools."""

import contextlib
import json
import os
import re
import socket
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from harness import OPLINE, ROOT, SCENARIOS, wait_for
from hosts import LENIENT

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")


def debian_tool(pattern):
    found = list(ROOT.glob(f".peers/debian/monitoring-*/{pattern}"))
    if not found:
        pytest.skip(f"scripts/test could not fetch Debian's {pattern}")
    return found[0]


def fetch(url, data=None):
    with DIRECT.open(url, data, timeout=60) as response:
        return response.read().decode()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(url):
    with contextlib.suppress(OSError):
        fetch(url)
        return True
    return False


def children_named(pid, name):
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(one) for one in pids if Path(f"/proc/{one}/comm").read_text().strip() == name]


class Recorded(contextlib.AbstractContextManager):
    """By default the program is the scenario `service`."""

    def __init__(self, file, *flags, command=(SCENARIOS, "service"), launcher=(), env=None):
        self.file, self.log = file, file.parent.parent / f"{file.parent.name}-{file.name}.log"
        words = [*launcher, OPLINE, "record", "-o", file, *flags, "--", *command]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, words)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env={**os.environ, **LENIENT, **(env or {})},
            )

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()

    def said(self):
        return self.log.read_text(errors="replace")

    def says(self, pattern):
        wait_for(lambda: re.search(pattern, self.said()))
        return re.search(pattern, self.said())

    def ask(self, order, count=1):
        """Returns the program's process id."""
        print(order, count, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def finish(self, status=0):
        self.process.communicate(timeout=120)
        assert self.process.returncode == status and "Sanitizer" not in self.said(), self.said()

    @property
    def address(self):
        return self.says(r"metrics are at http://(\S+)/metrics")[1]

    def scrape(self):
        return fetch(f"http://{self.address}/metrics")

    def total(self, name, text=None, having=""):
        lines = (SAMPLE.fullmatch(line) for line in (text or self.scrape()).split("\n"))
        return sum(
            float(one[3]) for one in lines if one and one[1] == name and having in (one[2] or "")
        )

    def counts(self, runs):
        """The metrics, once they have so many runs."""
        wait_for(lambda: self.total("opline_run_duration_seconds_count") >= runs)
        text = self.scrape()
        assert self.total("opline_run_duration_seconds_count", text) == runs
        return text


class Prometheus(contextlib.AbstractContextManager):
    def __init__(self, folder, **targets):
        jobs = [
            {"job_name": job, "static_configs": [{"targets": [address]}]}
            for job, address in targets.items()
        ]
        settings = {"global": {"scrape_interval": "500ms"}, "scrape_configs": jobs}
        (folder / "prometheus.yml").write_text(json.dumps(settings))
        self.url = f"127.0.0.1:{free_port()}"
        self.process = subprocess.Popen(
            [
                debian_tool("usr/bin/prometheus"),
                f"--config.file={folder}/prometheus.yml",
                f"--storage.tsdb.path={folder}/series",
                f"--web.listen-address={self.url}",
                "--log.level=error",
            ]
        )

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def is_ready(self):
        return answers(f"http://{self.url}/-/ready")

    def query(self, expression):
        """Each result's labels and value."""
        data = urllib.parse.urlencode({"query": expression}).encode()
        results = json.loads(fetch(f"http://{self.url}/api/v1/query", data))["data"]["result"]
        return [(result["metric"], float(result["value"][1])) for result in results]

    def value(self, expression):
        return sum(value for _, value in self.query(expression))
