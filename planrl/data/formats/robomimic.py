"""robomimic's HDF5 files, and IBRL's, which have the same tree beside an `env_cfg.json`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from planrl.data.episode import Episode
from planrl.data.formats import hdf5
from planrl.data.formats.columns import assemble
from planrl.data.formats.dataset import Dataset
from planrl.data.formats.files import read_json
from planrl.data.formats.hdf5_writer import new_tree, write_array


def open_robomimic(path: Path, split: str | None = None) -> Dataset:
    with hdf5.open_tree(path) as file:
        names, arguments = hdf5.demo_names(file, split), hdf5.read_about(file)
        ibrl = not arguments and bool(names) and "obs/prop" in hdf5.arrays_of(file, names[0])
    if not arguments and (beside := path.with_name("env_cfg.json")).exists():
        arguments, ibrl = read_json(beside), True
    about: dict[str, Any] = {}
    if name := arguments.get("task") or arguments.get("env_name"):
        about["task"] = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", str(name)).lower()

    def read(notes: set[str]) -> Iterator[Episode]:
        with hdf5.open_tree(path) as file:
            for name in names:
                yield _episode(f"{name} of {path}", hdf5.arrays_of(file, name), notes)

    return Dataset(path, "IBRL" if ibrl else "robomimic", len(names), read, about)


def _episode(where: str, arrays: Mapping[str, h5py.Dataset], notes: set[str]) -> Episode:
    actions, following = arrays["actions"][()], hdf5.under(arrays, "next_obs")
    observations = {key: array[()] for key, array in hdf5.under(arrays, "obs").items()}
    for key, column in observations.items():
        if key in following and len(column) == len(actions):
            observations[key] = np.concatenate([column, following[key][-1:]])
    if not observations and "states" in arrays:
        notes.add("it is a raw file, with simulator states and no observations")
        observations = {"states": arrays["states"][()]}
    rewards = arrays["rewards"][()] if "rewards" in arrays else None
    return assemble(where, observations, actions, rewards, None, notes)


def write_robomimic(path: Path, episodes: Iterable[Episode], about: Mapping[str, Any]) -> None:
    """Write a file with `next_obs`, and with the successful episodes under `mask/successful`."""
    successful = []
    with new_tree(path, episodes, about) as (file, groups):
        for group, episode in groups:
            for key, column in episode.observations.items():
                write_array(group, f"next_obs/{key}", column[1:])
            if episode.terminated:
                successful.append(group.name.rpartition("/")[2])
        file["mask/successful"] = np.array(successful, "S")
