"""Each finding fires on a model with its fault, and not once that is repaired."""

import numpy as np
from builder import Net
from decoder_builder import Decoder, cross_attention
from harness import opline, report, run
from onnx import helper
from onnxruntime.quantization import quantize_dynamic


def ids(result):
    return {finding["id"] for finding in result["findings"]}


def findings(model, prompt, decode):
    file = model.with_suffix(".opline")
    tokens = ["--prompt-tokens", prompt, "--decode-tokens", decode]
    opline("run", model, *tokens, "--runs", 3, "--warmup", 1, "--threads", 1, "-o", file)
    return ids(report(file))


def test_logits_for_every_position(path):
    for keeps_last in (False, True):
        found = findings(Decoder(vocabulary=20_000, keeps_last=keeps_last).save(path), 64, 2)
        assert ("logits-for-every-position" in found) != keeps_last


def test_unfused_attention_and_a_cache_that_is_copied(path):
    faults = {"unfused-attention", "cache-copy"}
    assert faults <= findings(Decoder().save(path), 1024, 8)
    assert faults.isdisjoint(findings(Decoder(is_fused=True).save(path), 1024, 8))


def test_decode_that_is_bound_by_its_weights(path):
    Decoder(width=512, vocabulary=20_000).save(path)
    assert "weight-bound-decode" in findings(path, 2, 8)
    quantize_dynamic(path, path, extra_options={"DefaultTensorType": 1})
    assert "weight-bound-decode" not in findings(path, 2, 8)


def test_work_on_an_input_that_does_not_change(python, path):
    body = """
        session = ort.InferenceSession(path, options)
        feed = {one.name: np.ones(one.shape, "f4") for one in session.get_inputs()[1:]}
        for length in range(1, 12):
            session.run(None, feed | {"input_ids": np.ones((1, length), int)})
    """
    result = python(cross_attention(path, projects=True), body)
    (finding,) = [one for one in result["findings"] if one["id"] == "repeated-work"]
    assert "'audio'" in finding["message"]
    assert "repeated-work" not in ids(python(cross_attention(path, projects=False), body))


def test_a_model_far_below_the_peak(path):
    def matmul(dtype):
        net = Net(x=([512, 512], helper.np_dtype_to_tensor_dtype(np.dtype(dtype))))
        output = net.op("MatMul", "product", "x", net.constant(np.ones((512, 512)), dtype))
        return net.save(path, helper.make_empty_tensor_value_info(output))

    assert "far-below-peak" in ids(run(matmul(np.int64)))
    assert "far-below-peak" not in ids(run(matmul(np.float32), runs=20))
