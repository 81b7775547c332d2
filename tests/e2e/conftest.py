import functools
import os
import signal
import subprocess

import pytest

pytest.register_assert_rewrite(
    "armnn_wire", "debian", "harness", "hosts", "network", "production", "python_host", "torch_host"
)

from builder import residual_cnn, value  # noqa: E402
from harness import EXPECTED, report, run  # noqa: E402
from network import Network  # noqa: E402
from python_host import record_script, rows  # noqa: E402

# A background job inherits an ignored SIGINT, and opline would go on ignoring it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def fail_unexpected_skip(result):
    if result.skipped and os.environ.get("CI") and EXPECTED not in str(result.longrepr):
        result.outcome = "failed"
        result.longrepr = f"a skip that CI does not expect: {result.longrepr}"
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_unexpected_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_unexpected_skip((yield))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "out.opline"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def network():
    with Network() as namespace:
        yield namespace


@pytest.fixture(scope="session")
def cnn(tmp_path_factory):
    net = residual_cnn()
    output = value(net.nodes[-1].output[0], [1, 10, 32, 32])  # OpenCV insists on a shape.
    return net.save(tmp_path_factory.mktemp("cnn") / "cnn.onnx", output)


@pytest.fixture(scope="session")
def recording(cnn):
    file = cnn.with_suffix(".opline")
    run(cnn, "-o", file, runs=20)
    return file


@pytest.fixture(scope="session")
def python_rows(recording):
    return rows(report(recording))


@pytest.fixture
def python(file):
    return functools.partial(record_script, file)


@pytest.fixture(scope="session")
def german(tmp_path_factory):
    """The environment of a locale that writes 1.234,5."""
    directory = tmp_path_factory.mktemp("locales")
    subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "UTF-8", directory / "de_DE.UTF-8"], check=True
    )
    return {"LOCPATH": str(directory), "LC_ALL": "de_DE.UTF-8"}
