"""Saves ResNet-18 as resnet18.pt2, for PyTorch, and as resnet18.onnx."""

import timm
import torch

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
inputs = (torch.zeros(1, 3, 224, 224),)
torch.export.save(torch.export.export(model, inputs), "resnet18.pt2")
torch.onnx.export(model, inputs, "resnet18.onnx", verbose=False)
