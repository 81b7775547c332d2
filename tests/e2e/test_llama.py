"""llama.cpp from conda-forge, under `record` and `run`."""

import json
import subprocess
import sys

import gguf
import pytest
from gguf_builder import llama
from harness import SANITIZED, conda, members, opline, refused, report, row_named
from hosts import LENIENT, alone, host, record, recorded, unsanitized_only, with_sanitizer

pytestmark = [pytest.mark.asan, pytest.mark.tsan]

PHASES = ("prefill", "decode")
CALLBACK = {"OPLINE_GGML_CALLBACK": "1"}


@pytest.fixture(scope="module")
def prefix():
    return conda("llama")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return llama(tmp_path_factory.mktemp("llama") / "tiny.gguf")


def program(prefix, name):
    return [*with_sanitizer(prefix), prefix / "bin" / name]


def bench(prefix, model, *flags):
    return [*program(prefix, "llama-bench"), "-m", model, "-t", 2, "-r", 4, "-o", "json", *flags]


def generate(prefix, file, model, *flags, prompt=64, decode=8):
    tokens = ["--prompt-tokens", prompt, "--decode-tokens", decode]
    fixed = ["--runtime-lib", prefix, "--runs", 3, "--warmup", 1, "--threads", 2, "-o", file]
    env = LENIENT | ({"LD_LIBRARY_PATH": f"{prefix}/lib"} if SANITIZED else {})
    return opline("run", model, *fixed, *tokens, *flags, env=env).stdout


def test_llama_bench_as_it_is(prefix, model, file):
    printed = json.loads(record(file, *bench(prefix, model, "-p", 64, "-n", 40)).stdout)
    for phase, test in zip(PHASES, printed, strict=True):
        result = report(file, "--phase", phase)
        assert result["warnings"] == [] and result["models"][0]["name"] == "tiny.gguf"
        assert {row["link"] for row in result["rows"]} == {"exact"}
        (rate,) = result["tokens"]
        assert rate["tokens"] == (4 * 64 if phase == "prefill" else 4 * 40 + 1)
        if phase == "prefill":  # The same runs, and its clock encloses ours.
            wall = result["accounting"]["wall_ns"]
            assert 0 < result["accounting"]["layers_ns"] <= wall <= sum(test["samples_ns"])
            assert rate["tokens_per_second"] == pytest.approx(4 * 64e9 / wall)
        up = row_named(
            result,
            "blk.1/feed-forward/ffn_up" if phase == "decode" else "blk.0/feed-forward/ffn_up",
        )
        assert up["backend"] == ("BLAS" if phase == "prefill" else "CPU")
        assert up["flops"] == 2 * 768 * 256 * (64 if phase == "prefill" else 1)
        assert members(row_named(result, "blk.0/norm/attn_norm")) == [
            "blk.0/norm/attn_norm",
            "blk.0/norm/attn_norm.mul",
        ]
        assert {"idle-threads", "backend-fallback"}.isdisjoint(
            one["id"] for one in result["findings"]
        )
    ranges = [(one["from"], one["to"], one["runs"]) for one in rate["by_context"]]
    assert ranges == [(0, 15, 65), (16, 31, 64), (32, 47, 32)]


@pytest.mark.parametrize("env", [{}, CALLBACK])
def test_the_text_is_the_same(prefix, model, file, env):
    # llama-completion prints from a thread, and on a busy machine exits before that has finished.
    command = [*program(prefix, "llama-simple"), "-m", model, "-n", 48, "a long enough prompt " * 3]
    options = {"errors": "surrogateescape", "stdin": subprocess.DEVNULL}
    expected = alone(*command, **options).stdout
    assert len(set(expected.rpartition("prompt")[2])) > 8
    assert record(file, *command, env=env, **options).stdout == expected
    result = report(file)
    assert [(rate["phase"], rate["runs"]) for rate in result["tokens"]] == [
        ("prefill", 1),
        ("decode", 47),
    ]
    assert any("evaluation callback" in warning for warning in result["warnings"]) == bool(env)


@pytest.mark.parametrize("env", [{}, CALLBACK])
def test_the_programs_own_callback_still_sees_every_node(prefix, model, file, env):
    command = [*program(prefix, "llama-eval-callback"), "-m", model, "-p", "hi", "-t", 1]
    expected = alone(*command, errors="replace").stdout[:20_000]  # It exits before it has said all.
    assert "Kcur-0" in expected
    assert record(file, *command, env=env, errors="replace").stdout.startswith(expected)
    assert row_named(report(file), "blk.0/attention/attn_q")["calls"] == 1


