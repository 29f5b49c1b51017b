"""The demonstrations that sketch files give."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from planrl.data.episode import Episode
from planrl.errors import InputError
from planrl.interface import embodiment_of
from planrl.sketches.files import read_sketches
from planrl.sketches.lifting import Scene, Way
from planrl.sketches.trying import Search, explore


class Sketched(NamedTuple):
    """What came of some sketches.

    Attributes:
        successes, misses: One episode for each sketch; for a miss, the sketch as it was drawn.
        as_drawn: How many succeeded at their first try.
        steps: Those of all the tries.
    """

    successes: list[Episode]
    misses: list[Episode]
    as_drawn: int
    steps: int

    def summary(self) -> dict[str, int]:
        count, succeeded = len(self.successes) + len(self.misses), len(self.successes)
        return {
            "count": count,
            "as_drawn": self.as_drawn,
            "succeeded": succeeded,
            "steps": self.steps,
        }


def lift_files(files: Sequence[Path], task: str, env: gym.Env) -> list[tuple[int, Way]]:
    """Return each sketch's layout and way, or raise `InputError`. Nothing is moved."""
    embodiment, ways = embodiment_of(env), []
    if embodiment.real:
        raise InputError(f"{files[0]}: only a simulator can set out a sketch's layout again")
    for file, sketches in [(file, read_sketches(file, task)) for file in files]:
        for number, sketch in enumerate(sketches, 1):
            try:
                scene = Scene(env.reset(seed=sketch.layout)[0], embodiment)
                ways.append((sketch.layout, scene.lift(sketch)))
            except InputError as error:
                raise InputError(f"{file}, sketch {number}: {error}") from None
    return ways


def try_sketches(
    ways: Sequence[tuple[int, Way]],
    env: gym.Env,
    *,
    seed: int,
    budget: int,
    tried: Callable[[int], object],
) -> Sketched:
    """Try each way once, and then `explore` around them while all the steps are within `budget`."""
    searches = []
    for index, (layout, way) in enumerate(ways):
        searches.append(Search(env, layout, way, np.random.default_rng([seed, index])))
        tried(searches[-1].steps)
    explore(searches, budget, tried)
    for number, each in enumerate(searches, 1):
        if not each.as_drawn:
            outcome = "a way near it succeeds" if each.episode.terminated else "none succeeds"
            tries = f"{each.tries} {'try' if each.tries == 1 else 'tries'}"
            print(f"sketch {number} fails as drawn; in {tries}, {outcome}", file=sys.stderr)
    episodes = [each.episode for each in searches]
    return Sketched(
        [each for each in episodes if each.terminated],
        [each for each in episodes if not each.terminated],
        sum(each.as_drawn for each in searches),
        sum(each.steps for each in searches),
    )
