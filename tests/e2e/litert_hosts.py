"""Programs that use LiteRT, for the tests and the benchmark."""

from pathlib import Path

import ai_edge_litert
from harness import ROOT
from hosts import host

WHEEL = Path(ai_edge_litert.__file__).parent


def c_program():
    return host("litert", f"-I{ROOT}/src", f"-L{WHEEL}", f"-Wl,-rpath,{WHEEL}", "-lLiteRt")


def tanh_delegate():
    return host("litert_delegate", f"-I{ROOT}/src", "-shared", "-fPIC")
