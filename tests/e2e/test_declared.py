"""What a runtime declares through the SDK, and workers that share a model."""

import json

import pytest
from harness import BUILD, opline, report, row_named

pytestmark = pytest.mark.asan


def record(file, *arguments):
    return opline("record", "-o", file, "--", BUILD / "tests/scenarios", *arguments)


@pytest.fixture(params=["recorded", "converted"])
def declared(request, file, tmp_path):
    record(file, "declared")
    if request.param == "recorded":
        return file
    opline("export", file, "--to", "opline", "-o", tmp_path / "converted.opline")
    return tmp_path / "converted.opline"


def test_the_kind_picks_the_main_layer_and_each_phase_has_its_own_cost(declared):
    for phase, flops, moved in (("prefill", 8000, 900), ("decode", 1000, 550)):
        result = report(declared, "--phase", phase)
        row, head = row_named(result, "f1"), row_named(result, "f2")
        assert [layer["name"] for layer in row["layers"]] == ["f1", "f0"]
        assert (row["flops"], row["bytes"], row["weight_bytes"]) == (flops, moved, 500)
        assert (head["flops"], head["bytes"], head["weight_bytes"]) == (60, 10, None)
    assert row_named(report(declared), "f1")["flops"] == round((8000 + 40 * 1000) / 41)


def test_a_step_that_is_too_short_for_its_timer_has_no_rates(declared):
    result = report(declared, "--phase", "decode")
    row = row_named(result, "f1")
    assert (row["flops_per_second"] is None) == (row["host_ns"] < 5 * 1000 * row["calls"])
    assert row_named(result, "f2")["flops_per_second"] > 0


def test_the_first_token_is_of_whole_prompts(file):
    record(file, "chunks")
    result = report(file, "--warmup", 1)  # That is the first prompt's first chunk.
    first_token = result["tokens"][0]["first_token"]
    assert first_token["min_ns"] == first_token["max_ns"] >= 200e6


def test_each_run_gives_its_own_sizes(file):
    record(file, "sized")
    (row,) = report(file, "--warmup", 0)["rows"]
    assert row["flops"] == 2 * 8 * 4 * (1 + 4 + 9 + 16) / 4
    (row,) = report(file, "--dim", "x.0=3")["rows"]
    assert (row["calls"], row["flops"]) == (3, 2 * 8 * 4 * 9)


def test_modules_and_their_source(declared):
    modules = {row["name"] for row in report(declared, "--by", "module")["rows"]}
    assert modules == {"decoder", "decoder.0", "decoder.0.mlp", "decoder.0.mlp.up", "head"}
    for options, source in (([], "/home/someone/model.py:88"), (["--anonymize"], "model.py:88")):
        (layer,) = row_named(report(declared, *options), "f2")["layers"]
        assert (layer["module"], layer["module_class"], layer["source"]) == (
            "head",
            "Block",
            source,
        )


def test_tokens_a_second(declared):
    result = report(declared)
    prefill, decode = result["tokens"]
    assert [(one["phase"], one["tokens"]) for one in (prefill, decode)] == [
        ("prefill", 8),
        ("decode", 40),
    ]
    assert 8 / prefill["tokens_per_second"] + 40 / decode["tokens_per_second"] == pytest.approx(
        result["accounting"]["wall_ns"] / 1e9
    )
    ranges = [(one["from"], one["to"], one["runs"]) for one in decode["by_context"]]
    assert ranges == [(0, 15, 8), (16, 31, 16), (32, 47, 16)]
    diff = json.loads(opline("diff", declared, declared, "--format", "json").stdout)
    assert diff["a"]["runs"] == 40
    assert [part["phase"] for part in diff["parts"]] == ["decode", "prefill"]


def test_only_declared_backends_give_a_finding(declared, tmp_path):
    (finding,) = (one for one in report(declared)["findings"] if one["id"] == "backend-fallback")
    assert "ran on CPU instead of oneDNN" in finding["message"]
    record(tmp_path / "undeclared.opline", "declared", "undeclared")
    assert "backend-fallback" not in str(report(tmp_path / "undeclared.opline")["findings"])


def test_forked_workers_are_pooled_and_each_can_be_selected(file, tmp_path):
    pids = [int(line) for line in record(file, "workers").stdout.split()]
    opline("export", file, "--to", "opline", "-o", tmp_path / "converted.opline")
    for source in (file, tmp_path / "converted.opline"):
        result = report(source)
        assert [model["name"] for model in result["models"]] == ["net"]
        # Each process has a warm-up of its own.
        assert (result["runs"]["count"], result["runs"]["warmup"]) == (14, 4)
        assert [(len(row["steps"]), row["calls"]) for row in result["rows"]] == [(1, 14)] * 2
        runs = {one["pid"]: one["runs"] for one in result["processes"]}
        assert [runs.pop(pid) for pid in pids] == [3, 4, 5] and list(runs.values()) == [2]
        one = report(source, "--process", pids[1])
        assert one["processes"] == [{"pid": pids[1], "runs": 4, "threads": [pids[1]]}]
        assert row_named(one, "late")["calls"] == 4
    assert f"{pids[0]}" in opline("report", file, "--process", 1, status=2).stderr
    sides = ("--process", pids[0], "--b-process", pids[2], "--format", "json")
    diff = json.loads(opline("diff", file, file, *sides).stdout)
    assert (diff["a"]["runs"], diff["b"]["runs"]) == (3, 5)
    assert "4, pooled" in opline("report", file).stdout


def test_workers_without_runs_keep_a_model_each(file):
    record(file, "workers", "no runs")
    assert len(report(file)["models"]) == 4


def test_programs_that_are_started_apart_are_not_pooled(file):
    twice = f"{BUILD}/tests/scenarios plain; {BUILD}/tests/scenarios plain"
    opline("record", "-o", file, "--", "sh", "-c", twice)
    assert sorted(model["name"] for model in report(file)["models"]) == ["net", "net #2"]
