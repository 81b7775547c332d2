"""Predicts the token after a prompt with distilgpt2. With --last-only, it makes no other logits."""

import sys

import torch
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
prompt = torch.arange(128)[None]
with torch.inference_mode():
    for _ in range(30):
        logits = model(prompt, logits_to_keep=1 if "--last-only" in sys.argv else 0).logits
print(int(logits[0, -1].argmax()))
