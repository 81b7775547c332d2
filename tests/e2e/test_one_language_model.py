"""One architecture in PyTorch, onnxruntime-genai and llama.cpp."""

import itertools
import json

import pytest
from gguf_builder import VOCABULARY, llama
from harness import conda, opline, report
from torch_host import run_alone, run_recorded

pytestmark = pytest.mark.pytorch

PROMPT, DECODE, BLOCKS, WIDTH = 24, 10, 3, 256
BUILD_MODEL = f"""
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
model = LlamaForCausalLM(LlamaConfig(
    vocab_size={VOCABULARY}, hidden_size={WIDTH}, intermediate_size={3 * WIDTH},
    num_hidden_layers={BLOCKS}, num_attention_heads=4, pad_token_id=0)).eval()
"""
EXPORT = """
import subprocess
model.save_pretrained("weights")
AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct").save_pretrained("weights")
builder = "-m onnxruntime_genai.models.builder -i weights -o genai -c cache -p fp32 -e cpu"
subprocess.run([sys.executable, *builder.split()], check=True)
"""
IN_PYTORCH = f"""
count = {DECODE} + 1
model.generate(torch.arange(3, {PROMPT} + 3)[None], min_new_tokens=count, max_new_tokens=count)
"""
IN_GENAI = f"""
import onnxruntime_genai as og
og.disable_telemetry_events()
model = og.Model("genai")
settings = og.GeneratorParams(model)
settings.set_search_options(min_length=64, max_length=64)
generator = og.Generator(model, settings)
generator.append_tokens(list(range(3, {PROMPT} + 3)))
for _ in range({DECODE} + 1):
    generator.generate_next_token()
"""


def generate(model, file, *flags):
    tokens = ["--prompt-tokens", PROMPT, "--decode-tokens", DECODE]
    opline("run", model, *tokens, "--runs", 1, "--warmup", 1, "-o", file, *flags)


def test_phases_costs_and_roles_agree(tmp_path):
    files = {name: tmp_path / f"{name}.opline" for name in ("pytorch", "genai", "folder", "llama")}
    run_alone(files["genai"], BUILD_MODEL + EXPORT)
    run_recorded(files["pytorch"], BUILD_MODEL + IN_PYTORCH)
    run_recorded(files["genai"], IN_GENAI)
    generate(tmp_path / "genai", files["folder"])
    weights = llama(tmp_path / "tiny.gguf", blocks=BLOCKS, width=WIDTH)
    generate(weights, files["llama"], "--runtime-lib", conda("llama"))
    for name, file in files.items():
        tokens = {rate["phase"]: rate["tokens"] for rate in report(file)["tokens"]}
        assert tokens == {"prefill": PROMPT, "decode": DECODE}, name
        rows = report(file, "--phase", "decode")["rows"]
        matmuls = [row for row in rows if row["type"] in ("MatMul", "MUL_MAT", "aten::linear")]
        flops = sum(row["flops"] for row in matmuls if row["parameters"])
        assert flops == 2 * (BLOCKS * 13 * WIDTH**2 + WIDTH * VOCABULARY), name
        assert "\nCostliest  " in opline("report", file).stdout
    for a, b in itertools.combinations(files.values(), 2):
        result = json.loads(opline("diff", a, b, "--by", "role", "--format", "json").stdout)
        both = {row["name"] for row in result["rows"] if row["a_rows"] and row["b_rows"]}
        assert both >= {"attention", "feed-forward", "norm", "embedding", "output"}


def test_the_first_call_after_an_encoder_is_a_prefill(file):
    body = """
        from transformers import T5Config, T5ForConditionalGeneration
        sizes = T5Config(vocab_size=64, d_model=32, num_layers=1, decoder_start_token_id=0)
        model = T5ForConditionalGeneration(sizes).eval()
        model.generate(torch.ones(1, 9).long(), min_new_tokens=6, max_new_tokens=6)
    """
    run_recorded(file, body)
    rates = report(file, "--select-model", "T5ForConditionalGeneration")["tokens"]
    assert {rate["phase"]: rate["tokens"] for rate in rates} == {"prefill": 1, "decode": 5}
