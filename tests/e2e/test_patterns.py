"""Repeated blocks and roles."""

import json
import re

import pytest
from decoder_builder import Decoder
from harness import opline, report, row_named

pytestmark = pytest.mark.asan

SIZES = ["--dim", "seq=32", "--dim", "past=0", "--dim", "total=32", "--threads", 1, "--runs", 9]


def table(decoder, path, file):
    return opline("run", decoder.save(path), *SIZES, "-o", file).stdout


def test_blocks_are_pooled_in_the_default_table(path, file):
    text = table(Decoder(blocks=30), path, file)
    assert "\nCostliest  /layers.*/" in text and " in 30 blocks\n" in text
    assert "/layers.7" not in text.split("\nFinding")[0].replace("block 7", "")
    about_a_busy_machine = 4 * ("\nPreempted" in text)
    assert len(text.splitlines()) <= 40 + about_a_busy_machine
    one_row = opline("report", file, "--sort", "name", "--top", 1).stdout
    assert re.findall("Costliest.*", one_row) == re.findall("Costliest.*", text)
    assert "/layers.7/" in opline("report", file, "--by", "layer", "--top", 0).stdout
    layers, patterns = report(file), report(file, "--by", "pattern")
    up = row_named(patterns, "/layers.*/mlp/up")
    assert (up["blocks"], up["flops"]) == (30, 30 * 2 * 32 * 64 * 128)
    each = [row for row in layers["rows"] if row["name"].endswith("/mlp/up/MatMul")]
    assert up["total_ns"] == sum(row["total_ns"] for row in each)


def test_a_block_that_differs_from_its_siblings_is_flagged(path, file):
    assert "block 2: " in table(Decoder(blocks=5, wide_block=2), path, file)
    patterns = report(file, "--by", "pattern")
    assert row_named(patterns, "/layers.*/mlp/up")["odd_block"]["name"] == "/layers.2/mlp/up"
    assert row_named(patterns, "/lm_head")["odd_block"] is None


def test_a_model_without_blocks_keeps_its_layers(path, file):
    assert "Pattern" not in table(Decoder(blocks=1), path, file)


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("is_fused", [True, False])
def test_roles_follow_from_names_or_from_the_graph(path, file, has_names, is_fused):
    table(Decoder(has_names=has_names, is_fused=is_fused), path, file)
    weights = {row["name"]: row["parameters"] for row in report(file, "--by", "role")["rows"]}
    assert weights.pop("other", 0) == 0
    assert weights == {
        "attention": 3 * 4 * 64 * 64,
        "feed-forward": 3 * 2 * 64 * 128,
        "norm": 7 * 64,
        "embedding": 100 * 64,
        "output": 64 * 100,
    }


def test_a_diff_of_profiles_pools_both_sides(path, file):
    other = file.with_name("other.opline")
    table(Decoder(), path, file)
    table(Decoder(blocks=6), path, other)
    result = json.loads(opline("diff", file, other, "--by", "pattern", "--format", "json").stdout)
    up = row_named(result, "/layers.*/mlp/up")
    assert (len(up["a_rows"]), len(up["b_rows"])) == (3, 6)
