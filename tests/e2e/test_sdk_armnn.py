"""libopline as a client of Arm NN's protocol. Like test_sdk.py, these run in every SDK build."""

import itertools
import time

import armnn_wire as wire
import pytest
from harness import OPLINE, members, report, row_named, shared
from network import ask, finish
from test_sdk import LAUNCHER, SDK_BUILD

pytestmark = [pytest.mark.arm64, pytest.mark.asan, pytest.mark.tsan]


def start(network, *arguments):
    return network.start(
        *LAUNCHER, SDK_BUILD / "tests/scenarios", "driven", *arguments, env={"OPLINE_ARMNN": "1"}
    )


def wait_for(program, active):
    deadline = time.monotonic() + 60
    while (answer := ask(program, 0)) != active:
        assert time.monotonic() < deadline, answer
        time.sleep(0.01)


class Server:
    def __init__(self, listener):
        self.socket = listener.accept()[0]
        self.socket.settimeout(60)
        self.stream = b""

    def receive(self, kind, count=1):
        while len(found := wire.bodies(self.stream, kind)) < count:
            assert self.read()
        return found[count - 1]

    def read(self):
        more = self.socket.recv(1 << 20)
        self.stream += more
        return more

    def acknowledge(self):
        self.receive(wire.METADATA)
        self.socket.send(wire.frame(wire.ACKNOWLEDGE))
        self.receive(wire.DECLARATIONS)
        return self

    def select(self, period_us, *uids):
        echoes = len(wire.bodies(self.stream, wire.SELECTION))
        self.socket.send(wire.selection(period_us, *uids))
        return wire.frame(wire.SELECTION, self.receive(wire.SELECTION, echoes + 1))

    def rest(self):
        while self.read():
            pass
        self.socket.close()
        return self.stream


def test_two_backends_with_the_same_local_ids_through_our_server(network, file):
    flags = ["--clients", 1, "--counters", "all", "--counter-period", "20ms"]
    server = network.start(OPLINE, "listen", "-o", file, *flags)
    program = start(network)
    wait_for(program, "20000,0,10,11 20000,0,10,11")
    ask(program, 2000)
    time.sleep(0.1)
    finish(program)
    finish(server)
    result = report(file, "--warmup", 0)
    assert result["complete"] and result["runs"]["count"] == 2000
    assert result["models"][0]["name"] == "r%C3%A9seau"
    assert {row["name"]: row["calls"] for row in result["rows"]} == dict.fromkeys(
        ["block/conv", "reorder", "loose"], 2000
    )
    conv = row_named(result, "block/conv")
    assert (conv["id"], conv["type"], members(conv)) == (
        "0:7",
        "Conv",
        ["block/conv", "block/relu"],
    )
    counters = {(c["category"], c["name"], c["core"]): c for c in result["counters"]}
    assert counters["bus", "bytes", None]["sum"] == 200_000
    assert counters["b_bus", "bytes", None]["sum"] == 1000
    for category, core in itertools.product(["cores", "b_cores"], [0, 1]):
        busy = counters[category, "busy", core]
        assert busy["min"] == busy["max"] == [25, 75][core] and busy["device"] == "chip"


def test_runs_that_end_on_another_thread(network, file):
    server = network.start(OPLINE, "listen", "-o", file, "--clients", 1, "--counters", "all")
    program = start(network, "opened")
    wait_for(program, "10000,0,10,11 10000,0,10,11")
    ask(program, 50)
    finish(program)
    finish(server)
    result = report(file, "--warmup", 0)
    assert (result["runs"]["count"], row_named(result, "block/conv")["calls"]) == (50, 50)


