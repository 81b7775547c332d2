"""Small files in other tools' formats, laid out as those tools write them."""

import json


def span(category, name, begin, duration, thread=1, **arguments):
    return {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": thread} | {
        "ts": begin,
        "dur": duration,
        "args": arguments,
    }


def array(events):
    return "[\n" + ",\n".join(json.dumps(one, ensure_ascii=False) for one in events) + "\n]\n"


def chrome(name="inner"):
    def mark(phase, time, **more):
        return {"ph": phase, "pid": 1, "tid": 1, "ts": time, **more}

    return array(
        [
            {"ph": "M", "name": "thread_name", "pid": 1, "args": {"name": "main"}},
            mark("B", 10, name="outer"),
            span("", name, 20, 30),
            mark("i", 55, name="instant"),
            mark("E", 110),
            span("", "beside", 40, 5, thread=2),
        ]
    )


def onnxruntime(name="conv", runs=3, parent_names=True):
    events = [span("Session", "session_initialization", 0, 900)]
    for start in range(1000, 1000 * runs + 1, 1000):
        for node, kind, at, kernel in [(name, "Conv", 10, 300), ("relu", "Relu", 50, 20)]:
            node += "_kernel_time"
            where = {"op_name": kind, "provider": "CUDAExecutionProvider", "node_index": str(at)}
            events.append(span("Node", node, start + at, 30, **where))
            parent = {"parent_name": node} if parent_names else {}
            late = start + 100 + 10 * at
            events.append(span("Kernel", f"do{kind}", late, kernel, -1, op_name=kind, **parent))
        events.append(span("Session", "model_run", start, 900))
    return array(events)


def kineto(name="aten::linear", runs=3, old=False):
    operator, call, kernel = (
        ("Operator", "Runtime", "Kernel") if old else ("cpu_op", "cuda_runtime", "kernel")
    )
    events = []
    for run in range(runs):
        at, ticket = 1_700_000_000_000_000 + 1000 * run, 10 * run
        device = {"thread": "stream 7" if old else 7, "device": 0, "stream": 7}
        events += [
            span(operator if old else "user_annotation", f"ProfilerStep#{run}", at, 900),
            span("gpu_user_annotation", f"ProfilerStep#{run}", at + 50, 1200, 7),
            span("python_function", "/home/someone/train.py(3): forward", at + 1, 500),
            span("python_function", "nn.Module: Block_0", at + 2, 400),
            span("python_function", "nn.Module: Linear_0", at + 5, 120),
            span(operator, name, at + 10, 100),
            span(operator, "aten::addmm", at + 20, 80),
            span(call, "cudaLaunchKernel", at + 30, 5, correlation=ticket + 1),
            span(operator, "aten::item", at + 200, 150),
            span(call, "cudaStreamSynchronize", at + 210, 130, correlation=ticket + 2),
            span(call, "cudaGraphLaunch", at + 600, 5, correlation=ticket + 3),
            span(kernel, "gemm", at + 60, 250, correlation=ticket + 1, **device),
            # It runs once the next run has begun.
            span(kernel, "replayed", at + 1005, 40, correlation=ticket + 3, **device),
        ]
    head = '{"schemaVersion": 1, "host_name": "secret-host", "traceEvents": '
    return head + array(events) + ', "token": "secret-token"}\n'


def onert(name="Conv2D", runs=3):
    events = []
    for at in range(1000, 1000 * runs + 1, 1000):
        for label, backend, begin, end in [
            ("#0 model $0 subg", "", 0, 500),
            (f"@3 {name}", ", cpu", 10, 430),
            ("@1 Softmax", ", cpu", 440, 490),
        ]:
            track = {"name": label, "pid": "0", "tid": "$0 sess, #0 model $0 subg" + backend}
            place = {"session": "0", "model": "0", "subgraph": "0"}
            shape = {"input_shape_0": "shape(1 56 56 32)"} if backend else {}
            events.append(track | {"ph": "B", "ts": str(at + begin), "args": place | shape})
            events.append(track | {"ph": "E", "ts": str(at + end), "args": place})
    return '{"traceEvents": ' + array([*events, {}]) + "}\n"


