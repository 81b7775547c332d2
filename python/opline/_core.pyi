from os import PathLike
from typing import TypedDict, type_check_only

version: str

@type_check_only
class Times(TypedDict):
    model: str
    model_hash: str
    phase: str
    runtime: str
    runtime_version: str
    complete: bool
    properties: dict[str, str]
    inputs: list[str]
    wall: bytes
    rows: list[tuple[str, str, str, str, str, bytes]]

class Selection:
    def __init__(
        self,
        model: str | None,
        phase: str | None,
        warmup: int | None,
        process: int | None,
        dims: list[str],
    ) -> None: ...

class Loaded:
    def report(self, format: str, by: str | None, depth: int, selection: Selection, /) -> str: ...
    def times(self, selection: Selection, /) -> list[Times]: ...
    def save(self, path: str | PathLike[str], /) -> None: ...

def load(
    path: str | PathLike[str],
    model: str | PathLike[str],
    optimized: str | PathLike[str],
    layer_info: str | PathLike[str],
    /,
) -> Loaded: ...
def diff(
    a: Loaded, of_a: Selection, b: Loaded, of_b: Selection, fail_on: float | None, by: str
) -> list[str]: ...
def diff_of_turns(
    rounds: list[tuple[Loaded, Loaded]], fail_on: float | None, by: str
) -> list[str]: ...
def is_model(path: str | PathLike[str], /) -> bool: ...
def sequence_inputs(path: str | PathLike[str], /) -> list[str]: ...
