"""Programs that use ONNX Runtime themselves, from C++ and from Python."""

import re
import shutil
import sys
import textwrap
from pathlib import Path

import onnx
import onnxruntime
import pytest
from builder import Net, chain, value
from harness import (
    SANITIZED,
    assert_well_linked,
    conda_onnxruntime,
    opline,
    report,
    row_named,
    run,
    shared,
)
from hosts import host, record, recorded, unsanitized_only
from python_host import PRELUDE, rows

pytestmark = pytest.mark.asan

SHAPE = (1, 3, 32, 32)


@pytest.fixture
def program():
    prefix = conda_onnxruntime()
    headers = prefix / "include/onnxruntime/core/session"
    return host(
        "onnxruntime",
        f"-I{headers}",
        f"-L{prefix}/lib",
        f"-Wl,-rpath,{prefix}/lib",
        "-lonnxruntime",
    )


@pytest.fixture(scope="module")
def cpp_rows(cnn):
    library = conda_onnxruntime() / "lib"
    return rows(
        run(
            cnn,
            "--runtime-lib",
            library,
            env={"LD_LIBRARY_PATH": str(library)} if SANITIZED else {},
        )
    )


@pytest.mark.tsan
@pytest.mark.parametrize(
    "scenario", ["plain", "memory", "threads", "async", "binding", "parallel", "logger"]
)
def test_a_cpp_program_gives_the_rows_of_opline_run(file, program, cnn, cpp_rows, scenario):
    result = recorded(file, program, scenario, cnn, *SHAPE)
    assert rows(result) == cpp_rows and result["warnings"] == [] and result["complete"]
    assert (result["runs"]["count"], result["runs"]["warmup"]) == (11, 1)
    assert result["runs"]["inputs"][0]["tensors"][0]["shape"] == list(SHAPE)
    assert result["source"]["properties"]["timer"] == "dispatch hook"


def test_a_cpp_program_whose_streams_group_digits(file, program, cnn, cpp_rows, german, tmp_path):
    record(file, program, "own-files", cnn, *SHAPE, env=german, cwd=tmp_path)
    result = report(file)
    assert rows(result) == cpp_rows and result["complete"]
    (profile,) = tmp_path.glob("own_*.json")
    assert re.search(r'"ts" :\d+\.\d{3},', profile.read_text())
    own = report(profile, "--warmup", 0)
    assert own["runs"]["count"] == 12 and own["complete"]
    micros = re.findall(r'"dur" :([\d.]+),.*_kernel_time"', profile.read_text())
    assert sum(row["total_ns"] for row in own["rows"]) == sum(
        1000 * int(text.replace(".", "")) for text in micros
    )


def test_a_cpp_program_keeps_its_own_files(file, program, cnn, cpp_rows, tmp_path):
    record(file, program, "own-files", cnn, *SHAPE, cwd=tmp_path)
    result = report(file)
    assert rows(result) == cpp_rows and "slowed 11 of these runs" in result["warnings"][0]
    (profile,) = tmp_path.glob("own_*.json")
    assert report(profile, "--warmup", 0)["runs"]["count"] == 12
    assert onnx.load(tmp_path / "own.onnx").graph.initializer


def test_without_the_hook_a_cpp_programs_runs_are_timed_whole(file, program, cnn, tmp_path):
    real = (conda_onnxruntime() / "lib/libonnxruntime.so").read_bytes()
    (tmp_path / "libonnxruntime.so.1").write_bytes(
        real.replace(b"16LaunchKernelStepE\0", b"16LaunchKernelStopE\0")
    )
    env = {"LD_LIBRARY_PATH": f"{tmp_path}:{conda_onnxruntime()}/lib"}
    result = recorded(file, program, "plain", cnn, *SHAPE, env=env)
    assert result["rows"] == [] and result["runs"]["count"] == 11
    assert "only whole runs were timed" in result["warnings"][0]


