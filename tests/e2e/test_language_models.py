"""Phases, tokens and generation, for decoders in ONNX Runtime."""

import json

import pytest
from builder import chain
from decoder_builder import Decoder
from harness import opline, refused, report, row_named

LOOP = """
    session = ort.InferenceSession(path, options)
    caches = [one.name for one in session.get_inputs()[2:]]
    def generate(prompt, count):
        past = [np.zeros((1, 2, 0, 32), "f4")] * len(caches)
        ids, total = np.ones((1, prompt), int), 0
        for _ in range(count + 1):
            total += ids.shape[1]
            feed = {"input_ids": ids, "attention_mask": np.ones((1, total), int)}
            logits, *past = session.run(None, feed | dict(zip(caches, past)))
            ids = logits[:, -1].argmax(-1)[None]
        print(logits.sum())
"""


def generate(model, file, prompt, decode, *flags):
    tokens = ["--prompt-tokens", prompt, "--decode-tokens", decode]
    fixed = ["--runs", 3, "--warmup", 1, "--threads", 1, "-o", file]
    return opline("run", model, *tokens, *fixed, *flags).stdout


def tokens_of(result):
    return {rate["phase"]: rate["tokens"] for rate in result["tokens"]}


def weight_flops(result):
    return sum(
        row["flops"] for row in result["rows"] if row["type"] == "MatMul" and row["parameters"]
    )


@pytest.mark.asan
def test_a_programs_loop_has_phases_and_each_run_its_own_cost(python, path, file):
    decoder = Decoder()
    python(decoder.save(path), LOOP + "    generate(12, 20)")
    prefill, decode = (report(file, "--phase", phase) for phase in ("prefill", "decode"))
    assert (tokens_of(prefill), tokens_of(decode)) == ({"prefill": 12}, {"decode": 20})
    assert prefill["tokens"][0]["first_token"]["median_ns"] == prefill["accounting"]["wall_ns"]
    assert "one-off set-up" in prefill["warnings"][0] and decode["warnings"] == []
    assert weight_flops(prefill) == decoder.weight_flops(12)
    assert weight_flops(decode) == decoder.weight_flops(1)
    # Token i attends to 12 + i positions.
    assert row_named(decode, "/layers.1/attn/MatMul_1")["flops"] == 2 * 64 * (13 + 32) / 2
    (rate,) = decode["tokens"]
    assert rate["tokens_per_second"] == pytest.approx(20e9 / decode["accounting"]["wall_ns"])
    assert [(one["from"], one["runs"]) for one in rate["by_context"]] == [(0, 4), (16, 16)]
    text = opline("report", file, "--phase", "decode").stdout
    assert "input_ids=1x1 attention_mask=1x? past_key_values.*=1x2x?x32 (×6)" in text


def test_costs_stay_right_over_more_shapes_than_are_worked_out(python, path, file):
    python(Decoder().save(path), LOOP + "    generate(2, 1500)")
    result = report(file, "--phase", "decode")
    assert result["approximate_costs"] and result["warnings"] == []
    mean_context = (3 + 1502) / 2
    flops = row_named(result, "/layers.1/attn/MatMul_1")["flops"]
    assert flops == pytest.approx(2 * 64 * mean_context, rel=0.01)


def test_a_converted_recording_has_the_same_phases_and_costs(python, path, file):
    python(Decoder().save(path), LOOP + "    generate(12, 5), generate(7, 5)")
    converted = file.with_name("converted.opline")
    opline("export", file, "--to", "opline", "-o", converted)
    for phase in ("prefill", "decode"):
        before, after = (report(one, "--phase", phase) for one in (file, converted))
        assert (before["rows"], before["tokens"]) == (after["rows"], after["tokens"])


@pytest.mark.parametrize(
    "decoder",
    [
        Decoder(),
        Decoder(is_fused=True),
        Decoder(past="past_{1}_{0}", present="present_{1}_{0}"),
        Decoder(past="{1}_cache.{0}.in", present="{1}_cache.{0}.out"),
    ],
    ids=["concat", "in place", "past_key_0", "key_cache"],
)
def test_run_feeds_the_cache_back(path, file, decoder):
    text = generate(decoder.save(path), file, 10, 6)
    assert text.index("Phase      prefill") < text.index("Phase      decode")
    assert tokens_of(report(file)) == {"prefill": 3 * 10, "decode": 3 * 6}
    result = report(file, "--dim", "context=15")
    assert result["runs"]["count"] == 3 and weight_flops(result) == decoder.weight_flops(1)
    if not decoder.is_fused:
        assert row_named(result, "/layers.0/attn/MatMul_1")["flops"] == 2 * 64 * 16


def test_a_decoder_generates_unless_its_sizes_are_given(path):
    flags = [Decoder().save(path), "--format", "json", "--runs", 1, "--warmup", 1]
    assert tokens_of(json.loads(opline("run", *flags).stdout)) == {"prefill": 128, "decode": 32}
    sizes = ["--dim", "seq=1", "--dim", "past=9", "--dim", "total=10"]
    assert tokens_of(json.loads(opline("run", *flags, *sizes).stdout)) == {}


def test_a_cache_that_is_not_recognised_is_named(path):
    Decoder(past="memory{}{}", present="recall{}{}").save(path)
    message = refused("run", path, "--prompt-tokens", 4)
    assert "'memory0key', 'memory0value', 'memory1key', 'memory1value' and 2 more" in message
    assert "'x'" in refused("run", chain("a").save(path), "--decode-tokens", 4)


def test_a_size_that_contradicts_the_tokens_is_refused(path):
    assert "follows from the tokens" in refused("run", Decoder().save(path), "--dim", "past=50")


def test_a_genai_folder_without_a_decoder_is_refused(tmp_path):
    (tmp_path / "genai_config.json").write_text('{"model": {"decoder": {"pipeline": []}}}')
    assert "model.decoder.filename" in refused("run", tmp_path)


def test_diff_and_sweeps_generate(tmp_path):
    a = Decoder().save(tmp_path / "a.onnx")
    b = Decoder(wide_block=1).save(tmp_path / "b.onnx")
    flags = ["--decode-tokens", 4, "--threads", 1, "--by", "role", "--format", "json"]
    result = json.loads(opline("diff", a, b, "--prompt-tokens", 8, *flags).stdout)
    rows = {row["name"]: row for row in result["rows"]}
    assert set(rows) == {"attention", "feed-forward", "norm", "embedding", "output", "other"}
    assert rows["feed-forward"]["verdict"] == "slower"
    result = json.loads(opline("tune", a, "--sweep", "prompt-tokens=4,256", *flags).stdout)
    assert result["phase"] == "prefill"
    assert {row["name"] for row in result["rows"]} == set(rows)
