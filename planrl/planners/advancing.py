"""Certifies segments with a simulator that measures distances one state at a time."""

import threading
from abc import abstractmethod
from collections import deque
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from planrl.planners.checkers import CollisionChecker, SegmentChecker
from planrl.planners.validation import Flags, Floats

LEAST_GAP, LEAST_GAP_IF_OPTIONAL = 1e-6, 5e-4
"""In metres: a segment that comes nearer to a contact is refused."""
MOST_STATES = 10_000
"""So is one that needs more states, which bounds the time of a test."""


class SimulatorChecker(SegmentChecker):
    """Around each state that it tests, it passes over as much as the gaps there allow."""

    resolution = 0.0

    def __init__(self, dim: int) -> None:
        self.dim = dim
        # A check poses the simulator's bodies, so threads must take turns.
        self._lock = threading.Lock()

    @abstractmethod
    def _state_free(self, state: Floats) -> bool: ...

    @abstractmethod
    def _leeway(self, state: Floats, way: Floats, most: float, least_gap: float) -> float:
        """Return a t up to `most` for which all of `state ± t way` is free, or else 0."""

    def backend(self, dim: int) -> CollisionChecker:
        return _Backend(self)

    def _borrowed(self) -> AbstractContextManager[None]:
        """Surrounds each batch, for a checker that has something to put back."""
        return nullcontext()


class _Backend:
    def __init__(self, checker: SimulatorChecker) -> None:
        self._checker = checker

    def __call__(self, states: Floats) -> Flags:
        checker = self._checker
        with checker._lock, checker._borrowed():
            return np.fromiter(map(checker._state_free, states), dtype=bool, count=len(states))

    def segment_free(self, starts: Floats, ends: Floats, optional: bool) -> bool:
        """Both are `[1, D]`."""
        checker, way = self._checker, ends[0] - starts[0]
        least_gap, unsure = LEAST_GAP_IF_OPTIONAL if optional else LEAST_GAP, deque([(0.5, 0.5)])
        with checker._lock, checker._borrowed():
            for _ in range(MOST_STATES):
                middle, half = unsure.popleft()
                leeway = checker._leeway(starts[0] + middle * way, way, half, least_gap)
                if leeway == 0:
                    return False
                if leeway < half:
                    unsure += [
                        (middle + side * (half + leeway) / 2, (half - leeway) / 2)
                        for side in (-1, 1)
                    ]
                if not unsure:
                    return True
        return False