LOOP = "\nfor _ in range(6): session.run(None, feed)"
WAYS = {
    "plain": "session = ort.InferenceSession(path, options)" + LOOP,
    "memory": "session = ort.InferenceSession(open(path, 'rb').read())" + LOOP,
    "reset": "session = ort.InferenceSession(path); session.set_providers(['CPUExecutionProvider'])"
    + LOOP,
    "parallel": "options.execution_mode = ort.ExecutionMode.ORT_PARALLEL\n"
    "session = ort.InferenceSession(path, options)" + LOOP,
    "threads": """
        session = ort.InferenceSession(path, options)
        threads = [threading.Thread(target=session.run, args=(None, feed)) for _ in range(6)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()""",
    "async": """
        options.intra_op_num_threads = 3
        session = ort.InferenceSession(path, options)
        done = threading.Semaphore(0)
        for _ in range(6): session.run_async(None, feed, lambda *_: done.release(), None)
        for _ in range(6): done.acquire()
        __import__("time").sleep(0.1)  # The callbacks still need the GIL.""",
    "binding": """
        session = ort.InferenceSession(path, options)
        binding = session.io_binding()
        binding.bind_cpu_input("x", feed["x"])
        binding.bind_output(session.get_outputs()[0].name)
        for _ in range(6): session.run_with_iobinding(binding)""",
    "values": """
        session = ort.InferenceSession(path, options)
        feed = {"x": ort.OrtValue.ortvalue_from_numpy(feed["x"])}
        for _ in range(6): session.run_with_ort_values(None, feed)""",
}


