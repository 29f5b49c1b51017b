"""Adaptively Informed Trees (Strub and Gammell, ICRA 2020)."""

import math
import sys

from numpy.typing import ArrayLike

from planrl.arguments import NonNegative, NonNegativeInt, Positive, PositiveInt
from planrl.planners import _native
from planrl.planners.checkers import CollisionChecker, FunctionChecker
from planrl.planners.planner import Bounds, PlanResult
from planrl.planners.pose_goals import PoseGoal
from planrl.planners.queries import Query, make_query
from planrl.planners.rechecking import rechecked
from planrl.planners.validation import as_count, as_number

DEFAULT_BATCHES = 10
DEFAULT_BATCHES_IF_UNSOLVED = 16
WARM_ITERATIONS, MOST_WARM_ITERATIONS = 2000, 200_000
"""RRT-Connect's budget doubles with each dimension, from the first of these up to the second."""
SLOWER_IN_PYTHON = 16
"""A checker that runs in Python gets this many times fewer."""


class AITStar:
    """Searches for the shortest path, and improves it for as long as its budget lasts.

    A reverse search over unchecked edges estimates the cost to go. The forward search follows that
    estimate, checks only the edges it needs, and repairs the estimate when one is blocked.

    Without a time limit, `plan` is a pure function of its arguments and these settings.

    Args:
        seed: The generator restarts from this on every call.
        batches: The count budget. None means no limit if `plan` has a time limit, and otherwise
            10 batches, or up to 16 while no path has been found.
        batch_size: The least number of free samples that a batch adds.
        batch_growth: A batch adds at least this fraction of the samples already in the graph.
            The paper's batches have a fixed size, which is zero growth.
        rewire_factor: η in the number of neighbours, k = η·e·(1 + 1/D)·ln n.
        shortcut: Pull each new path taut. False is pure AIT*.
        warm_start: Find the first path, and other routes later, with RRT-Connect, which is far
            quicker in narrow passages.
    """

    def __init__(
        self,
        *,
        seed: NonNegativeInt = 0,
        batches: PositiveInt | None = None,
        batch_size: PositiveInt = 16,
        batch_growth: NonNegative = 0.5,
        rewire_factor: Positive = 1.1,
        shortcut: bool = True,
        warm_start: bool = True,
    ) -> None:
        self.seed = as_count("seed", seed, 0)
        self.batches = None if batches is None else as_count("batches", batches, 1)
        self.batch_size = as_count("batch_size", batch_size, 1)
        self.batch_growth = as_number("batch_growth", batch_growth)
        self.rewire_factor = as_number("rewire_factor", rewire_factor, positive=True)
        self.shortcut = shortcut
        self.warm_start = warm_start

    def plan(
        self,
        start: ArrayLike,
        goal: ArrayLike | PoseGoal,
        *,
        bounds: Bounds | None = None,
        checker: CollisionChecker,
        time_limit: float | None = None,
        target_cost: float = 0.0,
        shortcut: bool | None = None,
    ) -> PlanResult:
        """Plans until a budget is spent, or at once if the straight line is free.

        Other threads run meanwhile, and Ctrl-C interrupts it.

        Args:
            start: `[D]`.
            goal: `[D]`, or `[G, D]` if any of several will do. Invalid ones are passed over. With
                an `ArmChecker` it may be a `PoseGoal`.
            bounds: (lows, highs), each `[D]`; the path stays within them. By default, the arm's.
            checker: A checker of this package, or any function from `[N, D]` to `[N]` bool.
            time_limit: Seconds. Results then vary from run to run.
            target_cost: Stop at a path no longer than this; `math.inf` stops at the first path.
            shortcut: Overrides the constructor's setting for this call.
        """
        query = make_query(start, goal, bounds, checker, self.seed)
        seconds = (
            math.inf if time_limit is None else as_number("time_limit", time_limit, positive=True)
        )
        target_cost = as_number("target_cost", target_cost, finite=False)
        shortcut = bool(self.shortcut if shortcut is None else shortcut)
        if not isinstance(query.checker, FunctionChecker):
            return self._search(query, seconds, target_cost, shortcut)
        return rechecked(
            lambda query, seconds: self._search(query, seconds, target_cost, shortcut),
            query,
            seconds,
        )

    def _search(
        self, query: Query, seconds: float, target_cost: float, shortcut: bool
    ) -> PlanResult:
        start, goals, lows, highs, checker = query
        timed, backend = seconds < math.inf, checker.backend(start.size)
        iterations = min(WARM_ITERATIONS << start.size, MOST_WARM_ITERATIONS)
        if not isinstance(backend, _native.Checker):
            iterations //= SLOWER_IN_PYTHON
        status, path, cost, history, edge_checks, reverse_steps = _native.plan(
            start,
            goals,
            lows,
            highs,
            backend,
            checker.resolution,
            seconds,
            self.seed,
            self.batches or (sys.maxsize if timed else DEFAULT_BATCHES),
            self.batches or (sys.maxsize if timed else DEFAULT_BATCHES_IF_UNSOLVED),
            self.batch_size,
            self.batch_growth,
            self.rewire_factor,
            shortcut,
            iterations if self.warm_start else 0,
            target_cost,
        )
        effort = tuple(history), edge_checks, reverse_steps
        return PlanResult(status == "solved", path, cost, status, checker.resolution, *effort)
