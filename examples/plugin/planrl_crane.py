"""A planner for Cartesian hands, as a plugin. `pyproject.toml` gives it its name."""

import math
from itertools import pairwise
from typing import Annotated

import numpy as np
from annotated_types import Gt
from numpy.typing import ArrayLike

from planrl.planners import CollisionChecker, PlanResult, StraightLine


class Crane:
    """Goes up, across and down, at the lowest height at which the way is free.

    Args:
        rise: The step between the heights that it tries, in metres.
    """

    def __init__(self, *, rise: Annotated[float, Gt(0.001)] = 0.02) -> None:
        self.rise = rise

    def plan(
        self,
        start: ArrayLike,
        goal: ArrayLike,
        *,
        bounds: tuple[ArrayLike, ArrayLike],
        checker: CollisionChecker,
        time_limit: float | None = None,
    ) -> PlanResult:
        origin, ceiling, line = np.asarray(start, float), np.asarray(bounds[1])[2], StraightLine()
        for end in np.atleast_2d(goal):
            for height in np.arange(max(origin[2], end[2]), ceiling, self.rise):
                path = np.array([origin, (*origin[:2], height), (*end[:2], height), end])
                legs = [line.plan(*leg, bounds=bounds, checker=checker) for leg in pairwise(path)]
                if all(leg.solved for leg in legs):
                    cost = sum(leg.cost for leg in legs)
                    return PlanResult(True, path, cost, "solved", legs[0].resolution)
        return PlanResult(False, origin[None], math.inf, "no_path")