@unsanitized_only
class TestPython:
    @pytest.mark.parametrize("way", WAYS)
    def test_a_script_gives_the_rows_of_opline_run(self, python, cnn, python_rows, way):
        result = python(cnn, WAYS[way], "-I")
        assert rows(result) == python_rows and result["warnings"] == [] and result["complete"]
        assert result["runs"]["inputs"][0]["runs"] == [0, 1, 2, 3, 4]
        assert result["runs"]["inputs"][0]["tensors"][0]["shape"] == list(SHAPE)

    @pytest.mark.parametrize(
        "name", ["ultraface_rfb320", "encoder_static", "edge_cases", "resblock_qdq"]
    )
    def test_real_models(self, python, name):
        model = shared(f"data/models/{name}.onnx")
        result = python(
            model,
            """
            session = ort.InferenceSession(path, options)
            types = {"tensor(float)": "f", "tensor(int64)": "q", "tensor(bool)": "?"}
            feed = {i.name: np.ones([d if isinstance(d, int) else 1 for d in i.shape],
                                    types[i.type]) for i in session.get_inputs()}
            for _ in range(3): session.run(None, feed)""",
        )
        assert rows(result) == rows(run(model))

    def test_the_program_cannot_tell(self, python, cnn):
        result = python(
            cnn,
            """
            session = ort.InferenceSession(path, options)
            for one in (options, session.get_session_options()):
                print(one.enable_profiling, one.profile_file_prefix, one.optimized_model_filepath)
            print(session.get_profiling_start_time_ns(), repr(session.end_profiling()), sys.path)
            try:
                session.run(None, {"x": feed["x"][:, :2]})
            except Exception as error:
                print(error)
            print(session.run(None, feed)[0].sum())
            session.run(None, {"x": feed["x"][0]})""",
        )
        assert_well_linked(result)
        assert result["warnings"][0] == "2 failed runs left out"

    @pytest.mark.parametrize("content", [None, b"not a model", "unknown operator"])
    def test_a_model_that_cannot_be_loaded_fails_as_it_would(self, python, path, content):
        if content == "unknown operator":
            net = Net(x=[1])
            net.op("Nonsense", "a", "x")
            net.save(path)
        elif content:
            path.write_bytes(content)
        assert python(path, "ort.InferenceSession(path)") is None

    @pytest.mark.parametrize("ending", ["session.end_profiling()", ""])
    def test_its_own_profile_and_optimized_model(self, python, cnn, python_rows, tmp_path, ending):
        body = "options.enable_profiling = True; options.optimized_model_filepath = 'own.onnx'\n"
        assert rows(python(cnn, f"{body}{WAYS['plain']}\n{ending}")) == python_rows
        profiles = sorted(tmp_path.glob("onnxruntime_profile_*.json"))
        assert [report(one, "--warmup", 0)["runs"]["count"] for one in profiles] == [6, 6]
        assert onnx.load(tmp_path / "own.onnx").graph.initializer

    def test_sessions_are_models_of_their_own(self, python, cnn, file, path):
        chain("a", "b", shape=SHAPE).save(path)
        result = python(
            cnn,
            """
            sessions = [ort.InferenceSession(one, options) for one in (path, "model.onnx", path)]
            for count, session in enumerate(sessions, 3):
                for _ in range(count): session.run(None, feed)""",
        )
        assert {model["name"]: model["runs"] for model in result["models"]} == {
            "cnn.onnx": 2,
            "model.onnx": 3,
            "cnn.onnx #2": 4,
        }
        for name in ("cnn.onnx", "cnn.onnx #2", "model.onnx"):
            assert_well_linked(report(file, "--select-model", name))

    def test_forked_workers_share_a_session_that_has_not_run(self, python, cnn, file, python_rows):
        result = python(
            cnn,
            """
            import os
            session = ort.InferenceSession(path, options)
            for _ in range(3):
                if os.fork() == 0:
                    for _ in range(3): session.run(None, feed)
                    os._exit(0)
            for _ in range(3): os.wait()""",
        )
        assert (len(result["models"]), len(result["processes"])) == (1, 3)
        assert (rows(result), result["runs"]["count"]) == (python_rows, 6)
        for worker in result["processes"]:
            one = report(file, "--process", worker["pid"])
            assert (rows(one), one["runs"]["count"]) == (python_rows, 2)

    def test_each_worker_has_the_cost_of_its_own_inputs(self, python, path, file):
        net = Net(x=[1, "length", 8])
        net.op("MatMul", "product", "x", net.weight(8, 4))
        result = python(
            net.save(path),
            """
            import os
            session = ort.InferenceSession(path, options)
            for length in (3, 5, 7):
                if os.fork() == 0:
                    for _ in range(3): session.run(None, {"x": np.ones((1, length, 8), "f")})
                    os._exit(0)
                os.wait()""",
        )
        assert row_named(result, "product")["flops"] == 320
        workers = [report(file, "--process", one["pid"]) for one in result["processes"]]
        assert [row_named(one, "product")["flops"] for one in workers] == [192, 320, 448]

    def test_overlapping_runs_in_parallel_mode(self, python, path):
        net = Net(x=[256, 256])
        ends = [net.op("MatMul", f"branch{i}", "x", net.weight(256, 256)) for i in range(3)]
        net.op("Sum", "sum", *ends)
        result = python(
            net.save(path),
            """
            options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
            options.inter_op_num_threads = 3
            session = ort.InferenceSession(path, options)
            feed = {"x": np.ones((256, 256), "f")}
            session.run(None, feed)
            together = threading.Barrier(4)
            def client():
                for _ in range(25):
                    together.wait()
                    session.run(None, feed)
            threads = [threading.Thread(target=client) for _ in range(4)]
            for thread in threads: thread.start()
            for thread in threads: thread.join()""",
        )
        assert (result["runs"]["count"], result["warnings"]) == (100, [])
        assert [row["calls"] for row in result["rows"]] == [100] * 4

    def test_weights_in_another_file(self, python, cnn, path, python_rows):
        onnx.save(onnx.load(cnn), path, save_as_external_data=True, location="weights.bin")
        assert (
            rows(python(path, "ort.InferenceSession(path, options)\n" + WAYS["plain"]))
            == python_rows
        )

    @pytest.mark.parametrize(
        "lengths, inner", [([5, 5, 5], [1, 5, 4]), ([5, 5, 9, 5, 9], [1, None, 4])]
    )
    def test_shapes_that_change_between_runs(self, python, path, lengths, inner):
        net = Net(x=[1, "length", 8])
        net.op("Tanh", "tanh", net.op("MatMul", "product", "x", net.weight(8, 4)))
        result = python(
            net.save(path),
            f"""
            session = ort.InferenceSession(path, options)
            for length in {lengths}: session.run(None, {{"x": np.ones((1, length, 8), "f")}})""",
        )
        given = {
            run: one["tensors"][0]["shape"][1]
            for one in result["runs"]["inputs"]
            for run in one["runs"]
        }
        assert given == dict(enumerate(lengths[1:]))
        assert row_named(result, "tanh")["layers"][0]["outputs"][0]["shape"] == inner

    def test_without_the_hook_runs_are_timed_whole(self, python, cnn, tmp_path):
        package = shutil.copytree(
            Path(onnxruntime.__file__).parent,
            tmp_path / "changed/onnxruntime",
            ignore=shutil.ignore_patterns("lib*.so.*", "transformers"),
        )
        (module,) = package.glob("capi/*pybind11_state*.so")
        module.write_bytes(
            module.read_bytes().replace(b"16LaunchKernelStepE\0", b"16LaunchKernelStopE\0")
        )
        result = python(cnn, WAYS["plain"], env={"PYTHONPATH": str(package.parent)})
        assert result["rows"] == [] and result["runs"]["count"] == 5
        assert result["source"]["properties"]["timer"] == "none"

    def test_a_window_that_begins_inside_a_run(self, file, tmp_path):
        """Its steps are nested, and the first run, which names them, is long past."""
        model = shared("data/models/silero_vad_16k_op15.onnx")
        script = PRELUDE + textwrap.dedent("""
            import os
            session = ort.InferenceSession(path, options)
            feed = {"input": np.ones((1, 576), "f"), "state": np.zeros((2, 1, 128), "f")}
            feed["sr"] = np.array(16000)
            # The file appears once an event is in it.
            while not os.path.exists(sys.argv[2]): session.run(None, feed)
            for _ in range(3): session.run(None, feed)""")
        record(file, sys.executable, "-c", script, model, file, flags=["--delay", "1.5"])
        result = report(file)
        assert_well_linked(result)
        assert result["warnings"] == [] and result["runs"]["count"] > 0


