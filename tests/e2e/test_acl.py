"""Arm Compute Library's benchmark formats."""

import json
import re
import statistics

import pytest
import tflite_builder
from harness import members, opline, refused, report, row_named, run, shared
from hosts import opencl_with_steps, opencv_dnn, record

pytestmark = pytest.mark.asan

# As its printer writes it: one line, sorted keys, and spaces around colons.
HEADER = (
    "{\"Version\" : \"arm_compute_version=v23.08 Build options: {'neon': '1'} Git hash=abc\","
    '"CommandLine" : "./benchmark_graph_net --example_args=--data="my dir" ","Iterations" : "4",'
)
LAYER_DATA = (
    '"layer_data" : {"Conv+Conv/BatchNorm" : {"bias_enabled" : "1","bias_shape" : "[32]",'
    '"convolution_method" : "GEMM","data_layout" : "NHWC","input_shape0" : "[3x224x224]",'
    '"output_shape0" : "[32,112,112]","pad" : "[0,0,1,1]","weights_shape" : "[3,3,3,32]"},'
    '"Conv" : {"input_shape0" : "[32]"},"Logits/Pool" : {"input_shape0" : "[32,112,112]"}}'
)
WALL = {"Wall clock/Wall clock time": ("1.0000,1.1000,1.2000", "ms")}
SCHEDULER = {
    "SchedulerTimer/Conv+Conv/BatchNorm/CpuGemmAssemblyWrapperKernel/a64_hybrid #1": (
        "500.0000,510.0000,520.0000",
        "us",
    ),
    "SchedulerTimer/Conv+Conv/BatchNorm/CpuIm2ColKernel #0": ("100.0000,110.0000,90.0000", "us"),
    "SchedulerTimer/Logits/Pool/CpuPool2dKernel #10": ("30.0000,40.0000,50.5000", "us"),
}


def sample(measurements, layer_data=LAYER_DATA):
    entries = ",".join(
        f'"{key}" : {{"raw" : [{raw}],"unit" : "{unit}"}}'
        for key, (raw, unit) in sorted(measurements.items())
    )
    return (
        f'{HEADER}"tests" : {{"Examples/benchmark_graph_net" : {{"errors" : [], '
        f'"expected_errors" : [], "infos" : [],{layer_data},"measurements" : {{{entries}}}}}}}}}\n'
    )


def read(file, text, *flags):
    file.write_text(text)
    return report(file, *flags)


def totals(result):
    return {row["name"]: row["total_ns"] for row in result["rows"]}


def test_scheduler_timers_with_slashes_in_both_names(file):
    result = read(file, sample(WALL | SCHEDULER))
    assert result["complete"] and result["warnings"] == []
    assert (result["source"]["format"], result["source"]["runtime_version"]) == ("acl", "v23.08")
    assert (result["runs"]["count"], result["accounting"]["wall_ns"]) == (3, 3_300_000)
    assert totals(result) == {"Conv+Conv/BatchNorm": 1_830_000, "Logits/Pool": 120_500}
    (conv,) = result["rows"][0]["layers"]
    assert [tensor["shape"] for tensor in conv["inputs"]] == [[224, 224, 3], [32, 3, 3, 3], [32]]
    assert (conv["type"], conv["attributes"]["convolution_method"]) == ("Convolution", "GEMM")
    assert {row["kernel"]: row["total_ns"] for row in report(file, "--by", "kernel")["rows"]} == {
        "CpuGemmAssemblyWrapperKernel/a64_hybrid": 1_530_000,
        "CpuIm2ColKernel": 300_000,
        "CpuPool2dKernel": 120_500,
    }


def test_without_layer_data_there_is_a_stray_comma_and_names_are_guessed(file):
    text = sample(WALL | SCHEDULER, layer_data="")
    assert ',,"measurements"' in text
    result = read(file, text)
    assert totals(result) == {"Conv": 1_830_000, "Logits/Pool": 120_500}
    assert members(result["rows"][0]) == ["Conv", "Conv/BatchNorm"]
    assert {row["link"] for row in result["rows"]} == {"inferred"}


def test_on_the_console_among_the_programs_own_output(file):
    clean = sample(WALL | SCHEDULER)
    mixed = clean.replace('{"errors"', '{\n./graph_net\nThreads : 4\n\n"errors"')
    mixed = mixed[:-2] + "Executed 1 test(s) (1 passed, 0 crashed) in 0 second(s)\n}\n"
    assert read(file, "$ ./benchmark\n" + mixed)["rows"] == read(file, clean)["rows"]


