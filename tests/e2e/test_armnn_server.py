"""`record --armnn` and `listen`, with the real Arm NN."""

import os
import signal

import armnn_wire as wire
import pytest
from harness import OPLINE, members, report, root_only, row_named, shared
from hosts import LENIENT, alone, host
from network import ADDRESS, ask, finish

pytestmark = pytest.mark.asan

LAYERS = {"image", "Conv2D:0:3", "Conv2D:0:5", "Softmax:0:6", "scores"}


@pytest.fixture
def program():
    return host("armnn", "-larmnn")


def record(network, file, *arguments):
    return finish(network.start(OPLINE, "record", "--armnn", "-o", file, *arguments, env=LENIENT))


def listen(network, file, *flags):
    server = network.start(OPLINE, "listen", "-o", file, *flags)
    assert "listening" in server.stderr.readline()
    return server


def sums(result):
    return {counter["name"]: counter["sum"] for counter in result["counters"]}


def assert_every_layer_ran(result, runs):
    assert result["complete"] and result["runs"]["count"] == runs
    assert {row["name"] for row in result["rows"]} == LAYERS
    heavy, light = result["rows"][0], row_named(result, "Conv2D:0:3")
    assert (heavy["id"], heavy["type"], heavy["calls"]) == ("0:5", "Conv2D", runs)
    assert (members(light), light["calls"]) == (["Conv2D:0:3"], 2 * runs)  # With its activation.


def test_every_layer_inference_and_count_arrives(network, file, program):
    stdout, stderr = record(network, file, "--counters", "all", "--", program, 25)
    assert stdout.startswith("score 0.125") and "Conv2D:0:5" in stderr
    result = report(file, "--warmup", 0)
    assert_every_layer_ran(result, 25)
    assert {row["link"] for row in result["rows"] if row["layers"]} == {"exact"} and result[
        "warnings"
    ] == []
    assert (sums(result)["Inferences run"], sums(result)["Network loads"]) == (25, 1)


def test_the_timeline_is_switched_on_for_a_program_that_left_it_off(network, file, program):
    record(network, file, "--", program, 3, "late")
    assert_every_layer_ran(report(file, "--warmup", 0), 3)


def test_one_counter_from_the_stream_and_the_layers_from_the_hook(network, file, program):
    flags = ["--no-timeline", "--counters", "Inferences run,typo", "--counter-period", "20ms"]
    record(network, file, *flags, "--", program, 7)
    result = report(file, "--warmup", 0)
    assert row_named(result, "Conv2D:0:5")["calls"] == 7 and sums(result) == {"Inferences run": 7}
    assert any("'typo'" in warning for warning in result["warnings"])


def test_a_period_in_the_middle_of_the_work(network, file, program):
    flags = ["--counters", "Inferences run", "--delay", "1s", "--duration", "500ms"]
    record(network, file, *flags, "--", program, 400)
    result = report(file, "--warmup", 0)
    runs = result["runs"]["count"]
    assert 0 < runs <= 101  # It pauses for 5 ms after each.
    assert_every_layer_ran(result, runs)
    assert {row["link"] for row in result["rows"] if row["layers"]} == {"exact"}
    assert abs(sums(result)["Inferences run"] - runs) < 10


def test_one_network_loaded_twice(network, file, program):
    record(network, file, "--", program, 4, "twice")
    models = report(file, "--warmup", 0)["models"]
    assert len(models) == 2
    for model in models:
        assert_every_layer_ran(report(file, "--warmup", 0, "--select-model", model["name"]), 4)


