"""libopline on its own. These also run under ThreadSanitizer and, cross-built, on aarch64."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from debian import ARM64_BUILD, CROSS_ROOT
from harness import BUILD, SANITIZED, members, not_when, opline, report, row_named

pytestmark = [pytest.mark.arm64, pytest.mark.asan, pytest.mark.tsan]

SDK_BUILD = Path(ARM64_BUILD or BUILD)
LAUNCHER = ["qemu-aarch64", "-L", CROSS_ROOT] if ARM64_BUILD else []
EMULATED = any("qemu" in word for word in LAUNCHER)


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def launch(program, *arguments, status=0, **settings):
    env = {**os.environ, **{f"OPLINE_{key.upper()}": str(v) for key, v in settings.items()}}
    command = [*LAUNCHER, SDK_BUILD / program, *map(str, arguments)]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=200)
    assert result.returncode == status and "Sanitizer" not in result.stderr, result.stderr
    return result


def play(*arguments, **settings):
    return launch("tests/scenarios", *arguments, **settings)


def read(*options, file="out.opline"):
    return report(file, "--warmup", 0, *options)


def recorded(*arguments, **settings):
    play(*arguments, output="out.opline", **settings)
    return read()


def by(key, items):
    return {item[key]: item for item in items}


@pytest.mark.parametrize("clock", ["counter", "monotonic"])
def test_a_run_lies_between_readings_of_an_independent_clock(clock):
    inner, outer = map(int, play("own_clock", output="out.opline", clock=clock).stdout.split())
    result = report("out.opline", "--warmup", 1)
    slack = 100_000 if LAUNCHER or SANITIZED else 5000
    assert inner - slack <= result["accounting"]["wall_ns"] <= outer + slack
    if EMULATED and clock == "counter":
        properties = result["source"]["properties"]
        assert "aarch64" in properties["system"] and properties["clock"] == "CPU counter"


def test_a_range_of_steps_is_charged_to_its_operator():
    rows = by("id", recorded("plan")["rows"])
    steps = {key: [step["name"] for step in row["steps"]] for key, row in rows.items()}
    assert steps == {
        "0:7": ["a", "c"],
        "0:9": ["b"],
        "unmapped:other thread": ["other thread"],
        "unmapped:after": ["after"],
    }
    assert rows["0:9"]["layers"][0]["inputs"] == rows["0:7"]["layers"][0]["outputs"] != []


def calls_by_name(result):
    return {row["name"]: row["calls"] for row in result["rows"]}


def test_runs_that_overlap_keep_the_steps_of_their_own_workers():
    play("clients", output="out.opline")
    first, second = (read("--phase", phase) for phase in ("first", "second"))
    assert (first["complete"], first["runs"]["count"], second["runs"]["count"]) == (True, 50, 50)
    assert (calls_by_name(first), calls_by_name(second)) == ({"block/conv": 50}, {"loose": 50})


@pytest.mark.parametrize(("every", "counted", "warnings"), [(1, 11, 1), (3, 4, 0)])
def test_a_run_ends_on_another_thread(every, counted, warnings):
    heard = play("requests", output="out.opline", sample_every=every).stdout
    result = read()
    assert (result["complete"], result["runs"]["count"], heard) == (True, counted, "12\n")
    assert calls_by_name(result) == {"block/conv": counted, "loose": counted}
    assert result["warnings"] == ["1 failed run left out"][:warnings]


def test_streaming_requests_have_their_own_steps_and_a_joint_rate():
    play("streaming", output="out.opline")
    result = report("out.opline", "--warmup", 0, "--select-model", "net")
    assert (result["runs"]["count"], calls_by_name(result)) == (20, {"block/conv": 60})
    (rate,) = result["tokens"]
    # A round lasts at least as long as its slowest request, and far less than all four together.
    seconds = 60 / rate["tokens_per_second"]
    assert rate["tokens"] == 60 and 1 / 4 <= seconds * 1e9 / result["accounting"]["wall_ns"] < 1


@pytest.mark.parametrize(("every", "counted"), [(1, 1500), (3, 500)])
def test_a_thread_that_never_leaves_its_runs(every, counted):
    result = recorded("never_leaves", sample_every=every)
    assert calls_by_name(result) == {"block/conv": counted, "loose": counted}
    assert result["warnings"] == ["1492 runs entered and never left: opline_run_leave is missing"]


def test_an_open_run_with_a_pause_in_it_is_left_out():
    result = recorded("request_with_a_pause")
    assert (result["runs"]["count"], calls_by_name(result)) == (2, {"block/conv": 2})


def test_a_thread_in_an_unsampled_run_helps_a_sampled_one():
    result = recorded("lends_a_hand", sample_every=2)
    assert (result["runs"]["count"], calls_by_name(result)) == (1, {"block/conv": 1})


def test_ids_from_names_are_the_same_in_every_process():
    assert play("ids").stdout == play("ids").stdout


def test_late_kernels_land_under_their_layer():
    play("late_kernels", output="out.opline")
    result = report("out.opline")
    conv = result["rows"][0]
    assert (conv["name"], conv["total_ns"]) == ("block/conv", 3_000_000_030)
    assert conv["device_ns"] == conv["total_ns"] and conv["workers_ns"] > 0
    assert conv["per_run"]["min_ns"] == 1_000_000_000
    orphan = row_named(result, "orphan")
    assert (orphan["kind"], orphan["device_ns"], orphan["calls"]) == ("unmapped", 15, 3)
    assert row_named(result, "loose")["device_ns"] is None
    assert result["accounting"]["device_ns"] == 3_000_000_045
    kernels = by("name", report("out.opline", "--by", "kernel")["rows"])
    assert {name: (row["kernel"], row["calls"]) for name, row in kernels.items()} == {
        "block/conv/winograd": ("winograd", 3),
        "block/conv/pack": ("pack", 1),
        "block/conv/upload": ("upload", 1),
        "orphan": ("orphan", 3),
    }


def test_concurrent_runs_of_several_models_keep_their_own_steps():
    result = recorded("concurrent_runs")
    assert {m["name"]: m["runs"] for m in result["models"]} == {"first": 200, "second": 100}
    backward = read("--select-model", "first", "--phase", "backward")
    assert {row["calls"] for row in backward["rows"]} == {100} and backward["complete"]
    assert backward["accounting"]["overlap_ns"] == 0


def test_scopes_nest_and_take_nothing_from_steps():
    result = recorded("scopes")
    scopes = by("name", result["scopes"])
    assert {name: scope["calls"] for name, scope in scopes.items()} == {
        "request": 3,
        "request/im2col": 3,
        "request/decode": 3,
    }
    assert sum(scope["self_ns"] for scope in scopes.values()) == scopes["request"]["total_ns"]
    assert result["accounting"]["layers_ns"] >= scopes["request/im2col"]["total_ns"]
    assert "\n  im2col " in opline("report", "out.opline").stdout


def test_unbalanced_and_unknown_keys_are_counted():
    result = recorded("keys")
    assert [(scope["name"], scope["calls"]) for scope in result["scopes"]] == [("upload", 2)]
    assert [warning.split(",")[0] for warning in result["warnings"]] == [
        "2 spans ended with a key that was not open",
        "1 span began and did not end",
        "1 event left out: a begin without its end",
    ]


def test_memory_has_a_peak_and_bytes_by_layer():
    result = recorded("memory")
    assert result["memory"] == {
        "basis": "measured",
        "peak_bytes": 1230,
        "activation_bytes": None,
        "scratch_bytes": None,
        "weight_bytes": None,
        "peak_step": "conv_relu",
        "peak_layer": "block/conv",
        "at_peak": [{"name": "weights", "bytes": 1000}, {"name": "scratch", "bytes": 230}],
        "section_peaks": [{"name": "load", "bytes": 1000}, {"name": "infer", "bytes": 1230}],
        "live_bytes": 1000,
        "allocations": 5,
    }
    allocated = {row["name"]: row["allocated_bytes"] for row in result["rows"]}
    assert allocated == {"block/conv": 60, "reorder for block/conv": 400}
    assert "1 release of an unknown address" in result["warnings"][0]


@pytest.mark.parametrize("also_recording", [{}, {"output": "out.opline"}])
@pytest.mark.parametrize(
    "scenario", ["listeners_get_their_events", "listeners_are_off_the_hot_path", "stock_listener"]
)
def test_listeners(scenario, also_recording):
    assert play(scenario, **also_recording).stderr == ""
    assert Path("out.opline").exists() == bool(also_recording)


def test_a_listener_may_leave_from_its_own_call():
    assert play("a_listener_may_leave_from_its_own_call").stderr == ""


def test_a_slow_listener_is_told_of_drops():
    assert play("a_slow_listener_is_told_of_drops", ring_events=64).stderr == ""


def test_every_call_of_the_backend_service():
    play("backends")
    result = read()
    counters = by("key", result["counters"])
    assert set(counters) == {"a/bus/bytes", "b/bus/bytes", "broken/bus/bytes", "busy[0]", "busy[1]"}
    busy = counters["busy[1]"]
    assert busy["samples"] >= 4 and (busy["min"], busy["max"], busy["core"]) == (0.75, 0.75, 1)
    assert (busy["backend"], busy["category"], busy["absolute"]) == ("a", "cores", True)
    assert (busy["unit"], busy["device"], busy["set"]) == ("B", "chip", "set")
    assert counters["broken/bus/bytes"]["sum"] is None
    conv = row_named(result, "block/conv")
    assert conv["counters"] == {"a/bus/bytes": 100, "b/bus/bytes": 7}
    assert conv["device_ns"] == 11 and conv["workers_ns"] is not None
    assert row_named(result, "the backend's own")["calls"] == 1
    warnings = " ".join(result["warnings"])
    assert "the driver is too old" in warnings and "'typo'" in warnings and "'none'" in warnings


def test_contexts_are_released_at_exit():
    result = recorded("contexts_are_released_before_their_statics_go", counters="all")
    assert by("key", result["counters"])["busy[0]"]["samples"] >= 1


def test_instruments_stop_in_reverse_and_count_each_step_once():
    play("instruments_stop_in_reverse")
    result = read()
    assert {row["name"]: row["counters"] for row in result["rows"]} == {
        "block/conv": {"a": 10, "b": 10},
        "loose": {"a": 1, "b": 1},
        "reorder for block/conv": {"a": 0, "b": 0},
    }
    assert {(c["sum"], c["recording"]) for c in result["counters"]} == {(111, 1111)}


def test_stock_instruments_see_what_each_step_does():
    result = recorded("known_costs", instruments="all")
    sleeper, toucher = (row_named(result, name)["counters"] for name in ("loose", "block/conv"))
    assert sleeper["context_switches"] >= 20 and sleeper["wall"] >= 100_000_000
    assert sleeper["cpu_time"] < sleeper["wall"] / 2
    assert toucher["page_faults"] >= 32 and toucher["rss"] - sleeper["rss"] > 60 << 20
    cycles = by("key", result["counters"])["cycles"]
    if cycles["unavailable"]:
        assert toucher["cycles"] is None and cycles["unavailable"] in result["warnings"][0]
    else:
        assert toucher["cycles"] is None or toucher["cycles"] > 0


def test_recording_is_switched_by_the_api():
    play("start_stop")
    for file, runs in (("first.opline", 2), ("second.opline", 3)):
        result = read(file=file)
        assert (result["runs"]["count"], result["warnings"]) == (runs, [])
        assert {row["calls"] for row in result["rows"]} == {runs}


def test_switching_while_another_thread_records():
    play("switch_under_load")
    result = read(file="last.opline")
    assert {row["calls"] for row in result["rows"]} == {result["runs"]["count"]}


def test_one_run_in_n():
    result = recorded("sampled", sample_every=4)
    assert [model["runs"] for model in result["models"]] == [10, 10]
    second = read("--select-model", "second")
    assert second["accounting"]["device_ns"] == 100 and second["warnings"] == []


def test_only_the_last_seconds():
    result = recorded("old_and_new", keep_last_ms=2000)
    assert (result["models"][0]["phases"], result["runs"]["count"]) == (["new"], 3)
    assert result["complete"] and members(row_named(result, "block/conv")) != []


def test_two_copies_of_the_library_share_the_current_step():
    copy = shutil.copy(SDK_BUILD / "lib/libopline.so", Path("libcopy.so").absolute())
    result = recorded("two_copies", copy)
    assert row_named(result, "block/conv")["device_ns"] == 42
    assert row_named(result, "loose")["calls"] == 1 and result["warnings"] == []
    assert [file.name for file in Path().glob("*.opline*")] == ["out.opline"]


def test_a_header_whose_layout_is_declined_still_records():
    assert row_named(recorded("declined_layout"), "block/conv")["calls"] == 10


def test_null_arguments_do_no_harm():
    assert not recorded("null_arguments")["complete"]


def test_a_killed_program_leaves_its_file():
    result = recorded("killed_later", status=-signal.SIGKILL)
    assert result["runs"]["count"] == 100 and not result["complete"]


@pytest.mark.parametrize(
    ("file", "cause"), [("out.opline", "too large"), ("/dev/full", "No space")]
)
def test_a_full_disk_is_an_error_text_and_no_more(file, cause):
    assert cause in play("disk_fills", file).stdout
    assert file == "/dev/full" or read()["runs"]["count"] > 0


def test_an_output_that_cannot_be_opened_is_said_once():
    assert play("plain", output="no/such.opline").stderr.count("cannot write") == 1


@not_when(EMULATED, "qemu-user cannot start threads after a threaded fork")
def test_a_forked_child_writes_a_file_of_its_own():
    assert recorded("forks")["runs"]["count"] == 1
    (child,) = Path().glob("out.opline.*")
    assert row_named(read(file=child), "block/conv")["calls"] == 2


def test_exit_while_threads_record():
    assert recorded("exit_while_recording", status=7)["runs"]["count"] > 50


@pytest.mark.parametrize("at_once", [1, 200])
def test_a_thousand_short_lived_threads(at_once):
    result = recorded("many_threads", at_once)
    assert result["runs"]["count"] == 1000 and result["complete"]


def test_a_program_that_closes_our_descriptor_keeps_its_own_files_clean():
    assert recorded("closes_everything")["runs"]["count"] == 1


def test_the_c_example():
    assert launch("examples/two_layers", output="out.opline").stdout == "9\n"
    result = report("out.opline")
    assert {row["name"]: row["calls"] for row in result["rows"]} == {"fc": 95, "act": 95}


def test_the_mini_runtime():
    plugin = SDK_BUILD / "examples/libnpu.so"
    output = launch("examples/mini_runtime", plugin, output="out.opline", counters="all").stdout
    assert output == "outputs are right\n"
    result = report("out.opline")
    fused, offloaded, softmax = (by("id", result["rows"])[f"0:{index}"] for index in (0, 2, 3))
    assert members(fused) == ["hidden/fc", "hidden/relu"] and fused["workers_ns"] > 0
    assert offloaded["total_ns"] == offloaded["device_ns"] > 0 and not offloaded["launch_only"]
    assert offloaded["counters"] == {"multiply_adds": 48 * 512 * 128}
    assert [step["name"] for step in softmax["steps"]] == ["subtract_max", "exp", "normalize"]
    assert by("key", result["counters"])["rows[1]"]["sum"] == 50 * 64
    assert result["memory"]["peak_bytes"] == 4 * (256 * 512 + 512 * 128 + 512 + 128)
    assert result["warnings"] == [] and result["memory"]["live_bytes"] == 0


def test_a_recording_asked_for_from_outside_outlasts_stop_and_reset():
    assert recorded("resets_midway")["runs"]["count"] == 3


def test_sampling_keeps_unsampled_work_out_and_recovers_from_a_missing_end():
    result = recorded("sampled_beside_unsampled", sample_every=2)
    assert result["runs"]["count"] == row_named(result, "block/conv")["calls"] == 2
    assert "1 unfinished run left out" in result["warnings"]
    # The first run overlaps an unsampled one, and a worker's step may be of either.
    assert "steps on other threads may belong to any" in result["warnings"][0]


def test_a_pause_is_not_mistaken_for_data():
    result = recorded("pause_hides_events")
    assert result["scopes"] == [] and "memory figures may be wrong" in result["warnings"][0]


@not_when(EMULATED or SANITIZED, "the tools have threads and unwinding too")
@pytest.mark.parametrize("scenario", ["main_thread_leaves_first", "cancelled_thread"])
def test_threads_may_end_in_any_way(scenario):
    result = recorded(scenario, instruments="rss")
    assert result["runs"]["count"] == 1 and result["complete"]


def test_a_removed_model_stays_only_in_recordings_that_have_it():
    play("removes_a_model")
    assert row_named(read(), "block/conv")["calls"] == 1
    assert [model["name"] for model in read(file="later.opline")["models"]] == ["kept"]


def test_a_snapshot_that_fails_leaves_the_last_one():
    assert recorded("disk_fills_between_snapshots", keep_last="60s")["runs"]["count"] == 1
    assert os.listdir() == ["out.opline"]


def test_a_file_that_is_no_recording_is_not_replaced():
    Path("out.opline").write_text("mine")
    assert "is not a recording" in play("plain", output="out.opline").stderr
    assert Path("out.opline").read_text() == "mine"