def test_its_packets_are_laid_out_as_arm_nns(network):
    real = shared("data/armnn/armnn-20.08-convnet.bin").read_bytes()
    listener, program = network.listen(), start(network)
    server = Server(listener).acknowledge()
    server.select(10_000, 0, 3)
    ask(program, 50)
    finish(program)
    ours = server.rest()

    def first(stream, kind):
        return wire.bodies(stream, kind)[0]

    def opening(stream):
        return [kind for _, kind, _ in wire.packets(stream) if kind != wire.METADATA][:3]

    assert opening(ours) == opening(real)
    greeting = wire.metadata(first(ours, wire.METADATA))
    assert greeting["fixed"] == wire.metadata(first(real, wire.METADATA))["fixed"]
    assert greeting["pid"] == program.pid and greeting["texts"][0] == "opline"
    # Arm NN leaves off the last word.
    assert first(ours, wire.DECLARATIONS) == first(real, wire.DECLARATIONS) + bytes(4)
    assert first(ours, wire.MESSAGES) == first(real, wire.MESSAGES)

    theirs = shared("data/armnn/edge/backend-counters.bin").read_bytes()
    assert wire.counters(first(theirs, wire.DIRECTORY))[6]["uids"] == [6, 7, 8, 9]
    offsets = wire.counters(first(real, wire.DIRECTORY))[0]["offsets"]
    assert [list(counter.values()) for counter in wire.counters(first(ours, wire.DIRECTORY))] == [
        [[0], "bus", ["bytes", "moved", "B"], (None, None), 0, 1, offsets],
        [[1, 2], "cores", ["busy", "in use", 0], ("chip", "set"), 1, 1, offsets],
        [[3], "b_bus", ["bytes", "moved", "B"], (None, None), 0, 1, offsets],
        [[4, 5], "b_cores", ["busy", "in use", 0], ("chip", "set"), 1, 1, offsets],
    ]
    assert wire.counter_sums(ours) == {0: 5000, 3: 25}

    timeline, grammar = wire.Timeline(ours), wire.Timeline(real).grammar()
    assert {meaning for *_, meaning in grammar - timeline.grammar()} == {"connection"}
    assert timeline.grammar() - grammar == {
        (3, "network", "label", "name"),
        (3, "layer", "label", "index"),
        (3, "layer", "label", "operator"),
        (2, "workload", "layer", "fuses"),
    }
    assert timeline.count("inference", "end_of_life") == 50
    assert timeline.count("workload_execution", "end_of_life") == 150


def test_it_waits_for_the_acknowledgement_and_then_obeys(network):
    listener, program = network.listen(), start(network)
    server = Server(listener)
    server.socket.send(wire.selection(10_000, 0) + wire.frame(wire.REQUEST))
    server.receive(wire.METADATA, 2)
    assert {kind for _, kind, _ in wire.packets(server.stream)} == {wire.METADATA}
    assert ask(program, 0) == "0 0"
    server.acknowledge()

    assert server.select(30_000, 5, 99, 0) == wire.selection(30_000, 0, 5)
    assert ask(program, 0) == "30000,0 30000,11"
    assert server.select(30_000, 1) == wire.selection(30_000, 1)
    assert ask(program, 0) == "30000,10 0"
    unknown = wire.frame(0x3F0000, b"abc")
    server.socket.send(unknown + wire.frame(wire.REQUEST) + wire.frame(wire.DEACTIVATE))
    assert server.select(0) == wire.selection(0)
    assert len(wire.bodies(server.stream, wire.DIRECTORY)) == 2
    assert ask(program, 7) == "0 0"
    server.select(0)
    server.select(0)  # By now it has passed over those runs.
    server.socket.send(wire.frame(wire.ACTIVATE))
    server.receive(wire.DECLARATIONS, 3)
    ask(program, 4)
    finish(program)
    assert wire.Timeline(server.rest()).count("inference", "end_of_life") == 4


def test_a_missing_and_a_vanishing_server(network):
    program = start(network)
    assert ask(program, 1000) == "0 0"
    listener = network.listen()
    for runs in (3, 5):
        server = Server(listener).acknowledge()
        server.select(10_000, 0)
        ask(program, runs)
        while wire.Timeline(server.stream).count("inference", "end_of_life") < runs:
            assert server.read()
        server.socket.close()
        wait_for(program, "0 0")
    Server(listener).acknowledge().socket.send(b"\xff" * 8)
    listener.close()
    ask(program, 1000)
    finish(program)


@pytest.mark.parametrize("acknowledges", [False, True])
def test_a_server_that_never_reads(network, acknowledges):
    listener, program = network.listen(), start(network)
    server = Server(listener)
    if acknowledges:
        server.acknowledge()
    for _ in range(4):
        assert ask(program, 50_000) == "0 0"
    finish(program)


def test_runs_that_a_slow_server_missed_are_said_to_be_missing(network, file):
    listener, program = network.listen(), start(network)
    server = Server(listener).acknowledge()
    ask(program, 400_000)
    server.select(0)
    ask(program, 1)
    program.stdin.close()
    file.write_bytes(server.rest())
    result = report(file, "--warmup", 0)
    assert not result["complete"] and 0 < result["runs"]["count"] < 400_000
    assert {row["calls"] for row in result["rows"]} == {result["runs"]["count"]}
