"""What a run has measured, and its summary statistics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .contenders import Trial

UR5, UR5_SUBSET = "ur5", "ur5-first-20"


class Key(NamedTuple):
    problems: str
    measure: str
    planner: str
    edges: str


class Size(NamedTuple):
    first_path_seeds: int
    anytime_seeds: int
    ur5_per_scene: int


FULL, QUICK = Size(100, 15, 100), Size(30, 3, 2)


class Width(NamedTuple):
    """One instruction set's paths, compared bit for bit with those of the scalar kernels."""

    paths: int
    differing: int
    median_ms: float


@dataclass
class Results:
    size: Size
    trials: dict[Key, list[Trial]] = field(default_factory=dict)
    # How deep each path goes into an obstacle, in metres.
    depths: dict[Key, list[float]] = field(default_factory=dict)
    widths: dict[str, Width] = field(default_factory=dict)
    invalid_ur5: int = 0

    def select(self, problems: str, measure: str) -> dict[Key, list[Trial]]:
        return {key: runs for key, runs in self.trials.items() if key[:2] == (problems, measure)}


def quantile(values: Iterable[float], fraction: float) -> float:
    """Failures count as infinite, so this takes a measured value and never interpolates."""
    return float(np.quantile(list(values), fraction, method="higher"))


def first_ms(trials: Sequence[Trial], fraction: float = 0.5) -> float:
    return 1000 * quantile((trial.first_seconds for trial in trials), fraction)


def median_cost(trials: Sequence[Trial], seconds: float) -> float:
    return quantile((trial.cost_after(seconds) for trial in trials), 0.5)


def solved(trials: Sequence[Trial]) -> int:
    return sum(bool(trial.history) for trial in trials)
