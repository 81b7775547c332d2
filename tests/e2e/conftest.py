import pytest

pytest.register_assert_rewrite("harness")

from builder import residual_cnn  # noqa: E402
from harness import run  # noqa: E402


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture(scope="session")
def cnn(tmp_path_factory):
    return residual_cnn().save(tmp_path_factory.mktemp("cnn") / "cnn.onnx")


@pytest.fixture(scope="session")
def recording(cnn):
    file = cnn.with_suffix(".opline")
    run(cnn, "-o", file, runs=20)
    return file
