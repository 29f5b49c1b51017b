"""Reading LeRobot's datasets, versions 2 and 3, without LeRobot."""

import io
import json
import math
import re
import warnings
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from PIL import Image
from pyarrow import parquet

from planrl.data.episode import Episode
from planrl.data.formats.columns import assemble
from planrl.data.formats.dataset import Dataset, check_count, check_size
from planrl.data.formats.files import check_file, read_text, reading
from planrl.data.formats.lerobot_info import Info, read_info
from planrl.errors import InputError
from planrl.extras import require


class _Entry(NamedTuple):
    """Where an episode is: its table, and for each camera a video and its start in seconds."""

    number: int
    length: int
    table: Path
    videos: dict[str, tuple[Path, float]]


def open_lerobot(root: Path) -> Dataset:
    info = read_info(root)
    check_count(root, info.total_episodes or 0)
    if any(feature.dtype == "video" for feature in info.features.values()):
        require("av", extra="datasets")
    if info.total_episodes == 0:
        raise InputError(f"{root} holds no episodes")

    listed = _list_v2 if info.is_v2 else _list_v3
    count = 0
    tasks: set[str] = set()
    for row in listed(root):
        check_count(root, count := count + 1)
        tasks.update(row.get("tasks") or ())
    if info.total_episodes not in (None, count):
        raise InputError(f"{root} lists {count} of its {info.total_episodes} episodes in meta/")
    about: dict[str, Any] = {"fps": info.fps}
    if len(tasks) == 1:  # Usually a sentence, which cannot be compared with a task's name.
        (task,) = tasks
        about["task" if re.fullmatch(r"[\w-]+", task) else "instruction"] = task
    if isinstance(names := info.features["action"].names, dict):
        names = next(iter(names.values()), None)
    if names:
        about["action_names"] = names

    def read(notes: set[str]) -> Iterator[Episode]:
        entries = (_locate(root, info, row) for row in listed(root))
        for path, in_file in groupby(entries, lambda entry: entry.table):
            tables = _tables(path)
            for entry in in_file:
                where = f"episode {entry.number} of {root}"
                check_size(where, entry.length, entry.length * info.row_bytes)
                table = next((rows for number, rows in tables if number == entry.number), None)
                if (found := 0 if table is None else len(table)) != entry.length:
                    raise InputError(f"{path} has {found} of the {entry.length} rows of {where}")
                yield _episode(where, info, entry, table, notes)

    return Dataset(root, f"LeRobot {info.codebase_version}", count, read, about)


def _list_v2(root: Path) -> Iterator[dict[str, Any]]:
    path = root / "meta" / "episodes.jsonl"
    with reading(path):
        yield from (json.loads(line) for line in read_text(path).split("\n") if line.strip())


def _list_v3(root: Path) -> Iterator[dict[str, Any]]:
    for path in sorted((root / "meta" / "episodes").rglob("[!.]*.parquet")):
        check_file(path)
        with reading(path), parquet.ParquetFile(path) as file:
            check_count(path, file.metadata.num_rows)
            columns = [name for name in file.schema_arrow.names if not name.startswith("stats/")]
            for batch in file.iter_batches(256, columns=columns, use_threads=False):
                yield from batch.to_pylist()


def _locate(root: Path, info: Info, row: dict[str, Any]) -> _Entry:
    number = row["episode_index"]

    def file(template: str, prefix: str, key: str = "") -> Path:
        if (pattern := getattr(info, template)) is None:
            raise InputError(f"{root}/meta/info.json: {template} is missing")
        fields = {"episode_index": number, "video_key": key}
        if info.is_v2:
            fields["episode_chunk"] = number // info.chunks_size
        else:
            fields |= {name: row[f"{prefix}/{name}"] for name in ("chunk_index", "file_index")}
        # `str.format` would let a template read attributes, or pad a number to gigabytes.
        name = re.sub(
            r"\{(\w+)(?::(\d{0,2}d))?\}",
            lambda match: format(fields[match[1]], match[2] or ""),
            pattern,
        )
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise InputError(f"{template} in {root}/meta/info.json leads outside it, to {name}")
        return root / name

    videos = {
        key: (file("video_path", f"videos/{key}", key), row.get(f"videos/{key}/from_timestamp", 0))
        for key, feature in info.features.items()
        if feature.dtype == "video"
    }
    return _Entry(number, row["length"], file("data_path", "data"), videos)


def _tables(path: Path) -> Iterator[tuple[int, pa.Table]]:
    """Yield a Parquet file's episodes by number, without holding the whole file."""

    def pieces(file: parquet.ParquetFile) -> Iterator[tuple[int, pa.RecordBatch]]:
        # Asked for all its row groups at once, Arrow keeps those that it has finished with.
        for group in range(file.num_row_groups):
            check_size(f"a row group of {path}", 0, _decoded_bytes(file.metadata.row_group(group)))
            for batch in file.iter_batches(64, row_groups=[group], use_threads=False):
                numbers = batch["episode_index"].to_numpy()
                edges = [0, *np.flatnonzero(np.diff(numbers)) + 1, len(numbers)]
                yield from ((int(numbers[low]), batch[low:high]) for low, high in pairwise(edges))

    check_file(path)
    with reading(path), parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
        for number, run in groupby(pieces(file), itemgetter(0)):
            batches, steps, size = [], 0, 0
            for _, batch in run:  # There may be more of them than `meta/` says.
                steps, size = steps + len(batch), size + batch.nbytes
                check_size(f"the start of episode {number} in {path}", steps, size)
                batches.append(batch)
            yield number, pa.Table.from_batches(batches)


def _decoded_bytes(group: parquet.RowGroupMetaData) -> int:
    """Repeated values take next to no room in a Parquet file."""
    values = sum(group.column(index).num_values for index in range(group.num_columns))
    return max(group.total_byte_size, 4 * values)


def _episode(where: str, info: Info, entry: _Entry, table: pa.Table, notes: set[str]) -> Episode:
    def column(key: str) -> np.ndarray:
        return np.array(table[key].to_pylist(), info.features[key].dtype)

    observations = {}
    for key, feature in info.features.items():
        if feature.dtype == "video":
            from planrl.data.formats.video import read_frames

            path, start = entry.videos[key]
            times = start + column("timestamp").astype(float).ravel()
            observations[key] = read_frames(path, times, info.fps)
        elif feature.dtype == "image":
            observations[key] = _pictures(f"{key} in {where}", table[key].to_pylist())
        elif key.startswith("observation") and feature.dtype != "string":
            values = column(key)
            observations[key] = values[:, None] if values.ndim == 1 else values
    rewards, success = (
        column(key) if key in table.column_names else None
        for key in ("next.reward", "next.success")
    )
    return assemble(where, observations, column("action"), rewards, success, notes)


def _pictures(what: str, cells: list[dict[str, Any]]) -> np.ndarray:
    if not all(cell["bytes"] for cell in cells):
        raise InputError(f"{what} names its pictures' files, but does not hold the pictures")
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        files = (io.BytesIO(cell["bytes"]) for cell in cells)
        pictures = [Image.open(file, formats=("PNG", "JPEG")) for file in files]
    check_size(what, len(cells), sum(3 * math.prod(picture.size) for picture in pictures))
    return np.stack([np.asarray(picture.convert("RGB")) for picture in pictures])
