"""Reading the HDF5 tree of planrl, robomimic and IBRL: `data/demo_N/{actions, obs/<key>, …}`."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from planrl.data.formats.dataset import check_size
from planrl.data.formats.files import check_file, reading
from planrl.errors import InputError, unknown


@contextmanager
def open_tree(path: Path) -> Iterator[h5py.File]:
    with reading(path):
        check_file(path)
        if not h5py.is_hdf5(path):
            raise InputError(f"{path} is not an HDF5 file, nor a folder of LeRobot's or Minari's")
        with h5py.File(path) as file:
            if not isinstance(file.get("data", getlink=True), h5py.HardLink):
                raise InputError(f"{path} holds no episodes: it has no group `data`")
            yield file


def demo_names(file: h5py.File, split: str | None = None) -> list[str]:
    """Return the episodes' names, `demo_2` before `demo_10`; or only those under `mask/<split>`."""
    names = list(file["data"])
    if split is not None:
        if split not in file.get("mask", ()):
            raise unknown("split", split, file.get("mask", ()))
        check_size(f"mask/{split} of {file.filename}", 0, file["mask"][split].nbytes)
        names = list(file["mask"][split].asstr()[()])
    return sorted(names, key=natural_order)


def natural_order(name: object) -> list[Any]:
    parts = re.split(r"(\d+)", str(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def read_about(file: h5py.File) -> dict[str, Any]:
    return dict(json.loads(file["data"].attrs.get("env_args", "{}")))


def arrays_of(file: h5py.File, name: str) -> dict[str, h5py.Dataset]:
    """Return one episode's arrays of numbers, unread, by paths such as `obs/image`."""
    where, found = f"{name} of {file.filename}", {}

    def visit(group: h5py.Group, key: str, prefix: str, depth: int = 0) -> None:
        # A dataset from elsewhere should not be able to have other files here read into ours.
        linked = isinstance(group.get(key, getlink=True), h5py.ExternalLink)
        item = None if linked else group[key]
        if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
            raise InputError(f"{where} keeps {key} in another file, which planrl does not follow")
        if isinstance(item, h5py.Group):
            if depth > 8:
                raise InputError(f"{where} nests its groups more than 8 deep")
            for inner in item:
                visit(item, inner, f"{prefix}/{inner}", depth + 1)
        elif item.dtype.kind in "biuf":
            found[prefix[1:]] = item

    visit(file["data"], name, "")
    if "actions" not in found:
        raise InputError(f"{where} has no actions")
    size = sum(array.nbytes for key, array in found.items() if not key.startswith("next_obs/"))
    check_size(where, len(found["actions"]), size)
    return found


def under(arrays: Mapping[str, h5py.Dataset], group: str) -> dict[str, h5py.Dataset]:
    return {
        key.removeprefix(f"{group}/"): array
        for key, array in arrays.items()
        if key.startswith(f"{group}/")
    }
