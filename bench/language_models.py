"""What `opline record` adds to a decode in which every run has new shapes.

language_models.py OPLINE PYTHON SCRATCH

PYTHON has PyTorch and Transformers. A recorded and an unrecorded process take turns on one core, as
in program_overhead.py.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

from program_overhead import ratio_of_pair

PAIRS = 5
LOAD = """
import statistics, sys, time, torch, transformers
torch.set_num_threads(1)
torch.set_grad_enabled(False)
model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
"""
EXPORT = """
class Flat(torch.nn.Module):
    def forward(self, ids, mask, *past):
        cache = transformers.DynamicCache()
        for i in range(6):
            cache.update(past[2 * i], past[2 * i + 1], i)
        out = self.model(input_ids=ids, attention_mask=mask, past_key_values=cache)
        return out.logits, *(t for one in cache.layers for t in (one.keys, one.values))
flat = Flat()
flat.model = model
names = [f"{i}.{part}" for i in range(6) for part in ("key", "value")]
free = torch.export.Dim.DYNAMIC
past = [torch.ones(1, 12, 5, 64) for _ in names]
example = torch.ones(1, 3).long(), torch.ones(1, 8).long(), *past
torch.onnx.export(flat.eval(), example, sys.argv[1], verbose=False,
    dynamic_shapes=({1: free}, {1: free}, ({2: free},) * 12),
    input_names=["input_ids", "attention_mask", *("past_key_values." + n for n in names)],
    output_names=["logits", *("present." + n for n in names)])
"""
IN_PYTORCH = """
cache = transformers.DynamicCache()
def decode():
    model(input_ids=torch.ones(1, 1).long(), past_key_values=cache)
"""
IN_ONNX_RUNTIME = """
import statistics, sys, time, numpy as np, onnxruntime as ort
options = ort.SessionOptions()
options.intra_op_num_threads = 1
session = ort.InferenceSession(sys.argv[1], options)
caches = session.get_inputs()[2:]
def forget():
    global past
    past = [np.zeros((1, one.shape[1], 0, one.shape[3]), "f") for one in caches]
def decode():
    mask = np.ones((1, past[0].shape[2] + 1), int)
    feed = {"input_ids": np.ones((1, 1), int), "attention_mask": mask}
    past[:] = session.run(None, feed | {one.name: t for one, t in zip(caches, past)})[1:]
forget()
"""
TIMED = """
for line in sys.stdin:
    times = []
    for _ in range(int(line)):
        begin = time.perf_counter_ns()
        decode()
        times.append(time.perf_counter_ns() - begin)
    print(statistics.median(times), flush=True)
"""
LONG = """
for token in range(1, 100_001):
    decode()
    if token % 2000 == 0:
        forget()
    if token in (20_000, 100_000):
        print(next(line.split()[1] for line in open("/proc/self/status") if "RssAnon" in line))
"""
TINY = "import sys, decoder_builder as d; d.Decoder(width=16).save(sys.argv[1])"


def main(opline: str, python: str, scratch: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "tests/e2e")
    model, tiny = f"{scratch}/distilgpt2.onnx", f"{scratch}/tiny_decoder.onnx"
    subprocess.run([python, "-c", LOAD + EXPORT, model], check=True)
    subprocess.run([python, "-c", TINY, tiny], check=True)
    recorder = [opline, "record", "-o", os.devnull, "--format", "json", "--top", "1", "--"]
    for title, script, path in (
        ("distilgpt2 in ONNX Runtime (target 1.10)", IN_ONNX_RUNTIME, model),
        ("distilgpt2 in PyTorch (target 1.10)", LOAD + IN_PYTORCH, model),
        ("Three blocks of width 16 in ONNX Runtime", IN_ONNX_RUNTIME, tiny),
    ):
        program = [python, "-c", script + TIMED, path]
        ratios = [ratio_of_pair(recorder, program, '"decode"') for _ in range(PAIRS)]
        print(f"  {title}: {statistics.median(ratios):.3f}, {min(ratios):.3f} to {max(ratios):.3f}")
    for title, command in (("recorded", recorder), ("alone", [])):
        program = [*command, python, "-c", IN_ONNX_RUNTIME + LONG, tiny]
        result = subprocess.run(program, capture_output=True, check=True)
        early, late = (int(word) / 1024 for word in result.stdout.split())
        print(f"  Memory after 20,000 and 100,000 tokens, {title}: {early:.1f} and {late:.1f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
