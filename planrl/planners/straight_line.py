"""The ablation of planning: go straight to the goal."""

import math

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners.checkers import CollisionChecker, FunctionChecker
from planrl.planners.planner import Bounds, PlanResult, Status
from planrl.planners.pose_goals import PoseGoal
from planrl.planners.queries import make_query
from planrl.planners.rechecking import finer
from planrl.planners.validation import as_number


class StraightLine:
    """Returns the direct segment to the nearest goal that it can reach.

    Args:
        check: If False the checker is ignored and the segment may pass through obstacles, as in
            the code released with the PLANRL paper. The bounds still hold.
    """

    def __init__(self, *, check: bool = True) -> None:
        self.check = check

    def plan(
        self,
        start: ArrayLike,
        goal: ArrayLike | PoseGoal,
        *,
        bounds: Bounds | None = None,
        checker: CollisionChecker,
        time_limit: float | None = None,
    ) -> PlanResult:
        """Takes the arguments of `AITStar.plan`. There is no search for `time_limit` to end."""
        origin, goals, lows, highs, scene = make_query(start, goal, bounds, checker)
        if time_limit is not None:
            as_number("time_limit", time_limit, positive=True)
        resolution = scene.resolution if self.check else math.inf

        def failure(status: Status) -> PlanResult:
            return PlanResult(False, np.array([origin]), math.inf, status, resolution)

        if not len(goals):
            return failure("goal_unreachable")
        if (origin < lows).any() or (origin > highs).any():
            return failure("start_out_of_bounds")
        goals = goals[((goals >= lows) & (goals <= highs)).all(axis=1)]
        if not len(goals):
            return failure("goal_out_of_bounds")
        if self.check:
            free = scene(np.vstack([origin, goals]))
            if not free[0]:
                return failure("start_in_collision")
            if not free[1:].any():
                return failure("goal_in_collision")
            fine = finer(scene) if isinstance(scene, FunctionChecker) else scene
            goals = goals[fine.segments_free(np.broadcast_to(origin, goals.shape), goals)]
            if not len(goals):
                return failure("no_path")
        costs = np.linalg.norm(goals - origin, axis=1)
        path = np.array([origin, goals[costs.argmin()]])
        return PlanResult(True, path, float(costs.min()), "solved", resolution)
