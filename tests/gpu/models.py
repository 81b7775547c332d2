"""Runs a small transformer on the GPU, and prints what it measured as JSON.

models.py eager|compiled|graph plain|profiled
"""

import contextlib
import json
import statistics
import sys
import time

import torch
from torch.profiler import ProfilerActivity, profile, record_function
from torch_models import Encoder

RUNS = 200
form, is_profiled = sys.argv[1], sys.argv[2] == "profiled"
model = Encoder(1024, 4).eval().cuda().half()
x = torch.randn(8, 256, 1024, device="cuda", dtype=torch.half)


def as_graph():
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        model(x)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        output = model(x)
    return lambda _: graph.replay() or output


def mark_modules():
    """torch.profiler has a module's device time only if that is a range."""
    ranges = []
    for name, module in model.named_modules():
        if name:
            module.register_forward_pre_hook(
                lambda *_, name=name: ranges.append(record_function(name).__enter__())
            )
            module.register_forward_hook(lambda *_: ranges.pop().__exit__(None, None, None))
    return {name for name, _ in model.named_modules()}


def median_latency(call):
    times = []
    for _ in range(RUNS):
        begin = time.perf_counter_ns()
        call(x)
        torch.cuda.synchronize()
        times.append(time.perf_counter_ns() - begin)
    return statistics.median(times)


def profiler():
    return profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA])


call = {"eager": lambda: model, "compiled": lambda: torch.compile(model), "graph": as_graph}[form]()
median_latency(call)
with profiler() if is_profiled else contextlib.nullcontext() as seen:
    result = {"latency_ns": median_latency(call)}
if is_profiled:
    kernels = [event for event in seen.events() if event.device_type.name == "CUDA"]
    result["kernels"] = len(kernels)
    result["device_ns"] = {"": 1000 * sum(one.device_time_total for one in kernels) / RUNS}
if is_profiled and form == "eager":
    names = mark_modules()
    with profiler() as seen:
        median_latency(call)
    times = result["device_ns"]
    for event in seen.events():
        if event.name in names and event.device_type.name == "CPU" and event.device_time_total:
            times[event.name] = times.get(event.name, 0) + 1000 * event.device_time_total / RUNS
result["output"] = call(x).float().sum().item()
print(json.dumps(result))