def test_opencl_timers_and_timestamps(file):
    key = "stem/conv/gemm_mm GWS[8,4096,1] LWS[4,4,1] #0"
    timer = {f"OpenCLTimer/{key}": ("700000.0000,700001.0000,700002.0000", "ns")}
    epoch = 1_700_000_000_000_000_001
    stamps = {
        f"OpenCLTimestamps/[{mark}]{key}": (",".join(str(epoch + t) for t in times), "ns")
        for mark, times in {
            "queued": (0, 10**6, 2 * 10**6),
            "flushed": (20, 1_000_020, 2_000_020),
            "start": (50, 1_000_050, 2_000_050),
            "end": (700_050, 1_700_051, 2_700_052),
        }.items()
    } | {"OpenCLTimestamps/Now OpenCL": ("5", "ns")}
    for measurements in (timer, stamps):
        result = read(file, sample(WALL | measurements, layer_data=""))
        assert result["complete"] and totals(result) == {"stem/conv": 2_100_003}
        (kernel,) = report(file, "--by", "kernel")["rows"]
        (launch,) = kernel["launches"]
        assert (kernel["kernel"], kernel["device_ns"]) == ("gemm_mm", 2_100_003)
        assert (launch["global_size"], launch["local_size"]) == ([8, 4096, 1], [4, 4, 1])
    assert (kernel["queued_ns"], kernel["submitted_ns"]) == (150, 90)


def test_host_timestamps(file):
    def stamps(key, *lengths):
        starts = [1_700_000_000_000_000 + 5000 * run for run in range(3)]
        ends = map(sum, zip(starts, lengths, strict=True))
        return {
            key.format(mark): (",".join(map(str, times)), "us")
            for mark, times in [("[start]", starts), ("[end]", ends)]
        }

    wall = stamps("Wall clock timestamps/{}Wall clock time", 10, 20, 30)
    result = read(file, sample(wall | stamps("SchedulerTimestamps/{}Conv/Kernel #0", 1, 2, 4)))
    assert result["accounting"]["wall_ns"] == 60_000 and totals(result) == {"Conv": 7000}


def test_pmu_mali_and_memory_counters(file):
    counters = {
        "PMU Counter/CPU cycles": ("10,20,30", "K cycles"),
        "Mali Counter/Arithmetic pipe #0": ("1,2,3", "instructions"),
        "Mali Counter/Arithmetic pipe #1": ("4,5,6", "M instructions"),
        "OpenCLMemoryUsage/Memory leaked": ("2", "K "),
    }
    result = read(file, sample(WALL | counters, layer_data=""))
    assert {(c["name"], c["core"]): (c["sum"], c["unit"]) for c in result["counters"]} == {
        ("CPU cycles", None): (60_000, "cycles"),
        ("Arithmetic pipe", 0): (6, "instructions"),
        ("Arithmetic pipe", 1): (15_000_000, "instructions"),
        ("Memory leaked", None): (None, "bytes"),
    }
    assert [c["recording"] for c in result["counters"] if c["unit"] == "bytes"] == [2000]


def test_a_key_for_each_iteration(file):
    apart = {
        f"Iteration-{run}     {key}": (value, unit)
        for key, (raw, unit) in (WALL | SCHEDULER).items()
        for run, value in enumerate(raw.split(","), 9)
    }
    assert read(file, sample(apart))["rows"] == read(file, sample(WALL | SCHEDULER))["rows"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (sample({"Wall clock/Wall clock time": ("1,1000,2,2000,3,3000", "us")}), "units are mixed"),
        (sample({"PMU Counter/CPU cycles": ("1,2,3", "cycles")}), "holds no times"),
        (sample(WALL)[:-9], "cut off"),
        (sample(WALL).replace("1.0000,", f"0.{'0' * 400}1e-300 "), "line 1"),
        (sample(WALL | SCHEDULER).replace("510.0000", "null"), "a64_hybrid #1' has a value"),
    ],
    ids=["scales", "no times", "cut", "tiny", "null"],
)
def test_what_cannot_be_used(file, text, cause):
    file.write_text(text)
    assert cause in refused("report", file)


def exported(file, *flags):
    target = file.with_suffix(".json")
    opline("export", file, "--to", "acl-json", "-o", target, *flags)
    (test,) = json.loads(target.read_text())["tests"].values()
    assert list(test) == ["errors", "expected_errors", "infos", "layer_data", "measurements"]
    return target, test


