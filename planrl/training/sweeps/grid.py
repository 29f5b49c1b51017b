"""Which runs a sweep consists of."""

import hashlib
import itertools
import json
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planrl import layers, plain_yaml
from planrl.errors import InputError, check_format
from planrl.files import user_path
from planrl.recipe import Recipe, load_recipe
from planrl.run_folder import folder_name

FORMAT = 1
MAX_RUNS = 5000


@dataclass(frozen=True)
class Grid:
    """A checked sweep.

    Attributes:
        runs: The recipes by the names of their folders. A name ends in a digest of the whole
            recipe, so a sweep that is widened later still knows its finished runs.
        slurm: The `slurm.*` settings, unchecked.
    """

    runs: dict[str, Recipe]
    slurm: dict[str, Any]


def load_grid(file: str | Path | None = None, words: Iterable[str] = ()) -> Grid:
    """Return every combination of the values in a sweep file and in words such as `"seed=0,1"`.

    The keys are `recipe` and any key of a recipe. A word replaces the file's values for its key.
    """
    axes = {} if file is None else _read_axes(user_path(file))
    for word in words:
        key, _, values = word.partition("=")
        if not key or not values.strip():
            raise InputError(f"{word!r} should have the form key=value,value")
        axes[key] = plain_yaml.parse(f"[{values}]", repr(word))
        axes[key] = _recipes(axes[key], Path()) if key == "recipe" else axes[key]
    slurm = {
        key.removeprefix("slurm."): _joined(axes.pop(key))
        for key in list(axes)
        if key.startswith("slurm.")
    }
    # Neighbours then differ in task or seed, and do not wait for each other's cache entries.
    keys = sorted(axes, key=lambda key: key in ("task", "seed"))
    if empty := [key for key in keys if not axes[key]]:
        raise InputError(f"{empty[0]} has no values, so the sweep has no runs")
    if (count := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise InputError(f"the sweep has {count:,} runs; the limit is {MAX_RUNS:,}")

    runs = {}
    for combination in itertools.product(*(axes[key] for key in keys)):
        chosen = dict(zip(keys, combination, strict=True))
        source = chosen.pop("recipe", layers.BASE)
        overrides = [
            f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in chosen.items()
        ]
        recipe = load_recipe(source, overrides)
        digest = hashlib.sha256(recipe.to_yaml().encode()).hexdigest()[:8]
        runs[f"{folder_name(recipe.label)}-{digest}"] = recipe
    return Grid(runs, slurm)


def _joined(values: list[Any]) -> str | None:
    """Slurm takes alternatives, such as partitions, with commas between them."""
    return None if values == [None] else ",".join(map(str, values))


def _read_axes(path: Path) -> dict[str, list[Any]]:
    content = plain_yaml.read_mapping(path)
    check_format(path, content.pop("format", FORMAT), FORMAT)
    axes = {}
    for key, value in content.items():
        # `agent: {critics: [2, 5]}` means the same as `agent.critics: [2, 5]`.
        nested = value if isinstance(value, dict) else {"": value}
        for inner, values in nested.items():
            axes[f"{key}.{inner}".rstrip(".")] = values if isinstance(values, list) else [values]
    if "recipe" in axes:
        axes["recipe"] = _recipes(axes["recipe"], path.parent)
    return axes


def _recipes(names: list[Any], folder: Path) -> list[str | Path]:
    """Find recipe files relative to `folder`."""

    def find(name: str) -> str | Path:
        file = folder / user_path(name)
        is_file = name not in layers.shipped() and (file.suffix or os.path.isfile(file))
        return file if is_file else name

    return [find(str(name)) for name in names]
