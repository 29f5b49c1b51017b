"""The folder of episodes and sketches that a person has kept."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from planrl.data.episode import Episode
from planrl.datasets import hdf5
from planrl.datasets.episode_files import append_episode, check_ours, episode_files
from planrl.errors import InputError, RunError
from planrl.files import Taken, make_folder
from planrl.sketches.files import SUFFIX, Sketch, read_sketches, sketch_files, write_sketches

UNDONE = ".undone"
"""Where what is taken back goes. Training passes over hidden folders."""


class Entry(NamedTuple):
    """A file, a few words on it, and the seeds of the layouts that it is known to show."""

    path: Path
    words: str
    layouts: list[int]


class Kept:
    """Adds to a folder, which may hold earlier work on the same task.

    Args:
        about: What each episode's file says of itself, with the `"task"`.
        shapes: Of each entry of an observation.

    Attributes:
        entries: The oldest first.
    """

    def __init__(self, folder: Path, about: Mapping[str, Any], shapes: Mapping[str, tuple]) -> None:
        self.folder, self._about, self._shapes = make_folder(folder), about, shapes
        entries = [*map(self._episodes, episode_files(self.folder))]
        entries += map(self._sketches, sketch_files(self.folder))
        self.entries = sorted(entries, key=lambda each: each.path.stat().st_mtime_ns)

    def add_episode(self, episode: Episode, layout: int) -> None:
        path = append_episode(self.folder, episode, {**self._about, "layout": layout})
        self.entries.append(self._episodes(path))

    def add_sketch(self, sketch: Sketch) -> None:
        number = len(sketch_files(self.folder))
        while True:
            with suppress(Taken):
                path = self.folder / f"{number:05}{SUFFIX}"
                write_sketches(path, self._about["task"], [sketch])
                return self.entries.append(self._sketches(path))
            number += 1

    def undo(self) -> Path:
        """Move the latest entry out of the way, and return where it is now."""
        path = self.entries[-1].path
        aside = self.folder / UNDONE / f"{time.time_ns()}-{path.name}"
        try:
            aside.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # The person has deleted it.
                path.rename(aside)
        except OSError as error:
            raise RunError(f"cannot move {path}: {error.strerror}") from None
        self.entries.pop()
        return aside

    def _episodes(self, path: Path) -> Entry:
        with hdf5.open_tree(path) as file:
            check_ours(file)
            about, steps = hdf5.read_about(file), int(file["data"].attrs["total"])
            first = [hdf5.arrays_of(file, name) for name in hdf5.demo_names(file)[:1]]
            stored = {k: v.shape[1:] for each in first for k, v in hdf5.under(each, "obs").items()}
        if (task := about.get("task")) != self._about["task"]:
            raise InputError(f"{path} is of the task {task!r}: give another folder")
        if other := [key for key, shape in self._shapes.items() if stored.get(key) != shape]:
            raise InputError(f"{path} differs from this recipe in {other[0]}: give another folder")
        layout = about.get("layout")
        return Entry(path, f"{steps} steps", [layout] if isinstance(layout, int) else [])

    def _sketches(self, path: Path) -> Entry:
        sketches = read_sketches(path, self._about["task"])
        points = sum(len(each.way) for each in sketches)
        return Entry(path, f"{points} points", [each.layout for each in sketches])