TRT_FUSED = "stem.weight + QuantizeLinear_1 + Conv_2 + PWN(Sigmoid_3, PWN(Mul_4))"
TRT_COPY = f"Reformatting CopyNode for Input Tensor 0 to {TRT_FUSED}"
TRT_FOREIGN = "{ForeignNode[Add_5...Gemm_9]}"


def trtexec(name=TRT_FOREIGN):
    rows = [(TRT_COPY, 1.5), (TRT_FUSED, 25.0), (name, 10.0), ("idle", 0)]
    return array(
        [{"count": 10}]
        + [{"name": n, "timeMs": t, "averageMs": t / 10, "medianMs": t / 10} for n, t in rows]
    )


def trtexec_log(name="stem + relu", name_last=True, median=True):
    rows = [(name, 40.0), ("head", 10.0), ("Total", 50.0)]
    titles = ["Time (ms)", "Avg. Time (ms)", *["Median Time (ms)"] * median, "Time %"]
    lines = [("Layer", titles)]
    for label, total in rows:
        mean = f"{total / 100:.4f}"
        lines.append((label, [f"{total:.2f}", mean, *[mean] * median, f"{2 * total:.1f}"]))
    text = "[01/02/2026-10:00:00] [I] === Profile (100 iterations ) ===\n"
    for label, cells in lines:
        numbers = "".join(cell.rjust(18) for cell in cells)
        row = f"{numbers}   {label}" if name_last else f"{label:>30}{numbers}"
        text += f"[01/02/2026-10:00:00] [I] {row}\n"
    return text


def tflite(name="stem/conv/Relu6", separator="\t"):
    def table(rows, timings):
        titles = ["[node type]", "[first]", "[avg ms]", "[%]", "[cdf%]", "[mem KB]"]
        lines = [[*titles, "[times called]", "[Name]"]]
        lines += [[kind, 9, mean, "1%", "1%", 0, calls, label] for kind, mean, calls, label in rows]
        text = "".join(separator.join(map(str, line)) + "\n" for line in lines)
        return f"=== Run Order ===\n{text}\n=== Top by Computation Time ===\n{text}\n{timings}\n"

    rows = [("CONV_2D", "2.500", 1, f"[{name}]:0"), ("ADD", "1.5e-02", 2, "[sum]:7")]
    return (
        "INFO: STARTING!\nProfiling Info for Benchmark Initialization:\n"
        + table(
            [("AllocateTensors", 80, 1, "AllocateTensors/0")], "Timings (microseconds): count=1"
        )
        + "Operator-wise Profiling Info for Regular Benchmark Runs:\n"
        + table(
            rows, "Timings (microseconds): count=40 first=2900 min=2400 max=2900 avg=2530 std=9"
        )
    )


def openvino(name="conv1"):
    return f"""layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms)
data;Status.NOT_RUN;Parameter;unknown_I8;0.000;0.000
data_abcd_acdb_conv1;Status.EXECUTED;Reorder;jit_uni_f32;0.125;0.125
{name};Status.EXECUTED;Convolution;jit_avx2_FP32;2.375;2.375
relu1;Status.OPTIMIZED_OUT;Relu;undef;0.000;0.000
<Extra>;Status.EXECUTED;Extra;<none>;0.500;0.000
Total;;;;3.000;2.500

"""


def openvino_pc(name="conv1"):
    rows = [(name, "EXECUTED", "Convolution", 0.9), ("relu1", "NOT_RUN", "Relu", 0)]
    rows.append(("head", "EXECUTED", "FullyConnected", 0.1))
    return (
        "[ INFO ] Performance counts for 0-th infer request\n"
        + "".join(
            f"{label:<20} Status.{status:<13} layerType: {kind:<20} execType: {'jit_f32':<20} "
            f"realTime (ms): {time:<10.3f} cpuTime (ms): {time:<10.3f}\n"
            for label, status, kind, time in rows
        )
        + "Total time:     1.000 milliseconds\nTotal CPU time: 1.000 milliseconds\n"
    )


