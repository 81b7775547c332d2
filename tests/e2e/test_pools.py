"""Thread pools. In each host, Uneven gives one of two threads all the work."""

import sys

import pytest
from harness import EXPECTED, SANITIZED, SCENARIOS, opline, report
from hosts import alone, host, recorded, unsanitized_only

pytestmark = [pytest.mark.asan, pytest.mark.tsan]

HOSTS = {
    "GNU OpenMP": ("OpenMP", lambda: host("openmp", "-fopenmp")),
    "LLVM OpenMP": ("OpenMP", lambda: host("openmp", "-fopenmp", "-O2", compiler="clang++")),
    "pthreadpool": ("pthreadpool", lambda: host("pthreadpool", "-lpthreadpool")),
    "OpenCV": (
        "parallel_for_",
        lambda: host("opencv_pool", "-I/usr/include/opencv4", "-lopencv_core"),
    ),
}


def job(result, name):
    (row,) = [row for row in result["rows"] if row["name"].split(".")[0] == name]
    return row


def build(pool):
    if SANITIZED and pool == "LLVM OpenMP":
        pytest.skip(EXPECTED + "Clang's sanitizer is not GCC's")
    return HOSTS[pool][1]()


@pytest.mark.parametrize("pool", HOSTS)
def test_each_threads_work_is_recorded(file, pool):
    assert recorded(file, build(pool))["complete"]
    result = report(file, "--by", "kernel")
    even, uneven = job(result, "Even"), job(result, "Uneven")
    assert (uneven["backend"], uneven["jobs"], uneven["calls"]) == (HOSTS[pool][0], 5, 5)
    assert [thread["busy_ns"] >= 100_000_000 for thread in even["threads"]] == [True, True]
    assert 1 <= even["imbalance"] <= 2 and 1 < uneven["imbalance"] <= 2
    for row in (even, uneven):
        assert row["total_ns"] == row["workers_ns"] == sum(t["busy_ns"] for t in row["threads"])
        assert row["workers_ns"] >= 200_000_000

    threads = report(file, "--by", "thread")["rows"]
    assert len(threads) == 2 and all(0 < row["utilisation"] <= 1 for row in threads)
    if "OpenMP" not in pool:  # There, the region with tasks counts as its caller's.
        assert sum(row["total_ns"] for row in threads) == sum(
            row["total_ns"] for row in result["rows"]
        )


def test_uneven_work_shows_as_imbalance(file):
    opline("record", "-o", file, "--", SCENARIOS, "jobs_with_given_times")
    assert "uneven-threads" in [one["id"] for one in report(file)["findings"]]
    result = report(file, "--by", "kernel")
    assert [job(result, name)["imbalance"] for name in ("even", "uneven")] == [1, 1.8]


@pytest.mark.parametrize("pool", ["GNU OpenMP", "LLVM OpenMP"])
def test_a_region_with_tasks_has_no_busy_times(file, pool):
    assert "OpenMP tasks" in recorded(file, build(pool))["warnings"][0]
    tasks = job(report(file, "--by", "kernel"), "Tasks")
    assert (tasks["jobs"], tasks["workers_ns"], tasks["imbalance"]) == (5, None, None)


@pytest.mark.parametrize("pool", ["GNU OpenMP", "LLVM OpenMP"])
def test_waiting_for_ones_turn_is_no_work(file, pool):
    """Counted as work, the wait would make the two threads even."""
    recorded(file, build(pool), "ordered")
    assert job(report(file, "--by", "kernel"), "Ordered")["imbalance"] > 1.2


@pytest.mark.parametrize("pool", ["GNU OpenMP", "LLVM OpenMP"])
def test_a_region_that_stays_on_its_thread_is_one_job(file, pool):
    """Three have a false `if`, and one asks for one thread."""
    recorded(file, build(pool), "alone")
    rows = report(file, "--by", "kernel")["rows"]
    assert all(row["name"].startswith("Conditional") and len(row["threads"]) == 1 for row in rows)
    assert sum(row["jobs"] for row in rows) == 4
    assert sum(row["workers_ns"] for row in rows) >= 80_000_000


@unsanitized_only
def test_a_job_inside_another_pools_job_is_part_of_that_one(file):
    """The two hooks are libraries of their own, and must still know of each other's jobs."""
    script = """
from ctypes import CDLL, CFUNCTYPE, c_size_t
pool, openmp = CDLL("libpthreadpool.so.0"), CDLL("libgomp.so.1")
tile = CFUNCTYPE(None)(lambda: None)
inner = CFUNCTYPE(None)(lambda: pool.pthreadpool_parallelize_1d(None, tile, None, c_size_t(4), 0))
openmp.GOMP_parallel(inner, None, 2, 0)
inner()
"""
    recorded(file, sys.executable, "-c", script)
    rows = report(file, "--by", "kernel")["rows"]
    assert sorted((row["backend"], row["jobs"]) for row in rows) == [
        ("OpenMP", 1),
        ("pthreadpool", 1),
    ]


@unsanitized_only
def test_each_copy_of_a_runtime_keeps_its_own_callers(file, tmp_path):
    """As in Python, where wheels bring their own. Each copy has its own number of threads."""
    (tmp_path / "team.c").write_text(
        "#include <omp.h>\n"
        "void choose(int n) { omp_set_num_threads(n); }\n"
        "int team(void) {\n  int n = 0;\n#pragma omp parallel\n#pragma omp single\n"
        "  n = omp_get_num_threads();\n  return n;\n}\n"
    )
    for name, compiler, binding in [("gnu", "gcc", "lazy"), ("llvm", "clang", "now")]:
        flags = ["-fopenmp", "-shared", "-fPIC", "-s", f"-Wl,-z,{binding}"]
        assert alone(compiler, *flags, "team.c", "-o", f"{name}.so", cwd=tmp_path).returncode == 0
    script = (
        "import ctypes; a, b = map(ctypes.CDLL, ['./gnu.so', './llvm.so']);"
        "a.choose(3); b.choose(5); print(a.team(), b.team())"
    )
    result = recorded(file, sys.executable, "-c", script, cwd=tmp_path)
    teams = {row["name"].split("+")[0]: len(row["threads"]) for row in result["rows"]}
    assert teams == {"gnu.so": 3, "team at llvm.so": 5}


@pytest.mark.parametrize("pool", ["GNU OpenMP", "LLVM OpenMP"])
def test_a_region_has_busy_times_only_while_those_inside_it_are_serial(file, pool):
    assert job(recorded(file, build(pool), 1), "Nested")["workers_ns"] > 0
    assert job(recorded(file, build(pool), 2), "Nested")["workers_ns"] is None


@unsanitized_only
def test_a_plugin_loaded_where_another_was_has_its_own_names(file, tmp_path):
    for name in ("alpha", "gamma"):
        source = f"volatile int n;\nvoid {name}(void) {{\n#pragma omp parallel\nn = 1;\n}}\n"
        flags = ["-fopenmp", "-shared", "-fPIC", "-xc", "-", "-o", f"{name}.so"]
        assert alone("gcc", *flags, input=source, cwd=tmp_path).returncode == 0
    script = """
import _ctypes, ctypes
ctypes.CDLL("libgomp.so.1")
for name in ("alpha", "gamma", "gamma"):
    plugin = ctypes.CDLL(f"./{name}.so")
    plugin[name]()
    _ctypes.dlclose(plugin._handle)
"""
    result = recorded(file, sys.executable, "-c", script, cwd=tmp_path)
    assert [job(result, name)["jobs"] for name in ("alpha", "gamma")] == [1, 2]
