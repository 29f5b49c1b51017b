"""Telling the formats apart."""

from pathlib import Path

from planrl.data.episode_files import check_ours, episode_files, read_episodes
from planrl.data.formats import hdf5
from planrl.data.formats.dataset import Dataset
from planrl.data.formats.files import reading
from planrl.data.formats.robomimic import open_robomimic
from planrl.errors import InputError
from planrl.extras import require
from planrl.files import user_path


def open_dataset(path: str | Path, split: str | None = None) -> Dataset:
    """Open a file or folder of planrl's, robomimic's, IBRL's, LeRobot's or Minari's.

    Args:
        split: Read only the episodes that a robomimic file lists under `mask/<split>`.
    """
    path = user_path(path)
    with reading(path):
        dataset = _open(path, split)
    if split is not None and dataset.format not in ("robomimic", "IBRL"):
        raise InputError(f"{path} is in {dataset.format}'s format, and only robomimic has splits")
    return dataset


def _open(path: Path, split: str | None) -> Dataset:
    if (path / "meta" / "info.json").exists():
        require("pyarrow", extra="datasets")
        from planrl.data.formats.lerobot import open_lerobot

        return open_lerobot(path)
    for folder in (path / "data", path, path.parent if path.name == "main_data.hdf5" else path):
        if (folder / "metadata.json").exists() and _holds_minari(folder):
            require("minari", extra="datasets")
            from planrl.data.formats.minari import open_minari

            return open_minari(folder)
    if not (files := episode_files(path)):
        raise InputError(
            f"{path} holds no episodes: no HDF5 file, and no LeRobot or Minari dataset"
        )
    with hdf5.open_tree(files[0]) as file:
        ours = hdf5.FORMAT_KEY in file.attrs
    return _open_ours(path, files) if ours or len(files) > 1 else open_robomimic(files[0], split)


def _holds_minari(folder: Path) -> bool:
    return all(file.name == "main_data.hdf5" for file in episode_files(folder))


def _open_ours(path: Path, files: list[Path]) -> Dataset:
    count, abouts = 0, []
    for name in files:
        with hdf5.open_tree(name) as file:
            check_ours(file)
            count += len(file["data"])
            abouts.append(hdf5.read_about(file))
    if len(tasks := {str(about["task"]) for about in abouts if "task" in about}) > 1:
        raise InputError(f"{path} mixes the tasks {' and '.join(sorted(tasks))}")
    # What one file of a folder says, such as the checks to skip, must not cover the others.
    about = {
        key: value
        for key, value in abouts[0].items()
        if key not in ("env_name", "type", "env_kwargs")
        and all(other.get(key) == value for other in abouts)
    }
    if tasks:
        about["task"] = tasks.pop()
    return Dataset(path, "planrl", count, lambda notes: read_episodes(path), about)