@unsanitized_only
def test_sessions_that_are_equal_unhashable_or_copied(python, cnn):
    body = """
        import copy
        class Equal(ort.InferenceSession):
            def __eq__(self, other):
                return True
        first, second = Equal(path, options), Equal(path, options)
        first = copy.copy(first)
        for session in (first, second, first):
            session.run(None, feed)
    """
    assert sorted(model["runs"] for model in python(cnn, body)["models"]) == [1, 2]


@unsanitized_only
def test_the_program_ends_its_profiling_at_exit(python, cnn, python_rows):
    body = """
        import atexit, weakref
        atexit.unregister(weakref.finalize._exitfunc)
        weakref.finalize._registered_with_atexit = False
        atexit.register(lambda: print(session.end_profiling().startswith("own")))
        options.enable_profiling, options.profile_file_prefix = True, "own"
        session = ort.InferenceSession(path, options)
        session.run(None, feed)
    """
    assert rows(python(cnn, body)) == python_rows


@unsanitized_only
def test_a_load_that_fails_warns_once(python, cnn):
    body = """
        import warnings
        warnings.simplefilter("always")
        ort.InferenceSession(b"junk", providers=["CUDAExecutionProvider", "CPUExecutionProvider"])
    """
    assert python(cnn, body) is None


@unsanitized_only
def test_a_limit_on_file_size_does_not_kill_the_program(python, cnn):
    body = """
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        print(len(ort.InferenceSession(path, options).run(None, feed)))
    """
    result = python(cnn, body)
    assert result is None or result["runs"]["count"] == 1 or not result["complete"]


@unsanitized_only
def test_a_first_run_that_ends_only_after_a_later_one(python, path):
    inner = Net("in_", i=([], onnx.TensorProto.INT64), go=([], onnx.TensorProto.BOOL), v=[600, 600])
    go = inner.op("Identity", "go", "go")
    body = inner.graph(value(go, [], onnx.TensorProto.BOOL), inner.op("MatMul", "work", "v", "v"))
    net = Net(n=([], onnx.TensorProto.INT64), x=[600, 600])
    net.save(path, net.op("Loop", "loop", "n", "", "x", body=body))
    script = """
        import contextlib, time
        session, cancel = ort.InferenceSession(path, options), ort.RunOptions()
        cancel.log_severity_level = 4
        def run(n, *more):
            session.run(None, {"n": np.array(n), "x": np.zeros((600, 600), "f")}, *more)
        def endless():
            with contextlib.suppress(Exception):
                run(2**60, cancel)
        thread = threading.Thread(target=endless)
        thread.start()
        time.sleep(0.2)
        run(1)
        cancel.terminate = True
        thread.join()
        for _ in range(3):
            run(2)
    """
    assert row_named(python(path, script), "work")["kind"] == "layer"


@unsanitized_only
def test_a_session_for_each_request_does_not_flood_the_terminal(python, file, path):
    body = """
        for _ in range(12):
            session = ort.InferenceSession(path, options)
            session.run(None, {"x": np.ones(session.get_inputs()[0].shape, "f")})
    """
    assert len(python(chain("a").save(path), body)["models"]) == 12
    text = opline("report", file).stdout
    assert text.count("Latency") == 10 and "2 cheaper tables not shown" in text
    assert opline("report", file, "--top", 0).stdout.count("Latency") == 12


def test_steps_outside_any_known_call_are_warned_of(python, cnn):
    """The method under our wrapper stands for an entry point of a later version."""
    body = """
        session = ort.InferenceSession(path, options)
        session.run(None, feed)
        session.run(None, feed)
        run = type(session._sess).run
        wrapped = getattr(run, "__self__", None)
        run = wrapped[0] if isinstance(wrapped, tuple) else run
        run(session._sess, [session.get_outputs()[0].name], feed, None)"""
    (warning,) = python(cnn, body)["warnings"]
    assert "outside the sessions and calls that opline knows" in warning
