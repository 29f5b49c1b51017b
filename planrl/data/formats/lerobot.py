"""Reading LeRobot's datasets, versions 2 and 3, without LeRobot."""

import io
import json
import math
import re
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
from planrl.data.formats.dataset import Dataset, check_size
from planrl.data.formats.files import check_file, read_json, read_text, reading
from planrl.errors import InputError
from planrl.extras import require


class _Entry(NamedTuple):
    """Where an episode is: its table, and for each camera a video and its start in seconds."""

    number: int
    length: int
    table: Path
    videos: dict[str, tuple[Path, float]]


def open_lerobot(root: Path) -> Dataset:
    info = read_json(root / "meta" / "info.json")
    version = str(info["codebase_version"])
    if not re.fullmatch(r"v2\.\d+|v3\.0", version):
        raise InputError(f"{root} has LeRobot's format {version}; this planrl reads v2 and v3.0")
    if any(feature["dtype"] == "video" for feature in info["features"].values()):
        require("av", extra="datasets")
    if info.get("total_episodes") == 0:
        raise InputError(f"{root} holds no episodes")

    listed = _list_v2 if version.startswith("v2") else _list_v3
    count = 0
    tasks: set[str] = set()
    for row in listed(root):
        count += 1
        tasks.update(row.get("tasks") or ())
    if count != info.get("total_episodes", count):
        raise InputError(f"{root} lists {count} of its {info['total_episodes']} episodes in meta/")
    about: dict[str, Any] = {"fps": info["fps"]}
    if len(tasks) == 1:  # Usually a sentence, which cannot be compared with a task's name.
        (task,) = tasks
        about["task" if re.fullmatch(r"[\w-]+", task) else "instruction"] = task
    if isinstance(names := info["features"]["action"].get("names"), dict):
        names = next(iter(names.values()), None)
    if names:
        about["action_names"] = names

    def read(notes: set[str]) -> Iterator[Episode]:
        entries = (_locate(root, info, row) for row in listed(root))
        for path, in_file in groupby(entries, lambda entry: entry.table):
            tables = _tables(path)
            for entry in in_file:
                where = f"episode {entry.number} of {root}"
                check_size(where, entry.length, entry.length * _row_bytes(info))
                table = next((rows for number, rows in tables if number == entry.number), None)
                if (found := 0 if table is None else len(table)) != entry.length:
                    raise InputError(f"{path} has {found} of the {entry.length} rows of {where}")
                yield _episode(where, info, entry, table, notes)

    return Dataset(root, f"LeRobot {version}", count, read, about)


def _list_v2(root: Path) -> Iterator[dict[str, Any]]:
    path = root / "meta" / "episodes.jsonl"
    with reading(path):
        yield from (json.loads(line) for line in read_text(path).split("\n") if line.strip())


def _list_v3(root: Path) -> Iterator[dict[str, Any]]:
    for path in sorted((root / "meta" / "episodes").rglob("[!.]*.parquet")):
        check_file(path)
        with reading(path), parquet.ParquetFile(path) as file:
            columns = [name for name in file.schema_arrow.names if not name.startswith("stats/")]
            for batch in file.iter_batches(256, columns=columns, use_threads=False):
                yield from batch.to_pylist()


def _locate(root: Path, info: dict[str, Any], row: dict[str, Any]) -> _Entry:
    number = row["episode_index"]

    def file(template: str, prefix: str, key: str = "") -> Path:
        fields = {"episode_index": number, "video_key": key}
        if info["codebase_version"].startswith("v2"):
            fields["episode_chunk"] = number // info["chunks_size"]
        else:
            fields |= {name: row[f"{prefix}/{name}"] for name in ("chunk_index", "file_index")}
        # `str.format` would let a template read attributes, or pad a number to gigabytes.
        name = re.sub(
            r"\{(\w+)(?::(\d{0,2}d))?\}",
            lambda match: format(fields[match[1]], match[2] or ""),
            info[template],
        )
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise InputError(f"{template} in {root}/meta/info.json leads outside it, to {name}")
        return root / name

    videos = {
        key: (file("video_path", f"videos/{key}", key), row.get(f"videos/{key}/from_timestamp", 0))
        for key, feature in info["features"].items()
        if feature["dtype"] == "video"
    }
    return _Entry(number, row["length"], file("data_path", "data"), videos)


def _row_bytes(info: dict[str, Any]) -> int:
    return sum(
        math.prod(feature["shape"]) * (1 if feature["dtype"] in ("image", "video") else 8)
        for feature in info["features"].values()
    )


def _tables(path: Path) -> Iterator[tuple[int, pa.Table]]:
    """Yield a Parquet file's episodes by number, without holding the whole file."""

    def pieces(file: parquet.ParquetFile) -> Iterator[tuple[int, pa.RecordBatch]]:
        # Asked for all its row groups at once, Arrow keeps those that it has finished with.
        for group in range(file.num_row_groups):
            for batch in file.iter_batches(64, row_groups=[group], use_threads=False):
                numbers = batch["episode_index"].to_numpy()
                edges = [0, *np.flatnonzero(np.diff(numbers)) + 1, len(numbers)]
                yield from ((int(numbers[low]), batch[low:high]) for low, high in pairwise(edges))

    check_file(path)
    with reading(path), parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
        for number, run in groupby(pieces(file), itemgetter(0)):
            yield number, pa.Table.from_batches([piece for _, piece in run])


def _episode(
    where: str, info: dict[str, Any], entry: _Entry, table: pa.Table, notes: set[str]
) -> Episode:
    def column(key: str) -> np.ndarray:
        return np.array(table[key].to_pylist(), info["features"][key]["dtype"])

    observations = {}
    for key, feature in info["features"].items():
        if feature["dtype"] == "video":
            from planrl.data.formats.video import read_frames

            path, start = entry.videos[key]
            times = start + column("timestamp").astype(float).ravel()
            observations[key] = read_frames(path, times, info["fps"])
        elif feature["dtype"] == "image":
            observations[key] = _pictures(f"{key} in {where}", table[key].to_pylist())
        elif key.startswith("observation") and feature["dtype"] != "string":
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
    pictures = [Image.open(io.BytesIO(cell["bytes"]), formats=("PNG", "JPEG")) for cell in cells]
    check_size(what, len(cells), sum(3 * math.prod(picture.size) for picture in pictures))
    return np.stack([np.asarray(picture.convert("RGB")) for picture in pictures])
