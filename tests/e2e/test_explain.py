"""`opline explain`."""

import re

import pytest
from builder import Net
from decoder_builder import Decoder
from harness import opline, refused, run

HEAVY = "/body/block1/conv2"


def explained(*arguments):
    """The lines of each layer, by their labels."""
    pages = opline("explain", *arguments).stdout.strip().split("\n\n")
    return [{line[:11].strip(): line[11:] for line in page.splitlines()} for page in pages]


def test_it_tells_all_that_is_known_of_a_layer(recording):
    (lines,) = explained(recording, HEAVY)
    assert lines["Layer"] == f"{HEAVY}, Conv"
    assert "fused 4 layers: Conv +BatchNormalization +Add +Relu" in lines["Runs as"]
    assert "reads 1x32x32x32 float32" in lines["Shapes"] and "32x32x9x9" in lines["Shapes"]
    assert re.search(r"does 170 MFLOP .* of this machine's peak for arithmetic", lines["Speed"])
    assert "(measured)" in lines["Memory"] and lines["Try"]


@pytest.mark.parametrize("name", ["/body/block1/bn2", "14", "Block1/conv2"])
def test_a_fused_layer_a_number_and_a_part_of_a_name_find_it_too(recording, name):
    assert explained(recording, name) == explained(recording, HEAVY)


def test_a_fused_step_has_the_shapes_at_its_edge(path, file):
    net = Net(x=[1, 8, 30, 30])
    padded = net.op("Pad", "pad", "x", net.constant([0, 0, 1, 1, 0, 0, 1, 1]))
    net.op("Conv", "conv", padded, net.weight(4, 8, 3, 3), kernel_shape=[3, 3])
    run(net.save(path), "-o", file)
    (lines,) = explained(file, "pad")
    assert lines["Layer"] == "conv, Conv"
    assert "reads 1x8x30x30 float32." in lines["Shapes"] and "32x32" not in lines["Shapes"]


def test_a_module_gives_its_layers(recording):
    names = {lines["Layer"] for lines in explained(recording, "/body/block1")}
    assert names == {f"{HEAVY}, Conv", "/body/block1/conv1, Conv"}


def test_a_name_that_fits_none_or_many_is_refused(recording):
    assert "no layer or module" in refused("explain", recording, "nothing")
    assert "no layer or module" in refused("explain", recording, "")
    assert "give one whole name" in refused("explain", recording, "conv")


def test_without_a_layer_it_takes_three_that_differ(path, file):
    run(Decoder().save(path), "--prompt-tokens", 16, "--decode-tokens", 2, "-o", file)
    pages = explained(file)
    names = {(re.sub(r"\d+", "", lines["Layer"]), lines["Model"]) for lines in pages}
    assert len(names) == 3 and all("Try" in lines for lines in pages)
    assert any("like it in the repeated blocks" in lines["Time"] for lines in pages)
    assert "**Try:**" in opline("explain", file, "--phase", "decode", "--format", "markdown").stdout
