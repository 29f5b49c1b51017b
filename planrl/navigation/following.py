"""Cutting a path into steps, and keeping a hand on it."""

from collections import deque
from itertools import pairwise

import numpy as np

from planrl.embodiment import Embodiment
from planrl.poses import Pose

PACE = 0.9
"""The share of the hand's top speed at which a path is followed. The rest corrects its errors."""
GAIN = 0.5
"""The share of the hand's distance from its path that one step sets out to correct."""


class PathFollower:
    """Hands out the states along a path `[K, D]`, no more than `max_step` apart.

    Every corner is one of them, so each step lies on a segment that the planner has checked.
    """

    def __init__(self, path: np.ndarray, max_step: float) -> None:
        self.path = path
        self.steps_at_end = 0
        self._targets: deque[np.ndarray] = deque()
        for start, end in pairwise(path):
            steps = int(np.ceil(np.linalg.norm(end - start) / max_step))
            self._targets.extend(np.linspace(start, end, steps + 1)[1:])

    def advance(self) -> np.ndarray:
        """Return the next state `[D]` to move to; past the end, the last one again."""
        if self._targets:
            return self._targets.popleft()
        self.steps_at_end += 1
        return self.path[-1]

    @property
    def finished(self) -> bool:
        return not self._targets

    @property
    def coming(self) -> np.ndarray:
        """The states `[N, D]` that are yet to be handed out."""
        return np.reshape(self._targets, (-1, self.path.shape[1]))


def action_towards(
    embodiment: Embodiment, hand: Pose, before: Pose, target: Pose, gripper: float
) -> np.ndarray:
    """Return the action for a path's step from `before` to `target`, with the hand where it is."""
    assert embodiment.reach and embodiment.turn
    move = target.position - before.position + GAIN * (before.position - hand.position)
    turn = before.turn_to(target) + GAIN * hand.turn_to(before)
    move, turn = move / embodiment.reach, turn / embodiment.turn
    scale = max(1, np.abs(move).max(), np.abs(turn).max())  # Clipping would change the course.
    return embodiment.action(move / scale, turn / scale, gripper=gripper)
