"""Published models, against PyTorch's own count of their FLOPs."""

import pytest
from harness import report
from torch_host import run_recorded, share_of

pytestmark = pytest.mark.pytorch

TOKENS = "dict(input_ids=torch.arange(24)[None], use_cache=False)"
MODELS = {
    "resnet": (
        "timm.create_model('resnet18.a1_in1k', pretrained=True)",
        "dict(x=torch.ones(1, 3, 224, 224))",
    ),
    "vit": (
        "load(ViTForImageClassification, 'google/vit-base-patch16-224')",
        "dict(pixel_values=torch.ones(1, 3, 224, 224))",
    ),
    "distilgpt2": ("load(AutoModelForCausalLM, 'distilbert/distilgpt2')", TOKENS),
    "smollm2": ("load(AutoModelForCausalLM, 'HuggingFaceTB/SmolLM2-135M-Instruct')", TOKENS),
    "whisper": (
        "load(WhisperForConditionalGeneration, 'openai/whisper-tiny')",
        "dict(input_features=torch.ones(1, 80, 3000), "
        "decoder_input_ids=torch.arange(8)[None], use_cache=False)",
    ),
}
LOAD = """
import timm
from transformers import AutoModelForCausalLM, ViTForImageClassification
from transformers import WhisperForConditionalGeneration
load = lambda kind, name: kind.from_pretrained(name, dtype=torch.float32)
model, inputs = {}.eval(), {}
"""
PRODUCTS = {"aten::addmm", "aten::conv1d", "aten::conv2d", "aten::linear", "aten::matmul"}


@pytest.mark.parametrize("name", MODELS)
def test_time_lies_in_modules_and_flops_agree(file, name):
    body = """
from torch.utils.flop_counter import FlopCounterMode
model(**inputs)
with FlopCounterMode(display=False) as counter:
    model(**inputs)
counts = counter.get_flop_counts()["Global"]
print(sum(count for operator, count in counts.items() if "attention" not in str(operator)))
"""
    expected = int(run_recorded(file, LOAD.format(*MODELS[name]) + body))
    result = report(file, "--warmup", 1)
    assert result["accounting"]["unmapped_ns"] == 0
    assert share_of(result, lambda row: row["layers"][0]["module"]) > 0.9
    flops = sum(row["flops"] for row in result["rows"] if row["type"] in PRODUCTS)
    assert flops == pytest.approx(expected, rel=0.01)


def test_generate_is_a_run_for_each_token(file):
    body = "model.generate(inputs['input_ids'], max_new_tokens=9, min_new_tokens=9)"
    run_recorded(file, LOAD.format(*MODELS["distilgpt2"]) + body)
    tokens = {rate["phase"]: rate["tokens"] for rate in report(file)["tokens"]}
    assert tokens == {"prefill": 24, "decode": 8}
    result = report(file, "--phase", "decode")
    rows = {row["name"]: row for row in result["rows"]}
    assert result["runs"]["count"] == 8
    assert rows["lm_head/linear"]["flops"] == 2 * 768 * 50257
    attention = rows["transformer.h.5.attn/scaled_dot_product_attention"]
    assert attention["flops"] == 28.5 * (4 * 768 + 5 * 12)
