"""The planners that are compared, behind one call: a problem and a seed give a `Trial`."""

import json
import math
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from planrl.planners import AITStar, ArmChecker, Box, Capsule, Shape
from planrl.planners.validation import Floats

from .problems import Problem

# The step at which OMPL samples an edge in the worlds of boxes.
EDGE_STEP = 0.001

PURE, COLD, DEFAULT = "planrl pure AIT*", "planrl AIT* with shortcuts", "planrl default"
LIKE_OMPL = "planrl pure AIT*, batches of 100"
_ALONE = {"shortcut": False, "warm_start": False}
OURS = {
    PURE: _ALONE,
    LIKE_OMPL: _ALONE | {"batch_size": 100, "batch_growth": 0, "rewire_factor": 1},
    COLD: {"warm_start": False},
    DEFAULT: {},
}
OMPL_AIT, OMPL_EIT, OMPL_BIT, OMPL_RRT = "OMPL AIT*", "OMPL EIT*", "OMPL BIT*", "OMPL RRT-Connect"
THEIRS = [OMPL_AIT, OMPL_EIT, OMPL_BIT, OMPL_RRT]


@dataclass(frozen=True)
class Trial:
    """One query. `history` holds (seconds, cost) of each path found within the time limit."""

    problem: Problem
    seconds: float
    history: list[tuple[float, float]]
    path: Floats

    @property
    def first_seconds(self) -> float:
        return self.history[0][0] if self.history else math.inf

    def cost_after(self, seconds: float) -> float:
        return min((cost for at, cost in self.history if at <= seconds), default=math.inf)


class Ours:
    """A first path is timed from Python, with the argument checks and building the result."""

    def __init__(self, name: str) -> None:
        self._settings = OURS[name]

    def __call__(self, problem: Problem, seed: int, limit: float, stop_at_first: bool) -> Trial:
        planner = AITStar(seed=seed, **self._settings)
        began = time.perf_counter()
        result = planner.plan(
            problem.start,
            problem.goal,
            bounds=problem.bounds,
            checker=problem.checker,
            time_limit=limit,
            target_cost=math.inf if stop_at_first else 0.0,
        )
        seconds = time.perf_counter() - began
        history = [(seconds, result.cost)] if stop_at_first and result.solved else result.history
        return Trial(problem, seconds, [h for h in history if h[0] <= limit], result.path)

    def close(self) -> None:
        pass


class Ompl:
    """An OMPL planner in a process of its own, timed there around its search alone.

    OMPL can be seeded once only, so successive queries continue one random sequence.
    """

    def __init__(self, name: str, executable: Path, our_segments: bool) -> None:
        self._our_segments = our_segments
        self._process = subprocess.Popen(
            [executable, name.removeprefix("OMPL ")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, problem: Problem, seed: int, limit: float, stop_at_first: bool) -> Trial:
        checker = problem.checker
        is_arm = isinstance(checker, ArmChecker)
        query = (
            (limit, stop_at_first, self._our_segments, checker.resolution or EDGE_STEP),
            (*np.array(problem.bounds).tolist(), problem.start.tolist(), problem.goal.tolist()),
            ([_shape_record(shape) for shape in checker.shapes], is_arm),
        )
        if is_arm:
            joints, spheres, frames, pairs = checker.arm.folded
            query += (
                joints,
                list(map(tuple, spheres.tolist())),
                frames,
                list(map(tuple, pairs.tolist())),
            )
        print(*_tokens(query), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise RuntimeError(f"OMPL ended with status {self._process.wait()} on {problem.name}")
        answer = json.loads(line)
        history = [(at, cost) for at, cost in answer["history"] if at <= limit]
        path = np.reshape(answer["path"], (-1, problem.start.size))
        return Trial(problem, answer["seconds"], history, path)

    def close(self) -> None:
        self._process.communicate()


def _shape_record(shape: Shape) -> tuple[object, ...]:
    if isinstance(shape, Box):
        rotation = [] if shape.rotation is None else shape.rotation.ravel().tolist()
        return 0, shape.low.tolist(), shape.high.tolist(), 0, rotation
    assert isinstance(shape, Capsule)
    return 1, shape.a.tolist(), shape.b.tolist(), shape.radius, []


def _tokens(items: Sequence[object]) -> Iterator[object]:
    """Flattens records (tuples) and lists, each list after its length, as peer.cpp reads them."""
    if isinstance(items, list):
        yield len(items)
    for item in items:
        if isinstance(item, list | tuple):
            yield from _tokens(item)
        else:
            yield int(item) if isinstance(item, bool) else item
