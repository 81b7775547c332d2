"""The llama.cpp inside llama-cpp-python, whose programs call `llama_process`."""

import pytest
from gguf_builder import llama
from harness import ROOT, opline, report
from hosts import LENIENT, alone, host, recorded

PREFIX = ROOT / ".peers/llama-newest"
pytestmark = pytest.mark.asan


@pytest.fixture(scope="module")
def program():
    if not (PREFIX / "installed").exists():
        pytest.skip("the newest llama.cpp is missing: scripts/test builds it")
    libraries = (f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lllama")
    return host("llama_batches", f"-I{PREFIX}/include", *libraries)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return llama(tmp_path_factory.mktemp("llama") / "tiny.gguf", width=64)


def counts(result):
    return [(rate["phase"], rate["runs"], rate["tokens"]) for rate in result["tokens"]]


def contexts(result):
    return [(one["from"], one["to"], one["runs"]) for one in result["tokens"][-1]["by_context"]]


def test_llama_process_gives_what_llama_decode_gives(program, model, file):
    """Its program also warms up, as llama.cpp's own do, without saying so."""
    costs = []
    for scenario in ("decode", "process"):
        result = recorded(file, program, scenario, model)
        assert result["warnings"] == [] and result["models"][0]["name"] == "tiny.gguf"
        assert counts(result) == [("prefill", 1, 20), ("decode", 16, 16)]
        assert contexts(result) == [(16, 31, 12), (32, 47, 4)]
        costs.append(
            {
                (phase, row["name"]): (row["calls"], row["flops"], row["bytes"])
                for phase in ("prefill", "decode")
                for row in report(file, "--phase", phase, "--by", "role")["rows"]
            }
        )
    assert costs[0] == costs[1]
    assert all(None not in cost for cost in costs[0].values())


def test_a_token_for_each_of_two_sequences_is_decoding(program, model, file):
    result = recorded(file, program, "two", model)
    assert counts(result) == [("prefill", 2, 20), ("decode", 1, 2)]
    assert contexts(result) == [(16, 31, 1)]
    rows = report(file, "--phase", "decode", "--by", "type")["rows"]
    (attention,) = [row for row in rows if row["type"] == "FLASH_ATTN_EXT"]
    assert attention["flops"] == 2 * (4 + 18) * (4 * 64 + 5)


def test_embeddings_count_as_tokens(program, model, file):
    assert counts(recorded(file, program, "embeddings", model)) == [("prefill", 1, 6)]


def test_graphs_outside_any_batch_are_warned_of(program, model, file):
    result = recorded(file, program, "bypass", model)
    assert result["models"][0]["name"] == "ggml"
    assert sum("outside llama_decode" in warning for warning in result["warnings"]) == 1


def test_every_way_to_load_names_the_model(program, model, file, tmp_path):
    assert recorded(file, program, "file", model)["models"][0]["name"] == "tiny.gguf"
    llama(tmp_path / "whole.gguf", width=64, split_max_tensors=12)
    parts = [tmp_path / "head.gguf", tmp_path / "tail.gguf"]
    for written, part in zip(sorted(tmp_path.glob("whole-*")), parts, strict=True):
        written.rename(part)
    assert recorded(file, program, "splits", *parts)["models"][0]["name"] == "head.gguf"


def test_run_drives_it(program, model, file):
    tokens = ["--prompt-tokens", 8, "--decode-tokens", 4, "--runs", 2, "--threads", 1]
    opline("run", model, "--runtime-lib", PREFIX, *tokens, "-o", file, env=LENIENT)
    result = report(file)
    assert counts(result) == [("prefill", 2, 16), ("decode", 8, 8)]
    assert result["source"]["properties"]["timer"] == "node hook"


def test_every_type_of_ggml_has_its_bytes(program, file):
    libraries = (f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lggml-cpu", "-lggml-base")
    types = host("ggml_types", f"-I{PREFIX}/include", *libraries)
    sizes = dict(line.split() for line in alone(types).stdout.splitlines())
    assert {"q1_0", "q2_0", "f8_e4m3", "q4_K"} < set(sizes)
    recorded(file, types)
    rows = report(file, "--warmup", 0)["rows"]
    assert {row["name"].split("/")[-1]: row["weight_bytes"] for row in rows} == {
        name: int(size) for name, size in sizes.items()
    }
