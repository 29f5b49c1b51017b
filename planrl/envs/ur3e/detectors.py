"""The paper's rules for holding and for success. They read the robot's own sensors alone."""

import numpy as np

STILL = 0.03
"""The change of the opening within one step below which the gripper is static."""
SQUEEZE = 0.1
"""How much further it must have been told to close, to count as blocked."""
LIFT_HEIGHT = 0.02
PLACE_TOLERANCE = 0.015


class Grip:
    """Follows the gripper through an episode. Openings run from 0 (closed) to 1 (open).

    Attributes:
        static: Whether it has stopped.
        holding: Whether it has stopped short of where it was told to go.
    """

    def __init__(self, opening: float) -> None:
        self.opening = self._wanted = opening
        self.static, self.holding = True, False

    def update(self, wanted: float, opening: float) -> None:
        self.static = abs(opening - self.opening) < STILL
        # The command before counts too: a real gripper may not have answered the latest yet. It
        # also stops a little short of closed on nothing.
        blocked = opening - max(wanted, self._wanted) > SQUEEZE
        self.holding = self.static and blocked
        self.opening, self._wanted = opening, wanted


class Lifted:
    """Success once the hand has risen 2 cm while holding."""

    def __init__(self) -> None:
        self._lowest = np.inf

    def __call__(self, hand: np.ndarray, grip: Grip) -> bool:
        self._lowest = min(self._lowest, hand[2]) if grip.holding else np.inf
        return bool(hand[2] - self._lowest >= LIFT_HEIGHT)


class Placed:
    """Success once the hand has let go within 1.5 cm of `place` `[3]`, and the gripper is static.

    The paper does not ask for the letting go, but without it nothing has been placed.
    """

    def __init__(self, place: np.ndarray) -> None:
        self._place = place
        self._held_there, self._width = False, 1.0

    def __call__(self, hand: np.ndarray, grip: Grip) -> bool:
        if grip.holding:
            self._held_there = bool(np.linalg.norm(hand - self._place) <= PLACE_TOLERANCE)
            self._width = grip.opening
        return self._held_there and grip.static and grip.opening > self._width + SQUEEZE
