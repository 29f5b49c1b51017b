"""Between planrl's four-number actions and another environment's."""

from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np


class ActionMap:
    """The arguments are those of `GymnasiumEnv`. Numbers that it does not name stay at zero.

    Attributes:
        used: The indices of the environment's action that planrl sets.
    """

    def __init__(
        self, space: Any, moves: Sequence[int], grip: int | None, closes: str, scale: float
    ) -> None:
        self._space, self._scale = space, scale
        self._sign = 1 if closes == "high" else -1
        self.grips = grip is not None
        self.used = [*moves] if grip is None else [*moves, grip]

    def problems(self) -> Iterator[str]:
        """Yield a line for each way in which the environment's actions do not fit."""
        space = self._space
        if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1 or space.shape[0] < 3:
            yield f"its actions are {space}, not a Box of moves along x, y and z"
        elif len(set(self.used)) < len(self.used):
            yield f"moves and grip name the same number of the action twice: {self.used}"
        elif max(self.used) >= space.shape[0]:
            yield (
                f"its actions are {space.shape[0]} numbers, so there is none at index "
                f"{max(self.used)}: set moves and grip, or grip=null if there is no gripper"
            )
        else:
            low, high = space.low[self.used], space.high[self.used]
            if not (np.isfinite([low, high]).all() and (low < high).all()):
                yield f"its actions run from {low} to {high}: they need finite bounds"
            elif not np.allclose(low[:3], -high[:3]):
                yield (
                    f"its moves run from {low[:3]} to {high[:3]}, not evenly around zero: they "
                    "should be moves of the hand, not positions"
                )

    def to_env(self, action: np.ndarray) -> np.ndarray:
        """Return the environment's action for planrl's, `[4]` in [-1, 1]."""
        centres, gains = self._line()
        theirs = np.zeros(self._space.shape)
        theirs[self.used] = centres + gains * action[: len(self.used)]
        return theirs.clip(self._space.low, self._space.high).astype(self._space.dtype)

    def from_env(self, actions: np.ndarray) -> np.ndarray:
        """Return planrl's actions `[..., 4]` for the environment's. They may lie beyond ±1."""
        centres, gains = self._line()
        ours = np.zeros((*actions.shape[:-1], 4), np.float32)
        ours[..., : len(self.used)] = (actions[..., self.used] - centres) / gains
        return ours

    def _line(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self._space.low[self.used], self._space.high[self.used]
        factors = np.array([*[self._scale] * 3, self._sign])[: len(self.used)]
        return (high + low) / 2, factors * (high - low) / 2
