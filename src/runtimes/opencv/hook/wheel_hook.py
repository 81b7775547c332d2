"""Records the networks of OpenCV's wheel by their getPerfProfile. wheel.cc runs it.

CONTEXT is the compiled module, which has just been initialized.
"""

from __future__ import annotations

import ctypes
import functools
import os
import re
import time
import weakref
from ctypes import c_bool, c_char_p, c_double, c_int64, c_size_t, c_uint32, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from import_hook import CONTEXT, hide_frame, native

    Function = Callable[..., Any]

cv2 = ctypes.cast(CONTEXT, ctypes.py_object).value

warn = native("opline_warn", None, c_uint32, c_char_p)
is_recording = native("opline_is_recording", ctypes.c_int)
begin_run = native("opline_run_begin", None, c_uint32, c_uint32, c_uint32)
fail_run = native("opline_run_fail", None, c_uint32)
remove_model = native("opline_remove_model", None, c_uint32)
read_source = native("opline_opencv_read", c_void_p, c_char_p, c_void_p, c_size_t, c_bool)
forget_source = native("opline_opencv_forget", None, c_void_p)
add_model = native("opline_opencv_add_model", c_uint32, c_void_p, c_char_p)
add_layer = native("opline_opencv_add_layer", c_uint32, c_uint32, c_uint32, c_char_p, c_char_p)
add_step = native(
    "opline_opencv_add_step", c_uint32, c_uint32, c_char_p, c_char_p, c_void_p, c_size_t
)
report = native(
    "opline_opencv_report",
    c_bool,
    *(c_uint32, c_int64, c_int64, c_void_p, c_size_t, c_char_p, c_double),
)


def fusions_of_old_engine(dump: str) -> dict[str, list[str]]:
    """The layers that each layer took over. The drawing has one box for all of them."""
    boxes = re.findall(r'^\s*"cluster_\d+" \[label="\{(.*)\}"', dump, re.MULTILINE)
    members = [[part.partition("\\n")[0] for part in box.split(" | ")] for box in boxes]
    return {names[0]: names[1:] for names in members if len(names) > 1}


def outputs_of_new_engine(dump: str) -> list[str]:
    """The first output of each operation of the main graph. Those of subgraphs come after them."""
    operations = re.split(r"^ {9}// op #\d+$", dump, flags=re.MULTILINE)[1:]
    found = [
        re.search(r'^ {12}outputs: \[\s*"(.*?)",? //', one, re.MULTILINE) for one in operations
    ]
    return [one[1] if one else "" for one in found]


class Model:
    """A network with one set of fusions. Without steps, only its runs are timed."""

    def __init__(self, source: int | None) -> None:
        self.id = add_model(source, cv2.__version__.encode())
        self.steps = (c_uint32 * 0)()
        weakref.finalize(self, remove_model, self.id).atexit = False

    def describe(self, net: Any, names: tuple[str, ...], ticks: Any, is_onnx: bool) -> None:
        dump = net.dump()
        fused, outputs = fusions_of_old_engine(dump), outputs_of_new_engine(dump)
        is_new = "main_graph:" in dump
        if is_new and not 0 < len(outputs) <= len(names):
            raise ValueError("its graph cannot be read")
        # An operation with a subgraph has the time of all that is in it.
        names = names[: len(outputs)] if is_new else names
        types = [net.getLayer(index if is_new else index + 1).type for index in range(len(names))]
        layers = {}
        for index, (name, kind) in enumerate(zip(names, types)):  # noqa: B905 - Python 3.8
            if is_new and kind == "TransformLayout":
                continue
            # The new engine keeps a fusion's first name, and the linker goes by its last tensor.
            known_as = f"onnx_node_output_0!{outputs[index]}" if is_new and is_onnx else name
            layers[name] = add_layer(self.id, index, known_as.encode(), kind.encode())
        steps = (c_uint32 * len(names))()
        for index, name in enumerate(names):
            if is_new or ticks[index] > 0:
                own = [layers[one] for one in (name, *fused.get(name, ())) if one in layers]
                ids = (c_uint32 * len(own))(*own)
                steps[index] = add_step(
                    self.id, name.encode(), types[index].encode(), ids, len(own)
                )
        self.steps = steps


