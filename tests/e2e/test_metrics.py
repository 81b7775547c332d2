"""`record --metrics`, read by Debian's Prometheus and by clients that misbehave."""

import collections
import contextlib
import json
import re
import signal
import socket
import subprocess
import sys
import time

import pytest
from builder import Net
from gguf_builder import llama
from harness import OPLINE, ROOT, conda, refused, report, wait_for
from hosts import unsanitized_only
from production import SAMPLE, Prometheus, Recorded, answers, debian_tool, fetch, free_port

pytestmark = pytest.mark.asan

SERVED = ("--keep-last", "10m", "--metrics", 0)
PREFORK = ROOT / "tests/programs/prefork_server.py"


def assert_sound(text):
    check = [debian_tool("usr/bin/promtool"), "check", "metrics"]
    result = subprocess.run(check, input=text, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    # promtool does not look for this.
    series = [line.rsplit(" ", 1)[0] for line in text.split("\n")[:-1] if line[0] != "#"]
    assert len(set(series)) == len(series)
    return series


def dense_model(path, layers=3):
    net, x = Net(x=[1, "length", 64]), "x"
    for number in range(layers):
        x = net.op("Relu", f"/block{number}/Relu", net.linear(f"/block{number}/dense", x, 64, 64))
    path.parent.mkdir(exist_ok=True)
    return net.save(path)


def rows_of_all_loads(file, *flags):
    """Seconds and calls by row id. A report keeps the loads of one file apart."""
    totals = collections.defaultdict(lambda: [0, 0])
    for model in report(file, "--warmup", 0)["models"]:
        for row in report(file, "--warmup", 0, "--select-model", model["name"], *flags)["rows"]:
            totals[row["id"]][0] += row["total_ns"] / 1e9
            totals[row["id"]][1] += row["calls"]
    return totals


@unsanitized_only
def test_prometheus_agrees_with_the_reports_of_two_servers(tmp_path):
    prefork = [sys.executable, PREFORK, dense_model(tmp_path / "dense.onnx"), "--reload-after", 3]
    port, gguf = free_port(), llama(tmp_path / "tiny.gguf", 1, 64)
    server = [conda("llama") / "bin/llama-server", "-m", gguf, "-t", 1, "--port", port]
    with (
        Recorded(tmp_path / "a.opline", *SERVED, command=prefork) as workers,
        Recorded(tmp_path / "b.opline", *SERVED, command=[*server, "--host", "127.0.0.1"]) as chat,
        Prometheus(tmp_path, workers=workers.address, chat=chat.address) as prometheus,
    ):
        url = f"http://127.0.0.1:{int(workers.process.stdout.readline())}"
        wait_for(lambda: prometheus.is_ready() and answers(f"http://127.0.0.1:{port}/health"))
        prompt = {
            "n_predict": 8,
            "ignore_eos": True,
            "cache_prompt": False,
            "grammar": "root ::= [a-z]+",
        }
        for request in range(60):
            fetch(f"{url}/{16 + 37 * request % 200}")
            if request % 6 == 0:
                asked = json.dumps({**prompt, "prompt": "a long prompt " * (1 + request % 5)})
                fetch(f"http://127.0.0.1:{port}/completion", asked.encode())
            time.sleep(0.08)
        sent = time.time()
        wait_for(
            lambda: prometheus.value(f"count(timestamp(up) - opline_lag_seconds > {sent} + 2)") == 2
        )
        names = ("opline_layer_seconds_total", "opline_layer_calls_total")
        seconds, calls = (prometheus.query(name) for name in names)
        tokens = prometheus.value('opline_tokens_total{phase="decode"}')
        runs = prometheus.value('opline_run_duration_seconds_count{job="workers"}')
        assert prometheus.value('sum({__name__=~"opline_dropped_.*"})') == 0
        dashboard = json.loads((ROOT / "examples/production/dashboard.json").read_text())
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                expression = re.sub(r"\$(job|model|phase)", ".*", target["expr"])
                assert prometheus.query(expression.replace("$__rate_interval", "1m")), expression
        for one in (workers, chat):
            assert_sound(one.scrape())
            one.process.send_signal(signal.SIGTERM)
            one.finish()
    assert {labels["model"] for labels, _ in seconds} == {"dense.onnx", "tiny.gguf"}
    loads = report(workers.file, "--warmup", 0)["models"]
    assert runs == sum(model["runs"] for model in loads) and len(loads) > 1
    assert tokens == report(chat.file, "--phase", "decode")["tokens"][0]["tokens"]
    expected = {("workers", None): rows_of_all_loads(workers.file)}
    for phase in ("prefill", "decode"):
        rows = report(chat.file, "--phase", phase)["rows"]
        expected["chat", phase] = {row["id"]: [row["total_ns"] / 1e9, row["calls"]] for row in rows}
    for position, series in enumerate([seconds, calls]):
        got = {(one["job"], one.get("phase"), one["id"]): value for one, value in series}
        assert len(got) == len(series)
        assert got == pytest.approx(
            {(*key, row): both[position] for key in expected for row, both in expected[key].items()}
        )


@unsanitized_only
def test_other_models_of_one_name_stay_apart(tmp_path, file):
    paths = [dense_model(tmp_path / f"{size}/model.onnx", size) for size in (1, 2, 1)]
    program = f"""
import sys; sys.path.insert(0, {str(PREFORK.parent)!r})
import prefork_server
sessions = [prefork_server.load(path) for path in sys.argv[1:]]
input()
"""
    with Recorded(file, *SERVED, command=[sys.executable, "-B", "-c", program, *paths]) as service:
        text = service.counts(3)
    count = "opline_run_duration_seconds_count"
    assert [service.total(count, text, f'"model.onnx{end}"') for end in ("", " #2")] == [2, 1]


def test_runs_are_counted_once_however_long_they_take(file):
    with Recorded(file, *SERVED) as service:
        for order, count in [
            ("usual", 9),
            ("fail", 2),
            ("overlap", 3),
            ("other", 4),
            ("layers", 3),
        ]:
            service.ask(order, count)
            service.scrape()
        text = service.counts(22)
        service.finish()
    assert_sound(text)
    result = report(file, "--warmup", 0, "--select-model", "net")
    totals = {
        "run_duration_seconds_sum": result["accounting"]["wall_ns"] / 1e9,
        "layer_seconds_total": sum(row["total_ns"] for row in result["rows"]) / 1e9,
        "preempted_seconds_total": result["accounting"]["preempted_ns"] / 1e9,
        "failed_runs_total": 2,
    }
    for name, total in totals.items():
        assert service.total(f"opline_{name}", text, 'model="net"') == pytest.approx(total)
    assert service.total("opline_run_duration_seconds_bucket", text, '"net",le="0.5"') <= 9
    assert service.total("opline_run_duration_seconds_count", text, 'phase="side"') == 4
    assert "opline_tokens_total" not in text


def test_series_are_bounded_and_names_stay_text(file):
    with Recorded(file, *SERVED) as service:
        service.ask("steps", 3000)
        service.counts(1)
        service.ask("models", 100)
        text = service.counts(101)
    series = assert_sound(text)
    assert sum(one.startswith("opline_run_duration_seconds_count") for one in series) == 33
    assert sum(one.startswith("opline_layer_calls_total") for one in series) == 1001 + 31 + 1
    assert service.total("opline_layer_calls_total", text) == 3100
    assert service.total("opline_layer_calls_total", text, 'model="other",id="other"') == 100 - 31
    assert 'model="a \\"b\\"\\\\\\n\ufffd\x1b[31m' in text
    assert all(SAMPLE.fullmatch(line) for line in text.split("\n")[:-1] if line[0] != "#")


def test_drops_are_counted(file):
    with Recorded(file, *SERVED, env={"OPLINE_RING_EVENTS": "64"}) as service:
        service.ask("tiny", 2000)
        service.ask("layers")  # By its end, the ring has room again.
        service.ask("other")
        wait_for(lambda: "other net" in service.scrape())
        dropped = service.total("opline_dropped_events_total")
        service.finish()
    assert f"{dropped:.0f} events dropped" in " ".join(report(file)["warnings"])


@contextlib.contextmanager
def connection(service):
    host, port = service.address.split(":")
    with socket.create_connection((host, int(port)), timeout=60) as line:
        yield line


def answer_to(service, request):
    with connection(service) as line:
        line.sendall(request)
        return line.makefile("rb").read().decode()


def test_bad_requests_get_a_reason_and_hold_nobody_up(file):
    with Recorded(file, *SERVED) as service, contextlib.ExitStack() as held:
        assert service.address.startswith("127.0.0.1:")
        slow = [held.enter_context(connection(service)) for _ in range(100)]
        slow[-1].sendall(b"GET /metr")
        service.ask("usual", 3)
        for request, status, reason in [
            (b"\x16\x03\x01\x02\0\r\n\r\n", 400, "not plain HTTP"),
            (b"GET /metrics HTTP/1.1\r\nA: " + b"x" * 200_000 + b"\r\n\r\n", 431, "over 16 KiB"),
            (b"GET /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", 413, "has a body"),
            (b"GET /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 413, "has a body"),
            (b"DELETE /metrics HTTP/1.1\r\n\r\n", 405, "send GET"),
            (b"GET / HTTP/1.0\r\n\r\n", 404, "at /metrics"),
            (b"HEAD /metrics?a=b HTTP/1.1\r\n\r\n", 200, "version=0.0.4"),
        ]:
            answer = answer_to(service, request)
            assert answer.startswith(f"HTTP/1.1 {status} ") and reason in answer
        assert answer.endswith("\r\n\r\n")
        service.counts(3)
        assert b"took over 5 s" in slow[-1].makefile("rb").read()
        service.finish()
    assert report(file, "--warmup", 0)["runs"]["count"] == 3


def test_a_port_in_use_is_waited_for(file):
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, Recorded(file, "--metrics", taken.getsockname()[1]) as service:
        service.says("cannot serve metrics at 127.0.0.1:.*: Address already in use")
        service.ask("usual", 3)
        taken.close()
        service.counts(3)
        service.finish()


@pytest.mark.parametrize(
    "address", [":9464", "localhost", "http://a:1", "::1:80", "70000", "a.b:80"]
)
def test_an_unclear_address_is_refused(file, address):
    assert "such as 9464" in refused("record", "-o", file, "--metrics", address, "--", "true")


def test_the_example_unit_has_a_command_that_works(tmp_path):
    unit = (ROOT / "examples/production/inference.service").read_text().replace("\\\n", " ")
    words = re.search("^ExecStart=(.*) -- ", unit, re.MULTILINE)[1].split()[1:]
    words = [word.replace("%S/inference", str(tmp_path)).replace("9464", "0") for word in words]
    result = subprocess.run([OPLINE, *words, "--", "true"], capture_output=True, text=True)
    assert result.returncode == 0 and "metrics are at" in result.stderr
