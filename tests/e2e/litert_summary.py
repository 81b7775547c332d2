"""litert_summary.py MODEL RUNS: prints the table of LiteRT's own profiler, through its C API."""

import ctypes
import os
import sys
from pathlib import Path

import ai_edge_litert

library = ctypes.CDLL(Path(ai_edge_litert.__file__).with_name("libLiteRt.so"))
FIRST, ONE = ctypes.c_size_t(0), ctypes.c_size_t(1)


def call(name, *arguments):
    assert library[f"LiteRt{name}"](*arguments) == 0, name


def result_of(name, *arguments):
    result = ctypes.c_void_p()
    call(name, *arguments, ctypes.byref(result))
    return result


def buffer_for(side):
    tensor = result_of(f"GetSignature{side}TensorByIndex", signature, FIRST)
    tensor_type = ctypes.create_string_buffer(256)
    call("GetRankedTensorType", tensor, tensor_type)
    needs = result_of(f"GetCompiledModel{side}BufferRequirements", compiled, FIRST, FIRST)
    buffer = result_of("CreateManagedTensorBufferFromRequirements", environment, tensor_type, needs)
    call("ClearTensorBuffer", buffer)
    return ctypes.byref(buffer)


environment = result_of("CreateEnvironment", 0, None)
model = result_of("CreateModelFromFile", environment, os.fsencode(sys.argv[1]))
signature = result_of("GetModelSignature", model, FIRST)
options = result_of("CreateOptions")
call("SetOptionsHardwareAccelerators", options, 1)
setting = ctypes.create_string_buffer(b"enable_profiling = true")
never_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
extra = result_of("CreateOpaqueOptions", b"runtime_options_string", setting, never_free)
call("AddOpaqueOptions", options, extra)
compiled = result_of("CreateCompiledModel", environment, model, options)
profiler = result_of("CompiledModelGetProfiler", compiled)
buffers = ONE, buffer_for("Input"), ONE, buffer_for("Output")
for _ in range(int(sys.argv[2])):
    call("ResetProfiler", profiler)
    call("StartProfiler", profiler)
    call("RunCompiledModel", compiled, FIRST, *buffers)
    call("StopProfiler", profiler)
    summary = result_of("GetProfileSummary", profiler, compiled)
print(ctypes.string_at(summary).decode(), flush=True)
# Nothing was destroyed in order.
os._exit(0)
