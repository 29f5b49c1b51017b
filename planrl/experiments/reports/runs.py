"""Reading finished runs, and telling which of them are the same method."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from planrl.config import plain_yaml
from planrl.errors import InputError
from planrl.experiments.reports.methods import name_methods
from planrl.files import user_path
from planrl.runs.folder import RunFolder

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
    summaries = [_summary(run) for run in finished]
    methods = name_methods([plain_yaml.read_mapping(run.recipe) for run in finished], summaries)
    runs: dict[tuple[str, str, int], Run] = {}
    for method, summary, folder in zip(methods, summaries, finished, strict=True):
        run = Run(method, summary, folder.read_metrics())
        if runs.setdefault((method, run.task, run.summary["seed"]), run) is not run:
            raise InputError(f"{folder.path} repeats another run's recipe and seed: leave one out")
    done = set(finished)
    unfinished = [run.path for run in found.values() if run not in done]
    return [runs[key] for key in sorted(runs)], unfinished


def _summary(run: RunFolder) -> dict[str, Any]:
    """0.1.0 did not name the machine, but only a robot or its emulator saves episodes."""
    return ({"machine": "robot or emulator"} if run.episodes.exists() else {}) | run.read_summary()


def _find(folder: Path) -> Iterator[RunFolder]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    for path, children, _ in os.walk(folder):
        children[:] = sorted(child for child in children if not child.startswith("."))
        if (run := RunFolder(path)).recipe.exists():
            children.clear()
            yield run
