"""Telling which runs are the same method, and naming the methods.

A method is a recipe's name, and whatever differs from its own task's defaults and can change a
score.
"""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from planrl.config import merging
from planrl.config.recipe import Evaluation, Recipe, default_layers, outline
from planrl.config.signatures import parameters
from planrl.errors import InputError

_NO_METHOD = ("format", "name", "task", "seed", "logger", "held_out")
_NO_SCORE = tuple(f"evaluation.{key}" for key in ("videos", "every", "interim_episodes", "full_at"))
_DEFAULT, _FILE = object(), "file"


class _Settings:
    """One run's values by dotted key. A node's component is under the node's own key.

    Attributes:
        files: The names and the digests of the files under each key that has any.
    """

    def __init__(self, recipe: Mapping[str, Any], summary: Mapping[str, Any]) -> None:
        self.name, self.task, self._recipe = recipe["name"], recipe["task"], recipe
        self.demonstrations = summary["demonstrations"]
        self.stated = dict(_flatten(recipe))
        if (machine := summary.get("machine", "simulator")) not in ("simulator", "twin"):
            self.stated["machine"] = machine
        self.files = {
            key: tuple(tuple(file[part] for file in files) for part in ("name", "sha256"))
            for key, files in summary.get("inputs", {}).items()
        }

    def value(self, key: str) -> Hashable:
        if key in self.files:
            return self.files[key][1]
        return _comparable(self.stated[key] if key in self.stated else self.defaults.get(key))

    @cached_property
    def own_task(self) -> bool:
        """Whether the recipe brings its environment, which is then part of the task."""
        return self.task not in merging.shipped("task") or self.stated["env"] in merging.shipped(
            "env"
        )

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """What the task and the profile give for the run's components."""
        beneath: list[merging.Layer] = []
        any_component: merging.Layer = {}
        with suppress(InputError):  # A task or a profile of another release.
            beneath, any_component = default_layers(dict(self._recipe))
        merged = merging.stack([_base(), *beneath])
        merged["evaluation"] = _declared(Evaluation) | merged.get("evaluation", {})
        for key, kind in merging.NODES.items():
            if (node := self._recipe.get(key)) is None:
                continue
            usual, declared = merged.get(key) or {}, {}
            with suppress(InputError):  # A plugin that is not installed here.
                declared = _declared(outline(kind, node["name"]))
            shared = {k: v for k, v in any_component.get(key, {}).items() if k in declared}
            own = usual if usual.get("name") == node["name"] else {"name": usual.get("name")}
            merged[key] = declared | shared | own
        return dict(_flatten(_declared(Recipe) | merged))


def name_methods(
    recipes: Sequence[Mapping[str, Any]], summaries: Sequence[Mapping[str, Any]]
) -> list[str]:
    """Return each run's method: its recipe's name, and the keys that set it apart from other runs
    of that name, as in `planrl agent.critics=5`.

    Args:
        recipes: The content of each run's `recipe.yaml`, as text.
    """
    runs = [_Settings(*pair) for pair in zip(recipes, summaries, strict=True)]
    labels: dict[_Settings, str] = {}
    for name in {run.name for run in runs}:
        group = [run for run in runs if run.name == name]
        _share_digests(group)
        keys = dict.fromkeys(key for run in group for key in run.stated)
        choices = {key: _choices(group, key) for key in sorted(keys, key=lambda key: "." in key)}
        telling = {key: each for key, each in choices.items() if len(set(each)) > 1}
        methods = defaultdict(list)
        for index, run in enumerate(group):
            methods[tuple(each[index] for each in telling.values())].append(run)
        for chosen, members in methods.items():
            words = [_word(k, c, members, group) for k, c in zip(telling, chosen, strict=True)]
            labels |= dict.fromkeys(members, " ".join([name, *filter(None, words)]))
    return [labels[run] for run in runs]


def _choices(group: Sequence[_Settings], key: str) -> list[Hashable]:
    """Return for each run what was chosen for `key`, equal where the runs may be pooled."""
    values = [run.value(key) for run in group]
    if len(set(values)) == 1:
        return values
    by_task = defaultdict(set)
    for run, value in zip(group, values, strict=True):
        by_task[run.task, key in run.files].add(value)

    def difference(run: _Settings, value: Hashable) -> Hashable:
        usual = len(by_task[run.task, key in run.files]) == 1
        if usual and run.own_task and key.partition(".")[0] == "env":
            return _DEFAULT
        if key in run.files:  # Each task needs its own, so they differ only within a task.
            return _FILE if usual else value
        return _DEFAULT if value == _comparable(run.defaults.get(key)) else value

    differences = list(map(difference, group, values))
    # A sweep may give every task the same values, of which one is some task's default.
    return values if len(set(values)) < len(set(differences)) else differences


def _word(key: str, choice: Hashable, members: list[_Settings], group: list[_Settings]) -> str:
    """Return `key=value` for one method, or nothing if that is each of its tasks' default."""
    first = members[0]
    if len({run.value(key) for run in members}) > 1:
        return f"{key}={_FILE}" if choice == _FILE else ""
    if key not in first.files:
        stated = [run.stated[key] for run in members if key in run.stated]
        return f"{key}={'null' if stated[0] is None else stated[0]}" if stated else ""
    names, digests = first.files[key]
    versions = {run.files[key] for run in group if key in run.files and run.files[key][0] == names}
    marks = [f"@{sha[:8]}" * (len(versions) > 1) for sha in digests]
    return f"{key}={','.join(name + mark for name, mark in zip(names, marks, strict=True))}"


def _share_digests(group: Sequence[_Settings]) -> None:
    """A run from 0.1.0 has no digests. It takes those of its task's other runs, if they read one
    version of files of the same names and got as many demonstrations."""
    versions = defaultdict(set)
    for run in group:
        for key, files in run.files.items():
            versions[run.task, run.demonstrations, key, files[0]].add(files)
    keys = {key for run in group for key in run.files}
    for run in group:
        for key in keys.intersection(run.stated).difference(run.files):
            paths = run.stated[key] if isinstance(run.stated[key], list) else [run.stated[key]]
            names = tuple(os.path.basename(os.path.normpath(str(path))) for path in paths)
            if len(found := versions[run.task, run.demonstrations, key, names]) == 1:
                (run.files[key],) = found


@cache  # Every run asks for it.
def _base() -> merging.Layer:
    return merging.read_recipe(merging.BASE)[0]


def _declared(component: type) -> dict[str, Any]:
    found = parameters(component).items()
    return {key: each.default for key, each in found if each.default is not each.empty}


def _flatten(recipe: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in recipe.items():
        for inner, item in value.items() if isinstance(value, dict) else [("name", value)]:
            dotted = key if inner == "name" else f"{key}.{inner}"
            if key not in _NO_METHOD and dotted not in _NO_SCORE:
                yield dotted, item


def _comparable(value: Any) -> Hashable:
    """Make a stored text equal to the value that it stands for, as `1e-4` and `0.0001` are."""
    if isinstance(value, Mapping):
        return frozenset((key, _comparable(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(_comparable, value))
    if value is None or isinstance(value, bool):
        return value if value is None else str(value).lower()
    with suppress(TypeError, ValueError):
        return repr(float(value))
    return str(value)
