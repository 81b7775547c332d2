"""The live graph is read from private structures, which differ from one release to the next."""

import sys

import pytest
from builder import chain
from harness import ROOT, assert_well_linked, conda, report, shared
from python_host import rows

ANY_MODEL = """
    session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    types = {"tensor(float)": "f", "tensor(int64)": "q", "tensor(bool)": "?"}
    def extent(d):
        return d if isinstance(d, int) else 576 if d == "sequence" else 1
    feed = {i.name: np.full(list(map(extent, i.shape)), 16000 if i.name == "sr" else 1,
                            types[i.type]) for i in session.get_inputs()}
    for _ in range(3): session.run(None, feed)
"""
# The session that is recorded also says, in its own files, what it executed.
WITH_OWN_FILES = """
    options.enable_profiling, options.profile_file_prefix = True, "own"
    options.optimized_model_filepath = "own.onnx"
    options.log_severity_level = 3
"""


def wheel(name):
    """How to run a script on it."""
    if name == "newest":
        return {}
    place = ROOT / ".peers/wheels" / name
    if not place.exists():
        pytest.skip(f"scripts/test could not install the {name} wheel of ONNX Runtime")
    interpreter = conda("python3.8") / "bin/python" if name == "1.16" else sys.executable
    return {"env": {"PYTHONPATH": str(place)}, "interpreter": interpreter}


def shapes(result):
    return {row["id"]: [layer["outputs"] for layer in row["layers"]] for row in result["rows"]}


@pytest.mark.parametrize("release", ["1.16", "1.22", "newest"])
@pytest.mark.parametrize("name", ["", "encoder_static", "ultraface_rfb320", "silero_vad_16k_op15"])
def test_the_live_graph_gives_the_rows_of_the_runtimes_own_files(
    python, cnn, tmp_path, release, name
):
    model = shared(f"data/models/{name}.onnx") if name else cnn
    live = python(model, WITH_OWN_FILES + ANY_MODEL, **wheel(release))
    assert release == "newest" or live["source"]["runtime_version"].startswith(release)
    profile = max(tmp_path.glob("own_*.json"), key=lambda one: one.stat().st_mtime_ns)
    own = report(profile, "--model", model, "--optimized-model", tmp_path / "own.onnx")
    assert rows(live) == rows(own)
    assert_well_linked(live)
    if "silero" not in name:  # There, the profile's shapes are of one run only.
        assert shapes(live) == shapes(own)


def test_a_provider_may_write_its_compiled_model(python, path):
    body = """
        import os
        options.add_session_config_entry("ep.context_enable", "1")
        options.add_session_config_entry("ep.context_embed_mode", "1")
        session = ort.InferenceSession(path, options, providers=["OpenVINOExecutionProvider"])
        for _ in range(5): session.run(None, feed)
        assert session.get_providers()[0] == "OpenVINOExecutionProvider"
        os.remove("model_ctx.onnx")
    """
    result = python(chain("a", "b", shape=(1, 3, 32, 32)).save(path), body, **wheel("openvino"))
    assert {(row["backend"], row["calls"]) for row in result["rows"]} == {("OpenVINO", 4)}
