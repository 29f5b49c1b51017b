"""Checks the arguments that every planner takes, and turns its goal into states."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners import _native
from planrl.planners.arm_checker import ArmChecker
from planrl.planners.checkers import CollisionChecker, SegmentChecker, as_segment_checker
from planrl.planners.planner import Bounds
from planrl.planners.pose_goals import PoseGoal
from planrl.planners.validation import LARGEST_COORDINATE, Flags, Floats, as_floats, as_vector

MAX_DIMENSIONS = 1000
MAX_GOALS = 1000
ROUNDING = 1e-6
"""How far past a bound, as a share of the range, a start or goal may lie: limits are rounded."""
STATES_FOR_A_POSE = 4
_ROOM_TO_TURN = 0.5
"""How far a continuous joint may go beyond the path's ends, in radians."""


class Query(NamedTuple):
    """A checked query: `goals` is `[G, D]` and the other arrays are `[D]`.

    There are no goals if they were given as a pose that is out of reach.
    """

    start: Floats
    goals: Floats
    lows: Floats
    highs: Floats
    checker: SegmentChecker


def make_query(
    start: ArrayLike,
    goal: ArrayLike | PoseGoal,
    bounds: Bounds | None,
    checker: CollisionChecker,
    seed: int = 0,
) -> Query:
    built_in = checker if isinstance(checker, SegmentChecker) else None
    continuous = None if built_in is None else built_in.continuous
    if bounds is None and built_in is not None:
        bounds = built_in.bounds
    if bounds is None:
        raise ValueError("bounds must be given, unless the checker is an arm's")
    # The checks below take as long as an easy query, and most arguments need none of them.
    if (
        built_in is not None
        and continuous is None
        and type(start) is np.ndarray
        and type(goal) is np.ndarray
        and _native.plain_query(start, goal, bounds, MAX_DIMENSIONS, LARGEST_COORDINATE)
        and built_in.dim == start.size
    ):
        low, high = bounds
        if type(low) is np.ndarray and type(high) is np.ndarray:
            return Query(start, goal[None], low, high, built_in)

    start = as_vector("start", start)
    if start.size > MAX_DIMENSIONS:
        raise ValueError(f"start has {start.size} dimensions; the limit is {MAX_DIMENSIONS}")
    goals = None if isinstance(goal, PoseGoal) else _as_goals(goal, start.size)
    lows, highs = _as_bounds(bounds, start.size)
    scene = as_segment_checker(checker, lows, highs)
    # Narrower bounds than a full turn are meant to hold a joint back.
    endless = None if continuous is None else continuous & (highs - lows > 2 * math.pi - 1e-3)
    if goals is None:
        assert isinstance(goal, PoseGoal)
        goals = _reaching(goal, scene, start, (lows, highs), seed)
    if endless is not None and len(goals):
        goals, lows, highs = _either_way_round(start, goals, lows, highs, endless)
    return Query(start, goals, *_widened(lows, highs, np.concatenate([start[None], goals])), scene)


def _as_goals(goal: ArrayLike, dim: int) -> Floats:
    goals = as_floats("goal", goal)
    if goals.ndim not in (1, 2) or goals.shape[-1] != dim or not goals.size:
        raise ValueError(f"goal must have shape [{dim}] or [G, {dim}], got {list(goals.shape)}")
    goals = goals.reshape(-1, dim)
    if len(goals) > MAX_GOALS:
        raise ValueError(f"goal holds {len(goals)} states; the limit is {MAX_GOALS}")
    return goals


def _as_bounds(bounds: Bounds, dim: int) -> tuple[Floats, Floats]:
    limits = as_floats("bounds", bounds)  # type: ignore[arg-type]
    if limits.shape != (2, dim):
        raise ValueError(f"bounds must be (lows, highs), each [{dim}], got {list(limits.shape)}")
    lows, highs = limits[0], limits[1]
    if np.count_nonzero(lows > highs):
        axis = np.argmax(lows > highs)
        raise ValueError(f"bounds are inverted on axis {axis}: {lows[axis]} > {highs[axis]}")
    return lows, highs


def _reaching(
    goal: PoseGoal, checker: SegmentChecker, start: Floats, bounds: tuple[Floats, Floats], seed: int
) -> Floats:
    """Return free states at the pose or, failing those, one that will be found to collide."""
    if not isinstance(checker, ArmChecker):
        raise ValueError(f"a PoseGoal needs an ArmChecker, got {type(checker).__name__}")
    free = goal.states(checker, start, count=STATES_FOR_A_POSE, bounds=bounds, seed=seed)
    return free if len(free) else goal.states(checker.arm, start, bounds=bounds, seed=seed)


def _either_way_round(
    start: Floats, goals: Floats, lows: Floats, highs: Floats, endless: Flags
) -> tuple[Floats, Floats, Floats]:
    """Return each goal the short way, and the long way for one joint at a time, with bounds."""
    goals = goals - endless * 2 * math.pi * np.round((goals - start) / (2 * math.pi))
    back = -np.copysign(2 * math.pi, goals - start)
    goals = np.concatenate(
        [goals, *(goals + back * joint for joint in np.eye(start.size)[endless])]
    )
    lows = np.where(endless, np.minimum(start, goals.min(axis=0)) - _ROOM_TO_TURN, lows)
    highs = np.where(endless, np.maximum(start, goals.max(axis=0)) + _ROOM_TO_TURN, highs)
    return goals, lows, highs


def _widened(lows: Floats, highs: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """Return bounds that take in those of `ends` `[N, D]` that miss them only by rounding."""
    beyond = np.maximum(lows - ends, ends - highs)
    if beyond.max() <= 0:
        return lows, highs
    near = ends[(beyond <= ROUNDING * (highs - lows)).all(axis=1)]
    return np.vstack([lows, near]).min(axis=0), np.vstack([highs, near]).max(axis=0)
