"""The table that docs/python.md describes: one row for each layer in each run."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING

from opline import _core

if TYPE_CHECKING:
    import pyarrow

TAG = "tag."


def digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]


def when_recorded(times: _core.Times, path: Path) -> datetime:
    if text := times.about["properties"].get("recorded_at"):
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z")
    return datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)


def table_of(times: _core.Times, profile: str, started: datetime) -> pyarrow.Table:
    import numpy
    import pyarrow as pa

    properties = times.about["properties"]
    wall = numpy.frombuffer(times.wall)
    rows = times.about["rows"]
    runs = max(len(wall), 1)
    count = runs * len(rows)
    tags = [(key[len(TAG) :], value) for key, value in properties.items() if key.startswith(TAG)]
    threads = properties.get("threads", "")
    texts = {
        "profile": profile,
        "model": times.about["model"],
        "phase": times.about["phase"],
        "machine": properties.get("host"),
        "cpu": properties.get("cpu"),
        "runtime": times.about["runtime"],
        "runtime_version": times.about["runtime_version"],
    }
    constants = {name: pa.scalar(text or None, pa.string()) for name, text in texts.items()} | {
        "threads": pa.scalar(int(threads) if threads.isdecimal() else None, pa.int32()),
        "recorded_at": pa.scalar(started, pa.timestamp("ms", "UTC")),
        "complete": pa.scalar(times.about["complete"]),
        "tags": pa.scalar(tags, pa.map_(pa.string(), pa.string())),
    }
    columns = {name: pa.repeat(value, count) for name, value in constants.items()}
    positions = numpy.repeat(numpy.arange(len(rows)), runs)
    for place, name in enumerate(("layer_id", "layer", "type", "kind", "backend")):
        columns[name] = pa.array([row[place] or None for row in rows], pa.string()).take(positions)
    for name, values in (("run", numpy.arange(len(wall))), ("wall_ns", wall)):
        known = numpy.tile(values.astype("int64"), len(rows))
        columns[name] = pa.array(known) if len(wall) else pa.nulls(count, pa.int64())
    inputs = pa.array([text or None for text in times.about["inputs"]], pa.string())
    columns["inputs"] = inputs.take(numpy.tile(numpy.arange(runs), len(rows)))
    columns["time_ns"] = pa.array(numpy.frombuffer(times.rows).round().astype("int64"))
    return pa.table(columns)


def to_parquet(paths: Iterable[str | os.PathLike[str]], directory: str | os.PathLike[str]) -> None:
    """Adds profiles to the table in `directory`. One that is there already is written anew."""
    import pyarrow.parquet

    for path in map(Path, [paths] if isinstance(paths, (str, os.PathLike)) else paths):
        loaded = _core.Loaded(path)
        profile = digest_of(path)
        for position, times in enumerate(loaded.times()):
            started = when_recorded(times, path)
            partition = Path(
                directory, f"model_hash={times.about['model_hash']}", f"date={started.date()}"
            )
            partition.mkdir(parents=True, exist_ok=True)
            # Readers pass over a name that begins with a dot, so they never see half a file.
            name = f"{profile}-{position}.parquet"
            unfinished = partition / f".{name}.{os.getpid()}"
            pyarrow.parquet.write_table(
                table_of(times, profile, started), unfinished, compression="zstd"
            )
            unfinished.replace(partition / name)
            # Another tool's profile is dated by its file, and a copy has another date.
            for earlier in partition.parent.glob(f"date=*/{name}"):
                if earlier.parent != partition:
                    earlier.unlink()