def test_a_file_of_the_library_comes_out_as_it_went_in(file):
    file.write_text(sample(WALL | SCHEDULER))
    _, test = exported(file)
    assert test["layer_data"]["Conv+Conv/BatchNorm"]["weights_shape"] == "[3,3,3,32]"
    assert {key.split(" #")[0]: value["raw"] for key, value in test["measurements"].items()} == {
        key.split(" #")[0]: json.loads(f"[{raw}]") for key, (raw, _) in SCHEDULER.items()
    } | {"Wall clock/Wall clock time": [1000, 1100, 1200]}


def test_an_opencl_profile_round_trips(file):
    record(file, opencl_with_steps())
    main = ("--select-model", "main")
    target, test = exported(file, *main)
    kernels = {k: v for k, v in test["measurements"].items() if k.startswith("OpenCLTimer/")}
    assert list(kernels) == [
        "OpenCLTimer/first/heavy GWS[16384,1,1] LWS[64,1,1] #0",
        "OpenCLTimer/second/light GWS[16384,1,1] #1",
        "OpenCLTimer/second/light GWS[16384,1,1] #2",
    ]
    assert {len(value["raw"]) for value in test["measurements"].values()} == {4}
    assert {"first", "second"} <= set(test["layer_data"])

    def on_device(*source):
        rows = report(*source, "--by", "kernel")["rows"]
        return {r["name"]: (r["calls"], r["per_run"]) for r in rows if r["device_ns"]}

    assert on_device(target) == on_device(file, *main)
    assert report(target)["runs"]["wall"] == report(file, *main)["runs"]["wall"]


def test_a_thread_pool_profile_round_trips(file, cnn):
    record(file, opencv_dnn(), cnn, 32, 5)
    target, test = exported(file)
    before, after = report(file), report(target)
    assert after["runs"]["wall"] == before["runs"]["wall"]
    assert {row["name"]: row["per_run"] for row in after["rows"]} == {
        row["name"]: row["per_run"] for row in before["rows"] if row["host_ns"]
    }
    conv = next(row for row in before["rows"] if row["type"] == "Conv")
    data = test["layer_data"][conv["name"]]
    assert (data["type"], data["stride"], data["data_layout"]) == ("Conv", "[1,1]", "NCHW")
    weights = row_named(after, conv["name"])["layers"][0]["inputs"][1]["shape"]
    assert weights == conv["layers"][0]["inputs"][1]["shape"]
    job = re.compile(rf"SchedulerTimer/{re.escape(conv['name'])}/.*ParallelConv.* #\d+")
    assert any(job.fullmatch(key) for key in test["measurements"])


def test_any_recording_keeps_its_layers_times(recording, tmp_path):
    file = tmp_path / "copy.opline"
    file.write_bytes(recording.read_bytes())
    target, _ = exported(file)
    assert sorted(totals(report(target)).values()) == sorted(totals(report(file)).values())


def test_the_pretty_form(file):
    values = [431.0, 415.0, 420.5, 499.0]
    measurements = {
        "Wall clock/Wall clock time": (",".join(map(str, values)), "us"),
        "PMU Counter/CPU cycles": ("1,2,2,2", "cycles"),
        "OpenCLMemoryUsage/Num buffers": ("7", ""),
    }
    file.write_text(sample(measurements))
    deviation = 100 * statistics.pstdev(values) / statistics.mean(values)
    assert opline("export", file, "--to", "acl-pretty").stdout.splitlines()[2:] == [
        "Iterations = 5",
        "Running [0] 'Examples/benchmark_graph_net'",
        "INFO: no step was recorded in these runs",
        "  OpenCLMemoryUsage/Num buffers:    AVG=7 ",
        "  PMU Counter/CPU cycles:    AVG=1 cycles, STDDEV=24.74 %, MIN=1 cycles, MAX=2 cycles, "
        "MEDIAN=2 cycles",
        f"  Wall clock/Wall clock time:    AVG=441.3750 us, STDDEV={deviation:.2f} %, "
        "MIN=415.0000 us, MAX=499.0000 us, MEDIAN=431.0000 us",
        "Executed 1 test(s) (1 passed, 0 expected failures, 0 failed, 0 crashed, 0 disabled) in 0 "
        "second(s)",
    ]


def test_an_export_never_replaces_its_source(file):
    file.write_text(sample(WALL))
    assert "one of the inputs" in refused("export", file, "--to", "acl-json", "-o", file)
    assert file.read_text() == sample(WALL)


def test_a_coarse_wall_clock_does_not_shorten_the_layers(file):
    result = read(file, sample({"Wall clock/Wall clock time": ("0,0,0", "s")} | SCHEDULER))
    assert totals(result) == {"Conv+Conv/BatchNorm": 1_830_000, "Logits/Pool": 120_500}
    assert "lower bound" in result["warnings"][0]


