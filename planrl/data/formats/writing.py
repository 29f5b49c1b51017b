"""Writing episodes in any format."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from planrl.errors import InputError, unknown
from planrl.extras import require
from planrl.files import user_path

if TYPE_CHECKING:
    from planrl.data.episode import Episode

WRITERS = {
    "planrl": ("planrl.data.episode_files:write_episodes", "h5py"),
    "robomimic": ("planrl.data.formats.robomimic:write_robomimic", "h5py"),
    "lerobot": ("planrl.data.formats.lerobot_writer:write_lerobot", "pyarrow"),
    "minari": ("planrl.data.formats.minari:write_minari", "minari"),
}
"""Each format's writer, and the module that it needs."""


def write_dataset(
    path: str | Path,
    episodes: Iterable["Episode"],
    about: Mapping[str, Any],
    format: str = "planrl",
) -> int:
    """Write a new file or folder, one episode at a time, and return how many it holds."""
    if format not in WRITERS:
        raise unknown("format", format, WRITERS)
    writer, module = WRITERS[format]
    require(module, extra="datasets")
    rest, count = iter(episodes), 0
    # Most mistakes show in the first episode, and should then leave not even a folder behind.
    if (first := next(rest, None)) is None:
        raise InputError(f"there are no episodes to write to {path}")

    def counted() -> Iterator["Episode"]:
        nonlocal count
        for episode in chain([first], rest):
            count += 1
            yield episode

    resolve_name(writer)(user_path(path), counted(), about)
    return count
