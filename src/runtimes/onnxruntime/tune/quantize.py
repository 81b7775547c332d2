"""Stores a model's matmuls in int8 for `opline tune`, with the user's own ONNX Runtime."""

import importlib
import logging
import sys


def quantize(packages: str, source: str, folder: str, target: str) -> None:
    # In place of the working directory, whose files are not meant to be imported.
    sys.path[:] = [packages, *filter(None, sys.path)]
    onnx = importlib.import_module("onnx")
    quantization = importlib.import_module("onnxruntime.quantization")
    logging.disable(logging.WARNING)
    # Given a path, the quantizer would write beside it.
    model = onnx.load(source, load_external_data=False)
    onnx.load_external_data_for_model(model, folder)
    # It transposes some weights, and then trips over what the exporter noted of their shapes.
    del model.graph.value_info[:]
    quantization.quantize_dynamic(model, target, op_types_to_quantize=["MatMul"], per_channel=True)


try:
    quantize(*sys.argv[1:])
except ImportError as error:
    print(f"it needs the Python packages onnxruntime and onnx: {error}")
except Exception as error:
    print(f"the quantizer failed: {error!r}")