def test_it_steps_down_where_nodes_cannot_be_seen(prefix, model, file, tmp_path):
    """As in a build that binds its own calls, the hooked entry is never reached."""
    source, library = tmp_path / "bound.c", tmp_path / "bound.so"
    source.write_text("int ggml_cpu_extra_compute_forward() { return 0; }")
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True)
    preload = ["sh", "-c", 'LD_PRELOAD="$0:$LD_PRELOAD" exec "$@"', library]
    record(file, *preload, *bench(prefix, model, "-p", 0, "-n", 8))
    result = report(file)
    assert result["source"]["properties"]["timer"] == "evaluation callback"
    assert row_named(result, "blk.0/attention/attn_q")["calls"] == result["runs"]["count"] > 0


def test_rows_by_role_block_and_thread(prefix, model, file):
    text = generate(prefix, file, model, decode=20)
    assert "tokens/s" in text and "float16 768x256" in text and "Context" in text

    def rows(*flags):
        return {row["name"]: row for row in report(file, "--phase", "decode", *flags)["rows"]}

    roles = rows("--by", "role")
    assert set(roles) == {"embedding", "attention", "feed-forward", "norm", "output", "other"}
    assert roles["feed-forward"]["weight_bytes"] == 2 * 3 * 768 * 256 * 2
    assert roles["output"]["flops"] == 2 * 259 * 256
    assert {"blk.0", "blk.1"} < set(rows("--by", "module", "--depth", 1))
    result = report(file, "--phase", "decode", "--by", "thread")
    assert len(result["rows"]) == 2 and result["runs"]["count"] == 3 * 20
    for row in result["rows"]:
        assert row["wait_ns"] > 0 and row["host_ns"] > 0
        assert row["host_ns"] + row["wait_ns"] <= result["accounting"]["wall_ns"]


@pytest.mark.parametrize("kind", ["Q1_0", "Q4_0", "Q4_K", "Q6_K", "IQ4_XS"])
def test_the_bytes_of_quantized_weights(prefix, model, file, tmp_path, kind):
    quantized = tmp_path / "quantized.gguf"
    assert alone(prefix / "bin/llama-quantize", "--pure", model, quantized, kind).returncode == 0
    generate(prefix, file, quantized, prompt=0, decode=2)
    row = row_named(report(file), "blk.0/feed-forward/ffn_up")
    stored = next(
        one for one in gguf.GGUFReader(quantized).tensors if one.name == "blk.0.ffn_up.weight"
    )
    assert row["weight_bytes"] == stored.n_bytes
    assert row["layers"][0]["inputs"][0] == {
        "name": stored.name,
        "dtype": kind.lower().replace("k", "K"),
        "shape": [768, 256],
    }


@pytest.mark.parametrize("flags", [[], ["--no-hook"]])
def test_only_the_experts_in_use_are_read(prefix, file, tmp_path, flags):
    """A token uses 2 of the 4. The 64 of a prompt use them all."""
    text = generate(prefix, file, llama(tmp_path / "experts.gguf", experts=4), *flags)
    assert "reading weights" in text
    for phase, tokens, experts in [("decode", 1, 2), ("prefill", 64, 4)]:
        row = row_named(report(file, "--phase", phase), "blk.0/feed-forward/ffn_up_exps")
        assert row["flops"] == tokens * 2 * 2 * 768 * 256
        assert row["weight_bytes"] == experts * 768 * 256 * 2
        role = row_named(report(file, "--phase", phase, "--by", "role"), "feed-forward")
        assert role["flops"] > 0 and role["bytes"] > 0


def flash_attention(file, phase):
    rows = report(file, "--phase", phase)["rows"]
    (row,) = [r for r in rows if r["type"] == "FLASH_ATTN_EXT" and r["name"].startswith("blk.0/")]
    return row


@pytest.mark.parametrize("flags", [[], ["--no-hook"]])
def test_flash_attention_costs_only_the_keys_that_are_not_masked(prefix, model, file, flags):
    """The cache is padded to 256 keys. There are 4 heads of 64."""
    generate(prefix, file, model, *flags, prompt=20, decode=8)
    for phase, queries, keys, pairs in [("prefill", 20, 20, 210), ("decode", 1, 24.5, 24.5)]:
        row = flash_attention(file, phase)
        assert row["flops"] == pytest.approx(pairs * 4 * (2 * 2 * 64 + 5))
        mask = queries * 256 * 2
        assert row["bytes"] == pytest.approx(2 * queries * 256 * 4 + 2 * keys * 256 * 2 + mask)
        role = row_named(report(file, "--phase", phase, "--by", "role"), "attention")
        assert role["flops"] > row["flops"] and role["bytes"] > role["weight_bytes"] > 0


