"""A function cannot vouch for a segment, so a path that it passed is checked again, finely."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from planrl.planners.checkers import FunctionChecker
from planrl.planners.planner import PlanResult
from planrl.planners.queries import Query
from planrl.planners.validation import Floats

FINER = 16
NUDGES = 48


def finer(checker: FunctionChecker) -> FunctionChecker:
    return FunctionChecker(checker.function, checker.resolution / FINER)


def rechecked(
    search: Callable[[Query, float], PlanResult], query: Query, seconds: float
) -> PlanResult:
    """Return what a search finds within some seconds, with a path that passes the finer check."""
    assert isinstance(query.checker, FunctionChecker)
    began, fine = time.perf_counter(), finer(query.checker)
    result = search(query, seconds)
    path = _mended(result.path, fine, query)
    if path is result.path:
        return result
    if path is None:  # It goes through something thin, so the whole search needs the finer steps.
        left = max(seconds - (time.perf_counter() - began), 1e-9)
        return replace(search(query._replace(checker=fine), left), resolution=result.resolution)
    if not result.solved:
        return replace(result, path=path)
    cost = float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
    history = (
        *(each for each in result.history[:-1] if each[1] > cost),
        (result.history[-1][0], cost),
    )
    return replace(result, path=path, cost=cost, history=history)


def _mended(path: Floats, fine: FunctionChecker, query: Query) -> Floats | None:
    """A taut path clips corners between the states that were checked. Nudge it off them."""
    rng, segment, step = np.random.default_rng(0), 0, query.checker.resolution
    while segment < len(path) - 1:
        if not fine.segments_free(path[segment : segment + 1], path[segment + 1 : segment + 2])[0]:
            # Both ends of the segment move, unless they are the path's own.
            path = (
                np.array([path[0], path.mean(axis=0), path[1]]) if len(path) == 2 else path.copy()
            )
            first, last = max(segment, 1), min(segment + 1, len(path) - 2)
            around = path[first - 1 : last + 2]
            for size in np.geomspace(step / 4, 4 * step, NUDGES):
                moved = around.copy()
                moved[1:-1] += size * rng.normal(size=path.shape[1]) / math.sqrt(path.shape[1])
                moved = moved.clip(query.lows, query.highs)
                ends = moved[:-1], moved[1:]
                if query.checker.segments_free(*ends).all() and fine.segments_free(*ends).all():
                    around[:], segment = moved, last
                    break
            else:
                return None
        segment += 1
    return path
