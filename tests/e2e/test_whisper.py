"""whisper.cpp from conda-forge, under `record`."""

import math
import re

import pytest
from harness import conda, report, row_named
from hosts import assert_all_in_layers, host, record, recorded, with_sanitizer
from whisper_builder import (
    AUDIO_CONTEXT,
    HEADS,
    MELS,
    VOCABULARY,
    WIDTH,
    noise,
    weight_shapes,
    whisper,
)

ENCODER, DECODER = "tiny.bin encoder", "tiny.bin decoder"


@pytest.fixture(scope="module")
def prefix():
    return conda("whisper")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return whisper(tmp_path_factory.mktemp("whisper") / "tiny.bin")


@pytest.fixture(scope="module")
def cli(prefix, model):
    """It transcribes two windows."""
    audio = noise(model.with_name("noise.wav"), seconds=35)
    flags = ["--threads", 1, "--no-fallback", "--no-timestamps"]
    return [*with_sanitizer(prefix), prefix / "bin/whisper-cli", "-m", model, "-f", audio, *flags]


def part(file, name, *flags):
    return report(file, "--select-model", name, "--warmup", 0, *flags)


def runs(result):
    return {one["name"]: one["runs"] for one in result["models"]}


def counts(result):
    return [(rate["phase"], rate["runs"], rate["tokens"]) for rate in result["tokens"]]


def weights(result):
    inputs = [one for row in result["rows"] for layer in row["layers"] for one in layer["inputs"]]
    return {one["name"]: one["shape"] for one in inputs if one["name"].endswith(("weight", "bias"))}


@pytest.mark.parametrize("beams", [1, 3])
def test_runs_and_tokens_are_those_that_it_counts_itself(cli, file, beams):
    printed = record(file, *cli, "--beam-size", beams, "--best-of", 1).stderr
    own = {name: int(n) for name, n in re.findall(r"(\w+) time = .* / +(\d+) runs", printed)}
    encoder = part(file, ENCODER)
    assert set(runs(encoder)) == {ENCODER, DECODER} and own["encode"] == 2
    assert_all_in_layers(encoder, runs=2)
    assert {row["calls"] for row in encoder["rows"]} == {2}
    decoder = part(file, DECODER)
    prefill, (phase, steps, tokens) = counts(decoder)
    assert prefill == ("prefill", 2, 8)
    assert (phase, tokens) == ("decode", beams * steps)
    # It counts batches of one token apart from the tokens of small batches.
    assert tokens == (own["decode"] if beams == 1 else own["batchd"] - 8)
    assert encoder["warnings"] == decoder["warnings"] == []


@pytest.mark.parametrize("attention", ["--flash-attn", "--no-flash-attn"])
def test_layers_and_weights_are_named_by_their_places(cli, file, attention):
    recorded(file, *cli, attention, "--duration", 3000)
    encoder, decoder = part(file, ENCODER), part(file, DECODER, "--phase", "prefill")
    found = [*weights(encoder).values(), *weights(decoder).values()]
    assert sorted(map(math.prod, found)) == sorted(map(math.prod, weight_shapes().values()))
    assert weights(decoder)["blk.1.ffn_up.weight"] == [4 * WIDTH, WIDTH]

    square = 2 * WIDTH * WIDTH
    for result, tokens in ((encoder, AUDIO_CONTEXT), (decoder, 4)):
        for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
            assert row_named(result, f"blk.1/attention/{name}")["flops"] == square * tokens
        assert row_named(result, "blk.1/feed-forward/ffn_down")["flops"] == 4 * square * tokens
        names = {row["name"] for row in result["rows"]}
        assert {"blk.0/norm/ffn_norm", "norm/output_norm", "blk.1/attention/attn_v.add"} < names
        assert not any(re.search(r"\.\d$", name) for name in names)
        # The queries come first in one kind of attention, and second in the other.
        is_flash = attention == "--flash-attn"
        scores = "blk.0/attention/" + ("attn.flash_attn_ext" if is_flash else "attn_kq")
        (layer,) = row_named(result, scores)["layers"]
        assert "/attn_q." in layer["inputs"][0 if is_flash else 1]["name"]
    assert (
        row_named(encoder, "embedding/conv1")["flops"] == 2 * WIDTH * 3 * MELS * 2 * AUDIO_CONTEXT
    )
    assert row_named(encoder, "embedding/conv1.im2col")["weight_bytes"] == 0
    cached = row_named(encoder, "cross.1/attention/cross_attn_v.cpy")
    assert cached["bytes"] == AUDIO_CONTEXT * WIDTH * (4 + 2)
    assert row_named(decoder, "blk.1/attention/cross_attn_q")["flops"] == square * 4
    assert row_named(decoder, "output/output")["weight_bytes"] == 2 * VOCABULARY * WIDTH
    roles = {row["name"] for row in part(file, DECODER, "--by", "role")["rows"]}
    assert roles == {"attention", "feed-forward", "norm", "embedding", "output", "other"}


@pytest.mark.parametrize("env", [{}, {"OPLINE_GGML_CALLBACK": "1"}])
def test_states_on_several_threads_share_their_models(cli, file, env):
    result = recorded(file, *cli, "--processors", 2, "--beam-size", 1, "--best-of", 1, env=env)
    assert set(runs(result)) == {ENCODER, DECODER}
    assert_all_in_layers(part(file, ENCODER), runs=2)


def test_a_program_that_calls_the_encoder_and_the_decoder(prefix, model, file):
    libraries = ("-lwhisper", "-lggml-cpu", "-lggml-base")
    places = (f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib")
    recorded(file, host("whisper_calls", *places, *libraries), model)
    decoder = part(file, DECODER)
    from_memory = {"whisper encoder": 1, "whisper decoder": 4}
    assert runs(decoder) == {ENCODER: 2, DECODER: 8, "ggml": 1} | from_memory
    assert counts(decoder) == [("prefill", 2, 40), ("decode", 6, 6)]
    (context,) = decoder["tokens"][-1]["by_context"]
    assert (context["from"], context["to"], context["runs"]) == (16, 31, 6)
    assert decoder["warnings"] == []
    # Each token sees one more key, in the same graph.
    decoding = part(file, DECODER, "--phase", "decode")
    attention = row_named(decoding, "blk.0/attention/attn.flash_attn_ext")
    assert attention["flops"] == 22 * (4 * WIDTH + 5 * HEADS)
    assert row_named(decoding, "blk.0/attention/attn_q")["flops"] == 2 * WIDTH * WIDTH