def test_a_long_generation_has_the_cost_of_its_attention_in_few_steps(prefix, model, file):
    flags = ["-t", 1, "-p", 0, "-n", 400, "-r", 1, "-fa", 1]
    record(file, *program(prefix, "llama-bench"), "-m", model, *flags, "--no-warmup")
    row = flash_attention(file, "decode")
    mean_keys = (2 + 400) / 2  # The first token is warm-up.
    assert row["flops"] == pytest.approx(mean_keys * 4 * (2 * 2 * 64 + 5), rel=0.002)
    assert len(row["steps"]) < 160


@unsanitized_only
def test_diff_of_two_quantizations(prefix, model, tmp_path):
    files = [model, llama(tmp_path / "small.gguf", kind="Q4_0")]
    flags = ["--runtime-lib", prefix, "--prompt-tokens", 8, "--decode-tokens", 8, "--rounds", 2]
    recordings = [tmp_path / f"{side}.opline" for side in "ab"]
    for recording, file in zip(recordings, files, strict=True):
        generate(prefix, recording, file)
    for arguments, phase in [
        ([*files, *flags], "decode"),
        ([*files, *flags, "--phase", "prefill"], "prefill"),
        (recordings, "decode"),
    ]:
        result = json.loads(opline("diff", *arguments, "--format", "json").stdout)
        assert (result["a"]["phase"], result["a"]["aligned"], result["b"]["aligned"]) == (
            phase,
            1,
            1,
        )
        for row in result["rows"]:
            assert row["a_rows"] == row["b_rows"]


THROUGH_CTYPES = """
import ctypes as c, sys
lib = c.CDLL(sys.argv[1])
class Blob(c.Structure):
    _fields_ = [("words", c.c_uint64 * 32)]
for name in ("model_default_params", "context_default_params", "batch_get_one"):
    getattr(lib, f"llama_{name}").restype = Blob
lib.llama_model_load_from_file.restype = lib.llama_init_from_model.restype = c.c_void_p
model = lib.llama_model_load_from_file(sys.argv[2].encode(), lib.llama_model_default_params())
context = lib.llama_init_from_model(c.c_void_p(model), lib.llama_context_default_params())
tokens = (c.c_int32 * 5)(5, 6, 7, 8, 9)
for count in (5, 1, 1, 1):
    assert lib.llama_decode(c.c_void_p(context), lib.llama_batch_get_one(tokens, count)) == 0
"""


@unsanitized_only
def test_through_pythons_ctypes(prefix, model, file):
    record(file, sys.executable, "-c", THROUGH_CTYPES, prefix / "lib/libllama.so", model)
    rates = [(rate["phase"], rate["tokens"]) for rate in report(file)["tokens"]]
    assert rates == [("prefill", 5), ("decode", 3)]


@unsanitized_only
def test_what_cannot_be_run(prefix, model, tmp_path):
    cut = tmp_path / "cut.gguf"
    cut.write_bytes(model.read_bytes()[:100_000])
    assert "could not load" in refused("run", cut, "--runtime-lib", prefix, status=3)
    assert "--prompt-tokens" in refused("run", model, "--dim", "n=1")
    assert "llama-bench" in refused("run", model, env={"PATH": "/nowhere"}, status=3)
    assert "opline run" in refused("report", model)


def test_a_prompt_in_batches_is_counted_whole_and_with_its_threads(prefix, model, file):
    record(file, *bench(prefix, model, "-p", 96, "-b", 32, "-n", 0, "-r", 1, "--no-warmup"))
    result = report(file)
    assert result["tokens"][0]["tokens"] == 96 and result["warnings"] == []
    assert result["source"]["properties"]["prefill_threads"] == "2"


def test_several_settings_in_one_recording_are_pointed_out(prefix, model, file):
    record(file, *bench(prefix, model, "-p", 0, "-n", 2, "-fa", "0,1"))
    assert "one setting at a time" in report(file)["warnings"][0]


@pytest.fixture
def on_ggml(prefix):
    libraries = (f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lggml", "-lggml-base")
    return host("ggml", f"-I{prefix}/include", *libraries)


def test_a_freed_schedulers_callback_is_not_called_again(on_ggml, file):
    assert len(recorded(file, on_ggml, "callbacks", env=CALLBACK)["models"]) == 40


@unsanitized_only  # The sanitizers' own allocators are not safe across a fork.
def test_a_fork_beside_a_running_graph(on_ggml, file):
    assert record(file, on_ggml, "fork", flags=["--top", 1]).stdout == "50\n"
