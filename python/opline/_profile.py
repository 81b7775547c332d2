"""Profiles and their differences. All of the analysis is the C++ core's."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from opline import _core

if TYPE_CHECKING:
    import pandas
    import pyarrow

    Path = str | os.PathLike[str]

# A row's keys that hold one value, by their type in a table.
TEXTS = ("id", "name", "type", "backend", "kind", "link", "bound")
COUNTS = ("calls", "total_ns", "host_ns", "wait_ns", "device_ns")
AMOUNTS = ("flops", "bytes", "parameters", "flops_per_second", "bytes_per_second", "headroom_ns")
PER_RUN = ("mean_ns", "median_ns", "min_ns", "max_ns", "stddev_ns", "p90_ns", "p99_ns")


def framed(page: str) -> str:
    """The page has a style and a script of its own, so a notebook gets it in a frame."""
    style = "width:100%;height:720px;border:0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


class Profile:
    """A recording or another tool's profile. It comes from `run`, `load` or `record`."""

    def __init__(self, loaded: _core.Loaded, selection: _core.Selection | None = None) -> None:
        self._loaded = loaded
        self._selection = _core.Selection() if selection is None else selection

    def select(
        self,
        *,
        model: str | None = None,
        phase: str | None = None,
        warmup: int | None = None,
        process: int | None = None,
        dims: Mapping[str, int | tuple[int, int]] | None = None,
    ) -> Profile:
        """The whole profile, as with --select-model, --phase, --warmup, --process and --dim."""
        sizes = [
            f"{name}={size[0]}..{size[1]}" if isinstance(size, tuple) else f"{name}={size}"
            for name, size in (dims or {}).items()
        ]
        return Profile(self._loaded, _core.Selection(model, phase, warmup, process, sizes))

    def report(self, by: str = "layer", *, depth: int = 0) -> dict[str, Any]:
        """What --format json gives."""
        report: dict[str, Any] = json.loads(self._loaded.report("json", by, depth, self._selection))
        return report

    def rows(self, by: str = "layer", *, depth: int = 0) -> list[dict[str, Any]]:
        """The report's rows, the costliest first."""
        return list(self.report(by, depth=depth)["rows"])

    def to_arrow(self, by: str = "layer", *, depth: int = 0) -> pyarrow.Table:
        """The rows' plain values, and their statistics per run."""
        import pyarrow

        fields = [(key, pyarrow.string()) for key in TEXTS]
        fields += [(key, pyarrow.int64()) for key in (*COUNTS, *PER_RUN)]
        fields += [(key, pyarrow.float64()) for key in AMOUNTS]
        fields += [(key, pyarrow.int64()) for key in ("typical_ns", "inclusive_ns")]
        rows = self.rows(by, depth=depth)
        if by == "module":
            fields.append(("parent", pyarrow.string()))
        counters = dict.fromkeys(name for row in rows for name in row["counters"])
        fields += [(f"counters.{name}", pyarrow.float64()) for name in counters]
        for row in rows:
            row.update(row["per_run"] or {})
            row.update({f"counters.{name}": value for name, value in row["counters"].items()})
        return pyarrow.Table.from_pylist(rows, pyarrow.schema(fields))

    def to_pandas(self, by: str = "layer", *, depth: int = 0) -> pandas.DataFrame:
        frame: pandas.DataFrame = self.to_arrow(by, depth=depth).to_pandas()
        return frame

    def to_html(self) -> str:
        return self._loaded.report("html", "layer", 0, self._selection)

    def save(self, path: Path) -> None:
        """Writes all of it, whatever is selected, as a recording."""
        self._loaded.save(path)

    def __repr__(self) -> str:
        return self._loaded.report("table", None, 0, self._selection)

    def _repr_html_(self) -> str:
        return framed(self.to_html())


class Diff:
    """What changed from one profile to another. It comes from `diff`."""

    def __init__(self, as_json: str, as_table: str, as_page: str) -> None:
        self._json, self._table, self._page = as_json, as_table, as_page
        report = self.report()
        self.verdict: str = report["verdict"]
        self.ratio: float | None = report["wall"]["ratio"]
        self.failed: bool = report["failed"]
        self.gate: str | None = report["gate"]

    def report(self) -> dict[str, Any]:
        """What --format json gives."""
        report: dict[str, Any] = json.loads(self._json)
        return report

    def rows(self) -> list[dict[str, Any]]:
        """The largest change first."""
        return list(self.report()["rows"])

    def to_html(self) -> str:
        return self._page

    def __repr__(self) -> str:
        return self._table

    def _repr_html_(self) -> str:
        return framed(self._page)


def load(
    path: Path, *, model: Path = "", optimized_model: Path = "", layer_info: Path = ""
) -> Profile:
    """Reads whatever `opline report` does."""
    return Profile(_core.Loaded(path, model, optimized_model, layer_info))
