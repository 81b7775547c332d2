"""NNTrainer's report. The shared ones were printed by its own listener."""

import re

import foreign
import pytest
from harness import opline, refused, report, row_named, shared

pytestmark = pytest.mark.asan


def printed(name):
    return shared(f"data/on-device/nntrainer/{name}.txt")


def totals(result):
    return {row["name"]: row["total_ns"] // 1000 for row in result["rows"]}


def read(file, text):
    file.write_text(text)
    return report(file)


def test_each_layer_counts_once():
    result = report(printed("inference"))
    assert totals(result) == {
        "conv1": 43322,
        "conv2": 4502,
        "fc": 903,
        "conv1/activation_realized": 183,
        "input0": 8,
    }
    assert (result["runs"]["count"], result["complete"], result["warnings"]) == (3, True, [])
    assert result["accounting"]["wall_ns"] == 1000 * (10599 + 35677 + 2822)
    assert [(one["type"], one["index"]) for one in row_named(result, "fc")["layers"]] == [
        ("fully_connected", 4)
    ]
    assert (result["memory"]["peak_bytes"], result["memory"]["live_bytes"]) == (308000, 0)


def test_a_warm_up_leaves_no_latency():
    result = report(printed("inference-warmup"))
    assert (result["runs"]["count"], totals(result)["fc"], result["complete"]) == (2, 602, True)
    assert result["accounting"]["outside_steps_ns"] == 0


def test_training_has_two_phases(file):
    opline("export", printed("training"), "--to", "opline", "-o", file)
    for source in (printed("training"), file):
        forward, backward = (report(source, "--phase", one) for one in ("forward", "backward"))
        assert (totals(forward)["conv1"], totals(backward)["conv1"]) == (14257, 34405 + 22733)
        assert [one["runs"]["count"] for one in (forward, backward)] == [3, 3]
    steps = row_named(backward, "fc")["steps"]
    assert {step["type"] for step in steps} == {"calcDeriv", "calcGrad"}


def test_the_peak_is_charged_to_its_layer(file):
    memory = read(file, foreign.nntrainer())["memory"]
    assert (memory["peak_bytes"], memory["live_bytes"]) == (1500, 1000)
    assert "fc" in str(memory["peak_step"])


def test_a_listener_that_came_late_still_gives_the_peak(file):
    text = re.sub(r".*ALLOC +1000 +1000.*\n", "", foreign.nntrainer())
    result = read(file, text)
    assert (result["memory"]["peak_bytes"], result["complete"]) == (1500, True)


def test_a_paste_that_lost_its_spacing(file):
    assert totals(read(file, re.sub(" +", " ", foreign.nntrainer()))) == {"conv1": 1800, "fc": 600}
    assert report(file)["memory"]["live_bytes"] == 1000


@pytest.mark.parametrize("prefix", ["> ", "[INFO] ", "12-29 10:11:{n}.123 {n:5} I nntrainer: "])
def test_what_a_log_puts_before_each_line_is_no_part_of_a_name(file, prefix):
    lines = printed("training").read_text().splitlines(keepends=True)
    logged = read(file, "".join(prefix.format(n=n) + line for n, line in enumerate(lines)))
    assert logged == read(file, "".join(lines))


def test_a_cut_memory_table_claims_no_leak(file):
    file.write_text(printed("inference").read_text().split("DEALLOC")[0])
    text = opline("report", file).stdout
    assert "at its peak" in text and "never released" not in text


def test_too_many_runs_to_count_give_the_means(file):
    result = read(file, foreign.nntrainer(runs=5000))
    assert (result["runs"]["count"], totals(result)) == (None, {"conv1": 900, "fc": 300})
    assert "number of runs" in result["warnings"][0]


def test_what_is_left_out_is_said(file):
    text = foreign.nntrainer() + foreign.nntrainer(runs=3).replace("nn_forward", "my_own_key")
    result = read(file, text)
    warnings = result["warnings"]
    assert "'my_own_key'" in warnings[0] and "1 report left out" in warnings[1]
    assert (len(result["models"]), result["runs"]["count"]) == (1, 3)
    file.write_text(foreign.nntrainer().replace(":forward", ""))
    assert "enable-profile" in refused("report", file)
