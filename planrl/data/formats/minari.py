"""Minari's datasets, through the `minari` package."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import gymnasium as gym
import h5py
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from planrl.data.episode import Episode
from planrl.data.formats.columns import assemble, is_camera
from planrl.data.formats.dataset import Dataset, check_size
from planrl.data.formats.files import check_file, read_json
from planrl.data.formats.hdf5 import checked_arrays
from planrl.errors import InputError
from planrl.extras import require
from planrl.files import creating


def open_minari(folder: Path) -> Dataset:
    """Open the folder that holds a dataset's `metadata.json`."""
    metadata = read_json(folder / "metadata.json")
    if not {"observation_space", "action_space"} <= set(metadata):
        raise InputError(
            f"{folder} does not state its spaces, and Minari would run the code that it names to "
            "find them: if you trust it, save it again with a newer Minari"
        )
    if metadata["data_format"] != "hdf5":
        require("pyarrow", extra="datasets")
    if metadata["total_episodes"]:
        for file in chain(folder.glob("main_data.hdf5"), folder.glob("*/part-*")):
            check_file(file)
    storage = MinariStorage.read(folder)
    if not isinstance(storage.action_space, gym.spaces.Box):
        raise InputError(f"{folder} has actions of {storage.action_space}, not a vector of numbers")
    about: dict[str, Any] = {
        key: metadata[key] for key in ("task", "dataset_id") if key in metadata
    }

    def read(notes: set[str]) -> Iterator[Episode]:
        for number in range(storage.total_episodes):
            where = f"episode {number} of {folder}"
            if metadata["data_format"] == "hdf5":  # Its arrays may be larger than it says.
                with h5py.File(folder / "main_data.hdf5") as file:
                    checked_arrays(file, f"episode_{number}", where)
            (listed,) = storage.get_episode_metadata([number])
            steps = int(listed["total_steps"])
            check_size(where, steps, steps * _bytes(storage.observation_space))
            (found,) = storage.get_episodes([number])
            flags = _flatten(found["infos"] or {})
            success = flags.get("success", flags.get("is_success"))
            yield assemble(
                where,
                _flatten(found["observations"]),
                found["actions"],
                found["rewards"],
                None if success is None else success[-len(found["actions"]) :],
                notes,
            )

    return Dataset(folder, "Minari", storage.total_episodes, read, about)


def _flatten(value: Any, name: str = "") -> dict[str, np.ndarray]:
    """Return nested columns by dotted names, leaving out text."""
    if isinstance(value, dict | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        inner = (_flatten(part, f"{name}.{key}".lstrip(".")) for key, part in items)
        return {key: column for columns in inner for key, column in columns.items()}
    column = np.asarray(value)
    return {name or "observation": column} if column.dtype.kind in "biuf" else {}


def _bytes(space: gym.Space) -> int:
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        return sum(map(_bytes, space.values() if isinstance(space, gym.spaces.Dict) else space))
    return math.prod(space.shape or ()) * np.dtype(space.dtype).itemsize


def write_minari(root: Path, episodes: Iterable[Episode], about: Mapping[str, Any]) -> None:
    """Write a new folder for `minari.MinariDataset(root / "data")`, with frames as they are."""
    rest = iter(episodes)
    first = next(rest)
    spaces = {key: _space(column) for key, column in first.observations.items()}
    with creating(root) as folder:
        folder.mkdir()
        storage = MinariStorage.new(
            folder.absolute() / "data",
            gym.spaces.Dict(spaces),
            _space(first.actions),
            jpeg_encoding=False,
        )
        for number, episode in enumerate(chain([first], rest)):
            last = np.arange(len(episode)) == len(episode) - 1
            buffer = EpisodeBuffer(
                id=number,
                observations=dict(episode.observations),
                actions=episode.actions,
                rewards=list(episode.rewards),
                terminations=list(last & episode.terminated),
                truncations=list(last & (not episode.terminated)),
            )
            storage.update_episodes([buffer])
        named = {"dataset_id": "planrl/demonstrations-v0", "minari_version": minari.__version__}
        storage.update_metadata(named | {key: about[key] for key in ("task",) if key in about})


def _space(column: np.ndarray) -> gym.Space:
    kind, shape = column.dtype, column.shape[1:]
    if is_camera(column) or kind.kind == "b":
        return gym.spaces.Box(0, 255 if is_camera(column) else 1, shape, kind.type)
    low, high = (-np.inf, np.inf) if kind.kind == "f" else (np.iinfo(kind).min, np.iinfo(kind).max)
    return gym.spaces.Box(low, high, shape, kind.type)
