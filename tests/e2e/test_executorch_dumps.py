"""ETDumps and .pte files, without the runtime. executorch_models.py wrote the samples."""

import gzip
import re
import struct

import pytest
from harness import ROOT, opline, refused, report, row_named

pytestmark = pytest.mark.asan

SAMPLES = ROOT / "tests/e2e/samples"
DUMP, PROGRAM = SAMPLES / "small.etdp", SAMPLES / "small.pte"


def layers(result):
    return [row for row in result["rows"] if row["kind"] == "layer"]


def test_a_dump_alone_has_runs_and_operators():
    result = report(DUMP, "--warmup", 0)
    assert result["source"]["format"] == "etdump" and result["complete"]
    assert result["runs"]["count"] == 4 and result["accounting"]["unmapped_ns"] == 0
    assert row_named(result, "native_group_norm @1")["backend"] == "CPU"
    products = [row for row in layers(result) if row["type"] == "Fully Connected"]
    assert [(row["backend"], row["calls"]) for row in products] == [("XNNPACK", 4)] * 2
    assert all(row["total_ns"] % 1000 == 0 and row["flops"] is None for row in products)


def test_the_program_gives_costs_and_changes_no_time():
    result = report(DUMP, "--model", PROGRAM)
    flops = sorted(row["flops"] for row in layers(result) if re.search("conv|linear", row["type"]))
    assert flops == [240 * 4 * (2 * 16 + 1), 240 * 16 * (2 * 30 + 1), 7200 * (2 * 27 + 1)]
    assert result["accounting"] == report(DUMP)["accounting"]


def test_a_converted_dump_is_the_same(file):
    opline("export", DUMP, "--to", "opline", "-o", file)
    for flags in ([], ["--model", PROGRAM]):
        assert report(file, *flags)["rows"] == report(DUMP, *flags)["rows"]
    file.write_bytes(gzip.compress(DUMP.read_bytes()))
    assert report(file)["rows"] == report(DUMP)["rows"]


def test_runs_of_two_methods_are_two_models():
    assert len(report(SAMPLES / "methods.etdp")["models"]) == 2


def test_another_program_is_refused():
    message = refused(
        "report", SAMPLES / "methods.etdp", "--model", PROGRAM, "--select-model", "methods.etdp"
    )
    assert "is another in the .pte" in message


def test_a_damaged_dump_is_refused(file):
    whole = DUMP.read_bytes()
    for content in (whole[:12], whole[:-1], whole[:4] + struct.pack("<I", 1 << 30) + whole[8:]):
        file.write_bytes(content)
        assert "damaged or cut-off ETDump" in refused("report", file)


def test_what_follows_a_dump_is_counted(file):
    file.write_bytes(DUMP.read_bytes() * 2)
    result = report(file)
    assert not result["complete"] and "after the end of the ETDump" in result["warnings"][0]


def test_a_damaged_or_foreign_program_is_refused(tmp_path):
    whole, file = PROGRAM.read_bytes(), tmp_path / "model.pte"
    for content, message in [
        (whole[:-1], "damaged or cut-off ExecuTorch program"),
        (whole[:500], "damaged or cut-off ExecuTorch program"),
        (whole.replace(b"XN01", b"ABCD"), "damaged or cut-off ExecuTorch program"),
        (whole.replace(b"ET12", b"ET13"), "its format is ET13"),
        (DUMP.read_bytes(), "it is no ExecuTorch program"),
    ]:
        file.write_bytes(content)
        assert message in refused("run", file)
        assert message in refused("report", DUMP, "--model", file)
    assert "use 'opline run'" in refused("report", PROGRAM)


def test_only_a_pte_takes_a_second_model_and_that_is_an_etrecord(cnn, tmp_path):
    assert "has the names of its layers itself" in refused("run", cnn, "--model", PROGRAM)
    assert "is no ETRecord" in refused("run", PROGRAM, "--model", cnn)


def test_doctor_says_how_to_get_it():
    assert "pip install executorch" in opline("doctor", status=None).stdout
