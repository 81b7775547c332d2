"""A program's sessions are as they would be alone, and their shapes are those of counted runs."""

import os
import sys

import onnx
import pytest
from builder import BOOL, INT64, Net, chain, value
from harness import report, row_named, run
from hosts import record
from python_host import PRELUDE, rows

RUNS = "\n        for _ in range(4): session.run(None, feed)"
RESIDENT_MB = """
def resident_mb():
    return int(open("/proc/self/statm").read().split()[1]) * 4096 / 1e6
"""


def printed(file, model, body):
    return record(file, sys.executable, "-c", PRELUDE + RESIDENT_MB + body, model).stdout


def test_sessions_hold_no_descriptor_and_write_no_file(python, cnn):
    body = """
        import os
        def written():
            return int(open("/proc/self/io").read().split("wchar:")[1].split()[0])
        ort.InferenceSession(path, options).run(None, feed)
        descriptors, before = len(os.listdir("/proc/self/fd")), written()
        sessions = [ort.InferenceSession(path, options) for _ in range(20)]
        print(len(os.listdir("/proc/self/fd")) - descriptors)
        for session in sessions: session.run(None, feed)
        print(written() - before < os.path.getsize(path))
    """
    assert len(python(cnn, body)["models"]) == 21


def test_a_daemon_keeps_its_files_and_its_runs(python, cnn):
    body = """
        import os
        session = ort.InferenceSession(path, options)
        os.closerange(3, 256)
        own = [os.open(f"own{i}", os.O_RDWR | os.O_CREAT | os.O_TRUNC) for i in range(8)]
        for _ in range(4): session.run(None, feed)
        worker = threading.Thread(target=session.run, args=(None, feed))
        worker.start(), worker.join()
        print([os.write(fd, b"x") + os.fstat(fd).st_size for fd in own])
    """
    result = python(cnn, body)
    assert result["complete"] and result["runs"]["count"] == 4


def test_its_options_stay_as_it_set_them(python, cnn, path):
    onnx.save(onnx.load(cnn), path, save_as_external_data=True, location="weights")
    body = """
        import os
        key = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(key, "saved.bin")
        session = ort.InferenceSession(path, options)
        print(options.get_session_config_entry(key), os.path.exists("saved.bin"))
        options.optimized_model_filepath = "saved.onnx"  # The runtime warns of that.
        session = ort.InferenceSession(path, options)
        os.remove("saved.bin")"""
    assert python(path, body + RUNS)["runs"]["count"] == 3


def test_a_load_does_not_wait_for_another(python, cnn):
    body = """
        class Waits(dict):  # The module reads these in the middle of a load.
            def items(self):
                other = threading.Thread(target=ort.InferenceSession, args=(path, options))
                other.start(), other.join()
                return super().items()
        session = ort.InferenceSession(path, options, ["CPUExecutionProvider"], [Waits()])"""
    assert python(cnn, body + RUNS)["runs"]["count"] == 3


def test_runs_at_exit_and_a_temporary_folder_of_any_name(python, cnn, python_rows, tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    body = """
        import atexit
        atexit.register(lambda: [session.run(None, feed) for _ in range(3)])
        session = ort.InferenceSession(path, options)
    """
    assert rows(python(cnn, body, env={"TMPDIR": str(odd)})) == python_rows


def test_a_long_loop_in_the_first_run_takes_no_memory(file, path):
    inner = Net("in_", i=([], INT64), go=([], BOOL), v=[4])
    body = inner.graph(
        value(inner.op("Not", "go", inner.op("Not", "stop", "go")), [], BOOL),
        inner.op("Sin", "work", "v"),
    )
    net = Net(x=[4])
    net.op("Loop", "loop", net.constant(50_000), "", "x", body=body)
    script = """
session = ort.InferenceSession(path, options)
before = resident_mb()
session.run(None, {"x": np.ones(4, "f")})
print(resident_mb() - before)"""
    assert float(printed(file, net.save(path), script)) < 30  # The runtime's profiler takes 400.
    assert row_named(report(file), "work")["calls"] == 50_000


def test_a_released_session_leaves_nothing_behind(file, path):
    chain(*(f"a layer with a long name, number {i}" for i in range(200))).save(path)
    script = """
sizes = []
for _ in range(2):
    for _ in range(150): ort.InferenceSession(path, options).run(None, {"x": np.ones((1, 8), "f")})
    sizes.append(resident_mb())
print(sizes[1] - sizes[0])"""
    # Their descriptions come to 15 MB, and their events to 1.
    assert float(printed(file, path, script)) < 4
    assert len(report(file)["models"]) == 300


@pytest.mark.parametrize("selection", ["Compress", "NonZero", "Slice"])
def test_a_shape_that_depends_on_values_is_read_in_each_run(python, path, selection):
    net = Net(x=[100, 16], keep=([100], BOOL))
    if selection == "Compress":
        kept = net.op("Compress", "select", "x", "keep", axis=0)
    elif selection == "NonZero":
        places = net.op("Squeeze", "places", net.op("NonZero", "find", "keep"), net.constant([0]))
        kept = net.op("Gather", "select", "x", places)
    else:
        count = net.op("ReduceSum", "count", net.op("Cast", "number", "keep", to=INT64))
        kept = net.op("Slice", "select", "x", net.constant([0]), count)
    products = [
        net.op("MatMul", name, x, net.weight(16, 8)) for name, x in [("some", kept), ("all", "x")]
    ]
    body = """
        session = ort.InferenceSession(path, options)
        for count in (2, 100, 30, 20):
            session.run(None, {"x": np.ones((100, 16), "f"), "keep": np.arange(100) < count})
    """
    result = python(net.save(path, *products), body)
    assert [row_named(result, name)["flops"] for name in ("some", "all")] == [
        # Only the operators that select are known to need it.
        None if selection == "Slice" else 2 * 50 * 16 * 8,
        2 * 100 * 16 * 8,
    ]
    # There, every run is fed the same values.
    assert row_named(run(path), "some")["flops"] == 2 * 100 * 16 * 8


def test_a_warm_up_of_another_size_leaves_no_trace(python, path):
    net = Net(x=["n", 64])
    net.op("Tanh", "tanh", net.linear("dense", "x", 64, 32))
    body = """
        session = ort.InferenceSession(path, options)
        for n in (1, 50, 50, 50): session.run(None, {"x": np.ones((n, 64), "f")})
    """
    result = python(net.save(path), body)
    expected = run(path, "--dim", "n=50")
    assert [row["flops"] for row in result["rows"]] == [row["flops"] for row in expected["rows"]]
    assert result["rows"][0]["flops"] >= 2 * 50 * 64 * 32


def test_a_session_whose_runs_all_fail_is_not_said_to_have_other_names(file, cnn):
    printed(
        file, cnn, "try: ort.InferenceSession(path).run(None, {'x': np.ones(1, 'f')})\nexcept: pass"
    )
    assert report(file)["warnings"] == ["1 failed run left out"]


def test_default_threads_are_said_to_be_so(python, cnn):
    result = python(cnn, "ort.InferenceSession(path).run(None, feed)")
    assert result["source"]["properties"]["threads"] == "default"


def test_names_that_differ_after_a_nul(python, path):
    chain("a\0one", "a\0two", shape=(1, 3, 32, 32)).save(path)
    for result in (run(path), python(path, "ort.InferenceSession(path).run(None, feed)")):
        assert sorted(row["name"] for row in result["rows"]) == ["a\0one", "a\0two"]