def ncnn(name="stem", runs=2):
    def line(kind, label, time, rest=""):
        return f"{kind:<24} {label:<30} {time:8.2f}ms    |{rest}\n"

    shapes = "     [ 32,  24,   3 *1] -> [ 16,  12,   2 *8]         kernel: 3 x 3"
    return (
        f"loop_count = {runs}\nnum_threads = 1\n"
        + (line("Convolution", name, 4, shapes) + line("Pooling", "pool", 1)) * runs
        + "                demo  min =    5.10  max =    5.10  avg =    5.10\n"
    )


def tensorflow(name="encoder/MatMul"):
    """On a GPU, whose kernel is in its stream and again in the one for all."""
    titles = ["/job:localhost/replica:0/task:0/device:GPU:0", "/device:GPU:0/stream:7"]
    titles += ["/device:GPU:0/stream:all", "/host:CPU"]
    events = []
    for pid, (title, duration) in enumerate(zip(titles, [20, 700, 700, 19], strict=True)):
        process = {"name": "process_name", "ph": "M", "args": {"name": f"{title} Compute"}}
        node = span("Op", "MatMul", 100 + pid, duration) | {"args": {"name": name, "op": "MatMul"}}
        events += [process | {"pid": pid}, node | {"pid": pid}]
    return '{"traceEvents": ' + array(events) + "}\n"


def acl_pretty(name="stem/conv"):
    def line(key, mean):
        spread = f"STDDEV=2.00 %, MIN={mean - 9}.0000 us, MAX={mean + 9}.0000 us"
        return f"  {key}:    AVG={mean}.0000 us, {spread}, MEDIAN={mean}.0000 us\n"

    return (
        "Version = arm_compute_version=v24.11\n"
        "CommandLine = ./net --iterations=11 --instruments=wall_clock_timer,scheduler_timer\n"
        "Iterations = 11\nRunning [0] 'Examples/net'\n"
        + line("SchedulerTimer/pool/CpuPool2dKernel #2", 40)
        + line(f"SchedulerTimer/{name}/CpuGemmAssemblyWrapperKernel/a64_hybrid #1", 500)
        + line(f"SchedulerTimer/{name}/CpuIm2ColKernel #0", 100)
        + line("Wall clock/Wall clock time", 700)
        + "Executed 1 test(s) (1 passed, 0 expected failures, 0 failed, 0 crashed, 0 disabled)\n"
    )


def nntrainer(name="conv1", runs=2):
    def row(*cells, widths=(44, 23, 23, 23, 23, 23)):
        return (
            "".join(str(cell).rjust(width) for cell, width in zip(cells, widths, strict=False))
            + "\n"
        )

    def key(text, mean, calls=runs):
        return row(text, mean, mean, mean, mean * calls, "1.00")

    memory = (30, 20, 20, 60, 10)
    rule = "=" * 80 + "\n"
    return (
        "profiled for 9000\n"
        + row("key", "avg", "min", "max", "sum", "pct")
        + rule
        + key("nn_forward", 1300, calls=1) * runs
        + key("fc:forward(fully_connected)", 300)
        + key("fully_connected", 305)
        + key(f"{name}:forward(conv2d)", 900)
        + key("conv2d", 905)
        + f"{rule}\n\n"
        + row("event", "size", "total", "info", "dur", widths=memory)
        + rule
        + row("ALLOC", 1000, 1000, "MemoryPool #0", widths=memory)
        + "Forwarding for layer: fc\n"
        + row("ALLOC", 500, 1500, "MemoryPool #1", widths=memory)
        + row("DEALLOC", 500, 1000, "MemoryPool #1", 77, widths=memory)
        + "Max Memory Size = 1500\nAverage Memory Size = 1166\n"
    )


OF_MEANS = (
    "acl_pretty",
    "nntrainer",
    "openvino",
    "openvino_pc",
    "tflite",
    "trtexec",
    "trtexec_log",
)
WRITERS = {
    writer.__name__: writer
    for writer in (
        acl_pretty,
        chrome,
        kineto,
        ncnn,
        nntrainer,
        onert,
        onnxruntime,
        openvino,
        openvino_pc,
        tensorflow,
        tflite,
        trtexec,
        trtexec_log,
    )
}
