"""Writing LeRobot's format v3.0, without LeRobot. Frames are PNG, so nothing of them is lost."""

import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image
from pyarrow import parquet

from planrl.data.episode import Episode
from planrl.data.formats.columns import is_camera
from planrl.files import creating

CHUNK = 1000
DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"


def write_lerobot(root: Path, episodes: Iterable[Episode], about: Mapping[str, Any]) -> None:
    """Write a new folder. The format has no place for an episode's final observation."""
    task, fps = about.get("task") or about.get("instruction", ""), round(about.get("fps", 10))
    listed: list[dict[str, Any]] = []
    features: dict[str, Any] = {}
    moments: dict[str, _Moments] = {}
    total = 0
    with creating(root) as folder:
        for number, episode in enumerate(episodes):
            columns = _columns(episode, number, total, fps)
            for key, column in columns.items():
                features[key] = _feature(column)
                moments.setdefault(key, _Moments()).add(column)
            chunk, file = divmod(number, CHUNK)
            table = pa.table({key: _arrow(column) for key, column in columns.items()})
            _write(table, folder / DATA_PATH.format(chunk_index=chunk, file_index=file))
            listed.append(
                {"episode_index": number, "tasks": [task], "length": len(episode)}
                | {"data/chunk_index": chunk, "data/file_index": file}
                | {"dataset_from_index": total, "dataset_to_index": total + len(episode)}
                | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
            )
            total += len(episode)

        meta = folder / "meta"
        _write(pa.Table.from_pylist(listed), meta / "episodes" / "chunk-000" / "file-000.parquet")
        # LeRobot reads this table with pandas, and expects the task as its index.
        index = {"name": None, "field_name": "task", "pandas_type": "unicode"}
        pandas = {"index_columns": ["task"], "columns": [index | {"numpy_type": "object"}]}
        tasks = pa.table(
            {"task_index": [0], "task": [task]}, metadata={"pandas": json.dumps(pandas)}
        )
        _write(tasks, meta / "tasks.parquet")
        info = {"codebase_version": "v3.0", "robot_type": None, "fps": fps, "features": features}
        info |= {"total_episodes": len(listed), "total_frames": total, "total_tasks": 1}
        info |= {"chunks_size": CHUNK, "data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
        info |= {
            "splits": {"train": f"0:{len(listed)}"},
            "data_path": DATA_PATH,
            "video_path": None,
        }
        (meta / "info.json").write_text(json.dumps(info, indent=2))
        stats = {key: moment.summary() for key, moment in moments.items()}
        (meta / "stats.json").write_text(json.dumps(stats, indent=2))


def _columns(episode: Episode, number: int, first_row: int, fps: int) -> dict[str, np.ndarray]:
    steps, columns = np.arange(len(episode)), {}
    for key, column in episode.observations.items():
        if not key.startswith("observation."):
            name = "state" if key == "proprio" else key
            key = f"observation.{'images.' * is_camera(column)}{name}"
        columns[key] = column[:-1]
    return columns | {
        "action": episode.actions,
        "next.reward": episode.rewards,
        "next.done": steps == steps[-1],
        "timestamp": (steps / fps).astype(np.float32),
        "frame_index": steps,
        "episode_index": np.full_like(steps, number),
        "index": first_row + steps,
        "task_index": np.zeros_like(steps),
    }


def _feature(column: np.ndarray) -> dict[str, Any]:
    if is_camera(column):
        return {
            "dtype": "image",
            "shape": column.shape[1:],
            "names": ["height", "width", "channel"],
        }
    return {"dtype": column.dtype.name, "shape": column.shape[1:] or (1,), "names": None}


def _arrow(column: np.ndarray) -> pa.Array:
    if is_camera(column):
        kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
        return pa.array([{"bytes": _png(frame)} for frame in column], kind)
    array = pa.array(column.ravel())
    for size in () if column.shape[1:] == (1,) else column.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def _png(frame: np.ndarray) -> bytes:
    content = io.BytesIO()
    Image.fromarray(frame).save(content, "PNG")
    return content.getvalue()


def _write(table: pa.Table, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table, path)


class _Moments:
    """The statistics that LeRobot normalises a column by. Frames' are by channel, in [0, 1]."""

    def __init__(self) -> None:
        self.rows = 0
        self.sum: Any = 0
        self.squares: Any = 0
        self.low: Any = np.inf
        self.high: Any = -np.inf

    def add(self, column: np.ndarray) -> None:
        for row in column:
            values = (
                row.reshape(-1, 3, 1, 1) / 255 if is_camera(column) else np.atleast_1d(row)[None]
            )
            values = values.astype(float)
            self.sum += values.mean(axis=0)
            self.squares += np.square(values).mean(axis=0)
            self.low = np.minimum(self.low, values.min(axis=0))
            self.high = np.maximum(self.high, values.max(axis=0))
        self.rows += len(column)

    def summary(self) -> dict[str, Any]:
        mean = self.sum / self.rows
        spread = np.sqrt(np.maximum(self.squares / self.rows - mean**2, 0))
        found = {"min": self.low, "max": self.high, "mean": mean, "std": spread}
        return {name: value.tolist() for name, value in found.items()} | {"count": [self.rows]}
