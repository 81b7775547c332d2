"""Classifies an image with ResNet-18. With --channels-last, tensors are laid out as NHWC."""

import sys

import timm
import torch

layout = torch.channels_last if "--channels-last" in sys.argv else torch.contiguous_format
model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval().to(memory_format=layout)
image = torch.linspace(-1, 1, 3 * 224 * 224).reshape(1, 3, 224, 224).to(memory_format=layout)
with torch.inference_mode():
    for _ in range(100):
        scores = model(image)
print(int(scores.argmax()))
