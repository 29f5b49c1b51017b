"""Finding a recipe's files, and stacking them with the command line's overrides."""

import copy
import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, cast

from planrl import registry
from planrl.config import plain_yaml
from planrl.config.file_arguments import stated_in
from planrl.errors import InputError, unknown

RECIPES = Path(__file__).parents[1] / "recipes"
BASE = "planrl"

NODES = {kind: kind for kind in registry.kinds()} | {"held_out": "frames", "bc_encoder": "encoder"}
"""The recipe's keys that hold a component, and the kind that each holds."""

Layer = dict[str, Any]


def shipped(group: str = "") -> list[str]:
    """Return the names of the shipped recipes, or of a group: `task`, `profile` or `env`."""
    return sorted(_group(group) if group else (path.stem for path in RECIPES.glob("*.yaml")))


def read_group(group: str, name: object) -> Layer:
    if name not in shipped(group):
        raise unknown(group, name, shipped(group))
    return expand(copy.deepcopy(_group(group)[str(name)]).items())


def read_recipe(
    recipe: str | Path, folder: Path = Path(), seen: tuple[Path, ...] = ()
) -> list[Layer]:
    """Return a recipe's layers: the base, any others that it extends, and its own."""
    if recipe in shipped():
        path = RECIPES / f"{recipe}.yaml"
    else:
        path = folder / Path(recipe).expanduser()
        if not path.suffix and len(Path(recipe).parts) == 1 and not path.is_file():
            raise unknown("recipe", str(recipe), shipped())
    if path.resolve() in seen:
        raise InputError(f"{path} extends itself")
    layer = {"name": path.stem} | expand(stated_in(path, plain_yaml.read_mapping(path)).items())
    if recipe == BASE:
        return [layer]
    parent = str(layer.pop("extends", BASE))
    return [*read_recipe(parent, path.parent, (*seen, path.resolve())), layer]


def split_words(words: Sequence[str]) -> tuple[str | None, list[str]]:
    """Part the recipe or file that may come first on a command line from the key=value words."""
    if words and ("=" not in words[0] or os.path.isfile(words[0])):
        return words[0], list(words[1:])
    return None, list(words)


def read_overrides(overrides: Iterable[str]) -> Layer:
    """Return the layer that words such as `agent.hidden=64` describe."""
    pairs = []
    for word in overrides:
        key, _, value = word.partition("=")
        if not key or not value.strip():
            raise InputError(f"{word!r} should have the form key=value")
        pairs.append((key, plain_yaml.parse_typed(value, repr(word))))
    return expand(pairs)


def stack(layers: Iterable[Layer]) -> Layer:
    """Merge layers, later over earlier. A node that changes its `name` starts afresh.

    An argument is replaced whole, unless a dotted key names a part of it.
    """
    from omegaconf import DictConfig, OmegaConf  # `planrl list` and `--help` do without it.

    merged = DictConfig({}, flags={"allow_objects": True})  # Such as text that is `Stated`.
    for key, value in (pair for layer in layers for pair in layer.items()):
        if not isinstance(value, dict):
            merged[key] = value
            continue
        old = merged.get(key)
        if not isinstance(old, DictConfig) or value.get("name", old.get("name")) != old.get("name"):
            merged[key] = {}
        for inner, item in value.items():
            if not re.fullmatch(r"[^.\[\]\\]+(\.[^.\[\]\\]+)*", inner):
                raise InputError(f"{key + '.' + inner!r} should be names with dots between them")
            try:
                OmegaConf.update(merged[key], inner, item, merge=False)
            except (TypeError, ValueError, LookupError):
                raise InputError(f"{key}.{inner} is inside a list: give the whole list") from None
    return cast(Layer, OmegaConf.to_container(merged))


@cache  # A sweep asks for these thousands of times.
def _group(group: str) -> dict[str, Layer]:
    """Return a group's layers by name. One file may serve several `tasks`."""
    layers: dict[str, Layer] = {}
    for path in (RECIPES / group).glob("*.yaml"):
        layer = plain_yaml.read_mapping(path)
        layers |= dict.fromkeys(layer.pop("tasks", [path.stem]), layer)
    return layers


def expand(pairs: Iterable[tuple[str, Any]]) -> Layer:
    """Spell out the short forms `planner: straight-line` and `agent.hidden: 64`."""
    layer: Layer = {}
    for dotted, value in pairs:
        key, dot, inner = dotted.partition(".")
        if dot:
            value = {inner: value}
        elif key in NODES and isinstance(value, str):
            value = {"name": value}
        if isinstance(value, dict) and isinstance(earlier := layer.get(key), dict):
            # In the order given, since `arguments` and `arguments.turn` overlap.
            value = {name: item for name, item in earlier.items() if name not in value} | value
        layer[key] = value
    return layer