def of_the_library(name):
    return shared(f"data/on-device/acl/acl-24.11-{name}")


def means(result, key="name"):
    runs = result["runs"]["count"] or 1
    return {row[key]: pytest.approx(row["total_ns"] / runs, abs=60) for row in result["rows"]}


@pytest.mark.parametrize("name", ["neon", "neon-one-iteration", "opencl"])
def test_the_console_text_has_the_means_of_the_json(file, name):
    text, whole = of_the_library(f"{name}.txt"), of_the_library(f"{name}.json")
    assert means(report(text)) == means(report(whole))
    by_kernel = [report(one, "--by", "kernel") for one in (text, whole)]
    assert means(by_kernel[0], "id") == means(by_kernel[1], "id")
    for escape in ("^[", "\ufffd", ""):
        assert read(file, text.read_text().replace("\x1b", escape))["rows"] == report(text)["rows"]
    plain = re.sub(r"\x1b\[[0-9;]*m", "", text.read_text())
    assert read(file, plain)["rows"] == report(text)["rows"]


def test_the_console_text_has_the_latency():
    result = report(of_the_library("neon.txt"))
    wall = result["runs"]["wall"]
    assert (wall["mean_ns"], wall["min_ns"], wall["max_ns"]) == (45078667, 34424000, 56117000)
    assert result["accounting"]["outside_steps_ns"] > 0


def test_without_a_wall_clock_the_latency_is_that_of_the_kernels(file):
    text = re.sub(r".*Wall clock/.*\n", "", of_the_library("opencl.txt").read_text())
    kernels = sum(map(float, re.findall(r"OpenCLTimer/.*AVG=([\d.]+) ns", text)))
    assert read(file, text)["runs"]["wall"]["mean_ns"] == pytest.approx(kernels, abs=13)


@pytest.mark.parametrize("form", ["txt", "json"])
def test_two_outputs_in_one_file_stay_apart(file, form):
    parts = [of_the_library(f"{name}.{form}") for name in ("neon", "opencl")]
    file.write_text("".join(part.read_text() for part in parts))
    for part, name in zip(
        parts, ("Examples/benchmark_tiny", "Examples/benchmark_tiny_cl"), strict=True
    ):
        result = report(file, "--select-model", name)
        assert means(result) == means(report(part))
    other = report(file, "--select-model", "Examples/benchmark_tiny")["counters"]
    assert other and all(one["name"].endswith("(Examples/benchmark_tiny_cl)") for one in other)


def test_wall_clock_lines_alone(file):
    line = "Run {}: Wall clock/Wall clock time:  AVG={} ms\n"
    result = read(file, line.format(1, 2.5) + line.format(2, 3.5), "--select-model", "test #2")
    assert (result["runs"]["wall"]["mean_ns"], result["rows"]) == (3_500_000, [])
    file.write_text("Wall clock/Wall clock time: AVG=8 us, MIN=0.002 s, MAX=9 us, MEDIAN=2 ms\n")
    assert "mixes units" in refused("report", file)


def test_a_fused_node_is_two_layers_with_their_cost():
    result = report(of_the_library("neon.json"))
    fused = row_named(result, "stem/conv")
    assert [(one["name"], one["type"]) for one in fused["layers"]] == [
        ("stem/conv", "Convolution"),
        ("stem/bn", "BatchNormalization"),
    ]
    assert fused["flops"] == 16**3 * (2 * 27 + 1 + 2)
    assert row_named(result, "block/depthwise")["flops"] == 16**3 * (2 * 9 + 1)
    assert row_named(result, "head/fc")["flops"] == 10 * (2 * 1024 + 1)


def test_convolutions_of_every_format_get_the_librarys_keys(file, tmp_path):
    net = tflite_builder.Net([1, 9, 12, 3])
    inputs = [net.input, net.weight(4, 3, 5, 3), net.weight(4)]
    net.op("CONV_2D", "conv", inputs, [1, 9, 6, 4], "Conv2D", strideW=2, strideH=1)
    run(net.save(tmp_path / "m.tflite"), "-o", file)
    (test,) = json.loads(opline("export", file, "--to", "acl-json").stdout)["tests"].values()
    assert test["layer_data"]["conv"].items() >= {
        ("weights_shape", "[3,5,3,4]"),
        ("bias_shape", "[4]"),
        ("bias_enabled", "1"),
        ("stride", "[2,1]"),
        ("pad", "[1,1,1,2]"),
        ("dilation", "[1,1]"),
        ("data_layout", "NHWC"),
    }