def test_several_programs_at_once(network, file, program):
    server = listen(network, file, "--clients", 2, "--counters", "Inferences run", "--tag", "a=b")
    for client in [network.start(program, runs, env=LENIENT) for runs in (4, 9)]:
        finish(client)
    assert "Conv2D:0:5" in finish(server)[0]
    models = report(file, "--warmup", 0)["models"]
    assert sorted(model["runs"] for model in models) == [4, 9]
    assert sorted({each["backend"]: each["sum"] for each in report(file)["counters"]}.values()) == [
        4,
        9,
    ]
    for model in models:
        result = report(file, "--warmup", 0, "--select-model", model["name"])
        assert_every_layer_ran(result, model["runs"])
        assert result["source"]["properties"]["tag.a"] == "b"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_program_outlives_its_server(network, file, program, ending):
    server = listen(network, file, "--counters", "all")
    client = network.start(program, 20, "on-request", env=LENIENT)
    first = client.stdout.readline().strip()
    server.send_signal(ending)
    finish(server, status=0 if ending == signal.SIGINT else -ending)
    assert [ask(client, "") for _ in range(3)] == [first] * 3
    finish(client)
    if ending == signal.SIGINT:
        assert report(file, "--warmup", 0)["runs"]["count"] >= 19
    finish(listen(network, file, "--duration", "10ms"))  # The address is free again.


def replay(network, stream, user=None):
    """Sends it as that user, and waits for room as Arm NN does not."""
    with network.socket() as client:
        if (pid := os.fork()) == 0:
            try:
                os.setuid(user or os.getuid())
                client.connect(ADDRESS)
                client.sendall(stream)
            finally:
                os._exit(0)
        os.waitpid(pid, 0)


@root_only
@pytest.mark.parametrize("allowed", [False, True])
def test_another_users_program(network, file, allowed):
    stream = shared("data/armnn/edge/file-only.bin").read_bytes()
    server = listen(network, file, "--clients", 1 + allowed, *["--any-user"] * allowed)
    replay(network, stream, user=12345)
    replay(network, stream)
    finish(server)
    result = report(file)
    assert len(result["models"]) == 1 + allowed
    assert any("--any-user" in warning for warning in result["warnings"]) != allowed


def test_a_bad_client_spoils_only_its_own_data(network, file):
    stream = shared("data/armnn/armnn-20.08-convnet.bin").read_bytes()
    server = listen(network, file, "--clients", 2, "--format", "json")
    replay(network, b"GET / HTTP/1.1\r\n\r\n")
    replay(network, stream[: next(at for at, _, _ in wire.packets(stream) if at)] + b"\xff" * 64)
    replay(network, wire.big_endian(stream))
    finish(server)
    result = report(file, "--warmup", 0)
    assert result["runs"]["count"] == 10 and not result["complete"]
    assert sum("sent a bad packet" in warning for warning in result["warnings"]) == 2


def test_commands_are_in_the_clients_byte_order(network, file):
    stream = wire.big_endian(shared("data/armnn/edge/no-ack.bin").read_bytes())
    listen(network, file)
    client = network.socket()
    client.connect(ADDRESS)
    client.sendall(stream)
    expected = wire.frame(wire.ACKNOWLEDGE, order=">") + wire.frame(wire.ACTIVATE, order=">")
    assert client.makefile("rb").read(16) == expected


def test_the_address_is_taken(network, file):
    network.listen()
    _, stderr = finish(network.start(OPLINE, "listen", "-o", file), status=2)
    assert "another profiler" in stderr and not file.exists()


def test_no_program_connects(network, file):
    assert "no program connected" in finish(listen(network, file, "--duration", "10ms"))[1]
    assert not file.exists()
    assert "m_EnableProfiling" in record(network, file, "--", "true")[1]


def test_files_that_arm_nn_writes_itself(network, file, program):
    finish(network.start(program, 5, f"file={file}", env=LENIENT))
    assert_every_layer_ran(report(file, "--warmup", 0), 5)
    assert alone(*network.enter, program, 5, f"json={file}").returncode == 0
    result = report(file, "--warmup", 0)
    assert (result["runs"]["count"], len(result["rows"])) == (5, 6)
    assert result["rows"][0]["type"] == "Convolution2d"
