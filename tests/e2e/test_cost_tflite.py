"""The costs of TFLite's operators, where they differ from their namesakes in ONNX."""

import pytest
from harness import opline, row_named, run
from tflite_builder import Net, loop

pytestmark = pytest.mark.asan

INPUTS, CELLS, STEPS = 16, 32, 5
LSTM_STEP = CELLS * (2 * 4 * (INPUTS + CELLS) + 4 + 9)  # As for ONNX's.
RNN_STEP = CELLS * (2 * (INPUTS + CELLS) + 3)


@pytest.fixture
def row(tmp_path):
    def measure(net, name="it", backend="cpu"):
        return row_named(run(net.save(tmp_path / "model.tflite"), "--backend", backend), name)

    return measure


def state(net, width=CELLS):
    tensor = net.tensor("", [1, width])
    net.graph.tensors[tensor].isVariable = True
    return tensor


def lstm_weights(net):
    matrices = [net.weight(CELLS, width) for width in [INPUTS] * 4 + [CELLS] * 4]
    return [*matrices, -1, -1, -1, *[net.weight(CELLS) for _ in range(4)], -1, -1]


def rnn_inputs(net):
    return [net.weight(CELLS, INPUTS), net.weight(CELLS, CELLS), net.weight(CELLS), state(net)]


def lstm_inputs(net):
    return [*lstm_weights(net), state(net), state(net)]


# Each has its table of options, its inputs after the first, its directions, and a step's FLOPs.
RECURRENT = {
    "LSTM": ("LSTM", lstm_inputs, 1, LSTM_STEP),
    "RNN": ("RNN", rnn_inputs, 1, RNN_STEP),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": ("UnidirectionalSequenceLSTM", lstm_inputs, 1, LSTM_STEP),
    "UNIDIRECTIONAL_SEQUENCE_RNN": ("SequenceRNN", rnn_inputs, 1, RNN_STEP),
    "BIDIRECTIONAL_SEQUENCE_LSTM": (
        "BidirectionalSequenceLSTM",
        lambda n: [*lstm_weights(n), *lstm_weights(n), *[state(n) for _ in range(4)], *[-1] * 9],
        2,
        LSTM_STEP,
    ),
    "BIDIRECTIONAL_SEQUENCE_RNN": (
        "BidirectionalSequenceRNN",
        lambda n: [*rnn_inputs(n), *rnn_inputs(n), -1, -1, -1],
        2,
        RNN_STEP,
    ),
    "SVDF": (
        "SVDF",
        lambda n: [
            n.weight(CELLS, INPUTS),
            n.weight(CELLS, 8),
            n.weight(CELLS),
            state(n, CELLS * 8),
        ],
        1,
        CELLS * (2 * (INPUTS + 8) + 1),
    ),
}


@pytest.mark.parametrize("kind", RECURRENT)
def test_recurrent_layers(row, kind):
    options, make, directions, step = RECURRENT[kind]
    outer = [1, STEPS] if "SEQUENCE" in kind else [1]
    net = Net([*outer, INPUTS])
    values = {"fusedActivationFunction": 4, "mergeOutputs": True, "timeMajor": False, "rank": 1}
    net.op(kind, "it", [net.input, *make(net)], [*outer, directions * CELLS], options, **values)
    assert row(net)["flops"] == outer[-1] * directions * step


def test_a_lookup_reads_only_its_rows(row):
    net = Net([4])
    net.graph.inputs = [ids := net.tensor("ids", [4], "int32")]
    net.op("EMBEDDING_LOOKUP", "it", [ids, net.weight(4000, 128)], [4, 128])
    found = row(net)
    assert (found["flops"], found["bytes"], found["parameters"]) == (0, 4112, 4000 * 128)


def test_a_cache_is_written_in_place(row):
    net = Net([4096, 16])
    net.op("DYNAMIC_UPDATE_SLICE", "it", [net.input, net.weight(1, 16), net.constant([3, 0])])
    assert row(net)["bytes"] == 2 * 4 * 16 + 8


@pytest.mark.parametrize("backend", ["cpu", "xnnpack"])
def test_weights_are_widened_only_once(tmp_path, backend):
    net = Net([1, 64])
    net.dense("it", net.input, 128, stored="float16")
    rows = run(net.save(tmp_path / "model.tflite"), "--backend", backend)["rows"]
    assert sum(row["flops"] for row in rows) == 128 * (2 * 64 + 1)
    assert sum(row["weight_bytes"] for row in rows) == 4 * 128 * (64 + 1)


def test_a_loop_costs_what_is_inside_it(row):
    add, whole = (row(loop(5), name) for name in ("add", "loop"))
    assert add["flops"] == add["calls"] / 3 > 1 and whole["flops"] == 0


def test_a_stored_extent_that_only_stands_in_for_an_open_one(row, tmp_path):
    net = Net([1, 8, 16], signature=[-1])
    same = net.op("TANH", "before", [net.input])
    flat = net.op("RESHAPE", "flat", [same, net.constant([-1, 16])], [1, 16], "Reshape")
    net.op(
        "RESHAPE",
        "back",
        [net.dense("it", flat, 4), net.constant([-1, 8, 4])],
        [1, 8, 4],
        "Reshape",
    )
    assert row(net, "before")["flops"] == 8 * 16
    assert row(net)["flops"] == 8 * 4 * (2 * 16 + 1)
    # Inside a delegate's partition, the real shapes cannot be seen.
    rows = run(net.save(tmp_path / "delegated.tflite"), "--backend", "xnnpack")["rows"]
    assert [one["flops"] for one in rows if one["name"] == "it"] == [None]


def test_tensors_with_one_buffer_are_tied_weights(tmp_path):
    net = Net([1, 64])
    first = net.weight(64, 64)
    second = net.tensor("again", [64, 64])
    net.graph.tensors[second].buffer = net.graph.tensors[first].buffer
    x = net.op("FULLY_CONNECTED", "a", [net.input, first, -1], None, "FullyConnected")
    net.op("FULLY_CONNECTED", "b", [x, second, -1], None, "FullyConnected")
    text = opline("run", net.save(tmp_path / "model.tflite"), "--runs", 1).stdout
    assert " 4.1 k parameters" in text


def test_a_sums_fused_activation_is_part_of_its_row(tmp_path):
    net = Net([64, 256])
    net.op("ADD", "it", [net.input, net.weight(64, 256)], None, "Add", fusedActivationFunction=1)
    (row,) = run(net.save(tmp_path / "model.tflite"))["rows"]
    assert (row["name"], row["flops"]) == ("it", 64 * 256)