class Network:
    """What we know of a cv2.dnn.Net."""

    def __init__(self, source: int | None = None, is_onnx: bool = False) -> None:
        self.source, self.is_onnx = source, is_onnx
        self.settings = {"setPreferableBackend": 0, "setPreferableTarget": 0}
        self.models: dict[Any, Model] = {}
        self.latest: Model | None = None
        weakref.finalize(self, forget_source, source).atexit = False

    def without_steps(self, why: str) -> Model:
        if why not in self.models:
            self.models[why] = Model(self.source)
            warn(self.models[why].id, f"its runs have no steps: {why}".encode(errors="replace"))
        return self.models[why]

    def profile(self, net: Any) -> tuple[Model, bytes]:
        backend, target = self.settings.values()
        if target != cv2.dnn.DNN_TARGET_CPU or backend not in (0, cv2.dnn.DNN_BACKEND_OPENCV):
            raise ValueError("OpenCV's wheel times layers only on its own backend, on the CPU")
        names, ticks = net.getLayerNames(), net.getPerfProfile()[1].ravel()
        if len(names) != len(ticks) or ticks.dtype != float:
            raise ValueError("OpenCV's profile does not list its layers")
        # Before version 5, fusions depend on the outputs that the program asks for.
        key = names, (ticks > 0).tobytes() if cv2.__version__.startswith("4.") else None
        if key not in self.models:
            self.models[key] = model = Model(self.source)
            try:
                model.describe(net, names, ticks, self.is_onnx)
            except Exception as error:
                warn(model.id, f"its runs have no steps: {error}".encode(errors="replace"))
        return self.models[key], ticks.tobytes()

    def record(self, net: Any, begin: int, end: int) -> None:
        try:
            model, ticks = self.profile(net)
            scale = 1e9 / cv2.getTickFrequency()
            if not report(model.id, begin, end, model.steps, len(model.steps), ticks, scale):
                raise ValueError("OpenCV's times of layers add up to more than the run")
        except Exception as error:  # No failure of ours may reach the program.
            model = self.without_steps(str(error))
            report(model.id, begin, end, None, 0, None, 0)
        self.latest = model


# By address, as a Net has no weak references. One that is read takes the place of a dead one.
networks: dict[int, Network] = {}


def network_of(net: Any) -> Network:
    return networks.get(id(net)) or networks.setdefault(id(net), Network())


def running(real: Function) -> Function:
    @functools.wraps(real)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        begin = time.monotonic_ns()
        try:
            result = real(*arguments, **keywords)
        except BaseException as error:
            known = networks.get(id(arguments[0])) if arguments else None
            if known and known.latest:
                begin_run(known.latest.id, 0, 0)
                fail_run(known.latest.id)
            hide_frame(error)
            raise
        end = time.monotonic_ns()
        if is_recording():
            network_of(arguments[0]).record(arguments[0], begin, end)
        return result

    return wrapper


def followed_by(real: Function, note: Callable[[Any, list[Any]], None]) -> Function:
    """`note` is given the result and all the arguments."""

    @functools.wraps(real)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        try:
            result = real(*arguments, **keywords)
        except BaseException as error:
            hide_frame(error)
            raise
        try:
            note(result, [*arguments, *keywords.values()])
        except Exception as error:
            warn(0, f"a call of OpenCV's was not understood: {error!r}".encode(errors="replace"))
        return result

    return wrapper


def note_source(reader: str, net: Any, arguments: list[Any]) -> None:
    networks.pop(id(net), None)
    buffers = [one for one in arguments if hasattr(one, "nbytes") or isinstance(one, bytes)]
    texts = [os.fsencode(one) for one in arguments if isinstance(one, (str, os.PathLike))]
    is_onnx = reader.endswith("ONNX") or any(one.lower().endswith(b"onnx") for one in texts)
    if buffers:
        # It has no address to give until it is an array. The wheel needs NumPy.
        content = __import__("numpy").frombuffer(buffers[0], "uint8")
        source = read_source(None, content.ctypes.data, content.size, is_onnx)
    else:
        source = read_source(texts[0], None, 0, is_onnx) if texts else None
    networks[id(net)] = Network(source, is_onnx)


def note_setting(name: str, _result: None, arguments: list[Any]) -> None:
    network_of(arguments[0]).settings[name] = int(arguments[1])


def install(dnn: Any) -> None:
    changes = [(dnn.Net, name, running(getattr(dnn.Net, name))) for name in RUNS]
    for name in ("setPreferableBackend", "setPreferableTarget"):
        note = functools.partial(note_setting, name)
        changes.append((dnn.Net, name, followed_by(getattr(dnn.Net, name), note)))
    for name in [name for name in vars(dnn) if name.startswith("readNet")]:
        note = functools.partial(note_source, name)
        changes.append((dnn, name, followed_by(getattr(dnn, name), note)))
    for owner, name, wrapper in changes:
        setattr(owner, name, wrapper)


RUNS = ("forward", "forwardAndRetrieve")

if hasattr(cv2, "dnn"):
    try:
        install(cv2.dnn)
    except (AttributeError, TypeError) as error:
        warn(0, f"the networks of this OpenCV's Python module are not recorded: {error}".encode())
