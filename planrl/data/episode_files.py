"""Episodes on disk, as HDF5 in robomimic's layout."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from planrl.data.episode import Episode
from planrl.errors import InputError

FORMAT = 1


def write_episodes(path: Path, episodes: Iterable[Episode], about: Mapping[str, Any]) -> None:
    """Write a file that is either whole or absent. `about` is stored as JSON, and names the task."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with h5py.File(partial, "w") as file:
            file.attrs["planrl_format"] = FORMAT
            data = file.create_group("data")
            data.attrs["env_args"] = json.dumps(dict(about))
            for index, episode in enumerate(episodes):
                group = data.create_group(f"demo_{index}")
                group.attrs.update(num_samples=len(episode), terminated=episode.terminated)
                group["actions"], group["rewards"] = episode.actions, episode.rewards
                group["dones"] = (np.arange(len(episode)) == len(episode) - 1).astype(np.int64)
                for key, column in episode.observations.items():
                    group[f"obs/{key}"], group[f"final_obs/{key}"] = column[:-1], column[-1]
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def append_episode(folder: Path, episode: Episode, about: Mapping[str, Any]) -> Path:
    """Add an episode to a folder as a file of its own, so that no crash can harm the others."""
    folder.mkdir(parents=True, exist_ok=True)
    taken = [int(file.stem) for file in folder.glob("*.hdf5") if file.stem.isdecimal()]
    path = folder / f"{max(taken, default=-1) + 1:05}.hdf5"
    write_episodes(path, [episode], about)
    return path


def read_episodes(path: Path) -> Iterator[Episode]:
    """Yield the episodes of a file, or of a folder of such files, one at a time."""
    for name in sorted(path.glob("*.hdf5")) if path.is_dir() else [path]:
        try:
            with h5py.File(name) as file:
                for index in range(len(file["data"])):
                    group = file[f"data/demo_{index}"]
                    observations = {
                        key: np.concatenate([column, group["final_obs"][key][()][None]])
                        for key, column in group["obs"].items()
                    }
                    actions, rewards = group["actions"][()], group["rewards"][()]
                    yield Episode(observations, actions, rewards, bool(group.attrs["terminated"]))
        except (OSError, KeyError) as error:
            raise InputError(f"cannot read {name}: {error}") from None
