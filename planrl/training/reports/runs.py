"""Reading finished runs, and telling which of them are the same method."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planrl import layers, plain_yaml
from planrl.errors import InputError
from planrl.files import user_path
from planrl.run_folder import RunFolder

LEVEL, LEAST_EPISODES = 0.9, 20
INTERVAL = 1000


@dataclass(frozen=True)
class Run:
    """One finished run.

    Attributes:
        method: The recipe's name, then whatever tells it from other runs of that name.
        summary: Its `summary.json`.
        metrics: The rows of its `metrics.csv`, without the empty cells.
    """

    method: str
    summary: dict[str, Any]
    metrics: list[dict[str, float]]

    @property
    def task(self) -> str:
        return self.summary["task"]

    def success_by_interval(self) -> list[dict[str, float]]:
        """Return the `success` of the training episodes that ended in each `INTERVAL` of steps,
        beside the `env_steps` at its end. An interval in which none ended is left out."""
        ends: dict[float, dict[str, float]] = {}
        for row in self.metrics:
            if "successes" in row and row["env_steps"] >= INTERVAL:
                ends.setdefault(row["env_steps"] // INTERVAL * INTERVAL, row)
        rows, wins, episodes = [], 0.0, 0.0
        for steps, row in ends.items():
            if row["episodes"] > episodes:
                share = (row["successes"] - wins) / (row["episodes"] - episodes)
                rows.append({"env_steps": steps, "success": share})
            wins, episodes = row["successes"], row["episodes"]
        return rows

    @property
    def steps_to_level(self) -> float:
        """The steps until training success first reached `LEVEL`; infinite if it never did."""
        for row in self.metrics:
            if row["episodes"] >= LEAST_EPISODES and row["train"] >= LEVEL:
                return row["env_steps"]
        return math.inf


def read_runs(folders: Iterable[str | Path]) -> tuple[list[Run], list[Path]]:
    """Return the finished runs in or below `folders`, and the folders of the unfinished ones."""
    found = {run.path.resolve(): run for folder in folders for run in _find(user_path(folder))}
    finished = [run for run in found.values() if run.summary.exists()]
    if not finished:
        raise InputError("no finished run was found: give a run's or a sweep's folder")
    methods = _methods([plain_yaml.read_mapping(run.recipe) for run in finished])
    runs: dict[tuple[str, str, int], Run] = {}
    for method, folder in zip(methods, finished, strict=True):
        run = Run(method, folder.read_summary(), folder.read_metrics())
        if runs.setdefault((method, run.task, run.summary["seed"]), run) is not run:
            raise InputError(f"{folder.path} repeats another run's recipe and seed: leave one out")
    unfinished = [run.path for run in found.values() if run not in finished]
    return [runs[key] for key in sorted(runs)], unfinished


def _find(folder: Path) -> Iterator[RunFolder]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    for path, children, _ in os.walk(folder):
        children[:] = sorted(child for child in children if not child.startswith("."))
        if (run := RunFolder(path)).recipe.exists():
            children.clear()
            yield run


def _methods(recipes: Sequence[dict[str, Any]]) -> list[str]:
    """Name each recipe so that two share a name only if they differ in task and seed alone."""
    flat = [dict(_flatten(recipe)) for recipe in recipes]
    tasks = {recipe["task"] for recipe in recipes} & set(layers.shipped("task"))
    of_tasks = {"task", *(key for task in tasks for key in layers.read_group("task", task))}
    telling: dict[str, list[str]] = {}
    for name in {settings["name"] for settings in flat}:
        group = [settings for settings in flat if settings["name"] == name]
        chosen: list[str] = []
        keys = dict.fromkeys(key for settings in group for key in settings)
        # The broadest keys come first, so `profile=paper` stands for all that it changes.
        for key in sorted(keys, key=lambda key: "." in key):
            # What tasks set for themselves tells runs apart only within one task.
            known = ["task", *chosen] if key.partition(".")[0] in of_tasks else chosen
            if _kinds(group, [*known, key]) > _kinds(group, known):
                chosen.append(key)
        telling[name] = chosen

    def label(settings: dict[str, str]) -> str:
        keys = [key for key in telling[settings["name"]] if key in settings]
        return " ".join([settings["name"], *(f"{key}={settings[key]}" for key in keys)])

    return [label(settings) for settings in flat]


def _kinds(group: list[dict[str, str]], keys: list[str]) -> int:
    return len({tuple(map(settings.get, keys)) for settings in group})


def _flatten(recipe: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in recipe.items():
        if key in ("seed", "logger"):
            continue
        for inner, item in value.items() if isinstance(value, dict) else [("name", value)]:
            yield (key if inner == "name" else f"{key}.{inner}"), _text(item)


def _text(value: Any) -> str:
    return "null" if value is None else str(value)
